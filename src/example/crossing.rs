//! Planning a line's interactions. Lines with the same groups share one cached plan.

use std::rc::Rc;

use foldhash::HashMap;

use super::batch::{Entries, TooMany, make_room};
use super::cross::{Operands, cross, cross_pair};
use super::hash::extend_interaction;
use super::terms::{Term, Terms};

/// The most plans to cache, which bounds the memory for input with ever new namespaces.
const MOST_PLANS: usize = 1 << 10;

enum Step {
    /// Two groups by their positions: the line's own, then the shared ones.
    Pair(usize, usize),
    Other(Term),
}

#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    /// The steps as positions, if all are pairs among the line's first 256 unshared groups.
    pairs: Option<Vec<[u8; 2]>>,
}

#[derive(Default)]
pub struct Crossing {
    pub operands: Operands,
    /// The key of `plan`: the number of unshared groups, those groups, then the shared ones.
    groups: Vec<u32>,
    plan: Rc<Plan>,
    plans: HashMap<Vec<u32>, Rc<Plan>>,
}

impl Crossing {
    /// Appends the interactions of the line in `operands`.
    #[inline]
    pub fn cross(&mut self, terms: &Terms, limit: usize, out: &mut Entries) -> Result<(), TooMany> {
        let Operands { own, shared, .. } = &self.operands;
        let groups = || {
            [own.len() as u32].into_iter().chain(own.iter().chain(shared).map(|(group, _)| *group))
        };
        let same = |known: &[u32], groups: &super::cross::Groups| {
            known.iter().zip(groups).fold(true, |same, (a, (b, _))| same & (a == b))
        };
        if self.groups.len() != 1 + own.len() + shared.len()
            || self.groups[0] != own.len() as u32
            || !(same(&self.groups[1..], own) && same(&self.groups[1 + own.len()..], shared))
        {
            self.groups.clear();
            self.groups.extend(groups());
            self.plan =
                self.find_plan(terms, out.names.is_some()).inspect_err(|_| self.groups.clear())?;
        }
        let own = &self.operands.own;
        let span =
            own.first().zip(own.last()).map_or(0..0, |(first, last)| first.1.start..last.1.end);
        if let (Some(pairs), true) = (&self.plan.pairs, out.all_ones && span.len() == own.len()) {
            // Each group has one feature, as is usual in logs, so each pair gives one hash.
            make_room(out, pairs.len() as f64, limit)?;
            let (mut words, count) = ([0; 256], span.len().min(256));
            words[..count].copy_from_slice(&out.hashes[span][..count]);
            out.hashes.extend(
                pairs.iter().map(|&[a, b]| {
                    extend_interaction(words[usize::from(a)], words[usize::from(b)])
                }),
            );
            return Ok(());
        }
        for step in &self.plan.steps {
            let Operands { own, shared, .. } = &self.operands;
            let extent =
                |at: usize| own.get(at).unwrap_or_else(|| &shared[at - own.len()]).1.clone();
            match *step {
                Step::Pair(left, right) if left != right => {
                    cross_pair(extent(left), extent(right), limit, out)?
                }
                Step::Pair(both, _) => {
                    let (all, len) = (extent(both), extent(both).len() as f64);
                    make_room(out, len * (len + 1.0) / 2.0, limit)?;
                    all.clone()
                        .try_for_each(|at| cross_pair(at..at + 1, at..all.end, limit, out))?;
                }
                Step::Other(ref term) => cross(term, limit, out, &mut self.operands)?,
            }
        }
        Ok(())
    }

    #[cold]
    fn find_plan(&mut self, terms: &Terms, named: bool) -> Result<Rc<Plan>, TooMany> {
        if let Some(plan) = self.plans.get(&self.groups) {
            return Ok(Rc::clone(plan));
        }
        let (own, groups) = (self.groups[0] as usize, &self.groups[1..]);
        let mut places: HashMap<u32, Vec<usize>> = HashMap::default();
        groups
            .iter()
            .enumerate()
            .for_each(|(at, group)| places.entry(*group).or_default().push(at));
        let step = |term: Term| {
            let found: Option<Vec<_>> =
                term.iter().map(|group| Some(&places.get(group)?[..])).collect();
            Some(match found?[..] {
                [&[left], &[right]] if !named => Step::Pair(left, right),
                _ => Step::Other(term),
            })
        };
        let steps: Vec<_> =
            terms.of_line(groups, own).ok_or(TooMany)?.into_iter().filter_map(step).collect();
        let pair = |step: &Step| match *step {
            Step::Pair(left, right) if left.max(right) < own.min(256) => {
                Some([left as u8, right as u8])
            }
            _ => None,
        };
        let plan = Rc::new(Plan { pairs: steps.iter().map(pair).collect(), steps });
        if self.plans.len() < MOST_PLANS {
            self.plans.insert(self.groups.clone(), Rc::clone(&plan));
        }
        Ok(plan)
    }
}
