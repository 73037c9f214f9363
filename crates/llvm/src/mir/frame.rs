//! A function's frame, and the registers that LLVM reserves or saves in it.
//!
//! Reserving too many costs a little speed, and too few miscompiles, so doubt reserves.

use regsplit_machine_ir::aarch64::{self, Abi, FP, LR, SP, ZR, x};
use regsplit_machine_ir::{Bank, RegMask, RegSet};

use super::error::{Parsed, scalable};
use super::syntax::function::ParsedFunction;
use crate::mir::syntax::text::split_number;

/// The facts about a function's frame that decide on its frame and base pointers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    has_calls: bool,
    /// Something other than the attribute and the sizes below asks for a frame pointer.
    is_inspected: bool,
    has_variable_size: bool,
    alignment: u32,
    /// `None` if LLVM has not computed it.
    call_frame_bytes: Option<u32>,
    local_bytes: u32,
    /// The numbers of the `%stack` objects, ascending.
    pub(crate) objects: Vec<u32>,
}

impl Frame {
    pub(crate) fn read<'a>(function: &ParsedFunction<'a>) -> Parsed<'a, Self> {
        let mut frame = Self::default();
        let number = |value| split_number(value).map(|(number, _)| number);
        for (key, value) in function.header.pairs("frameInfo") {
            match key {
                "hasCalls" => frame.has_calls = value != "false",
                "isFrameAddressTaken" | "hasStackMap" | "hasPatchPoint" => {
                    frame.is_inspected |= value != "false";
                }
                "maxAlignment" => frame.alignment = number(value)?,
                "maxCallFrameSize" => frame.call_frame_bytes = Some(number(value)?),
                "localFrameSize" => frame.local_bytes = number(value).unwrap_or(u32::MAX),
                _ => {}
            }
        }
        for (key, value) in function.header.pairs("stack") {
            match key {
                "id" => frame.objects.push(number(value)?),
                "type" => frame.has_variable_size |= value == "variable-sized",
                "alignment" => frame.alignment = frame.alignment.max(number(value)?),
                "stack-id" if value.starts_with("scalable") => {
                    return Err(scalable("kind of stack object", value));
                }
                _ => {}
            }
        }
        frame.objects.sort_unstable();
        Ok(frame)
    }
}

/// The alignment of the stack pointer, in bytes.
const STACK_ALIGNMENT: u32 = 16;
/// The reach in bytes of an unscaled offset. Past it, LLVM wants a second register to address from.
const UNSCALED_REACH: u32 = 256;

pub(crate) fn reserved_registers(function: &ParsedFunction, frame: &Frame) -> RegSet {
    let (triple, definition) = (function.source.triple, function.source.definition);
    let is_on = |systems: &[&str]| triple.is_none_or(|t| systems.iter().any(|os| t.contains(os)));
    let has = |attribute| definition.is_some_and(|function| function.has(attribute));
    let value = |attribute| definition.and_then(|function| function.value(attribute));

    let is_apple = is_on(&["apple", "darwin", "macos", "ios"]);
    let realigns =
        frame.alignment > STACK_ALIGNMENT || has("\"stackrealign\"") || has("alignstack");
    let asks_for_frame_pointer = match value("\"frame-pointer\"") {
        None | Some("none") => false,
        Some("non-leaf-no-reserve") => frame.has_calls,
        Some(_) => true,
    };
    let needs_frame_pointer = frame.is_inspected
        || frame.has_variable_size
        || realigns
        || frame.call_frame_bytes.is_none_or(|bytes| bytes >= UNSCALED_REACH);
    let features = value("\"target-features\"").unwrap_or_default().split(',');
    let is_scalable = |feature: &str| feature.starts_with("+sve") || feature.starts_with("+sme");
    let needs_base_pointer =
        realigns || frame.local_bytes >= UNSCALED_REACH || features.clone().any(is_scalable);
    let rules = [
        (SP, true),
        (ZR, true),
        (FP, is_apple || asks_for_frame_pointer || needs_frame_pointer),
        (x(19), frame.has_variable_size && needs_base_pointer),
        (x(18), is_apple || is_on(&["android", "fuchsia", "ohos"]) || has("shadowcallstack")),
        (x(16), has("speculative_load_hardening")),
        (x(27), has("graalcc")),
        (x(28), has("graalcc")),
    ];
    let by_feature = features.filter_map(|feature| match feature.strip_prefix("+reserve-")? {
        "lr-for-ra" => Some(LR),
        name => name.strip_prefix('x')?.parse().ok().filter(|&number| number <= 30).map(x),
    });
    rules
        .into_iter()
        .filter_map(|(reg, applies)| applies.then_some(reg))
        .chain(by_feature)
        .collect()
}

/// The registers that the function's convention makes it restore.
pub(crate) fn callee_saved(function: &ParsedFunction) -> RegSet {
    let mut saved = aarch64::reg_file(Abi::Aapcs64).callee_saved;
    let Some(definition) = function.source.definition else { return saved };
    let conventions = [
        ("preserve_mostcc", RegMask::range(9, 15)),
        ("preserve_allcc", RegMask::range(9, 15)),
        ("cxx_fast_tlscc", RegMask::range(1, 8) | RegMask::range(10, 14)),
        ("win64cc", RegMask::single(18)),
    ];
    for (_, more) in conventions.into_iter().filter(|(name, _)| definition.has(name)) {
        saved[Bank::INT] |= more;
    }
    let features = definition.value("\"target-features\"").unwrap_or_default().split(',');
    let numbers = features.filter_map(|it| it.strip_prefix("+call-saved-x")?.parse().ok());
    saved | numbers.filter(|&number| number <= 30).map(x).collect()
}
