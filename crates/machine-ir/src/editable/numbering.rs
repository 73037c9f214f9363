//! Translates between the ids of a body and the positions of its flat function.

use alloc::{format, string::String, string::ToString};
use core::fmt::Display;

use cranelift_entity::{PrimaryMap, SecondaryMap, packed_option::PackedOption};

use super::{BlockId, Body, InstId, Site, Span};
use crate::{Block, Inst, InstRange, Place, Value};

/// The positions of a body's blocks and instructions.
#[derive(Clone, Debug)]
pub(crate) struct Numbering {
    pub(crate) inst_ids: PrimaryMap<Inst, InstId>,
    pub(super) block_ids: PrimaryMap<Block, BlockId>,
    pub(super) insts: SecondaryMap<InstId, PackedOption<Inst>>,
    pub(super) blocks: SecondaryMap<BlockId, PackedOption<Block>>,
}

impl Numbering {
    pub(crate) fn new(body: &Body) -> Self {
        let mut inst_ids = PrimaryMap::with_capacity(body.inst_id_count());
        let mut block_ids = PrimaryMap::with_capacity(body.block_id_count());
        let (mut insts, mut blocks) = (SecondaryMap::new(), SecondaryMap::new());
        insts.resize(body.inst_id_count());
        blocks.resize(body.block_id_count());
        for block in body.blocks() {
            blocks[block] = PackedOption::from(block_ids.push(block));
            body.insts(block).for_each(|id| insts[id] = PackedOption::from(inst_ids.push(id)));
        }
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

    pub(super) fn site(&self, place: Place) -> Site {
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
    pub(super) fn describe(&self, body: &Body, message: &dyn Display) -> String {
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
