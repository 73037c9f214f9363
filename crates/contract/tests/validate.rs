//! Each way in which a flat function is refused, beside the nearest one that is accepted.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::aarch64::{self, Abi, FPR64, GPR32, GPR64, QQ, TAIL_CALL, v, x};
use regsplit_machine_ir::{
    Access, Bank, Block, ClassInfo, Constraint, DebugValue, FunctionBuilder, Inst, InstKind,
    InstRange, Lanes, Operand, PReg, Place, Problem, RegClass, RegFile, RegMask, Remat, RematCost,
    Value, limits,
};

type Verdict = Result<(), (Place, Problem)>;

/// The values that [`judge_in`] makes: two integers, a narrow one, a double and a tuple.
fn values() -> [Value; 5] {
    [0, 1, 2, 3, 4].map(Value::new)
}

fn judge_in(file: RegFile, build: impl FnOnce(&mut FunctionBuilder)) -> Verdict {
    let mut builder = FunctionBuilder::new();
    for class in [GPR64, GPR64, GPR32, FPR64, QQ] {
        builder.new_value(class);
    }
    build(&mut builder);
    builder.finish(file.into()).map(drop).map_err(|error| (error.place, error.problem))
}

fn judge(build: impl FnOnce(&mut FunctionBuilder)) -> Verdict {
    judge_in(aarch64::reg_file(Abi::Aapcs64), build)
}

/// Ends a block with an instruction and these edges.
fn block(builder: &mut FunctionBuilder, edges: &[(usize, &[Value])]) {
    builder.push_inst([]);
    for &(target, args) in edges {
        builder.add_edge(Block::new(target), args.iter().copied());
    }
    builder.end_block();
}

fn judge_kind(kind: InstKind, operands: &[Operand]) -> Verdict {
    judge(|b| {
        b.push_inst_of_kind(kind, operands.iter().copied());
        block(b, &[]);
    })
}

fn judge_inst(operands: &[Operand]) -> Verdict {
    judge_kind(InstKind::Plain, operands)
}

fn judge_file(change: impl FnOnce(&mut RegFile)) -> Verdict {
    let mut file = aarch64::reg_file(Abi::Aapcs64);
    change(&mut file);
    judge_in(file, |b| block(b, &[]))
}

fn at_operand(position: u16, problem: Problem) -> Verdict {
    Err((Place::Operand(Inst::new(0), position), problem))
}

fn at_block(block: usize, problem: Problem) -> Verdict {
    Err((Place::Block(Block::new(block)), problem))
}

fn at_function(problem: Problem) -> Verdict {
    Err((Place::Function, problem))
}

#[test]
fn an_instruction_has_a_limited_number_of_operands() {
    let limit = limits::MAX_INST_OPERANDS;
    let read = Operand::read(values()[0]);
    assert_eq!(judge_inst(&vec![read; limit]), Ok(()));
    let problem = Problem::TooMany { what: "operands", limit };
    assert_eq!(judge_inst(&vec![read; limit + 1]), Err((Place::Inst(Inst::new(0)), problem)));
}

#[test]
fn nothing_may_follow_the_last_block() {
    let additions: [fn(&mut FunctionBuilder); 4] = [
        |b| _ = b.push_inst([]),
        |b| b.add_operand(Operand::def(values()[0])),
        |b| b.add_params([values()[0]]),
        |b| b.add_edge(Block::ENTRY, []),
    ];
    assert_eq!(judge(|_| {}), at_function(Problem::Unfinished));
    for add in additions {
        let verdict = judge(|b| {
            block(b, &[]);
            add(b);
        });
        assert_eq!(verdict, at_function(Problem::Unfinished));
    }
}

#[test]
fn classes_have_a_sane_shape_and_number() {
    let bad_class = at_function(Problem::BadClass(GPR32));
    for lanes in [0, limits::MAX_LANES + 1] {
        assert_eq!(judge_file(|file| file.classes[0].lanes = lanes), bad_class);
    }
    for bytes in [0, 12] {
        assert_eq!(judge_file(|file| file.classes[0].lane_bytes = bytes), bad_class);
    }
    let class = ClassInfo::new("more", Bank::INT, 8, RegMask::ALL);
    assert_eq!(judge_file(|file| file.classes.resize(256, class.clone())), Ok(()));
    let too_many = Problem::TooMany { what: "register classes", limit: 256 };
    assert_eq!(judge_file(|file| file.classes.resize(257, class)), at_function(too_many));
}

