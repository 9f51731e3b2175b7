//! Lists of numbers in as few whole bytes as their range needs.

/// Appends the count, the minimum, a width (0, 1, 2 or 4), and each number minus the minimum.
pub fn pack(numbers: impl ExactSizeIterator<Item = u32> + Clone, out: &mut Vec<u8>) {
    let (low, high) =
        numbers.clone().fold((u32::MAX, 0), |(low, high), n| (low.min(n), high.max(n)));
    let width: u8 = match high.saturating_sub(low) {
        0 => 0,
        1..=0xff => 1,
        0x100..=0xffff => 2,
        _ => 4,
    };
    out.extend(
        (numbers.len() as u32).to_le_bytes().into_iter().chain(low.to_le_bytes()).chain([width]),
    );
    match width {
        0 => {}
        1 => out.extend(numbers.map(|n| (n - low) as u8)),
        2 => out.extend(numbers.flat_map(|n| ((n - low) as u16).to_le_bytes())),
        _ => out.extend(numbers.flat_map(|n| (n - low).to_le_bytes())),
    }
}

/// Whole numbers, as counts and pixels are, pack as integers; anything else as its bits.
pub fn pack_floats(numbers: &[f32], out: &mut Vec<u8>) {
    let whole = numbers
        .iter()
        .fold(true, |whole, &n| whole & (f32::from(n as u16).to_bits() == n.to_bits()));
    out.push(u8::from(whole));
    if whole {
        pack(numbers.iter().map(|&n| n as u32), out)
    } else {
        pack(numbers.iter().map(|n| n.to_bits()), out)
    }
}

/// Appends a length and the bytes.
pub fn pack_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// Reads packed lists. Every method gives `None` if the bytes run out or make no sense.
pub struct Unpacker<'a>(pub &'a [u8]);

/// More than a chunk can hold. It bounds what a damaged count can allocate.
const MOST_NUMBERS: usize = crate::limits::EXAMPLE_BYTES;

impl<'a> Unpacker<'a> {
    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.word()?;
        self.0.split_off(..len as usize)
    }

    /// A list that must have `expected` numbers, where that is known.
    #[inline]
    pub fn numbers<T: Clone>(
        &mut self,
        expected: Option<usize>,
        convert: impl Fn(u32) -> T,
    ) -> Option<Vec<T>> {
        let (count, low, width) = (self.word()? as usize, self.word()?, *self.0.split_off_first()?);
        if count > MOST_NUMBERS || expected.is_some_and(|expected| expected != count) {
            return None;
        }
        let stored = self.0.split_off(..count * usize::from(width))?;
        let mut list = Vec::new();
        list.try_reserve_exact(count).ok()?;
        let restore = |offset: u32| convert(low.wrapping_add(offset));
        match width {
            0 => list.resize(count, restore(0)),
            1 => list.extend(stored.iter().map(|&byte| restore(byte.into()))),
            2 => list.extend(
                stored.as_chunks().0.iter().map(|&b| restore(u16::from_le_bytes(b).into())),
            ),
            4 => list.extend(stored.as_chunks().0.iter().map(|&b| restore(u32::from_le_bytes(b)))),
            _ => return None,
        }
        Some(list)
    }

    pub fn floats(&mut self, expected: usize) -> Option<Vec<f32>> {
        match self.0.split_off_first()? {
            0 => self.numbers(Some(expected), f32::from_bits),
            _ => self.numbers(Some(expected), |whole| whole as i32 as f32),
        }
    }
}
