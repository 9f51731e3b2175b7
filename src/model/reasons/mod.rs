//! What each column adds to a score, compared with a typical row.
//!
//! The typical row has the mean value of every feature. A linear weight contributes itself times the
//! feature's distance from that mean. A hidden unit's change in output is shared among the columns
//! in proportion to how they changed its input (Shrikumar, Greenside and Kundaje, 2017), and a
//! crossed feature's equally among its factors. So the contributions add up exactly.

mod background;
mod marginals;
mod owners;

use std::borrow::Cow;

use foldhash::HashMap;

pub use self::marginals::Marginals;
pub use self::owners::Owners;
use super::Model;
use crate::example::{Batch, CONSTANT, Expander};
use crate::learners::Predictor;
use crate::reductions::Wanted;
use crate::simd::WIDTH;
use crate::{Error, Result};

/// The owner of the constant.
const NOBODY: u32 = u32::MAX;

/// The score to explain, as outputs with their signs. `None` is that of each row's best class.
pub type Explained = Option<Vec<(usize, f32)>>;

/// The reasons for some rows.
#[derive(Default)]
pub struct Reasons {
    /// By row: its number of lines, the score of the typical row, and its best class by name.
    pub sizes: Vec<u32>,
    pub baselines: Vec<f64>,
    pub classes: Vec<u32>,
    /// By line, and within a row the largest first.
    pub owners: Vec<u32>,
    pub contributions: Vec<f64>,
}

/// An owner's share in an entry.
#[derive(Clone, Copy)]
struct Share {
    owner: u32,
    slot: u32,
    value: f32,
    share: f32,
}

/// What is needed of the model to explain one score.
struct Weights {
    /// Lanes, each with its factor.
    lanes: Vec<(usize, f32)>,
    /// Those of the slots looked up so far.
    linear: HashMap<u32, f64>,
    of_units: Vec<f32>,
    /// Minus the linear score of each owner in the typical row.
    typical: Vec<(u32, f64)>,
    baseline: f64,
}

pub struct Explainer<'a> {
    model: &'a Model,
    predictor: &'a dyn Predictor,
    owners: Owners,
    expander: Expander,
    explained: Explained,
    rows: Vec<background::Row>,
    background: Vec<Batch>,
    typical: Vec<Share>,
    /// What the typical row puts into the hidden units: in all, and owner by owner.
    typical_inputs: Vec<f32>,
    inputs_by_owner: Vec<(u32, Vec<f32>)>,
}

fn add_multiple(sums: &mut [f32], factor: f32, more: &[f32]) {
    sums.iter_mut().zip(more).for_each(|(sum, own)| *sum += factor * own);
}

/// It has a sum for each lane, so that it becomes vector code.
fn dot(a: &[f32], b: &[f32]) -> f64 {
    let ((whole, rest), (others, last), mut sums) =
        (a.as_chunks::<WIDTH>(), b.as_chunks::<WIDTH>(), [0.0; WIDTH]);
    for (a, b) in whole.iter().zip(others) {
        sums = std::array::from_fn(|at| sums[at] + a[at] * b[at]);
    }
    sums.into_iter().chain(rest.iter().zip(last).map(|(a, b)| a * b)).sum::<f32>().into()
}

/// Sorts the parts by owner, and leaves one for each.
fn total_by_owner(parts: &mut Vec<(u32, f64)>) {
    parts.sort_by_key(|own| own.0);
    parts.dedup_by(|later, first| (later.0 == first.0).then(|| first.1 += later.1).is_some());
}

impl<'a> Explainer<'a> {
    pub fn new(model: &'a Model, explained: Explained) -> Result<Self> {
        let (predictor, marginals) = (model.body.predictor()?, &model.statistics.marginals);
        let owners =
            model.layout.as_ref().and_then(|own| Owners::new(own, &model.options().features));
        let Some(owners) = owners.filter(|_| marginals.weight > 0.0) else {
            return Err(Error::Options(
                "the model does not know its typical row, since it learned only VW text, is from an \
                 earlier release, or was made very small; train it on a table"
                    .into(),
            ));
        };
        let (rows, expander) = (background::rows(marginals, &owners), model.expander());
        let parsed = background::parsed(&rows, &owners, model.label_kind().has_candidates());
        let mut background = vec![expander.expand(&parsed, 0, usize::MAX)];
        while let next @ ..background::ROWS = background[background.len() - 1].examples.end {
            background.push(expander.expand(&parsed, next, usize::MAX));
        }
        let (typical, typical_inputs, inputs_by_owner) = Default::default();
        let mut explainer = Self {
            model,
            predictor,
            owners,
            expander,
            explained,
            rows,
            background,
            typical,
            typical_inputs,
            inputs_by_owner,
        };
        explainer.find_typical_row();
        Ok(explainer)
    }

