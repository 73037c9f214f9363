//! What is sunk onto edges. MIR cannot split an edge, so these functions are described directly.

use regsplit_greedy::Allocator;
use regsplit_llvm::machine::{
    Class, DebugVariable, MachineBlock, MachineFunction, MachineInst, MachineOperand, Opcode, Part,
    Register, RegisterFlags, Span, Successor,
};
use regsplit_llvm::rewrite::{Code, DebugLocation, Kind};
use regsplit_llvm::{Lowering, Options};
use regsplit_machine_ir::aarch64::x;
use regsplit_machine_ir::{Bank, RegMask};

/// An opcode, the X registers that it writes, and those that it reads.
type Inst = (&'static str, &'static [u8], &'static [u8]);

/// Instructions, and the target and weight of each edge.
type Block<'a> = (&'a [Inst], &'a [(usize, u32)]);

/// This number stands for a virtual register.
const VIRTUAL: u8 = 99;
const CONSTANT: Inst = ("MOVi64imm", &[0], &[]);
const BRANCH: Inst = ("CBZX", &[], &[1]);
const USE: Inst = ("RET_ReallyLR", &[], &[0]);
const LEAVE: Inst = ("RET_ReallyLR", &[], &[]);

fn code(blocks: &[Block]) -> Code {
    let mut machine = MachineFunction::default();
    let starts = RegMask::range(0, 30);
    let value = machine.classes.push(Class { bank: Bank::INT, lanes: 1, bytes: 8, starts });
    for &(insts, edges) in blocks {
        let first = machine.insts.len();
        for &(opcode, writes, reads) in insts {
            let start = machine.operands.len();
            for (regs, def) in [(writes, true), (reads, false)] {
                machine.operands.extend(regs.iter().map(|&number| {
                    let flags = RegisterFlags { def, ..RegisterFlags::default() };
                    let register = match number {
                        VIRTUAL => Register::Virtual(value, Part { lane: 0, count: 1, bytes: 8 }),
                        _ => Register::Physical(Span::single(x(number), 8)),
                    };
                    MachineOperand::Register(register, flags)
                }));
            }
            machine.insts.push(MachineInst {
                opcode: Opcode::named(opcode),
                operands: start..machine.operands.len(),
                is_terminator: matches!(opcode, "CBZX" | "BR" | "RET_ReallyLR"),
                is_debug: opcode == "DBG_VALUE",
                variable: (opcode == "DBG_VALUE").then_some(DebugVariable { id: 0, bits: 0..64 }),
                ..MachineInst::default()
            });
        }
        let successors =
            edges.iter().map(|&(block, weight)| Successor { block, probability: Some(weight) });
        machine.blocks.push(MachineBlock {
            insts: first..machine.insts.len(),
            successors: successors.collect(),
            can_split_edges: edges.len() > 1,
            ..MachineBlock::default()
        });
    }
    let lowering = Lowering::new(machine, &Options::default()).unwrap();
    let mut allocator = Allocator::new();
    let allocation = allocator.allocate(lowering.function(), &Default::default()).unwrap();
    regsplit_check::check(lowering.function(), allocation).unwrap();
    lowering.rewrite(allocation)
}

fn kinds(code: &Code, block: usize) -> Vec<Kind> {
    code.lines[code.blocks[block].lines.clone()].iter().map(|line| line.kind).collect()
}

fn live_ins(code: &Code, block: usize) -> Vec<u8> {
    let spans = &code.live_ins[code.blocks[block].live_ins.clone()];
    spans.iter().map(|span| span.first.number()).collect()
}

/// `head` goes with a chance of `percent` to a join that reads x0, and else by a block that writes it.
fn triangle(head: &[Inst], percent: u32) -> Code {
    code(&[(head, &[(2, percent), (1, 100 - percent)]), (&[CONSTANT], &[(2, 1)]), (&[USE], &[])])
}

#[test]
fn critical_edge_gets_a_block_only_if_it_is_the_rarer_one() {
    let rare = triangle(&[("COPY", &[0], &[2]), BRANCH], 10);
    assert_eq!((kinds(&rare, 0), kinds(&rare, 3)), (vec![Kind::Input(1)], vec![Kind::Input(0)]));
    assert_eq!((rare.blocks[3].edge, live_ins(&rare, 3)), (Some([0, 2]), vec![2]));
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
    assert_eq!(kinds(&code, 1), [0, 1, 3].map(Kind::Input));
    assert_eq!((code.blocks.len(), live_ins(&code, 1)), (3, vec![2]));
}

#[test]
fn constant_before_a_jump_table_is_duplicated_for_the_cases_that_read_it() {
    let head = [CONSTANT, ("BR", &[], &[1])];
    let code =
        code(&[(&head, &[(1, 1), (2, 1), (3, 1)]), (&[USE], &[]), (&[USE], &[]), (&[LEAVE], &[])]);
    let firsts = [0, 1, 2, 3].map(|block| kinds(&code, block)[0]);
    assert_eq!(firsts, [Kind::Input(1), Kind::Remat(0), Kind::Input(0), Kind::Input(4)]);
}

#[test]
fn variable_is_unknown_until_its_sunk_value_arrives() {
    let head = [("ADDXrr", &[VIRTUAL][..], &[2, 2][..]), ("DBG_VALUE", &[], &[VIRTUAL]), BRANCH];
    let user = [("STRXui", &[][..], &[VIRTUAL, 2][..]), LEAVE];
    let code = code(&[(&head, &[(1, 1), (2, 1)]), (&user, &[]), (&[LEAVE], &[])]);
    let told = |block: usize, line: usize| {
        code.debug_operands_of(&code.lines[code.blocks[block].lines.start + line])[0].location
    };
    let result = code.operands_of(&code.lines[code.blocks[1].lines.start])[0].span;
    assert_eq!((told(0, 0), told(1, 1)), (DebugLocation::Nowhere, DebugLocation::Register(result)));
}
