//! Hashing the features of one column.

use crate::example::{FeatureOptions, Hasher, Parsed};

/// A column or matrix as a namespace.
pub struct Namespace {
    pub name: String,
    pub hash: u32,
    pub group: Option<u32>,
    pub hasher: Hasher,
}

impl Namespace {
    pub fn new(options: &FeatureOptions, name: &str) -> Self {
        let (hasher, group) = (options.hasher(), options.group(name.as_bytes()));
        Self { name: name.into(), hash: hasher.namespace(name.as_bytes()), group, hasher }
    }

    /// Adds the feature of this name.
    #[inline]
    pub fn push_named(&self, name: &[u8], value: f32, out: &mut Parsed) {
        out.push_feature(self.hasher.name(name, self.hash), value);
        out.name_feature(self.name.as_bytes(), name);
    }

    /// Adds the feature whose name is `number`.
    #[inline]
    pub fn push_numbered(&self, number: usize, value: f32, out: &mut Parsed) {
        out.push_feature(self.hasher.number(number, self.hash), value);
        if out.names.is_some() {
            out.name_feature(self.name.as_bytes(), number.to_string().as_bytes());
        }
    }
}
