//! Turns a flat function into a body.

use cranelift_entity::EntityRef;

use super::{BlockId, Body, InstData, InstId, Numbering, Op, Opaque, Position, RematMark, Watch};
use crate::{DebugValue, Function, InstKind, Remat, Value};

/// Describes any flat function by opaque instructions. Freezing the body gives that function back,
/// except that ranges of instructions are cut off at its end.
impl From<&Function> for Body {
    fn from(function: &Function) -> Self {
        let mut body = Self::new(function.reg_file().clone());
        (0..function.value_count()).for_each(|n| _ = body.new_value(function.class(Value::new(n))));
        for block in function.blocks() {
            let id = body.new_block();
            body.place_block(id, None);
            body[id].params = function.params(block).into();
            (body[id].cold, body[id].frequency) =
                (function.is_cold(block), function.frequency(block));
            for inst in function.insts(block).iter() {
                let (kind, clobbers) = (function.kind(inst), function.clobbers(inst).copied());
                let (memory, exclusive) = (function.memory_effect(inst), function.exclusive(inst));
                let is_safepoint = function.is_safepoint(inst);
                let op = match kind {
                    InstKind::Copy if memory.is_none() && exclusive.is_none() => Op::Copy,
                    _ => Opaque {
                        kind,
                        clobbers,
                        memory,
                        is_safepoint,
                        exclusive,
                        ..Opaque::new("op")
                    }
                    .into(),
                };
                body.insert(
                    Position::End(id),
                    InstData::new(op, function.operands(inst).iter().copied()),
                );
            }
            // Ids were handed out in order, so they have the numbers of the flat function.
            let edges =
                function.edges(block).map(|(target, args)| BlockId::new(target.index()).with(args));
            body[InstId::new(function.terminator(block).index())].edges = edges.collect();
        }
        let numbering = Numbering::new(&body);
        for Remat { inst, cost, valid } in function.remats() {
            let valid =
                valid.as_ref().map(|ranges| ranges.iter().map(|&r| numbering.span(r)).collect());
            body[numbering.inst_ids[*inst]].remat = Some(RematMark { cost: *cost, valid });
        }
        let watch = |&DebugValue { value, insts, label }| Watch {
            value,
            span: numbering.span(insts),
            label,
        };
        body.watches = function.debug_values().iter().map(watch).collect();
        body.references = function.references().iter().copied().collect();
        body.returns_twice = function.returns_twice();
        body
    }
}
