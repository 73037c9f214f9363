//! Why a code cache refused.

use std::error::Error;
use std::path::PathBuf;
use std::{fmt, io};

/// Why a [`CodeCache`](super::CodeCache) refused. Unless the system failed, it is then as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum CacheError {
    /// The options ask for more memory than code can reach across.
    TooLarge,
    /// There is no room left.
    Full {
        /// For what.
        name: String,
        /// Its size.
        bytes: u64,
    },
    /// A function uses a name that stands for nothing in the cache.
    Unresolved {
        /// The function.
        function: String,
        /// The name.
        symbol: String,
    },
    /// A function addresses a symbol directly, and that lies too far away or is misaligned.
    OutOfReach {
        /// The function.
        function: String,
        /// The symbol.
        symbol: String,
    },
    /// A function was built for another platform's calling convention, and is to run natively.
    WrongAbi(String),
    /// Data has more bytes than its size, or a bad alignment.
    BadData(String),
    /// A function has no such patchable site.
    NoSuchSite {
        /// The function.
        function: String,
        /// The tag.
        tag: u64,
        /// What was to be patched: a constant, a branch or a call.
        wanted: &'static str,
    },
    /// Code was to refer to a part of the cache that is free.
    Dangling(u64),
    /// A handle belongs to another cache.
    Foreign(String),
    /// The system refused to map memory, or to synchronise the threads.
    Memory(io::Error),
    /// The perf map cannot be written.
    PerfMap(PathBuf, io::Error),
}

impl fmt::Display for CacheError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => {
                f.write_str("a code cache holds at most 128 MiB of code and 1 GiB of variables")
            }
            Self::Full { name, bytes } => {
                write!(f, "the code cache has no room for the {bytes} bytes of {name:?}")
            }
            Self::Unresolved { function, symbol } => {
                write!(f, "{function:?} uses {symbol:?}, which is not in the code cache")
            }
            Self::OutOfReach { function, symbol } => write!(
                f,
                "{function:?} cannot reach {symbol:?}: what lies outside the code cache must be \
                 declared external"
            ),
            Self::WrongAbi(name) => write!(f, "{name:?} was not built with `HOST_ABI`"),
            Self::BadData(name) => write!(
                f,
                "{name:?} has more bytes than its size, or is not aligned to a power of two up to 16 KiB"
            ),
            Self::NoSuchSite { function, tag, wanted } => {
                write!(f, "{function:?} has no patchable {wanted} with the tag {tag}")
            }
            Self::Dangling(address) => write!(f, "the code cache holds nothing at {address:#x}"),
            Self::Foreign(name) => write!(f, "{name:?} is in another code cache"),
            Self::Memory(error) => write!(f, "cannot get executable memory: {error}"),
            Self::PerfMap(path, error) => write!(f, "cannot write {}: {error}", path.display()),
        }
    }
}

impl Error for CacheError {}
