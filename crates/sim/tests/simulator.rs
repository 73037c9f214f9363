//! Machine code in the simulator: memory, faults, counts, host functions and strict mode.

use std::cell::RefCell;

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{
    Abi, Cond, FP, LR, MachineInst, Opcode, SP, ZR, move_constant, v, x,
};
use regsplit_sim::{Arg, Fault, MapError, Memory, Options, Protection, Simulator};

const CODE: u64 = 0x1000;
const HOST: u64 = 0x2000;
const DATA: u64 = 0x3000;

fn inst(opcode: Opcode, regs: &[PReg], imms: &[i64]) -> MachineInst {
    MachineInst::new(opcode, regs, imms).unwrap()
}

fn ret() -> MachineInst {
    inst(Opcode::RET, &[], &[])
}

fn load<'host>(options: Options, insts: &[MachineInst]) -> Simulator<'host> {
    let code = insts.iter().flat_map(|inst| inst.encode().unwrap().to_le_bytes());
    let mut simulator = Simulator::new(options);
    simulator.map(CODE, code.collect::<Vec<_>>(), Protection::Execute).unwrap();
    simulator
}

/// The fault that `insts` end in, and the position of the instruction that it blames.
fn fault_of(options: Options, insts: &[MachineInst], args: &[Arg]) -> (Fault, u64) {
    let mut simulator = load(options, insts);
    simulator.map(DATA, [0; 20], Protection::ReadWrite).unwrap();
    let error = simulator.call(CODE, args).unwrap_err();
    (error.fault, (error.pc - CODE) / 4)
}

/// A function that runs `before`, calls `callee`, and runs `after`.
fn around_call(
    before: &[MachineInst],
    callee: &[MachineInst],
    after: &[MachineInst],
) -> Vec<MachineInst> {
    let push = inst(Opcode::STP_X_PRE, &[FP, LR, SP], &[-16]);
    let call = inst(Opcode::BL, &[], &[]).with_target(4 * (after.len() as i64 + 3));
    let pop = inst(Opcode::LDP_X_POST, &[FP, LR, SP], &[16]);
    [&[push], before, &[call], after, &[pop, ret()], callee].concat()
}

#[test]
fn a_loop_is_counted_by_kind() {
    let mut simulator = load(
        Options::default(),
        &[
            inst(Opcode::MOV_X, &[x(2), ZR], &[]),
            inst(Opcode::LDRB_POST, &[x(3), x(0)], &[1]),
            inst(Opcode::ADD_X, &[x(2), x(2), x(3)], &[]),
            inst(Opcode::STUR_X, &[x(2), SP], &[-8]),
            inst(Opcode::SUBS_X_IMM, &[x(1), x(1)], &[1]),
            inst(Opcode::B_COND, &[], &[Cond::Ne.into()]).with_target(-16),
            inst(Opcode::MOV_X, &[x(0), x(2)], &[]),
            ret(),
        ],
    );
    simulator.map(DATA, [1, 2, 3, 4], Protection::ReadOnly).unwrap();
    assert_eq!(simulator.call(CODE, &[Arg::I64(DATA as i64), Arg::I64(4)]).unwrap().x(0), 10);
    let counts = simulator.counts();
    let found =
        [counts.instructions, counts.loads, counts.stores, counts.moves, counts.stack_accesses];
    assert_eq!(found, [23, 4, 4, 1, 4]);
}

#[test]
fn an_access_must_lie_within_one_region_that_allows_it() {
    let access = |opcode, address: u64| {
        let insts = [inst(Opcode::NOP, &[], &[]), inst(opcode, &[x(1), x(0)], &[0]), ret()];
        fault_of(Options::default(), &insts, &[Arg::I64(address as i64)])
    };
    for address in [0, DATA - 1, DATA + 13, DATA + 20, u64::MAX - 3] {
        assert_eq!(
            access(Opcode::LDR_X, address),
            (Fault::BadAddress { address, bytes: 8, write: false }, 1)
        );
    }
    assert_eq!(
        access(Opcode::STRB, CODE).0,
        Fault::BadAddress { address: CODE, bytes: 1, write: true }
    );
}

#[test]
fn an_instruction_that_faults_changes_nothing() {
    let mut simulator =
        load(Options::default(), &[inst(Opcode::STP_X_POST, &[x(1), x(1), x(0)], &[16])]);
    simulator.map(DATA, [0; 12], Protection::ReadWrite).unwrap();
    simulator.call(CODE, &[Arg::I64(DATA as i64), Arg::I64(-1)]).unwrap_err();
    assert_eq!(simulator.cpu().x(0), DATA);
    assert_eq!(simulator.memory().read(DATA, 12), Ok(&[0; 12][..]));
}

