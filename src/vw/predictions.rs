//! The prediction files, in VW's formats.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::numbers::{push_fixed, push_general, push_integer, push_short};
use super::visible::visible_lines;
use super::{Form, Output, answered, linked};
use crate::example::{ClassName, LabelKind, Parsed};
use crate::files::AtomicFile;
use crate::train::Answer;
use crate::{Error, Result};

struct PredictionFile {
    path: PathBuf,
    file: AtomicFile,
    is_terminal: bool,
    pending: Vec<u8>,
}

impl PredictionFile {
    fn open(path: &Path) -> Result<Self> {
        let file = AtomicFile::create_visibly(path)?;
        let is_terminal = file.is_terminal();
        Ok(Self { path: path.to_owned(), file, is_terminal, pending: Vec::new() })
    }

    fn flush(&mut self) -> Result<()> {
        // Programs get tags byte for byte, since they join on them.
        if self.is_terminal {
            self.pending = visible_lines(&self.pending);
        }
        let writer = self.file.writer();
        let written = writer.write_all(&self.pending).and_then(|()| writer.flush());
        self.pending.clear();
        written.map_err(Error::io(&self.path))
    }
}

/// The files of `-p` and `-r`.
pub struct Predictions {
    answers: Option<PredictionFile>,
    raw: Option<PredictionFile>,
}

impl Predictions {
    pub fn open(output: &Output) -> Result<Self> {
        let open = |path: &Option<PathBuf>| path.as_deref().map(PredictionFile::open).transpose();
        Ok(Self { answers: open(&output.predictions)?, raw: open(&output.raw_predictions)? })
    }

    #[inline]
    pub fn write(&mut self, answer: &Answer, form: Form, probabilities: &[f32]) {
        if let Some(file) = &mut self.answers {
            write_answer(&mut file.pending, answer, form, probabilities);
        }
        if let Some(file) = &mut self.raw {
            write_raw(&mut file.pending, answer);
        }
    }

    /// Passes on what has been written, so that a reader at a pipe gets each answer in time.
    pub fn flush(&mut self) -> Result<()> {
        self.answers.iter_mut().chain(&mut self.raw).try_for_each(PredictionFile::flush)
    }

    /// Leaves empty all the lines that a bad example would have had, so that no answer shifts.
    pub fn skip(&mut self, parsed: &Parsed, example: usize, label: LabelKind, form: Form) {
        let (mut answer_lines, mut raw_lines) = (1, 1);
        if label.has_candidates() {
            let candidates = parsed.written_candidates(example);
            answer_lines += if form == Form::Rank { 1 } else { candidates };
            raw_lines = candidates + usize::from(has_shared_line(parsed, example));
        }
        for (file, lines) in [(&mut self.answers, answer_lines), (&mut self.raw, raw_lines)] {
            file.iter_mut().for_each(|file| file.pending.extend(std::iter::repeat_n(b'\n', lines)));
        }
    }

    pub fn into_files(self) -> impl Iterator<Item = AtomicFile> {
        self.answers.into_iter().chain(self.raw).map(|output| output.file)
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

fn push_name(out: &mut Vec<u8>, name: &ClassName) {
    if let ClassName::Integer(number) = name {
        return push_integer(out, *number);
    }
    // A name from a table may hold a line break, which must not start a line here.
    out.extend(name.plain().bytes().map(|byte| byte.max(b' ')));
}

fn push_class(out: &mut Vec<u8>, answer: &Answer, position: usize, by_name: bool) {
    match answer.classes.names().get(position) {
        Some(name) if by_name || matches!(name, ClassName::Integer(_)) => push_name(out, name),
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

/// Labels joined by commas, each with any probability. VW ends a plain set with a space.
fn push_set<'a>(
    out: &mut Vec<u8>,
    labels: impl Iterator<Item = (&'a ClassName, Option<f64>)>,
    spaced: bool,
) {
    for (nth, (name, probability)) in labels.enumerate() {
        out.extend((nth > 0).then_some(b','));
        push_name(out, name);
        if let Some(probability) = probability {
            out.push(b':');
            push_general(out, probability);
        }
    }
    out.extend(spaced.then_some(b' '));
}

fn write_answer(out: &mut Vec<u8>, answer: &Answer, form: Form, probabilities: &[f32]) {
    let all = answer.classes.in_order();
    match answer.options.shape().label {
        LabelKind::Number => push_fixed(out, linked(answer, 0)),
        LabelKind::Candidates => return write_candidates(out, answer, form, probabilities),
        LabelKind::Set if form == Form::Answer => {
            push_set(out, answered(answer).map(|own| (own.0, None)), true)
        }
        LabelKind::Set if answer.ranked.is_some() => push_set(out, answered(answer), false),
        LabelKind::Binary | LabelKind::Class | LabelKind::Costs | LabelKind::Set => match form {
            Form::Scores => push_classes(out, answer, all, true, |at| linked(answer, at)),
            Form::Probabilities => push_classes(out, answer, all, true, |at| probabilities[at]),
            Form::Answer | Form::Rank => push_class(out, answer, answer.decision.choice, true),
        },
    }
    end_line(out, answer, 0);
}

fn write_raw(out: &mut Vec<u8>, answer: &Answer) {
    let shape = answer.options.shape();
    match shape.label {
        LabelKind::Number | LabelKind::Binary => push_fixed(out, answer.located(answer.scores[0])),
        LabelKind::Class => {
            out.push(b' ');
            push_classes(out, answer, answer.classes.in_order(), false, |at| linked(answer, at));
        }
        // Lower is better here, whatever the reduction.
        LabelKind::Costs => {
            let listed = answer.label.costs.iter().map(|&(position, _)| position as usize);
            push_classes(out, answer, listed, false, |at| -shape.sign * answer.scores[at]);
        }
        LabelKind::Set => {
            push_classes(out, answer, answer.classes.in_order(), true, |at| answer.scores[at])
        }
        LabelKind::Candidates => return write_raw_candidates(out, answer),
    }
    end_line(out, answer, 0);
}

fn candidate_ids<'a>(answer: &Answer<'a>) -> &'a [i64] {
    let parsed = &answer.batch.parsed;
    &parsed.classes[parsed.labels.range(answer.example)]
}

fn has_shared_line(parsed: &Parsed, example: usize) -> bool {
    parsed.shared_written.get(example) == Some(&true)
}

fn write_candidates(out: &mut Vec<u8>, answer: &Answer, form: Form, probabilities: &[f32]) {
    let (ids, scores, choice) = (candidate_ids(answer), answer.scores, answer.decision.choice);
    let first_line = usize::from(!has_shared_line(&answer.batch.parsed, answer.example));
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
            for &probability in probabilities {
                push_fixed(out, probability);
                end_line(out, answer, first_line);
            }
        }
        Form::Answer | Form::Scores => {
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
    if has_shared_line(&answer.batch.parsed, answer.example) {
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
