//! Listings that the emitter never makes. Its own tests run a function for each condition.

use regsplit_loh::{Address, Inst, Kind, Listing, Reason, Report, find};
use regsplit_machine_ir::Block;
use regsplit_machine_ir::aarch64::{MachineInst, Opcode, x};

type BlockText<'a> = (&'a [(Opcode, &'a [u8])], &'a [u32]);

fn report(blocks: &[BlockText<'_>]) -> Report {
    let mut listing = Listing::new();
    let mut positions = 0..;
    for &(insts, succs) in blocks {
        for (&(opcode, regs), position) in insts.iter().zip(&mut positions) {
            let regs = Vec::from_iter(regs.iter().copied().map(x));
            let inst = MachineInst::new(opcode, &regs, &[]).unwrap();
            listing.push(position, Inst::of(&inst, Some(Address { symbol: 0, addend: 0 })));
        }
        listing.end_block(succs.iter().copied().map(Block::from_u32));
    }
    find(&listing)
}

#[test]
fn register_that_the_caller_keeps_is_not_written_before_a_return_that_restores_nothing() {
    let with_result_in = |reg| {
        report(&[
            (&[(Opcode::ADRP, &[8])], &[1, 2]),
            (&[(Opcode::RET, &[])], &[]),
            (&[(Opcode::ADD_LO12, &[reg, 8])], &[]),
        ])
    };
    assert_eq!(with_result_in(9).hints[0].kind(), Kind::AdrpAdd);
    assert_eq!(with_result_in(19).refusals[0].reason, Reason::RegisterInUse);
}

#[test]
fn unreachable_code_neither_gets_hints_nor_spoils_them() {
    let pair: &[(Opcode, &[u8])] = &[(Opcode::ADRP, &[8]), (Opcode::ADD_LO12, &[8, 8])];
    let found = report(&[(&pair[..1], &[2]), (pair, &[2]), (&pair[1..], &[])]);
    assert_eq!(Vec::from_iter(found.hints.iter().map(|hint| hint.positions())), [[0, 3]]);
}

#[test]
fn entry_counts_as_a_definition_even_in_a_loop() {
    let found = report(&[(&[(Opcode::ADD_LO12, &[9, 8]), (Opcode::ADRP, &[8])], &[0])]);
    assert_eq!((found.hints.len(), found.refusals[0].reason), (0, Reason::SeveralDefinitions));
}

#[test]
fn empty_listing_has_no_hints() {
    assert_eq!(report(&[]), Report::default());
}
