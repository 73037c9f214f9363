//! How edges are weighed, and what is sunk onto them.
//!
//! MIR cannot split an edge, so these functions are described directly.

use regsplit_greedy::Allocator;
use regsplit_llvm::machine::{
    Class, DebugVariable, InstId, MachineBlock, MachineFunction, MachineInst, MachineOperand,
    Opcode, Part, Register, RegisterFlags, Span, Successor,
};
use regsplit_llvm::rewrite::{Code, DebugLocation, Kind, Rewriter};
use regsplit_llvm::{Lowerer, Lowering, Options};
use regsplit_machine_ir::aarch64::x;
use regsplit_machine_ir::{Allocation, Bank, RegMask};

/// An opcode, the X registers that it writes, and those that it reads.
type Inst = (&'static str, &'static [u8], &'static [u8]);

/// Instructions, and the target and weight of each edge.
type Block<'a> = (&'a [Inst], &'a [(u32, u32)]);

/// This number stands for a virtual register.
const VIRTUAL: u8 = 99;
const CONSTANT: Inst = ("MOVi64imm", &[0], &[]);
const BRANCH: Inst = ("CBZX", &[], &[1]);
const USE: Inst = ("RET_ReallyLR", &[], &[0]);
const LEAVE: Inst = ("RET_ReallyLR", &[], &[]);

fn machine(blocks: &[Block]) -> MachineFunction {
    let mut machine = MachineFunction::default();
    let starts = RegMask::range(0, 30);
    let value = machine.classes.push(Class { bank: Bank::INT, lanes: 1, bytes: 8, starts });
    let piece = machine.pieces.push(DebugVariable { id: 0, bits: (0..64).into() });
    for &(insts, edges) in blocks {
        let (first, first_edge) = (machine.insts.len(), machine.successors.len());
        for &(opcode, writes, reads) in insts {
            let start = machine.operands.len();
            for (regs, def) in [(writes, true), (reads, false)] {
                for &number in regs {
                    let flags = RegisterFlags { def, ..RegisterFlags::default() };
                    let register = match number {
                        VIRTUAL => Register::Virtual(value, Part { lane: 0, count: 1, bytes: 8 }),
                        _ => Register::Physical(Span::single(x(number), 8)),
                    };
                    let position = (machine.operands.len() - start) as u16;
                    machine.operands.push(MachineOperand::new(position, register, flags));
                }
            }
            let is_debug = opcode == "DBG_VALUE";
            machine.insts.push(MachineInst {
                opcode: Opcode::named(opcode),
                operands: (start..machine.operands.len()).into(),
                operand_count: (writes.len() + reads.len()) as u32,
                is_terminator: matches!(opcode, "CBZX" | "BR" | "RET_ReallyLR"),
                is_debug,
                piece: is_debug.then_some(piece).into(),
                ..MachineInst::default()
            });
        }
        machine.successors.extend(edges.iter().map(|&(block, weight)| Successor { block, weight }));
        machine.blocks.push(MachineBlock {
            insts: (first..machine.insts.len()).into(),
            successors: (first_edge..machine.successors.len()).into(),
            can_split_edges: edges.len() > 1,
            ..MachineBlock::default()
        });
    }
    machine
}

fn allocate(lowering: &Lowering) -> Allocation {
    let mut allocator = Allocator::new();
    let allocation = allocator.allocate(lowering.function(), &Default::default()).unwrap();
    regsplit_check::check(lowering.function(), allocation).unwrap();
    allocation.clone()
}

fn lower(blocks: &[Block]) -> Lowering {
    Lowering::new(machine(blocks), &Options::default()).unwrap()
}

fn code(blocks: &[Block]) -> Code {
    let lowering = lower(blocks);
    lowering.rewrite(&allocate(&lowering))
}

fn input(id: u32) -> Kind {
    Kind::Input(InstId::from_u32(id))
}

fn kinds(code: &Code, block: usize) -> Vec<Kind> {
    code.lines[code.blocks[block].lines].iter().map(|line| line.kind).collect()
}

fn live_ins(code: &Code, block: usize) -> Vec<u8> {
    let spans = &code.live_ins[code.blocks[block].live_ins];
    spans.iter().map(|span| span.first.number()).collect()
}

/// `head` goes with a chance of `percent` to a join that reads x0, and else by a block that writes it.
fn triangle(head: &[Inst], percent: u32) -> Code {
    code(&[(head, &[(2, percent), (1, 100 - percent)]), (&[CONSTANT], &[(2, 1)]), (&[USE], &[])])
}

#[test]
fn critical_edge_gets_a_block_only_if_it_is_the_rarer_one() {
    let rare = triangle(&[("COPY", &[0], &[2]), BRANCH], 10);
    assert_eq!((kinds(&rare, 0), kinds(&rare, 3)), (vec![input(1)], vec![input(0)]));
    let edge = [rare.blocks[3].source, rare.blocks[3].target].map(|end| end.unwrap().as_u32());
    assert_eq!((edge, live_ins(&rare, 3)), ([0, 2], vec![2]));
    assert_eq!(triangle(&[CONSTANT, BRANCH], 50).blocks.len(), 3);
}

#[test]
fn line_stays_if_a_later_one_depends_on_its_place() {
    let stays =
        |later: Inst| triangle(&[("COPY", &[0], &[2]), later, BRANCH], 10).blocks.len() == 3;
    assert!(!stays(("STRXui", &[], &[2, 3])));
    assert!(stays(("STRXui", &[], &[0, 3])), "its result is read");
    assert!(stays(("LDRXui", &[2], &[3])), "its input is overwritten");
    assert!(stays(("LDAXRX", &[4], &[3])), "an exclusive pair starts");
}

#[test]
fn chain_goes_in_order_to_a_successor_with_no_other_predecessor() {
    let head = [("COPY", &[3][..], &[2][..]), ("ADDXrr", &[0], &[3, 3]), BRANCH];
    let code = code(&[(&head, &[(1, 99), (2, 1)]), (&[USE], &[]), (&[LEAVE], &[])]);
    assert_eq!(kinds(&code, 1), [0, 1, 3].map(input));
    assert_eq!((code.blocks.len(), live_ins(&code, 1)), (3, vec![2]));
}

#[test]
fn constant_before_a_jump_table_is_duplicated_for_the_cases_that_read_it() {
    let head = [CONSTANT, ("BR", &[], &[1])];
    let code =
        code(&[(&head, &[(1, 1), (2, 1), (3, 1)]), (&[USE], &[]), (&[USE], &[]), (&[LEAVE], &[])]);
    let firsts = [0, 1, 2, 3].map(|block| kinds(&code, block)[0]);
    assert_eq!(firsts, [input(1), Kind::Remat(InstId::from_u32(0)), input(0), input(4)]);
}

#[test]
fn variable_is_unknown_until_its_sunk_value_arrives() {
    let head = [("ADDXrr", &[VIRTUAL][..], &[2, 2][..]), ("DBG_VALUE", &[], &[VIRTUAL]), BRANCH];
    let user = [("STRXui", &[][..], &[VIRTUAL, 2][..]), LEAVE];
    let code = code(&[(&head, &[(1, 1), (2, 1)]), (&user, &[]), (&[LEAVE], &[])]);
    let told = |block: usize, line: usize| {
        code.debug_operands_of(&code.lines[code.blocks[block].lines.start() + line])[0].location
    };
    let result = code.operands_of(&code.lines[code.blocks[1].lines.start()])[0].span;
    assert_eq!((told(0, 0), told(1, 1)), (DebugLocation::Nowhere, DebugLocation::Register(result)));
}

#[test]
fn frequencies_follow_the_weights_with_a_loop_and_without() {
    let frequencies = |middle: Block| {
        let lowering = lower(&[(&[BRANCH], &[(1, 1), (2, 3)]), middle, (&[LEAVE], &[])]);
        let function = lowering.function();
        Vec::from_iter(function.blocks().filter_map(|block| function.frequency(block)))
    };
    assert_eq!(frequencies((&[], &[(2, 7)])), [1.0, 0.25, 1.0]);
    assert_eq!(frequencies((&[BRANCH], &[(1, 7), (2, 1)])), [1.0, 2.0, 1.0]);
}

#[test]
fn register_that_a_loop_header_reads_is_live_round_the_loop() {
    let header = [("STRXui", &[][..], &[5, 1][..]), BRANCH];
    let code = code(&[
        (&[], &[(1, 1)]),
        (&header, &[(2, 1), (4, 1)]),
        (&[], &[(3, 1)]),
        (&[("LDRXui", &[1], &[6])], &[(1, 1)]),
        (&[LEAVE], &[]),
    ]);
    let found = [0, 1, 2, 3, 4].map(|block| live_ins(&code, block));
    assert_eq!(found, [&[1, 5, 6][..], &[1, 5, 6], &[5, 6], &[5, 6], &[]]);
}

#[test]
fn reused_buffers_give_the_code_that_fresh_ones_do() {
    let head = [("ADDXrr", &[VIRTUAL][..], &[2, 2][..]), ("DBG_VALUE", &[], &[VIRTUAL]), BRANCH];
    let user = [("STRXui", &[][..], &[VIRTUAL, 2][..]), LEAVE];
    let functions: [&[Block]; 3] = [
        &[(&head, &[(1, 1), (2, 1)]), (&user, &[]), (&[LEAVE], &[])],
        &[(&[CONSTANT, BRANCH], &[(2, 1), (1, 9)]), (&[CONSTANT], &[(2, 1)]), (&[USE], &[])],
        &[(&[("COPY", &[VIRTUAL], &[3]), ("COPY", &[0], &[VIRTUAL]), USE], &[])],
    ];
    let (mut lowerer, mut rewriter) = (Lowerer::default(), Rewriter::default());
    for blocks in [0, 1, 2, 1, 0, 2, 0].map(|index| functions[index]) {
        let lowering = lowerer.lower(machine(blocks), &Options::default()).unwrap();
        let reused = rewriter.rewrite(&lowering, &allocate(&lowering));
        assert_eq!(format!("{reused:?}"), format!("{:?}", code(blocks)));
        lowerer.recycle(lowering);
    }
}