    fn find_typical_row(&mut self) {
        let (mut sums, mut shares) = (HashMap::<_, f64>::default(), Vec::new());
        for batch in &self.background {
            for example in batch.examples.clone() {
                self.shares(batch, example, &mut shares);
                // In a sparse matrix the typical cell is 0.
                for own in shares.iter().filter(|own| !self.owners.is_sparse || own.owner == NOBODY)
                {
                    *sums.entry((own.owner, own.slot)).or_default() +=
                        f64::from(own.value * own.share);
                }
            }
        }
        let mean = |((owner, slot), sum): (_, f64)| Share {
            owner,
            slot,
            value: (sum / background::ROWS as f64) as f32,
            share: 1.0,
        };
        self.typical = sums.into_iter().map(mean).collect();
        self.typical.sort_unstable_by_key(|own| (own.owner, own.slot));
        self.typical_inputs = vec![0.0; self.predictor.unit_weights(0).len()];
        for shares in self.typical.chunk_by(|a, b| a.owner == b.owner) {
            let mut inputs = vec![0.0; self.typical_inputs.len()];
            for own in shares {
                let (factor, weights) = self.predictor.unit_inputs(own.slot, own.value);
                add_multiple(&mut inputs, factor, &weights);
            }
            add_multiple(&mut self.typical_inputs, 1.0, &inputs);
            self.inputs_by_owner.push((shares[0].owner, inputs));
        }
    }

    /// The shares in the entries of an example, which has one line or one candidate.
    fn shares(&self, batch: &Batch, example: usize, out: &mut Vec<Share>) {
        let (parsed, options) = (&batch.parsed, self.model.options());
        let lines = parsed.lines.range(example);
        let first = parsed.features.start(parsed.runs.start(lines.start));
        out.clear();
        for line in lines.clone() {
            self.owners.cells(parsed, line, |cell| {
                out.extend(cell.features.map(|at| Share {
                    owner: cell.owner,
                    slot: options.slot(parsed.hashes[at]),
                    value: parsed.values[at],
                    share: 1.0,
                }));
            });
        }
        let mut crossed = batch.features(batch.segments_of(lines.end - 1)[1].clone());
        self.expander.each_crossed(parsed, lines, |factors| {
            let Some((hash, value)) = crossed.next() else { return };
            for at in factors {
                let (slot, share) = (options.slot(hash), 1.0 / factors.len() as f32);
                out.push(Share { owner: out[at - first].owner, slot, value, share });
            }
        });
        let constant =
            Share { owner: NOBODY, slot: options.slot(CONSTANT), value: 1.0, share: 1.0 };
        out.extend(Some(constant).filter(|_| !options.features.noconstant));
    }

    fn linear(&self, weights: &mut Weights, own: &Share) -> f64 {
        let of_lane = |&(lane, factor): &(usize, f32)| {
            f64::from(factor)
                * f64::from(
                    self.predictor.weights(&self.model.problem, own.slot, lane..lane + 1)[0],
                )
        };
        let weight = weights
            .linear
            .entry(own.slot)
            .or_insert_with(|| weights.lanes.iter().map(of_lane).sum());
        *weight * f64::from(own.value * own.share)
    }

    fn weights(&self, outputs: &[(usize, f32)]) -> Weights {
        let (problem, members) = (&self.model.problem, self.model.options().members());
        let factor = problem.orientation() * problem.unit().scale / members as f32;
        let lanes = |&(output, sign): &(usize, f32)| {
            (output * members..(output + 1) * members).map(move |lane| (lane, sign * factor))
        };
        let (linear, mut typical) = Default::default();
        let mut weights = Weights {
            lanes: outputs.iter().flat_map(lanes).collect(),
            of_units: vec![0.0; self.typical_inputs.len()],
            baseline: problem.unit().location,
            linear,
            typical,
        };
        for &(lane, factor) in &weights.lanes {
            add_multiple(&mut weights.of_units, factor, self.predictor.unit_weights(lane));
        }
        typical = self
            .typical
            .iter()
            .map(|own| (own.owner, -self.linear(&mut weights, own)))
            .collect::<Vec<_>>();
        // Every column gets a line, even one that has no feature.
        typical.extend(
            (0..self.owners.count as u32)
                .take_while(|_| !self.owners.is_sparse)
                .map(|owner| (owner, 0.0)),
        );
        total_by_owner(&mut typical);
        let outputs: Vec<_> = self.typical_inputs.iter().map(|own| own.max(0.0)).collect();
        weights.baseline +=
            dot(&outputs, &weights.of_units) - typical.iter().map(|own| own.1).sum::<f64>();
        Weights { typical, ..weights }
    }

