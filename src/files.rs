//! Writing a file so that readers see the old one or the new one, never a part.

pub mod streams;

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use self::streams::Outlet;
use crate::{Error, Result};

/// A file that takes its name only on [`commit`](Self::commit). Dropped, it leaves no trace.
pub struct AtomicFile {
    writer: BufWriter<Outlet>,
    /// The temporary file. `None` for a stream, which is written to directly.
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
            let (file, draft, target) = if is_stream(path) {
                (open_stream(path)?, None, path.to_owned())
            } else {
                let target = resolve_links(path)?;
                let (file, draft) = draft_for(&target)?.into_parts();
                (file.into(), Some(draft), target)
            };
            let writer = BufWriter::with_capacity(1 << 16, file);
            Ok(Self { writer, draft, in_place: false, target, shown: path.to_owned() })
        };
        open().map_err(Error::io(path))
    }

    /// Like [`create`](Self::create), but a new file is written under its final name, so that
    /// `tail -f` can follow it. It is still removed unless it is committed.
    pub fn create_visibly(path: &Path) -> Result<Self> {
        if path.exists() || is_stream(path) {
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

    pub fn written(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let mut file = Self::create(path)?;
        write(&mut file.writer).and_then(|()| file.writer.flush()).map_err(Error::io(path))?;
        Ok(file)
    }

    pub fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }

    pub fn is_terminal(&self) -> bool {
        self.writer.get_ref().file().is_some_and(io::IsTerminal::is_terminal)
    }

    /// Whether the file is being written under its final name.
    pub fn is_in_place(&self) -> bool {
        self.in_place
    }

    /// The temporary file, for a library that writes to a path. A stream has none.
    pub fn draft_path(&self) -> Option<&Path> {
        self.draft.as_deref()
    }

    /// Gives the file its name. With `durable`, it also survives a power cut.
    pub fn commit(self, durable: bool) -> Result<()> {
        commit_all(vec![(self, durable)])
    }

    fn finish_writing(&mut self, durable: bool) -> io::Result<()> {
        self.writer.flush()?;
        let file = self.writer.get_ref().file().filter(|_| durable && self.draft.is_some());
        file.map_or(Ok(()), File::sync_all)
    }
}

/// Commits each file, with its `durable` flag. All are flushed before the first is renamed, so a
/// full disk replaces none of them.
pub fn commit_all(mut files: Vec<(AtomicFile, bool)>) -> Result<()> {
    for (file, durable) in &mut files {
        file.finish_writing(*durable).map_err(Error::io(&file.shown))?;
    }
    for (file, durable) in files {
        let Some(mut draft) = file.draft else { continue };
        if file.in_place {
            draft.disable_cleanup(true);
        } else {
            draft.persist(&file.target).map_err(|failed| Error::io(&file.shown)(failed.error))?;
        }
        if durable && let Some(folder) = file.target.parent() {
            // Not every system can sync a folder, and the file is in place either way.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
    }
    Ok(())
}

/// Whether `path` is a device, a pipe or an open descriptor, which is written to and not replaced.
/// A descriptor counts even if it is a file, since the shell may have opened it for appending.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    descriptors.iter().any(|name| path.starts_with(name))
        || path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir())
}

fn open_stream(path: &Path) -> io::Result<Outlet> {
    // Reopening a redirected stream would give it a second file position, and the shell's next
    // write would overwrite ours. On Windows, these two paths do not exist at all.
    match path.to_str() {
        Some("/dev/stdout") => streams::copy_of(io::stdout()).map(Outlet::from),
        Some("/dev/stderr") => streams::copy_of(io::stderr()).map(Outlet::from),
        _ => Outlet::open(path),
    }
}

/// The file that `path` leads to, which need not exist yet. Replacing that keeps a symbolic link.
fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|error| match fs::read_link(path) {
        Ok(link) if error.kind() == ErrorKind::NotFound => {
            resolve_links(&path.with_file_name(link))
        }
        _ => std::path::absolute(path),
    })
}

/// A temporary file beside `target`, with its permissions. Fails if `target` cannot be written.
fn draft_for(target: &Path) -> io::Result<tempfile::NamedTempFile> {
    // A rename would ignore write protection, and notice a folder only when the work is done.
    let names_folder = target.to_string_lossy().ends_with(std::path::is_separator);
    let old = match OpenOptions::new().append(true).open(target) {
        Err(error) if error.kind() == ErrorKind::NotFound && !names_folder => None,
        opened => Some(opened?.metadata()?.permissions()),
    };
    // `tempfile`'s own files are readable only by their owner; this one follows the umask.
    let draft = tempfile::Builder::new()
        .prefix(".leveret-")
        .suffix(".tmp")
        .make_in(target.parent().unwrap_or(target), |path| File::create_new(path))?;
    old.map_or(Ok(()), |old| draft.as_file().set_permissions(old)).map(|()| draft)
}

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
    fn a_failed_rename_leaves_whole_files_and_no_drafts() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["first", "blocked", "last"].map(|name| folder.path().join(name));
        fs::write(&paths[2], "before").unwrap();
        let draft =
            |path| (AtomicFile::written(path, |out| out.write_all(b"after")).unwrap(), true);
        let drafts = paths.iter().map(PathBuf::as_path).map(draft).collect();
        fs::create_dir(&paths[1]).unwrap();
        assert!(matches!(commit_all(drafts), Err(Error::Io { path, .. }) if path == paths[1]));
        assert_eq!(fs::read(&paths[0]).unwrap(), b"after");
        assert_eq!(fs::read(&paths[2]).unwrap(), b"before");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }

    #[test]
    #[cfg(unix)]
    fn a_link_is_kept_even_if_its_file_is_new() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("file", &link).unwrap();
        write_atomically(&link, |out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink() && fs::read(folder.path().join("file")).unwrap() == b"new");
    }
}
