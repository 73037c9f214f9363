//! Building, editing and freezing bodies.

use regsplit_machine_ir::aarch64::{
    Abi, ArgPlace, ArgType, Cond, FPR32, FPR64, FPR128, FPR128_LO, GPR32, GPR64, Opcode, QQ, SP,
    ZR, v, x,
};
use regsplit_machine_ir::editable::{
    BlockId, Body, Builder, Flaw, FrameArea, FramePlace, Frozen, InstData, Module, Op, Opaque,
    Position, Reg, RematMark, Span,
};
use regsplit_machine_ir::{Access, Constraint, InstKind, Operand, Problem, RematCost, Value};

fn build_for(abi: Abi, write: impl FnOnce(&mut Builder)) -> Body {
    let mut module = Module::new(abi);
    let mut builder = module.function("f");
    write(&mut builder);
    let symbol = builder.finish();
    module.body(symbol).unwrap().clone()
}

fn build(write: impl FnOnce(&mut Builder)) -> Body {
    build_for(Abi::Aapcs64, write)
}

fn freeze(write: impl FnOnce(&mut Builder)) -> Frozen {
    build(write).freeze().unwrap()
}

fn flaw(write: impl FnOnce(&mut Builder)) -> Flaw {
    build(write).freeze().unwrap_err().flaw
}

fn insts(body: &Body) -> Vec<&InstData> {
    body.all_insts().map(|inst| &body[inst]).collect()
}

/// The area, offset and size of each frame access.
fn frame_accesses(body: &Body) -> Vec<(FrameArea, u32, u8)> {
    let access = |data: &InstData| match data.op {
        Op::FrameLoad { place, bytes } | Op::FrameStore { place, bytes } => {
            Some((place.area, place.offset, bytes))
        }
        _ => None,
    };
    insts(body).into_iter().filter_map(access).collect()
}

fn remat_costs(frozen: &Frozen) -> Vec<RematCost> {
    frozen.function().remats().iter().map(|remat| remat.cost).collect()
}

#[test]
fn ids_survive_insertion_removal_and_moves() {
    let mut body = build(|_| {});
    let (entry, other) = (body.entry().unwrap(), body.new_block());
    body.place_block(other, None);
    let nop = || InstData::new(Opaque::new("nop").into(), []);
    let b = body.insert(Position::End(entry), nop());
    let a = body.insert(Position::Start(entry), nop());
    let d = body.insert(Position::After(b), nop());
    let c = body.insert(Position::Before(d), nop());
    assert_eq!(Vec::from_iter(body.all_insts()), [a, b, c, d]);

    for stays in [Position::Before(b), Position::After(b), Position::After(a), Position::Before(c)]
    {
        body.move_inst(b, stays);
        assert_eq!(Vec::from_iter(body.all_insts()), [a, b, c, d]);
    }
    body.remove(d);
    body.move_inst(a, Position::End(other));
    assert_eq!(Vec::from_iter(body.all_insts()), [b, c, a]);
    assert_eq!((body.block_of(d), body.block_of(a)), (None, Some(other)));
    assert_eq!((body.terminator(entry), body.prev_inst(b)), (Some(c), None));
    body.place_block(other, Some(entry));
    assert_eq!(Vec::from_iter(body.all_insts()), [a, b, c]);
}

#[test]
fn freezing_drops_unreachable_blocks_and_maps_the_rest_both_ways() {
    let mut dead = None;
    let frozen = freeze(|b| {
        let (unfinished, exit) = (b.block(), b.block());
        b.jump(exit);
        b.enter(unfinished);
        b.i64(1);
        b.enter(exit);
        b.ret(&[]);
        dead = Some(unfinished);
    });
    let function = frozen.function();
    assert_eq!((function.block_count(), frozen.flat_block(dead.unwrap())), (2, None));
    for block in function.blocks() {
        assert_eq!(frozen.flat_block(frozen.block_id(block)), Some(block));
        let inst = function.terminator(block);
        assert_eq!(frozen.flat_inst(frozen.inst_id(inst)), Some(inst));
    }
}

