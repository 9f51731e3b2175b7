//! A list that moves to disk once it outgrows a budget.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;
use memmap2::Mmap;

use crate::{Error, Result};

/// The factor by which a list's capacity grows.
const GROWTH: usize = 16;

/// A list being written. Its file has no name, so it is gone however the process ends.
pub struct Spool<T> {
    held: Vec<T>,
    file: Option<BufWriter<File>>,
    most: usize,
    len: usize,
}

/// A finished list. On disk, the system keeps in memory as much of it as it can spare.
pub enum Spooled<T> {
    /// It fitted the budget.
    Held(Vec<T>),
    /// It did not.
    Mapped(Mmap, PhantomData<T>),
}

impl<T: Pod> Spool<T> {
    /// An empty list that may take this many bytes of memory.
    pub fn new(budget: usize) -> Self {
        Self { held: Vec::new(), file: None, most: budget / size_of::<T>(), len: 0 }
    }

    pub fn count(&self) -> usize {
        self.len
    }

    pub fn extend(&mut self, items: &[T]) -> Result<()> {
        self.len += items.len();
        if self.len <= self.most {
            if self.len > self.held.capacity() {
                // Untouched memory costs nothing, whereas each outgrown copy stays in the allocator.
                let wanted = (self.len * GROWTH).min(self.most) - self.held.len();
                self.held
                    .try_reserve_exact(wanted)
                    .or_else(|_| self.held.try_reserve(items.len()))?;
            }
            self.held.extend_from_slice(items);
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none
                .insert(BufWriter::with_capacity(1 << 20, tempfile::tempfile().map_err(failed)?)),
        };
        file.write_all(bytemuck::cast_slice(&std::mem::take(&mut self.held))).map_err(failed)?;
        file.write_all(bytemuck::cast_slice(items)).map_err(failed)
    }

    pub fn finish(self) -> Result<Spooled<T>> {
        let Some(file) = self.file else { return Ok(Spooled::Held(self.held)) };
        let file = file.into_inner().map_err(|error| failed(error.into_error()))?;
        // SAFETY: the file has no name and this was its only handle, so nothing can change it.
        Ok(Spooled::Mapped(unsafe { Mmap::map(&file) }.map_err(failed)?, PhantomData))
    }
}

fn failed(error: std::io::Error) -> Error {
    Error::io(&std::env::temp_dir())(error)
}

impl<T: Pod> Deref for Spooled<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Held(items) => items,
            Self::Mapped(bytes, _) => bytemuck::cast_slice(bytes),
        }
    }
}
