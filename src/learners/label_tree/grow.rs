//! Growing a tree: arranging the labels, training each node, and calibrating.

use std::ops::Range;

use super::Tree;
use super::calibration::{Calibration, TOP_LABELS, inputs};
use super::cluster::{Branch, arrange};
use super::groups::Groups;
use super::node::{Kept, Node};
use crate::learners::BatchSettings;
use crate::learners::dataset::{Dataset, Renumbering};
use crate::learners::svm::{Lanes, Rows, Scaling, Solver};
use crate::memory::Pages;
use crate::options::Options;
use crate::reductions::{Problem, best_threshold};
use crate::simd::WIDTH;
use crate::workers::{Progress, Workers};
use crate::{Result, random};

#[derive(Clone, Copy)]
struct SvmSettings {
    /// The cost of margin violations.
    c: f64,
    /// Smaller weights are dropped.
    least_weight: f32,
}

const MANY_NODES: SvmSettings = SvmSettings { c: 2.0, least_weight: 0.1 };
/// In a tree of one node, classes have more rows each and can afford more weights.
const ONE_NODE: SvmSettings = SvmSettings { c: 1.0, least_weight: 0.02 };
/// About this many rows are held out, to fit the probabilities and the threshold.
const VALIDATION_ROWS: usize = 1000;
/// At most one row in this many is held out, since it is lost to training.
const LEAST_STRIDE: usize = 32;
/// A smaller dataset has no rows to spare.
const FEWEST_ROWS_TO_SPLIT: usize = 1000;
const ROWS_PER_TASK: usize = 64;
/// The threshold where validation gives none.
const EVEN_ODDS: f32 = 0.5;

/// Splits the rows into training and validation rows. A validation row that is the last one of some
/// label is trained on too.
fn divide(rows: &Dataset, labels: usize) -> (Vec<u32>, Vec<u32>) {
    let (count, mut left) = (rows.weights.len(), vec![0_u32; labels]);
    rows.labels.iter().for_each(|&label| left[label as usize] += 1);
    let stride = (count / VALIDATION_ROWS).max(LEAST_STRIDE) as u64;
    let (mut learned, mut held) = (Vec::with_capacity(count), Vec::new());
    for row in 0..count {
        if count >= FEWEST_ROWS_TO_SPLIT && random::mix(row as u64).is_multiple_of(stride) {
            held.push(row as u32);
            if rows.labels_of(row).iter().all(|&label| left[label as usize] > 1) {
                rows.labels_of(row).iter().for_each(|&label| left[label as usize] -= 1);
                continue;
            }
        }
        learned.push(row as u32);
    }
    (learned, held)
}

#[derive(Default)]
struct Scratch {
    numbers: Renumbering,
    /// The solver's weights. They are all zero again after each bank.
    weights: Option<Pages<Lanes>>,
}

struct TreeBuilder<'a> {
    rows: &'a Dataset,
    learned: &'a [u32],
    postings: &'a Groups<u32>,
    order: &'a [u32],
    branches: &'a [Branch],
    slots: &'a [u32],
    scaling: Scaling,
    options: &'a Options,
    settings: BatchSettings,
}

/// The rows of one node, and for each a bit for every child that has one of its labels.
type Gathered = (Rows, Vec<u128>);

