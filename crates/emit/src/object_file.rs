//! Object files, in the format that goes with the calling convention.

use regsplit_machine_ir::aarch64::Abi;

use crate::{OutputError, Program, elf, macho};

impl Program {
    /// A relocatable object file: ELF with unwind tables, or Mach-O with linker hints.
    pub fn object(&self) -> Result<Vec<u8>, OutputError> {
        self.check_names(|name| !name.contains('\0'))?;
        if self.abi == Abi::Apple { macho::write(self) } else { Ok(elf::write(self)) }
    }
}
