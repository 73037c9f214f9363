//! How every shape starts and ends.

use regsplit_machine_ir::{Function, Value};

use crate::Sketch;

/// More integers than there are registers.
pub(super) const HIGH_PRESSURE: usize = 40;

pub(super) fn start() -> (Sketch, Value) {
    let mut sketch = Sketch::new();
    let [argument] = sketch.arguments();
    (sketch, argument)
}

pub(super) fn finish(mut sketch: Sketch, live: &[Value]) -> Function {
    sketch.read_each(live);
    sketch.ret(&[]);
    sketch.finish()
}
