//! Integer values as sums of multiples of atoms, so that equal addresses look equal.

use std::hash::BuildHasher;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use hashbrown::{DefaultHashBuilder, HashTable};
use regsplit_machine_ir::aarch64::{Extend, Opcode, Reloc, Shift, x};
use regsplit_machine_ir::editable::{
    BlockId, Body, FrameArea, FramePlace, InstData, Op, Symbol, SymbolRef,
};
use regsplit_machine_ir::{Access, Bank, Constraint, Operand, Value};
use smallvec::SmallVec;

use crate::Flow;
use crate::tables::{KEPT_ENTRIES, refill};
use crate::values::{Origin, ValueGraph, is_zero};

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

type Term = (AtomId, i64);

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

#[derive(Clone, Debug)]
struct AtomData {
    atom: Atom,
    support: Support,
    /// The base that is this atom alone.
    alone: Base,
}

#[derive(Clone, Debug, Default)]
struct BaseData {
    /// Its stretch of [`Sums::terms`].
    terms: Range<usize>,
    support: Support,
}

/// The sums of stable integer values. Of a 32-bit value, only the low half is meant.
///
/// A sum is found on first need, since most values have no part in an address. Equal atoms and
/// equal bases are stored once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sums {
    atoms: PrimaryMap<AtomId, AtomData>,
    bases: PrimaryMap<Base, BaseData>,
    terms: Vec<Term>,
    /// The atoms but for values, with their hashes.
    atom_index: HashTable<(u64, AtomId)>,
    /// The bases but for lone atoms, with their hashes.
    base_index: HashTable<(u64, Base)>,
    hasher: DefaultHashBuilder,
    values: SecondaryMap<Value, Option<Sum>>,
    /// Values that wait for the sums of their inputs.
    open: Vec<Value>,
}

impl Sums {
    /// Forgets everything, to start on `body`.
    pub(crate) fn reset(&mut self, body: &Body) {
        self.atoms.clear();
        self.bases.clear();
        self.bases.push(BaseData::default());
        self.terms.clear();
        self.atom_index.clear();
        self.atom_index.shrink_to(KEPT_ENTRIES, |it| it.0);
        self.base_index.clear();
        self.base_index.shrink_to(KEPT_ENTRIES, |it| it.0);
        refill(&mut self.values, body.values().len());
    }

    /// Whether anything that has been found may depend on how `value` is defined.
    pub(crate) fn has_looked_at(&self, value: Value) -> bool {
        self.values[value].is_some()
    }

    /// The sum of `value`, if that is a stable integer.
    #[inline]
    pub(crate) fn of(&mut self, graph: ValueGraph, value: Value) -> Option<Sum> {
        self.values[value].or_else(|| self.find(graph, value))
    }

    fn find(&mut self, graph: ValueGraph, value: Value) -> Option<Sum> {
        let ValueGraph { body, flow, origins } = graph;
        let is_missing = |sums: &Self, value: Value| {
            sums.values[value].is_none() && origins.is_stable(value) && {
                let info = body.reg_file.class(body.class(value));
                (info.bank, info.lanes) == (Bank::INT, 1)
            }
        };
        let mut next = Some(value).filter(|&value| is_missing(self, value));
        while let Some(value) = next {
            let mut sum = None;
            if let Origin::Inst(inst) = origins.of(value) {
                let data = &body[inst];
                let operands = if depends_on_inputs(data) { &data.operands[..] } else { &[] };
                let reads = operands.iter().filter(|operand| operand.access().reads());
                let mut inputs = reads.filter_map(|operand| operand.value());
                if let Some(input) = inputs.find(|&input| is_missing(self, input)) {
                    self.open.push(value);
                    next = Some(input);
                    continue;
                }
                sum = self.evaluate(flow, data, value);
            }
            let support = Support { anchor: origins.block(body, value), depth: 0 };
            self.values[value] = sum.or_else(|| Some(self.new_atom(Atom::Value(value), support)));
            next = self.open.pop();
        }
        self.values[value]
    }

    pub(crate) fn of_operand(&mut self, graph: ValueGraph, operand: Operand) -> Option<Sum> {
        operand.value().map_or(self.known(operand), |value| self.of(graph, value))
    }

    /// The sum of an operand whose value has been looked at.
    fn known(&self, operand: Operand) -> Option<Sum> {
        match operand.value() {
            Some(value) => self.values[value],
            None => is_zero(operand).then_some(Sum::ZERO),
        }
    }

    fn atoms_of(&self, base: Base) -> impl ExactSizeIterator<Item = (&AtomData, i64)> {
        self.terms[self.bases[base].terms.clone()].iter().map(|&(id, n)| (&self.atoms[id], n))
    }

    pub(crate) fn terms(&self, base: Base) -> impl ExactSizeIterator<Item = (&Atom, i64)> {
        self.atoms_of(base).map(|(data, factor)| (&data.atom, factor))
    }

    /// The terms of `base` that depend on a value defined in a block that `varies`.
    pub(crate) fn varying_terms(
        &self,
        base: Base,
        varies: impl Fn(BlockId) -> bool,
    ) -> impl Iterator<Item = (&Atom, i64)> {
        (self.atoms_of(base))
            .filter(move |(data, _)| data.support.anchor.is_some_and(&varies))
            .map(|(data, factor)| (&data.atom, factor))
    }

