//! Copy propagation and dead-code elimination, through block parameters too.
//!
//! The two share one mark and sweep: the operands of an instruction are rewritten when it is found
//! to be needed, so a copy whose readers have all turned to its source is never marked.

use std::iter::successors;

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, Edge, InstData, InstId, Op};

use super::origins::{Origin, Origins};
use crate::Flow;
use crate::tables::table;

/// How often parameters are looked at. Each round sees through one more level of nested loops
/// that pass a value around unchanged; a parameter that is missed only hides an invariant.
const ROUNDS: usize = 6;

#[derive(Clone, Copy, Default)]
struct Info {
    /// An earlier value for which this is another name.
    synonym: PackedOption<Value>,
    /// For a parameter, the last of its [arguments](Simplifier::args).
    last_arg: Link,
    /// Whether it is the result of a pure instruction, or a parameter, that nothing needs so far.
    is_dead: bool,
}

/// A position plus 1, or 0 for none.
type Link = u32;

struct Simplifier<'a> {
    origins: &'a mut Origins,
    values: SecondaryMap<Value, Info>,
    /// What edges pass, each with the previous argument of the same parameter.
    args: Vec<(Value, Link)>,
    /// The parameters, with dominators first.
    params: Vec<Value>,
    /// The instructions that go unless their result is needed.
    pure: Vec<(InstId, Value)>,
    /// What is needed, but has not had its own inputs marked.
    open: Vec<Origin>,
    /// The values that have a synonym.
    replaced: Vec<Value>,
}

/// Makes the readers of a copy, or of a parameter that always gets one value, read that value. Then
/// removes the pure instructions and the parameters that nothing needs. Returns the values replaced.
pub(crate) fn simplify(body: &mut Body, flow: &Flow, origins: &mut Origins) -> Vec<Value> {
    let count = body.values().len();
    let mut pass = Simplifier {
        origins,
        values: table(count),
        args: Vec::with_capacity(count),
        params: Vec::with_capacity(count),
        pure: Vec::with_capacity(count),
        open: Vec::with_capacity(body.inst_id_count()),
        replaced: Vec::new(),
    };
    pass.gather(body, flow);
    (0..ROUNDS).all(|_| pass.replace_params(body));
    pass.mark(body);
    pass.sweep(body, flow);
    pass.replaced
}

impl Simplifier<'_> {
    fn gather(&mut self, body: &Body, flow: &Flow) {
        for block in flow.preorder() {
            for (&param, position) in body[block].params.iter().zip(0..) {
                if self.origins.is_stable(param) {
                    self.values[param].is_dead = true;
                    self.params.push(param);
                } else {
                    self.open.push(Origin::Param(block, position));
                }
            }
            for inst in body.insts(block) {
                let data = &body[inst];
                match data.operands.first().and_then(|result| result.value()) {
                    Some(result) if self.origins.is_pure(data) => {
                        self.values[result].is_dead = true;
                        self.pure.push((inst, result));
                        if let (Op::Copy, [_, from]) = (&data.op, &data.operands[..])
                            && let Some(from) = from.value()
                        {
                            self.replace(body, result, self.resolve(from));
                        }
                    }
                    _ => self.open.push(Origin::Inst(inst)),
                }
            }
            for edge in body.edges(block) {
                for (&param, &arg) in body[edge.target].params.iter().zip(&edge.args) {
                    let last = &mut self.values[param].last_arg;
                    self.args.push((arg, std::mem::replace(last, self.args.len() as Link + 1)));
                }
            }
        }
    }

    fn args_of(&self, param: Value) -> impl Iterator<Item = Value> {
        let follow = |link: Link| self.args.get((link as usize).wrapping_sub(1));
        successors(follow(self.values[param].last_arg), move |arg| follow(arg.1))
            .map(|arg| self.resolve(arg.0))
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Some(earlier) = self.values[value].synonym.expand() {
            value = earlier;
        }
        value
    }

    fn replace(&mut self, body: &Body, value: Value, earlier: Value) {
        if self.origins.is_stable(earlier) && body.class(earlier) == body.class(value) {
            self.values[value].synonym = earlier.into();
            self.replaced.push(value);
        }
    }

    /// Says whether any parameter was found to get only one value.
    fn replace_params(&mut self, body: &Body) -> bool {
        let before = self.replaced.len();
        for index in 0..self.params.len() {
            let param = self.params[index];
            let mut others = self.args_of(param).filter(|&arg| arg != param);
            let only = others.next().filter(|&first| others.all(|arg| arg == first));
            drop(others);
            if let Some(only) = only.filter(|_| self.values[param].synonym.is_none()) {
                self.replace(body, param, only);
            }
        }
        self.replaced.len() > before
    }

    #[inline]
    fn need(&mut self, value: Value) {
        if std::mem::take(&mut self.values[value].is_dead) {
            self.open.push(self.origins.of(value));
        }
    }

    fn mark(&mut self, body: &mut Body) {
        body.references.values().filter_map(|it| it.base()).for_each(|base| self.need(base));
        while let Some(origin) = self.open.pop() {
            match origin {
                Origin::Inst(inst) => {
                    let mut has_synonym = false;
                    for operand in body[inst].operands.iter().filter(|it| !it.access().writes()) {
                        let Some(old) = operand.value() else { continue };
                        let value = self.resolve(old);
                        has_synonym |= value != old;
                        self.need(value);
                    }
                    if has_synonym {
                        self.rewrite(&mut body[inst]);
                    }
                }
                Origin::Param(block, position) => {
                    let mut link = self.values[body[block].params[position as usize]].last_arg;
                    while let Some(&(arg, earlier)) = self.args.get((link as usize).wrapping_sub(1))
                    {
                        self.need(self.resolve(arg));
                        link = earlier;
                    }
                }
                _ => unreachable!("only stable values start out dead"),
            }
        }
    }

    fn rewrite(&self, data: &mut InstData) {
        for operand in data.operands.iter_mut().filter(|it| !it.access().writes()) {
            *operand = operand.value().map_or(*operand, |it| operand.with_value(self.resolve(it)));
        }
        // The promise was made for where the old operands are defined.
        data.memory.cannot_fault = false;
    }

    fn sweep(&mut self, body: &mut Body, flow: &Flow) {
        let is_live = |value: Value| !self.values[value].is_dead;
        self.pure.iter().filter(|it| !is_live(it.1)).for_each(|it| body.remove(it.0));
        if self.replaced.is_empty() && self.params.iter().all(|&param| is_live(param)) {
            return;
        }
        for block in flow.preorder() {
            let is_unchanged = |edge: &Edge| {
                let mut passed = body[edge.target].params.iter().zip(&edge.args);
                passed.all(|(&param, &arg)| is_live(param) && self.values[arg].synonym.is_none())
            };
            if body.edges(block).iter().all(is_unchanged) {
                continue;
            }
            let branch = body.terminator(block).expect("no block is empty");
            let mut edges = std::mem::take(&mut body[branch].edges);
            for edge in edges.iter_mut().filter(|edge| !edge.args.is_empty()) {
                let mut params = body[edge.target].params.iter();
                edge.args.retain_mut(|arg| {
                    *arg = self.resolve(*arg);
                    params.next().is_some_and(|&param| is_live(param))
                });
            }
            body[branch].edges = edges;
        }
        for block in flow.preorder() {
            let params = &mut body[block].params;
            if !params.iter().all(|&param| is_live(param)) {
                params.retain(|&param| is_live(param));
                self.origins.renumber_params(block, params);
            }
        }
    }
}
