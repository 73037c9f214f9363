//! One optimizer for many functions.

use regsplit_machine_ir::text;
use regsplit_memory_ssa::{Optimizer, optimize_module};

use crate::case::{module, repeat};

#[test]
fn a_reused_optimizer_gives_what_a_new_one_does() {
    let sources = [
        repeat("%a = ldr_x %p, 0; %b = add_x %a, %i; str_x_reg %b, %q, %i, 3"),
        "%a = ldr_x %p, 0; str_x %a, %p, 8; %b = ldr_x %p, 0; %r = add_x %a, %b".into(),
        repeat("%a = ldr_x %p, 0; %b = add_x %a, %i; str_x %b, %p, 0"),
        "%a = ldr_x %p, 0; str_x %a, %q, 8; %b = ldr_x %p, 0; %r = add_x %a, %b".into(),
        repeat("%a = ldr_x %p, 0; %b = ldr_x %a, 8; %r = add_x %r, %b"),
    ];
    let mut optimizer = Optimizer::new();
    for source in sources.iter().flat_map(|first| sources.iter().flat_map(move |it| [first, it])) {
        let (mut fresh, mut reused) = (module(source), module(source));
        let symbol = reused.symbol_named("f").unwrap();
        let mut body = reused.body(symbol).unwrap().clone();
        assert_eq!(optimizer.optimize(&reused, &mut body), optimize_module(&mut fresh));
        reused.redefine(symbol, body.into());
        assert_eq!(text::print(&reused), text::print(&fresh));
    }
}
