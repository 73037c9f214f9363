//! The state of the VM, what each operation means, and the interpreter.

use regsplit::jit::Suspended;

use crate::bytecode::{FieldId, FunctionId, Inst, MAX_ARGS, Operator, Pc, Program, ShapeId};
use crate::codegen::POLL_OFFSET;
use crate::heap::{Heap, NIL, Value, as_integer, integer};
use crate::jit::Jit;

/// With less room than this, the next poll collects.
const LOW_WORDS: usize = 32;

/// How often each thing happened.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Events {
    pub collections: u64,
    pub moved_roots: u64,
    pub polls: u64,
    pub failed_guards: u64,
    pub null_faults: u64,
    pub patches: u64,
}

#[repr(C)]
pub(crate) struct Vm<'a> {
    /// Compiled code polls this.
    wants_collection: bool,
    stress: bool,
    pub program: &'a Program,
    pub heap: Heap,
    /// The registers of every interpreted frame.
    stack: Vec<Value>,
    /// Each place at which compiled code is waiting for the VM.
    pub suspended: Vec<Suspended>,
    pub jit: Option<Jit>,
    pub output: Vec<String>,
    pub events: Events,
}

const _: () = assert!(std::mem::offset_of!(Vm, wants_collection) == POLL_OFFSET);

impl<'a> Vm<'a> {
    /// With `stress`, it collects at every safepoint.
    pub(crate) fn new(program: &'a Program, jit: Option<Jit>, stress: bool) -> Self {
        let (heap, (stack, suspended, output, events)) = (Heap::new(program), Default::default());
        Self {
            wants_collection: stress,
            stress,
            program,
            heap,
            stack,
            suspended,
            jit,
            output,
            events,
        }
    }

    /// Moves every object, and leaves room for `words` more.
    pub(crate) fn collect(&mut self, words: usize) {
        self.heap.collect(words, |heap| {
            self.stack.iter_mut().for_each(|root| *root = heap.forward(*root));
            let Some(Jit { cache, .. }) = &self.jit else { return };
            for frame in self.suspended.iter().flat_map(|&place| cache.frames(place)) {
                frame.relocate(|root| {
                    let moved = heap.forward(root);
                    self.events.moved_roots += u64::from(moved != root);
                    moved
                });
            }
        });
        self.wants_collection = self.stress;
        self.events.collections += 1;
    }

    /// A safepoint, after which `words` can be allocated.
    fn make_room(&mut self, words: usize) {
        if self.stress || self.heap.room() < words {
            self.collect(words);
        }
        self.wants_collection |= self.heap.room() < words + LOW_WORDS;
    }

    pub(crate) fn allocate(&mut self, shape: ShapeId) -> Value {
        self.make_room(1 + self.program.shapes[shape].len());
        self.heap.new_object(shape)
    }

    /// Which word of `object` is `field`, if it is an object that has one.
    pub(crate) fn find_field(&mut self, object: Value, field: FieldId) -> Option<usize> {
        let shape = &self.program.shapes[self.heap.shape(object)?];
        Some(1 + shape.iter().position(|&it| it == field)?)
    }

    /// Does an instruction that neither jumps nor calls, on any operands. What makes no sense for
    /// them does nothing, and gives `nil`.
    pub(crate) fn operate(&mut self, inst: &Inst, a: Value, b: Value) -> Value {
        let result = match *inst {
            Inst::Binary { op, .. } => self.binary(op, a, b),
            Inst::Get { field, .. } => self.find_field(a, field).map(|at| *self.heap.word(a, at)),
            Inst::Set { field, .. } => {
                self.find_field(a, field).inspect(|&at| *self.heap.word(a, at) = b).and(None)
            }
            _ => {
                let text = self.show(a, 2);
                self.output.push(text);
                None
            }
        };
        // For compiled code this call is a safepoint, whatever it does. The result is a root.
        self.stack.push(result.unwrap_or(NIL));
        self.make_room(0);
        self.stack.pop().unwrap_or(NIL)
    }

