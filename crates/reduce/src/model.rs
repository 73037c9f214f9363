//! A flat function in a form from which parts are easy to take.

use std::sync::Arc;

use bitvec::bitvec;
use cranelift_entity::EntityRef;
use regsplit_machine_ir::{
    Block, Clobbers, DebugValue, Exclusive, Function, FunctionBuilder, Inst, InstKind, InstRange,
    Operand, Reference, RegClass, RegFile, Remat, Value,
};

#[derive(Clone)]
pub(crate) struct ModelInst {
    /// Its number in the function that the model was made of, to which ranges refer.
    number: Inst,
    pub(crate) kind: InstKind,
    pub(crate) operands: Vec<Operand>,
    pub(crate) clobbers: Option<Clobbers>,
    exclusive: Option<Exclusive>,
    is_safepoint: bool,
    pub(crate) remat: Option<Remat>,
}

#[derive(Clone, Default)]
pub(crate) struct ModelBlock {
    pub(crate) params: Vec<Value>,
    pub(crate) insts: Vec<ModelInst>,
    pub(crate) edges: Vec<(Block, Vec<Value>)>,
    pub(crate) frequency: Option<f32>,
    pub(crate) is_cold: bool,
}

#[derive(Clone)]
pub(crate) struct Model {
    file: Arc<RegFile>,
    pub(crate) classes: Vec<RegClass>,
    pub(crate) blocks: Vec<ModelBlock>,
    pub(crate) references: Vec<(Value, Reference)>,
    pub(crate) debug_values: Vec<DebugValue>,
    pub(crate) returns_twice: bool,
}

impl Model {
    pub(crate) fn new(function: &Function) -> Self {
        let inst = |number| ModelInst {
            number,
            kind: function.kind(number),
            operands: function.operands(number).to_vec(),
            clobbers: function.clobbers(number).copied(),
            exclusive: function.exclusive(number),
            is_safepoint: function.is_safepoint(number),
            remat: function.remat(number).cloned(),
        };
        let block = |block| ModelBlock {
            params: function.params(block).to_vec(),
            insts: function.insts(block).iter().map(inst).collect(),
            edges: function.edges(block).map(|(target, args)| (target, args.to_vec())).collect(),
            frequency: function.frequency(block),
            is_cold: function.is_cold(block),
        };
        Self {
            file: function.reg_file().clone(),
            classes: (0..function.value_count()).map(|n| function.class(Value::new(n))).collect(),
            blocks: function.blocks().map(block).collect(),
            references: function.references().to_vec(),
            debug_values: function.debug_values().to_vec(),
            returns_twice: function.returns_twice(),
        }
    }

    pub(crate) fn insts(&mut self) -> impl Iterator<Item = &mut ModelInst> {
        self.blocks.iter_mut().flat_map(|block| &mut block.insts)
    }

    /// The function, without its unreachable blocks, if it is valid and lists all of its roots.
    pub(crate) fn build(&self) -> Option<Function> {
        let numbers = self.block_numbers();
        let blocks = || self.blocks.iter().zip(&numbers).filter_map(|(block, n)| n.map(|_| block));
        let kept: Vec<_> =
            blocks().flat_map(|block| &block.insts).map(|inst| inst.number).collect();
        let renumber = |old| Inst::new(kept.partition_point(|&inst| inst < old));
        let renumber = |old: InstRange| InstRange::new(renumber(old.start()), renumber(old.end()));

        let mut builder = FunctionBuilder::new();
        for &class in &self.classes {
            builder.new_value(class);
        }
        for block in blocks() {
            builder.add_params(block.params.iter().copied());
            for inst in &block.insts {
                let operands = inst.operands.iter().copied();
                let number = match inst.clobbers {
                    Some(clobbers) => builder.push_clobbering_inst(operands, clobbers),
                    None => builder.push_inst_of_kind(inst.kind, operands),
                };
                if inst.is_safepoint {
                    builder.set_safepoint();
                }
                if let Some(exclusive) = inst.exclusive {
                    builder.set_exclusive(exclusive);
                }
                if let Some(mut remat) = inst.remat.clone() {
                    remat.inst = number;
                    remat.valid.iter_mut().flatten().for_each(|range| *range = renumber(*range));
                    builder.add_remat(remat);
                }
            }
            for (target, args) in &block.edges {
                builder.add_edge(numbers[target.index()]?, args.iter().copied());
            }
            if let Some(frequency) = block.frequency {
                builder.set_frequency(frequency);
            }
            if block.is_cold {
                builder.set_cold();
            }
            builder.end_block();
        }
        self.references.iter().for_each(|&(value, kind)| builder.add_reference(value, kind));
        for &request in &self.debug_values {
            builder.add_debug_value(DebugValue { insts: renumber(request.insts), ..request });
        }
        if self.returns_twice {
            builder.set_returns_twice();
        }
        // A root that was taken from a safepoint comes back, and the step could be taken for ever.
        let listed: usize = blocks().flat_map(|it| &it.insts).map(|it| it.operands.len()).sum();
        builder.finish(self.file.clone()).ok().filter(|it| it.all_operands().len() == listed)
    }

    /// The new number of each block that the entry reaches.
    fn block_numbers(&self) -> Vec<Option<Block>> {
        let mut is_reached = bitvec![0; self.blocks.len()];
        let mut stack = vec![Block::ENTRY];
        while let Some(block) = stack.pop() {
            if !is_reached.replace(block.index(), true) {
                stack.extend(self.blocks[block.index()].edges.iter().map(|edge| edge.0));
            }
        }
        let mut numbers = (0..).map(Block::new);
        is_reached
            .into_iter()
            .map(|is_reached| is_reached.then(|| numbers.next()).flatten())
            .collect()
    }
}
