//! Lists of numbers that are too long for a header to spell out.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::frozen::Stored;
use crate::bytes::take_words;

const MOST_BYTES: usize = 1 << 24;

/// Words of 32 bits, stored as zstd in base 64.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Packed(Vec<u32>);

impl From<Packed> for String {
    fn from(Packed(words): Packed) -> Self {
        let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        BASE64_STANDARD
            .encode(zstd::bulk::compress(&bytes, 1).expect("there is room for the bound"))
    }
}

impl TryFrom<String> for Packed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let packed = BASE64_STANDARD.decode(text).ok();
        let bytes = packed.and_then(|packed| zstd::bulk::decompress(&packed, MOST_BYTES).ok());
        let words = bytes.and_then(|bytes| take_words(&mut &bytes[..], bytes.len() / 4));
        words.map(Self).ok_or("a list of numbers cannot be read")
    }
}

fn finite(bits: u32) -> f32 {
    Some(f32::from_bits(bits)).filter(|own| own.is_finite()).unwrap_or(0.0)
}

impl Stored<Vec<f32>> for Packed {
    fn store(live: &Vec<f32>) -> Self {
        Self(live.iter().map(|own| own.to_bits()).collect())
    }
    fn restore(self) -> Vec<f32> {
        self.0.into_iter().map(finite).collect()
    }
}

impl Stored<Vec<[f32; 3]>> for Packed {
    fn store(live: &Vec<[f32; 3]>) -> Self {
        Self(live.as_flattened().iter().map(|own| own.to_bits()).collect())
    }
    fn restore(self) -> Vec<[f32; 3]> {
        self.0.as_chunks().0.iter().map(|own| own.map(finite)).collect()
    }
}

type Table = Arc<foldhash::HashMap<[u32; 4], [f32; 4]>>;

/// Each key and its numbers, in the order of the keys.
impl Stored<Table> for Packed {
    fn store(live: &Table) -> Self {
        let mut all: Vec<_> = live.iter().map(|(key, own)| [*key, own.map(f32::to_bits)]).collect();
        all.sort_unstable();
        Self(all.into_flattened().into_flattened())
    }
    fn restore(self) -> Table {
        let entries = self.0.as_chunks::<4>().0.as_chunks().0.iter();
        Arc::new(entries.map(|[key, own]| (*key, own.map(finite))).collect())
    }
}