#[test]
fn two_edges_to_one_block_with_different_arguments_are_split() {
    let frozen = freeze(|b| {
        let [p, q] = b.args([GPR64, GPR64]);
        let (join, [chosen]) = b.block_with([GPR64]);
        b.body()[join].cold = true;
        b.branch(Opcode::CBZ_X, &[p], &[], join.with(&[p]), join.with(&[q]));
        b.enter(join);
        b.ret(&[chosen]);
    });
    let function = frozen.function();
    let blocks = Vec::from_iter(function.blocks());
    assert_eq!(function.cfg().succs(blocks[0]), [blocks[2], blocks[1]]);
    assert_eq!(function.cfg().preds(blocks[3]), [blocks[1], blocks[2]]);
    assert!(function.is_cold(blocks[1]));
}

#[test]
fn equal_cases_of_a_switch_share_their_split_block() {
    let frozen = freeze(|b| {
        let [index] = b.args([GPR32]);
        let (own, shared) = (b.block(), b.block());
        b.switch(index, [shared, own, shared, own, shared], shared);
        b.enter(own);
        b.jump(shared);
        b.enter(shared);
        b.ret(&[]);
    });
    // The entry, the table, the two targets, and one block for the default and one for the cases.
    assert_eq!(frozen.function().block_count(), 6);
}

#[test]
fn edges_of_an_opaque_terminator_stay() {
    let frozen = freeze(|b| {
        let (head, exit) = (b.block(), b.block());
        b.jump(head);
        b.enter(head);
        b.push(
            InstData::new(Opaque::new("goto").into(), []).with_edges([head.into(), exit.into()]),
        );
        b.enter(exit);
        b.ret(&[]);
    });
    assert_eq!(frozen.function().block_count(), 3);
}

#[test]
fn cloned_blocks_lead_to_one_another() {
    let mut ids = None;
    let mut body = build(|b| {
        let [n] = b.args([GPR64]);
        let ((head, [count]), exit) = (b.block_with([GPR64]), b.block());
        b.jump(head.with(&[n]));
        b.enter(head);
        b.branch(Opcode::CBZ_X, &[count], &[], exit, head.with(&[count]));
        b.enter(exit);
        b.ret(&[]);
        ids = Some((head, exit));
    });
    let (head, exit): (BlockId, BlockId) = ids.unwrap();
    let renamed = body.new_value(GPR64);
    let clones = body.clone_blocks(&[head], Some(exit), |_| renamed);
    let copy = clones.blocks[&head];
    assert_eq!(body[copy].params, [renamed]);
    assert_eq!(body.edges(copy), [exit.into(), copy.with(&[renamed])]);
    assert_eq!(body.edges(head)[1].target, head);
    assert_eq!(body.terminator(copy), Some(clones.insts[&body.terminator(head).unwrap()]));
    assert_eq!(body.next_block(copy), Some(exit));
}

#[test]
fn a_modified_field_is_a_tie_or_one_operand() {
    let [sum, old, a, b] = [0, 1, 2, 3].map(Value::from_u32);
    let tied = InstData::machine(Opcode::FMLA_4S, &[sum], &[old, a, b], &[]);
    let result = Operand::def(sum).with_constraint(Constraint::Tied(3));
    assert_eq!(tied.operands[..], [result, Operand::read(a), Operand::read(b), Operand::read(old)]);
    assert_eq!(Vec::from_iter(tied.input_positions()), [3, 1, 2]);
    let in_place = InstData::machine(Opcode::FMLA_4S, &[sum], &[sum, a, b], &[]);
    assert_eq!(in_place.operands[..], [Operand::modify(sum), Operand::read(a), Operand::read(b)]);
}

#[test]
fn a_narrow_field_constrains_a_wide_value() {
    let frozen = freeze(|b| {
        let [a, c] = b.args([FPR128, FPR128]);
        let product = b.op(Opcode::MUL_8H_LANE, &[a, c], &[1]);
        b.ret(&[product]);
    });
    assert_eq!(insts(frozen.body())[1].operands[2].constraint(), Constraint::Class(FPR128_LO));
}

