//! Large zeroed arrays taken straight from the system, and a check that their pages can be had.
#![allow(unsafe_code)]

mod cgroup;
mod spool;

use std::collections::TryReserveError;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

pub use spool::{Spool, Spooled};

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// A growable array that starts as zeros. Pages cost nothing until they are touched.
pub struct Pages<T> {
    map: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    /// An array of `len` zeros.
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = Self::bytes_for(len);
        let map = MmapMut::map_anon(bytes).map_err(|_| refused(bytes))?;
        let pages = Self { map, len, item: PhantomData };
        pages.ask_for_huge_pages();
        Ok(pages)
    }

    /// Appends zeros up to `len` items.
    pub fn grow(&mut self, len: usize) -> Result<()> {
        let bytes = Self::bytes_for(len);
        if bytes > self.map.len() {
            // Small pages, once in place, would keep the start from becoming a huge page.
            if self.map.len() < HUGE_PAGE {
                let mut larger = Self::zeroed(len)?;
                larger[..self.len].copy_from_slice(self);
                *self = larger;
            } else {
                self.remap(bytes).map_err(|_| refused(bytes))?;
                self.ask_for_huge_pages();
            }
        }
        self.len = self.len.max(len);
        Ok(())
    }

    /// Writes to every page of an array that is still all zeros. A page that is read first has to
    /// be mapped twice, and on many kernels stops being huge.
    pub fn claim_all(&mut self) {
        self.map.iter_mut().step_by(4096).for_each(|byte| *std::hint::black_box(byte) = 0);
    }

    /// Whole huge pages once half of one would be filled: fewer faults and TLB misses.
    fn bytes_for(len: usize) -> usize {
        let bytes = len.max(1) * size_of::<T>();
        if bytes >= HUGE_PAGE / 2 { bytes.next_multiple_of(HUGE_PAGE) } else { bytes }
    }

    #[cfg(target_os = "linux")]
    fn remap(&mut self, bytes: usize) -> std::io::Result<()> {
        // SAFETY: the map is anonymous, so its whole new length is backed, and `&mut self` rules
        // out any borrow of the old address.
        unsafe { self.map.remap(bytes, memmap2::RemapOptions::new().may_move(true)) }
    }

    #[cfg(not(target_os = "linux"))]
    fn remap(&mut self, bytes: usize) -> std::io::Result<()> {
        let mut larger = MmapMut::map_anon(bytes)?;
        larger[..self.map.len()].copy_from_slice(&self.map);
        self.map = larger;
        Ok(())
    }

    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if self.map.len() >= HUGE_PAGE {
            // Only a hint: without huge pages we are slower, not wrong.
            let _ = self.map.advise(memmap2::Advice::HugePage);
        }
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.len * size_of::<T>()])
    }
}

fn refused(bytes: usize) -> Error {
    Error::Memory(format!(
        "out of memory: {} MB more for the model cannot be had; use fewer bits or classes",
        bytes.div_ceil(1 << 20)
    ))
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::Memory("out of memory: no room for the buffers that this input needs".into())
    }
}

/// Refuses to touch `bytes` of new pages when the system would answer by killing the process.
pub fn ensure_available(bytes: usize) -> Result<()> {
    // Asking takes a few file reads, which small models should not pay for.
    const WORTH_ASKING: usize = 32 << 20;
    if bytes >= WORTH_ASKING && available().is_some_and(|free| free < (bytes + WORTH_ASKING) as u64)
    {
        return Err(refused(bytes));
    }
    Ok(())
}

fn available() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let machine = system.available_memory() + system.free_swap();
    let container = cgroup::room(std::path::Path::new("/"), system.free_swap());
    (machine > 0).then(|| machine.min(container.unwrap_or(u64::MAX)))
}

/// Makes sure that the buffers for one large cell or line of `bytes` can be had. A vector that fails
/// to grow would abort the process, so this unwinds to the nearest `catch_panic` instead.
#[inline]
pub fn demand_room_for(bytes: usize) {
    /// A one-letter word takes two bytes as text, and 40 on its way to the learner, in vectors
    /// that grow by doubling.
    const GROWTH: usize = 40;
    if bytes >= 1 << 18
        && let Err(error) = Vec::<u8>::new().try_reserve_exact(bytes.saturating_mul(GROWTH))
    {
        std::panic::resume_unwind(Box::new(Error::from(error)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growing_keeps_the_content_and_adds_zeros() {
        let mut pages = Pages::<u32>::zeroed(3).unwrap();
        pages.copy_from_slice(&[1, 2, 3]);
        pages.grow(1 << 20).unwrap();
        assert_eq!((pages.len(), &pages[..4]), (1 << 20, &[1, 2, 3, 0][..]));
    }

    #[test]
    fn more_than_the_machine_has_is_an_error() {
        assert!(matches!(ensure_available(1 << 50), Err(Error::Memory(_))));
        assert!(matches!(Pages::<u8>::zeroed(1 << 60), Err(Error::Memory(_))));
    }
}
