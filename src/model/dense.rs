//! When a model reads some of its features as dense columns.

use super::Model;
use crate::Result;
use crate::example::{Batch, DenseColumns};
use crate::input::Source;
use crate::input::table::Layout;
use crate::learners::{Body, Predictor};

impl Model {
    /// The dense columns that the wide vectors of a layout call for.
    pub(super) fn columns_of(&self, layout: &Layout) -> Option<DenseColumns> {
        let (hashes, others) = layout.dense_hashes(&self.options().features);
        // A model that has dense columns keeps them when classes join, wherever its calls are cut.
        let is_sparse = self.body.online().is_ok_and(|own| own.dense_columns().is_none());
        let lanes = if is_sparse { self.problem.lanes() } else { 0 };
        self.options().dense_columns_of_table(&hashes, others, lanes)
    }

    /// Before training on a table: takes the dense columns that its layout calls for, and has the
    /// table write them as such.
    pub fn arrange_for(&mut self, source: &mut dyn Source) -> Result<()> {
        let Some(dense) = source.layout().map(|layout| self.columns_of(layout)) else {
            return Ok(());
        };
        let (has_columns, (online, problem)) = (dense.is_some(), self.online_mut()?);
        // Consecutive columns came from an example, and no layout takes them back.
        if has_columns || !online.dense_columns().is_some_and(DenseColumns::are_consecutive) {
            online.arrange(problem, dense)?;
        }
        self.ask_for_dense_rows(source);
        Ok(())
    }

    /// Tells a model that only predicts about the dense columns of its layout.
    pub(super) fn expecting_dense(mut self) -> Result<Self> {
        if let Body::Fixed(_) = self.body
            && let Some(dense) = self.layout.as_ref().and_then(|layout| self.columns_of(layout))
            && let Body::Fixed(predictor) = &mut self.body
        {
            predictor.expect_dense(&self.problem, dense)?;
        }
        Ok(self)
    }

    /// Has a table write dense rows, if they are those that the model reads.
    pub fn ask_for_dense_rows(&self, source: &mut dyn Source) {
        if let Some(own) = self.body.predictor().ok().and_then(|own| own.dense_columns()) {
            let found =
                source.layout().map(|layout| layout.dense_hashes(&self.options().features).0);
            let slots = found.iter().flatten().map(|&hash| self.options().slot(hash));
            if slots.eq(own.listed().iter().copied()) {
                source.write_dense_rows();
            }
        }
    }

    /// If it has learned nothing yet: the first example from `first` on that has a label, and the
    /// dense columns that this calls for.
    pub fn first_columns(
        &self,
        batch: &Batch,
        first: usize,
    ) -> Option<(usize, Option<DenseColumns>)> {
        let (parsed, examples) = (&batch.parsed, first..batch.examples.end);
        let example = examples
            .take_while(|_| self.counters().examples == 0)
            .find(|&at| parsed.all_labelled || !parsed.labels.range(at).is_empty())?;
        let hashes = &batch.entries.hashes[batch.entries_of(example..example + 1)];
        Some((example, self.options().dense_columns_of_example(hashes, self.problem.lanes())))
    }
}
