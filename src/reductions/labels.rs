//! The part of training that needs only the labels, in their order.

use std::ops::Range;

use foldhash::HashMap;

use super::{Reduce, Resolved, Unit, costing, reduce};
use crate::example::{ClassName, Classes, Parsed};
use crate::options::{Bounds, Options, Schedule};

/// Running totals and ranges of the labels that a model has learned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counters {
    /// The range of 0 and all targets learned, or that of the VW model it was read from.
    pub range: Bounds,
    pub examples: u64,
    /// Their importance.
    pub importance: f64,
    /// The sum over examples of largest cost minus smallest.
    pub cost_spread: f64,
    /// The sum over examples of the largest magnitude of a cost.
    pub cost_size: f64,
    /// The factor on the learning rate, from decay between passes.
    pub rate_factor: f32,
    /// The weight of a typical example, if learners are to get weights in that unit.
    pub weight_unit: Option<f32>,
    /// The unit in which learners get targets or costs. Without it they get them as VW's do.
    pub target_unit: Option<Unit>,
}

impl Counters {
    #[inline]
    pub fn unit(&self) -> Unit {
        self.target_unit.unwrap_or(Unit::ONE)
    }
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
            weight_unit: None,
            target_unit: None,
        }
    }
}

/// The part of a model that depends on the labels alone.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelState {
    pub classes: Classes,
    pub counters: Counters,
}

/// What the caller wants from an example, should it have a label.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Learn,
    /// Keep it from training, to measure the loss on it.
    HoldOut,
    Test,
}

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
pub struct Target {
    pub role: Role,
    pub purpose: Purpose,
    /// Whether its costs stretch `range`.
    pub widens: bool,
    /// Its weight, class weight included.
    pub importance: f32,
    /// The target of a single learner.
    pub value: f32,
    /// The position of its class.
    pub class: u32,
    /// The number of classes so far.
    pub known: u32,
    /// The range of targets: before this example if it has costs, else with it.
    pub range: Bounds,
    /// The range of targets before this example.
    pub earlier_range: Bounds,
    pub schedule: Schedule,
    pub unit: f32,
    /// The number of examples learned before it.
    pub ordinal: u64,
    pub(super) listed: Range<u32>,
    pub(super) sorted: Range<u32>,
}

/// The targets of neighbouring examples.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub first: usize,
    pub list: Vec<Target>,
    /// Classes that joined or settled the numbering, by the target that brought them.
    pub new_classes: Vec<(usize, ClassName)>,
    /// Positions and costs; NaN where a class is allowed but has no cost.
    pub(super) costs: Vec<(u32, f32)>,
    /// What targets and costs have been divided by.
    pub scale: f32,
}

impl Targets {
    pub fn starting_at(first: usize, expected: usize) -> Self {
        Self { first, list: Vec::with_capacity(expected), scale: 1.0, ..Self::default() }
    }

    #[inline]
    pub fn examples(&self) -> Range<usize> {
        self.first..self.first + self.list.len()
    }

    /// A target's positions and costs, as they were listed.
    #[inline]
    pub fn listed(&self, target: &Target) -> &[(u32, f32)] {
        &self.costs[target.listed.start as usize..target.listed.end as usize]
    }

    #[inline]
    pub fn resolved<'a>(&'a self, target: &'a Target) -> Resolved<'a> {
        Resolved { target, costs: self.listed(target) }
    }

    /// A target's positions and costs, by position.
    #[inline]
    pub(super) fn sorted(&self, target: &Target) -> &[(u32, f32)] {
        &self.costs[target.sorted.start as usize..target.sorted.end as usize]
    }
}

/// Turns labels into targets, advancing a [`LabelState`].
pub struct Resolver<'a> {
    pub options: &'a Options,
    pub(super) state: &'a mut LabelState,
    base_rate: f32,
    class_weights: HashMap<&'a ClassName, f32>,
}

impl<'a> Resolver<'a> {
    pub fn new(options: &'a Options, state: &'a mut LabelState) -> Self {
        let base_rate = options.base_rate();
        let class_weights = options.class_weights.iter().map(|own| (&own.name, own.weight));
        Self { options, state, base_rate, class_weights: class_weights.collect() }
    }

    pub(super) fn class_weight(&self, class: &ClassName) -> f32 {
        self.class_weights.get(class).copied().unwrap_or(1.0)
    }

    pub fn class_count(&self) -> usize {
        self.state.classes.len()
    }

    /// Appends the target of the next example. If its label is bad, nothing changes.
    pub fn resolve(
        &mut self,
        parsed: &Parsed,
        purpose: Purpose,
        out: &mut Targets,
    ) -> Result<(), String> {
        self.resolve_as(reduce(self.options), parsed, purpose, out)
    }

