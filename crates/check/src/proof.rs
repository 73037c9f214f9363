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
//! goes straight to the gate.

use alloc::collections::BinaryHeap;
use alloc::{vec, vec::Vec};
use core::cell::OnceCell;

use cranelift_entity::EntityRef;
use hashbrown::HashSet;
use regsplit_contract::{Clobbers, EditKind, Inst, InstKind, Location};

use crate::arrivals::Arrivals;
use crate::memory::Writes;
use crate::order::{Edge, Rank};
use crate::point::{Event, Nearest, Point};
use crate::scan::Subject;
use crate::sharing::SlotOwners;
use crate::timeline::Timeline;
use crate::variables::{Variable, lane_location};
use crate::{Cause, CheckError, Content, Fault, Site};

/// What a variable is claimed to equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Place(Location),
    /// What repeating the instruction on the current inputs and memory would give.
    Remat(Inst),
    /// Nothing, so the variable must be undefined.
    Lost,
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

/// A claim that must hold just before `point` in `block`.
#[derive(Clone, Copy)]
struct Goal {
    block: Rank,
    point: Point,
    claim: Claim,
    /// The position in [`Prover::reads`] of the read that is at fault if it does not.
    read: usize,
}

/// How far back a goal can go in one step.
struct Hop {
    /// A gate of its block, or that block itself.
    block: Rank,
    /// What stops it there; without that it goes to the top.
    event: Option<Stop>,
}

/// An event that concerns a claim.
#[derive(Clone, Copy)]
enum Stop {
    /// Its variable is defined.
    Definition(Point),
    /// Its source changes.
    Change(Point),
}

/// The claims that have been followed from each of some points. Most points get one, which takes no
/// hashing.
struct Seen {
    round: u64,
    /// By a key that few points share, the first claim and the round of that.
    first: Vec<Option<(u64, Point, Claim)>>,
    further: HashSet<(Point, Claim)>,
}

impl Seen {
    fn new(keys: usize) -> Self {
        Self { round: 0, first: vec![None; keys], further: HashSet::new() }
    }

    fn forget(&mut self) {
        self.round += 1;
        if !self.further.is_empty() {
            self.further = HashSet::new();
        }
    }

    /// Returns whether the claim is new at `point`.
    #[inline]
    fn insert(&mut self, key: usize, point: Point, claim: Claim) -> bool {
        match &mut self.first[key] {
            Some((round, at, first)) if *round == self.round => {
                (*at, *first) != (point, claim) && self.further.insert((point, claim))
            }
            stale => {
                *stale = Some((self.round, point, claim));
                true
            }
        }
    }
}