    /// An integer that overflows becomes a float.
    fn binary(&mut self, op: Operator, a: Value, b: Value) -> Option<Value> {
        let exact = as_integer(a).zip(as_integer(b)).and_then(|(a, b)| match op {
            Operator::Add => Some(a + b),
            Operator::Sub => Some(a - b),
            Operator::Mul => a.checked_mul(b),
            Operator::Less => Some((a < b).into()),
            Operator::Equal => None,
        });
        if let Some(result) = exact.and_then(integer) {
            return Some(result);
        }
        let numbers = self.heap.as_number(a).zip(self.heap.as_number(b));
        let float = match (op, numbers) {
            (Operator::Equal, _) => return integer((a == b).into()),
            (_, None) => return None,
            (Operator::Less, Some((a, b))) => return integer((a < b).into()),
            (Operator::Add, Some((a, b))) => a + b,
            (Operator::Sub, Some((a, b))) => a - b,
            (Operator::Mul, Some((a, b))) => a * b,
        };
        self.make_room(2);
        Some(self.heap.new_float(float))
    }

    fn show(&mut self, value: Value, depth: usize) -> String {
        let program = self.program;
        match (as_integer(value), self.heap.as_number(value), self.heap.shape(value)) {
            (Some(number), ..) => number.to_string(),
            (_, Some(float), _) => format!("{float:e}"),
            (.., None) => "nil".into(),
            _ if depth == 0 => "[...]".into(),
            (.., Some(shape)) => {
                let fields = program.shapes[shape].iter().zip(1..).map(|(&field, at)| {
                    let value = *self.heap.word(value, at);
                    format!("{}: {}", program.fields[field], self.show(value, depth - 1))
                });
                format!("[{}]", Vec::from_iter(fields).join(", "))
            }
        }
    }

    /// Calls a function in whichever tier it has reached.
    pub(crate) fn call(&mut self, id: FunctionId, args: &[Value]) -> Value {
        if let Some(jit) = &mut self.jit
            && let Some(code) = jit.code_for_call(self.program, id).expect("the function compiles")
        {
            let (entry, vm) = (jit.entry(), std::ptr::from_mut(self).cast::<()>());
            let [a, b, c, d]: [Value; MAX_ARGS] =
                std::array::from_fn(|n| *args.get(n).unwrap_or(&NIL));
            // SAFETY: these are the entry's types, and compiled code touches only the VM and its heap.
            let result = unsafe { entry.call((vm, code.address(), a, b, c, d)) };
            return result.unwrap_or_else(|error| panic!("{error}"));
        }
        self.interpret(id, 0, args)
    }

    /// Runs a function from `pc` to its end, with `registers` at the start of its frame.
    pub(crate) fn interpret(&mut self, id: FunctionId, mut pc: Pc, registers: &[Value]) -> Value {
        let (program, base) = (self.program, self.stack.len());
        let function = &program.functions[id];
        self.stack.extend(registers);
        self.stack.resize(base + function.registers, NIL);
        self.make_room(0);
        loop {
            let (inst, frame) = (&function.code[pc], &self.stack[base..]);
            pc += 1;
            let (to, result) = match *inst {
                Inst::Const { to, number } => (Some(to), number.and_then(integer).unwrap_or(NIL)),
                Inst::Move { to, from } => (Some(to), frame[from]),
                Inst::Binary { to, a, b, .. } => (Some(to), self.operate(inst, frame[a], frame[b])),
                Inst::Get { to, object, .. } => (Some(to), self.operate(inst, frame[object], NIL)),
                Inst::Set { object, from, .. } => {
                    (None, self.operate(inst, frame[object], frame[from]))
                }
                Inst::Print { from } => (None, self.operate(inst, frame[from], NIL)),
                Inst::New { to, shape, first } => {
                    let object = self.allocate(shape);
                    for index in 0..program.shapes[shape].len() {
                        *self.heap.word(object, 1 + index) = self.stack[base + first + index];
                    }
                    (Some(to), object)
                }
                Inst::Call { to, callee, first } => {
                    let args = frame[first..first + program.functions[callee].params].to_vec();
                    (Some(to), self.call(callee, &args))
                }
                Inst::JumpUnless { condition, .. } if frame[condition] > 1 => continue,
                Inst::JumpUnless { target, .. } | Inst::Jump { target } => {
                    pc = target;
                    continue;
                }
                Inst::Return { from } => {
                    let result = frame[from];
                    self.stack.truncate(base);
                    return result;
                }
            };
            to.inspect(|&to| self.stack[base + to] = result);
        }
    }
}
