//! Reads the source files whose lines a page shows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use regsplit_explain::{Listing, SourceFile};
use regsplit_machine_ir::limits::MAX_TEXT_BYTES;

use crate::error::{Error, Result};

/// The files that have been asked for, each read once.
pub(super) struct Sources {
    /// The folder of the input, from which the paths in it start.
    folder: PathBuf,
    /// The file that stands in for all others.
    given: Option<SourceFile>,
    /// Each file, and why it has no text if it has none.
    files: Mutex<BTreeMap<PathBuf, (SourceFile, Option<io::Error>)>>,
}

impl Sources {
    /// The files that the file `input` names, unless one is `given`.
    pub(super) fn new(input: &Path, given: Option<SourceFile>) -> Self {
        let folder = input.parent().unwrap_or(input).into();
        Self { folder, given, files: Mutex::default() }
    }

    /// Gives `listing` its lines, from the file at `path` if its function names one.
    pub(super) fn attach(&self, listing: &mut Listing, path: Option<&Path>) {
        if let Some(file) = &self.given {
            return listing.set_source(file);
        }
        let Some(path) = path.map(|path| self.folder.join(path)) else { return };
        let mut files = self.files.lock().expect("no thread has panicked");
        let (file, _) = files.entry(path).or_insert_with_key(|path| match read(path) {
            Ok(file) => (file, None),
            Err(error) => (named(path, ""), Some(error)),
        });
        listing.set_source(file);
    }

    /// A line for each file that could not be read.
    pub(super) fn warnings(self) -> impl Iterator<Item = String> {
        let files = self.files.into_inner().expect("no thread has panicked");
        files.into_iter().filter_map(|(path, (_, error))| {
            let (path, error) = (path.display(), error?);
            Some(format!(
                "{path}: warning: cannot read: {error}; name it with --source to see its lines"
            ))
        })
    }
}

/// Reads the file that the user named.
pub(super) fn load(path: &Path) -> Result<SourceFile> {
    read(path).map_err(|error| Error::about(path.display(), format_args!("cannot read: {error}")))
}

fn read(path: &Path) -> io::Result<SourceFile> {
    // The path may come from the input, and reading a pipe or a device might never end.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_TEXT_BYTES as u64 {
        return Err(io::Error::other(format!("it has more than {MAX_TEXT_BYTES} bytes")));
    }
    Ok(named(path, &encoding_rs::UTF_8.decode(&fs::read(path)?).0))
}

/// The file at `path`, under the last part of that.
pub(super) fn named(path: &Path, text: &str) -> SourceFile {
    SourceFile::new(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(), text)
}
