//! Copy propagation and dead-code elimination, through block parameters too.
//!
//! One walk lists what each value is computed from, and the rest works on those lists. Marking looks
//! through copies, so one whose readers can all turn to its source is never marked.

use std::iter::successors;
use std::mem;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstData, InstId, Op};

use super::origins::Origins;
use crate::Flow;
use crate::tables::refill;

/// How often parameters are looked at. Each round sees through one more level of nested loops
/// that pass a value around unchanged; a parameter that is missed only hides an invariant.
const ROUNDS: usize = 6;

#[derive(Clone, Copy, Default)]
struct Info {
    /// An earlier value for which this is another name.
    synonym: PackedOption<Value>,
    /// The last of the inputs of its pure instruction, or of the arguments of a parameter.
    last_input: Link,
    /// Whether it is the result of a pure instruction, or a parameter, that nothing needs so far.
    is_dead: bool,
}

/// A position among the inputs plus 1, or 0 for none.
type Link = u32;

#[derive(Clone, Copy)]
struct Input {
    value: Value,
    /// The instruction that has it as an operand; `None` for an argument.
    reader: PackedOption<InstId>,
    /// The previous one in its list.
    earlier: Link,
}

#[derive(Default)]
pub(crate) struct Simplifier {
    values: SecondaryMap<Value, Info>,
    inputs: Vec<Input>,
    /// The stable parameters, with dominators first.
    params: Vec<Value>,
    /// The instructions that go unless their result is needed.
    pure: Vec<(InstId, Value)>,
    /// The instructions that pass arguments.
    branches: Vec<InstId>,
    /// The lists of inputs that are needed, but have not been marked.
    open: Vec<Link>,
    /// The values that have a synonym.
    replaced: Vec<Value>,
}

impl Simplifier {
    /// Makes the readers of a copy, or of a parameter that always gets one value, read that value.
    /// Then removes the pure instructions and the parameters that nothing needs. Returns the values
    /// replaced.
    pub(crate) fn run(&mut self, body: &mut Body, flow: &Flow, origins: &mut Origins) -> &[Value] {
        self.gather(body, flow, origins);
        (0..ROUNDS).all(|_| self.replace_params(body, origins));
        self.mark(body);
        let dead = self.pure.iter().filter(|&&(_, result)| self.values[result].is_dead);
        dead.for_each(|&(inst, _)| body.remove(inst));
        if !self.replaced.is_empty() {
            self.rewrite_operands(body);
        }
        if !self.replaced.is_empty() || self.params.iter().any(|&it| self.values[it].is_dead) {
            self.rewrite_edges(body);
            self.remove_params(body, flow, origins);
        }
        &self.replaced
    }

    fn gather(&mut self, body: &Body, flow: &Flow, origins: &Origins) {
        refill(&mut self.values, body.values().len());
        self.inputs.clear();
        self.params.clear();
        self.pure.clear();
        self.branches.clear();
        self.replaced.clear();
        self.inputs.reserve(2 * body.inst_id_count());
        self.pure.reserve(body.inst_id_count());
        // The inputs of all that stays, whatever its result.
        let mut needed = 0;
        for block in flow.preorder() {
            for &param in body[block].params.iter().filter(|&&param| origins.is_stable(param)) {
                self.values[param].is_dead = true;
                self.params.push(param);
            }
            for inst in body.insts(block) {
                let data = &body[inst];
                match data.operands.first().and_then(|result| result.value()) {
                    Some(result) if origins.is_pure(data) => {
                        let last_input = self.list_operands(inst, data, 0);
                        self.values[result] = Info { last_input, is_dead: true, ..Info::default() };
                        self.pure.push((inst, result));
                        if let (Op::Copy, [_, from]) = (&data.op, &data.operands[..])
                            && let Some(from) = from.value()
                        {
                            self.replace(body, origins, result, self.resolve(from));
                        }
                    }
                    _ => needed = self.list_operands(inst, data, needed),
                }
                for edge in data.edges.iter().filter(|edge| !edge.args.is_empty()) {
                    if self.branches.last() != Some(&inst) {
                        self.branches.push(inst);
                    }
                    for (&param, &arg) in body[edge.target].params.iter().zip(&edge.args) {
                        let is_stable = origins.is_stable(param);
                        let last = if is_stable {
                            &mut self.values[param].last_input
                        } else {
                            &mut needed
                        };
                        self.inputs.push(Input { value: arg, reader: None.into(), earlier: *last });
                        *last = self.inputs.len() as Link;
                    }
                }
            }
        }
        self.open.push(needed);
    }

