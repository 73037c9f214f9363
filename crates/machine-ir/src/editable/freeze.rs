//! Turns a body into the flat function that the allocator reads.

use alloc::{format, string::String, string::ToString, vec::Vec};
use core::fmt::Display;

use cranelift_entity::{PrimaryMap, SecondaryMap, packed_option::PackedOption};

use super::{
    BlockId, Body, Effects, Flaw, FrameArea, FreezeError, InstData, InstId, MemoryRole, Op, Site,
    Span, verify,
};
use crate::{
    Block, DebugValue, Function, FunctionBuilder, Inst, InstRange, MemoryEffect, Place, Remat,
    RematCost, Value,
};

/// A body beside its flat function. Their blocks and instructions correspond one to one, and so do
/// the operands of each instruction and the edges of each block. Their values are the same.
#[derive(Clone, Debug)]
pub struct Frozen {
    body: Body,
    function: Function,
    numbering: Numbering,
}

/// The positions of a body's blocks and instructions.
#[derive(Clone, Debug)]
pub(crate) struct Numbering {
    pub(crate) inst_ids: PrimaryMap<Inst, InstId>,
    block_ids: PrimaryMap<Block, BlockId>,
    insts: SecondaryMap<InstId, PackedOption<Inst>>,
    blocks: SecondaryMap<BlockId, PackedOption<Block>>,
}

impl Numbering {
    pub(crate) fn new(body: &Body) -> Self {
        let (inst_ids, block_ids): (PrimaryMap<Inst, _>, PrimaryMap<Block, _>) =
            (body.all_insts().collect(), body.blocks().collect());
        let (mut insts, mut blocks) = (SecondaryMap::new(), SecondaryMap::new());
        inst_ids.iter().for_each(|(inst, &id)| insts[id] = inst.into());
        block_ids.iter().for_each(|(block, &id)| blocks[id] = block.into());
        Self { inst_ids, block_ids, insts, blocks }
    }

    /// The instructions of `span`; `None` if one of its bounds is gone.
    pub(crate) fn range(&self, span: Span) -> Option<InstRange> {
        let end = self.inst_ids.next_key();
        let bound = |id: Option<InstId>| id.map_or(Some(end), |id| self.insts[id].expand());
        Some(InstRange::new(bound(span.start)?, bound(span.end)?))
    }

    /// The span of `range`, cut off at the end of the function.
    pub(crate) fn span(&self, range: InstRange) -> Span {
        let bound = |inst| self.inst_ids.get(inst).copied();
        Span { start: bound(range.start()), end: bound(range.end()) }
    }

    fn site(&self, place: Place) -> Site {
        let inst_id = |inst| self.inst_ids.get(inst).copied();
        let site = match place {
            Place::Function => None,
            Place::Block(block) => self.block_ids.get(block).copied().map(Site::Block),
            Place::Inst(inst) => inst_id(inst).map(Site::Inst),
            Place::Operand(inst, position) => inst_id(inst).map(|id| Site::Operand(id, position)),
        };
        site.unwrap_or(Site::Function)
    }

    /// Rewrites a message about the flat function with the names that `body` has.
    fn describe(&self, body: &Body, message: &dyn Display) -> String {
        let rename = |word: &str| {
            let index = |prefix| Some(word.strip_prefix(prefix)?.parse::<u32>().ok()?.min(!0 - 1));
            if let Some(index) = index("%") {
                return Some(format!("%{}", body.value_name(Value::from_u32(index))?));
            }
            let block = *self.block_ids.get(Block::from_u32(index("block")?))?;
            Some(format!("`{}`", body[block].name.as_ref()?))
        };
        replace_words(&message.to_string(), rename)
    }
}

/// Replaces the words of `message`, each with its `%`, for which `replace` has something better.
pub(crate) fn replace_words(message: &str, replace: impl Fn(&str) -> Option<String>) -> String {
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '%';
    let mut result = String::new();
    for piece in message.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        result.push_str(replace(word).as_deref().unwrap_or(word));
        result.push_str(&piece[word.len()..]);
    }
    result
}

impl Body {
    /// Removes unreachable blocks, splits critical edges, checks the result and flattens it.
    ///
    /// Constants, addresses and incoming stack arguments get [`Remat`]s on the way. If a load has
    /// one, the function also gets the [`MemoryEffect`]s that the checker proves it from.
    pub fn freeze(mut self) -> Result<Frozen, FreezeError> {
        self.remove_unreachable_blocks();
        verify::check(&self).map_err(|(site, flaw)| {
            let cause = Numbering::new(&self).describe(&self, &flaw);
            FreezeError { site, flaw, cause }
        })?;
        self.split_critical_edges();
        let numbering = Numbering::new(&self);
        match flatten(&self, &numbering).finish(self.reg_file.clone()) {
            Ok(function) => Ok(Frozen { body: self, function, numbering }),
            Err(error) => Err(FreezeError {
                site: numbering.site(error.place),
                flaw: Flaw::Flat(error.problem),
                cause: numbering.describe(&self, &error.problem),
            }),
        }
    }
}

