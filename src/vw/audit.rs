//! `--audit`: each learner's score, with the features and weights behind it.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use super::numbers::{push_fixed, push_general};
use super::readable::{in_own_units, shown_weight, vw_slot};
use super::visible::push_visible;
use crate::example::Batch;
use crate::files::streams::Outlet;
use crate::model::Model;
use crate::reductions::{Role, Targets};
use crate::{Error, Result};

/// Prints the one example of `targets`, before it is learned.
pub fn print(outlet: &mut Outlet, model: &Model, batch: &Batch, targets: &Targets) -> Result<()> {
    let Some(target) = targets.list.first().filter(|target| target.role != Role::Skipped) else {
        return Ok(());
    };
    let (options, lines) = (model.options(), batch.parsed.lines.range(targets.first));
    let listed = targets.listed(target);
    let members = options.members();
    let first = batch.entries_of_lines(lines.start..lines.start + 1);
    // The lane, line and entries of each score.
    let calls: Vec<(usize, usize, [Range<usize>; 3])> = match options.shape().label.has_candidates()
    {
        true => {
            let parts = |[plain, crossed]: [Range<usize>; 2]| [plain, first.clone(), crossed];
            lines.skip(1).map(|line| (0, line, parts(batch.segments_of(line)))).collect()
        }
        false => {
            let mut outputs: Vec<usize> =
                listed.iter().map(|&(position, _)| position as usize).collect();
            if outputs.is_empty() {
                outputs.extend(0..model.problem.outputs());
            }
            let lanes =
                outputs.into_iter().flat_map(|output| output * members..(output + 1) * members);
            lanes.map(|lane| (lane, lines.start, [first.clone(), 0..0, 0..0])).collect()
        }
    };
    let (online, mut out) = (model.body.online()?, Vec::new());
    for (lane, line, parts) in calls {
        let entry = |at: usize| {
            let own = options.slot(batch.entries.hashes[at]);
            let slot = online.read_slot(&model.problem, own)[lane];
            let weight = shown_weight(model, own, online.totals(lane).effective(slot.weight));
            (at, slot, weight, batch.entries.values[at])
        };
        let mut entries: Vec<_> = parts.into_iter().flatten().map(entry).collect();
        let initial = batch.parsed.initials[targets.first];
        let score = entries.iter().fold(initial, |sum, (.., weight, value)| sum + weight * value);
        push_fixed(&mut out, model.problem.bounds().clip(score));
        let tag = batch.parsed.tags.get(line);
        out.extend((!tag.is_empty()).then_some(b' '));
        push_visible(&mut out, tag);
        out.push(b'\n');
        entries.sort_by(|a, b| (b.2 * b.3).abs().total_cmp(&(a.2 * a.3).abs()));
        for (at, slot, weight, value) in entries {
            out.push(b'\t');
            batch.entries.names.iter().for_each(|names| push_visible(&mut out, names.get(at)));
            let number =
                vw_slot(options.slot(batch.entries.hashes[at]), lane, model.problem.lanes());
            out.extend(format!(":{number}:").bytes());
            push_general(&mut out, f64::from(value));
            out.push(b':');
            push_general(&mut out, f64::from(weight) + 0.0);
            if options.rule.adaptive && target.role == Role::Learned {
                out.push(b'@');
                push_general(&mut out, in_own_units(&slot, &options.rule).0);
            }
        }
        out.push(b'\n');
    }
    outlet.write_all(&out).map_err(Error::io(Path::new("standard output")))
}
