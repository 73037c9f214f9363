//! Sorts the accesses of a loop into groups, outside which nothing overlaps.

mod guards;

use hashbrown::{HashMap, HashSet};
use regsplit_machine_ir::editable::{BlockId, InstId};
use smallvec::SmallVec;

use self::guards::Guard;
use crate::alias::{Base, Location};
use crate::flow::LoopView;
use crate::values::ValueGraph;
use crate::{Aliases, MemorySsa, Stats};

/// The most blocks, and accesses, in a loop that is grouped. Too few give up on an interpreter's
/// loop; too many are slow on deep nests, where each level looks at all that is inside it.
pub(crate) const MAX_SIZE: usize = 1024;
/// The most members in such a loop. All pairs of them are compared.
const MAX_MEMBERS: usize = 256;

/// What the checks in front of a loop's copy have established. It holds within one run of that
/// loop, and says nothing about the loops around it.
#[derive(Default)]
pub(crate) struct Checked {
    /// For an access in a copy, the header of that copy and the range that it stays in.
    pub(crate) ranges: HashMap<InstId, (BlockId, Base)>,
    /// The ranges that are disjoint in each copy, the lower first.
    pub(crate) disjoint: HashSet<(BlockId, Base, Base)>,
}

/// The accesses of a loop that have the same location, under the same guard.
pub(crate) struct Member {
    /// `None` for fences.
    pub(crate) location: Option<Location>,
    /// Whether the address is known, and the same in every iteration.
    pub(crate) is_invariant: bool,
    pub(crate) loads: SmallVec<[InstId; 4]>,
    pub(crate) writes: SmallVec<[InstId; 4]>,
    /// The members that may overlap it in one run of the loop, where one of the two writes.
    pub(crate) conflicts: SmallVec<[usize; 4]>,
    guard: Guard,
    range: Option<Base>,
}

/// The members of a loop. A *group* is a set of them that conflicts connect.
pub(crate) struct Groups {
    pub(crate) members: Vec<Member>,
}

impl Groups {
    /// Groups the accesses of `cycle`, unless there are too many.
    pub(crate) fn new(
        graph: ValueGraph,
        ssa: &MemorySsa,
        aliases: &mut Aliases,
        cycle: LoopView,
        checked: &Checked,
        stats: &mut Stats,
    ) -> Option<Self> {
        let mut groups = Self::gather(graph, ssa, aliases, cycle, checked)?;
        let count = groups.members.len();
        let (mut whole, mut split) = (Partition::new(count), Partition::new(count));
        for a in 0..count {
            let (earlier, [member, ..]) = groups.members.split_at_mut(a) else { break };
            for (b, other) in earlier.iter_mut().enumerate() {
                let is_checked = |(a, b): (Base, Base)| {
                    checked.disjoint.contains(&(cycle.header(), a.min(b), a.max(b)))
                };
                if member.may_conflict(other)
                    && !member.range.zip(other.range).is_some_and(is_checked)
                {
                    whole.unite(a, b);
                    if !member.guard.excludes(other.guard) {
                        split.unite(a, b);
                        member.conflicts.push(b);
                        other.conflicts.push(a);
                    }
                }
            }
        }
        let dropped = groups.members.iter().filter(|member| member.is_unwritten()).count();
        stats.alias_groups += (split.count - dropped) as u64;
        stats.groups_split += (split.count - whole.count) as u64;
        stats.groups_dropped += dropped as u64;
        Some(groups)
    }

    fn gather(
        graph: ValueGraph,
        ssa: &MemorySsa,
        aliases: &mut Aliases,
        cycle: LoopView,
        checked: &Checked,
    ) -> Option<Self> {
        let blocks = cycle.blocks(MAX_SIZE)?;
        let count = blocks.iter().flat_map(|&it| ssa.accesses(it)).take(MAX_SIZE + 1).count();
        if count > MAX_SIZE {
            return None;
        }
        let guards = guards::find(graph, &mut aliases.sums, cycle, &blocks);
        let (mut members, header) = (Vec::<Member>::with_capacity(count), cycle.header());
        for block in blocks {
            let guard = guards.get(&block).copied().unwrap_or_default();
            for access in ssa.accesses(block) {
                let inst = ssa.inst(access)?;
                let location = aliases.location(inst).copied();
                let range = checked.ranges.get(&inst).filter(|it| it.0 == header).map(|it| it.1);
                let is_same =
                    |it: &Member| it.location == location && (it.guard, it.range) == (guard, range);
                let index = members.iter().position(is_same).unwrap_or(members.len());
                if index == MAX_MEMBERS {
                    return None;
                } else if index == members.len() {
                    let is_invariant = location.is_some_and(|it| aliases.is_invariant(&it, cycle));
                    let (loads, writes, conflicts) = Default::default();
                    members.push(Member {
                        location,
                        is_invariant,
                        loads,
                        writes,
                        conflicts,
                        guard,
                        range,
                    });
                }
                let Member { loads, writes, .. } = &mut members[index];
                if ssa.is_def(access) { writes } else { loads }.push(inst);
            }
        }
        Some(Self { members })
    }

    /// Whether nothing that runs along with `load` overwrites what it reads.
    pub(crate) fn is_unwritten(&self, load: InstId) -> bool {
        self.members.iter().any(|member| member.is_unwritten() && member.loads.contains(&load))
    }
}

impl Member {
    fn is_unwritten(&self) -> bool {
        self.writes.is_empty() && self.conflicts.is_empty()
    }

    pub(crate) fn base(&self) -> Option<Base> {
        Some(self.location?.address?.base)
    }

    /// Whether it runs only under an invariant condition, so that it may have been split off a group.
    pub(crate) fn is_guarded(&self) -> bool {
        self.guard != Guard::default()
    }

    fn may_conflict(&self, other: &Self) -> bool {
        match (&self.location, &other.location) {
            _ if self.writes.is_empty() && other.writes.is_empty() => false,
            (Some(a), Some(b)) if self.is_invariant => a.may_overlap(b),
            // An address that varies is compared with those of other iterations too.
            (Some(a), Some(b)) => a.anywhere_in_object().may_overlap(b),
            (a, b) => {
                a.or(*b).is_none_or(|location| !location.is_private && !location.is_read_only)
            }
        }
    }
}

/// Disjoint sets of members.
struct Partition {
    parents: SmallVec<[usize; 32]>,
    count: usize,
}

impl Partition {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect(), count }
    }

    fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a] = b;
        self.count -= usize::from(a != b);
    }
}