#[test]
fn a_register_has_one_role() {
    let two_roles = |reg| at_function(Problem::RegisterInTwoRoles(reg));
    assert_eq!(judge_file(|file| file.scratch.insert(x(3))), two_roles(x(3)));
    assert_eq!(judge_file(|file| file.memory.insert(v(3))), two_roles(v(3)));
    assert_eq!(judge_file(|file| file.scratch.insert(x(30))), Ok(()));
    let both = |file: &mut RegFile| {
        file.scratch.insert(x(30));
        file.memory.insert(x(30));
    };
    assert_eq!(judge_file(both), two_roles(x(30)));
}

#[test]
fn classes_values_and_blocks_must_exist() {
    let (class, value) = (RegClass::new(200), Value::new(4_000_000_000));
    let verdict = judge(|b| {
        b.new_value(class);
        block(b, &[]);
    });
    assert_eq!(verdict, at_function(Problem::UnknownClass(class)));
    let narrowed = Operand::read(values()[0]).with_constraint(Constraint::Class(class));
    assert_eq!(judge_inst(&[narrowed]), at_operand(0, Problem::UnknownClass(class)));

    assert_eq!(judge_inst(&[Operand::def(value)]), at_operand(0, Problem::UnknownValue(value)));
    for (arg, param, culprit) in [(value, values()[0], 0), (values()[0], value, 1)] {
        let verdict = judge(|b| {
            block(b, &[(1, &[arg])]);
            b.add_params([param]);
            block(b, &[]);
        });
        assert_eq!(verdict, at_block(culprit, Problem::UnknownValue(value)));
    }
    let verdict = judge(|b| {
        let insts = InstRange::new(Inst::new(0), Inst::new(1));
        b.add_debug_value(DebugValue { value, insts, label: 0 });
        block(b, &[]);
    });
    assert_eq!(verdict, at_function(Problem::UnknownValue(value)));

    let verdict = judge(|b| block(b, &[(7, &[])]));
    assert_eq!(verdict, at_block(0, Problem::UnknownBlock(Block::new(7))));
}

#[test]
fn a_block_has_an_instruction() {
    assert_eq!(judge(|b| _ = b.end_block()), at_block(0, Problem::EmptyBlock));
}

#[test]
fn every_block_is_reachable_in_whatever_layout() {
    let layout = |succs: [usize; 3]| judge(|b| succs.iter().for_each(|&s| block(b, &[(s, &[])])));
    assert_eq!(layout([2, 1, 1]), Ok(()));
    assert_eq!(layout([0, 2, 1]), at_block(1, Problem::Unreachable));
}

#[test]
fn parameters_are_distinct_and_not_on_the_entry() {
    let [a, ..] = values();
    let verdict = judge(|b| {
        b.add_params([a]);
        block(b, &[]);
    });
    assert_eq!(verdict, at_block(0, Problem::EntryParams));
    let verdict = judge(|b| {
        block(b, &[(1, &[a, a])]);
        b.add_params([a, a]);
        block(b, &[]);
    });
    assert_eq!(verdict, at_block(1, Problem::DuplicateParam(a)));
}

#[test]
fn frequencies_are_finite_and_for_all_blocks_or_none() {
    let with = |frequencies: [Option<f32>; 2]| {
        judge(|b| {
            for frequency in frequencies {
                frequency.inspect(|&frequency| b.set_frequency(frequency));
                block(b, &[(1, &[])]);
            }
        })
    };
    assert_eq!(with([Some(1.0), Some(0.0)]), Ok(()));
    assert_eq!(with([None, Some(1.0)]), at_block(1, Problem::BadFrequency));
    for bad in [None, Some(-1.0), Some(f32::NAN), Some(f32::INFINITY)] {
        assert_eq!(with([Some(1.0), bad]), at_block(1, Problem::BadFrequency));
    }
}

