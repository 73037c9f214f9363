//! Integer values as sums of multiples of atoms, so that equal addresses look equal.

use std::hash::Hash;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use hashbrown::HashMap;
use regsplit_machine_ir::aarch64::{Extend, Opcode, Reloc, Shift, x};
use regsplit_machine_ir::editable::{
    BlockId, Body, FrameArea, FramePlace, InstData, Op, Symbol, SymbolRef,
};
use regsplit_machine_ir::{Access, Bank, Constraint, Operand, Value};
use smallvec::SmallVec;

use crate::Flow;
use crate::values::{Origins, is_zero};

/// The most terms in a sum. Fewer lose the addresses of many-dimensional arrays; without a limit,
/// a long chain of additions takes quadratic time.
const MAX_TERMS: usize = 6;
/// How deeply operations may nest in an atom, which bounds the code that computes one afresh.
const MAX_DEPTH: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AtomId(u32);
entity_impl!(AtomId, "atom");

/// What a sum does not look into.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atom {
    Symbol(Symbol),
    Frame(FrameArea),
    /// A stable value.
    Value(Value),
    /// A pure integer instruction that is not linear, with its inputs and immediates.
    Op(Opcode, SmallVec<[Sum; 2]>, SmallVec<[i64; 2]>),
}

/// The terms of a sum: atoms, ascending, with their factors.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Base(u32);
entity_impl!(Base, "base");

type Terms = SmallVec<[(AtomId, i64); 3]>;

/// A base plus an offset, modulo 2⁶⁴.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sum {
    pub(crate) base: Base,
    pub(crate) offset: i64,
}

impl Sum {
    pub(crate) const ZERO: Self = Self::constant(0);

    pub(crate) const fn constant(offset: i64) -> Self {
        Self { base: Base(0), offset }
    }

    pub(crate) fn as_constant(self) -> Option<i64> {
        (self.base == Base(0)).then_some(self.offset)
    }

    pub(crate) fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }
}

/// What an atom or a base depends on.
#[derive(Clone, Copy, Debug, Default)]
struct Support {
    /// The lowest block that defines a value in it. Below that block it does not change.
    anchor: Option<BlockId>,
    depth: u8,
}

impl Support {
    fn and(self, other: Self, flow: &Flow) -> Self {
        Self { anchor: flow.lower(self.anchor, other.anchor), depth: self.depth.max(other.depth) }
    }
}

/// Things that are stored once, with their support.
#[derive(Clone, Debug)]
struct Interner<K: EntityRef, T> {
    items: PrimaryMap<K, (T, Support)>,
    ids: HashMap<T, K>,
}

impl<K: EntityRef, T: Clone + Eq + Hash> Interner<K, T> {
    fn new() -> Self {
        Self { items: PrimaryMap::new(), ids: HashMap::new() }
    }

    fn intern(&mut self, item: T, support: Support) -> K {
        *self.ids.entry(item).or_insert_with_key(|item| self.items.push((item.clone(), support)))
    }
}

/// The sum of each stable integer value. Of a 32-bit value, only the low half is meant.
#[derive(Clone, Debug)]
pub(crate) struct Sums {
    atoms: Interner<AtomId, Atom>,
    bases: Interner<Base, Terms>,
    values: SecondaryMap<Value, Option<Sum>>,
}

impl Sums {
    pub(crate) fn new(body: &Body, flow: &Flow, origins: &Origins) -> Self {
        let mut sums =
            Self { atoms: Interner::new(), bases: Interner::new(), values: SecondaryMap::new() };
        sums.bases.intern(Terms::new(), Support::default());
        let is_integer = |value: &Value| {
            let info = body.reg_file.class(body.class(*value));
            origins.is_stable(*value) && (info.bank, info.lanes) == (Bank::INT, 1)
        };
        for block in flow.preorder() {
            let support = Support { anchor: Some(block), depth: 0 };
            for &param in body[block].params.iter().filter(|param| is_integer(param)) {
                sums.values[param] = Some(sums.atom(Atom::Value(param), support));
            }
            for data in body.insts(block).map(|inst| &body[inst]) {
                for value in data.written_values().filter(is_integer) {
                    let sum = sums.evaluate(flow, data, value);
                    sums.values[value] =
                        sum.or_else(|| Some(sums.atom(Atom::Value(value), support)));
                }
            }
        }
        sums
    }

