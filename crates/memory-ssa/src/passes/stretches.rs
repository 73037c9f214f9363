//! Where in the layout each version of memory is current, and which ones leave a load as it was.

use std::iter::successors;
use std::mem::replace;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::editable::BlockId;

use crate::tables::refill;
use crate::{AccessId, MemorySsa};

/// The most versions that are searched for one load, and the most spans in its remat. Too few
/// spill a value that lives through many stores; too many cost time for every load.
const MAX_VERSIONS: usize = 48;
const MAX_SPANS: usize = 32;

/// A position among the successors plus 1, or 0 for none.
type Link = u32;

#[derive(Clone, Default)]
struct Version {
    /// The first and the last of the definitions and phis that name it.
    successors: [Link; 2],
    /// The versions that it names, each once, in [`Stretches::operands`].
    operands: Range<u32>,
    /// Its part of [`Stretches::stretches`].
    stretches: Range<u32>,
    is_reached: bool,
}

#[derive(Default)]
pub(super) struct Stretches {
    versions: SecondaryMap<AccessId, Version>,
    /// Each with the next in its list.
    successors: Vec<(AccessId, Link)>,
    operands: Vec<AccessId>,
    /// The positions before which a version is current, by version and then ascending.
    stretches: Vec<(AccessId, Range<u32>)>,
    reached: Vec<AccessId>,
    found: Vec<Range<u32>>,
}

fn part<'a, T>(items: &'a [T], range: &Range<u32>) -> &'a [T] {
    &items[range.start as usize..range.end as usize]
}

impl Stretches {
    /// Takes all blocks and all definitions in layout order, each with the position after it.
    pub(super) fn compute(
        &mut self,
        ssa: &mut MemorySsa,
        blocks: &[(BlockId, u32)],
        defs: &[(AccessId, u32)],
    ) {
        ssa.search_above(blocks.iter().map(|block| block.0));
        refill(&mut self.versions, ssa.id_count());
        self.successors.clear();
        self.operands.clear();
        self.stretches.clear();
        let (mut defs, mut start) = (defs.iter().peekable(), 0);
        for &(block, end) in blocks {
            let mut current = ssa.version_entering(block);
            ssa.phi(block).inspect(|&phi| self.link(ssa, phi));
            while let Some(&(def, after)) = defs.next_if(|def| def.1 <= end) {
                self.link(ssa, def);
                self.add_stretch(replace(&mut current, def), replace(&mut start, after)..after);
            }
            self.add_stretch(current, replace(&mut start, end)..end);
        }
        self.stretches.sort_by_key(|stretch| stretch.0);
        let mut start = 0;
        for all in self.stretches.chunk_by(|a, b| a.0 == b.0) {
            self.versions[all[0].0].stretches = start..start + all.len() as u32;
            start += all.len() as u32;
        }
    }

    fn link(&mut self, ssa: &MemorySsa, version: AccessId) {
        let start = self.operands.len() as u32;
        for &earlier in ssa.operands(version) {
            let [first, last] = &mut self.versions[earlier].successors;
            let new = self.successors.len() as Link + 1;
            match self.successors.get_mut((*last as usize).wrapping_sub(1)) {
                Some((latest, _)) if *latest == version => continue,
                Some((_, next)) => *next = new,
                None => *first = new,
            }
            *last = new;
            self.successors.push((version, 0));
            self.operands.push(earlier);
        }
        self.versions[version].operands = start..self.operands.len() as u32;
    }

    fn add_stretch(&mut self, version: AccessId, stretch: Range<u32>) {
        match self.stretches.last_mut() {
            _ if stretch.is_empty() => {}
            Some((latest, last)) if *latest == version => last.end = stretch.end,
            _ => self.stretches.push((version, stretch)),
        }
    }

    /// The first positions in `within` before which a load reads what it did in `start`. It is the
    /// same after each definition that `is_harmless`.
    pub(super) fn unchanged(
        &mut self,
        ssa: &MemorySsa,
        start: AccessId,
        within: Range<u32>,
        is_harmless: impl FnMut(AccessId) -> bool,
    ) -> &[Range<u32>] {
        self.reach(ssa, start, within.end, is_harmless);
        self.drop_doubtful(start);
        self.found.clear();
        for &version in &self.reached {
            self.versions[version].is_reached = false;
            let all = part(&self.stretches, &self.versions[version].stretches);
            let later = all[all.partition_point(|it| it.1.end <= within.start)..].iter();
            let clipped = later.map(|(_, it)| it.start.max(within.start)..it.end.min(within.end));
            clipped
                .take(MAX_SPANS)
                .take_while(|it| !it.is_empty())
                .for_each(|it| self.found.push(it));
        }
        self.found.sort_unstable_by_key(|range| range.start);
        self.found.dedup_by(|next, last| {
            let is_adjacent = last.end == next.start;
            last.end = if is_adjacent { next.end } else { last.end };
            is_adjacent
        });
        self.found.truncate(MAX_SPANS);
        &self.found
    }

    /// Goes forwards from `start`. Versions that first become current at `horizon` or later are of no
    /// interest. Phis are taken on trust, so that loops are crossed.
    fn reach(
        &mut self,
        ssa: &MemorySsa,
        start: AccessId,
        horizon: u32,
        mut is_harmless: impl FnMut(AccessId) -> bool,
    ) {
        let Self { versions, stretches, reached, .. } = self;
        let follow = |link: Link| self.successors.get((link as usize).wrapping_sub(1));
        reached.clear();
        reached.push(start);
        versions[start].is_reached = true;
        let mut done = 0;
        while let Some(&version) = reached.get(done) {
            let all = successors(follow(versions[version].successors[0]), |it| follow(it.1));
            for &(next, _) in all.take(MAX_VERSIONS) {
                let first = part(stretches, &versions[next].stretches).first();
                if !versions[next].is_reached
                    && reached.len() < MAX_VERSIONS
                    && first.is_some_and(|first| first.1.start < horizon)
                    && (!ssa.is_def(next) || is_harmless(next))
                {
                    versions[next].is_reached = true;
                    reached.push(next);
                }
            }
            done += 1;
        }
    }

    /// Drops the versions that name one which was not reached, and so on.
    fn drop_doubtful(&mut self, start: AccessId) {
        let Self { versions, operands, reached, .. } = self;
        let mut count = 0;
        while replace(&mut count, reached.len()) != reached.len() {
            reached.retain(|&version| {
                let mut named = part(operands, &versions[version].operands).iter();
                let holds = version == start || named.all(|&it| versions[it].is_reached);
                versions[version].is_reached = holds;
                holds
            });
        }
    }
}
