//! Gives a module's symbols their addresses.

use regsplit_machine_ir::editable::{Definition, Module, Symbol};

use crate::{MapError, Protection, Simulator};

/// Where the first byte of the module lies.
pub(super) const BASE: u64 = 0x6000_0000_0000;
/// The unmapped bytes in front of each piece of data, into which an overrun falls. It is no
/// multiple of a page, so that the low bits of addresses matter.
const GAP: u64 = (1 << 20) + 0x110;
/// The size of an entry of the global offset table.
const ENTRY_BYTES: u64 = 8;

/// The global offset table lies at [`BASE`], and the data after it. A function's
/// address is that of its own entry in the table, where no code can be.
pub(super) struct Layout {
    addresses: Vec<Option<u64>>,
}

impl Layout {
    pub(super) fn new(
        module: &Module,
        simulator: &mut Simulator<'_>,
        mut external: impl FnMut(&str) -> Option<u64>,
    ) -> Result<Self, MapError> {
        let mut end = BASE + ENTRY_BYTES * module.symbols().len() as u64;
        let mut addresses = Vec::new();
        for symbol in module.symbols() {
            addresses.push(match module.definition(symbol) {
                Definition::External => external(module.name(symbol)),
                Definition::Function(_) => Some(Self::got_entry(symbol)),
                Definition::Data(data) => {
                    let mut bytes = vec![0; data.bytes.len().max(data.size as usize)];
                    bytes[..data.bytes.len()].copy_from_slice(&data.bytes);
                    let start = (end + GAP).next_multiple_of(data.align.max(1).into());
                    end = start + bytes.len() as u64;
                    let protection =
                        if data.writable { Protection::ReadWrite } else { Protection::ReadOnly };
                    simulator.map(start, bytes, protection)?;
                    Some(start)
                }
            });
        }
        let table = addresses.iter().flat_map(|address| address.unwrap_or(0).to_le_bytes());
        simulator.map(BASE, table.collect::<Vec<_>>(), Protection::ReadOnly)?;
        Ok(Self { addresses })
    }

    pub(super) fn address(&self, symbol: Symbol) -> Option<u64> {
        self.addresses[symbol.as_u32() as usize]
    }

    pub(super) fn got_entry(symbol: Symbol) -> u64 {
        BASE + ENTRY_BYTES * u64::from(symbol.as_u32())
    }

    /// The address of the block with this id, in any function. Nothing is mapped there.
    pub(super) fn block_address(block: usize) -> u64 {
        BASE - 4 * (block as u64 + 1)
    }

    /// The position of the symbol that has `address`, if it is the address of a function.
    pub(super) fn symbol_index(&self, address: u64) -> Option<usize> {
        let index = usize::try_from(address.checked_sub(BASE)? / ENTRY_BYTES).ok()?;
        (*self.addresses.get(index)? == Some(address)).then_some(index)
    }
}
