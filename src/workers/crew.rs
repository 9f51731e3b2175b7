//! Lending idle threads to one that has many short rounds of parallel work.
//!
//! A round takes about a tenth of a millisecond, which is too short to start or wake a thread for.
//! So helpers spin while they wait.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// The spins after which a waiting thread lets others have its core.
const SPINS: u32 = 256;

#[derive(Default)]
pub struct Crew {
    /// Held for the length of a round.
    leader: Mutex<()>,
    /// Points to the round's [`Task`].
    task: AtomicPtr<()>,
    /// The range of the items that nobody has taken: its end in the high half, its start in the low.
    left: AtomicU64,
    done: AtomicU32,
    panicked: AtomicBool,
}

fn spin_until(mut is_over: impl FnMut() -> bool) {
    let mut spins = 0;
    while !is_over() {
        spins = (spins + 1) % SPINS;
        if spins == 0 { std::thread::yield_now() } else { std::hint::spin_loop() }
    }
}

impl Crew {
    /// Calls `work` on every item, on this thread and on any that [`help`](Self::help).
    pub fn each<T: Send>(&self, items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
        let items: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
        let task: Task =
            &|at| items[at].lock().into_iter().flat_map(|mut own| own.take()).for_each(&work);
        let (count, leader) =
            (u32::try_from(items.len()).expect("they are few"), self.leader.lock());
        self.task.store((&raw const task).cast_mut().cast(), Relaxed);
        self.done.store(0, Relaxed);
        self.left.store(u64::from(count) << 32, Release);
        while self.take(false) {}
        spin_until(|| self.done.load(Acquire) == count);
        let panicked = self.panicked.swap(false, Relaxed);
        drop(leader);
        assert!(!panicked, "a part of a round failed");
    }

    /// Works on rounds for as long as `goes_on` says.
    pub fn help(&self, goes_on: impl Fn() -> bool) {
        spin_until(|| {
            while self.take(true) {}
            !goes_on()
        });
    }

    /// Does one item, if any is left. Helpers take the last ones, so that from round to round an
    /// item tends to stay in the cache of one core.
    fn take(&self, last: bool) -> bool {
        let without_one = |left: u64| {
            ((left as u32) < (left >> 32) as u32)
                .then(|| if last { left - (1 << 32) } else { left + 1 })
        };
        let Ok(left) = self.left.try_update(AcqRel, Acquire, without_one) else { return false };
        let at = if last { (left >> 32) as usize - 1 } else { left as u32 as usize };
        // SAFETY: an item was left, so a round is on, and its task was stored before its items. The
        // round's `each` neither returns nor unwinds until this item is counted as done, so the task
        // and all that it borrows are alive. The lock keeps any other round from replacing it.
        let task = unsafe { *self.task.load(Relaxed).cast::<Task>() };
        self.panicked.fetch_or(catch_unwind(AssertUnwindSafe(|| task(at))).is_err(), Relaxed);
        self.done.fetch_add(1, Release);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_done_once_and_a_panic_reaches_the_leader() {
        let (crew, is_over, mut counts) = (Crew::default(), AtomicBool::new(false), [0; 5]);
        let failed = std::thread::scope(|scope| {
            (0..2).for_each(|_| _ = scope.spawn(|| crew.help(|| !is_over.load(Relaxed))));
            (0..2000).for_each(|_| crew.each(counts.iter_mut(), |count| *count += 1));
            let failed = catch_unwind(|| crew.each(0..5, |at| assert!(at != 4)));
            crew.each(counts.iter_mut(), |count| *count += 1);
            is_over.store(true, Relaxed);
            failed.is_err()
        });
        assert_eq!((counts, failed), ([2001; 5], true));
    }
}
