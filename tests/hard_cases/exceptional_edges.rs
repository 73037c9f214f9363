//! An invoke is a terminator with clobbers. No edge to its landing pad can be split.

use regsplit_machine_ir::aarch64::{GPR64, call_clobbers, x};
use regsplit_machine_ir::{Access, Block, InstKind, Operand};
use regsplit_testgen::Sketch;

use crate::outcome::allocate;

/// Calls in a row share one landing pad, which reads `live` values and the exception in x0.
fn invokes(mut sketch: Sketch, live: usize) -> (Sketch, Block) {
    const CALLS: usize = 3;
    let (mut values, pad) = (sketch.ints(live), sketch.ahead(CALLS + 1));
    let from_x0 = |sketch: &mut Sketch| {
        let value = sketch.new_value(GPR64);
        let operands = [Operand::def(value), Operand::physical(x(0), Access::Read)];
        sketch.push_inst_of_kind(InstKind::Copy, operands);
        value
    };
    for &value in &values[..CALLS] {
        let operands = [Operand::read(value).fixed(x(0)), Operand::physical(x(0), Access::Def)];
        let next = sketch.ahead(1);
        sketch.push_clobbering_inst(operands, call_clobbers());
        sketch.add_edge(next, []);
        sketch.add_edge(pad, []);
        sketch.end_block();
        let result = from_x0(&mut sketch);
        // The pad must see this change after the next call, and not after this one.
        sketch.push_inst([Operand::modify(value), Operand::read(result)]);
    }
    sketch.ret(&[]);
    values.push(from_x0(&mut sketch));
    sketch.read_each(&values);
    sketch.ret(&[]);
    (sketch, pad)
}

#[test]
fn landing_pad_finds_values_in_callee_saved_registers() {
    let inserted = allocate(invokes(Sketch::new(), 4).0).inserted();
    assert_eq!((inserted.spills, inserted.reloads), (0, 0));
}

#[test]
fn landing_pad_reloads_what_no_register_kept() {
    let (sketch, pad) = invokes(Sketch::with_regs(4), 6);
    assert!(allocate(sketch).inserted_in(|block| block == pad).reloads >= 5);
}
