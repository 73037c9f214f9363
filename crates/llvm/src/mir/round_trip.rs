//! Refuses what LLVM writes as MIR but cannot read back, whoever allocates it. Some of it would be
//! miscompiled in silence.

use super::error::{Fault, Parsed};
use super::syntax::function::{Block, Inst, ParsedFunction};

const ASM_GOTO: &str = "`asm goto` is not supported, since LLVM cannot read it back from MIR";
const LANDING_PADS: &str = "landing pads are not supported, since LLVM cannot read them back from \
    MIR; use `regsplit cc`, or compile with -fno-exceptions or -C panic=abort";
const STACK_TAGGING: &str = "stack tagging is not supported, since MIR lacks the tagged base";
const CALLEE_POPS: &str =
    "`tailcc` and `swifttailcc` are not supported, since MIR lacks the size of what they pop";
const MS_ABI: &str =
    "a variadic `ms_abi` function is not supported, since MIR lacks its area for saved arguments";
const SWIFT_ASYNC: &str = "`swiftasync` is not supported, since MIR lacks the slot of its context";
const MOPS: &str = "the memory copies and sets of +mops are not supported, since LLVM cannot read \
    them back from MIR";
const NO_MERGE: &str = "`nomerge`, which sanitizers and -ftrapv set, is not supported, since LLVM \
    cannot read it back from MIR";

/// The most instructions in a function with a jump table. A compressed table spans 65,535, and
/// spills and later passes need room.
const MAX_JUMP_TABLE_INSTS: usize = 40_000;

pub(super) fn check<'a>(machine: &ParsedFunction<'a>) -> Parsed<'a, ()> {
    machine.blocks.iter().try_for_each(check_block)?;
    if let Some(definition) = machine.source.definition {
        let obstacles = [
            (definition.has("tailcc") || definition.has("swifttailcc"), CALLEE_POPS),
            (definition.has("win64cc") && definition.line.contains("...)"), MS_ABI),
            (definition.has("swiftasync"), SWIFT_ASYNC),
        ];
        if let Some(&(_, cause)) = obstacles.iter().find(|obstacle| obstacle.0) {
            return Err(Fault::new(definition.line, cause));
        }
    }
    let mut jump_table = None;
    for inst in &machine.insts {
        match inst.opcode {
            "INLINEASM_BR" => return Err(Fault::new(inst.opcode, ASM_GOTO)),
            "EH_LABEL" | "CATCHRET" | "CLEANUPRET" => {
                return Err(Fault::new(inst.opcode, LANDING_PADS));
            }
            "IRGstack" => return Err(Fault::new(inst.opcode, STACK_TAGGING)),
            "JumpTableDest32" => jump_table = jump_table.or(Some(inst.opcode)),
            opcode if opcode.starts_with("MOPSMemory") => return Err(Fault::new(opcode, MOPS)),
            _ if inst.flags.contains("nomerge") => return Err(Fault::new(inst.flags, NO_MERGE)),
            _ => {}
        }
    }
    jump_table.map_or(Ok(()), |at| check_jump_table(machine, at))
}

fn check_block<'a>(block: &Block<'a>) -> Parsed<'a, ()> {
    let attributes = block.label.split('"').step_by(2).flat_map(|text| text.split(['(', ',', ')']));
    attributes.skip(1).map(str::trim_ascii).try_for_each(|attribute| match attribute {
        "landing-pad" | "ehfunclet-entry" => Err(Fault::new(attribute, LANDING_PADS)),
        "inlineasm-br-indirect-target" => Err(Fault::new(attribute, ASM_GOTO)),
        _ => Ok(()),
    })
}

/// MIR lacks the size of a table's entries. LLVM sets it again only if it compresses the table.
fn check_jump_table<'a>(machine: &ParsedFunction<'a>, at: &'a str) -> Parsed<'a, ()> {
    let features = machine.source.definition.and_then(|it| it.value("\"target-features\""));
    let obstacle = if machine.insts.iter().any(|inst| inst.opcode == "INLINEASM") {
        "inline assembly".to_owned()
    } else if machine.insts.iter().map(most_instructions).sum::<usize>() > MAX_JUMP_TABLE_INSTS {
        format!("over {MAX_JUMP_TABLE_INSTS} instructions")
    } else if features.is_some_and(|features| features.contains("+force-32bit-jump-tables")) {
        "+force-32bit-jump-tables".to_owned()
    } else {
        return Ok(());
    };
    let cause = format!(
        "a jump table in a function with {obstacle} is not supported, since LLVM cannot read it \
         back from MIR; compile with -fno-jump-tables"
    );
    Err(Fault::new(at, cause))
}

/// How many real instructions `inst` may become.
fn most_instructions(inst: &Inst) -> usize {
    match inst.opcode {
        _ if inst.is_debug() => 0,
        "MOVi64imm" => 4,
        "MOVi32imm" | "LOADgot" => 2,
        opcode if opcode.starts_with("MOVaddr") => 2,
        _ => 1,
    }
}
