//! The part of training that needs only the labels, in their order.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Reduction, binary, costing, csoaa, ldf, oaa, regression};
use crate::example::{ClassName, Classes, Parsed};
use crate::learner::{Bounds, Pace};
use crate::limits;
use crate::options::Options;

/// The numbers that labels have left in a model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    /// The range of 0 and all targets learned.
    pub range: Bounds,
    /// The examples learned.
    pub examples: u64,
    /// Their importance.
    pub importance: f64,
    /// The sum over examples of largest cost minus smallest.
    pub cost_spread: f64,
    /// The sum over examples of the largest magnitude of a cost.
    pub cost_size: f64,
    /// The factor on the learning rate, from decay between passes or the unit of the targets.
    pub rate_factor: f32,
}

impl Default for Counters {
    fn default() -> Self {
        let range = Bounds::default();
        Self {
            range,
            examples: 0,
            importance: 0.0,
            cost_spread: 0.0,
            cost_size: 0.0,
            rate_factor: 1.0,
        }
    }
}

/// Everything that labels have left in a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    /// The classes and their positions.
    pub classes: Classes,
    /// Ranges and sums.
    pub counters: Counters,
}

/// What the caller wants from an example, should it have a label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    /// Learn from it.
    Learn,
    /// Keep it from training, to measure the loss on it.
    HoldOut,
    /// Only predict.
    Test,
}

/// What becomes of an example.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// It is bad, and left out.
    #[default]
    Skipped,
    /// It has no label, and is only predicted.
    Unlabelled,
    /// It is predicted and its loss counted.
    Scored,
    /// It is predicted, its loss counted, and then learned.
    Learned,
}

/// One example's label, resolved against the model.
#[derive(Clone, Debug, Default)]
pub struct Lesson {
    /// What becomes of the example.
    pub role: Role,
    /// Whether it is kept from training.
    pub held_out: bool,
    /// Whether its costs stretch `range`.
    pub widens: bool,
    /// Its weight, class weight included.
    pub importance: f32,
    /// The target of a single learner.
    pub target: f32,
    /// The position of its class.
    pub class: u32,
    /// The number of classes so far.
    pub known: u32,
    /// The range of targets: before this example if it has costs, else with it.
    pub range: Bounds,
    /// The learning rate and clock.
    pub pace: Pace,
    /// The unit of its costs.
    pub unit: f32,
    /// The number of examples learned before it.
    pub ordinal: u64,
    pub(super) listed: Range<u32>,
    pub(super) sorted: Range<u32>,
}

/// The lessons of neighbouring examples.
#[derive(Debug, Default)]
pub struct Lessons {
    /// The first example.
    pub first: usize,
    /// One lesson per example.
    pub list: Vec<Lesson>,
    /// Classes that joined or settled the numbering, by the lesson that brought them.
    pub arrivals: Vec<(usize, ClassName)>,
    /// Positions and costs; NaN where a class is allowed but has no cost.
    pub(super) costs: Vec<(u32, f32)>,
}

impl Lessons {
    /// No lessons yet, for the examples from `first` on.
    pub fn starting_at(first: usize, expected: usize) -> Self {
        Self { first, list: Vec::with_capacity(expected), ..Self::default() }
    }

    /// A lesson's positions and costs, as they were listed.
    #[inline]
    pub fn listed(&self, lesson: &Lesson) -> &[(u32, f32)] {
        &self.costs[lesson.listed.start as usize..lesson.listed.end as usize]
    }

    /// The same, by position.
    #[inline]
    pub(super) fn sorted(&self, lesson: &Lesson) -> &[(u32, f32)] {
        &self.costs[lesson.sorted.start as usize..lesson.sorted.end as usize]
    }
}

/// Turns labels into lessons, advancing a [`Course`].
pub struct Teacher<'a> {
    pub(super) options: &'a Options,
    pub(super) course: &'a mut Course,
    base_rate: f32,
    /// By position, as far as they have been needed.
    class_weights: Vec<f32>,
}

impl<'a> Teacher<'a> {
    /// A teacher for the next examples of `course`.
    pub fn new(options: &'a Options, course: &'a mut Course) -> Self {
        Self { options, course, base_rate: options.rule.base_rate(), class_weights: Vec::new() }
    }

    /// The number of learners needed so far.
    pub fn lanes(&self) -> usize {
        super::lane_count(self.options, self.course.classes.len())
    }

