//! The proof that a place holds a value, by following both backwards.
//!
//! A read makes a claim, such as "x1 holds %7". Going back over an event turns the claim into the
//! one that must hold before it:
//!
//! ```text
//! %3 = add ...   [%3 in x2]     proved: the definition writes the very place
//!                               x2 holds %3
//! move x2 -> slot0
//!                               slot0 holds %3
//! %7 = copy %3
//!                               slot0 holds %7
//! move slot0 -> x1
//!                               x1 holds %7
//! use %7         [%7 in x1]
//! ```
//!
//! At the top of a block the claim goes on in every predecessor, unless it has been there before.
//! Anything else that writes the place, or that defines the value elsewhere, refutes it. So no
//! liveness is needed, a place may hold many values at once, and moves that nothing reads are free
//! to carry garbage. A claim about a value that is undefined on some path holds on that path. The
//! register of an undefined lane may serve others, so a claim about a lane is not refuted by a write
//! to its place until a definition of that lane is met too.
//!
//! Where nothing concerns a claim between its block and a [gate](crate::gates) of that block, it
//! goes straight to the end of the gate.

use alloc::collections::BinaryHeap;
use alloc::{vec, vec::Vec};
use core::ops::Range;

use cranelift_entity::EntityRef;
use hashbrown::HashSet;
use regsplit_contract::{
    Allocation, Block, Clobbers, EditKind, Function, Inst, InstKind, Location,
};

use crate::gates::Gates;
use crate::memory::Writes;
use crate::sharing::SlotOwners;
use crate::timeline::{Event, Point, Timeline};
use crate::variables::{Variable, Variables, lane_location};
use crate::{Cause, CheckError, Content, Fault, Site};

/// What a variable is claimed to equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Place(Location),
    /// What repeating the instruction on the current inputs and memory would give.
    Remat(Inst),
    /// Nothing, for this reason, so the variable must be undefined.
    Lost(Cause),
}

/// "The low `bytes` of `variable` equal those of `source`."
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Claim {
    source: Source,
    variable: Variable,
    bytes: u16,
}

/// A read whose claim is to be proved.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub(crate) site: Site,
    pub(crate) location: Location,
    pub(crate) variable: Variable,
    pub(crate) bytes: u16,
}

impl Read {
    fn claim(self) -> Claim {
        Claim { source: Source::Place(self.location), variable: self.variable, bytes: self.bytes }
    }
}

/// A claim that has reached the top of a block.
#[derive(Clone, Copy)]
struct Waiting {
    block: Block,
    claim: Claim,
    read: Read,
}

/// The claims that have been followed out of each block, for one variable at a time. Forgetting
/// them between variables keeps memory linear where many values live through many blocks.
struct Visits {
    round: u64,
    /// By block, its first claim and the round of that.
    first: Vec<Option<(u64, Claim)>>,
    further: HashSet<(Block, Claim)>,
}

impl Visits {
    fn forget(&mut self) {
        self.round += 1;
        if !self.further.is_empty() {
            self.further = HashSet::new();
        }
    }

    /// Returns whether the visit is new.
    fn insert(&mut self, block: Block, claim: Claim) -> bool {
        match &mut self.first[block.index()] {
            Some((round, first)) if *round == self.round => {
                *first != claim && self.further.insert((block, claim))
            }
            stale => {
                *stale = Some((self.round, claim));
                true
            }
        }
    }
}

