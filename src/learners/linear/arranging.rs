//! Choosing a model's dense columns, and moving its state to them.
//!
//! The choice follows from the layout of its tables, or else from the first example that it learns.
//! It is saved with the model, so neither threads, batches nor resuming change it.

use std::sync::Arc;

use super::{Online, Slot};
use crate::Result;
use crate::example::DenseColumns;
use crate::learners::Predictor;
use crate::learners::network::{RowState, most_threads};
use crate::options::Options;
use crate::reductions::Problem;

/// Each class looks up the sparse features by itself, where a bank does so for 16. So with several
/// classes, there must be this many dense columns for each other feature.
const COLUMNS_PER_ENTRY: usize = 16;
/// A single's update has a fixed cost, which a bank shares among 16 classes. So a model that is
/// known to have many lanes needs this many dense columns for each.
const COLUMNS_PER_LANE: usize = 3;

impl Options {
    /// Whether dense columns can be learned as such: as they are written, and each class by itself
    /// or under a softmax.
    pub fn takes_dense_columns(&self) -> bool {
        let shape = self.shape();
        !(shape.coupled || shape.label.has_candidates() || self.features.combines_features())
            && self.rule.ftrl.is_none()
    }

    /// Whether so many dense columns pay, beside so many other features in an example.
    fn favours(&self, columns: usize, others: usize, lanes: usize) -> bool {
        self.takes_dense_columns()
            && (self.has_one_lane() || others <= columns / COLUMNS_PER_ENTRY)
            && (self.network.is_some() || lanes <= columns / COLUMNS_PER_LANE)
    }

    /// The columns for a table whose vectors have these hashes, beside about so many other features.
    pub fn dense_columns_of_table(
        &self,
        hashes: &[u32],
        others: usize,
        lanes: usize,
    ) -> Option<DenseColumns> {
        DenseColumns::new(hashes, self.bits).filter(|_| self.favours(hashes.len(), others, lanes))
    }

    /// The columns for input whose first example has these hashes.
    pub fn dense_columns_of_example(&self, hashes: &[u32], lanes: usize) -> Option<DenseColumns> {
        // Most of these columns are margin, which would cost a hidden layer as much as any other.
        let (columns, run) =
            DenseColumns::around(hashes, self.bits).filter(|_| self.network.is_none())?;
        self.favours(run, hashes.len() - run, lanes).then_some(columns)
    }
}

impl Online {
    /// The threads that can help the one that trains a shard.
    pub fn helpers(&self) -> usize {
        self.network.as_ref().map_or(0, |_| most_threads(self.weights.dense_slots().len()) - 1)
    }

    /// Makes these its dense columns. No slot changes. On failure it is as it was.
    pub fn arrange(&mut self, problem: &Problem, dense: Option<DenseColumns>) -> Result<()> {
        if dense.as_ref() == self.dense_columns() {
            return Ok(());
        }
        let (mut other, rule) =
            (self.without_rows(problem, dense.map(Arc::new))?, &problem.options.rule);
        let (all_ones, mut slots) =
            (self.scales_are_implied(rule), vec![Slot::default(); problem.lanes()]);
        for place in self.places()? {
            self.weights.read(rule, place, 0, &mut slots);
            let row = other.write_slot(problem, place.slot, &slots, all_ones)?;
            if let Some((own, network)) = other.network.as_mut().zip(self.network.as_ref()) {
                let old = network.inputs.row(place.row as usize);
                // A dense column that has not been learned keeps its first weights.
                if old.0 != RowState::default() {
                    own.inputs.set_row(row, old);
                }
            }
        }
        other.names = std::mem::take(&mut self.names);
        *self = other;
        Ok(())
    }

    /// A learner with its totals and the outputs of its hidden layer, but no slot.
    pub(super) fn without_rows(
        &self,
        problem: &Problem,
        dense: Option<Arc<DenseColumns>>,
    ) -> Result<Self> {
        let mut other = Self::new(problem, dense)?;
        (0..problem.lanes()).for_each(|lane| other.set_totals(lane, self.totals(lane)));
        if let Some((own, network)) = other.network.as_mut().zip(self.network.as_ref()) {
            own.copy_outputs(network, problem.lanes());
        }
        Ok(other)
    }
}
