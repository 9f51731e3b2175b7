//! Large zeroed arrays in anonymous memory maps, and checks that enough memory is available.
#![allow(unsafe_code)]

mod spool;

use std::collections::TryReserveError;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use bytemuck::Pod;
use memmap2::MmapMut;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

pub use spool::{Spool, Spooled};

use crate::{Error, Result};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// A growable array that starts as zeros. Pages cost nothing until they are touched.
pub struct Pages<T> {
    map: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = Self::bytes_for(len);
        let map = MmapMut::map_anon(bytes).map_err(|_| out_of_memory(bytes))?;
        let pages = Self { map, len, item: PhantomData };
        pages.ask_for_huge_pages();
        Ok(pages)
    }

    /// Appends zeros up to `len` items.
    pub fn grow(&mut self, len: usize) -> Result<()> {
        let bytes = Self::bytes_for(len);
        // Only Linux can extend a mapping. A small one is copied all the same, because its small
        // pages would never become a huge page.
        #[cfg(target_os = "linux")]
        if (HUGE_PAGE..bytes).contains(&self.map.len()) {
            // SAFETY: the map is anonymous, so its whole new length is backed, and `&mut self`
            // rules out any borrow of the old address.
            unsafe { self.map.remap(bytes, memmap2::RemapOptions::new().may_move(true)) }
                .map_err(|_| out_of_memory(bytes))?;
            self.ask_for_huge_pages();
        }
        if bytes > self.map.len() {
            let mut larger = Self::zeroed(len)?;
            // Pages of zeros are left untouched, so that they still cost nothing.
            let pages = larger.map.chunks_mut(PAGE).zip(self.map.chunks(PAGE));
            for (new, old) in pages.filter(|(_, old)| **old != [0; PAGE][..old.len()]) {
                new[..old.len()].copy_from_slice(old);
            }
            *self = larger;
        }
        self.len = self.len.max(len);
        Ok(())
    }

    /// Writes to every page of an array that is still all zeros. A page that is read first has to
    /// be mapped twice, and on many kernels stops being huge.
    ///
    /// On a virtual machine, fresh memory can take over a millisecond per megabyte. So a large array
    /// is shared among up to `threads` threads.
    pub fn claim_all(&mut self, threads: usize) {
        const LEAST_PER_THREAD: usize = 16 << 20;
        let helpers = threads.min(self.map.len() / LEAST_PER_THREAD).saturating_sub(1);
        let pieces = Mutex::new(self.map.chunks_mut(HUGE_PAGE));
        let next = || pieces.lock().ok()?.next();
        let claim = || {
            while let Some(piece) = next() {
                piece.iter_mut().step_by(PAGE).for_each(|byte| *std::hint::black_box(byte) = 0);
            }
        };
        std::thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            (0..helpers).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, claim));
            claim();
        });
    }

    /// Sizes from half a huge page are rounded up to whole ones, for fewer faults and TLB misses.
    fn bytes_for(len: usize) -> usize {
        let bytes = len.max(1) * size_of::<T>();
        if bytes >= HUGE_PAGE / 2 { bytes.next_multiple_of(HUGE_PAGE) } else { bytes }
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

fn out_of_memory(bytes: usize) -> Error {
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

/// Fails if `bytes` more would exceed the free memory, before the system kills the process for it.
pub fn ensure_available(bytes: usize) -> Result<()> {
    // The check reads several files under /proc, which small models should not pay for.
    const CHECKED_FROM: usize = 32 << 20;
    if bytes >= CHECKED_FROM && available().is_some_and(|free| free < (bytes + CHECKED_FROM) as u64)
    {
        return Err(out_of_memory(bytes));
    }
    Ok(())
}

/// The bytes that the machine can still give, within the cgroup limit of a container or Slurm job.
fn available() -> Option<u64> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let no_details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, no_details);
    let limits = system.process(pid).and_then(sysinfo::Process::cgroup_limits);
    // The group's `free_memory` would count the file cache as used, though it is freed on demand.
    let in_group = limits.map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    Some(system.available_memory().min(in_group) + system.free_swap()).filter(|&bytes| bytes > 0)
}

/// Checks that the buffers for one large cell or line of `bytes` can be allocated. A `Vec` that
/// fails to grow aborts the process, whereas this unwinds to the nearest `catch_panic`.
#[inline]
pub fn demand_room_for(bytes: usize) {
    /// A one-letter word takes two bytes as text, and 40 on its way to the learner, in vectors
    /// that grow by doubling.
    const GROWTH: usize = 40;
    /// Smaller input needs 10 MB at most, which is not worth a trial allocation.
    const LARGE: usize = 1 << 18;
    if bytes >= LARGE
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
    fn a_copy_keeps_what_follows_pages_of_zeros() {
        let mut pages = Pages::<u8>::zeroed(3 * PAGE + 5).unwrap();
        (pages[PAGE - 1], pages[3 * PAGE + 4]) = (1, 2);
        pages.grow(9 * PAGE).unwrap();
        let filled: Vec<_> = pages.iter().enumerate().filter(|(_, byte)| **byte != 0).collect();
        assert_eq!(filled, [(PAGE - 1, &1), (3 * PAGE + 4, &2)]);
    }

    #[test]
    fn more_than_the_machine_has_is_an_error() {
        assert!(matches!(ensure_available(1 << 50), Err(Error::Memory(_))));
        assert!(matches!(Pages::<u8>::zeroed(1 << 60), Err(Error::Memory(_))));
    }
}
