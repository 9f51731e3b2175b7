//! Class names and their positions among the learner's lanes.

use std::fmt;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{ClassKind, Parsed};
use crate::error::{quote, require};
use crate::{Result, limits};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ClassName {
    Boolean(bool),
    Integer(i64),
    Text(String),
}

impl ClassName {
    pub fn of(parsed: &Parsed, label: usize) -> Self {
        let code = parsed.classes[label];
        match parsed.class_kind {
            ClassKind::Integer => Self::Integer(code),
            ClassKind::Boolean => Self::Boolean(code != 0),
            ClassKind::Text => {
                Self::Text(String::from_utf8_lossy(parsed.class_texts.get(code as usize)).into())
            }
        }
    }

    pub fn kind(&self) -> ClassKind {
        match self {
            Self::Boolean(_) => ClassKind::Boolean,
            Self::Integer(_) => ClassKind::Integer,
            Self::Text(_) => ClassKind::Text,
        }
    }

    /// The name as output files have it: text without quotes.
    pub fn plain(&self) -> String {
        if let Self::Text(text) = self { text.clone() } else { self.to_string() }
    }
}

impl fmt::Display for ClassName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(out),
            Self::Integer(value) => value.fmt(out),
            Self::Text(text) => quote(text.as_bytes()).fmt(out),
        }
    }
}

/// What happens when a label has a class that the model lacks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    /// It joins.
    Open,
    /// It is an error.
    Fixed,
    /// It is an error, and classes rank as listed rather than by name.
    Named,
    /// The classes are 1 to K or 0 to K - 1, and the first 0 or K will tell. Both have the last
    /// position, so a late 0 moves nothing.
    Numbered,
    /// The classes are -1 and 1, and 0 means -1.
    Signs,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    policy: Policy,
    names: Vec<ClassName>,
}

/// The classes of a model. Positions never change once given.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Classes {
    policy: Policy,
    names: Vec<ClassName>,
    kind: ClassKind,
    /// Positions by name. They are sorted on first use, so that millions can join quickly before it.
    sorted: OnceLock<Vec<u32>>,
    /// The position of each small number, which saves hashing every entry of a cost list.
    small: Vec<Option<u32>>,
    numbers: HashMap<i64, u32>,
    texts: HashMap<Vec<u8>, u32>,
}

impl PartialEq for Classes {
    fn eq(&self, other: &Self) -> bool {
        (self.policy, &self.names) == (other.policy, &other.names)
    }
}

impl From<Stored> for Classes {
    fn from(stored: Stored) -> Self {
        Self::new(stored.policy, stored.names)
    }
}

impl From<Classes> for Stored {
    fn from(classes: Classes) -> Self {
        Self { policy: classes.policy, names: classes.names }
    }
}

impl Classes {
    pub fn new(policy: Policy, names: Vec<ClassName>) -> Self {
        let (sorted, small, numbers, texts) = Default::default();
        let mut classes =
            Self { policy, names, kind: ClassKind::Integer, sorted, small, numbers, texts };
        let unsettled = usize::from(policy == Policy::Numbered);
        for position in 0..classes.len().saturating_sub(unsettled) {
            classes.register(classes.names[position].clone(), position as u32);
        }
        if policy == Policy::Signs {
            classes.register(ClassName::Integer(0), 0);
        }
        classes
    }

    /// The classes 1 to `count`, or 0 to `count - 1` should a label say so.
    pub fn numbered(count: usize) -> Self {
        Self::new(Policy::Numbered, (1..=count as i64).map(ClassName::Integer).collect())
    }

    pub fn signs() -> Self {
        Self::new(Policy::Signs, [-1, 1].map(ClassName::Integer).into())
    }

