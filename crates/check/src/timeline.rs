//! An index of when each location is written and each variable defined.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use regsplit_contract::{
    Access, Allocation, Block, Clobbers, EditKind, Function, Inst, Location, PReg, RegSet, Value,
};

use crate::tables::insts;
use crate::variables::{Variable, Variables, lane_location};

/// What happens around one instruction, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// The block that the instruction starts defines this parameter.
    Param(usize),
    /// The edit at this position among all edits runs.
    Edit(usize),
    /// The instruction, having read its inputs, destroys its clobbers and lets a collector run.
    Clobber,
    /// It writes this operand.
    Result(usize),
}

/// An instruction and an [`Event`], packed so that points compare in layout order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(u64);

impl Point {
    pub(crate) fn new(inst: Inst, event: Event) -> Self {
        let (kind, index) = match event {
            Event::Param(index) => (0, index),
            Event::Edit(index) => (1, index),
            Event::Clobber => (2, 0),
            Event::Result(index) => (3, index),
        };
        Self(u64::from(inst.as_u32()) << 34 | kind << 32 | index as u64)
    }

    /// Before everything that belongs to `inst`, and so after everything earlier.
    pub(crate) fn start_of(inst: Inst) -> Self {
        Self::new(inst, Event::Param(0))
    }

    pub(crate) fn before_edits(inst: Inst) -> Self {
        Self::new(inst, Event::Edit(0))
    }

    /// Where `inst` reads its inputs.
    pub(crate) fn after_edits(inst: Inst) -> Self {
        Self::new(inst, Event::Clobber)
    }

    pub(crate) fn inst(self) -> Inst {
        Inst::from_u32((self.0 >> 34) as u32)
    }

    pub(crate) fn event(self) -> Event {
        let index = self.0 as u32 as usize;
        match self.0 >> 32 & 3 {
            0 => Event::Param(index),
            1 => Event::Edit(index),
            2 => Event::Clobber,
            _ => Event::Result(index),
        }
    }

    /// The first of the points that take effect together with this one. A block defines all its
    /// parameters at once, and an instruction has all its effects at once.
    pub(crate) fn moment(self) -> Self {
        match self.event() {
            Event::Param(_) => Self::start_of(self.inst()),
            Event::Edit(_) => self,
            Event::Clobber | Event::Result(_) => Self::after_edits(self.inst()),
        }
    }
}

/// Lists addressed by number, in one array.
struct Groups<T> {
    items: Vec<T>,
    bounds: Vec<usize>,
}

impl<T: Copy> Groups<T> {
    /// Sorts `(list, item)` pairs into `count` lists, stably.
    fn new(count: usize, pairs: &[(usize, T)]) -> Self {
        let mut bounds = vec![0; count + 1];
        pairs.iter().for_each(|pair| bounds[pair.0] += 1);
        (0..count).for_each(|list| bounds[list + 1] += bounds[list]);
        let mut items: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(list, item) in pairs.iter().rev() {
            bounds[list] -= 1;
            items[bounds[list]] = item;
        }
        Self { items, bounds }
    }

    fn get(&self, list: usize) -> &[T] {
        &self.items[self.bounds[list]..self.bounds[list + 1]]
    }
}

impl Groups<Point> {
    fn last_in(&self, list: usize, span: &Range<Point>) -> Option<Point> {
        let points = self.get(list);
        let earlier = &points[..points.partition_point(|&point| point < span.end)];
        earlier.last().copied().filter(|&point| point >= span.start)
    }
}

/// Which instructions destroy each register. Calls mostly clobber alike, so a register only lists
/// the sites at which it starts and stops being clobbered.
struct ClobberIndex {
    sites: Vec<Point>,
    toggles: Groups<usize>,
}

impl ClobberIndex {
    fn new(function: &Function, destroyed: impl Fn(&Clobbers) -> RegSet) -> Self {
        let (mut sites, mut toggles, mut previous) = (Vec::new(), Vec::new(), RegSet::EMPTY);
        for (inst, clobbers) in function.all_clobbers() {
            let regs = destroyed(clobbers);
            let changed = (regs - previous) | (previous - regs);
            toggles.extend(changed.iter().map(|reg| (reg.index(), sites.len())));
            sites.push(Point::new(inst, Event::Clobber));
            previous = regs;
        }
        Self { sites, toggles: Groups::new(PReg::COUNT, &toggles) }
    }

    fn last_in(&self, reg: PReg, span: &Range<Point>) -> Option<Point> {
        let toggles = Some(self.toggles.get(reg.index())).filter(|list| !list.is_empty())?;
        let latest = self.sites.partition_point(|&point| point < span.end).checked_sub(1)?;
        let passed = toggles.partition_point(|&site| site <= latest);
        let site = if passed % 2 == 1 { latest } else { toggles[..passed].last()? - 1 };
        Some(self.sites[site]).filter(|&point| point >= span.start)
    }
}

/// Answers "what last happened to this?" by binary search.
pub(crate) struct Timeline<'a> {
    /// By location.
    writes: Groups<Point>,
    /// By variable. The lanes that a definition leaves undefined count as defined by it.
    definitions: Groups<Point>,
    /// By variable, whether a collector may change it. Empty if there is no reference.
    is_reference: BitVec,
    safepoints: &'a [Inst],
    whole_clobbers: ClobberIndex,
    wide_clobbers: ClobberIndex,
    /// By block, the edges that bring it arguments.
    arguments: Groups<(Block, &'a [Value])>,
}

