//! VW's progress table, on standard error.

use std::io::Write;

use super::visible::visible;
use super::{Interval, feature_count, linked};
use crate::example::{ClassName, LabelKind};
use crate::files::streams::{Outlet, copy_of};
use crate::reductions::Role;
use crate::train::{Answer, Mean, Summary};

const HEADING: &str = "\
average  since         example        example        current        current  current
loss     last          counter         weight          label        predict features
";

pub struct Progress {
    log: Outlet,
    interval: Interval,
    due: f64,
    /// The training loss and the holdout loss at the last row, and its pass.
    last: (Mean, Mean, u32),
}

impl Progress {
    pub fn start(interval: Interval) -> Self {
        let due = if let Interval::Add(step) = interval { step } else { 1.0 };
        let log = copy_of(std::io::stderr()).map(Outlet::from).unwrap_or_default();
        let mut progress = Self { log, interval, due, last: Default::default() };
        progress.print(HEADING);
        progress
    }

    fn print(&mut self, text: &str) {
        // Training goes on if nobody reads the table.
        let _ = self.log.write_all(text.as_bytes());
    }

    #[inline]
    pub fn show_if_due(&mut self, summary: &Summary, answer: &Answer, probabilities: &[f32]) {
        if summary.importance >= self.due {
            self.show(summary, answer, probabilities);
        }
    }

    #[cold]
    fn show(&mut self, summary: &Summary, answer: &Answer, probabilities: &[f32]) {
        let holdout = summary.holdout;
        let held_out = summary.passes > 1 && summary.holdout_loss.is_some();
        let (now, before) = match held_out {
            true if self.last.2 == summary.passes => (holdout, self.last.1),
            true => (holdout, Mean::default()),
            false => (summary.loss, self.last.0),
        };
        let since = Mean { sum: now.sum - before.sum, weight: now.weight - before.weight };
        let [average, since] =
            [now, since].map(|mean| mean.value().map_or("n.a.".into(), loss_text));
        let [label, prediction] = columns(answer, probabilities).map(|text| visible(&text));
        self.print(&format!(
            "{average:<8} {since:<8} {:>12} {:>14.1} {label:>14} {prediction:>14} {:>8}{}\n",
            summary.examples,
            summary.importance,
            feature_count(answer),
            if held_out { " h" } else { "" }
        ));
        self.last = (summary.loss, holdout, summary.passes);
        self.due = match self.interval {
            Interval::Add(step) => summary.importance + step,
            Interval::Multiply(factor) => summary.importance * factor,
        };
    }
}

/// Six decimals, or as many as fit the column.
fn loss_text(loss: f64) -> String {
    let whole = format!("{loss:.0}").len();
    format!("{loss:.*}", 7usize.saturating_sub(whole).min(6))
}

fn columns(answer: &Answer, probabilities: &[f32]) -> [String; 2] {
    let (target, parsed, choice) =
        (answer.label.target, &answer.batch.parsed, answer.decision.choice);
    let (kind, first_label) = (answer.options.shape().label, parsed.labels.start(answer.example));
    let label = match kind {
        _ if target.role == Role::Unlabelled => "unknown".into(),
        LabelKind::Number | LabelKind::Binary => format!("{:.4}", answer.located(target.value)),
        LabelKind::Class => ClassName::of(parsed, first_label).plain(),
        LabelKind::Set => joined(
            parsed.labels.range(answer.example).map(|item| ClassName::of(parsed, item).plain()),
        ),
        LabelKind::Costs | LabelKind::Candidates => "known".into(),
    };
    let class = || answer.classes.names().get(choice).map_or_else(String::new, ClassName::plain);
    let prediction = match kind {
        LabelKind::Number => format!("{:.4}", linked(answer, 0)),
        LabelKind::Binary => format!("{:.4}", if choice == 1 { 1.0 } else { -1.0 }),
        LabelKind::Candidates => parsed.classes[first_label + choice].to_string(),
        LabelKind::Set => joined(super::answered(answer).map(|(name, _)| name.plain())),
        LabelKind::Class | LabelKind::Costs => match probabilities.get(choice) {
            Some(probability) => format!("{}({:2.0}%)", class(), 100.0 * probability),
            None => class(),
        },
    };
    [label, prediction]
}

fn joined(names: impl Iterator<Item = String>) -> String {
    names.take(10).collect::<Vec<_>>().join(",")
}