#[test]
fn atomics_and_the_stack_pointer_must_be_aligned() {
    let swap = [inst(Opcode::CASAL_X, &[x(1), x(2), x(0)], &[])];
    let found = fault_of(Options::default(), &swap, &[Arg::I64(DATA as i64 + 4)]);
    assert_eq!(found, (Fault::Misaligned { address: DATA + 4 }, 0));
    let push = inst(Opcode::STR_X_PRE, &[x(0), SP], &[-8]);
    let found = fault_of(Options::default(), &[push, push], &[]);
    assert!(matches!(found, (Fault::MisalignedStack { .. }, 1)), "{found:?}");
}

#[test]
fn a_jump_to_no_code_blames_the_jump() {
    for address in [0, DATA, CODE + 2, CODE + 8] {
        let insts = [inst(Opcode::NOP, &[], &[]), inst(Opcode::BR, &[x(0)], &[])];
        let found = fault_of(Options::default(), &insts, &[Arg::I64(address as i64)]);
        assert_eq!(found, (Fault::BadJump { address }, 1));
    }
}

#[test]
fn an_unknown_word_is_a_fault_only_when_it_runs() {
    const SUPERVISOR_CALL: u32 = 0xd400_0001;
    let mut simulator = Simulator::new(Options::default());
    let words = [ret().encode().unwrap(), SUPERVISOR_CALL].map(u32::to_le_bytes);
    simulator.map(CODE, words.as_flattened(), Protection::Execute).unwrap();
    simulator.call(CODE, &[]).unwrap();
    let error = simulator.call(CODE + 4, &[]).unwrap_err();
    assert_eq!(error.to_string(), "unknown instruction 0xd4000001 (pc 0x1004)");
}

#[test]
fn a_trap_reports_its_code() {
    let found = fault_of(Options::default(), &[inst(Opcode::BRK, &[], &[7])], &[]);
    assert_eq!(found, (Fault::Trap { code: 7 }, 0));
}

#[test]
fn the_step_limit_is_exact_and_starts_afresh_with_each_call() {
    let mut options = Options::default();
    options.step_limit = 2;
    let nop = inst(Opcode::NOP, &[], &[]);
    let mut simulator = load(options, &[nop, nop, ret()]);
    let error = simulator.call(CODE, &[]).unwrap_err();
    assert_eq!((error.fault, error.pc), (Fault::StepLimit, CODE + 8));
    simulator.call(CODE + 4, &[]).unwrap();
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let again = |distance| inst(Opcode::BL, &[], &[]).with_target(distance);
    let push = inst(Opcode::STP_X_PRE, &[FP, LR, SP], &[-16]);
    assert_eq!(fault_of(Options::default(), &[push, again(-4)], &[]).0, Fault::StackOverflow);
    let mut options = Options::strict();
    options.stack_bytes = 4096;
    assert_eq!(fault_of(options, &[again(0)], &[]).0, Fault::StackOverflow);
}

#[test]
fn regions_and_host_functions_may_not_overlap() {
    let mut simulator = load(Options::default(), &[ret()]);
    simulator.define_host(HOST, |_| Ok(None)).unwrap();
    let mut map = |address, size, protection| simulator.map(address, vec![0; size], protection);
    assert_eq!(map(CODE - 1, 2, Protection::ReadOnly), Err(MapError::Occupied { address: CODE }));
    assert_eq!(map(HOST - 8, 9, Protection::ReadOnly), Err(MapError::Occupied { address: HOST }));
    assert_eq!(map(2, 4, Protection::Execute), Err(MapError::Misaligned { address: 2 }));
    for address in [Memory::LIMIT - 1, u64::MAX] {
        assert_eq!(map(address, 2, Protection::ReadOnly), Err(MapError::OutOfRange { address }));
    }
    assert_eq!(map(CODE + 4, 4, Protection::ReadOnly), Ok(()));
    assert_eq!(
        simulator.define_host(CODE, |_| Ok(None)),
        Err(MapError::Occupied { address: CODE })
    );
}

#[test]
fn code_that_is_mapped_again_runs_as_it_now_is() {
    let set = |value| inst(Opcode::MOVZ_X, &[x(0)], &[value, 0]);
    let mut simulator = load(Options::default(), &[set(1), ret()]);
    assert_eq!(simulator.call(CODE, &[]).unwrap().x(0), 1);
    let mut code = simulator.unmap(CODE).unwrap();
    code[..4].copy_from_slice(&set(2).encode().unwrap().to_le_bytes());
    simulator.map(CODE, code, Protection::Execute).unwrap();
    assert_eq!(simulator.call(CODE, &[]).unwrap().x(0), 2);
}

