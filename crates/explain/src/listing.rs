//! The words in which a client knows its function.

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::editable::{Frozen, Module, Symbol};
use regsplit_machine_ir::{Block, Function, Inst, Value, text};

/// The text of a flat function, which itself has only numbers.
#[derive(Clone, Debug)]
pub struct Listing {
    pub(crate) name: String,
    pub(crate) values: PrimaryMap<Value, String>,
    pub(crate) labels: PrimaryMap<Block, String>,
    pub(crate) insts: PrimaryMap<Inst, String>,
}

impl Listing {
    /// Asks for the name of each value, the label of each block and the text of each instruction.
    ///
    /// A value whose name is `%` and a word can be selected wherever the text mentions it.
    pub fn new(
        name: &str,
        function: &Function,
        value: impl FnMut(Value) -> String,
        label: impl FnMut(Block) -> String,
        inst: impl FnMut(Inst) -> String,
    ) -> Self {
        Self {
            name: name.into(),
            values: (0..function.value_count() as u32).map(Value::from_u32).map(value).collect(),
            labels: function.blocks().map(label).collect(),
            insts: (0..function.inst_count() as u32).map(Inst::from_u32).map(inst).collect(),
        }
    }

    /// The function `symbol` of `module`, as `.rir`.
    pub fn of_frozen(module: &Module, symbol: Symbol, frozen: &Frozen) -> Self {
        let parts = text::print_parts(module, frozen.body());
        Self {
            name: module.name(symbol).into(),
            values: parts.values.into(),
            labels: parts.labels.into(),
            insts: parts.insts.into(),
        }
    }

    /// The label of `block` without its parameters.
    pub(crate) fn block_name(&self, block: Block) -> &str {
        self.labels[block].split('(').next().unwrap_or_default()
    }
}
