//! The options that a cache depends on, and adapting a cache to a run with other options.

use serde::{Deserialize, Serialize};

use super::Dialect;
use super::labels::relabel;
use crate::example::{FeatureOptions, Interactions, LabelKind, Parsed};

/// The choices that a cache's examples were parsed with. Everything else is applied on reading.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CacheOptions {
    pub label_kind: LabelKind,
    named_classes: bool,
    minus_one_is_class: bool,
    hashing: (u32, bool),
    /// A checksum of the affixes and spellings.
    derived: u32,
    /// Whether a group is a whole namespace, rather than its first byte.
    whole_groups: bool,
    names: bool,
}

impl CacheOptions {
    pub fn of(dialect: &Dialect) -> Self {
        let features = &dialect.features;
        Self {
            label_kind: dialect.label_kind,
            named_classes: dialect.named_classes,
            minus_one_is_class: dialect.minus_one_is_class,
            hashing: (features.hash_seed, features.hash_all),
            derived: crc32fast::hash(
                &serde_json::to_vec(&(&features.affixes, &features.spelling)).unwrap_or_default(),
            ),
            whole_groups: matches!(features.interactions, Interactions::Names(_)),
            names: dialect.keep_names,
        }
    }

    pub fn dialect_to_store(wanted: &Dialect) -> Dialect {
        let mut features = wanted.features.clone();
        if !Self::of(wanted).whole_groups {
            (features.ignore, features.keep) = Default::default();
        }
        Dialect { features, keep_labels: Self::of(wanted).keeps_labels(), ..wanted.clone() }
    }

    /// Whether labels are also stored as text, for another problem to parse. Lists and blocks suit
    /// no other.
    pub fn keeps_labels(self) -> bool {
        !matches!(self.label_kind, LabelKind::Costs | LabelKind::Set | LabelKind::Candidates)
    }

    fn same_labels(self, other: Self) -> bool {
        let labels = |form: Self| (form.label_kind, form.named_classes, form.minus_one_is_class);
        labels(self) == labels(other)
    }

    /// Why a cache with these options cannot serve a run, or `None` if it can.
    pub fn mismatch(self, wanted: &Dialect) -> Option<&'static str> {
        let form = Self::of(wanted);
        let can_relabel = self.keeps_labels() && !form.label_kind.has_candidates();
        if self.hashing != form.hashing {
            Some("was made with another --hash or --hash_seed")
        } else if self.derived != form.derived {
            Some("was made with another --affix or --spelling")
        } else if !(self.same_labels(form) || can_relabel) {
            Some("was made for another kind of label")
        } else if form.names && !self.names {
            Some("lacks the feature names that --audit and --invert_hash need")
        } else if self.whole_groups != form.whole_groups
            || (self.whole_groups && drops_groups(&wanted.features))
        {
            Some("was made for a model that groups namespaces in another way")
        } else {
            None
        }
    }

    /// Converts cached examples to what parsing their text with `wanted` would give.
    pub fn adapt(self, mut parsed: Parsed, wanted: &Dialect) -> Parsed {
        if !wanted.keep_names {
            parsed.names = None;
        }
        if !self.same_labels(Self::of(wanted)) {
            relabel(wanted, &mut parsed);
        }
        if !self.whole_groups && drops_groups(&wanted.features) {
            parsed.retain_groups(|letter| wanted.features.group(&[letter as u8]).is_some());
        }
        parsed
    }
}

fn drops_groups(features: &FeatureOptions) -> bool {
    !(features.ignore.is_empty() && features.keep.is_empty())
}