#[test]
fn a_host_function_reads_strings_and_may_end_the_program() {
    let seen = RefCell::new(Vec::<u8>::new());
    let jump = inst(Opcode::TAIL_B, &[], &[]).with_target((HOST - CODE) as i64);
    let mut simulator = load(Options::strict(), &[jump]);
    simulator.map(DATA, *b"one\0two", Protection::ReadOnly).unwrap();
    let puts = simulator.define_host(HOST, |call| {
        let address = call.next_address()?;
        seen.borrow_mut().extend(call.memory().read_c_string(address)?);
        Err(Fault::Host("enough".into()))
    });
    puts.unwrap();
    let mut fault = |address| simulator.call(CODE, &[Arg::I64(address as i64)]).unwrap_err().fault;
    assert_eq!(fault(DATA), Fault::Host("enough".into()));
    assert_eq!(fault(DATA + 4), Fault::BadAddress { address: DATA + 4, bytes: 4, write: false });
    assert_eq!(*seen.borrow(), b"one");
}

#[test]
fn stack_arguments_take_eight_bytes_but_are_packed_on_apple() {
    for (abi, second) in [(Abi::Aapcs64, 8), (Abi::Apple, 4)] {
        let mut options = Options::strict();
        options.abi = abi;
        let mut simulator = load(options, &[inst(Opcode::LDR_W, &[x(0), SP], &[second]), ret()]);
        let args: Vec<_> = (0..10).map(Arg::I32).collect();
        assert_eq!(simulator.call(CODE, &args).unwrap().x(0), 9);
    }
}

#[test]
fn strict_mode_trashes_what_a_call_may_clobber_and_nothing_else() {
    let survives = |strict: bool, write: MachineInst, read: MachineInst| {
        let mut options = Options::default();
        (options.strict, options.result_regs) = (strict, 1);
        // The trap ends the run before the outer function's own return trashes anything.
        let code = around_call(&[write], &[ret()], &[read, inst(Opcode::BRK, &[], &[0])]);
        let mut simulator = load(options, &code);
        simulator.call(CODE, &[Arg::I64(42)]).unwrap_err();
        simulator.cpu().x(0) == 42
    };
    let general =
        |n| (inst(Opcode::MOV_X, &[x(n), x(0)], &[]), inst(Opcode::MOV_X, &[x(0), x(n)], &[]));
    let half = |n, lane| {
        (inst(Opcode::INS_D, &[v(n), x(0)], &[lane]), inst(Opcode::UMOV_D, &[x(0), v(n)], &[lane]))
    };
    let below_stack =
        (inst(Opcode::STUR_X, &[x(0), SP], &[-8]), inst(Opcode::LDUR_X, &[x(0), SP], &[-8]));
    let places = (0..29).map(|n| (general(n), n == 0 || n >= 19));
    let places = places.chain((0..32).map(|n| (half(n, 0), n == 0 || (8..16).contains(&n))));
    let places = places.chain((0..32).map(|n| (half(n, 1), n == 0))).chain([(below_stack, false)]);
    for ((write, read), is_kept) in places {
        assert!(survives(false, write, read), "{write}");
        assert_eq!(survives(true, write, read), is_kept, "{write}");
    }
}

#[test]
fn strict_mode_names_the_register_that_a_callee_did_not_preserve() {
    let bump = |reg| (reg, inst(Opcode::ADD_X_IMM, &[reg, reg], &[16]));
    let clear = |reg| (reg, inst(Opcode::MOVI_D, &[reg], &[0]));
    let changes = (18..=30).map(x).chain([SP]).map(bump).chain((8..16).map(v).map(clear));
    for (changed, change) in changes {
        let code = around_call(&[], &[change, ret()], &[]);
        let mut options = Options::strict();
        if changed == x(18) {
            load(options.clone(), &code).call(CODE, &[]).unwrap();
            options.abi = Abi::Apple;
        }
        let found = fault_of(options, &code, &[]);
        assert!(
            matches!(found, (Fault::NotPreserved { reg, .. }, 5) if reg == changed),
            "{found:?}"
        );
    }
}

#[test]
fn strict_mode_refuses_a_call_on_a_misaligned_stack() {
    let code = around_call(&[inst(Opcode::SUB_X_IMM, &[SP, SP], &[8])], &[ret()], &[]);
    let found = fault_of(Options::strict(), &code, &[]);
    assert!(matches!(found, (Fault::MisalignedStack { .. }, 2)), "{found:?}");
}

#[test]
fn every_pattern_of_half_words_is_built_as_a_constant() {
    const HALVES: [u64; 5] = [0, 0xffff, 0x1234, 0x00ff, 0x8000];
    for pattern in 0..HALVES.len().pow(4) {
        let half = |index| HALVES[pattern / HALVES.len().pow(index) % HALVES.len()];
        let value = (0..4).fold(0, |value, index| value << 16 | half(index));
        let code: Vec<_> = move_constant(x(0), value).chain([ret()]).collect();
        assert_eq!(load(Options::strict(), &code).call(CODE, &[]).unwrap().x(0), value);
    }
}
