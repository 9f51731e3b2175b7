//! What comes before the weights in a file of VW's.

use super::damaged;
use crate::bytes::take;
use crate::example::murmur3;
use crate::{Error, Result};

pub type Version = [u32; 3];

pub struct Header<'a> {
    pub version: Version,
    /// The range of predictions.
    pub low: f32,
    pub high: f32,
    pub bits: u32,
    pub topics: u32,
    /// The arguments of `--ngram` and of `--skips`, padded with zeros.
    pub grams: [Vec<&'a [u8]>; 2],
    pub flags: &'a [u8],
}

/// Takes pieces, and chains their checksum.
struct Pieces<'a, 'b>(&'b mut &'a [u8], u32);

impl<'a> Pieces<'a, '_> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length).inspect(|piece| self.1 = murmur3(piece, self.1))
    }

    fn number(&mut self) -> Option<u32> {
        self.take(4)?.try_into().ok().map(u32::from_le_bytes)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.take(length as usize).map(|text| text.strip_suffix(&[0]).unwrap_or(text))
    }

    fn items(&mut self) -> Option<Vec<&'a [u8]>> {
        (0..self.number()?).map(|_| self.take(3)).collect()
    }
}

impl<'a> Header<'a> {
    pub fn read(bytes: &mut &'a [u8]) -> Result<Self> {
        let (whole, mut pieces) = (*bytes, Pieces(bytes, 0));
        let text =
            pieces.text().and_then(|text| std::str::from_utf8(text).ok()).unwrap_or_default();
        let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
        let version: Version = numbers
            .and_then(|own| own.try_into().ok())
            .ok_or_else(|| damaged("it has no version"))?;
        if !(8..=9).contains(&version[0]) {
            return Err(Error::ModelFile(format!(
                "this model is from Vowpal Wabbit {text}, and only those of 8 and 9 can be read"
            )));
        }
        pieces.1 = 0;
        let mut read = || {
            if version >= [8, 0, 3] {
                pieces.text()?;
            }
            (pieces.take(1)? == b"m").then_some(())?;
            let [low, high] = [pieces.number()?, pieces.number()?].map(f32::from_bits);
            let (bits, topics) = (pieces.number()?, pieces.number()?);
            let header = Self {
                version,
                low,
                high,
                bits,
                topics,
                grams: [pieces.items()?, pieces.items()?],
                flags: pieces.text()?,
            };
            let sum = if version == [8, 0, 1] {
                murmur3(&whole[..whole.len() - pieces.0.len()], 0)
            } else {
                pieces.1
            };
            let fits = version == [8, 0, 0] || [pieces.number()?, pieces.number()?] == [4, sum];
            (fits && low.is_finite() && high.is_finite() && low <= high && bits < 64)
                .then_some(header)
        };
        read().ok_or_else(|| damaged("its header is cut short or its checksum is wrong"))
    }
}

/// What training needs to go on, apart from each weight's sums.
pub struct State {
    pub initial_t: f32,
    /// The normaliser's two sums, for the first class or for each.
    pub totals: Vec<(f64, f64)>,
    pub clock: f64,
    pub examples: u64,
    /// The l1 threshold and the l2 factor, from version 9 on.
    pub owed: Option<[f64; 2]>,
}

impl State {
    /// `None` for a file that only predicts.
    pub fn read(bytes: &mut &[u8], version: Version, totals: usize) -> Result<Option<Self>> {
        let amounts = |bytes: &mut &[u8], count: usize| -> Option<Vec<f64>> {
            (0..count)
                .map(|_| {
                    take(bytes).map(f64::from_le_bytes).filter(|own| (0.0..1e300).contains(own))
                })
                .collect()
        };
        let mut read = || {
            match take(bytes)? {
                [0] => return Some(None),
                [1] => {}
                _ => return None,
            }
            let initial_t =
                take(bytes).map(f32::from_le_bytes).filter(|own| (0.0..=1e30).contains(own))?;
            let (norms, clock) = (amounts(bytes, totals)?, amounts(bytes, 1)?[0]);
            take::<52>(bytes)?; // figures of VW's progress table
            let examples = take(bytes).map(u64::from_le_bytes).filter(|&count| count < 1 << 62)?;
            take::<8>(bytes)?;
            let totals = norms.into_iter().zip(amounts(bytes, totals)?).collect();
            take::<16>(bytes)?;
            let owed = if version[0] < 9 {
                None
            } else {
                Some(amounts(bytes, 2)?.try_into().ok().filter(is_owed)?)
            };
            Some(Some(Self { initial_t, totals, clock, examples, owed }))
        };
        read().ok_or_else(|| damaged("its training state is cut short or makes no sense"))
    }
}

/// Whether these can be an l1 threshold and an l2 factor.
pub fn is_owed(&[threshold, factor]: &[f64; 2]) -> bool {
    (0.0..1e30).contains(&threshold) && (0.0..=1.0).contains(&factor)
}
