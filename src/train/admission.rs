//! Walking through the labels of a pass in order, to decide what becomes of each example.

use super::Settings;
use crate::error::DataError;
use crate::example::{Batch, Fault};
use crate::input::Origin;
use crate::options::Options;
use crate::reductions::{LabelState, Purpose, Resolver, Target, Targets, reduce};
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
        let (parsed, shape, reduce) = (&*batch.parsed, options.shape(), reduce(options));
        let most = most.min(self.settings.examples.map_or(u64::MAX, |all| all - self.seen));
        let count = most.min((batch.examples.end - first) as u64) as usize;
        let mut resolver = Resolver::new(options, state);
        let (mut targets, mut errors) = (Targets::starting_at(first, count), Vec::new());
        let (mut work, mut placeholders) = (0, Vec::new());
        for example in first..first + count {
            let block = shape.label.has_candidates().then_some(self.seen + 1);
            let purpose = match self.settings.holdout {
                _ if !self.learning => Purpose::Test,
                Some(holdout) if holdout.covers(parsed, example, block) => Purpose::HoldOut,
                _ => Purpose::Learn,
            };
            let mut fault = batch.fault(example).cloned().or_else(|| {
                let cause = resolver.resolve(parsed, purpose, &mut targets).err()?;
                let column = self.origin.label_column();
                Some(Fault { place: parsed.places[example], column, cause })
            });
            if fault.is_some()
                && self.settings.placeholders
                && purpose == Purpose::Test
                && answer_anyway(&mut resolver, batch, &mut targets)
            {
                placeholders.extend(fault.take());
            }
            match fault.map(|fault| self.origin.locate(fault)) {
                None => {}
                Some(error) if self.settings.skip_bad => {
                    targets.list.push(Target::default());
                    errors.push(error);
                }
                Some(error) if example == first => return Err(Error::Data(Box::new(error))),
                Some(_) => break,
            }
            self.seen += 1;
            let label = targets.resolved(&targets.list[example - first]);
            let banks = options.lanes(resolver.class_count()).div_ceil(WIDTH);
            work += reduce.work(label, batch.entries_of(example..example + 1).len()) * banks;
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
