//! Writing a file so that readers see the old one or the new one, never a part.

pub mod streams;

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use self::streams::Outlet;
use crate::{Error, Result};

/// A file that takes its name only on [`commit`](Self::commit). Dropped, it leaves no trace.
pub struct AtomicFile {
    writer: BufWriter<Outlet>,
    /// `None` for a device or pipe, which a rename would replace instead of feed.
    draft: Option<TempPath>,
    /// Whether the draft already has the target's name.
    in_place: bool,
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
                    (Outlet::from(file), Some(draft))
                }
            };
            let writer = BufWriter::with_capacity(1 << 16, file);
            Ok(Self { writer, draft, in_place: false, target, shown: path.to_owned() })
        };
        open().map_err(Error::io(path))
    }

    /// The same, but a file that does not exist yet grows under its own name, for others to follow.
    pub fn create_visibly(path: &Path) -> Result<Self> {
        if path.exists() {
            return Self::create(path);
        }
        let open = || -> io::Result<Self> {
            let writer = BufWriter::new(File::create(path)?.into());
            let target = fs::canonicalize(path)?;
            let draft = Some(TempPath::try_from_path(&target)?);
            Ok(Self { writer, draft, in_place: true, target, shown: path.to_owned() })
        };
        open().map_err(Error::io(path))
    }

    /// A whole file, ready for its commit.
    pub fn written(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let mut file = Self::create(path)?;
        write(&mut file.writer).and_then(|()| file.writer.flush()).map_err(Error::io(path))?;
        Ok(file)
    }

    /// Where the content goes.
    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }

    /// Whether a terminal shows what is written.
    pub fn is_terminal(&self) -> bool {
        self.writer.get_ref().file().is_some_and(io::IsTerminal::is_terminal)
    }

    /// Whether others can already see the file.
    pub fn is_in_place(&self) -> bool {
        self.in_place
    }

    /// Gives the file its name. With `durable`, it also survives a power cut.
    pub fn commit(self, durable: bool) -> Result<()> {
        commit_together(vec![(self, durable)])
    }

    fn finish_writing(&mut self, durable: bool) -> io::Result<()> {
        self.writer.flush()?;
        let file = self.writer.get_ref().file().filter(|_| durable && self.draft.is_some());
        file.map_or(Ok(()), File::sync_all)
    }
}

/// Gives all the files their names, or none. Those marked true also survive a power cut.
pub fn commit_together(mut files: Vec<(AtomicFile, bool)>) -> Result<()> {
    for (file, durable) in &mut files {
        file.finish_writing(*durable).map_err(Error::io(&file.shown))?;
    }
    let (mut replaced, several) = (Replaced(Vec::new()), files.len() > 1);
    for (file, _) in &mut files {
        let Some(mut draft) = file.draft.take() else { continue };
        let is_new = file.in_place || !file.target.exists();
        // Where the file system has no links, this one file cannot be put back.
        let link = |spare: &Path| fs::hard_link(&file.target, spare);
        let old = (several && !is_new).then(|| beside(&file.target, link).ok()).flatten();
        if file.in_place {
            draft.disable_cleanup(true);
        } else {
            draft.persist(&file.target).map_err(|failed| Error::io(&file.shown)(failed.error))?;
        }
        if is_new || old.is_some() {
            replaced.0.push((file.target.clone(), old.map(NamedTempFile::into_temp_path)));
        }
    }
    replaced.0.clear();
    for folder in
        files.iter().filter_map(|(file, durable)| file.target.parent().filter(|_| *durable))
    {
        // Not every system can sync a folder, and the file is in place either way.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
}

/// Files that have their new content, each with its old one, if any. Dropped, it puts that back.
struct Replaced(Vec<(PathBuf, Option<TempPath>)>);

impl Drop for Replaced {
    fn drop(&mut self) {
        for (target, old) in &self.0 {
            let _ =
                old.as_ref().map_or_else(|| fs::remove_file(target), |old| fs::rename(old, target));
        }
    }
}

/// Names of open descriptors. The shell may have pointed one at a file, to append to.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name))
}

fn open_stream(path: &Path) -> io::Result<Outlet> {
    // Opened anew, a redirected stream would get a position of its own, and whoever writes to it
    // next would overwrite us.
    match path.to_str() {
        Some("/dev/stdout") => streams::copy_of(io::stdout()).map(Outlet::from),
        Some("/dev/stderr") => streams::copy_of(io::stderr()).map(Outlet::from),
        _ => Outlet::open(path),
    }
}

fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    // Made by us and not by `tempfile`, so that it gets ordinary permissions.
    beside(target, |path| OpenOptions::new().write(true).create_new(true).open(path))
}

/// Makes something under a spare name in the folder of `target`.
fn beside<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let folder = target.parent().unwrap_or(Path::new("."));
    tempfile::Builder::new().prefix(".leveret-").suffix(".tmp").make_in(folder, make)
}

/// Writes `path` whole or not at all.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    AtomicFile::written(path, write)?.commit(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_rename_puts_the_other_files_back() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["old", "new", "blocked"].map(|name| folder.path().join(name));
        fs::write(&paths[0], "before").unwrap();
        let draft =
            |path| (AtomicFile::written(path, |out| out.write_all(b"after")).unwrap(), true);
        let drafts = paths.iter().map(PathBuf::as_path).map(draft).collect();
        fs::create_dir(&paths[2]).unwrap();
        assert!(matches!(commit_together(drafts), Err(Error::Io { path, .. }) if path == paths[2]));
        assert_eq!(fs::read(&paths[0]).unwrap(), b"before");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
