//! Sets of labels: a learner per label, with target 1 for those of the example and -1 otherwise.

use super::*;

pub struct Multilabel;

impl Reduce for Multilabel {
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

    /// The answer is every label that scores above 0.
    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let given = (0..classes.len() as u32).zip(scores).filter(|own| *own.1 > 0.0);
        Decision::of_set(given.map(|own| own.0), label)
    }
}

impl Decision {
    /// An answer with the labels at these positions. Its loss is those missed plus those extra.
    pub fn of_set(given: impl Iterator<Item = u32>, label: Resolved) -> Self {
        let errors = given.map(|at| if label.has(at) { -1 } else { 1 }).sum::<isize>();
        Self { choice: 0, loss: label.costs.len().saturating_add_signed(errors) as f32 }
    }
}

impl Resolved<'_> {
    pub fn has(&self, position: u32) -> bool {
        self.costs.binary_search_by_key(&position, |own| own.0).is_ok()
    }
}

impl Goals for Multilabel {
    #[inline(always)]
    fn goal<V: Wide>(&self, example: Example, lanes: &LaneGroup<V>, goal: Goal<V>) -> Goal<V> {
        let (c, target, mut signs) = (V::splat, example.target, V::splat(-1.0));
        for &(position, _) in example.targets.sorted(target) {
            signs = V::select(lanes.classes.equals(c(position as f32)), c(1.0), signs);
        }
        let importance =
            V::select(lanes.classes.less(c(target.known as f32)), goal.importance, c(0.0));
        Goal { target: signs, importance, ..goal }
    }
}
