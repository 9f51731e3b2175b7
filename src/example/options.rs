//! Options that decide an example's features.

use serde::{Deserialize, Serialize};

use super::{Hasher, murmur3};
use crate::error::require;
use crate::{Result, limits};

/// How names are hashed and which features are derived from them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureOptions {
    pub hash_seed: u32,
    /// Hash names made of digits like any other.
    pub hash_all: bool,
    pub noconstant: bool,
    /// First bytes of the namespaces to drop.
    pub ignore: Vec<u8>,
    /// First bytes of the only namespaces to keep; empty keeps all.
    pub keep: Vec<u8>,
    /// First bytes of the namespaces that count only in interactions.
    pub ignore_linear: Vec<u8>,
    /// In VW text, the prefixes and suffixes of names that are features too (`--affix`).
    pub affixes: Vec<Affix>,
    /// In VW text, first bytes of the namespaces whose names add a pattern such as `Aaa0`.
    pub spelling: Vec<u8>,
    /// The longest n-gram.
    pub ngram: Vec<GramSize>,
    /// The most features that an n-gram may skip.
    pub skips: Vec<GramSize>,
    /// The groups whose features are multiplied with each other.
    pub interactions: Interactions,
    /// Shared namespaces that are crossed with every namespace of a candidate.
    pub cross_with_candidates: Vec<String>,
    /// Keep interactions that are permutations of each other.
    pub leave_duplicate_interactions: bool,
    /// Of duplicate interactions such as `ab` and `ba`, keep the first listed, and fill wildcards
    /// in ascending order, as VW did before 8.11.
    pub keeps_first_spelling: bool,
    /// Sort each group by slot, and keep of those in one slot only the smallest value.
    pub sort_features: bool,
    /// In a table, text gives its words alone, without symbols or Unicode normalisation.
    pub words_only: bool,
    /// In a table, names that are whole numbers hash as in VW text: 007 is 7, whatever its size.
    pub vw_hashing: bool,
    /// Arrow's `bool8`, tensor and period columns count as the numbers that store them. The caller
    /// applies this, since the core sees no extension type.
    pub extensions_as_storage: bool,
    /// In a table, a whole number below 2^this is its own hash, as in VW text. A larger one is
    /// hashed, or n and n + 2^bits would always share a slot.
    pub plain_number_bits: u32,
}

impl Default for FeatureOptions {
    fn default() -> Self {
        Self {
            hash_seed: 0,
            hash_all: false,
            noconstant: false,
            ignore: Vec::new(),
            keep: Vec::new(),
            ignore_linear: Vec::new(),
            affixes: Vec::new(),
            spelling: Vec::new(),
            ngram: Vec::new(),
            skips: Vec::new(),
            interactions: Interactions::default(),
            cross_with_candidates: Vec::new(),
            leave_duplicate_interactions: false,
            keeps_first_spelling: false,
            sort_features: false,
            words_only: false,
            vw_hashing: false,
            extensions_as_storage: false,
            plain_number_bits: 22,
        }
    }
}

/// A prefix or suffix of each feature name in some namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affix {
    /// The first byte of those namespaces.
    pub group: u8,
    /// Its length in bytes.
    pub length: u8,
    pub prefix: bool,
}

impl Affix {
    /// From VW's list, such as `-2a,+3`.
    pub fn list(text: &[u8]) -> Option<Vec<Self>> {
        let item = |item: &[u8]| {
            let prefix = item.first() != Some(&b'-');
            match item.strip_prefix(if prefix { b"+" } else { b"-" }).unwrap_or(item) {
                &[length @ b'1'..=b'7', ref group @ ..] if group.len() < 2 => Some(Self {
                    group: group.first().copied().unwrap_or(b' '),
                    length: length - b'0',
                    prefix,
                }),
                _ => None,
            }
        };
        text.split(|&byte| byte == b',').map(item).collect()
    }
}

/// An n-gram setting. Later ones override earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GramSize {
    /// The first byte of the namespaces concerned, or `None` for all.
    pub group: Option<u8>,
    /// The value of `--ngram` or `--skips`.
    pub size: u32,
}

/// Interaction terms. Their form also decides which namespaces count as one group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interactions {
    /// VW's form: a group is a first byte, and `:` stands for every group.
    Letters(Vec<Vec<u8>>),
    /// A group is one whole namespace or column name.
    Names(Vec<Vec<String>>),
}

impl Default for Interactions {
    fn default() -> Self {
        Self::Letters(Vec::new())
    }
}

impl FeatureOptions {
    /// These options, with those that affect only tables reset to their defaults.
    pub fn for_text_alone(self) -> Self {
        let Self { words_only, vw_hashing, extensions_as_storage, plain_number_bits, .. } =
            Self::default();
        Self { words_only, vw_hashing, extensions_as_storage, plain_number_bits, ..self }
    }

    pub fn hasher(&self) -> Hasher {
        Hasher { seed: self.hash_seed, all: self.hash_all }
    }

    /// Whether `--affix` or `--spelling` adds features.
    #[inline]
    pub fn derives_features(&self) -> bool {
        !(self.affixes.is_empty() && self.spelling.is_empty())
    }

    /// Whether some features are made of others, or count only as a part of others.
    pub fn combines_features(&self) -> bool {
        let has_terms = match &self.interactions {
            Interactions::Letters(terms) => !terms.is_empty(),
            Interactions::Names(terms) => !terms.is_empty(),
        };
        has_terms || !(self.ngram.is_empty() && self.ignore_linear.is_empty())
    }

    /// The group of a namespace, or `None` if its features are dropped.
    pub fn group(&self, namespace: &[u8]) -> Option<u32> {
        let letter = namespace.first().copied().unwrap_or(b' ');
        let kept = self.keep.is_empty() || self.keep.contains(&letter);
        (kept && !self.ignore.contains(&letter)).then(|| match self.interactions {
            Interactions::Letters(_) => u32::from(letter),
            Interactions::Names(_) => named_group(namespace),
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let lengths: Vec<usize> = match &self.interactions {
            Interactions::Letters(terms) => terms.iter().map(Vec::len).collect(),
            Interactions::Names(terms) => terms.iter().map(Vec::len).collect(),
        };
        require(lengths.iter().all(|len| (2..=limits::TERM_LENGTH).contains(len)), || {
            format!("an interaction takes from 2 to {} namespaces or columns", limits::TERM_LENGTH)
        })?;
        require(self.ngram.iter().all(|gram| gram.size <= limits::NGRAM), || {
            format!("--ngram is over the limit of {}", limits::NGRAM)
        })?;
        require(self.skips.iter().all(|gram| gram.size <= limits::SKIPS), || {
            format!("--skips is over the limit of {}", limits::SKIPS)
        })?;
        require(self.affixes.iter().all(|affix| (1..=7).contains(&affix.length)), || {
            "an affix has from 1 to 7 bytes".into()
        })?;
        require(self.plain_number_bits <= 32, || "plain_number_bits is over 32".into())?;
        require(!self.sort_features || self.ngram.is_empty(), || {
            "--sort_features and --ngram cannot be combined".into()
        })?;
        require(self.skips.is_empty() || !self.ngram.is_empty(), || "--skips needs --ngram".into())
    }
}

/// The group that stands for one whole name.
pub(super) fn named_group(name: &[u8]) -> u32 {
    murmur3(name, 0)
}
