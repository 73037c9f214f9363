//! Functions and data, by name.

use alloc::{boxed::Box, collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::fmt;

use cranelift_entity::PrimaryMap;

use super::{Body, Symbol};
use crate::aarch64::{self, Abi};
use crate::{Bank, PReg, RegFile, RegSet};

/// A global variable or a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Data {
    /// Its first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    /// Its size, which is at least that of `bytes`.
    pub size: u32,
    /// Its alignment, a power of two.
    pub align: u32,
    /// Whether the program may change it.
    pub writable: bool,
}

impl Data {
    /// A variable that starts as `size` zero bytes.
    pub fn zeroed(size: u32, align: u32) -> Self {
        Self { bytes: Vec::new(), size, align, writable: true }
    }

    /// A variable that starts as `bytes`.
    ///
    /// # Panics
    /// If there are 4 GiB of them or more.
    pub fn variable(bytes: impl Into<Vec<u8>>, align: u32) -> Self {
        let bytes = bytes.into();
        let size = u32::try_from(bytes.len()).expect("data is smaller than 4 GiB");
        Self { bytes, size, align, writable: true }
    }

    /// Like [`Data::variable`], but read-only.
    pub fn constant(bytes: impl Into<Vec<u8>>, align: u32) -> Self {
        Self { writable: false, ..Self::variable(bytes, align) }
    }
}

/// What a symbol stands for.
#[derive(Clone, Debug)]
pub enum Definition {
    /// Something that the linker or the JIT's host provides.
    External,
    /// A function.
    Function(Box<Body>),
    /// Data.
    Data(Data),
}

impl From<Body> for Definition {
    fn from(body: Body) -> Self {
        Self::Function(body.into())
    }
}

impl From<Data> for Definition {
    fn from(data: Data) -> Self {
        Self::Data(data)
    }
}

/// A register that [`Module::pin`] has set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pinned(PReg);

impl Pinned {
    /// The register.
    pub fn reg(self) -> PReg {
        self.0
    }
}

/// This register cannot be pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PinError(pub PReg);

impl fmt::Display for PinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} cannot be pinned: only x19 to x28 last through calls to C", self.0)
    }
}

impl core::error::Error for PinError {}

#[derive(Clone, Debug)]
struct SymbolData {
    name: String,
    exported: bool,
    definition: Definition,
}

/// What becomes one object file or one piece of executable memory.
///
/// Methods panic on a symbol that is not of this module.
#[derive(Clone, Debug)]
pub struct Module {
    abi: Abi,
    reg_file: Arc<RegFile>,
    pinned: RegSet,
    symbols: PrimaryMap<Symbol, SymbolData>,
    by_name: BTreeMap<String, Symbol>,
    has_exports: bool,
}

impl Module {
    /// An empty module whose functions follow `abi`.
    pub fn new(abi: Abi) -> Self {
        let reg_file = aarch64::reg_file(abi).into();
        Self {
            abi,
            reg_file,
            pinned: RegSet::EMPTY,
            symbols: PrimaryMap::new(),
            by_name: BTreeMap::new(),
            has_exports: false,
        }
    }

    /// The calling convention.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The register file that new functions start with.
    pub fn reg_file(&self) -> &Arc<RegFile> {
        &self.reg_file
    }

    /// The symbol called `name`, as C would spell it. A new one is external until it is defined.
    pub fn declare(&mut self, name: &str) -> Symbol {
        self.symbol_named(name).unwrap_or_else(|| {
            let data =
                SymbolData { name: name.into(), exported: false, definition: Definition::External };
            let symbol = self.symbols.push(data);
            self.by_name.insert(name.into(), symbol);
            symbol
        })
    }

    /// Makes `name` stand for a [`Body`] or for [`Data`], in place of what it stood for.
    pub fn define(&mut self, name: &str, definition: impl Into<Definition>) -> Symbol {
        let symbol = self.declare(name);
        self.redefine(symbol, definition.into());
        symbol
    }

    /// Makes `symbol` stand for `definition`, and returns what it stood for. A function loses the
    /// [pinned](Module::pin) registers from those that the allocator may write.
    pub fn redefine(&mut self, symbol: Symbol, mut definition: Definition) -> Definition {
        if let Definition::Function(body) = &mut definition {
            body.share();
            if !((body.reg_file.allocatable | body.reg_file.scratch) & self.pinned).is_empty() {
                let file = Arc::make_mut(&mut body.reg_file);
                file.allocatable -= self.pinned;
                file.scratch -= self.pinned;
            }
        }
        core::mem::replace(&mut self.symbols[symbol].definition, definition)
    }

    /// Lets other object files see `symbol`.
    pub fn export(&mut self, symbol: Symbol) {
        self.symbols[symbol].exported = true;
        self.has_exports = true;
    }

    /// Whether other object files see any symbol.
    pub fn has_exports(&self) -> bool {
        self.has_exports
    }

    /// Whether other object files see `symbol`.
    pub fn is_exported(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].exported
    }

    /// The symbol called `name`, if it has been declared.
    pub fn symbol_named(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    /// The name of `symbol`.
    pub fn name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol].name
    }

    /// What `symbol` stands for.
    pub fn definition(&self, symbol: Symbol) -> &Definition {
        &self.symbols[symbol].definition
    }

    /// The function that `symbol` stands for, if it is one.
    pub fn body(&self, symbol: Symbol) -> Option<&Body> {
        match self.definition(symbol) {
            Definition::Function(body) => Some(body),
            _ => None,
        }
    }

    /// Every symbol, in the order of declaration.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol> + Clone + use<> {
        (0..self.symbols.len() as u32).map(Symbol::from_u32)
    }

    /// Every function, in the order of declaration.
    pub fn functions(&self) -> impl Iterator<Item = (Symbol, &Body)> + Clone {
        self.symbols().filter_map(|symbol| Some((symbol, self.body(symbol)?)))
    }

    /// Every function, for editing.
    pub fn functions_mut(&mut self) -> impl Iterator<Item = (Symbol, &mut Body)> {
        self.symbols.iter_mut().filter_map(|(symbol, data)| match &mut data.definition {
            Definition::Function(body) => Some((symbol, &mut **body)),
            _ => None,
        })
    }

    /// Applies [`RegFile::limit_regs`] to every function, present and future.
    pub fn limit_regs(&mut self, count: usize) {
        self.change_reg_files(|file| file.limit_regs(count));
    }

    /// Sets `reg` aside in every function, present and future. None allocates, saves or restores
    /// it, so what one function writes there, all the others see.
    pub fn pin(&mut self, reg: PReg) -> Result<Pinned, PinError> {
        if reg.bank() != Bank::INT || !(19..=28).contains(&reg.number()) {
            return Err(PinError(reg));
        }
        if !self.pinned.contains(reg) {
            self.pinned.insert(reg);
            self.change_reg_files(|file| {
                file.allocatable.remove(reg);
                file.scratch.remove(reg);
                file.callee_saved.remove(reg);
            });
        }
        Ok(Pinned(reg))
    }

    /// The registers that are pinned.
    pub fn pinned(&self) -> RegSet {
        self.pinned
    }

    fn change_reg_files(&mut self, change: impl Fn(&mut RegFile)) {
        let old = self.reg_file.clone();
        change(Arc::make_mut(&mut self.reg_file));
        let new = self.reg_file.clone();
        for (_, body) in self.functions_mut() {
            if body.reg_file == old {
                body.reg_file = new.clone();
            } else {
                change(Arc::make_mut(&mut body.reg_file));
            }
        }
    }
}
