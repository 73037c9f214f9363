//! Compiled code in this process.
//!
//! The image is written while its pages are writable. They then get their final protections, so no
//! page is ever writable and executable at once.

mod child;
mod mapping;

use regsplit_emit::{Image, LinkOptions, Program, SegmentKind};
use regsplit_machine_ir::editable::Symbol;

pub(crate) use self::child::in_child_process;
use self::mapping::Mapping;
use crate::process::icache;
use crate::{Compiled, Imports, LoadError, RunError};

#[derive(Debug)]
pub(crate) struct Native<'a> {
    compiled: &'a Compiled,
    image: Image,
    _mapping: Mapping,
}

impl<'a> Native<'a> {
    pub(crate) fn load(compiled: &'a Compiled, imports: &Imports) -> Result<Self, LoadError> {
        let (program, page) = (compiled.program(), Program::PAGE as usize);
        let mapping = Mapping::new(program.image_bytes() + page).map_err(LoadError::Memory)?;
        let base = (mapping.address() as u64).next_multiple_of(Program::PAGE);
        let image = program.link(base, |name| imports.address(name), &LinkOptions::default());
        let image = image.map_err(LoadError::Link)?;
        for segment in image.segments() {
            let start = segment.address as usize;
            let pages = start..start + segment.size.next_multiple_of(page);
            let protection = match segment.kind {
                SegmentKind::Code => libc::PROT_READ | libc::PROT_EXEC,
                SegmentKind::ReadOnly => libc::PROT_READ,
                SegmentKind::Writable => libc::PROT_READ | libc::PROT_WRITE,
            };
            mapping.fill(pages, &segment.bytes, protection).map_err(LoadError::Memory)?;
            if segment.kind == SegmentKind::Code {
                // SAFETY: these bytes were just made readable.
                unsafe { icache::flush_instructions(start..start + segment.size) }
                    .map_err(LoadError::Memory)?;
            }
        }
        Ok(Self { compiled, image, _mapping: mapping })
    }

    pub(crate) fn address(&self, symbol: Symbol) -> Option<*const u8> {
        self.image.address(symbol).map(|address| address as *const u8)
    }

    pub(crate) fn entry(&self, function: Symbol) -> Result<*const u8, RunError> {
        self.compiled.entry(&self.image, function).map(|address| address as *const u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Compiler, HOST_ABI};

    /// Any Unix can load the code, though not run it.
    #[test]
    #[cfg(target_os = "linux")]
    fn no_page_is_writable_and_executable() {
        let source = "const TABLE: [int] = [7]; var count = 1; fn f() { count += TABLE[0]; }";
        let module = regsplit_toy::lower(source, HOST_ABI).unwrap();
        let compiled = Compiler::default().compile(&module).unwrap();
        let native = Native::load(&compiled, &Imports::new()).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let protection_of = |name| {
            let address = native.address(module.symbol_named(name)?)? as u64;
            maps.lines().find_map(|line| {
                let (range, rest) = line.split_once(' ')?;
                let (start, end) = range.split_once('-')?;
                let [start, end] = [start, end].map(|hex| u64::from_str_radix(hex, 16).unwrap());
                (start..end).contains(&address).then(|| &rest[..3])
            })
        };
        assert_eq!(["f", "TABLE", "count"].map(protection_of), ["r-x", "r--", "rw-"].map(Some));
    }
}