    /// Appends the lesson of the next example. If its label is bad, nothing changes.
    #[inline]
    pub fn prepare(
        &mut self,
        parsed: &Parsed,
        wanted: Use,
        out: &mut Lessons,
    ) -> Result<(), String> {
        let example = out.first + out.list.len();
        let Counters { range, examples, importance, rate_factor, .. } = self.course.counters;
        let clock = (f64::from(self.options.rule.initial_t) + importance) as f32;
        let mut lesson = Lesson {
            role: if wanted == Use::Learn { Role::Learned } else { Role::Scored },
            held_out: wanted == Use::HoldOut,
            importance: parsed.weights[example],
            range,
            pace: Pace { rate: self.base_rate * rate_factor, clock },
            unit: 1.0,
            ordinal: examples,
            ..Lesson::default()
        };
        let before = (self.course.classes.mark(), out.arrivals.len(), out.costs.len());
        let labels = parsed.labels.range(example);
        let outcome = match self.options.reduction {
            _ if labels.is_empty() => {
                lesson.role = Role::Unlabelled;
                Ok(())
            }
            Reduction::Regression => {
                regression::prepare(self, parsed.targets[labels.start], &mut lesson)
            }
            Reduction::Binary => binary::prepare(self, parsed, labels.start, &mut lesson, out),
            Reduction::Oaa | Reduction::Woaa => {
                oaa::prepare(self, parsed, labels.start, &mut lesson, out)
            }
            Reduction::Csoaa | Reduction::Wap => {
                csoaa::prepare(self, parsed, labels, &mut lesson, out)
            }
            Reduction::Ldf(_) => ldf::prepare(&parsed.targets[labels], wanted, &mut lesson, out),
        };
        let mut counters = self.course.counters;
        let outcome = outcome.and_then(|()| self.advance(&mut counters, &mut lesson, out));
        if outcome.is_err() {
            self.course.classes.rewind(before.0);
            self.class_weights.clear();
            out.arrivals.truncate(before.1);
            out.costs.truncate(before.2);
            return outcome;
        }
        self.course.counters = counters;
        lesson.known = self.course.classes.len() as u32;
        out.list.push(lesson);
        Ok(())
    }

    #[inline]
    fn advance(
        &self,
        counters: &mut Counters,
        lesson: &mut Lesson,
        out: &Lessons,
    ) -> Result<(), String> {
        if lesson.role != Role::Learned {
            return Ok(());
        }
        counters.examples += 1;
        counters.importance += f64::from(lesson.importance);
        let (options, costs) = (self.options, out.listed(lesson));
        match options.reduction {
            Reduction::Regression | Reduction::Binary => lesson.range.widen(lesson.target),
            Reduction::Oaa | Reduction::Woaa => lesson.range = Bounds::SIGNS,
            Reduction::Csoaa | Reduction::Wap | Reduction::Ldf(_) => {
                let extremes = csoaa::set_unit(options, counters, costs, lesson);
                match options.reduction {
                    Reduction::Wap => lesson.range = Bounds::SIGNS,
                    Reduction::Ldf(method) => {
                        ldf::widen(method, costs, lesson.unit, &mut counters.range)
                    }
                    _ => [extremes.low, extremes.high]
                        .into_iter()
                        .for_each(|c| counters.range.widen(c)),
                }
                lesson.widens = counters.range != lesson.range;
            }
        }
        counters.range.widen(lesson.range.low);
        counters.range.widen(lesson.range.high);
        costing::check_weight(options, lesson, costs)
    }

    /// The position of a label's class, which joins the model if it is new and may.
    #[inline]
    pub(super) fn position(
        &mut self,
        parsed: &Parsed,
        label: usize,
        out: &mut Lessons,
    ) -> Result<u32, String> {
        match self.course.classes.find(parsed, label) {
            Some(position) => Ok(position),
            None => self.welcome(ClassName::of(parsed, label), out),
        }
    }

    #[cold]
    fn welcome(&mut self, name: ClassName, out: &mut Lessons) -> Result<u32, String> {
        let most = match self.options.reduction {
            Reduction::Binary => 2,
            _ => limits::CLASSES / self.options.members(),
        };
        let position = self.course.classes.admit(&name, most)?;
        self.class_weights.truncate(position as usize);
        out.arrivals.push((out.list.len(), name));
        Ok(position)
    }

    /// Applies the class weight of the lesson's class, if it is to be learned.
    #[inline]
    pub(super) fn weigh_class(&mut self, lesson: &mut Lesson) {
        if lesson.role != Role::Learned || self.options.class_weights.is_empty() {
            return;
        }
        let names = self.course.classes.names();
        for name in names.iter().take(lesson.class as usize + 1).skip(self.class_weights.len()) {
            self.class_weights.push(self.options.class_weight(name));
        }
        lesson.importance =
            (lesson.importance * self.class_weights[lesson.class as usize]).min(f32::MAX);
    }
}
