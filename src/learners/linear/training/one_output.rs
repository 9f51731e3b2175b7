//! Training one output on each example's own target.

use super::Work;
use crate::example::DenseRow;
use crate::learners::linear::single::{Finder, dots};
use crate::learners::linear::{Scratch, Single};
use crate::learners::network::Hidden;
use crate::reductions::{Goal, Role};
use crate::simd::{Kernel, Wide};

pub(super) struct OneOutput<'a> {
    pub work: Work<'a>,
    pub finder: Finder<'a>,
    pub single: &'a mut Single,
    pub hidden: Hidden<'a>,
    pub scratch: &'a mut Scratch,
}

impl Kernel for OneOutput<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        match self.work.split.is_none() && self.work.options.network.is_none() {
            true => V::out_of_line(
                #[inline(always)]
                || self.learn::<V, true>(),
            ),
            false => V::out_of_line(
                #[inline(always)]
                || self.learn::<V, false>(),
            ),
        }
    }
}

impl OneOutput<'_> {
    /// `PLAIN` leaves out the code for dense columns and a hidden layer.
    #[inline(always)]
    fn learn<V: Wide, const PLAIN: bool>(self) -> Vec<f32> {
        let Self { work, mut finder, single, mut hidden, scratch } = self;
        let (rule, targets) = (&work.options.rule, &work.targets.list[..]);
        let (mut scores, mut next) = (vec![0.0; targets.len()], 0..0);
        finder.aim(single);
        for (nth, (target, score)) in targets.iter().zip(&mut scores).enumerate() {
            let (mut row, mut dot, mut kept) = (DenseRow::default(), [0.0], None);
            if !PLAIN && work.split.is_some() {
                (row, kept) = (work.dense_row(nth), work.kept_columns(nth));
                kept.inspect(|&(dense, columns)| single.lend(dense, columns));
                dots::<V>(rule, std::slice::from_ref(single), row, &mut dot);
            }
            if !PLAIN || nth == 0 {
                next = work.entries(nth);
                finder.claim(single, next.clone(), target.adds_slots());
            }
            let own = next.clone();
            *score =
                single.score(rule, finder.entries(own.clone()), (row, dot[0]), work.initial(nth));
            let bounds =
                if PLAIN { rule.bounds(target.range) } else { work.options.bounds(target.range) };
            let mut goal = Goal::new(target.value, target.importance, bounds);
            if !PLAIN {
                let inputs = [work.inputs(own.clone())];
                hidden.turn_to(work.targets.first + nth);
                hidden.add_scores(&[&inputs], std::slice::from_mut(score));
                if target.role == Role::Learned {
                    let gradient = |out: &mut Vec<f32>| out.push(goal.soft_gradient(rule, *score));
                    goal = goal.times(hidden.learn(&[&inputs], target.schedule, gradient));
                }
            }
            let (lesson, mut step) = ((*score, goal, target.schedule), None);
            if target.role == Role::Learned {
                step = single.start::<V>(
                    rule,
                    (&[(finder.entries(own.clone()), 1.0)], row),
                    lesson,
                    scratch,
                );
            }
            if step.is_none() {
                finder.prefetch_after(single, own.clone());
            }
            if PLAIN && let Some(target) = targets.get(nth + 1) {
                next = work.entries(nth + 1);
                finder.claim(single, next.clone(), target.adds_slots());
            }
            if let Some(step) = step {
                single.finish::<V>(rule, (&[(finder.entries(own), 1.0)], row), step, scratch);
            }
            kept.inspect(|&(dense, columns)| single.take_back(rule, dense, columns));
        }
        scores
    }
}