    /// The block below which `base` does not change; `None` if it never does.
    pub(crate) fn anchor(&self, base: Base) -> Option<BlockId> {
        self.bases[base].support.anchor
    }

    pub(crate) fn set_anchor(&mut self, base: Base, block: BlockId) {
        self.bases[base].support.anchor = Some(block);
    }

    pub(crate) fn symbol(&mut self, at: SymbolRef) -> Sum {
        self.atom(Atom::Symbol(at.symbol), Support::default()).plus(at.addend.into())
    }

    pub(crate) fn frame(&mut self, place: FramePlace) -> Sum {
        self.atom(Atom::Frame(place.area), Support::default()).plus(place.offset.into())
    }

    fn atom(&mut self, atom: Atom, support: Support) -> Sum {
        let hash = self.hasher.hash_one(&atom);
        if let Some(&(_, id)) = self.atom_index.find(hash, |it| self.atoms[it.1].atom == atom) {
            return Sum { base: self.atoms[id].alone, offset: 0 };
        }
        self.atom_index.insert_unique(hash, (hash, self.atoms.next_key()), |it| it.0);
        self.new_atom(atom, support)
    }

    fn new_atom(&mut self, atom: Atom, support: Support) -> Sum {
        let terms = self.terms.len()..self.terms.len() + 1;
        let alone = self.bases.push(BaseData { terms, support });
        self.terms.push((self.atoms.push(AtomData { atom, support, alone }), 1));
        Sum { base: alone, offset: 0 }
    }

    fn base(&mut self, flow: &Flow, terms: &[Term]) -> Base {
        match *terms {
            [] => return Sum::ZERO.base,
            [(atom, 1)] => return self.atoms[atom].alone,
            _ => {}
        }
        let hash = self.hasher.hash_one(terms);
        let is_equal = |it: &(u64, Base)| self.terms[self.bases[it.1].terms.clone()] == *terms;
        if let Some(&(_, base)) = self.base_index.find(hash, is_equal) {
            return base;
        }
        let supports = terms.iter().map(|term| self.atoms[term.0].support);
        let support = supports.fold(Support::default(), |all, one| all.and(one, flow));
        let start = self.terms.len();
        self.terms.extend_from_slice(terms);
        let base = self.bases.push(BaseData { terms: start..self.terms.len(), support });
        self.base_index.insert_unique(hash, (hash, base), |it| it.0);
        base
    }

    /// `a + factor * b`, unless that has too many terms.
    pub(crate) fn add(&mut self, flow: &Flow, a: Sum, factor: i64, b: Sum) -> Option<Sum> {
        let offset = a.offset.wrapping_add(b.offset.wrapping_mul(factor));
        if b.as_constant().is_some() {
            return Some(Sum { offset, ..a });
        }
        let [mut left, right] = [a, b].map(|sum| &self.terms[self.bases[sum.base].terms.clone()]);
        let (mut terms, mut count) = ([(AtomId(0), 0); 2 * MAX_TERMS], 0);
        let mut push = |term| {
            terms[count] = term;
            count += 1;
        };
        for &(atom, times) in right {
            let mut times = times.wrapping_mul(factor);
            while let Some((&term, rest)) = left.split_first().filter(|it| it.0.0 <= atom) {
                if term.0 == atom {
                    times = times.wrapping_add(term.1)
                } else {
                    push(term)
                }
                left = rest;
            }
            if times != 0 {
                push((atom, times));
            }
        }
        left.iter().for_each(|&term| push(term));
        (count <= MAX_TERMS).then(|| Sum { base: self.base(flow, &terms[..count]), offset })
    }

    /// The result of an instruction that is not linear, unless it nests too deeply.
    pub(crate) fn apply(
        &mut self,
        flow: &Flow,
        opcode: Opcode,
        inputs: &[Sum],
        imms: &[i64],
    ) -> Option<Sum> {
        let supports = inputs.iter().map(|input| self.bases[input.base].support);
        let mut support = supports.fold(Support::default(), |all, one| all.and(one, flow));
        support.depth += 1;
        let atom = Atom::Op(opcode, SmallVec::from_slice(inputs), SmallVec::from_slice(imms));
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
            Op::Copy | Op::Move => return self.known(data.operands[1]),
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
            let before = self.known(input(data, position)).filter(|_| is_moved_base)?;
            return Some(before.plus(*data.imms.first()?));
        }
        let mut inputs = SmallVec::<[Sum; 3]>::new();
        for position in data.input_positions() {
            inputs.push(self.known(data.operands[position])?);
        }
        self.linear(flow, opcode, &inputs, &data.imms).or_else(|| {
            let is_general = desc
                .regs()
                .iter()
                .all(|field| field.accepts(x(0)) && field.access() != Access::Modify);
            (desc.is_pure() && is_general).then(|| self.apply(flow, opcode, &inputs, &data.imms))?
        })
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

/// Whether [`Sums::evaluate`] may look at what `data` reads.
fn depends_on_inputs(data: &InstData) -> bool {
    match data.op {
        Op::Machine(opcode) => opcode.desc().memory().is_none_or(|it| it.mode.writes_back()),
        _ => matches!(data.op, Op::Copy | Op::Move),
    }
}

/// The operand that the register field at `position` is read from.
pub(super) fn input(data: &InstData, position: usize) -> Operand {
    match data.operands[position].constraint() {
        Constraint::Tied(input) => data.operands[usize::from(input)],
        _ => data.operands[position],
    }
}