#[test]
fn copies_moves_and_constants_are_marked() {
    let frozen = freeze(|b| {
        let small = b.i64(-2);
        let large = b.i64(0x1234_5678);
        let copy = b.copy(small);
        let narrow = b.narrow(GPR32, large);
        let sum = b.op(Opcode::ADD_W, &[copy, narrow], &[]);
        b.op(Opcode::MOVZ_X, &[], &[1, 16]);
        b.op(Opcode::CSET_X, &[], &[Cond::Eq.into()]);
        b.ret(&[sum]);
    });
    let kinds = Vec::from_iter(insts(frozen.body()).iter().map(|data| data.kind()));
    assert_eq!(kinds[2..5], [InstKind::Copy, InstKind::Hinted, InstKind::Plain]);
    assert_eq!(remat_costs(&frozen), [RematCost::Move, RematCost::Load, RematCost::Move]);
}

#[test]
fn a_span_whose_bound_is_removed_permits_nothing() {
    let mut body = build(|b| {
        let [address] = b.args([GPR64]);
        let loaded = b.op(Opcode::LDR_X, &[address], &[0]);
        b.effect(Opcode::STR_X, &[address, address], &[0]);
        b.ret(&[loaded]);
    });
    let ids = Vec::from_iter(body.all_insts());
    let valid = Some(vec![Span { start: Some(ids[1]), end: Some(ids[2]) }]);
    body[ids[1]].remat = Some(RematMark { cost: RematCost::Load, valid });
    let ranges = |body: Body| body.freeze().unwrap().function().remats()[0].valid.clone().unwrap();
    assert_eq!(ranges(body.clone()).len(), 1);
    body.remove(ids[2]);
    assert_eq!(ranges(body), []);
}

#[test]
fn each_convention_lays_stack_arguments_out_its_own_way() {
    let [int, double, vector] = [GPR32, FPR64, FPR128].map(|class| ArgType::of(class).unwrap());
    let types =
        [&[int; 8][..], &[double; 8], &[ArgType::I8, ArgType::I16, int, vector, ArgType::I8]]
            .concat();
    for (abi, offsets, size) in
        [(Abi::Aapcs64, [0, 8, 16, 32, 48], 64), (Abi::Apple, [0, 2, 4, 16, 32], 48)]
    {
        let layout = abi.place_args(&types, types.len());
        assert_eq!(layout.places[7..9], [x(7), v(0)].map(ArgPlace::Reg));
        assert_eq!(layout.places[16..], offsets.map(ArgPlace::Stack));
        assert_eq!(layout.stack_bytes, size);
    }
}

#[test]
fn only_apple_puts_variadic_arguments_on_the_stack() {
    let call_printf = |b: &mut Builder| {
        let [format, int, double] = b.args([GPR64, GPR32, FPR64]);
        let printf = b.module().declare("printf");
        b.call_typed(printf, &[ArgType::of(GPR64).unwrap()], &[format, int, double], &[GPR32]);
        b.ret(&[]);
    };
    assert_eq!(frame_accesses(&build(call_printf)), []);
    let apple = build_for(Abi::Apple, call_printf).freeze().unwrap();
    assert_eq!(
        frame_accesses(apple.body()),
        [(FrameArea::Outgoing, 0, 4), (FrameArea::Outgoing, 8, 8)]
    );
    assert_eq!(apple.outgoing_bytes(), 16);
}

#[test]
fn an_indirect_call_has_results_then_its_target_then_arguments() {
    let frozen = freeze(|b| {
        let [target, number] = b.args([GPR64, FPR32]);
        let results = b.call(target, &[number, target], [FPR64, GPR32]);
        b.ret(&results);
    });
    let call = insts(frozen.body())[1];
    let places = Vec::from_iter(call.operands.iter().map(|operand| operand.constraint()));
    let [v0, x0] = [v(0), x(0)].map(Constraint::Fixed);
    assert_eq!(places, [v0, x0, Constraint::Reg, v0, x0]);
    assert_eq!(frozen.function().all_clobbers().count(), 1);
}

