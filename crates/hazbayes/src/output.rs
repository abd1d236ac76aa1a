//! Writing a file so that it is either whole or as it was.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

/// More links than this in a row are a loop.
const MOST_LINKS: usize = 40;

/// A path that has been found writable. Nothing is there until [`Output::write`] has finished.
#[derive(Clone, Debug)]
pub struct Output {
    given: PathBuf,
    /// The file to replace, with links followed; none for a device or a pipe.
    file: Option<PathBuf>,
}

impl Output {
    /// Checks that `path` can be written, and leaves no trace.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref().to_owned();
        match writable_file(&given) {
            Ok(file) => Ok(Self { given, file }),
            Err(error) => Err(Error::invalid(format!("cannot write {}: {error}", given.display()))),
        }
    }

    /// Whether it is an ordinary file, not a device or a pipe.
    pub fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// Whether writing this would replace the file at `path`, however that is spelt or linked.
    pub fn replaces(&self, path: &Path) -> bool {
        self.file.as_ref().is_some_and(|file| {
            resolve(path).is_ok_and(|other| other == *file)
                || (path.is_file() && same_file::is_same_file(file, path).unwrap_or(false))
        })
    }

    /// Writes a temporary file beside the target, flushes it to disk and then moves it into place.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let fill = |file: &File| {
            let mut buffered = BufWriter::with_capacity(1 << 16, file);
            fill(&mut buffered).and_then(|()| buffered.flush())
        };
        let written = match &self.file {
            None => match File::options().write(true).open(&self.given).and_then(|to| fill(&to)) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => written,
            },
            Some(target) => temporary_beside(target).and_then(|temporary| {
                if let Ok(existing) = target.metadata() {
                    temporary.as_file().set_permissions(existing.permissions())?;
                }
                fill(temporary.as_file())?;
                temporary.as_file().sync_all()?;
                temporary.persist(target)?;
                Ok(())
            }),
        };
        written.map_err(|source| Error::Write { path: self.given.clone(), source })
    }
}

fn writable_file(path: &Path) -> io::Result<Option<PathBuf>> {
    let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match path.metadata() {
        _ if names_a_folder || path.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(found) if !found.is_file() => Ok(None),
        Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => {
            let file = resolve(path)?;
            temporary_beside(&file)?;
            Ok(Some(file))
        }
    }
}

/// The one true name of a file that need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    match (path.parent().and_then(|folder| folder.canonicalize().ok()), path.file_name()) {
        (Some(folder), Some(name)) => Ok(folder.join(name)),
        _ => Err(io::Error::other("its folder does not exist")),
    }
}

fn temporary_beside(file: &Path) -> io::Result<NamedTempFile> {
    // Opening the file here gives it ordinary permissions, where the default is owner-only.
    tempfile::Builder::new()
        .prefix(".hazbayes-")
        .make_in(file.parent().unwrap_or(file), |path| File::create_new(path))
}
