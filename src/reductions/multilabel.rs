//! Sets of labels: a learner per label, with target 1 for those of the example and -1 otherwise.

use super::lanes::{Goals, Lanes};
use super::*;

pub struct Multilabel;

impl Reduce for Multilabel {
    fn shape(&self) -> Shape {
        Shape::classifying(LabelKind::Set)
    }

    /// The labels are listed as costs of 1, in order and once each.
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        let mut positions =
            label.items.clone().map(|item| label.position(item)).collect::<Result<Vec<_>, _>>()?;
        positions.sort_unstable();
        positions.dedup();
        let start = label.out.costs.len() as u32;
        label.out.costs.extend(positions.into_iter().map(|position| (position, 1.0)));
        label.target.listed = start..label.out.costs.len() as u32;
        label.target.sorted = label.target.listed.clone();
        Ok(())
    }

    fn learn(&self, work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
        lanes::learn(self, work, shard, rates)
    }

    /// The answer is every label that scores above 0, and the loss those missed plus those extra.
    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let is_given = |at: usize| scores.get(at).is_some_and(|&score| score > 0.0);
        let given = (0..classes.len()).filter(|&at| is_given(at)).count();
        let right = label.costs.iter().filter(|(at, _)| is_given(*at as usize)).count();
        Decision { choice: 0, loss: (given + label.costs.len()).saturating_sub(2 * right) as f32 }
    }
}

impl Goals for Multilabel {
    #[inline(always)]
    fn goal<V: Wide>(
        &self,
        work: &Work,
        target: &Target,
        lanes: Lanes<V>,
        goal: Goal<V>,
    ) -> Goal<V> {
        let (c, mut signs) = (V::splat, V::splat(-1.0));
        for &(position, _) in work.targets.sorted(target) {
            signs = V::select(lanes.classes.equals(c(position as f32)), c(1.0), signs);
        }
        let importance =
            V::select(lanes.classes.less(c(target.known as f32)), goal.importance, c(0.0));
        Goal { target: signs, importance, ..goal }
    }
}

/// Sets of labels for a [tree](crate::tree), which has no part in online training.
pub struct LabelTree;

impl Reduce for LabelTree {
    fn shape(&self) -> Shape {
        Shape { is_tree: true, ..Multilabel.shape() }
    }

    fn learn(&self, _: Work, _: &mut Shard, _: &mut Rates) -> Result<Vec<f32>> {
        Err(crate::Error::Options(crate::tree::NOT_ONLINE.into()))
    }
}