    fn register(&mut self, name: ClassName, position: u32) {
        self.kind = name.kind();
        let number = match name {
            ClassName::Text(text) => return self.texts.extend([(text.into_bytes(), position)]),
            ClassName::Boolean(value) => i64::from(value),
            ClassName::Integer(value) => value,
        };
        match usize::try_from(number) {
            Ok(at) if at <= limits::CLASSES => {
                self.small.resize(self.small.len().max(at + 1), None);
                self.small[at] = Some(position);
            }
            _ => self.numbers.extend([(number, position)]),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        require(self.names.windows(2).all(|pair| pair[0].kind() == pair[1].kind()), || {
            "classes must be all strings, all integers or all booleans".into()
        })?;
        let names: Vec<_> = self.by_name().map(|position| &self.names[position]).collect();
        let twice = names.windows(2).find(|pair| pair[0] == pair[1]);
        require(twice.is_none(), || {
            format!("class {} is given twice", twice.map_or(names[0], |pair| pair[0]))
        })?;
        let fits = match self.policy {
            Policy::Open => true,
            Policy::Fixed | Policy::Named => !self.is_empty(),
            Policy::Numbered => !self.is_empty() && self.names == Self::numbered(self.len()).names,
            Policy::Signs => self.names == [-1, 1].map(ClassName::Integer),
        };
        require(fits, || "the list of classes is empty or does not fit its numbering".into())
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The names, by position.
    pub fn names(&self) -> &[ClassName] {
        &self.names
    }

    pub fn policy(&self) -> Policy {
        self.policy
    }

    /// Whether labels name their classes with text.
    pub fn are_text(&self) -> bool {
        self.kind == ClassKind::Text
    }

    fn sorted(&self) -> &[u32] {
        self.sorted.get_or_init(|| {
            let mut sorted: Vec<u32> = (0..self.len() as u32).collect();
            sorted.sort_by_key(|&position| &self.names[position as usize]);
            sorted
        })
    }

    /// The positions, sorted by name.
    pub fn by_name(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.sorted().iter().map(|&position| position as usize)
    }

    /// The positions from the lowest class to the highest.
    pub fn in_order(&self) -> impl Iterator<Item = usize> {
        let listed = self.policy == Policy::Named;
        self.by_name().enumerate().map(move |(nth, position)| if listed { nth } else { position })
    }

    pub fn lowest(&self) -> usize {
        self.in_order().next().unwrap_or(0)
    }

    /// Whether the class at `a` is lower than that at `b`.
    pub fn precedes(&self, a: u32, b: u32) -> bool {
        if self.policy == Policy::Named {
            a < b
        } else {
            self.names[a as usize] < self.names[b as usize]
        }
    }

    /// Where a name stands among the sorted names.
    pub fn rank(&self, name: &ClassName) -> Option<usize> {
        self.sorted().binary_search_by_key(&name, |&position| &self.names[position as usize]).ok()
    }

    /// The position of a name.
    pub fn position(&self, name: &ClassName) -> Option<usize> {
        self.rank(name).map(|rank| self.sorted()[rank] as usize)
    }

    /// The position of a label's class, unless it is new or would settle the numbering.
    #[inline]
    pub fn find(&self, parsed: &Parsed, label: usize) -> Option<u32> {
        let code = parsed.classes[label];
        match parsed.class_kind {
            kind if kind != self.kind => None,
            ClassKind::Text => self.texts.get(parsed.class_texts.get(code as usize)).copied(),
            _ => match self.small.get(code as usize) {
                Some(&position) => position,
                None => self.numbers.get(&code).copied(),
            },
        }
    }

    /// Takes in a class that [`find`](Self::find) did not know, or says why not.
    pub fn admit(&mut self, name: &ClassName, most: usize) -> Result<u32, String> {
        let count = self.len();
        let position = match self.policy {
            Policy::Numbered if [0, count as i64].map(ClassName::Integer).contains(name) => {
                let mut names = std::mem::take(&mut self.names);
                names[count - 1] = name.clone();
                *self = Self::new(Policy::Fixed, names);
                return Ok(count as u32 - 1);
            }
            // Text that is not UTF-8 is not found under its repaired name.
            _ if matches!(name, ClassName::Text(text) if self.texts.contains_key(text.as_bytes())) =>
            {
                return Err(format!("class {name} is not valid UTF-8"));
            }
            Policy::Open if count < most && (count == 0 || name.kind() == self.kind) => {
                count as u32
            }
            Policy::Open if count >= most && most > 2 => {
                return Err(format!("class {name} is one more than {}", Self::limit_of(most)));
            }
            _ => return Err(self.refusal(name)),
        };
        if let Some(sorted) = self.sorted.get_mut() {
            let at = sorted.partition_point(|&other| self.names[other as usize] < *name);
            sorted.insert(at, position);
        }
        self.names.push(name.clone());
        self.register(name.clone(), position);
        Ok(position)
    }

    pub fn refusal(&self, name: &ClassName) -> String {
        format!("found class {name}; expected {}", self.expected())
    }

    fn expected(&self) -> String {
        const SHOWN: usize = 8;
        // The first few and the last are enough, and there may be millions.
        let last = self.sorted().last().filter(|_| self.len() > SHOWN).map(|&last| last as usize);
        let names: Vec<_> =
            self.in_order().take(SHOWN).chain(last).map(|at| &self.names[at]).collect();
        match (self.policy, &names[..]) {
            (Policy::Numbered, _) => format!("1 to {}, or 0 to {}", self.len(), self.len() - 1),
            (Policy::Signs, _) => "-1, 0 or 1".into(),
            (Policy::Fixed, [ClassName::Integer(low), .., ClassName::Integer(high)])
                if high.abs_diff(*low) == self.len() as u64 - 1 =>
            {
                format!("{low} to {high}")
            }
            _ => {
                let shown: Vec<_> = names.iter().take(SHOWN).map(ToString::to_string).collect();
                format!(
                    "one of {}{}",
                    shown.join(", "),
                    if self.len() > SHOWN { ", ..." } else { "" }
                )
            }
        }
    }

    /// A point to [`rewind`](Self::rewind) to.
    #[inline]
    pub fn mark(&self) -> (usize, Policy) {
        (self.len(), self.policy)
    }

    /// Undoes every [`admit`](Self::admit) since the mark.
    pub fn rewind(&mut self, (count, policy): (usize, Policy)) {
        if policy != self.policy {
            *self = Self::numbered(count);
        } else if count != self.len() {
            *self = Self::new(policy, self.names[..count].to_vec());
        }
    }

    /// The limit on a model's classes, as messages name it.
    pub fn limit_of(most: usize) -> String {
        let advice = if most < limits::LABELS { "; LabelTree takes millions" } else { "" };
        format!("the limit of {most} classes{advice}")
    }
}
