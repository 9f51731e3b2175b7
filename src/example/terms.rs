//! Which interactions and n-grams the options stand for.

use foldhash::HashSet;

use super::options::named_group;
use super::{FeatureOptions, GramSize, Interactions};
use crate::limits;

const WILDCARD: u32 = b':' as u32;

/// The groups of one interaction.
pub type Term = Vec<u32>;

pub struct Terms {
    listed: Vec<Term>,
    has_wildcards: bool,
    keep_duplicates: bool,
    keeps_first_spelling: bool,
    /// Shared groups that are crossed with each of a candidate's own.
    with_candidates: Vec<u32>,
}

impl Terms {
    pub fn new(options: &FeatureOptions) -> Self {
        let keep_duplicates = options.leave_duplicate_interactions;
        let keeps_first_spelling = options.keeps_first_spelling;
        let (listed, has_wildcards) = match &options.interactions {
            Interactions::Letters(terms) => {
                let terms = terms.iter().map(|term| term.iter().copied().map(u32::from).collect());
                let mut terms: Vec<Term> = terms.collect();
                let has_wildcards = terms.iter().any(|term| term.contains(&WILDCARD));
                // From 8.11 on, VW sorts `a::` to `::a` before it fills the wildcards.
                if !(has_wildcards && keeps_first_spelling) {
                    terms = normalise(terms, keep_duplicates, keeps_first_spelling);
                }
                (terms, has_wildcards)
            }
            Interactions::Names(terms) => {
                let group = |name: &String| named_group(name.as_bytes());
                (terms.iter().map(|term| term.iter().map(group).collect()).collect(), false)
            }
        };
        let shared = options.cross_with_candidates.iter();
        let with_candidates = shared.filter_map(|name| options.group(name.as_bytes())).collect();
        Self { listed, has_wildcards, keep_duplicates, keeps_first_spelling, with_candidates }
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.with_candidates.is_empty()
    }

    /// The terms for a line's groups, of which the first `own` are unshared. `None` if too many.
    pub fn of_line(&self, groups: &[u32], own: usize) -> Option<Vec<Term>> {
        let mut letters = groups.to_vec();
        letters.sort_unstable();
        letters.dedup();
        let mut terms =
            if self.has_wildcards { self.resolve(&letters)? } else { self.listed.clone() };
        for &shared in &self.with_candidates {
            terms.extend(groups[..own].iter().map(|&group| vec![shared, group]));
        }
        Some(terms)
    }

    /// The terms for a line with these groups (sorted), or `None` if they are too many.
    ///
    /// VW fills wildcards with every group seen so far. A term with an absent group yields nothing,
    /// so the line's own groups give the same features, and chunks need no shared state.
    fn resolve(&self, groups: &[u32]) -> Option<Vec<Term>> {
        let printable = |group: &u32| (0x20..=0x7e).contains(group);
        let letters: Vec<u32> = groups.iter().copied().filter(printable).collect();
        let mut all = Vec::new();
        for term in &self.listed {
            let gaps: Vec<usize> = (0..term.len()).filter(|&at| term[at] == WILDCARD).collect();
            let mut filled = vec![term.clone()];
            for (nth, &gap) in gaps.iter().enumerate() {
                let allowed = |partial: &Term, letter: u32| match (nth, gaps.len()) {
                    _ if self.keep_duplicates => true,
                    (0, _) => true,
                    (_, count) if count == 2 || self.keeps_first_spelling => {
                        letter >= partial[gaps[nth - 1]]
                    }
                    _ => letter <= partial[gaps[nth - 1]],
                };
                let mut next = Vec::new();
                for partial in &filled {
                    for &letter in letters.iter().filter(|&&letter| allowed(partial, letter)) {
                        let mut longer = partial.clone();
                        longer[gap] = letter;
                        next.push(longer);
                    }
                    if all.len() + next.len() > limits::TERMS {
                        return None;
                    }
                }
                filled = next;
            }
            all.append(&mut filled);
        }
        Some(normalise(all, self.keep_duplicates, self.keeps_first_spelling))
    }
}

/// Sorts terms as VW does, by length and then bytewise, and keeps one of `ab` and `ba`. A term with
/// a repeated group is itself sorted: `aba` becomes `aab`.
fn normalise(mut terms: Vec<Term>, keep_duplicates: bool, keep_order: bool) -> Vec<Term> {
    if !keep_order {
        terms.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    }
    let mut seen = HashSet::default();
    terms.retain_mut(|term| {
        let mut sorted = term.clone();
        sorted.sort_unstable();
        if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            term.clone_from(&sorted);
        }
        seen.insert(sorted) || keep_duplicates
    });
    terms
}

/// For each shape of n-gram, the offsets after its first feature: `[1, 3]` is `a b _ d`.
pub type Shapes = Vec<Vec<usize>>;

/// The n-gram shapes of each group.
pub struct Grams {
    by_group: Vec<(u32, Shapes)>,
    others: Shapes,
}

impl Grams {
    pub fn new(options: &FeatureOptions) -> Self {
        let of = |group: Option<u8>| {
            let size = |sizes: &[GramSize]| {
                let last = sizes.iter().rfind(|gram| gram.group.is_none() || gram.group == group);
                last.map_or(0, |gram| gram.size as usize)
            };
            shapes(size(&options.ngram), size(&options.skips))
        };
        let named = options.ngram.iter().chain(&options.skips).filter_map(|gram| gram.group);
        Self { by_group: named.map(|g| (u32::from(g), of(Some(g)))).collect(), others: of(None) }
    }

    pub fn is_empty(&self) -> bool {
        self.by_group.is_empty() && self.others.is_empty()
    }

    pub fn of(&self, group: u32) -> &Shapes {
        let own = self.by_group.iter().find(|(named, _)| *named == group);
        own.map_or(&self.others, |(_, shapes)| shapes)
    }
}

fn shapes(longest: usize, skips: usize) -> Shapes {
    let mut all = Vec::new();
    let mut level: Shapes = vec![Vec::new()];
    for further in 1..longest {
        let extend = |shape: &Vec<usize>| {
            let distances = shape.last().map_or(1, |last| last + 1)..=further + skips;
            distances.map(|distance| [&shape[..], &[distance]].concat()).collect::<Shapes>()
        };
        level = level.iter().flat_map(extend).collect();
        all.extend(level.iter().cloned());
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(terms: &[&str], groups: &str) -> Vec<String> {
        let interactions = Interactions::Letters(terms.iter().map(|&t| t.into()).collect());
        let terms = Terms::new(&FeatureOptions { interactions, ..FeatureOptions::default() });
        let groups: Vec<u32> = groups.bytes().map(u32::from).collect();
        let text = |term: Term| term.into_iter().filter_map(char::from_u32).collect();
        terms.resolve(&groups).unwrap().into_iter().map(text).collect()
    }

    #[test]
    fn wildcards_are_filled_in_the_order_of_vw() {
        assert_eq!(resolved(&["b:"], "abc"), ["ba", "bb", "bc"]);
        assert_eq!(resolved(&["::"], "ab"), ["aa", "ab", "bb"]);
        assert_eq!(resolved(&["aba", "ba", "ab"], "ab"), ["ab", "aab"]);
        assert!(resolved(&[":::"], "abc").contains(&"cba".to_owned()));
    }

    #[test]
    fn shorter_grams_come_first_and_skips_after_none() {
        assert_eq!(shapes(3, 1), [vec![1], vec![2], vec![1, 2], vec![1, 3], vec![2, 3]]);
    }
}
