//! The header and training state that precede the weights in a VW model file.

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

/// Reads fields, and keeps VW's running checksum: each field's hash seeds that of the next.
struct ChecksumReader<'a, 'b>(&'b mut &'a [u8], u32);

impl<'a> ChecksumReader<'a, '_> {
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
        let (whole, mut reader) = (*bytes, ChecksumReader(bytes, 0));
        let text =
            reader.text().and_then(|text| std::str::from_utf8(text).ok()).unwrap_or_default();
        let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
        let version: Version = numbers
            .and_then(|own| own.try_into().ok())
            .ok_or_else(|| damaged("it has no version"))?;
        if !(8..=9).contains(&version[0]) {
            return Err(Error::ModelFile(format!(
                "this model is from Vowpal Wabbit {text}, and only those of 8 and 9 can be read"
            )));
        }
        reader.1 = 0;
        let mut read = || {
            if version >= [8, 0, 3] {
                reader.text()?;
            }
            (reader.take(1)? == b"m").then_some(())?;
            let [low, high] = [reader.number()?, reader.number()?].map(f32::from_bits);
            let (bits, topics) = (reader.number()?, reader.number()?);
            let (grams, flags) = ([reader.items()?, reader.items()?], reader.text()?);
            let header = Self { version, low, high, bits, topics, grams, flags };
            let sum = if version == [8, 0, 1] {
                murmur3(&whole[..whole.len() - reader.0.len()], 0)
            } else {
                reader.1
            };
            let fits = version == [8, 0, 0] || [reader.number()?, reader.number()?] == [4, sum];
            (fits && low.is_finite() && high.is_finite() && low <= high && bits < 64)
                .then_some(header)
        };
        read().ok_or_else(|| damaged("its header is cut short or its checksum is wrong"))
    }
}

/// The state needed to resume training, apart from each weight's accumulators.
pub struct State {
    pub initial_t: f32,
    /// The sums of norms and of weights behind `--normalized`, for the first class or for each.
    pub totals: Vec<(f64, f64)>,
    pub clock: f64,
    pub examples: u64,
    /// The l1 threshold and l2 factor yet to be applied to the weights, from version 9 on.
    pub pending: Option<[f64; 2]>,
}

impl State {
    /// `None` for a model that was saved without training state.
    pub fn read(bytes: &mut &[u8], version: Version, totals: usize) -> Result<Option<Self>> {
        let amounts = |bytes: &mut &[u8], count: usize| -> Option<Vec<f64>> {
            let is_valid = |own: &f64| (0.0..1e300).contains(own);
            (0..count).map(|_| take(bytes).map(f64::from_le_bytes).filter(is_valid)).collect()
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
            let pending = if version[0] < 9 {
                None
            } else {
                Some(amounts(bytes, 2)?.try_into().ok().filter(is_valid_penalty)?)
            };
            Some(Some(Self { initial_t, totals, clock, examples, pending }))
        };
        read().ok_or_else(|| damaged("its training state is cut short or makes no sense"))
    }
}

/// Whether these can be an l1 threshold and an l2 factor.
pub fn is_valid_penalty(&[threshold, factor]: &[f64; 2]) -> bool {
    (0.0..1e30).contains(&threshold) && (0.0..=1.0).contains(&factor)
}