#[test]
fn stack_arguments_are_reloaded_unless_a_tail_call_overwrites_them() {
    let returning = freeze(|b| {
        let args = b.args([GPR64; 10]);
        b.ret(&args[8..]);
    });
    let incoming = [(FrameArea::Incoming, 0, 8), (FrameArea::Incoming, 8, 8)];
    assert_eq!(frame_accesses(returning.body()), incoming);
    assert_eq!(remat_costs(&returning), [RematCost::Load; 2]);

    let recursing = freeze(|b| {
        let mut args = b.args([GPR64; 10]);
        args.reverse();
        b.tail_call(b.symbol(), &args);
    });
    assert_eq!(frame_accesses(recursing.body()), [incoming, incoming].concat());
    assert_eq!(remat_costs(&recursing), []);
}

#[test]
fn a_tail_call_cannot_grow_the_stack_arguments() {
    let found = flaw(|b| {
        let [arg] = b.args([GPR64]);
        b.tail_call(arg, &[arg; 9]);
    });
    assert_eq!(found, Flaw::OutsideFrame);
}

#[test]
fn tuples_are_built_and_taken_apart_by_copies_of_lanes() {
    let frozen = freeze(|b| {
        let [address] = b.args([GPR64]);
        let loaded = b.op(Opcode::LD2_4S, &[address], &[]);
        let [even, odd] = [0, 1].map(|lane| b.lane(FPR128, loaded, lane));
        let swapped = b.tuple(QQ, &[odd, even]);
        b.effect(Opcode::ST2_4S, &[swapped, address], &[]);
        b.ret(&[]);
    });
    let moves = &insts(frozen.body())[2..6];
    assert!(moves.iter().all(|data| data.kind() == InstKind::LaneCopy));
    assert_eq!(moves[3].operands[0].access(), Access::Modify);
}

#[test]
fn blocks_end_in_exactly_one_terminator() {
    assert_eq!(flaw(|_| {}), Flaw::Flat(Problem::EmptyBlock));
    assert_eq!(flaw(|b| _ = b.i64(1)), Flaw::Unterminated);
    assert_eq!(flaw(|b| (0..2).for_each(|_| b.ret(&[]))), Flaw::EarlyTerminator);
    assert_eq!(flaw(|b| b.effect(Opcode::B_COND, &[], &[0])), Flaw::EdgeCount(2));
    let found = flaw(|b| {
        let never_entered = b.block();
        b.jump(never_entered);
    });
    assert_eq!(found, Flaw::UnplacedTarget);
}

#[test]
fn operands_and_immediates_fit_their_opcode() {
    let with = |write: &dyn Fn(&mut Builder, [Value; 3])| {
        let body = build(|b| {
            let args = b.args([GPR64, GPR32, FPR64]);
            write(b, args);
            b.ret(&[]);
        });
        body.freeze().map(drop).map_err(|error| error.flaw)
    };
    let add = Opcode::ADD_X;
    let misfit = Err(Flaw::OperandMisfit(add, 2));
    assert_eq!(with(&|b, [long, ..]| _ = b.op(add, &[long], &[])), Err(Flaw::OperandCount(add)));
    assert_eq!(with(&|b, [long, ..]| b.effect(add, &[long; 3], &[])), Err(Flaw::OperandCount(add)));
    assert_eq!(with(&|b, [long, int, _]| _ = b.op(add, &[long, int], &[])), misfit);
    assert_eq!(with(&|b, [long, _, double]| _ = b.op(add, &[long, double], &[])), misfit);
    for (reg, verdict) in [(ZR, Ok(())), (SP, misfit)] {
        let inputs = |long: Value| [long.into(), Reg::Physical(reg)];
        let found =
            with(&|b, [long, ..]| _ = b.push(InstData::machine(add, &[long], &inputs(long), &[])));
        assert_eq!(found, verdict);
    }
    let far = with(&|b, [long, ..]| _ = b.op(Opcode::LDR_X, &[long], &[1 << 20]));
    assert!(matches!(far, Err(Flaw::Immediates(_))));
    let mistakes: [fn(&mut Builder, [Value; 3]); 5] = [
        |b, _| _ = b.op(Opcode::ADRP, &[], &[]),
        |b, [long, ..]| b.effect(Opcode::BLR, &[long], &[]),
        |b, [_, int, _]| _ = b.narrow(GPR64, int),
        |b, [long, ..]| _ = b.call(long, &[], [GPR64; 9]),
        |b, _| _ = b.args([GPR64]),
    ];
    assert!(mistakes.iter().all(|mistake| matches!(with(mistake), Err(Flaw::Malformed(_)))));
}

