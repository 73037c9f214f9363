//! The short cuts by which a body is found valid agree with the full checks.

use regsplit_machine_ir::aarch64::{Abi, Cond, FPR64, GPR32, GPR64, Opcode, QQ, SP, ZR, v, x};
use regsplit_machine_ir::editable::{
    Body, Builder, Flaw, InstData, InstId, Module, Op, RematMark, Typed, X,
};
use regsplit_machine_ir::{Access, Constraint, Lanes, Operand, Problem, RegSet, RematCost, Value};

fn build(write: impl FnOnce(&mut Builder)) -> Body {
    let mut module = Module::new(Abi::Aapcs64);
    let mut builder = module.function("f");
    write(&mut builder);
    let symbol = builder.finish();
    module.body(symbol).unwrap().clone()
}

/// It has most kinds of instruction and of edge.
fn sample() -> Body {
    build(|b| {
        let [long, int, double] = b.args([GPR64, GPR32, FPR64]);
        b.variable(QQ);
        let ((head, (sum, _)), cases, done) = (b.block_with((X, X)), b.block(), b.block());
        let one = b.const_x(1);
        b.jump(head.with((X::from_value(long), one)));
        b.enter(head);
        let [item, _] = b.op_n(Opcode::LDR_X_POST, &[long], &[8]);
        let [_, _] = b.op_n(Opcode::LDP_X, &[item], &[0]);
        let next = b.add(sum, 1);
        b.assign(long, item);
        b.narrow(GPR32, long);
        let callee = b.symbol();
        b.call(callee, &[int, double], [GPR64]);
        b.branch_cmp(Cond::Lt, next, sum, head.with((next, one)), cases);
        b.enter(cases);
        b.switch(int, [head.with((one, one)), head.with((sum, one))], done);
        b.enter(done);
        b.ret(sum);
    })
}

/// Each value, and one that does not exist.
fn values(body: &Body) -> impl Iterator<Item = Value> + use<> {
    (0..=body.values().len() as u32).map(Value::from_u32)
}

fn variants(body: &Body, operand: Operand) -> Vec<Operand> {
    use {Access as A, Constraint as C};
    let accesses = [A::Read, A::LateRead, A::Def, A::EarlyDef, A::Modify, A::Undef];
    let regs = [x(0), x(28), v(0), SP, ZR];
    let constraints =
        [C::Reg, C::Class(QQ), C::Any, C::StackState, C::Tied(0), C::Tied(1), C::Tied(9)];
    let mut all = Vec::from_iter(values(body).map(|value| operand.with_value(value)));
    all.extend(
        constraints.into_iter().chain(regs.map(C::Fixed)).map(|it| operand.with_constraint(it)),
    );
    all.extend(regs.map(|reg| Operand::physical(reg, operand.access())));
    all.extend([0, 3].map(|first| operand.with_lanes(Lanes { first, count: 1 })));
    if let Some(value) = operand.value() {
        all.extend(accesses.map(|access| Operand::new(value, access, operand.constraint())));
    }
    all
}