    pub(crate) fn of(&self, value: Value) -> Option<Sum> {
        self.values[value]
    }

    pub(crate) fn of_operand(&self, operand: Operand) -> Option<Sum> {
        match operand.value() {
            Some(value) => self.of(value),
            None => is_zero(operand).then_some(Sum::constant(0)),
        }
    }

    pub(crate) fn terms(&self, base: Base) -> impl Iterator<Item = (&Atom, i64)> {
        self.bases.items[base].0.iter().map(|&(atom, factor)| (&self.atoms.items[atom].0, factor))
    }

    /// The terms of `base` that depend on a value defined in a block that `varies`.
    pub(crate) fn varying_terms(
        &self,
        base: Base,
        varies: impl Fn(BlockId) -> bool,
    ) -> impl Iterator<Item = (&Atom, i64)> {
        let terms =
            self.bases.items[base].0.iter().map(|&(id, factor)| (&self.atoms.items[id], factor));
        terms
            .filter(move |(atom, _)| atom.1.anchor.is_some_and(&varies))
            .map(|(atom, n)| (&atom.0, n))
    }

    /// The block below which `base` does not change; `None` if it never does.
    pub(crate) fn anchor(&self, base: Base) -> Option<BlockId> {
        self.bases.items[base].1.anchor
    }

    pub(crate) fn set_anchor(&mut self, base: Base, block: BlockId) {
        self.bases.items[base].1.anchor = Some(block);
    }

    pub(crate) fn symbol(&mut self, at: SymbolRef) -> Sum {
        self.atom(Atom::Symbol(at.symbol), Support::default()).plus(at.addend.into())
    }

    pub(crate) fn frame(&mut self, place: FramePlace) -> Sum {
        self.atom(Atom::Frame(place.area), Support::default()).plus(place.offset.into())
    }

    fn atom(&mut self, atom: Atom, support: Support) -> Sum {
        let atom = self.atoms.intern(atom, support);
        Sum { base: self.bases.intern(Terms::from_slice(&[(atom, 1)]), support), offset: 0 }
    }