#[test]
fn arguments_match_parameters_and_repeated_edges_agree() {
    let [a, other, narrow, double, _] = values();
    let with = |edges: &[(usize, &[Value])]| {
        judge(|b| {
            block(b, edges);
            b.add_params([other]);
            block(b, &[]);
        })
    };
    assert_eq!(with(&[(1, &[a]), (1, &[a])]), Ok(()));
    for args in [&[][..], &[a, a]] {
        let problem = Problem::ArgCount { target: Block::new(1), args: args.len(), params: 1 };
        assert_eq!(with(&[(1, args)]), at_block(0, problem));
    }
    for arg in [narrow, double] {
        assert_eq!(with(&[(1, &[arg])]), at_block(0, Problem::ArgShape { arg, param: other }));
    }
    let conflict = at_block(0, Problem::ConflictingEdges(Block::new(1)));
    assert_eq!(with(&[(1, &[a]), (1, &[other])]), conflict);
}

#[test]
fn a_terminator_passes_its_result_only_to_a_block_of_its_own() {
    let [result, param, ..] = values();
    let with = |later_edges: &[(usize, &[Value])]| {
        judge(|b| {
            b.push_inst([Operand::def(result)]);
            b.add_edge(Block::new(1), [result]);
            b.end_block();
            b.add_params([param]);
            block(b, later_edges);
        })
    };
    assert_eq!(with(&[]), Ok(()));
    assert_eq!(with(&[(1, &[param])]), at_block(0, Problem::ResultOnSharedEdge(result)));
}

#[test]
fn a_constraint_suits_the_value() {
    let [a, _, _, _, tuple] = values();
    let under = |value, constraint| judge_inst(&[Operand::read(value).with_constraint(constraint)]);
    assert_eq!(under(a, Constraint::Class(TAIL_CALL)), Ok(()));
    assert_eq!(under(a, Constraint::Stack), Ok(()));
    assert_eq!(under(tuple, Constraint::Fixed(v(3))), Ok(()));
    for (value, constraint) in [
        (a, Constraint::Class(GPR32)),
        (a, Constraint::Fixed(v(0))),
        (tuple, Constraint::Any),
        (tuple, Constraint::Stack),
        (tuple, Constraint::Fixed(PReg::new(Bank::FLOAT, 63))),
    ] {
        assert_eq!(under(value, constraint), at_operand(0, Problem::BadConstraint));
    }
    let loose = Operand::physical(x(0), Access::Read).with_constraint(Constraint::Reg);
    assert_eq!(judge_inst(&[loose]), at_operand(0, Problem::BadConstraint));
}

#[test]
fn no_lane_of_an_operand_is_a_scratch_register() {
    let mut file = aarch64::reg_file(Abi::Aapcs64);
    file.allocatable.remove(v(5));
    file.scratch.insert(v(5));
    for operand in [Operand::physical(v(5), Access::Def), Operand::def(values()[4]).fixed(v(4))] {
        let verdict = judge_in(file.clone(), |b| {
            b.push_inst([operand]);
            b.end_block();
        });
        assert_eq!(verdict, at_operand(0, Problem::ScratchOperand(v(5))));
    }
}

#[test]
fn lanes_lie_within_the_value() {
    let with =
        |first, count| judge_inst(&[Operand::read(values()[4]).with_lanes(Lanes { first, count })]);
    assert_eq!(with(1, 1), Ok(()));
    for (first, count) in [(0, 0), (0, 3), (2, 1), (16, 1), (0, 17), (255, 255)] {
        assert_eq!(with(first, count), at_operand(0, Problem::BadLanes));
    }
}

#[test]
fn a_tie_joins_one_late_definition_to_one_register_read() {
    let [a, b, narrow, ..] = values();
    let tied = |value, access, to| Operand::new(value, access, Constraint::Tied(to));
    let result = tied(a, Access::Def, 1);
    assert_eq!(judge_inst(&[result, Operand::read(b)]), Ok(()));
    assert_eq!(judge_inst(&[result, Operand::read(b).fixed(x(1))]), Ok(()));
    for operands in [
        &[result][..],
        &[tied(a, Access::Def, 0)],
        &[tied(a, Access::EarlyDef, 1), Operand::read(b)],
        &[result, Operand::read(narrow)],
        &[result, Operand::modify(b)],
        &[result, Operand::read(b).with_constraint(Constraint::Any)],
        &[result, Operand::physical(x(1), Access::Read)],
    ] {
        assert_eq!(judge_inst(operands), at_operand(0, Problem::BadTie), "{operands:?}");
    }
    let twice = [result, Operand::read(b), tied(b, Access::Def, 1)];
    assert_eq!(judge_inst(&twice), at_operand(2, Problem::BadTie));
}

