//! Writing a file so that readers see the old one or the new one, never a part.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
#[cfg(unix)]
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::{Error, Result};

/// A file that takes its name only on [`commit`](Self::commit). Dropped, it leaves no trace.
pub struct AtomicFile {
    writer: BufWriter<File>,
    /// `None` for a device or pipe, which a rename would replace instead of feed.
    draft: Option<TempPath>,
    target: PathBuf,
    /// The path as the user gave it.
    shown: PathBuf,
}

impl AtomicFile {
    /// Starts a new version of `path`, in the same folder so that the rename is atomic.
    pub fn create(path: &Path) -> Result<Self> {
        let open = || -> io::Result<Self> {
            // Through a symbolic link we replace the file and keep the link.
            let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let existing = fs::metadata(&target).ok();
            let (file, draft) = match &existing {
                Some(old) if !old.is_file() || is_stream(path) => (open_stream(path)?, None),
                _ => {
                    let (file, draft) = draft_beside(&target)?.into_parts();
                    if let Some(old) = existing {
                        // A rename ignores the old file's write protection; we honour it.
                        OpenOptions::new().append(true).open(&target)?;
                        file.set_permissions(old.permissions())?;
                    }
                    (file, Some(draft))
                }
            };
            let writer = BufWriter::with_capacity(1 << 16, file);
            Ok(Self { writer, draft, target, shown: path.to_owned() })
        };
        open().map_err(Error::io(path))
    }

    /// Where the content goes.
    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }

    /// Gives the file its name. With `durable`, it also survives a power cut.
    pub fn commit(mut self, durable: bool) -> Result<()> {
        let mut finish = || -> io::Result<()> {
            self.writer.flush()?;
            let Some(draft) = self.draft.take() else { return Ok(()) };
            if durable {
                self.writer.get_ref().sync_all()?;
            }
            draft.persist(&self.target)?;
            if let (true, Some(folder)) = (durable, self.target.parent()) {
                // Not every system can sync a folder, and the file is in place either way.
                let _ = File::open(folder).and_then(|folder| folder.sync_all());
            }
            Ok(())
        };
        finish().map_err(Error::io(&self.shown))
    }
}

/// Names of open descriptors. The shell may have pointed one at a file, to append to.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name))
}

fn open_stream(path: &Path) -> io::Result<File> {
    // Opened anew, a redirected stream would get a position of its own, and whoever writes to it
    // next would overwrite us.
    #[cfg(unix)]
    match path.to_str() {
        Some("/dev/stdout") => {
            return AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(File::from);
        }
        Some("/dev/stderr") => {
            return AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(File::from);
        }
        _ => {}
    }
    OpenOptions::new().append(true).open(path)
}

fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("."));
    // Made by us and not by `tempfile`, so that it gets ordinary permissions.
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(".leveret-").suffix(".tmp").make_in(folder, create)
}

/// Writes `path` whole or not at all.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    write(file.writer()).map_err(Error::io(path))?;
    file.commit(true)
}
