//! What a program means. Objects have numbers here, and so never move.

use super::{GUARD_RESULT, OBJECT_COUNT, Program, Recorded, Statement, Tag, Trace};

struct Variables {
    ints: Vec<u64>,
    references: Vec<usize>,
    derived: Vec<usize>,
}

struct Evaluation<'a> {
    program: &'a Program,
    /// Each object's integer and reference.
    objects: Vec<(u64, usize)>,
    /// The state of each waiting function, with objects' numbers for references.
    frames: Vec<(Tag, Vec<u128>)>,
    log: Vec<(Tag, Vec<u128>)>,
}

fn mix(a: u64, b: u64) -> u64 {
    a.wrapping_add(b.wrapping_shl(3)) ^ a >> 5
}

impl Program {
    pub(in crate::programs) fn evaluate(&self) -> Trace {
        let objects = (0..OBJECT_COUNT).map(|n| (n, ((n + 1) % OBJECT_COUNT) as usize)).collect();
        let mut evaluation =
            Evaluation { program: self, objects, frames: Vec::new(), log: Vec::new() };
        let result = evaluation.call(self.functions.len() - 1, 1, 0);
        Trace { log: evaluation.log, result }
    }
}

impl Evaluation<'_> {
    fn call(&mut self, index: usize, int: u64, object: usize) -> u64 {
        let function = &self.program.functions[index];
        let ints = (0..function.variables as u64).map(|n| int.wrapping_add(n)).collect();
        let chain = std::iter::successors(Some(object), |&object| Some(self.objects[object].1));
        let references = Vec::from_iter(chain.take(function.variables));
        let mut own = Variables { ints, derived: references.clone(), references };
        if self.run(index, &function.body, &mut own).is_none() {
            return GUARD_RESULT;
        }
        // Every other variable is dead here, so that some die early.
        (0..function.variables).step_by(2).fold(0, |hash, n| {
            let [first, second] = [own.references[n], own.derived[n]].map(|it| self.objects[it].0);
            [own.ints[n], first, second].into_iter().fold(hash, mix)
        })
    }

    /// `None` if a guard failed.
    fn run(&mut self, index: usize, statements: &[Statement], own: &mut Variables) -> Option<()> {
        for statement in statements {
            let Variables { ints, references, derived } = own;
            match *statement {
                Statement::Mix(a, b) => ints[a] = mix(ints[a], ints[b]),
                Statement::LoadInt(a, b) => ints[a] = mix(ints[a], self.objects[references[b]].0),
                Statement::StoreInt(a, b) => self.objects[references[a]].0 = ints[b],
                Statement::CopyReference(a, b) => references[a] = references[b],
                Statement::Follow(a, b) => references[a] = self.objects[references[b]].1,
                Statement::Link(a, b) => self.objects[references[a]].1 = references[b],
                Statement::Derive(a, b) => derived[a] = references[b],
                Statement::LoadDerived(a, b) => ints[a] = mix(ints[a], self.objects[derived[b]].0),
                Statement::Runtime(_, tag) => self.enter_runtime(tag, own),
                Statement::Poll(a, tag) if ints[a] & 1 == 1 => self.enter_runtime(tag, own),
                Statement::Guard(a, tag) if ints[a] & 15 == 0 => {
                    self.enter_runtime(tag, own);
                    return None;
                }
                Statement::Leaf(_) | Statement::Poll(..) | Statement::Guard(..) => {}
                Statement::Call(a, b, tag) => {
                    self.wait(tag, own);
                    let result = self.call(index - 1, own.ints[a], own.references[b]);
                    own.ints[a] = mix(own.ints[a], result);
                    self.frames.pop();
                }
                Statement::If(a, ref odd, ref even) => {
                    let arm = if ints[a] & 1 == 1 { odd } else { even };
                    self.run(index, arm, own)?;
                }
                Statement::Repeat(count, ref body) => {
                    (0..count).try_for_each(|_| self.run(index, body, own))?
                }
            }
        }
        Some(())
    }

    fn wait(&mut self, tag: Tag, own: &Variables) {
        let state = self.program.states[tag].iter().map(|&recorded| match recorded {
            Recorded::Int(n) => own.ints[n].into(),
            Recorded::Narrow(n) => (own.ints[n] as u32).into(),
            Recorded::Vector(n) => u128::from(own.ints[n]) << 64 | u128::from(own.ints[n]),
            Recorded::Reference(n) => own.references[n] as u128,
            Recorded::Derived(n) => own.derived[n] as u128,
            Recorded::Constant(bits) => bits.into(),
        });
        self.frames.push((tag, state.collect()));
    }

    fn enter_runtime(&mut self, tag: Tag, own: &Variables) {
        self.wait(tag, own);
        for (tag, state) in self.frames.iter().rev() {
            let shown =
                state.iter().zip(&self.program.states[*tag]).map(|(&bits, kind)| match kind {
                    Recorded::Reference(_) | Recorded::Derived(_) => {
                        self.objects[bits as usize].0.into()
                    }
                    _ => bits,
                });
            self.log.push((*tag, shown.collect()));
        }
        self.frames.pop();
    }
}
