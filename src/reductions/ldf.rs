//! Label-dependent features: one learner scores each candidate, and the lowest score wins.

use super::*;

/// How candidates become examples for the learner.
#[derive(Clone, Copy, PartialEq)]
pub enum Ldf {
    /// Each candidate's score is regressed on its cost.
    Regression,
    /// Each candidate is classified as cheapest or not.
    Classifier,
    /// Each pair of candidates is classified on the difference of their features.
    Pairs,
}

/// Pairs that matter less than this are left out, as in VW.
const LEAST_PAIR_WEIGHT: f32 = 1e-6;

#[cold]
fn negative_grade(grade: f32) -> String {
    format!("found {grade} in the group that starts here; expected a relevance of 0 or more")
}

impl Reduce for Ldf {
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        let Label { parsed, items, resolver, target, out } = label;
        let costs = &parsed.targets[items.clone()];
        let missing = costs.iter().filter(|cost| cost.is_nan()).count();
        if missing > 0 && missing < costs.len() && target.purpose != Purpose::Test {
            return Err(format!(
                "of the {} candidates that start here, {missing} have no cost; training expects a cost \
                 on all or on none",
                costs.len()
            ));
        }
        if missing > 0 {
            target.role = Role::Unlabelled;
        }
        let start = out.costs.len() as u32;
        if !resolver.options.relevance {
            out.costs.extend((0..).zip(costs.iter().copied()));
        } else if let Some(grade) = costs.iter().find(|&&grade| grade < 0.0) {
            return Err(negative_grade(*grade));
        } else {
            out.costs.extend((0..).zip(costs.iter().map(|grade| 0.0 - grade)));
        }
        target.listed = start..out.costs.len() as u32;
        Ok(())
    }

    fn count(&self, options: &Options, counters: &mut Counters, target: &mut Target, costs: Costs) {
        costs::set_unit(options, counters, costs, target);
        if *self == Self::Regression || counters.range != Bounds::SIGNS {
            self.each_request(costs, target.unit, |request| counters.range.widen(request.target));
        }
    }

    fn work(&self, label: Resolved, entries: usize) -> usize {
        let rivals = if *self == Self::Pairs { label.costs.len() } else { 1 };
        (entries + WIDTH * label.costs.len()) * rivals
    }

    /// The first candidate with the lowest score. The loss is its whole cost, or how far its grade
    /// is below the best.
    fn decide(&self, options: &Options, _: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let choice =
            (1..scores.len()).fold(0, |best, at| if scores[at] < scores[best] { at } else { best });
        let least = if options.relevance { costs::extremes(label.costs).low } else { 0.0 };
        Decision { choice, loss: label.costs[choice].1 - least }
    }

    fn fair_loss(&self, decision: Decision, label: Resolved, scores: &[f32]) -> f32 {
        let tied = || (0..scores.len()).filter(|&at| scores[at] == scores[decision.choice]);
        let sum: f64 = tied().map(|at| f64::from(label.costs[at].1)).sum();
        let least = f64::from(label.costs[decision.choice].1 - decision.loss);
        (sum / tied().count().max(1) as f64 - least) as f32
    }
}

/// One request to the learner: a candidate, or a candidate minus a rival.
pub struct Request {
    pub candidate: usize,
    pub rival: Option<usize>,
    pub target: f32,
    pub importance: f32,
}

impl Ldf {
    /// Calls `visit` with each request that one example's costs give, in a cost unit of `unit`.
    #[inline(always)]
    pub fn each_request(self, costs: Costs, unit: f32, mut visit: impl FnMut(Request)) {
        let Bounds { low, high } = costs::extremes(costs);
        let mut values = Vec::new();
        if self == Self::Pairs {
            costs::pair_values(costs.iter().map(|&(_, cost)| cost), unit, &mut values);
        }
        for (candidate, &(_, cost)) in costs.iter().enumerate() {
            let rivals = if self == Self::Pairs { candidate + 1..costs.len() } else { 0..1 };
            for rival in rivals {
                let (rival, target, importance) = match self {
                    Self::Regression => (None, cost, 1.0),
                    Self::Classifier if cost == low => (None, -1.0, (high - low) / unit),
                    Self::Classifier => (None, 1.0, (cost - low) / unit),
                    Self::Pairs => {
                        let gap = (values[candidate] - values[rival]).abs();
                        if gap < LEAST_PAIR_WEIGHT {
                            continue;
                        }
                        (Some(rival), if cost < costs[rival].1 { -1.0 } else { 1.0 }, gap)
                    }
                };
                visit(Request { candidate, rival, target, importance });
            }
        }
    }
}
