//! Groups the pieces of a history by what they were split from.

use std::borrow::Cow;
use std::ops::{Index, Range};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use regsplit_greedy::{Assignment, Event, History, Piece, PieceId};
use regsplit_liveness::SlotIndex;
use regsplit_machine_ir::Value;
use serde::Serialize;

use crate::listing::Listing;

/// Values that were coalesced, and so are allocated as one; or a temporary of the allocator's.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct Variable(u32);
entity_impl!(Variable);

pub(crate) struct VariableInfo<'a> {
    pub(crate) name: Cow<'a, str>,
    /// The piece that all others were split from.
    pub(crate) whole: &'a Piece,
    /// The whole, and then its parts in the order in which they were made.
    pub(crate) pieces: Vec<&'a Piece>,
    /// Their splits, spills and evictions, and whom they evicted, in order.
    pub(crate) events: Vec<Event>,
}

pub(crate) struct Variables<'a> {
    history: &'a History,
    infos: PrimaryMap<Variable, VariableInfo<'a>>,
    by_value: SecondaryMap<Value, PackedOption<Variable>>,
    by_piece: SecondaryMap<PieceId, PackedOption<Variable>>,
    children: SecondaryMap<PieceId, Vec<&'a Piece>>,
    unassigned: SecondaryMap<PieceId, Option<usize>>,
}

impl<'a> Variables<'a> {
    pub(crate) fn new(listing: &'a Listing, history: &'a History) -> Self {
        let mut variables = Self {
            history,
            infos: PrimaryMap::new(),
            by_value: SecondaryMap::new(),
            by_piece: SecondaryMap::new(),
            children: SecondaryMap::new(),
            unassigned: SecondaryMap::new(),
        };
        let is_live = |piece: &&Piece| !piece.segments.is_empty();
        history
            .pieces()
            .iter()
            .filter(is_live)
            .for_each(|piece| variables.add_piece(listing, piece));
        history.events().iter().enumerate().for_each(|(at, &event)| variables.add_event(at, event));
        variables
    }

    fn add_piece(&mut self, listing: &'a Listing, piece: &'a Piece) {
        let variable = piece.parent.and_then(|parent| self.of_piece(parent)).unwrap_or_else(|| {
            let is_number = |name: &&str| name.bytes().skip(1).all(|byte| byte.is_ascii_digit());
            let names = piece.values.iter().map(|&value| listing.values[value].as_str());
            let name = match names.min_by_key(is_number) {
                Some(name) => name.into(),
                None => format!("%temporary{}", piece.id.as_u32()).into(),
            };
            self.infos.push(VariableInfo {
                name,
                whole: piece,
                pieces: Vec::new(),
                events: Vec::new(),
            })
        });
        self.infos[variable].pieces.push(piece);
        self.by_piece[piece.id] = variable.into();
        piece.parent.inspect(|&parent| self.children[parent].push(piece));
        piece.values.iter().for_each(|&value| self.by_value[value] = variable.into());
    }

    fn add_event(&mut self, position: usize, event: Event) {
        let (piece, other) = match event {
            Event::Evicted { piece, by, .. } => (piece, self.of_piece(by)),
            Event::Split { piece, .. } | Event::Spilled { piece, .. } => (piece, None),
            Event::Unassigned { piece, .. } => return self.unassigned[piece] = Some(position),
            _ => return,
        };
        let own = self.of_piece(piece);
        for variable in own.into_iter().chain(other.filter(|_| other != own)) {
            self.infos[variable].events.push(event);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Variable> + use<> {
        self.infos.keys()
    }

    pub(crate) fn of_value(&self, value: Value) -> Option<Variable> {
        self.by_value[value].expand()
    }

    pub(crate) fn of_piece(&self, piece: PieceId) -> Option<Variable> {
        self.by_piece[piece].expand()
    }

    pub(crate) fn piece(&self, id: PieceId) -> &'a Piece {
        &self.history.pieces()[id.index()]
    }

    /// The position of the event that says why `piece` was split or spilled, if it was.
    pub(crate) fn unassigned(&self, piece: PieceId) -> Option<usize> {
        self.unassigned[piece]
    }

    /// The pieces that `piece` was split into.
    pub(crate) fn children(&self, piece: PieceId) -> &[&'a Piece] {
        &self.children[piece]
    }

    /// Whether `piece` is what a split left in memory: all of its parent that no sibling has.
    pub(crate) fn is_complement(&self, piece: &Piece) -> bool {
        matches!(piece.assignment, Assignment::SpillSlot | Assignment::Remat)
            && piece.parent.is_some()
            && self.unassigned(piece.id).is_none()
    }

    /// Where `piece` is the one that holds the value.
    pub(crate) fn held(&self, piece: &Piece) -> Vec<Range<SlotIndex>> {
        let Some(parent) = piece.parent.filter(|_| self.is_complement(piece)) else {
            return piece.segments.clone();
        };
        let siblings = self.children(parent).iter().filter(|sibling| sibling.id != piece.id);
        let mut holes = Vec::from_iter(siblings.flat_map(|sibling| &sibling.segments));
        holes.sort_by_key(|hole| hole.start);
        let (mut holes, mut held, mut at) =
            (holes.into_iter().peekable(), Vec::new(), SlotIndex::default());
        for segment in &piece.segments {
            at = at.max(segment.start);
            while let Some(hole) = holes.next_if(|hole| hole.start < segment.end) {
                held.push(at..hole.start);
                at = at.max(hole.end);
            }
            held.push(at..segment.end);
        }
        held.retain(|range| !range.is_empty());
        held
    }
}

impl<'a> Index<Variable> for Variables<'a> {
    type Output = VariableInfo<'a>;
    fn index(&self, variable: Variable) -> &Self::Output {
        &self.infos[variable]
    }
}