/// Proves claims. After an error it must be [`reset`](Prover::reset).
pub(crate) struct Prover<'a> {
    pub(crate) function: &'a Function,
    pub(crate) allocation: &'a Allocation,
    pub(crate) variables: &'a Variables,
    timeline: &'a Timeline<'a>,
    writes: Writes,
    gates: Gates,
    pub(crate) slot_owners: Option<SlotOwners>,
    /// Claims to follow back from a point in a block.
    open: Vec<(Block, Point, Claim)>,
    /// The claims that an edit, a copy or a parameter has produced so far.
    derived: HashSet<(Point, Claim)>,
    /// By variable.
    waiting: Vec<Vec<Waiting>>,
    /// The variables with waiting claims. Claims pass from a copy to its source, so taking the
    /// latest definition first treats most variables only once.
    queue: BinaryHeap<(Option<Point>, Variable)>,
    current: Option<Variable>,
    visits: Visits,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(
        function: &'a Function,
        allocation: &'a Allocation,
        variables: &'a Variables,
        timeline: &'a Timeline<'a>,
    ) -> Self {
        let first = vec![None; function.block_count()];
        Self {
            function,
            allocation,
            variables,
            timeline,
            writes: Writes::new(function),
            gates: Gates::new(function),
            slot_owners: function.returns_twice().then(|| SlotOwners::new(function, allocation)),
            open: Vec::new(),
            derived: HashSet::new(),
            waiting: vec![Vec::new(); variables.len()],
            queue: BinaryHeap::new(),
            current: None,
            visits: Visits { round: 0, first, further: HashSet::new() },
        }
    }

    /// Proves `read` at `point` as far as its block can, and leaves the rest to [`Prover::finish`].
    pub(crate) fn require(&mut self, point: Point, read: Read) -> Result<(), CheckError> {
        self.open.push((self.function.block_of(point.inst()), point, read.claim()));
        self.follow_open(read)
    }

    /// Follows the claims that wait at the tops of blocks, until none is left.
    pub(crate) fn finish(&mut self) -> Result<(), CheckError> {
        while let Some((_, variable)) = self.queue.pop() {
            self.current = Some(variable);
            self.visits.forget();
            while let Some(Waiting { block, claim, read }) = self.waiting[variable.index()].pop() {
                if self.visits.insert(block, claim) {
                    if let Some(gate) = self.quiet_gate(block, claim) {
                        self.open_at_end(gate, claim);
                    } else {
                        let preds = self.function.cfg().preds(block);
                        preds.iter().for_each(|&pred| self.open_at_end(pred, claim));
                    }
                    self.follow_open(read)?;
                }
            }
            self.waiting[variable.index()] = Vec::new();
            self.current = None;
        }
        Ok(())
    }

    /// Drops all open claims, and all that was assumed while they were.
    pub(crate) fn reset(&mut self) {
        self.open.clear();
        self.derived = HashSet::new();
        for variable in self.queue.drain().map(|entry| entry.1).chain(self.current.take()) {
            self.waiting[variable.index()].clear();
        }
    }

    /// The last point before `point` in its block at which the truth of `read` can change.
    pub(crate) fn last_change(&self, point: Point, read: Read) -> Option<Point> {
        let block = self.function.block_of(point.inst());
        let (definition, change) = self.last_events(self.top(block)..point, read.claim());
        definition.max(change)
    }

    fn top(&self, block: Block) -> Point {
        Point::start_of(self.function.insts(block).start())
    }

    /// An early gate of `block` after which nothing concerns `claim`.
    fn quiet_gate(&self, block: Block, claim: Claim) -> Option<Block> {
        // The timeline does not list the stores that may change a rematerialised load.
        if matches!(claim.source, Source::Remat(inst) if self.function.memory_effect(inst).is_some())
        {
            return None;
        }
        self.gates.earliest(block, || {
            let span = self.top(Block::ENTRY)..self.top(block);
            let (definition, change) = self.last_events(span, claim);
            definition.max(change).map_or(Block::ENTRY, |last| self.function.block_of(last.inst()))
        })
    }

    fn open_at_end(&mut self, block: Block, claim: Claim) {
        self.open.push((block, Point::start_of(self.function.insts(block).end()), claim));
    }

    /// Goes on with `claim` from just before `point`, unless that has been done.
    fn derive(&mut self, block: Block, point: Point, claim: Claim) {
        if self.derived.insert((point, claim)) {
            self.open.push((block, point, claim));
        }
    }

    fn follow_open(&mut self, read: Read) -> Result<(), CheckError> {
        while let Some((block, point, claim)) = self.open.pop() {
            let Err(cause) = self.step(block, point, claim, read) else { continue };
            let is_lane = |variable| matches!(self.variables.content(variable), Content::Lane(..));
            if !matches!(claim.source, Source::Lost(_)) && is_lane(claim.variable) {
                self.derive(block, point, Claim { source: Source::Lost(cause), ..claim });
                continue;
            }
            let wanted = self.variables.content(read.variable);
            return Err(Fault::WrongValue { location: read.location, wanted, cause }.at(read.site));
        }
        Ok(())
    }

    /// The last definition of the claim's variable in `span`, and the last change of its source.
    fn last_events(&self, span: Range<Point>, claim: Claim) -> (Option<Point>, Option<Point>) {
        let Self { function, variables, timeline, .. } = *self;
        let definition = |variable| timeline.last_definition(variables, variable, &span);
        let change = match claim.source {
            Source::Place(location) => timeline.last_write(location, claim.bytes, &span),
            Source::Remat(inst) => {
                let inputs = function.operands(inst)[1..].iter();
                inputs.filter_map(|&input| definition(variables.of_operand(input, 0))).max()
            }
            Source::Lost(_) => None,
        };
        (definition(claim.variable), change)
    }

    /// Takes `claim` back over the last event before `end` that concerns it.
    fn step(&mut self, block: Block, end: Point, claim: Claim, read: Read) -> Result<(), Cause> {
        let (definition, change) = self.last_events(self.top(block)..end, claim);
        let (defined, changed) = (definition.map(Point::moment), change.map(Point::moment));
        match (claim.source, change) {
            (Source::Lost(_), _) => {}
            (Source::Remat(inst), Some(_)) if changed >= defined => {
                return Err(Cause::InputChanged(inst, block));
            }
            (Source::Remat(inst), _) => {
                let span = definition.unwrap_or(self.top(block))..end;
                if let Some(store) = self.writes.last_over(self.function, inst, span) {
                    return Err(Cause::SourceOverwritten(inst, store));
                }
            }
            (Source::Place(location), _) => {
                let is_brief =
                    change.is_some_and(|change| change >= Point::before_edits(end.inst()));
                self.note_stay(location, claim.variable, is_brief)?;
                if let Some(change) = change.filter(|_| changed > defined) {
                    return self.cross_write(block, change, location, claim);
                }
            }
        }
        match definition {
            Some(definition) => self.cross_definition(block, definition, claim),
            None => self.reach_top(Waiting { block, claim, read }),
        }
    }

    /// Applies the rules on where a value may stay. A brief stay spans no instruction.
    fn note_stay(
        &mut self,
        place: Location,
        variable: Variable,
        is_brief: bool,
    ) -> Result<(), Cause> {
        if let Some(owners) = &mut self.slot_owners
            && let (Some(slot), Some(value)) = (place.slot(), self.variables.value(variable))
        {
            owners.note(slot, value, is_brief);
        }
        match place.reg() {
            Some(reg) if !is_brief && self.function.reg_file().scratch.contains(reg) => {
                Err(Cause::LeftInScratch(reg))
            }
            _ => Ok(()),
        }
    }

    fn cross_write(
        &mut self,
        block: Block,
        point: Point,
        place: Location,
        mut claim: Claim,
    ) -> Result<(), Cause> {
        let inst = point.inst();
        match (point.event(), place.reg()) {
            (Event::Edit(index), _) => match self.allocation.edits[index].kind {
                EditKind::Move { bytes, .. } if bytes < claim.bytes => {
                    return Err(Cause::Truncated(inst, bytes));
                }
                EditKind::Move { from, .. } => claim.source = Source::Place(from),
                EditKind::Remat { inst, .. } => claim.source = Source::Remat(inst),
            },
            // The function reads its own register after a clobber of the upper part only.
            (Event::Clobber, reg) if reg == self.variables.physical(claim.variable) => {
                claim.bytes = Clobbers::KEPT_BYTES;
            }
            (Event::Clobber, Some(reg)) => return Err(Cause::Clobbered(inst, reg)),
            (Event::Result(position), _) => {
                let first = self.allocation.locations_of(self.function, inst)[position];
                let operand = self.function.operands(inst)[position];
                let shape = self.function.operand_shape(operand);
                let lane =
                    (0..shape.lanes).find(|&lane| lane_location(shape, first, lane) == place);
                let other = self.variables.of_operand(operand, lane.unwrap_or(0));
                return Err(Cause::Overwritten(inst, place, self.variables.content(other)));
            }
            (Event::Param(_) | Event::Clobber, _) => unreachable!("these write no such place"),
        }
        self.derive(block, point, claim);
        Ok(())
    }

    fn cross_definition(&mut self, block: Block, point: Point, claim: Claim) -> Result<(), Cause> {
        let Self { function, variables, timeline, .. } = *self;
        let (inst, lane) = (point.inst(), variables.lane(claim.variable));
        let written = match point.event() {
            Event::Param(position) => {
                if self.derived.insert((point, claim)) {
                    for &(pred, args) in timeline.arguments(block) {
                        let variable = variables.of_value(args[position], lane);
                        self.open_at_end(pred, Claim { variable, ..claim });
                    }
                }
                return Ok(());
            }
            Event::Result(_) if function.kind(inst) == InstKind::Copy => {
                let from = function.operands(inst)[1];
                let copied = from.value().map_or(u16::MAX, |v| function.class_info(v).lane_bytes);
                let (variable, bytes) = (variables.of_operand(from, lane), claim.bytes.min(copied));
                self.derive(block, point.moment(), Claim { variable, bytes, ..claim });
                return Ok(());
            }
            Event::Result(position) => {
                let operand = function.operands(inst)[position];
                let touched = function.touched_lanes(operand);
                let first = self.allocation.locations_of(function, inst)[position];
                if !touched.contains(&lane) {
                    return Ok(());
                }
                if function.kind(inst) == InstKind::LaneCopy && first == Location::NONE {
                    let from = function.operands(inst)[1];
                    let lane = function.touched_lanes(from).start + lane - touched.start;
                    let variable = variables.of_operand(from, lane);
                    self.derive(block, point.moment(), Claim { variable, ..claim });
                    return Ok(());
                }
                lane_location(function.operand_shape(operand), first, lane)
            }
            Event::Clobber | Event::Edit(_) => {
                variables.physical(claim.variable).ok_or(Cause::NotARoot(inst))?.into()
            }
        };
        match claim.source {
            Source::Lost(cause) => Err(cause),
            Source::Remat(remat) if remat == inst => Ok(()),
            Source::Remat(remat) => Err(Cause::OtherDefinition(remat, inst)),
            Source::Place(place) if place == written => Ok(()),
            Source::Place(_) if written == Location::NONE => Err(Cause::DefinitionDeleted(inst)),
            Source::Place(place) => Err(Cause::DefinedElsewhere(inst, written, place)),
        }
    }

    fn reach_top(&mut self, waiting: Waiting) -> Result<(), Cause> {
        let Claim { source, variable, .. } = waiting.claim;
        let physical = self.variables.physical(variable);
        // On entry each register holds itself, and every value is undefined.
        match (waiting.block, physical, source) {
            (Block::ENTRY, Some(reg), Source::Place(place)) if place != reg.into() => {
                return Err(Cause::NeverWritten(place));
            }
            (Block::ENTRY, Some(_), Source::Lost(cause)) => return Err(cause),
            (Block::ENTRY, Some(_), Source::Remat(inst)) => {
                return Err(Cause::OtherDefinition(inst, Inst::new(0)));
            }
            _ => {}
        }
        let list = &mut self.waiting[variable.index()];
        if list.is_empty() && self.current != Some(variable) {
            self.queue.push((self.timeline.first_definition(variable), variable));
        }
        list.push(waiting);
        Ok(())
    }
}
