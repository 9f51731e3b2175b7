//! The online learner's part of the model file. docs/model-format.md describes the layout.

use std::io::{self, Write};
use std::sync::Arc;

use super::{Online, Place, Slot};
use crate::Result;
use crate::bytes::{WRITE_BYTES, take, take_words, write_words};
use crate::example::DenseColumns;
use crate::learners::Predictor;
use crate::learners::StoredForm;
use crate::reductions::Problem;
use crate::simd::WIDTH;

impl Online {
    pub(super) fn form(&self, problem: &Problem) -> Result<StoredForm> {
        let (rule, mut slots) = (&problem.options.rule, vec![Slot::default(); problem.lanes()]);
        let used = self.slots_in_use()?;
        let has_sums = |place: Place| {
            self.weights.read(rule, place, 0, &mut slots);
            slots.iter().any(|slot| slot.sum != 0.0)
        };
        Ok(StoredForm {
            rows: used.len(),
            // The numbers that are left out are 0 or implied.
            numbers: match self.scales_are_implied(rule) {
                true => 1 + usize::from(Place::all(&used).any(has_sums)),
                false => 3,
            },
            named: used.iter().any(|&slot| !self.names.packed(slot).is_empty()),
            totals: (0..problem.lanes()).map(|lane| self.totals(lane)).collect(),
            dense: self.weights.dense_slots().len(),
            is_compact: false,
        })
    }

    pub(super) fn write_rows(
        &self,
        problem: &Problem,
        form: &StoredForm,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let places = self.places().map_err(io::Error::other)?;
        write_words(out, self.dense_columns().iter().flat_map(|own| own.listed()).copied())?;
        write_words(out, places.iter().map(|place| place.slot))?;
        let pack = [pack::<1>, pack::<2>, pack::<3>][form.numbers - 1];
        let (mut slots, mut packed) = (vec![Slot::default(); problem.lanes()], Vec::new());
        for place in places {
            self.weights.read(&problem.options.rule, place, 0, &mut slots);
            slots.chunks(WIDTH).for_each(|bank| pack(bank, &mut packed));
            if form.named {
                let names = self.names.packed(place.slot);
                packed.extend((names.len() as u32).to_le_bytes().iter().chain(names));
            }
            if packed.len() >= WRITE_BYTES {
                out.write_all(&packed)?;
                packed.clear();
            }
        }
        out.write_all(&packed)?;
        self.network.iter().try_for_each(|own| own.write([form.rows + 1, problem.lanes()], out))
    }

    /// Reads what `write_rows` wrote; `None` if the bytes are invalid.
    pub(in crate::learners) fn read(
        problem: &Problem,
        form: &StoredForm,
        bytes: &mut &[u8],
    ) -> Result<Option<Self>> {
        let (&StoredForm { rows, numbers, named, .. }, lanes) = (form, problem.lanes());
        // A row has at least its slot, and a mask for each bank.
        let least_row_bytes = size_of::<u32>() + size_of::<u16>() * lanes.div_ceil(WIDTH);
        if form.totals.len() != lanes
            || rows > bytes.len() / least_row_bytes
            || !(1..=3).contains(&numbers)
        {
            return Ok(None);
        }
        let (options, rule) = (&problem.options, &problem.options.rule);
        let (Some(listed), Some(all)) = (take_words(bytes, form.dense), take_words(bytes, rows))
        else {
            return Ok(None);
        };
        let dense =
            DenseColumns::new(&listed, options.bits).filter(|_| options.takes_dense_columns());
        if dense.is_some() != (form.dense > 0) || all.iter().any(|&slot| options.slot(slot) != slot)
        {
            return Ok(None);
        }
        let mut online = Self::new(problem, dense.map(Arc::new))?;
        form.totals.iter().enumerate().for_each(|(lane, &own)| online.set_totals(lane, own));
        online.add_slots(problem, &all, numbers < 3)?;
        if online.is_indexed() && online.index.rows() != rows + 1 {
            return Ok(None);
        }
        let implied = numbers < 3 && rule.has_scales();
        let unpack = [unpack::<1>, unpack::<2>, unpack::<3>][numbers - 1];
        let mut slots = vec![Slot::default(); lanes];
        let mut read_row = |slots: &mut [Slot]| {
            slots.chunks_mut(WIDTH).try_for_each(|bank| unpack(bytes, bank))?;
            (rule.ftrl.is_some()
                || numbers < 3
                || slots.iter().all(|slot| slot.inverse_scale >= 0.0))
            .then_some(())?;
            if implied {
                slots.iter_mut().for_each(|slot| slot.inverse_scale = f32::from(slot.sum > 0.0));
            }
            let length = if named { u32::from_le_bytes(take(bytes)?) } else { 0 };
            bytes.split_off(..length as usize)
        };
        for place in Place::all(&all) {
            let Some(names) = read_row(&mut slots) else { return Ok(None) };
            online.weights.write(rule, place, &slots)?;
            online.names.add_packed(place.slot, names);
        }
        let read = online.network.iter_mut().try_for_each(|own| own.read([rows + 1, lanes], bytes));
        Ok(read.map(|()| online))
    }
}

fn numbers_of(slot: &Slot) -> [f32; 3] {
    [slot.weight, slot.sum, slot.inverse_scale]
}

/// Appends a mask of the slots in use, then the first `N` numbers of each of those.
fn pack<const N: usize>(slots: &[Slot], out: &mut Vec<u8>) {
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
fn unpack<const N: usize>(bytes: &mut &[u8], slots: &mut [Slot]) -> Option<()> {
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