    /// `a + factor * b`, unless that has too many terms.
    pub(crate) fn add(&mut self, flow: &Flow, a: Sum, factor: i64, b: Sum) -> Option<Sum> {
        let offset = a.offset.wrapping_add(b.offset.wrapping_mul(factor));
        if b.as_constant().is_some() {
            return Some(Sum { offset, ..a });
        }
        let mut terms = self.bases.items[a.base].0.clone();
        for &(atom, times) in &self.bases.items[b.base].0 {
            let times = times.wrapping_mul(factor);
            match terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(index) => terms[index].1 = terms[index].1.wrapping_add(times),
                Err(index) => terms.insert(index, (atom, times)),
            }
        }
        terms.retain(|term| term.1 != 0);
        let supports = terms.iter().map(|term| self.atoms.items[term.0].1);
        let support = supports.fold(Support::default(), |all, one| all.and(one, flow));
        (terms.len() <= MAX_TERMS).then(|| Sum { base: self.bases.intern(terms, support), offset })
    }

    /// The result of an instruction that is not linear, unless it nests too deeply.
    pub(crate) fn apply(
        &mut self,
        flow: &Flow,
        opcode: Opcode,
        inputs: &[Sum],
        imms: &[i64],
    ) -> Option<Sum> {
        let supports = inputs.iter().map(|input| self.bases.items[input.base].1);
        let mut support = supports.fold(Support::default(), |all, one| all.and(one, flow));
        support.depth += 1;
        let atom = Atom::Op(opcode, inputs.into(), imms.into());
        (support.depth <= MAX_DEPTH).then(|| self.atom(atom, support))
    }

    pub(crate) fn multiply(&mut self, flow: &Flow, a: Sum, b: Sum) -> Option<Sum> {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => self.add(flow, Sum::constant(0), factor, b),
            (_, Some(factor)) => self.add(flow, Sum::constant(0), factor, a),
            _ => self.apply(flow, Opcode::MUL_X, &[a, b], &[]),
        }
    }

    fn evaluate(&mut self, flow: &Flow, data: &InstData, result: Value) -> Option<Sum> {
        let opcode = match data.op {
            Op::Const(bits) => return Some(Sum::constant(bits as i64)),
            Op::Address => return Some(self.symbol(data.symbol?)),
            Op::FrameAddress(place) => return Some(self.frame(place)),
            Op::Copy | Op::Move => return self.of_operand(data.operands[1]),
            Op::Machine(opcode) => opcode,
            _ => return None,
        };
        let desc = opcode.desc();
        if let Some(target) = desc.target() {
            let is_address = matches!(target, Reloc::AddLo12 | Reloc::GotLo12 | Reloc::Adr21);
            return data.symbol.filter(|_| is_address).map(|at| self.symbol(at));
        }
        if let Some(effect) = desc.memory() {
            let position = usize::from(effect.base.filter(|_| effect.mode.writes_back())?);
            let is_moved_base = data.operands[position].value() == Some(result);
            return Some(
                self.input(data, position).filter(|_| is_moved_base)?.plus(*data.imms.first()?),
            );
        }
        let inputs =
            data.input_positions().map(|position| self.of_operand(data.operands[position]));
        let inputs: SmallVec<[Sum; 3]> = inputs.collect::<Option<_>>()?;
        self.linear(flow, opcode, &inputs, &data.imms).or_else(|| {
            let is_general = desc
                .regs()
                .iter()
                .all(|field| field.accepts(x(0)) && field.access() != Access::Modify);
            (desc.is_pure() && is_general).then(|| self.apply(flow, opcode, &inputs, &data.imms))?
        })
    }

    /// What the register field at `position` holds before the instruction.
    pub(crate) fn input(&self, data: &InstData, position: usize) -> Option<Sum> {
        self.of_operand(data.operands[input_position(data, position)])
    }

    fn linear(&mut self, flow: &Flow, opcode: Opcode, inputs: &[Sum], imms: &[i64]) -> Option<Sum> {
        const LSL: i64 = Shift::Lsl as i64;
        match (opcode, inputs, imms) {
            (Opcode::ADD_X_IMM | Opcode::ADDS_X_IMM, &[a], &[imm]) => Some(a.plus(imm)),
            (Opcode::SUB_X_IMM | Opcode::SUBS_X_IMM, &[a], &[imm]) => Some(a.plus(-imm)),
            (Opcode::ADD_X | Opcode::ADDS_X, &[a, b], _) => self.add(flow, a, 1, b),
            (Opcode::SUB_X | Opcode::SUBS_X, &[a, b], _) => self.add(flow, a, -1, b),
            (Opcode::ADD_X_SHIFT, &[a, b], &[LSL, bits]) => self.add(flow, a, 1 << bits, b),
            (Opcode::SUB_X_SHIFT, &[a, b], &[LSL, bits]) => self.add(flow, a, -1 << bits, b),
            (Opcode::LSL_X_IMM, &[a], &[bits]) => self.add(flow, Sum::constant(0), 1 << bits, a),
            (Opcode::MUL_X, &[a, b], _) => self.multiply(flow, a, b),
            (Opcode::MADD_X, &[a, b, c], _) => {
                let product = self.multiply(flow, a, b)?;
                self.add(flow, c, 1, product)
            }
            (Opcode::ADD_X_EXT, &[a, b], &[extend, bits]) => {
                let opcode = match Extend::from_imm(extend)? {
                    Extend::Uxtw => Opcode::UXTW,
                    Extend::Sxtw => Opcode::SXTW,
                    _ => return None,
                };
                let wide = self.apply(flow, opcode, &[b], &[])?;
                self.add(flow, a, 1 << bits, wide)
            }
            _ => None,
        }
    }
}

/// The operand that the register field at `position` is read from.
fn input_position(data: &InstData, position: usize) -> usize {
    match data.operands[position].constraint() {
        Constraint::Tied(input) => input.into(),
        _ => position,
    }
}
