//! The prediction files, in VW's formats.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::report::Answer;
use super::{Form, Settings};
use crate::example::ClassName;
use crate::files::AtomicFile;
use crate::format::{push_fixed, push_general, push_integer, push_short};
use crate::reductions::Reduction;
use crate::{Error, Result};

enum Destination {
    /// A new file grows as answers come.
    Fresh(File),
    /// An existing one is replaced only by a run that succeeds.
    Existing(AtomicFile),
}

struct Output {
    path: PathBuf,
    destination: Destination,
    pending: Vec<u8>,
}

impl Output {
    fn open(path: &Path) -> Result<Self> {
        let destination = match path.exists() {
            true => Destination::Existing(AtomicFile::create(path)?),
            false => Destination::Fresh(File::create(path).map_err(Error::io(path))?),
        };
        Ok(Self { path: path.to_owned(), destination, pending: Vec::new() })
    }

    fn flush(&mut self) -> Result<()> {
        let writer: &mut dyn Write = match &mut self.destination {
            Destination::Fresh(file) => file,
            Destination::Existing(file) => file.writer(),
        };
        let written = writer.write_all(&self.pending).and_then(|()| writer.flush());
        self.pending.clear();
        written.map_err(Error::io(&self.path))
    }
}

/// The files of `-p` and `-r`.
pub struct Outputs {
    answers: Option<Output>,
    raw: Option<Output>,
}

impl Outputs {
    pub fn open(settings: &Settings) -> Result<Self> {
        let open = |path: &Option<PathBuf>| path.as_deref().map(Output::open).transpose();
        Ok(Self { answers: open(&settings.predictions)?, raw: open(&settings.raw_predictions)? })
    }

    #[inline]
    pub fn write(&mut self, answer: &Answer, form: Form) {
        let has_candidates = answer.options.reduction.has_candidates();
        if let Some(Output { pending, .. }) = &mut self.answers {
            if has_candidates {
                write_candidates(pending, answer, form)
            } else {
                write_answer(pending, answer, form)
            }
        }
        if let Some(Output { pending, .. }) = &mut self.raw {
            if has_candidates {
                write_raw_candidates(pending, answer)
            } else {
                write_raw(pending, answer)
            }
        }
    }

    /// Passes on what has been written, so that a reader at a pipe gets each answer in time.
    pub fn flush(&mut self) -> Result<()> {
        self.answers.iter_mut().chain(&mut self.raw).try_for_each(Output::flush)
    }

    pub fn close(self) -> Result<()> {
        self.answers.into_iter().chain(self.raw).try_for_each(|output| match output.destination {
            Destination::Existing(file) => file.commit(false),
            Destination::Fresh(_) => Ok(()),
        })
    }
}

fn end_line(out: &mut Vec<u8>, answer: &Answer, nth_line: usize) {
    let parsed = &answer.batch.parsed;
    let tag = parsed.tags.get(parsed.lines.start(answer.example) + nth_line);
    if !tag.is_empty() {
        out.push(b' ');
        out.extend_from_slice(tag);
    }
    out.push(b'\n');
}

fn push_class(out: &mut Vec<u8>, answer: &Answer, position: usize, by_name: bool) {
    match answer.classes.names().get(position) {
        Some(ClassName::Integer(number)) => push_integer(out, *number),
        // A name from a table may hold a line break, which must not start a line here.
        Some(name) if by_name => out.extend(name.plain().bytes().map(|byte| byte.max(b' '))),
        _ => push_integer(out, position as i64 + 1),
    }
}

/// Appends `class:value` for each position, with spaces between.
fn push_classes(
    out: &mut Vec<u8>,
    answer: &Answer,
    positions: impl Iterator<Item = usize>,
    by_name: bool,
    value: impl Fn(usize) -> f32,
) {
    for (nth, position) in positions.filter(|&position| position < answer.scores.len()).enumerate()
    {
        if nth > 0 {
            out.push(b' ');
        }
        push_class(out, answer, position, by_name);
        out.push(b':');
        push_general(out, f64::from(value(position)));
    }
}

fn linked(answer: &Answer, position: usize) -> f32 {
    answer.options.link.apply(answer.clipped(answer.scores[position]))
}

fn write_answer(out: &mut Vec<u8>, answer: &Answer, form: Form) {
    let all = answer.classes.in_order();
    match (answer.options.reduction, form) {
        (Reduction::Regression, _) => push_fixed(out, linked(answer, 0)),
        (_, Form::Scores) => push_classes(out, answer, all, true, |at| linked(answer, at)),
        (_, Form::Probabilities) => {
            push_classes(out, answer, all, true, |at| answer.probabilities[at])
        }
        _ => push_class(out, answer, answer.outcome.choice, true),
    }
    end_line(out, answer, 0);
}

fn write_raw(out: &mut Vec<u8>, answer: &Answer) {
    let listed =
        answer.lessons.listed(answer.lesson).iter().map(|&(position, _)| position as usize);
    match answer.options.reduction {
        Reduction::Oaa | Reduction::Woaa => {
            out.push(b' ');
            push_classes(out, answer, answer.classes.in_order(), false, |at| linked(answer, at));
        }
        Reduction::Csoaa => push_classes(out, answer, listed, false, |at| answer.scores[at]),
        // Negated, so that lower is better here as under --csoaa.
        Reduction::Wap => push_classes(out, answer, listed, false, |at| -answer.scores[at]),
        _ => push_fixed(out, answer.scores[0]),
    }
    end_line(out, answer, 0);
}

fn candidate_ids<'a>(answer: &Answer<'a>) -> &'a [i64] {
    let parsed = &answer.batch.parsed;
    &parsed.classes[parsed.labels.range(answer.example)]
}

fn has_shared_line(answer: &Answer) -> bool {
    answer.batch.parsed.shared_written.get(answer.example) == Some(&true)
}

fn write_candidates(out: &mut Vec<u8>, answer: &Answer, form: Form) {
    let (ids, scores, choice) = (candidate_ids(answer), answer.scores, answer.outcome.choice);
    let first_line = usize::from(!has_shared_line(answer));
    match form {
        Form::Rank => {
            let mut order: Vec<usize> = (0..ids.len()).collect();
            order.sort_by(|&a, &b| {
                (scores[a] + 0.0).total_cmp(&(scores[b] + 0.0)).then(ids[a].cmp(&ids[b]))
            });
            for at in order {
                push_integer(out, ids[at]);
                out.push(b':');
                push_short(out, scores[at]);
                out.push(b',');
            }
            out.pop();
            end_line(out, answer, first_line);
        }
        Form::Probabilities => {
            for &probability in answer.probabilities {
                push_fixed(out, probability);
                end_line(out, answer, first_line);
            }
        }
        _ => {
            // Lines not chosen show 0, unless that is the answer.
            let passed_over = if ids[choice] == 0 { -1 } else { 0 };
            for (at, &id) in ids.iter().enumerate() {
                push_integer(out, if at == choice { id } else { passed_over });
                end_line(out, answer, at + 1);
            }
        }
    }
    out.push(b'\n');
}

fn write_raw_candidates(out: &mut Vec<u8>, answer: &Answer) {
    if has_shared_line(answer) {
        out.extend_from_slice(b"0:0");
        end_line(out, answer, 0);
    }
    for (at, (&id, &score)) in candidate_ids(answer).iter().zip(answer.scores).enumerate() {
        push_integer(out, id);
        out.push(b':');
        push_general(out, f64::from(score));
        end_line(out, answer, at + 1);
    }
}