impl<'a> Timeline<'a> {
    pub(crate) fn new(function: &'a Function, allocation: &Allocation, vars: &Variables) -> Self {
        let mut writes = Vec::new();
        for_each_write(function, allocation, |location, point| {
            writes.push((location.index(), point));
        });
        let mut arguments = Vec::new();
        for block in function.blocks() {
            let edges = function.edges(block).filter(|(_, args)| !args.is_empty());
            arguments.extend(edges.map(|(target, args)| (target.index(), (block, args))));
        }
        let mut is_reference = BitVec::new();
        for &(value, _) in function.references() {
            is_reference.resize(vars.len(), false);
            is_reference.set(vars.of_value(value, 0).index(), true);
        }
        Self {
            is_reference,
            safepoints: function.safepoints(),
            writes: Groups::new(PReg::COUNT + allocation.slots.len(), &writes),
            definitions: Groups::new(vars.len(), &definitions(function, vars)),
            whole_clobbers: ClobberIndex::new(function, |clobbers| clobbers.whole),
            wide_clobbers: ClobberIndex::new(function, |clobbers| clobbers.destroying(u16::MAX)),
            arguments: Groups::new(function.block_count(), &arguments),
        }
    }

    /// The last change to the low `bytes` of `location` in `span`.
    pub(crate) fn last_write(
        &self,
        location: Location,
        bytes: u16,
        span: &Range<Point>,
    ) -> Option<Point> {
        let Some(reg) = location.reg() else { return self.writes.last_in(location.index(), span) };
        let is_wide = bytes > Clobbers::KEPT_BYTES;
        let clobbers = if is_wide { &self.wide_clobbers } else { &self.whole_clobbers };
        self.writes.last_in(location.index(), span).max(clobbers.last_in(reg, span))
    }

    /// The last definition of `variable` in `span`. A clobber defines a physical register, and a
    /// safepoint every reference.
    pub(crate) fn last_definition(
        &self,
        variables: &Variables,
        variable: Variable,
        span: &Range<Point>,
    ) -> Option<Point> {
        let physical = variables.physical(variable);
        let clobber = physical.and_then(|reg| self.whole_clobbers.last_in(reg, span));
        let is_reference = self.is_reference.get(variable.index()).is_some_and(|bit| *bit);
        let implied = if is_reference { self.last_safepoint(span) } else { clobber };
        self.definitions.last_in(variable.index(), span).max(implied)
    }

    fn last_safepoint(&self, span: &Range<Point>) -> Option<Point> {
        let point = |&inst: &Inst| Point::new(inst, Event::Clobber);
        let earlier =
            &self.safepoints[..self.safepoints.partition_point(|it| point(it) < span.end)];
        earlier.last().map(point).filter(|&point| point >= span.start)
    }

    /// The definition of `variable` that comes first in the layout.
    pub(crate) fn first_definition(&self, variable: Variable) -> Option<Point> {
        self.definitions.get(variable.index()).first().copied()
    }

    /// The source and the arguments of each edge into a block that has parameters.
    pub(crate) fn arguments(&self, block: Block) -> &[(Block, &'a [Value])] {
        self.arguments.get(block.index())
    }
}

fn for_each_write(
    function: &Function,
    allocation: &Allocation,
    mut write: impl FnMut(Location, Point),
) {
    let mut edits = allocation.edits.iter().enumerate().peekable();
    for (inst, is_deleted) in insts(function, allocation) {
        while let Some((index, edit)) = edits.next_if(|(_, edit)| edit.before == inst) {
            let to = match edit.kind {
                EditKind::Move { to, .. } => to,
                EditKind::Remat { to, .. } => to.into(),
            };
            write(to, Point::new(inst, Event::Edit(index)));
        }
        let placed = function.operands(inst).iter().zip(allocation.locations_of(function, inst));
        for (position, (&operand, &location)) in placed.enumerate() {
            if operand.access().writes() && !is_deleted {
                let shape = function.operand_shape(operand);
                for lane in function.touched_lanes(operand) {
                    write(
                        lane_location(shape, location, lane),
                        Point::new(inst, Event::Result(position)),
                    );
                }
            }
        }
    }
}

fn definitions(function: &Function, variables: &Variables) -> Vec<(usize, Point)> {
    let mut pairs = Vec::new();
    for block in function.blocks() {
        let insts = function.insts(block);
        for (position, &param) in function.params(block).iter().enumerate() {
            let point = Point::new(insts.start(), Event::Param(position));
            let lanes = 0..function.class_info(param).lanes;
            pairs.extend(lanes.map(|lane| (variables.of_value(param, lane).index(), point)));
        }
        for inst in insts.iter() {
            let operands = function.operands(inst).iter().copied().enumerate();
            let writes = operands.filter(|(_, operand)| operand.access().writes());
            // Several operands may each define some lanes of a value. Lanes that are really
            // written are listed last, so that a search finds those entries.
            let undefining = writes
                .clone()
                .filter(|(_, op)| op.lanes().is_some() && op.access() != Access::Modify)
                .map(|(position, op)| (position, op, 0..function.operand_shape(op).lanes));
            let defining = writes.map(|(position, op)| (position, op, function.touched_lanes(op)));
            for (position, operand, lanes) in undefining.chain(defining) {
                let point = Point::new(inst, Event::Result(position));
                pairs
                    .extend(lanes.map(|lane| (variables.of_operand(operand, lane).index(), point)));
            }
        }
    }
    pairs
}
