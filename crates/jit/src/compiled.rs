//! Machine code that remembers what it was compiled from.

use std::collections::BTreeMap;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_emit::{Code, Image, Program};
use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::editable::{Frozen, InstId, Module, Site, SourceLoc, Symbol};

use crate::{CompileError, Origin, RunError};

type Locs = SecondaryMap<InstId, Option<SourceLoc>>;

/// What [`Compiler::function`](crate::Compiler::function) makes.
#[derive(Clone, Debug)]
pub struct CompiledFunction {
    pub(crate) symbol: Symbol,
    pub(crate) abi: Abi,
    code: Code,
    locs: Locs,
    /// Its own name, and those of the symbols that it refers to.
    names: BTreeMap<Symbol, Box<str>>,
}

impl CompiledFunction {
    pub(crate) fn new(module: &Module, symbol: Symbol, code: Code, frozen: &Frozen) -> Self {
        let mut locs = Locs::new();
        locs.resize(frozen.locs().next().map_or(0, |_| frozen.body().inst_id_count()));
        frozen.locs().for_each(|(inst, loc)| locs[inst] = Some(loc));
        let mut names = BTreeMap::new();
        for named in code.relocations().iter().map(|it| it.target.symbol).chain([symbol]) {
            names.entry(named).or_insert_with(|| module.name(named).into());
        }
        Self { symbol, abi: module.abi(), code, locs, names }
    }

    /// Its name in its module.
    pub fn name(&self) -> &str {
        self.name_of(self.symbol)
    }

    /// Its machine code.
    pub fn code(&self) -> &Code {
        &self.code
    }

    pub(crate) fn name_of(&self, symbol: Symbol) -> &str {
        &self.names[&symbol]
    }

    pub(crate) fn source_map(&self) -> SourceMap {
        let words = self.code.origins().map(PackedOption::from);
        SourceMap { function: self.symbol, words: words.collect(), locs: self.locs.clone() }
    }
}

/// What each word of a function was compiled from.
#[derive(Debug)]
pub(crate) struct SourceMap {
    function: Symbol,
    words: Box<[PackedOption<InstId>]>,
    locs: Locs,
}

impl SourceMap {
    pub(crate) fn origin(&self, name: &str, offset: u64) -> Origin {
        let (site, loc) = source(&self.locs, self.words[offset as usize / 4].expand());
        Origin { function: self.function, name: name.into(), site, loc }
    }
}

/// A module in machine code, not yet linked.
#[derive(Clone, Debug)]
pub struct Compiled {
    program: Program,
    abi: Abi,
    functions: BTreeMap<Symbol, (String, Locs)>,
}

impl Compiled {
    /// Puts the data of `module` together with each of its functions.
    pub fn new(
        module: &Module,
        compiled: impl IntoIterator<Item = CompiledFunction>,
    ) -> Result<Self, CompileError> {
        let mut functions = BTreeMap::new();
        let codes = compiled.into_iter().map(|CompiledFunction { symbol, code, locs, .. }| {
            functions.insert(symbol, (module.name(symbol).into(), locs));
            (symbol, code)
        });
        let program = Program::new(module, codes).map_err(CompileError::Layout)?;
        Ok(Self { program, abi: module.abi(), functions })
    }

    /// The code and the data, to write as assembly or as an object file.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The calling convention.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// Where `function` starts in `image`.
    pub(crate) fn entry(&self, image: &Image, function: Symbol) -> Result<u64, RunError> {
        self.program.code(function).and(image.address(function)).ok_or(RunError::NotAFunction)
    }

    /// What the instruction at `pc` in `image` was compiled from.
    pub(crate) fn origin(&self, image: &Image, pc: u64) -> Option<Origin> {
        self.functions.iter().find_map(|(&function, (name, locs))| {
            let code = self.program.code(function)?;
            let offset = pc.checked_sub(image.address(function)?)?;
            let offset = (offset < code.bytes().len() as u64).then_some(offset as u32)?;
            let (site, loc) = source(locs, code.origin(offset));
            Some(Origin { function, name: name.clone(), site, loc })
        })
    }
}

fn source(locs: &Locs, inst: Option<InstId>) -> (Site, Option<SourceLoc>) {
    (inst.map_or(Site::Function, Site::Inst), inst.and_then(|id| locs[id]))
}
