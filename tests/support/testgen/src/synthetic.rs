//! Ordinary-looking functions with a few knobs, for benchmarks.

use regsplit_machine_ir::{Block, Function, Value};

use crate::{Dice, Sketch};

/// The description of an AArch64 function made of arithmetic, diamonds, loops and calls.
///
/// It is in SSA form, has no critical edges, and uses only plain and fixed operands, so that any
/// allocator can take it.
///
/// ```
/// use regsplit_testgen::Synthetic;
///
/// let function = Synthetic { insts: 500, pressure: 40, ..Synthetic::default() }.build();
/// assert!((500..600).contains(&function.inst_count()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Synthetic {
    /// About how many instructions it has.
    pub insts: usize,
    /// About how many integers are live at any point.
    pub pressure: usize,
    /// How deep its loops nest.
    pub loop_depth: usize,
    /// The percentage of its operations that are calls.
    pub call_percent: usize,
    /// Chooses among the functions that fit the description.
    pub seed: u64,
}

impl Default for Synthetic {
    fn default() -> Self {
        Self { insts: 1000, pressure: 16, loop_depth: 2, call_percent: 3, seed: 0 }
    }
}

/// A loop that has not ended yet.
struct OpenLoop {
    header: Block,
    /// The variables that it may assign.
    assigned: Vec<usize>,
}

struct Program {
    description: Synthetic,
    dice: Dice<'static>,
    sketch: Sketch,
    /// The current value of each variable.
    variables: Vec<Value>,
    loops: Vec<OpenLoop>,
}

impl Synthetic {
    /// Builds the function.
    pub fn build(self) -> Function {
        let mut sketch = Sketch::new();
        let [argument] = sketch.arguments();
        let variables = (0..self.pressure.max(1)).map(|_| sketch.op(&[argument])).collect();
        let dice = Dice::from_seed(self.seed);
        let mut program = Program { description: self, dice, sketch, variables, loops: Vec::new() };
        while program.sketch.inst_count() + self.pressure < self.insts {
            match program.dice.below(10) {
                0..3 if program.loops.len() < self.loop_depth => program.open_loop(),
                3..5 => program.close_loop(),
                5..7 => program.diamond(),
                _ => program.operations(&program.assignable()),
            }
        }
        while !program.loops.is_empty() {
            program.close_loop();
        }
        let Program { mut sketch, variables, .. } = program;
        sketch.read_each(&variables);
        sketch.ret(&variables[..1]);
        sketch.finish()
    }
}

impl Program {
    fn assignable(&self) -> Vec<usize> {
        let innermost = self.loops.last().map(|open| open.assigned.clone());
        innermost.unwrap_or_else(|| (0..self.variables.len()).collect())
    }

    /// At most `count` of the variables that may be assigned here.
    fn some_assignable(&mut self, count: usize) -> Vec<usize> {
        let mut variables = self.assignable();
        self.dice.shuffle(&mut variables);
        variables.truncate(count);
        variables
    }

    fn any_value(&mut self) -> Value {
        self.variables[self.dice.below(self.variables.len())]
    }

    fn values_of(&self, variables: &[usize]) -> Vec<Value> {
        variables.iter().map(|&variable| self.variables[variable]).collect()
    }

    fn receive(&mut self, variables: &[usize]) {
        for (&variable, param) in variables.iter().zip(self.sketch.params(variables.len())) {
            self.variables[variable] = param;
        }
    }

    /// Updates some of `targets`, each through a temporary.
    fn operations(&mut self, targets: &[usize]) {
        for _ in 0..self.dice.within(1..=4) {
            let target = targets[self.dice.below(targets.len())];
            let mut value = self.variables[target];
            for _ in 0..2 {
                let inputs = [value, self.any_value()];
                let is_call = self.dice.chance(self.description.call_percent);
                value = if is_call { self.sketch.call(&inputs) } else { self.sketch.op(&inputs) };
            }
            self.variables[target] = value;
        }
    }

    fn diamond(&mut self) {
        let (assigned, condition) = (self.some_assignable(2), self.any_value());
        let (join, before) = (self.sketch.ahead(3), self.variables.clone());
        self.sketch.fork(condition);
        for _ in 0..2 {
            self.variables.clone_from(&before);
            self.operations(&assigned);
            self.sketch.jump(join, &self.values_of(&assigned));
        }
        self.receive(&assigned);
    }

    fn open_loop(&mut self) {
        let count = self.dice.within(2..=8);
        let (header, assigned) = (self.sketch.ahead(1), self.some_assignable(count));
        self.sketch.jump(header, &self.values_of(&assigned));
        self.receive(&assigned);
        self.operations(&assigned);
        self.loops.push(OpenLoop { header, assigned });
    }

    fn close_loop(&mut self) {
        if let Some(OpenLoop { header, assigned }) = self.loops.pop() {
            let args = self.values_of(&assigned);
            self.sketch.repeat(args[0], header, &args);
        }
    }
}
