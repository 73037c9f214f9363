//! Sorts the accesses of a loop into groups, outside which nothing overlaps.

mod guards;

use hashbrown::{HashMap, HashSet};
use regsplit_machine_ir::editable::{BlockId, Body, InstId};
use smallvec::SmallVec;

use self::guards::Guard;
use crate::alias::{Base, Location};
use crate::flow::LoopView;
use crate::{Analyses, Stats};

/// The most blocks, and accesses, in a loop that is grouped. Too few give up on an interpreter's
/// loop; too many are slow on deep nests, where each level looks at all that is inside it.
const MAX_SIZE: usize = 1024;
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
    pub(crate) loads: SmallVec<[InstId; 2]>,
    pub(crate) writes: SmallVec<[InstId; 2]>,
    /// The members that may overlap it in one run of the loop, where one of the two writes.
    pub(crate) conflicts: Vec<usize>,
    guard: Guard,
    range: Option<Base>,
}

/// The members of a loop. A *group* is a set of them that conflicts connect.
pub(crate) struct Groups {
    pub(crate) members: Vec<Member>,
    by_inst: HashMap<InstId, usize>,
}

impl Groups {
    /// Groups the accesses of `cycle`, unless there are too many.
    pub(crate) fn new(
        body: &Body,
        view: Analyses,
        cycle: LoopView,
        checked: &Checked,
        stats: &mut Stats,
    ) -> Option<Self> {
        let mut groups = Self::gather(body, view, cycle, checked)?;
        let count = groups.members.len();
        let (mut whole, mut split) = (Partition::new(count), Partition::new(count));
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let (first, second) = (&groups.members[a], &groups.members[b]);
            let ranges = first.range.zip(second.range);
            let is_checked = |(a, b): (Base, Base)| {
                checked.disjoint.contains(&(cycle.header(), a.min(b), a.max(b)))
            };
            if first.may_conflict(second) && !ranges.is_some_and(is_checked) {
                whole.unite(a, b);
                if !first.guard.excludes(second.guard) {
                    split.unite(a, b);
                    groups.members[a].conflicts.push(b);
                    groups.members[b].conflicts.push(a);
                }
            }
        }
        let is_dropped = |member: &&Member| member.writes.is_empty() && member.conflicts.is_empty();
        let dropped = groups.members.iter().filter(is_dropped).count();
        stats.alias_groups += (split.count - dropped) as u64;
        stats.groups_split += (split.count - whole.count) as u64;
        stats.groups_dropped += dropped as u64;
        Some(groups)
    }

    fn gather(body: &Body, view: Analyses, cycle: LoopView, checked: &Checked) -> Option<Self> {
        let blocks = cycle.blocks(MAX_SIZE)?;
        let guards = guards::find(body, &view.aliases.sums, cycle, &blocks);
        let (mut members, mut by_inst, mut by_key) = (Vec::new(), HashMap::new(), HashMap::new());
        for (block, access) in
            blocks.iter().flat_map(|b| view.ssa.accesses(*b).map(move |it| (b, it)))
        {
            let inst = view.ssa.inst(access)?;
            let (location, guard) = (view.aliases.location(inst), guards[block]);
            let range =
                checked.ranges.get(&inst).filter(|it| it.0 == cycle.header()).map(|it| it.1);
            let index = *by_key.entry((location, guard, range)).or_insert_with(|| {
                let is_invariant = location.is_some_and(|location| {
                    location.address.is_some()
                        && view.aliases.is_fixed_above(cycle.flow, &location, cycle.header())
                });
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
                members.len() - 1
            });
            let Member { loads, writes, .. } = &mut members[index];
            if view.ssa.is_def(access) { writes } else { loads }.push(inst);
            by_inst.insert(inst, index);
            if by_inst.len() > MAX_SIZE || members.len() > MAX_MEMBERS {
                return None;
            }
        }
        Some(Self { members, by_inst })
    }

    /// Whether nothing that runs along with `load` overwrites what it reads.
    pub(crate) fn is_unwritten(&self, load: InstId) -> bool {
        let member = self.by_inst.get(&load).map(|&index| &self.members[index]);
        member.is_some_and(|member| member.writes.is_empty() && member.conflicts.is_empty())
    }
}

impl Member {
    pub(crate) fn base(&self) -> Option<Base> {
        Some(self.location?.address?.base)
    }

    /// Whether it runs only under an invariant condition, so that it may have been split off a group.
    pub(crate) fn is_guarded(&self) -> bool {
        self.guard != Guard::default()
    }

    fn may_conflict(&self, other: &Self) -> bool {
        match (self.location, other.location) {
            _ if self.writes.is_empty() && other.writes.is_empty() => false,
            (Some(a), Some(b)) if self.is_invariant => a.may_overlap(&b),
            // An address that varies is compared with those of other iterations too.
            (Some(a), Some(b)) => a.anywhere_in_object().may_overlap(&b),
            (a, b) => a.or(b).is_none_or(|location| !location.is_private && !location.is_read_only),
        }
    }
}

/// Disjoint sets of members.
struct Partition {
    parents: Vec<usize>,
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