impl TreeBuilder<'_> {
    fn svm(&self) -> SvmSettings {
        if self.branches.len() == 1 { ONE_NODE } else { MANY_NODES }
    }

    /// The labels of each child, as ranges of the order.
    fn children(&self, at: usize) -> Vec<Range<usize>> {
        match &self.branches[at] {
            Branch { labels, children } if children.is_empty() => {
                labels.clone().map(|at| at..at + 1).collect()
            }
            Branch { children, .. } => {
                children.clone().map(|at| self.branches[at].labels.clone()).collect()
            }
        }
    }

    fn gather(
        &self,
        at: usize,
        numbers: &mut Renumbering,
        progress: &Progress,
    ) -> Result<Gathered> {
        // A pair is `row << 8 | child`, so sorting groups the pairs by row. Only the root sees rows
        // without a label, which get 255, the number of no child.
        let everyone = if at == 0 { self.learned } else { &[] };
        let mut pairs: Vec<u64> = everyone.iter().map(|&row| u64::from(row) << 8 | 255).collect();
        for (child, labels) in self.children(at).into_iter().enumerate() {
            let rows = self.order[labels].iter().flat_map(|&label| self.postings.of(label));
            pairs.extend(rows.map(|&row| u64::from(row) << 8 | child as u64));
        }
        pairs.sort_unstable();
        let by_row = pairs.chunk_by(|a, b| a >> 8 == b >> 8);
        let child_bit = |&pair: &u64| 1_u128.unbounded_shl((pair as u8).into());
        let positives =
            by_row.clone().map(|same| same.iter().fold(0, |bits, pair| bits | child_bit(pair)));
        let rows = Rows::gather(
            (self.rows, self.slots),
            by_row.map(|same| (same[0] >> 8) as usize),
            (self.svm().c, self.scaling),
            (numbers, self.settings.budget),
            progress,
        )?;
        Ok((rows, positives.collect()))
    }

    fn solve(
        &self,
        (at, bank): (usize, usize),
        (rows, positives): &Gathered,
        scratch: &mut Scratch,
        progress: &Progress,
    ) -> Result<Kept> {
        let first = bank * WIDTH;
        let lanes = (self.children(at).len() - first).min(WIDTH);
        let positives = positives.iter().map(|bits| (bits >> first) as u16).collect();
        let mut solver = Solver::new(rows, positives, lanes, &mut scratch.weights)?;
        let BatchSettings { passes, shuffle, .. } = self.settings;
        let sequence = shuffle.then(|| random::sequence(!self.options.seed, at as u64));
        solver.run(
            &mut Vec::from_iter(0..rows.samples.len() as u32),
            0..passes,
            sequence,
            progress,
        )?;
        Ok(Kept::take(solver.weights, first, lanes, self.svm().least_weight))
    }

    /// Threads own nodes or, if there is only one, its banks.
    fn nodes(&self, workers: &mut Workers) -> Result<Vec<Node>> {
        let banks = |at: usize| self.children(at).len().div_ceil(WIDTH);
        let work = |at: usize| {
            let labels = self.order[self.branches[at].labels.clone()].iter();
            let rows: usize = labels.map(|&label| self.postings.of(label).len()).sum();
            (rows.min(self.learned.len()) * banks(at)) as u64 * u64::from(self.settings.passes)
        };
        let total = (0..self.branches.len()).map(work).sum();
        let node = |at, scratch: &mut Scratch, progress: &Progress| {
            let rows = self.gather(at, &mut scratch.numbers, progress)?;
            let kept = (0..banks(at)).map(|bank| self.solve((at, bank), &rows, scratch, progress));
            Ok(Node::new(&kept.collect::<Result<Vec<_>>>()?, &rows.0.slots, self.options.bits))
        };
        if self.branches.len() > 1 {
            return workers.map((self.branches.len(), total), node);
        }
        let rows = workers
            .map((1, total), |_, numbers, progress| self.gather(0, numbers, progress))?
            .remove(0);
        let kept = workers.map((banks(0), total), |bank, scratch, progress| {
            self.solve((0, bank), &rows, scratch, progress)
        })?;
        Ok(vec![Node::new(&kept, &rows.0.slots, self.options.bits)])
    }
}

/// The tree for some rows, of which there is at least one.
pub fn fit(
    problem: &Problem,
    rows: &Dataset,
    settings: BatchSettings,
    workers: &mut Workers,
) -> Result<Tree> {
    let (options, labels) = (&problem.options, problem.labels.classes.len());
    let (learned, held) = divide(rows, labels);
    let pairs = learned
        .iter()
        .flat_map(|&row| rows.labels_of(row as usize).iter().map(move |&label| (label, row)));
    let (postings, slots) = (Groups::new(labels, pairs), rows.index.slots()?);
    let (order, branches) = arrange(rows, &postings, options.seed, settings.budget, workers)?;
    let scaling = Scaling::of(rows);
    let builder = TreeBuilder {
        rows,
        learned: &learned,
        postings: &postings,
        order: &order,
        branches: &branches,
        slots: &slots,
        scaling,
        options,
        settings: BatchSettings { budget: settings.budget / workers.threads, ..settings },
    };
    let mut nodes = builder.nodes(workers)?;
    for (node, Branch { labels, children }) in nodes.iter_mut().zip(&branches) {
        node.is_leaf = children.is_empty();
        node.first = if node.is_leaf { labels.start } else { children.start } as u32;
    }
    let mut tree = Tree {
        nodes,
        labels: order,
        places: Default::default(),
        gain: if rows.are_unit { 0.0 } else { scaling.gain },
        calibration: Calibration::default(),
        threshold: EVEN_ODDS,
        has_sets: rows.label_starts.windows(2).any(|ends| ends[1] - ends[0] != 1),
    };
    let task = |nth, (): &mut (), _: &Progress| {
        let mut cases = Vec::new();
        for &row in held.iter().skip(ROWS_PER_TASK * nth).take(ROWS_PER_TASK) {
            let (entries, labels) = (rows.features.get(row as usize), rows.labels_of(row as usize));
            let by_slot = entries.iter().map(|entry| (slots[entry.0 as usize], entry.1));
            let mut top = tree.top_paths(&tree.prepare(by_slot));
            // A label whose only training row is this one would look too easy, so it is left out.
            top.retain(|path| postings.of(path.0) != [row]);
            top.truncate(TOP_LABELS);
            cases.extend(
                inputs(&top).into_iter().zip(top.iter().map(|path| labels.contains(&path.0))),
            );
        }
        Ok(cases)
    };
    let cases = workers.map((held.len().div_ceil(ROWS_PER_TASK), u64::MAX), task)?;
    let (cases, labels) =
        (cases.concat(), held.iter().flat_map(|&row| rows.labels_of(row as usize)).count());
    tree.calibration = Calibration::fit(&cases);
    let answers = cases
        .iter()
        .map(|(inputs, is_label)| (tree.calibration.probability(inputs).into(), *is_label, 1.0));
    tree.threshold = best_threshold(answers, labels as f64).map_or(EVEN_ODDS, |own| own as f32);
    Ok(tree)
}