fn flatten(body: &Body, numbering: &Numbering) -> FunctionBuilder {
    let mut flat = FunctionBuilder::new();
    body.values().for_each(|value| _ = flat.new_value(body.class(value)));
    let keeps_incoming = !body.all_insts().any(|inst| may_change_incoming(&body[inst]));
    let has_recipe = |data: &InstData| {
        data.repeat.is_some() || implied_recipe(body, data, keeps_incoming).is_some()
    };
    let repeats_load =
        |data: &InstData| data.memory_role() == Some(MemoryRole::Load) && has_recipe(data);
    let effects = body.all_insts().any(|id| repeats_load(&body[id])).then(|| Effects::new(body));
    for block in body.blocks() {
        flat.add_params(body[block].params.iter().copied());
        for (id, data) in body.insts(block).map(|id| (id, &body[id])) {
            let operands = data.operands.iter().copied();
            let inst = match data.clobbers() {
                Some(clobbers) => flat.push_clobbering_inst(operands, clobbers),
                None => flat.push_inst_of_kind(data.kind(), operands),
            };
            let effect = match &data.op {
                Op::Opaque(opaque) if opaque.memory.is_some() => opaque.memory,
                _ => (effects.as_ref().and_then(|effects| effects.of(body, id))).filter(|effect| {
                    matches!(effect, MemoryEffect::Read { .. }) == has_recipe(data)
                }),
            };
            effect.inspect(|&effect| flat.set_memory_effect(effect));
            if let Some(repeat) = &data.repeat {
                let ranges = |spans: &Vec<Span>| {
                    spans.iter().filter_map(|&span| numbering.range(span)).collect()
                };
                let valid = repeat.valid.as_ref().map(ranges);
                flat.add_remat(Remat { inst, cost: repeat.cost, valid });
            } else if let Some(cost) = implied_recipe(body, data, keeps_incoming) {
                flat.add_remat(Remat::new(inst, cost));
            }
        }
        for edge in body.edges(block) {
            flat.add_edge(numbering.blocks[edge.target].unwrap(), edge.args.iter().copied());
        }
        body[block].frequency.inspect(|&frequency| flat.set_frequency(frequency));
        if body[block].cold {
            flat.set_cold();
        }
        flat.end_block();
    }
    for watch in &body.watches {
        if let Some(insts) = numbering.range(watch.span) {
            flat.add_debug_value(DebugValue { value: watch.value, insts, label: watch.label });
        }
    }
    if body.returns_twice {
        flat.set_returns_twice();
    }
    flat
}

fn may_change_incoming(data: &InstData) -> bool {
    matches!(data.op, Op::FrameStore { place, .. } | Op::FrameAddress(place)
        if place.area == FrameArea::Incoming)
}

/// What it costs to repeat an instruction that gives the same result anywhere.
fn implied_recipe(body: &Body, data: &InstData, keeps_incoming: bool) -> Option<RematCost> {
    let result = data.operands.first()?.value()?;
    if data.operands.iter().any(|operand| operand.value().is_none()) {
        return None;
    }
    match data.op {
        Op::Const(bits) => {
            let info = body.reg_file.class(body.class(result));
            let halves = || (0..info.lane_bytes / 2).map(|half| (bits >> (16 * half)) as u16);
            let is_one_move = |filler| halves().filter(|&half| half != filler).count() <= 1;
            let is_cheap = info.bank == crate::Bank::INT && (is_one_move(0) || is_one_move(!0));
            Some(if bits == 0 || is_cheap { RematCost::Move } else { RematCost::Load })
        }
        Op::Address => Some(RematCost::Load),
        Op::FrameAddress(_) => Some(RematCost::Move),
        Op::FrameLoad { place, .. } => {
            let is_stable = place.area == FrameArea::Incoming && keeps_incoming;
            (is_stable && !data.memory.volatile).then_some(RematCost::Load)
        }
        Op::Machine(opcode) => super::machine::implied_recipe(opcode, data),
        _ => None,
    }
}

impl Frozen {
    /// The body, with its critical edges split.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The flat function.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Gives the flat function up, and drops the rest.
    pub fn into_function(self) -> Function {
        self.function
    }

    /// What the flat instruction `inst` does.
    pub fn data(&self, inst: Inst) -> &InstData {
        &self.body[self.inst_id(inst)]
    }

    /// The instruction of the body that `inst` stands for.
    pub fn inst_id(&self, inst: Inst) -> InstId {
        self.numbering.inst_ids[inst]
    }

    /// The block of the body that `block` stands for.
    pub fn block_id(&self, block: Block) -> BlockId {
        self.numbering.block_ids[block]
    }

    /// The flat instruction for `id`; `None` if that was removed or unreachable.
    pub fn flat_inst(&self, id: InstId) -> Option<Inst> {
        self.numbering.insts[id].expand()
    }

    /// The flat block for `id`; `None` if that was removed or unreachable.
    pub fn flat_block(&self, id: BlockId) -> Option<Block> {
        self.numbering.blocks[id].expand()
    }

    /// The part of the body that `place` stands for.
    pub fn site(&self, place: Place) -> Site {
        self.numbering.site(place)
    }

    /// Rewrites a message about the flat function with the names of the body's values and blocks.
    pub fn describe(&self, message: &dyn Display) -> String {
        self.numbering.describe(&self.body, message)
    }

    /// The bytes of [`FrameArea::Outgoing`] that the function uses, rounded up to 16.
    pub fn outgoing_bytes(&self) -> u32 {
        let ends = self.numbering.inst_ids.values().filter_map(|&id| match self.body[id].op {
            Op::FrameStore { place, bytes } | Op::FrameLoad { place, bytes } => {
                (place.area == FrameArea::Outgoing).then(|| place.offset + u32::from(bytes))
            }
            _ => None,
        });
        ends.max().unwrap_or(0).next_multiple_of(16)
    }
}