/// Proves claims. After an error it must be [`reset`](Prover::reset).
pub(crate) struct Prover<'a> {
    pub(crate) subject: Subject<'a>,
    timeline: Timeline,
    arrivals: Arrivals,
    writes: OnceCell<Writes>,
    slot_owners: Option<SlotOwners>,
    /// With a read whose claim is [lost](Source::Lost) goes the reason.
    reads: Vec<(Read, Option<Cause>)>,
    open: Vec<Goal>,
    /// Goals at the tops of blocks, each with the edges along which it has yet to go back.
    leaving: Vec<(Goal, &'a [Edge<'a>])>,
    /// The claims that have crossed a copy or a parameter, by variable, or else an edit.
    derived: Seen,
    /// The claims that have left a block by its edges. Only those of one variable are followed
    /// there at a time, and forgetting them afterwards keeps memory linear.
    visits: Seen,
    current: Option<Variable>,
    /// The goals of other variables that have reached the top of a block.
    waiting: Vec<Goal>,
    /// Their order: by first definition and variable. Claims pass from a copy to its source, so
    /// taking the latest definition first treats most variables only once.
    queue: BinaryHeap<(u64, usize)>,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(subject: Subject<'a>, timeline: Timeline, arrivals: Arrivals) -> Self {
        let Subject { function, allocation, variables, .. } = subject;
        Self {
            subject,
            timeline,
            arrivals,
            writes: OnceCell::new(),
            slot_owners: function.returns_twice().then(|| SlotOwners::new(function, allocation)),
            reads: Vec::new(),
            open: Vec::new(),
            leaving: Vec::new(),
            derived: Seen::new(variables.len() + allocation.edits.len()),
            visits: Seen::new(function.block_count()),
            current: None,
            waiting: Vec::new(),
            queue: BinaryHeap::new(),
        }
    }

    /// Proves the reads of the function itself, which alone count for the rules on slots.
    pub(crate) fn prove(&mut self, reads: Vec<(Point, Read)>) -> Result<(), CheckError> {
        self.reads.reserve(reads.len());
        reads.into_iter().try_for_each(|(point, read)| self.require(point, read))?;
        self.finish()?;
        let Subject { function, allocation, .. } = self.subject;
        self.slot_owners.take().map_or(Ok(()), |owners| owners.check(function, allocation))
    }

    /// Proves `read` at `point` as far as there is only one way back, and leaves the rest to
    /// [`Prover::finish`].
    pub(crate) fn require(&mut self, point: Point, read: Read) -> Result<(), CheckError> {
        self.open.push(self.goal(point, read));
        self.reads.push((read, None));
        self.follow_open()
    }

    /// Follows the claims that wait at the tops of blocks, until none is left.
    pub(crate) fn finish(&mut self) -> Result<(), CheckError> {
        while let Some(&(key, index)) = self.queue.peek() {
            self.current = Some(self.waiting[index].claim.variable);
            self.visits.forget();
            while let Some(&(_, index)) = self.queue.peek().filter(|next| next.0 == key) {
                self.queue.pop();
                self.leave_block(self.waiting[index]);
            }
            self.follow_open()?;
        }
        self.current = None;
        Ok(())
    }

    /// Drops all open claims, and all that was assumed while they were.
    pub(crate) fn reset(&mut self) {
        self.open.clear();
        self.leaving.clear();
        self.queue.clear();
        self.waiting.clear();
        self.reads.clear();
        self.derived.forget();
        self.current = None;
    }

    /// The last point before `point` in its block at which the truth of `read` can change.
    pub(crate) fn last_change(&self, point: Point, read: Read) -> Option<Point> {
        let goal = self.goal(point, read);
        let Hop { block, event } = self.hop(goal);
        let (Stop::Definition(last) | Stop::Change(last)) = event?;
        (block == goal.block).then_some(last)
    }

    fn goal(&self, point: Point, read: Read) -> Goal {
        let block = self.subject.order.rank_at(point);
        Goal { block, point, claim: read.claim(), read: self.reads.len() }
    }

    fn loss(&self, goal: Goal) -> Cause {
        self.reads[goal.read].1.expect("a lost claim has its reason")
    }

    fn at_end(&self, block: Rank, claim: Claim, read: usize) -> Goal {
        Goal { block, point: self.subject.order.end(block), claim, read }
    }

    fn follow_open(&mut self) -> Result<(), CheckError> {
        while let Some((goal, hop)) = self.next_step() {
            let Err(cause) = self.step(goal, hop) else { continue };
            let (read, claim) = (self.reads[goal.read].0, goal.claim);
            let is_lane =
                matches!(self.subject.variables.content(claim.variable), Content::Lane(..));
            if claim.source == Source::Lost || !is_lane {
                let (location, wanted) =
                    (read.location, self.subject.variables.content(read.variable));
                return Err(Fault::WrongValue { location, wanted, cause }.at(read.site));
            }
            let claim = Claim { source: Source::Lost, ..claim };
            self.open.push(Goal { claim, read: self.reads.len(), ..goal });
            self.reads.push((read, Some(cause)));
        }
        Ok(())
    }

    #[inline(always)]
    fn next_step(&mut self) -> Option<(Goal, Hop)> {
        if let Some(goal) = self.open.pop() {
            return Some((goal, self.hop(goal)));
        }
        let (top, edges) = self.leaving.pop()?;
        let (edge, mut earlier) = edges.split_last().expect("there is an edge left");
        let goal = self.at_end(edge.source, top.claim, top.read);
        let hop = self.hop(goal);
        // From the predecessors that it hops over, the claim would go the same way.
        if earlier.last().is_some_and(|edge| edge.source >= hop.block) {
            earlier = &earlier[..earlier.partition_point(|edge| edge.source < hop.block)];
        }
        if !earlier.is_empty() {
            self.leaving.push((top, earlier));
        }
        Some((goal, hop))
    }

    /// Finds the last event that concerns a claim, if every path meets that, and else a block at
    /// whose top paths part.
    #[inline(always)]
    fn hop(&self, Goal { block, point, claim, .. }: Goal) -> Hop {
        let Subject { order, gates, .. } = self.subject;
        let definitions = self.timeline.definitions(claim.variable, point);
        let changes = match claim.source {
            Source::Place(location) => self.timeline.writes(location, claim.bytes, point),
            Source::Remat(inst) => self.input_changes(inst, point).or(self.stores(inst, point)),
            Source::Lost => Nearest::NONE,
        };
        // A definition writes its place at the same moment, but must not change its own inputs.
        let comes_first = |change: Point, definition: Point| match claim.source {
            Source::Remat(_) => change.moment() < definition.moment(),
            _ => change.moment() <= definition.moment(),
        };
        let event = match (definitions.last, changes.last) {
            (Some(last), change) if change.is_none_or(|it| comes_first(it, last)) => {
                Some(Stop::Definition(last))
            }
            (_, change) => change.map(Stop::Change),
        };
        let Nearest { last, next } = definitions.or(changes);
        let home = last.map_or(Rank::ENTRY, |last| order.rank_at(last));
        let block = gates.earliest(block, home, order.rank_at(next));
        Hop { block, event: event.filter(|_| block == home) }
    }

    fn input_changes(&self, remat: Inst, point: Point) -> Nearest {
        let Subject { function, variables, .. } = self.subject;
        let inputs = function.operands(remat)[1..].iter().map(|&it| variables.of_operand(it, 0));
        inputs.map(|it| self.timeline.definitions(it, point)).fold(Nearest::NONE, Nearest::or)
    }

    fn stores(&self, remat: Inst, point: Point) -> Nearest {
        let Subject { function, order, .. } = self.subject;
        function.memory_effect(remat).map_or(Nearest::NONE, |_| {
            self.writes.get_or_init(|| Writes::new(function, order)).around(function, remat, point)
        })
    }

    /// Takes a claim back by one hop, and over the event that it meets there.
    fn step(&mut self, goal: Goal, Hop { block, event }: Hop) -> Result<(), Cause> {
        let order = self.subject.order;
        if let Source::Place(place) = goal.claim.source {
            let gap = Point::before_edits(goal.point.position());
            let is_brief = matches!(event, Some(Stop::Change(change)) if change >= gap);
            self.note_stay(place, goal.claim.variable, is_brief)?;
        }
        match (event, goal.claim.source) {
            (None, _) => self.reach_top(Goal { block, ..goal }),
            (Some(Stop::Definition(point)), _) => {
                self.cross_definition(Goal { block, point, ..goal })
            }
            (Some(Stop::Change(point)), Source::Place(place)) => {
                self.cross_write(Goal { block, point, ..goal }, place)
            }
            (Some(Stop::Change(point)), Source::Remat(inst)) => {
                Err(if self.input_changes(inst, goal.point).last == Some(point) {
                    Cause::InputChanged(inst, order.block(block))
                } else {
                    Cause::SourceOverwritten(inst, order.inst_at(point))
                })
            }
            (Some(Stop::Change(_)), Source::Lost) => unreachable!("nothing has no changes"),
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
            && let Some(slot) = place.slot()
            && let Content::Value(value) | Content::Lane(value, _) =
                self.subject.variables.content(variable)
        {
            owners.note(slot, value, is_brief);
        }
        match place.reg() {
            Some(reg) if !is_brief && self.subject.function.reg_file().scratch.contains(reg) => {
                Err(Cause::LeftInScratch(reg))
            }
            _ => Ok(()),
        }
    }

    fn cross_write(&mut self, mut goal: Goal, place: Location) -> Result<(), Cause> {
        let Subject { function, allocation, variables, order, .. } = self.subject;
        let (inst, claim) = (order.inst_at(goal.point), &mut goal.claim);
        match (goal.point.event(), place.reg()) {
            (Event::Edit(index), _) => {
                claim.source = match allocation.edits[index].kind {
                    EditKind::Move { bytes, .. } if bytes < claim.bytes => {
                        return Err(Cause::Truncated(inst, bytes));
                    }
                    EditKind::Move { from, .. } => Source::Place(from),
                    EditKind::Remat { inst, .. } => Source::Remat(inst),
                };
                if !self.derived.insert(variables.len() + index, goal.point, *claim) {
                    return Ok(());
                }
            }
            // The function reads its own register after a clobber of the upper part only.
            (Event::Clobber, reg) if reg == claim.variable.physical() => {
                claim.bytes = Clobbers::KEPT_BYTES
            }
            (Event::Clobber, Some(reg)) => return Err(Cause::Clobbered(inst, reg)),
            (Event::Result(position), _) => {
                let first = allocation.locations_of(function, inst)[position];
                let operand = function.operands(inst)[position];
                let mut lanes = function.touched_lanes(operand);
                let lane =
                    lanes.find(|&lane| lane_location(function, operand, first, lane) == place);
                let other = variables.of_operand(operand, lane.unwrap_or(0));
                return Err(Cause::Overwritten(inst, place, variables.content(other)));
            }
            (Event::Param(_) | Event::Clobber, _) => unreachable!("these write no such place"),
        }
        self.open.push(goal);
        Ok(())
    }

    fn cross_definition(&mut self, goal: Goal) -> Result<(), Cause> {
        let Subject { function, allocation, variables, order, .. } = self.subject;
        let Goal { point, claim, .. } = goal;
        let (inst, lane) = (order.inst_at(point), variables.lane(claim.variable));
        let written = match point.event() {
            Event::Param(position) => {
                self.cross_param(goal, position, lane);
                return Ok(());
            }
            Event::Result(position) => {
                let operand = function.operands(inst)[position];
                let first = allocation.locations_of(function, inst)[position];
                let Some(offset) = function.touched_lanes(operand).position(|it| it == lane) else {
                    return Ok(());
                };
                if first == Location::NONE
                    && matches!(function.kind(inst), InstKind::Copy | InstKind::LaneCopy)
                {
                    self.cross_copy(goal, offset as u8);
                    return Ok(());
                }
                lane_location(function, operand, first, lane)
            }
            Event::Clobber | Event::Edit(_) => {
                claim.variable.physical().ok_or(Cause::NotARoot(inst))?.into()
            }
        };
        match claim.source {
            Source::Remat(remat) if remat == inst => Ok(()),
            Source::Remat(remat) => Err(Cause::OtherDefinition(remat, inst)),
            Source::Place(place) if place == written => Ok(()),
            Source::Place(_) if written == Location::NONE => Err(Cause::DefinitionDeleted(inst)),
            Source::Place(place) => Err(Cause::DefinedElsewhere(inst, written, place)),
            Source::Lost => Err(self.loss(goal)),
        }
    }

    fn cross_param(&mut self, goal: Goal, position: usize, lane: u8) {
        let Subject { variables, order, .. } = self.subject;
        let Goal { block, point, claim, read } = goal;
        let arrivals = self.arrivals.of(order.block(block), position);
        let is_known = matches!(claim.source, Source::Place(place) if arrivals.contains(&place));
        if !is_known && self.derived.insert(claim.variable.index(), point, claim) {
            for edge in order.edges_into(block) {
                let variable = variables.of_value(edge.args[position], lane);
                self.open.push(self.at_end(edge.source, Claim { variable, ..claim }, read));
            }
        }
    }

    /// The claim is about the lane at `offset` among those that the copy writes.
    fn cross_copy(&mut self, goal: Goal, offset: u8) {
        let Subject { function, variables, order, .. } = self.subject;
        let (Goal { point, claim, .. }, inst) = (goal, order.inst_at(goal.point));
        if self.derived.insert(claim.variable.index(), point, claim) {
            let from = function.operands(inst)[1];
            let variable = variables.of_operand(from, function.touched_lanes(from).start + offset);
            let is_whole = function.kind(inst) == InstKind::Copy;
            let copied = if is_whole { function.operand_shape(from).lane_bytes } else { u16::MAX };
            let claim = Claim { variable, bytes: claim.bytes.min(copied), ..claim };
            self.open.push(Goal { point: point.moment(), claim, ..goal });
        }
    }

    fn reach_top(&mut self, goal: Goal) -> Result<(), Cause> {
        let Claim { source, variable, .. } = goal.claim;
        // On entry each register holds itself, and every value is undefined.
        match (variable.physical().filter(|_| goal.block == Rank::ENTRY), source) {
            (Some(reg), Source::Place(place)) if place != reg.into() => {
                return Err(Cause::NeverWritten(place));
            }
            (Some(_), Source::Lost) => return Err(self.loss(goal)),
            (Some(_), Source::Remat(inst)) => {
                return Err(Cause::OtherDefinition(inst, Inst::new(0)));
            }
            _ if self.current == Some(variable) => self.leave_block(goal),
            _ => {
                let first = self.timeline.first_definition(variable).map_or(0, Point::position);
                let key = (first as u64) << 32 | u64::from(variable.as_u32());
                self.queue.push((key, self.waiting.len()));
                self.waiting.push(goal);
            }
        }
        Ok(())
    }

    /// Goes on from the top of a block in its predecessors, unless that has been done.
    fn leave_block(&mut self, goal: Goal) {
        let (order, Goal { block, claim, .. }) = (self.subject.order, goal);
        let edges = order.edges_into(block);
        if !edges.is_empty() && self.visits.insert(block.index(), order.top(block), claim) {
            self.leaving.push((goal, edges));
        }
    }
}