    /// Adds what `inst` reads to the list that ends at `last`, and returns the new end.
    #[inline(always)]
    fn list_operands(&mut self, inst: InstId, data: &InstData, mut last: Link) -> Link {
        for operand in &data.operands {
            if let Some(value) = operand.value().filter(|_| !operand.access().writes()) {
                self.inputs.push(Input { value, reader: inst.into(), earlier: last });
                last = self.inputs.len() as Link;
            }
        }
        last
    }

    fn input(&self, link: Link) -> Option<Input> {
        self.inputs.get((link as usize).wrapping_sub(1)).copied()
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Some(earlier) = self.values[value].synonym.expand() {
            value = earlier;
        }
        value
    }

    fn replace(&mut self, body: &Body, origins: &Origins, value: Value, earlier: Value) {
        if origins.is_stable(earlier) && body.class(earlier) == body.class(value) {
            self.values[value].synonym = earlier.into();
            self.replaced.push(value);
        }
    }

    /// Says whether any parameter was found to get only one value.
    fn replace_params(&mut self, body: &Body, origins: &Origins) -> bool {
        let before = self.replaced.len();
        for index in 0..self.params.len() {
            let param = self.params[index];
            if let Some(only) = self.only_argument(param) {
                self.replace(body, origins, param, only);
            }
        }
        self.replaced.len() > before
    }

    /// What a parameter that has no synonym yet always gets, apart from itself.
    fn only_argument(&self, param: Value) -> Option<Value> {
        let Info { synonym, last_input, .. } = self.values[param];
        let last = self.input(last_input).filter(|_| synonym.is_none());
        let args = successors(last, |arg| self.input(arg.earlier));
        let mut others = args.map(|arg| self.resolve(arg.value)).filter(|&arg| arg != param);
        others.next().filter(|&first| others.all(|arg| arg == first))
    }

    #[inline]
    fn need(&mut self, value: Value) {
        let info = &mut self.values[value];
        if mem::take(&mut info.is_dead) {
            self.open.push(info.last_input);
        }
    }

    fn mark(&mut self, body: &Body) {
        body.references.values().filter_map(|it| it.base()).for_each(|base| self.need(base));
        while let Some(mut link) = self.open.pop() {
            while let Some(input) = self.input(link) {
                self.need(self.resolve(input.value));
                link = input.earlier;
            }
        }
    }

    fn rewrite_operands(&self, body: &mut Body) {
        let stale = self.inputs.iter().filter(|input| self.values[input.value].synonym.is_some());
        let mut latest = None;
        for inst in stale.filter_map(|input| input.reader.expand()) {
            if latest.replace(inst) == Some(inst) || body.block_of(inst).is_none() {
                continue;
            }
            let data = &mut body[inst];
            for operand in data.operands.iter_mut().filter(|it| !it.access().writes()) {
                let renamed = operand.value().map(|it| operand.with_value(self.resolve(it)));
                *operand = renamed.unwrap_or(*operand);
            }
            // The promise was made for where the old operands are defined.
            data.memory.cannot_fault = false;
        }
    }

    fn rewrite_edges(&self, body: &mut Body) {
        let is_live = |value: Value| !self.values[value].is_dead;
        for &branch in &self.branches {
            let is_unchanged = body[branch].edges.iter().all(|edge| {
                let mut passed = body[edge.target].params.iter().zip(&edge.args);
                passed.all(|(&param, &arg)| is_live(param) && self.values[arg].synonym.is_none())
            });
            if is_unchanged {
                continue;
            }
            let mut edges = mem::take(&mut body[branch].edges);
            for edge in &mut edges {
                let mut params = body[edge.target].params.iter();
                edge.args.retain_mut(|arg| {
                    *arg = self.resolve(*arg);
                    params.next().is_some_and(|&param| is_live(param))
                });
            }
            body[branch].edges = edges;
        }
    }

    fn remove_params(&self, body: &mut Body, flow: &Flow, origins: &mut Origins) {
        let is_live = |&value: &Value| !self.values[value].is_dead;
        for block in flow.preorder() {
            if !body[block].params.iter().all(is_live) {
                body[block].params.retain(is_live);
                origins.renumber_params(block, &body[block].params);
            }
        }
    }
}
