//! The stored form of one bank's row.

use crate::learner::{Slot, WIDTH};

fn numbers_of(slot: &Slot) -> [f32; 3] {
    [slot.weight, slot.sum, slot.inverse_scale]
}

/// Appends a mask of the slots in use, then the first `N` numbers of each of those.
pub fn pack<const N: usize>(slots: &[Slot], out: &mut Vec<u8>) {
    let (mut mask, mut count) = (0u16, 0);
    let mut kept = [[[0; 4]; N]; WIDTH];
    for (lane, slot) in slots.iter().enumerate() {
        let numbers = numbers_of(slot);
        kept[count] = std::array::from_fn(|at| numbers[at].to_le_bytes());
        let used = numbers[..N].iter().fold(false, |used, &number| used | (number != 0.0));
        mask |= u16::from(used) << lane;
        count += usize::from(used);
    }
    out.extend_from_slice(&mask.to_le_bytes());
    out.extend_from_slice(kept[..count].as_flattened().as_flattened());
}

/// The reverse of [`pack`]; `None` if the bytes run out or a number is impossible.
pub fn unpack<const N: usize>(bytes: &mut &[u8], slots: &mut [Slot]) -> Option<()> {
    let mut mask = u16::from_le_bytes(take(bytes)?);
    let stored = bytes.split_off(..mask.count_ones() as usize * N * 4)?;
    slots.fill(Slot::default());
    let mut sound = true;
    for numbers in stored.as_chunks::<4>().0.as_chunks::<N>().0 {
        let number = |at: usize| numbers.get(at).map_or(0.0, |bytes| f32::from_le_bytes(*bytes));
        let slot = Slot { weight: number(0), sum: number(1), inverse_scale: number(2) };
        let possible = |number: f32| (0.0..=f32::MAX).contains(&number);
        sound &=
            possible(slot.weight.abs()) & possible(slot.sum) & possible(slot.inverse_scale.abs());
        *slots.get_mut(mask.trailing_zeros() as usize)? = slot;
        mask &= mask - 1;
    }
    sound.then_some(())
}

pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
