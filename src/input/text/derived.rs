//! `--affix` and `--spelling`: further features from the names of those that are written.

use crate::example::{Affix, FeatureOptions, Hasher, Parsed};

/// VW's namespaces for these features. Being unprintable, they match no `:` wildcard.
const GROUPS: [(u8, &[u8]); 2] = [(132, b"affix"), (133, b"spelling")];

/// The derived features of one line as (hash, value, name): affixes, then spellings.
#[derive(Default)]
pub struct Derived([Vec<(u32, f32, Vec<u8>)>; 2]);

impl Derived {
    /// Adds the affixes and spelling of one feature, with the hashes that VW gives them.
    pub fn add(
        &mut self,
        options: &FeatureOptions,
        (namespace, seed): (&[u8], u32),
        name: &[u8],
        value: f32,
        named: bool,
    ) {
        let letter = namespace.first().copied().unwrap_or(b' ');
        let title = |parts: &[&[u8]]| if named { parts.concat() } else { Vec::new() };
        let own = |affix: &&Affix| affix.group == letter && !name.is_empty();
        for &Affix { length, prefix, .. } in options.affixes.iter().rev().filter(own) {
            let taken = name.len().min(length.into());
            let part = if prefix { &name[..taken] } else { &name[name.len() - taken..] };
            let factor = 13_903_957 + (2 * u32::from(length) + u32::from(prefix)) * 27_942_141;
            let kind = [if prefix { b'+' } else { b'-' }, b'0' + length, b'='];
            self.0[0].push((
                options.hasher().name(part, seed).wrapping_mul(factor),
                value,
                title(&[namespace, &kind, part]),
            ));
        }
        if options.spelling.contains(&letter) {
            let class = |byte: &u8| match byte {
                b'0'..=b'9' => b'0',
                b'a'..=b'z' => b'a',
                b'A'..=b'Z' => b'A',
                b'.' => b'.',
                _ => b'#',
            };
            let shape: Vec<u8> = name.iter().map(class).collect();
            let hash = Hasher { all: false, ..options.hasher() }.name(&shape, seed);
            self.0[1].push((hash, value, title(&[namespace, b"_", &shape])));
        }
    }

    /// Appends the affixes and the spellings to the open line, as a namespace each.
    pub fn finish(self, options: &FeatureOptions, out: &mut Parsed) {
        for (features, (group, title)) in self.0.into_iter().zip(GROUPS) {
            for (hash, value, name) in features {
                out.push_feature(hash, value);
                out.name_feature(title, &name);
            }
            out.end_run(options.group(&[group]));
        }
    }
}