#[test]
fn a_value_is_not_written_while_it_is_read_or_written_otherwise() {
    let [a, ..] = values();
    let with = |accesses: [Access; 2]| {
        judge_inst(&accesses.map(|access| Operand::new(a, access, Constraint::Reg)))
    };
    assert_eq!(with([Access::Def, Access::Read]), Ok(()));
    assert_eq!(with([Access::Def, Access::Def]), Ok(()));
    for accesses in [
        [Access::Def, Access::Modify],
        [Access::Def, Access::LateRead],
        [Access::EarlyDef, Access::Read],
    ] {
        assert_eq!(with(accesses), at_operand(1, Problem::ConflictingAccess(a)));
    }
}

#[test]
fn copies_and_hinted_instructions_have_their_operands() {
    let [a, b, narrow, double, tuple] = values();
    let (to, from) = (Operand::def(a), Operand::read(b));
    let x0 = |access| Operand::physical(x(0), access);
    let bad_kind = Err((Place::Inst(Inst::new(0)), Problem::BadKind));
    for operands in [[to, from], [to, x0(Access::Read)], [x0(Access::Def), from]] {
        assert_eq!(judge_kind(InstKind::Copy, &operands), Ok(()));
    }
    for operands in [
        &[to][..],
        &[from, to],
        &[to, Operand::read(narrow)],
        &[to, from.fixed(x(0))],
        &[x0(Access::Def), Operand::read(double)],
        &[x0(Access::Def), x0(Access::Read)],
        &[Operand::physical(v(0), Access::Def), Operand::read(tuple)],
    ] {
        assert_eq!(judge_kind(InstKind::Copy, operands), bad_kind, "{operands:?}");
    }
    assert_eq!(judge_kind(InstKind::Hinted, &[to, Operand::read(narrow)]), Ok(()));
    assert_eq!(judge_kind(InstKind::Hinted, &[to]), bad_kind);
    let verdict = judge(|builder| {
        builder.push_inst_of_kind(InstKind::Copy, [to, from]);
        builder.end_block();
    });
    assert_eq!(verdict, at_block(0, Problem::BadKind));
}

#[test]
fn a_recipe_is_for_a_simple_instruction() {
    let [a, b, _, _, tuple] = values();
    let (result, input) = (Operand::def(a), Operand::read(b));
    let remat = |inst| Remat::new(Inst::new(inst), RematCost::Move);
    let with = |operands: &[Operand], remats: &[Remat]| {
        judge(|builder| {
            builder.push_inst(operands.iter().copied());
            builder.push_clobbering_inst([result], aarch64::call_clobbers());
            builder.push_inst([result]);
            builder.end_block();
            remats.iter().for_each(|remat| builder.add_remat(remat.clone()));
        })
    };
    let bad = |inst| Err((Place::Inst(Inst::new(inst)), Problem::BadRemat));
    assert_eq!(with(&[result, input, input], &[remat(0)]), Ok(()));
    for operands in [
        &[][..],
        &[input],
        &[result.fixed(x(0))],
        &[Operand::def(tuple)],
        &[result, Operand::def(b)],
        &[result, input, input, input],
    ] {
        assert_eq!(with(operands, &[remat(0)]), bad(0), "{operands:?}");
    }
    for inst in [1, 2, 99] {
        assert_eq!(with(&[result], &[remat(inst)]), bad(inst));
    }
    assert_eq!(with(&[result], &[remat(0), remat(0)]), bad(0));
    let mut unsorted = remat(0);
    unsorted.valid = Some([2, 0].map(|n| InstRange::new(Inst::new(n), Inst::new(n + 1))).into());
    assert_eq!(with(&[result], &[unsorted]), bad(0));
}

#[test]
fn a_builder_is_empty_after_a_refusal() {
    let mut builder = FunctionBuilder::new();
    block(&mut builder, &[(3, &[])]);
    assert!(builder.finish(RegFile::default().into()).is_err());
    block(&mut builder, &[]);
    assert_eq!(builder.finish(RegFile::default().into()).unwrap().inst_count(), 1);
}
