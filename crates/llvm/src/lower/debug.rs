//! Asks where the registers of debug instructions end up.
//!
//! A `DBG_VALUE` is followed to the end of its block, unless its variable or its register is set
//! again first. LLVM's own analysis carries it on from there. The label of a request is the
//! position of the operand among all of the function's.

use std::collections::HashMap;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use regsplit_machine_ir::{DebugValue, Inst, InstRange, Value};

use super::links::Links;
use crate::machine::{DebugVariable, MachineFunction, Virtual};

/// The most pieces of one variable that are told apart in a block. Too few, and the fields of a
/// struct end one another's ranges; too many, and a large struct takes quadratic time.
const MAX_PIECES: usize = 16;

/// Going backwards through a block, the flat instruction at which each piece of each variable is
/// set next.
#[derive(Default)]
struct NextSettings(HashMap<u32, Vec<(Range<u32>, usize)>>);

impl NextSettings {
    /// Records a setting at `at`, and returns the next one that overlaps it.
    fn replace(&mut self, DebugVariable { id, bits }: &DebugVariable, at: usize) -> Option<usize> {
        let pieces = self.0.entry(*id).or_default();
        let overlaps = |other: &Range<u32>| other.start < bits.end && bits.start < other.end;
        let next = pieces.iter().filter(|piece| overlaps(&piece.0)).map(|piece| piece.1).min();
        pieces.retain(|piece| piece.0 != *bits);
        pieces.push((bits.clone(), at));
        if pieces.len() > MAX_PIECES {
            *pieces = vec![(0..u32::MAX, at)];
        }
        next
    }
}

/// Each request, with the index of its debug instruction.
pub(super) fn requests(
    machine: &MachineFunction,
    links: &Links,
    values: &SecondaryMap<Virtual, Option<Value>>,
    terminators: &[Inst],
) -> Vec<(DebugValue, usize)> {
    // Going backwards, these say where a request ends. Entries from later blocks lie past the end.
    let mut next_write = SecondaryMap::<Virtual, usize>::with_default(usize::MAX);
    let mut next_settings = NextSettings::default();
    let mut requests = Vec::new();
    for (block, &terminator) in machine.blocks.iter().zip(terminators).rev() {
        let block_end = terminator.index() + 1;
        let is_fall_through = links.sources[terminator].is_none();
        let mut next = if is_fall_through { terminator.index() } else { block_end };
        for index in block.insts.clone().rev() {
            let inst = &machine.insts[index];
            next = links.steps[index].flat.map_or(next, Inst::index);
            let setting = inst.variable.as_ref().map(|it| next_settings.replace(it, next));
            let end = match setting {
                Some(next_setting) => next_setting.unwrap_or(block_end),
                None => next,
            };
            // A list's registers can move at different times, so it is told only where it stands.
            let end = if inst.opcode == "DBG_VALUE" { end } else { next };
            for position in inst.operands.clone() {
                let Some((register, flags)) = machine.operands[position].virtual_register() else {
                    continue;
                };
                if !inst.is_debug {
                    if flags.def {
                        next_write[register] = next + 1;
                    }
                } else if let (Some(value), true) = (values[register], next < block_end) {
                    let end = end.min(next_write[register]).clamp(next + 1, block_end);
                    let insts = InstRange::new(Inst::new(next), Inst::new(end));
                    requests.push((DebugValue { value, insts, label: position as u32 }, index));
                }
            }
        }
    }
    requests
}
