//! Writes a command's result.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// Writes `parts` one after another to `path`, or to standard output for none or `-`.
///
/// A file is replaced only once its new contents are complete.
pub(crate) fn write(path: Option<&Path>, parts: &[impl AsRef<[u8]>]) -> Result<()> {
    match path.filter(|&path| path != Path::new("-")) {
        Some(path) => replace(path, parts).map_err(|e| Error::writing(path.display(), &e)),
        None => write_all(io::stdout().lock(), parts).map_err(|e| Error::writing("<stdout>", &e)),
    }
}

fn write_all(sink: impl Write, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 16, sink);
    parts.iter().try_for_each(|part| sink.write_all(part.as_ref()))?;
    sink.flush()
}

fn replace(path: &Path, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().map_or(path.is_symlink(), |old| !old.is_file()) {
        // A device, a pipe or a dangling link has no contents to protect, and must stay what it is.
        return write_all(File::create(path)?, parts);
    }
    let path = if old.is_some() { &fs::canonicalize(path)? } else { path };
    let draft = path.with_file_name(format!(".regsplit-{}.tmp", std::process::id()));
    let file = File::create_new(&draft)?;
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
        .and_then(|()| write_all(file, parts))
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}
