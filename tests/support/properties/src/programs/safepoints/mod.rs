//! Programs over integers and linked objects, with calls, polls and guards that record state.

mod evaluate;
mod lower;
mod run;

use regsplit_testgen::Dice;

/// With this many registers in a bank, every instruction has room for its operands.
pub(super) const MIN_REGS: usize = 3;
/// Each object is an integer and a reference. At the start, object `n` has `n` and the next object.
const OBJECT_COUNT: u64 = 7;
const OBJECT_BYTES: u64 = 16;
/// How far a derived pointer is from its base: outside the heap, so that only its base can move it.
const DERIVED_OFFSET: i64 = 1 << 20;
/// What a function returns after a guard has failed.
const GUARD_RESULT: u64 = 0x600d;
const MAX_DEPTH: usize = 3;

/// An entry of a state table. The numbers are those of variables.
#[derive(Clone, Copy, Debug)]
enum Recorded {
    Int(usize),
    /// The low half of an integer, in a W register.
    Narrow(usize),
    /// An integer in both halves of a vector.
    Vector(usize),
    /// The runtime logs the integer in its object.
    Reference(usize),
    Derived(usize),
    Constant(u64),
}

/// A site's tag: the position of its state table in [`Program::states`].
type Tag = usize;

/// Where a statement has two variables, the first is written.
#[derive(Clone, Debug)]
enum Statement {
    Mix(usize, usize),
    LoadInt(usize, usize),
    StoreInt(usize, usize),
    CopyReference(usize, usize),
    Follow(usize, usize),
    Link(usize, usize),
    Derive(usize, usize),
    LoadDerived(usize, usize),
    /// Calls the runtime, which gives this reference back.
    Runtime(usize, Tag),
    /// Calls a function that changes nothing and does not collect, under `preserve_most` or not.
    Leaf(bool),
    /// Passes an integer and a reference to the previous function, whose result is mixed in.
    Call(usize, usize, Tag),
    /// Polls if this integer is odd.
    Poll(usize, Tag),
    /// Leaves if this integer's low four bits are zero.
    Guard(usize, Tag),
    If(usize, Vec<Statement>, Vec<Statement>),
    Repeat(u64, Vec<Statement>),
}

/// It takes an integer and a reference, and returns a hash of its variables.
#[derive(Clone, Debug)]
struct Function {
    /// How many variables of each kind it has.
    variables: usize,
    body: Vec<Statement>,
}

/// The last function is the first to run.
#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    functions: Vec<Function>,
    states: Vec<Vec<Recorded>>,
}

/// What can be seen of a run.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Trace {
    /// For each time that the runtime ran, each frame's tag and state values, the innermost first.
    log: Vec<(Tag, Vec<u128>)>,
    result: u64,
}

impl Program {
    pub(super) fn generate(dice: &mut Dice) -> Self {
        let mut program = Self::default();
        for _ in 0..dice.within(1..=3) {
            let variables = dice.one_of([1, 2, 4, 8, 20]);
            let body = program.statements(dice, variables, 0);
            program.functions.push(Function { variables, body });
        }
        program
    }

    fn statements(&mut self, dice: &mut Dice, variables: usize, depth: usize) -> Vec<Statement> {
        (0..dice.within(1..=12 / (depth + 1)))
            .map(|_| self.statement(dice, variables, depth))
            .collect()
    }

    fn statement(&mut self, dice: &mut Dice, variables: usize, depth: usize) -> Statement {
        let (a, b) = (dice.below(variables), dice.below(variables));
        match dice.below(if depth < MAX_DEPTH { 19 } else { 16 }) {
            0 | 1 => Statement::Mix(a, b),
            2 => Statement::LoadInt(a, b),
            3 => Statement::StoreInt(a, b),
            4 => Statement::CopyReference(a, b),
            5 => Statement::Follow(a, b),
            6 => Statement::Link(a, b),
            7 => Statement::Derive(a, b),
            8 => Statement::LoadDerived(a, b),
            9 => Statement::Leaf(dice.chance(50)),
            10 | 11 if !self.functions.is_empty() => {
                Statement::Call(a, b, self.state(dice, variables))
            }
            10..=12 => Statement::Runtime(a, self.state(dice, variables)),
            13 | 14 => Statement::Poll(a, self.state(dice, variables)),
            15 => Statement::Guard(a, self.state(dice, variables)),
            16 => Statement::If(
                a,
                self.statements(dice, variables, depth + 1),
                self.statements(dice, variables, depth + 1),
            ),
            _ => Statement::Repeat(
                dice.within(1..=3) as u64,
                self.statements(dice, variables, depth + 1),
            ),
        }
    }

    fn state(&mut self, dice: &mut Dice, variables: usize) -> Tag {
        use Recorded::{Constant, Derived, Int, Narrow, Reference, Vector};
        let state = (0..dice.one_of([0, 2, 6, 40])).map(|_| {
            let n = dice.below(variables);
            let constant = Constant((n as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            dice.one_of([
                Int(n),
                Int(n),
                Narrow(n),
                Vector(n),
                Reference(n),
                Reference(n),
                Derived(n),
                constant,
            ])
        });
        self.states.push(state.collect());
        self.states.len() - 1
    }
}