    /// Appends what the shares add through the hidden layer, less what the typical row's do.
    fn through_units(&self, shares: &[Share], weights: &Weights, parts: &mut Vec<(u32, f64)>) {
        let rows: Vec<(f32, Cow<[f32]>)> =
            shares.iter().map(|own| self.predictor.unit_inputs(own.slot, own.value)).collect();
        let mut inputs = vec![0.0; self.typical_inputs.len()];
        for (own, (factor, row)) in shares.iter().zip(&rows) {
            add_multiple(&mut inputs, own.share * factor, row);
        }
        let slope = |((&own, &typical), weight): ((&f32, &f32), &f32)| {
            let reach = own.abs() + typical.abs();
            // The slope of max(0, x) from one input to the other, in a form that never cancels.
            weight * (own.max(0.0) + typical.max(0.0)) / reach.max(f32::MIN_POSITIVE)
        };
        let slopes: Vec<_> =
            inputs.iter().zip(&self.typical_inputs).zip(&weights.of_units).map(slope).collect();
        for (own, (factor, row)) in shares.iter().zip(&rows) {
            parts.push((own.owner, f64::from(own.share * factor) * dot(row, &slopes)));
        }
        parts.extend(self.inputs_by_owner.iter().map(|(owner, own)| (*owner, -dot(own, &slopes))));
    }

    /// The reasons for a batch without faults or dense rows.
    pub fn reasons(&self, batch: &Batch) -> Result<Reasons> {
        let (model, mut reasons) = (self.model, Reasons::default());
        let mut positions = Vec::new();
        if self.explained.is_none() {
            let wanted = Wanted { count: 1, order_only: true, ..Wanted::default() };
            let best = model.ranked(batch, wanted)?;
            reasons.classes = best.iter().map(|own| own.first().map_or(0, |own| own.0)).collect();
            positions = model.classes().by_name().collect();
        }
        let scores =
            model.statistics.priors.as_ref().map(|_| model.lane_scores(batch)).transpose()?;
        let (mut known, mut shares, mut parts) = (HashMap::default(), Vec::new(), Vec::new());
        for (nth, example) in batch.examples.clone().enumerate() {
            let best = reasons.classes.get(nth).map_or(0, |&class| positions[class as usize]);
            let weights = known.entry(best).or_insert_with(|| {
                self.weights(self.explained.as_deref().unwrap_or(&[(best, 1.0)]))
            });
            self.shares(batch, example, &mut shares);
            parts.clone_from(&weights.typical);
            parts.extend(shares.iter().map(|own| (own.owner, self.linear(weights, own))));
            if !self.typical_inputs.is_empty() {
                self.through_units(&shares, weights, &mut parts);
            }
            total_by_owner(&mut parts);
            parts.pop_if(|own| own.0 == NOBODY);
            if let Some(scores) = &scores {
                // A text without a known word is answered by the class rates, and not by weights.
                let row = &scores[nth * model.problem.lanes()..];
                let score: f64 =
                    weights.lanes.iter().map(|&(lane, factor)| f64::from(factor * row[lane])).sum();
                let rest = score - weights.baseline - parts.iter().map(|own| own.1).sum::<f64>();
                let each = rest / parts.len() as f64;
                parts.iter_mut().for_each(|own| own.1 += each);
            }
            parts.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            reasons.sizes.push(parts.len() as u32);
            reasons.baselines.push(weights.baseline);
            reasons.owners.extend(parts.iter().map(|own| own.0));
            reasons.contributions.extend(parts.iter().map(|own| own.1));
        }
        Ok(reasons)
    }

    /// Hands over each owner and contribution of the made-up rows.
    fn in_background(&self, mut take: impl FnMut(u32, f64)) -> Result<()> {
        for batch in &self.background {
            let Reasons { owners, contributions, .. } = self.reasons(batch)?;
            owners.into_iter().zip(contributions).for_each(|(owner, own)| take(owner, own));
        }
        Ok(())
    }

    /// The root mean square of each owner's contribution.
    pub fn importances(&self) -> Result<Vec<f64>> {
        let mut squares = Vec::new();
        squares.try_reserve_exact(self.owners.count)?;
        squares.resize(self.owners.count, 0.0);
        self.in_background(|owner, own| {
            squares.get_mut(owner as usize).into_iter().for_each(|sum| *sum += own * own);
        })?;
        Ok(squares.into_iter().map(|sum| (sum / background::ROWS as f64).sqrt()).collect())
    }

    /// For each made-up row: its number on the curve of this name, and that column's contribution.
    pub fn typical_numbers(&self, name: &str) -> Result<[Vec<f64>; 2]> {
        let curves = self.model.curves();
        let Some(named) = curves.iter().find(|own| own.name == name) else {
            return Ok(Default::default());
        };
        let owner =
            if named.column.is_empty() { named.position.1 } else { named.position.0 } as u32;
        let number = |row: &background::Row| {
            let features: Vec<_> =
                row.iter().filter(|own| own.0 == owner).map(|own| own.1).collect();
            marginals::number_in(&features, named.base, &named.curve)
        };
        let mut contributions = Vec::new();
        self.in_background(|own, part| contributions.extend((own == owner).then_some(part)))?;
        Ok([self.rows.iter().map(number).collect(), contributions])
    }
}
