//! Reading and writing pipes and terminals, so that a blocked call still notices a signal.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

#[cfg(unix)]
pub use waiting::watch_signals;

/// A standard stream as a file of its own, without a buffer.
#[cfg(unix)]
pub fn copy_of(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// A standard stream as a file of its own, without a buffer.
#[cfg(windows)]
pub fn copy_of(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

/// Opens a file without waiting for a FIFO's writer. That wait is left to [`Polled`].
pub fn open_to_read(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // Linux only: elsewhere, a non-blocking FIFO without a writer may read as empty.
    #[cfg(target_os = "linux")]
    waiting::nonblocking_if_fifo(&mut options, path);
    options.read(true).open(path)
}

/// A pipe or terminal whose reads time out with `WouldBlock`, so the run can check for signals.
pub struct Polled(pub File);

impl Read for Polled {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        if !waiting::is_ready(&self.0, rustix::event::PollFlags::IN, true)? {
            return Err(ErrorKind::WouldBlock.into());
        }
        // The gzip and zstd decoders can resume after `WouldBlock`, but not after `Interrupted`.
        self.0.read(out).map_err(|error| match error.kind() {
            ErrorKind::Interrupted => ErrorKind::WouldBlock.into(),
            _ => error,
        })
    }
}

/// An output file or stream. If its reader still blocks us after a watched signal, further output
/// is discarded, so that the run reaches its next check for signals.
#[derive(Default)]
pub struct Outlet {
    file: Option<File>,
    #[cfg_attr(not(unix), expect(dead_code))]
    may_block: bool,
}

impl From<File> for Outlet {
    fn from(file: File) -> Self {
        Self { may_block: !file.metadata().is_ok_and(|about| about.is_file()), file: Some(file) }
    }
}

impl Outlet {
    /// Opens a device or FIFO, waiting for the reader of the latter.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.append(true);
        #[cfg(unix)]
        if waiting::nonblocking_if_fifo(&mut options, path) {
            return Ok(waiting::open_when_read(&options, path)?
                .map(Self::from)
                .unwrap_or_default());
        }
        options.open(path).map(Self::from)
    }

    pub(super) fn file(&self) -> Option<&File> {
        self.file.as_ref()
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(file) = &mut self.file else { return Ok(bytes.len()) };
        #[cfg(unix)]
        if self.may_block {
            return Ok(waiting::write(file, bytes)?.unwrap_or_else(|| {
                self.file = None;
                bytes.len()
            }));
        }
        file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(unix)]
mod waiting {
    use std::io::{PipeReader, PipeWriter};
    use std::os::fd::{AsFd, AsRawFd, RawFd};
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
    use std::sync::{Mutex, PoisonError};
    use std::time::{Duration, Instant};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::Errno;

    use super::*;

    /// How long a slow reader may still take after a signal.
    const GRACE: Duration = Duration::from_millis(200);

    struct SignalPipe {
        pipe: (PipeReader, PipeWriter),
        signals: Vec<u8>,
        noticed: Option<Instant>,
    }

    /// A static, because signal handlers are process-wide.
    static SIGNAL_PIPE: Mutex<Option<SignalPipe>> = Mutex::new(None);

    /// Returns a descriptor for Python's `signal.set_wakeup_fd`, open until the next call. Any of
    /// `signals` then ends all waiting for readers. An empty list stops watching.
    pub fn watch_signals(signals: Vec<u8>) -> io::Result<Option<RawFd>> {
        let mut watch = SIGNAL_PIPE.lock().unwrap_or_else(PoisonError::into_inner);
        *watch = None;
        if !signals.is_empty() {
            let pipe = io::pipe()?;
            rustix::io::ioctl_fionbio(&pipe.0, true)?;
            rustix::io::ioctl_fionbio(&pipe.1, true)?;
            *watch = Some(SignalPipe { pipe, signals, noticed: None });
        }
        Ok(watch.as_ref().map(|watch| watch.pipe.1.as_raw_fd()))
    }

    fn may_wait() -> bool {
        let Some(watch) = &mut *SIGNAL_PIPE.lock().unwrap_or_else(PoisonError::into_inner) else {
            return true;
        };
        let mut numbers = [0; 64];
        let count = watch.pipe.0.read(&mut numbers).unwrap_or(0);
        if numbers[..count].iter().any(|number| watch.signals.contains(number)) {
            watch.noticed.get_or_insert_with(Instant::now);
        }
        watch.noticed.is_none_or(|noticed| noticed.elapsed() < GRACE)
    }

    /// Polls `file`. With `wait`, it blocks for up to 0.1 seconds.
    pub fn is_ready(file: &impl AsFd, flags: PollFlags, wait: bool) -> io::Result<bool> {
        let moment = Timespec { tv_sec: 0, tv_nsec: if wait { 100_000_000 } else { 0 } };
        match poll(&mut [PollFd::new(file, flags)], Some(&moment)) {
            Err(Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    /// Returns whether `path` is a FIFO.
    pub fn nonblocking_if_fifo(options: &mut OpenOptions, path: &Path) -> bool {
        let is_fifo = path.metadata().is_ok_and(|about| about.file_type().is_fifo());
        if is_fifo {
            options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32);
        }
        is_fifo
    }

    pub fn open_when_read(options: &OpenOptions, path: &Path) -> io::Result<Option<File>> {
        loop {
            match options.open(path) {
                Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) => {}
                opened => return opened.map(Some),
            }
            if !may_wait() {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Writes some of the bytes. Returns `None` if a signal ended the wait for the reader.
    pub fn write(file: &mut File, bytes: &[u8]) -> io::Result<Option<usize>> {
        // A ready pipe takes `PIPE_BUF` bytes at once. End at a line: no more may follow.
        let most = &bytes[..bytes.len().min(rustix::pipe::PIPE_BUF)];
        let piece = memchr::memrchr(b'\n', most).map_or(most, |end| &most[..=end]);
        let mut wait = false;
        loop {
            if is_ready(file, PollFlags::OUT, wait)? {
                match file.write(piece) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    written => return written.map(Some),
                }
            }
            wait = may_wait();
            if !wait {
                return Ok(None);
            }
        }
    }
}