#[test]
fn a_body_is_valid_exactly_if_it_freezes() {
    let (body, mut valid, mut flat_flaws) = (sample(), 0, 0);
    assert!(body.is_valid());
    let mut check = |change: &dyn Fn(&mut Body)| {
        let mut changed = body.clone();
        change(&mut changed);
        let outcome = changed.clone().freeze().map(drop);
        assert_eq!(changed.is_valid(), outcome.is_ok(), "{outcome:?}");
        valid += usize::from(outcome.is_ok());
        flat_flaws += usize::from(outcome.is_err_and(|it| matches!(it.flaw, Flaw::Flat(_))));
    };
    for inst in body.all_insts() {
        for (position, &operand) in body[inst].operands.iter().enumerate() {
            for variant in variants(&body, operand) {
                check(&|body| body[inst].operands[position] = variant);
            }
        }
        for (index, edge) in body[inst].edges.iter().enumerate() {
            body.blocks().for_each(|to| check(&|body| body[inst].edges[index].target = to));
            for value in values(&body) {
                check(&|body| body[inst].edges[index].args.push(value));
                (0..edge.args.len())
                    .for_each(|at| check(&|body| body[inst].edges[index].args[at] = value));
            }
        }
        check(&|body| body[inst].remat = Some(RematMark { cost: RematCost::Move, valid: None }));
        check(&|body| body.remove(inst));
    }
    for block in body.blocks() {
        check(&|body| body[block].frequency = Some(1.0));
        for value in values(&body) {
            check(&|body| body[block].params.push(value));
            (0..body[block].params.len())
                .for_each(|at| check(&|body| body[block].params[at] = value));
        }
    }
    for frequency in [1.0, -1.0, f32::NAN] {
        check(&|it| body.blocks().for_each(|block| it[block].frequency = Some(frequency)));
    }
    check(&|body| std::sync::Arc::make_mut(&mut body.reg_file).scratch = RegSet::from_iter([x(0)]));
    assert!(valid > 100 && flat_flaws > 100, "{valid} valid, {flat_flaws} flat flaws");
}

/// A body that loads from its argument, and that load.
fn loading() -> (Body, InstId) {
    let body = build(|b| {
        let base = b.args(X);
        let loaded = b.ldr_x(base, 8);
        b.ret(loaded);
    });
    let load = body.all_insts().nth(1).unwrap();
    (body, load)
}

#[test]
fn an_instruction_that_changes_after_building_is_verified_again() {
    let (body, load) = loading();
    let flaw = |change: &dyn Fn(&mut Body)| {
        let mut changed = body.clone();
        change(&mut changed);
        changed.freeze().unwrap_err().flaw
    };
    let result = body[load].operands[0].value().unwrap();
    assert!(matches!(flaw(&|body| body[load].imms[0] = 7), Flaw::Immediates(_)));
    assert_eq!(flaw(&|body| body.set_class(result, FPR64)), Flaw::OperandMisfit(Opcode::LDR_X, 0));
}

#[test]
fn a_template_follows_the_changes_to_its_instruction() {
    let (body, load) = loading();
    let word = |change: fn(&mut InstData)| {
        let mut changed = body.clone();
        change(&mut changed[load]);
        changed.freeze().unwrap().templates()[1]?.encode(&[x(1).into(), x(2).into()])
    };
    assert_eq!(word(|data| data.imms[0] = 16), Opcode::LDR_X.encode(&[x(1), x(2)], &[16]).ok());
    assert_eq!(word(|data| data.memory.read_only = true), None);
    assert_eq!(word(|data| data.site_mut().tag = Some(1)), None);
}

#[test]
fn the_builder_writes_every_opcode_as_its_constructor_does() {
    for opcode in Opcode::all() {
        let fields = opcode.desc().regs();
        let imms = Vec::from_iter((1..).take(opcode.desc().imms().len()));
        build(|b| {
            let read = fields.iter().filter(|field| field.access().reads());
            let inputs = Vec::from_iter(read.map(|field| b.variable(field.class())));
            let results = match fields.iter().filter(|field| field.access().writes()).count() {
                0 => b.op_n::<0>(opcode, &inputs, &imms).to_vec(),
                1 => vec![b.op(opcode, &inputs, &imms)],
                _ => return,
            };
            assert_eq!(*b.last(), InstData::machine(opcode, &results, &inputs, &imms));
        });
    }
}

#[test]
fn removing_dead_code_hides_no_surplus_argument() {
    let mut body = build(|b| {
        let (one, next) = (b.const_x(1), b.block());
        b.jump(next.with(one));
        b.enter(next);
        b.ret(());
    });
    body.remove_dead_code(|_, data| matches!(data.op, Op::Const(_)));
    assert!(matches!(
        body.freeze().unwrap_err().flaw,
        Flaw::Flat(Problem::ArgCount { args: 1, params: 0, .. })
    ));
}
