//! Applies the calling convention to entries, calls and returns.

use alloc::vec::Vec;

use super::{Body, FrameArea, FramePlace, InstData, InstId, Op, Position};
use crate::aarch64::{Abi, ArgPlace, ArgType};
use crate::{Constraint, Operand};

/// What the classes of a call's arguments do not tell.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prototype<'a> {
    /// The types of the arguments, where they are not those of their classes.
    pub(crate) types: Option<&'a [ArgType]>,
    /// How many arguments come before the `...`, if there is one.
    pub(crate) named: Option<usize>,
}

impl Body {
    /// Fixes the operands of an entry, a call or a return in their registers, and replaces those
    /// that travel on the stack by loads and stores. What cannot be passed is left for
    /// [`Body::freeze`] to refuse.
    pub(crate) fn apply_convention(&mut self, inst: InstId, abi: Abi, prototype: Prototype) {
        let data = &mut self[inst];
        let op = data.op.clone();
        let is_indirect = matches!(op, Op::Call | Op::TailCall) && data.symbol.is_none();
        let operands = core::mem::take(&mut data.operands);
        let result_count = match op {
            Op::Args => 0,
            Op::Return => operands.len(),
            _ => operands.iter().take_while(|operand| operand.access().writes()).count(),
        };
        let (results, mut args) = operands.split_at(result_count);

        let (places, _) = self.places(results, abi, Prototype::default());
        self[inst].operands.extend(results.iter().zip(places).map(
            |(&result, place)| match place {
                Some((ArgPlace::Reg(reg), _)) => result.fixed(reg),
                _ => result,
            },
        ));
        if is_indirect && let Some(&target) = args.split_off_first() {
            let is_tail = op == Op::TailCall;
            self[inst].operands.push(if is_tail {
                target.fixed(Op::TAIL_CALL_REG)
            } else {
                target
            });
        }

        let (places, stack_bytes) = self.places(args, abi, prototype);
        let area = if op == Op::Call { FrameArea::Outgoing } else { FrameArea::Incoming };
        let mut last = inst;
        for (&arg, place) in args.iter().zip(places) {
            let (place, bytes) = match place {
                Some((ArgPlace::Stack(offset), bytes)) => (FramePlace { area, offset }, bytes),
                Some((ArgPlace::Reg(reg), _)) => {
                    self[inst].operands.push(arg.fixed(reg));
                    continue;
                }
                None => {
                    self[inst].operands.push(arg);
                    continue;
                }
            };
            let (access, position) = match op {
                Op::Args => (Op::FrameLoad { place, bytes }, Position::After(last)),
                _ => (Op::FrameStore { place, bytes }, Position::Before(inst)),
            };
            last = self
                .insert(position, InstData { loc: self[inst].loc, ..InstData::new(access, [arg]) });
        }
        if op == Op::Args {
            self.incoming_bytes = self.incoming_bytes.max(stack_bytes);
        }
    }

    /// The place and size of each operand, and the size of those on the stack. If one cannot be
    /// passed, none has a place.
    fn places(
        &self,
        operands: &[Operand],
        abi: Abi,
        prototype: Prototype,
    ) -> (Vec<Option<(ArgPlace, u8)>>, u32) {
        let type_of = |(position, operand): (usize, &Operand)| {
            let value = operand.value().filter(|_| operand.constraint() == Constraint::Reg)?;
            let whole = ArgType::of(self.class(value))?;
            prototype.types.map_or(Some(whole), |types| types.get(position).copied())
        };
        let Some(types) = operands.iter().enumerate().map(type_of).collect::<Option<Vec<_>>>()
        else {
            return (alloc::vec![None; operands.len()], 0);
        };
        let layout = abi.place_args(&types, prototype.named.unwrap_or(types.len()));
        let places =
            layout.places.into_iter().zip(types).map(|(place, ty)| Some((place, ty.bytes())));
        (places.collect(), layout.stack_bytes)
    }
}
