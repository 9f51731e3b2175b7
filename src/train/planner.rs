//! The in-order step of a run: labels become lessons, and hashes become rows.

use std::ops::Range;
use std::sync::Arc;

use super::Settings;
use crate::example::{Batch, Fault};
use crate::input::Origin;
use crate::learner::{Entry, Index, PREFETCH_DISTANCE, WIDTH};
use crate::model::Model;
use crate::options::Options;
use crate::reductions::{Course, Lesson, Lessons, Reduction, Role, Teacher, Use};
use crate::{Error, Result};

/// A plan ends once it has about this many vector operations, so that a run stops promptly and
/// its scores stay small whatever the number of classes.
const PLAN_WORK: usize = 1 << 22;

/// Walks through the examples of one pass, and decides what becomes of each.
pub struct Admission<'a> {
    settings: &'a Settings,
    origin: Origin,
    learning: bool,
    /// Examples read in this pass, bad ones included.
    seen: u64,
}

/// Lessons, with the messages of the examples skipped among them.
pub struct Admitted {
    pub lessons: Lessons,
    pub complaints: Vec<String>,
}

impl<'a> Admission<'a> {
    pub fn new(settings: &'a Settings, origin: Origin, learning: bool) -> Self {
        Self { settings, origin, learning, seen: 0 }
    }

    /// Whether the pass has had all the examples that it may.
    pub fn is_full(&self) -> bool {
        self.settings.examples.is_some_and(|most| self.seen >= most)
    }

    /// Admits examples from `first` on, at most `most`. A bad example ends the lessons before it,
    /// and is the error of the next call.
    pub fn admit(
        &mut self,
        options: &Options,
        course: &mut Course,
        batch: &Batch,
        first: usize,
        most: u64,
    ) -> Result<Admitted> {
        let (parsed, reduction) = (&*batch.parsed, options.reduction);
        let most = most.min(self.settings.examples.map_or(u64::MAX, |all| all - self.seen));
        let count = most.min((batch.examples.end - first) as u64) as usize;
        let mut teacher = Teacher::new(options, course);
        let (mut lessons, mut complaints) = (Lessons::starting_at(first, count), Vec::new());
        let mut work = 0;
        for example in first..first + count {
            let block = reduction.has_candidates().then_some(self.seen + 1);
            let wanted = match self.settings.holdout {
                _ if !self.learning => Use::Test,
                Some(holdout) if holdout.covers(parsed, example, block) => Use::HoldOut,
                _ => Use::Learn,
            };
            let complaint = match batch.fault(example) {
                Some(fault) => Some(self.origin.describe(fault)),
                None => teacher.prepare(parsed, wanted, &mut lessons).err().map(|cause| {
                    let column = self.origin.label_column();
                    self.origin.describe(&Fault { place: parsed.places[example], column, cause })
                }),
            };
            match complaint {
                None => {}
                Some(complaint) if self.settings.skip_bad => {
                    lessons.list.push(Lesson::default());
                    complaints.push(complaint);
                }
                Some(complaint) if example == first => return Err(Error::Data(complaint)),
                Some(_) => break,
            }
            self.seen += 1;
            let entries = batch.entries_of(example..example + 1).len();
            work += (entries + WIDTH) * teacher.lanes().div_ceil(WIDTH);
            if reduction == Reduction::Wap {
                work += teacher.lanes().pow(2) / options.members() / 8;
            }
            if work > PLAN_WORK {
                break;
            }
        }
        Ok(Admitted { lessons, complaints })
    }
}

/// Examples ready for the shards.
pub struct Plan {
    pub batch: Arc<Batch>,
    pub admitted: Admitted,
    /// Padded by [`PREFETCH_DISTANCE`].
    pub entries: Vec<Entry>,
    /// The most entries that one example has.
    pub longest: usize,
    /// The rows that these examples are the first to use.
    pub fresh_rows: Range<usize>,
}

impl Plan {
    /// Gives the examples to be learned their rows, and finds those of the others.
    pub fn new(model: &mut Model, batch: &Arc<Batch>, admitted: Admitted) -> Result<Self> {
        let lessons = &admitted.lessons;
        let all = batch.entries_of(lessons.first..lessons.first + lessons.list.len());
        let (mut entries, mut longest) = (Vec::new(), 0);
        entries.try_reserve_exact(all.len() + PREFETCH_DISTANCE)?;
        entries.resize(all.len() + PREFETCH_DISTANCE, Entry::default());
        let (index, hashes): (&mut Index, _) = (&mut model.index, &batch.entries.hashes);
        let rows_before = index.rows();
        for (example, lesson) in (lessons.first..).zip(&lessons.list) {
            let own = batch.entries_of(example..example + 1);
            longest = longest.max(own.len());
            let out = &mut entries[own.start - all.start..own.end - all.start];
            if lesson.role == Role::Learned && lesson.importance > 0.0 {
                index.insert(&hashes[own.start..], out)?;
            } else {
                index.find(&hashes[own.start..], out);
            }
            if let (true, Some(names)) = (model.options.keep_names, &batch.entries.names) {
                let known = own.zip(&*out).filter(|(_, entry)| entry.row > 0);
                known.for_each(|(at, entry)| model.names.add(entry.row as usize, names.get(at)));
            }
        }
        Ok(Self {
            batch: Arc::clone(batch),
            admitted,
            entries,
            longest,
            fresh_rows: rows_before..index.rows(),
        })
    }
}
