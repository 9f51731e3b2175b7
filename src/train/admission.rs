//! Walking through the labels of a pass in order, to decide what becomes of each example.

use super::Settings;
use crate::error::DataError;
use crate::example::{Batch, Fault};
use crate::input::Origin;
use crate::options::Options;
use crate::reductions::{LabelState, Purpose, Reduce, Resolver, Target, Targets, with_reduce};
use crate::simd::WIDTH;
use crate::{Error, Result};

/// A plan, the examples that are learned in one step, ends at about this many vector operations. So
/// a run stops promptly, and its scores stay small whatever the number of classes.
const PLAN_WORK: usize = 1 << 22;

/// How far a pass has come.
pub struct Admission<'a> {
    settings: &'a Settings,
    origin: Origin,
    learning: bool,
    /// Examples read in this pass, bad ones included.
    seen: u64,
}

/// Neighbouring examples that have been admitted.
pub struct Admitted {
    pub targets: Targets,
    pub errors: Vec<DataError>,
    /// How many are answered although their label is unusable.
    pub placeholders: u64,
    pub first_placeholder: Option<DataError>,
}

impl<'a> Admission<'a> {
    /// The start of a pass. Without `learning`, labels are only scored.
    pub fn new(settings: &'a Settings, origin: Origin, learning: bool) -> Self {
        Self { settings, origin, learning, seen: 0 }
    }

    /// Whether the pass has had all the examples that it may.
    pub fn is_full(&self) -> bool {
        self.settings.examples.is_some_and(|most| self.seen >= most)
    }

    /// Admits examples from `first` on, at most `most`. A bad example that may not be skipped ends
    /// the targets before it, and is the error of the next call.
    pub fn admit(
        &mut self,
        options: &Options,
        state: &mut LabelState,
        batch: &Batch,
        first: usize,
        most: u64,
    ) -> Result<Admitted> {
        with_reduce!(options, |reduce| self.admit_as(
            reduce,
            Resolver::new(options, state),
            batch,
            first,
            most
        ))
    }

    fn admit_as(
        &mut self,
        reduce: &(impl Reduce + ?Sized),
        mut resolver: Resolver,
        batch: &Batch,
        first: usize,
        most: u64,
    ) -> Result<Admitted> {
        let (parsed, options) = (&*batch.parsed, resolver.options);
        let (shape, has_one_lane) = (options.shape(), options.has_one_lane());
        let most = most.min(self.settings.examples.map_or(u64::MAX, |all| all - self.seen));
        let count = most.min((batch.examples.end - first) as u64) as usize;
        let (mut targets, mut errors) = (Targets::starting_at(first, count), Vec::new());
        let (mut work, mut placeholders) = (0, Vec::new());
        for example in first..first + count {
            let block = shape.label.has_candidates().then_some(self.seen + 1);
            let purpose = match self.settings.holdout {
                _ if !self.learning => Purpose::Test,
                Some(holdout) if holdout.covers(parsed, example, block) => Purpose::HoldOut,
                _ => Purpose::Learn,
            };
            let cause = match batch.fault(example) {
                None => resolver.resolve_as(reduce, parsed, purpose, &mut targets).err().map(Err),
                Some(fault) => Some(Ok(fault)),
            };
            if let Some(cause) = cause {
                std::hint::cold_path();
                let (place, column) = (parsed.places[example], self.origin.label_column());
                let fault = cause.map_or_else(|cause| Fault { place, column, cause }, Fault::clone);
                if self.settings.placeholders
                    && purpose == Purpose::Test
                    && answer_anyway(&mut resolver, batch, &mut targets)
                {
                    placeholders.push(fault);
                } else if self.settings.skip_bad {
                    targets.list.push(Target::default());
                    errors.push(self.origin.locate(fault));
                } else if example == first {
                    return Err(Error::Data(Box::new(self.origin.locate(fault))));
                } else {
                    break;
                }
            }
            self.seen += 1;
            // A batch is small enough for one output, unless candidates are taken in pairs.
            if has_one_lane && block.is_none() {
                continue;
            }
            let label = targets.resolved(&targets.list[example - first]);
            let banks = options.lanes(resolver.class_count()).div_ceil(WIDTH);
            let entries =
                batch.entries_of(example..example + 1).len() + WIDTH * parsed.dense_vectors;
            work += reduce.work(label, entries) * banks;
            if work > PLAN_WORK {
                break;
            }
        }
        let first_placeholder = placeholders.first().map(|fault| self.origin.locate(fault.clone()));
        Ok(Admitted { targets, errors, placeholders: placeholders.len() as u64, first_placeholder })
    }

    /// Admits a whole batch, as far as the pass may go, and hands `take` each part.
    pub fn admit_all(
        &mut self,
        options: &Options,
        state: &mut LabelState,
        batch: &Batch,
        take: &mut dyn FnMut(Admitted) -> Result<()>,
    ) -> Result<()> {
        let mut next = batch.examples.start;
        while next < batch.examples.end && !self.is_full() {
            let admitted = self.admit(options, state, batch, next, u64::MAX)?;
            next = admitted.targets.examples().end;
            take(admitted)?;
        }
        Ok(())
    }
}

/// Admits the next example as unlabelled, if all that is wrong with it is its right answer.
#[cold]
fn answer_anyway(resolver: &mut Resolver, batch: &Batch, targets: &mut Targets) -> bool {
    let (parsed, example) = (&*batch.parsed, targets.examples().end);
    if batch.fault_beyond_label(example).is_some() {
        return false;
    }
    // A list says which classes are allowed, so it must hold even without its costs.
    resolver.resolve(parsed, Purpose::Test, targets).is_ok()
        || (parsed.labels.range(example).len() == 1
            && resolver.pass_over_label(parsed, targets).is_ok())
}
