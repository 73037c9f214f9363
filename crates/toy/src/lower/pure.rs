//! Instructions that only compute. Each is written once, outside every loop that it is invariant in.
//!
//! None can fault, so it may run where the program would not have run it. Register pressure is only
//! capped, not weighed: the allocator rematerialises constants and addresses where it runs short.

use std::collections::HashMap;

use bitvec::vec::BitVec;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use regsplit_machine_ir::aarch64::{GPR32, GPR64, Opcode};
use regsplit_machine_ir::editable::{BlockId, Body, InstId, Position, Symbol};
use regsplit_machine_ir::{RegClass, Value};

use super::Lowering;

/// The most values that one preheader takes. Fewer would leave work in loops that have registers to
/// spare; with no limit, a large loop's live ranges would add up to the square of its size.
const MAX_HOISTED: u32 = 64;
/// How many values later a result is still reused, unless it was hoisted. The trade is the same.
const MAX_REUSE_DISTANCE: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Computation {
    Machine(Opcode, Vec<Value>, Vec<i64>),
    Const(RegClass, u64),
    Address(Symbol),
    Page(Symbol),
}

/// A stretch of code that is dominated by what it has computed so far.
#[derive(Clone, Copy)]
struct Scope(usize);

struct Loop {
    /// The jump that ends its preheader.
    entry: InstId,
    scope: Scope,
    /// Values with lower numbers were made before the loop.
    first_value: usize,
    hoisted: u32,
}

pub(super) struct Pure {
    known: HashMap<Computation, (Value, Scope)>,
    is_open: BitVec,
    scopes: Vec<Scope>,
    /// The loops around the current block, outermost first.
    loops: Vec<Loop>,
    /// For a value that was moved to a preheader, how many loops are around that.
    hoisted_to: SecondaryMap<Value, Option<u32>>,
    insts: EntitySet<InstId>,
}

impl Pure {
    pub(super) fn new() -> Self {
        Self {
            known: HashMap::new(),
            is_open: BitVec::repeat(true, 1),
            scopes: vec![Scope(0)],
            loops: Vec::new(),
            hoisted_to: SecondaryMap::new(),
            insts: EntitySet::new(),
        }
    }

    /// Whether `inst` is one of these, and so may go if its result is not used.
    pub(super) fn wrote(&self, inst: InstId) -> bool {
        self.insts.contains(inst)
    }

    fn scope(&self) -> Scope {
        self.scopes[self.scopes.len() - 1]
    }

    /// Starts code that may be skipped, whose results must not be reused after it.
    pub(super) fn open_scope(&mut self) {
        self.scopes.push(Scope(self.is_open.len()));
        self.is_open.push(true);
    }

    pub(super) fn close_scope(&mut self) {
        let Scope(scope) = self.scopes.pop().expect("a scope is open");
        self.is_open.set(scope, false);
    }

    pub(super) fn open_loop(&mut self, body: &Body, preheader: BlockId) {
        self.open_scope();
        let entry = body.terminator(preheader).expect("the preheader ends in a jump");
        let (scope, first_value) = (self.scope(), body.values().len());
        self.loops.push(Loop { entry, scope, first_value, hoisted: 0 });
    }

    pub(super) fn close_loop(&mut self) {
        self.loops.pop();
        self.close_scope();
    }

    /// How many of the current loops `value` varies in.
    pub(super) fn depth(&self, value: Value) -> usize {
        let made_in = self.loops.partition_point(|it| it.first_value <= value.index());
        self.hoisted_to[value].map_or(made_in, |depth| made_in.min(depth as usize))
    }
}

impl Lowering<'_> {
    pub(super) fn op(&mut self, opcode: Opcode, inputs: &[Value], imms: &[i64]) -> Value {
        self.compute(Computation::Machine(opcode, inputs.into(), imms.into()))
    }

    pub(super) fn compute(&mut self, computation: Computation) -> Value {
        if let Some(&(value, Scope(scope))) = self.pure.known.get(&computation)
            && self.pure.is_open[scope]
            && (self.pure.hoisted_to[value].is_some()
                || self.b.body().values().len() - value.index() <= MAX_REUSE_DISTANCE)
        {
            return value;
        }
        let depth = match &computation {
            Computation::Machine(_, inputs, _) => inputs.iter().map(|&v| self.pure.depth(v)).max(),
            _ => None,
        };
        let (depth, (value, inst)) = (depth.unwrap_or(0), self.compute_here(&computation));
        let mut scope = self.pure.scope();
        let mut invariant_in = self.pure.loops.iter_mut().enumerate().skip(depth);
        if let Some((depth, outermost)) = invariant_in.find(|(_, it)| it.hoisted < MAX_HOISTED) {
            outermost.hoisted += 1;
            self.b.body().move_inst(inst, Position::Before(outermost.entry));
            (scope, self.pure.hoisted_to[value]) = (outermost.scope, Some(depth as u32));
        }
        self.pure.known.insert(computation, (value, scope));
        value
    }

    /// Writes `computation` in the current block, and shares it with nothing.
    pub(super) fn compute_here(&mut self, computation: &Computation) -> (Value, InstId) {
        let value = match *computation {
            Computation::Machine(opcode, ref inputs, ref imms) => self.b.op(opcode, inputs, imms),
            Computation::Const(GPR64, bits) => self.b.i64(bits as i64),
            Computation::Const(GPR32, bits) => self.b.i32(bits as i32),
            Computation::Const(_, bits) => self.b.f64(f64::from_bits(bits)),
            Computation::Address(symbol) => self.b.address(symbol),
            Computation::Page(symbol) => {
                let page = self.b.op(Opcode::ADRP, &[], &[]);
                self.b.last().symbol = Some(symbol.into());
                page
            }
        };
        let block = self.b.current_block();
        let inst = self.b.body().terminator(block).expect("an instruction was just written");
        self.pure.insts.insert(inst);
        (value, inst)
    }
}
