//! The file from which `perf` learns the names of generated code.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::CacheError;
use super::contents::Info;

#[derive(Debug)]
pub(super) struct PerfMap {
    path: PathBuf,
    file: File,
}

impl PerfMap {
    /// Other compilers in the process may be appending to it too.
    pub(super) fn open(path: PathBuf) -> Result<Self, CacheError> {
        match File::options().create(true).append(true).open(&path) {
            Ok(file) => Ok(Self { path, file }),
            Err(error) => Err(CacheError::PerfMap(path, error)),
        }
    }

    pub(super) fn add(&self, Info { name, range, .. }: &Info) -> Result<(), CacheError> {
        let name = name.replace(char::is_control, " ");
        let line = format!("{:x} {:x} {name}\n", range.start, range.end - range.start);
        let written = (&self.file).write_all(line.as_bytes());
        written.map_err(|error| CacheError::PerfMap(self.path.clone(), error))
    }
}