#[test]
fn frame_accesses_stay_within_their_object() {
    let with = |align, offset| {
        let body = build(|b| {
            let area = FrameArea::Object(b.stack_object(16, align));
            let loaded = b.frame_load(GPR64, FramePlace { area, offset });
            b.ret(&[loaded]);
        });
        body.freeze().map(drop).map_err(|error| error.flaw)
    };
    assert_eq!(with(8, 8), Ok(()));
    assert_eq!(with(8, 9), Err(Flaw::OutsideFrame));
    assert_eq!(with(32, 0), Err(Flaw::BadFrame));
}

#[test]
fn every_opcode_freezes_with_values_of_its_own_classes() {
    use regsplit_machine_ir::aarch64::Control;

    for opcode in Opcode::all().filter(|opcode| opcode.desc().control() == Control::Next) {
        let desc = opcode.desc();
        let body = build(|b| {
            let mut fresh = |has: fn(Access) -> bool| {
                let fields = desc.regs().iter().filter(|field| has(field.access()));
                Vec::from_iter(fields.map(|field| b.variable(field.class())))
            };
            let (results, inputs) = (fresh(Access::writes), fresh(Access::reads));
            let imms =
                Vec::from_iter(desc.imms().iter().map(|field| field.values().next().unwrap()));
            b.push(InstData::machine(opcode, &results, &inputs, &imms));
            b.last().symbol = desc.target().map(|_| b.symbol().into());
            b.ret(&[]);
        });
        assert_eq!(body.freeze().map(drop), Ok(()), "{opcode}");
    }
}

#[test]
fn clones_of_a_body_do_not_see_each_others_changes() {
    let mut module = Module::new(Default::default());
    let mut f = module.function("f");
    let one = f.i64(1);
    f.ret(&[one]);
    let symbol = f.finish();
    let first = module.body(symbol).unwrap().all_insts().next().unwrap();

    let mut second = module.body(symbol).unwrap().clone();
    let copy = second.insert(Position::After(first), InstData::copy(one, one));
    second[first].op = Op::Const(2);
    let mut third = second.clone();
    third[first].op = Op::Const(3);
    let ops = [module.body(symbol).unwrap(), &second, &third].map(|body| body[first].op.clone());
    assert_eq!(ops, [1, 2, 3].map(Op::Const));
    assert_eq!(third[copy].op, Op::Copy);
}

#[test]
fn a_clone_of_a_long_body_keeps_each_change_apart() {
    let body = build(|b| (0..1000).for_each(|number| _ = b.i64(number)));
    let mut clone = body.clone();
    for (inst, number) in body.all_insts().zip(1000..).step_by(3) {
        clone[inst].op = Op::Const(number);
        clone = clone.clone();
    }
    clone[body.entry().unwrap()].cold = true;
    for (inst, number) in body.all_insts().zip(0..) {
        let changed = if number % 3 == 0 { number + 1000 } else { number };
        assert_eq!([&body[inst].op, &clone[inst].op], [&Op::Const(number), &Op::Const(changed)]);
    }
    assert!(!body[body.entry().unwrap()].cold);
}