    /// [`resolve`](Self::resolve), for a caller that has the model's reduction at hand.
    #[inline(always)]
    pub fn resolve_as(
        &mut self,
        reduce: &(impl Reduce + ?Sized),
        parsed: &Parsed,
        purpose: Purpose,
        out: &mut Targets,
    ) -> Result<(), String> {
        self.resolve_items(reduce, parsed, parsed.labels.range(out.examples().end), purpose, out)
    }

    /// Appends the target of the next example, as if it had no label.
    pub fn pass_over_label(&mut self, parsed: &Parsed, out: &mut Targets) -> Result<(), String> {
        self.resolve_items(reduce(self.options), parsed, 0..0, Purpose::Test, out)
    }

    #[inline(always)]
    fn resolve_items(
        &mut self,
        reduce: &(impl Reduce + ?Sized),
        parsed: &Parsed,
        items: Range<usize>,
        purpose: Purpose,
        out: &mut Targets,
    ) -> Result<(), String> {
        let example = out.first + out.list.len();
        let Counters { range, examples, importance, rate_factor, .. } = self.state.counters;
        let clock = (f64::from(self.options.rule.initial_t) + importance) as f32;
        let mut target = Target {
            role: if purpose == Purpose::Learn { Role::Learned } else { Role::Scored },
            purpose,
            importance: parsed.weights[example],
            range,
            earlier_range: range,
            schedule: Schedule { rate: self.base_rate * rate_factor, clock },
            unit: 1.0,
            ordinal: examples,
            ..Target::default()
        };
        let before = (self.state.classes.mark(), out.new_classes.len(), out.costs.len());
        let outcome = if items.is_empty() && !parsed.all_labelled {
            target.role = Role::Unlabelled;
            Ok(())
        } else {
            reduce.resolve(&mut Label { parsed, items, resolver: self, target: &mut target, out })
        };
        // Only Costing can still refuse an example once it has been counted.
        let uncounted = self.options.costing.map(|_| self.state.counters);
        if let Err(cause) = outcome.and_then(
            #[inline(always)]
            |()| self.advance(reduce, &mut target, out),
        ) {
            self.state.counters = uncounted.unwrap_or(self.state.counters);
            self.state.classes.rewind(before.0);
            out.new_classes.truncate(before.1);
            out.costs.truncate(before.2);
            return Err(cause);
        }
        target.known = self.state.classes.len() as u32;
        out.list.push(target);
        Ok(())
    }

    #[inline(always)]
    fn advance(
        &mut self,
        reduce: &(impl Reduce + ?Sized),
        target: &mut Target,
        out: &Targets,
    ) -> Result<(), String> {
        if target.role != Role::Learned {
            return Ok(());
        }
        let counters = &mut self.state.counters;
        if let Some(unit) = counters.weight_unit {
            target.importance = (target.importance / unit).min(f32::MAX);
        }
        counters.examples += 1;
        counters.importance += f64::from(target.importance);
        reduce.count(self.options, counters, target, out.listed(target));
        counters.range.widen(target.range.low);
        counters.range.widen(target.range.high);
        costing::check_weight(self.options, out.resolved(target))
    }
}

/// One example's label, on its way from the input to a target.
pub struct Label<'a, 'r> {
    pub(super) parsed: &'a Parsed,
    /// Its classes and numbers in `parsed`; only a set may have none.
    pub(super) items: Range<usize>,
    pub(super) resolver: &'a mut Resolver<'r>,
    pub(super) target: &'a mut Target,
    pub(super) out: &'a mut Targets,
}

impl Label<'_, '_> {
    /// The position of an item's class, which joins the model if it is new and may.
    #[inline]
    pub(super) fn position(&mut self, item: usize) -> Result<u32, String> {
        match self.resolver.state.classes.find(self.parsed, item) {
            Some(position) => Ok(position),
            None => self.add_class(ClassName::of(self.parsed, item)),
        }
    }

    #[cold]
    fn add_class(&mut self, name: ClassName) -> Result<u32, String> {
        let Resolver { options, state, .. } = self.resolver;
        let position = state.classes.admit(&name, options.most_classes())?;
        self.out.new_classes.push((self.out.list.len(), name));
        Ok(position)
    }

    /// Resolves a label of one class, and applies that class's weight if it is to be learned.
    #[inline(always)]
    pub(super) fn resolve_class(&mut self) -> Result<(), String> {
        self.target.class = self.position(self.items.start)?;
        let (resolver, target) = (&*self.resolver, &mut *self.target);
        if target.role == Role::Learned && !resolver.class_weights.is_empty() {
            let name = &resolver.state.classes.names()[target.class as usize];
            target.importance = (target.importance * resolver.class_weight(name)).min(f32::MAX);
        }
        Ok(())
    }
}
