//! Generates toy programs on integers. Each piece is written twice, as text and as a closure that
//! gives its meaning, so the expected result owes nothing to the front end.

use std::rc::Rc;

use regsplit_testgen::Dice;

/// A multiply-add and a jump table take this many registers.
pub(super) const MIN_REGS: usize = 3;
/// It takes nothing, and returns a digest of the other functions' results and of memory.
pub(super) const ENTRY: &str = "digest";

/// The global array has twice this many elements, so any index below it fits any tail.
const WINDOW: usize = 8;
const MAX_DEPTH: usize = 3;
const CONSTANTS: [i64; 10] = [0, 1, 2, 3, 8, -1, 63, 4096, -4097, 0x1234_5678_9abc];

type Operator = (&'static str, fn(i64, i64) -> i64);

const ARITHMETIC: [Operator; 10] = [
    ("+", i64::wrapping_add),
    ("+", i64::wrapping_add),
    ("-", i64::wrapping_sub),
    ("*", i64::wrapping_mul),
    ("/", |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
    ("%", |a, b| if b == 0 { a } else { a.wrapping_rem(b) }),
    ("&", |a, b| a & b),
    ("^", |a, b| a ^ b),
    ("<<", |a, b| a << (b & 63)),
    (">>", |a, b| a >> (b & 63)),
];
const COMPARISONS: [Operator; 4] = [
    ("<", |a, b| (a < b).into()),
    (">=", |a, b| (a >= b).into()),
    ("==", |a, b| (a == b).into()),
    ("!=", |a, b| (a != b).into()),
];

#[derive(Default)]
struct State {
    /// The array `all`, and then the scalar `global`.
    memory: [i64; 2 * WINDOW + 1],
    variables: Vec<i64>,
    /// Where the parameter `part` starts in `all`.
    part: usize,
    steps_left: u64,
}

/// How a piece ended, if not by reaching its end.
enum Exit {
    Break,
    Continue,
    Return(i64),
    OutOfSteps,
}

type Meaning = Rc<dyn Fn(&mut State) -> Result<i64, Exit>>;

/// An expression or a statement, whose value is then 0.
struct Piece(String, Meaning);

fn piece(text: String, meaning: impl Fn(&mut State) -> Result<i64, Exit> + 'static) -> Piece {
    Piece(text, Rc::new(meaning))
}

/// A program, and the result of [`ENTRY`] unless that takes more than `steps` statements.
pub(super) fn generate(dice: &mut Dice, steps: u64) -> (String, Option<i64>) {
    let mut source = format!("var all: [int; {}];\nvar global = 0;\n", 2 * WINDOW);
    let mut writer =
        Writer { dice, functions: Vec::new(), mutable: Vec::new(), loops: 0, budget: 0 };
    for _ in 0..writer.dice.within(1..=3) {
        source += &writer.function();
    }
    writer.mutable.clear();
    let Piece(call, meaning) = writer.call(writer.functions.len() - 1, 0);
    source += &format!(
        "fn {ENTRY}() -> int {{\nlet part = all;\nvar sum = {call};\n\
         for i in 0..len(all) {{ sum = 31 * sum + all[i]; }}\nreturn 31 * sum + global;\n}}\n"
    );
    let mut state = State { steps_left: steps, ..State::default() };
    let mix = |sum: i64, &next: &i64| sum.wrapping_mul(31).wrapping_add(next);
    let result = meaning(&mut state).ok().map(|result| state.memory.iter().fold(result, mix));
    (source, result)
}

struct Writer<'a, 'd> {
    dice: &'a mut Dice<'d>,
    /// The number of integer parameters and the body of each function so far.
    functions: Vec<(usize, Meaning)>,
    /// For each variable in scope, whether it can be assigned.
    mutable: Vec<bool>,
    loops: usize,
    budget: usize,
}

/// Expressions.
impl Writer<'_, '_> {
    fn expr(&mut self, depth: usize) -> Piece {
        match self.dice.below(if depth == 0 { 4 } else { 12 }) {
            1..=3 if !self.mutable.is_empty() => {
                let n = self.dice.below(self.mutable.len());
                piece(format!("v{n}"), move |state| Ok(state.variables[n]))
            }
            0..=3 => {
                let number = self.dice.one_of(CONSTANTS);
                piece(format!("({number})"), move |_| Ok(number))
            }
            4 | 5 => {
                let Piece(text, place) = self.place(depth - 1);
                piece(text, move |state| place(state).map(|at| state.memory[at as usize]))
            }
            6 if self.dice.chance(30) && !self.functions.is_empty() => {
                let function = self.dice.below(self.functions.len());
                self.call(function, depth - 1)
            }
            6 => {
                let Piece(text, truth) = self.condition(depth - 1);
                Piece(format!("({text} as int)"), truth)
            }
            _ => {
                let operator = self.dice.one_of(ARITHMETIC);
                self.binary(operator, depth - 1)
            }
        }
    }

    fn binary(&mut self, (symbol, apply): Operator, depth: usize) -> Piece {
        let (Piece(a, left), Piece(b, right)) = (self.expr(depth), self.expr(depth));
        piece(format!("({a} {symbol} {b})"), move |state| Ok(apply(left(state)?, right(state)?)))
    }

    fn masked(&mut self, mask: i64, depth: usize) -> Piece {
        let Piece(text, value) = self.expr(depth);
        piece(format!("({text} & {mask})"), move |state| Ok(value(state)? & mask))
    }

    fn condition(&mut self, depth: usize) -> Piece {
        if depth == 0 || self.dice.chance(60) {
            let operator = self.dice.one_of(COMPARISONS);
            return self.binary(operator, depth);
        }
        let (Piece(a, left), Piece(b, right)) =
            (self.condition(depth - 1), self.condition(depth - 1));
        if self.dice.chance(50) {
            piece(format!("({a} && {b})"), move |state| {
                Ok((left(state)? == 1 && right(state)? == 1).into())
            })
        } else {
            piece(format!("(!{a} || {b})"), move |state| {
                Ok((left(state)? == 0 || right(state)? == 1).into())
            })
        }
    }

    /// A place in memory, whose value is its position there.
    fn place(&mut self, depth: usize) -> Piece {
        if self.dice.chance(25) {
            return piece("global".into(), |_| Ok(2 * WINDOW as i64));
        }
        let (Piece(a, left), Piece(b, right)) = (self.masked(3, depth), self.masked(3, 0));
        let (array, scale) = self.dice.one_of([("all", 0), ("part", 1)]);
        piece(format!("{array}[{a} + {b}]"), move |state| {
            Ok(left(state)? + right(state)? + scale * state.part as i64)
        })
    }

    fn call(&mut self, function: usize, depth: usize) -> Piece {
        let (params, body) = self.functions[function].clone();
        let Piece(start_text, start) = self.masked(WINDOW as i64 - 1, 0);
        let args = Vec::from_iter((0..params).map(|_| self.expr(depth.min(1))));
        let list = String::from_iter(args.iter().map(|Piece(text, _)| format!(", {text}")));
        piece(format!("f{function}(all[{start_text}..]{list})"), move |state| {
            let part = start(state)? as usize;
            let variables =
                args.iter().map(|Piece(_, arg)| arg(state)).collect::<Result<_, _>>()?;
            let caller = (std::mem::replace(&mut state.variables, variables), state.part);
            state.part = part;
            let outcome = body(state);
            (state.variables, state.part) = caller;
            if let Err(Exit::Return(result)) = outcome { Ok(result) } else { outcome }
        })
    }
}

/// Statements.
impl Writer<'_, '_> {
    fn function(&mut self) -> String {
        let params = self.dice.one_of([1, 2, 4, 11]);
        (self.mutable, self.budget) = (vec![true; params], self.dice.within(1..=40));
        let Piece(text, body) = self.block(0);
        let all = Vec::from_iter((0..params).map(|n| format!("v{n}"))).join(" + ");
        let list = String::from_iter((0..params).map(|n| format!(", var v{n}: int")));
        let sum = |state: &State| state.variables.iter().fold(0, |sum, &v| v.wrapping_add(sum));
        let number = self.functions.len();
        self.functions.push((params, Rc::new(move |state| body(state).map(|_| sum(state)))));
        format!("fn f{number}(var part: [int]{list}) -> int {{\nif true {text}return {all};\n}}\n")
    }

    fn block(&mut self, depth: usize) -> Piece {
        let outer = self.mutable.len();
        let count = if depth == 0 { self.budget } else { self.dice.below(5) };
        let stmts = Vec::from_iter((0..count).map_while(|_| self.stmt(depth)));
        self.mutable.truncate(outer);
        let text = String::from_iter(stmts.iter().map(|Piece(text, _)| text.as_str()));
        piece(format!("{{\n{text}}}\n"), move |state| {
            state.steps_left =
                state.steps_left.checked_sub(1 + count as u64).ok_or(Exit::OutOfSteps)?;
            let outcome = stmts.iter().try_fold(0, |_, Piece(_, stmt)| stmt(state));
            state.variables.truncate(outer);
            outcome
        })
    }

    fn stmt(&mut self, depth: usize) -> Option<Piece> {
        self.budget = self.budget.checked_sub(1)?;
        Some(match self.dice.below(if depth < MAX_DEPTH { 13 } else { 8 }) {
            0..=4 => self.assignment(),
            5 | 6 => self.store(),
            7 if depth > 0 => self.exit(),
            7..=9 => self.if_stmt(depth + 1),
            10 => self.match_stmt(depth + 1),
            _ => self.repeat(depth + 1),
        })
    }

    fn assignment(&mut self) -> Piece {
        let Piece(text, value) = self.expr(3);
        let n = self.dice.below(self.mutable.len());
        if self.mutable[n] && self.dice.chance(70) {
            return piece(format!("v{n} = {text};\n"), move |state| {
                value(state).inspect(|&value| state.variables[n] = value)
            });
        }
        self.mutable.push(true);
        piece(format!("var v{} = {text};\n", self.mutable.len() - 1), move |state| {
            value(state).inspect(|&value| state.variables.push(value))
        })
    }

    fn store(&mut self) -> Piece {
        let (Piece(target, place), Piece(text, value)) = (self.place(1), self.expr(2));
        let plain: Operator = ("", |_, new| new);
        let (symbol, apply) = self.dice.one_of([plain, ARITHMETIC[0], ARITHMETIC[2]]);
        piece(format!("{target} {symbol}= {text};\n"), move |state| {
            let at = place(state)? as usize;
            let old = state.memory[at];
            value(state).inspect(|&value| state.memory[at] = apply(old, value))
        })
    }

    fn exit(&mut self) -> Piece {
        match self.dice.below(if self.loops > 0 { 5 } else { 1 }) {
            0 => {
                let Piece(text, value) = self.expr(1);
                piece(format!("return {text};\n"), move |state| Err(Exit::Return(value(state)?)))
            }
            1 | 2 => piece("break;\n".into(), |_| Err(Exit::Break)),
            _ => piece("continue;\n".into(), |_| Err(Exit::Continue)),
        }
    }

    fn if_stmt(&mut self, depth: usize) -> Piece {
        let (Piece(test, truth), Piece(then_text, then)) = (self.condition(2), self.block(depth));
        let (word, Piece(else_text, otherwise)) = match self.dice.below(4) {
            0 | 1 => ("", piece(String::new(), |_| Ok(0))),
            2 => ("else ", self.block(depth)),
            _ => ("else ", self.if_stmt(depth)),
        };
        piece(format!("if {test} {then_text}{word}{else_text}"), move |state| {
            if truth(state)? == 1 { then(state) } else { otherwise(state) }
        })
    }

    fn match_stmt(&mut self, depth: usize) -> Piece {
        let Piece(subject_text, subject) = self.masked(7, 1);
        let cases = Vec::from_iter((0..8).filter(|_| self.dice.chance(50)));
        let arms = Vec::from_iter(cases.into_iter().map(|case| (case, self.block(depth))));
        let text = String::from_iter(arms.iter().map(|(case, arm)| format!("{case} => {}", arm.0)));
        let Piece(else_text, otherwise) = self.block(depth);
        piece(format!("match {subject_text} {{\n{text}_ => {else_text}}}\n"), move |state| {
            let subject = subject(state)?;
            let arm = arms.iter().find(|&&(case, _)| case == subject);
            arm.map_or(&otherwise, |(_, Piece(_, arm))| arm)(state)
        })
    }

    /// A `for`, or the `while` that does the same.
    fn repeat(&mut self, depth: usize) -> Piece {
        let (Piece(from, start), Piece(to, end)) = (self.masked(1, 0), self.masked(7, 1));
        let n = self.mutable.len();
        self.mutable.push(false);
        self.loops += 1;
        let Piece(text, body) = self.block(depth);
        self.loops -= 1;
        self.mutable.pop();
        let text = if self.dice.chance(60) {
            format!("for v{n} in {from}..{to} {text}")
        } else {
            let step = format!("let v{n} = next; next += 1;");
            format!(
                "var next = {from}; let end = {to};\nwhile next < end {{ {step}\nif true {text}}}\n"
            )
        };
        piece(text, move |state| {
            for count in start(state)?..end(state)? {
                state.variables.push(count);
                let outcome = body(state);
                state.variables.pop();
                match outcome {
                    Ok(_) | Err(Exit::Continue) => {}
                    Err(Exit::Break) => break,
                    Err(exit) => return Err(exit),
                }
            }
            Ok(0)
        })
    }
}
