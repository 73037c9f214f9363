//! What a cache holds, what refers to what, and when it is freed.
//!
//! An item is a *root* while it has a handle. When it loses its last handle, or a call to it is patched
//! away, it stays one until the calls that were then in progress have returned. An item is freed when
//! no root leads to it, so functions that only call one another go too.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::sites::SiteTable;

use super::epochs::Epochs;
use super::free_list::FreeList;
use super::{CacheError, CacheStats};
use crate::compiled::SourceMap;
use crate::process::{Arena, FaultSites, UnwindInfo};

/// What does not change about an item. Its handles share it.
#[derive(Debug)]
pub(super) struct Info {
    pub(super) name: Box<str>,
    pub(super) range: Range<u64>,
    pub(super) kind: Kind,
    /// It reaches zero only while the contents are locked for writing.
    pub(super) handles: AtomicUsize,
}

#[derive(Debug)]
pub(super) enum Kind {
    Function(FunctionInfo),
    Data,
    /// A jump to this address, and then the address itself, which serves as its entry in the global
    /// offset table.
    Veneer(u64),
}

#[derive(Debug)]
pub(super) struct FunctionInfo {
    pub(super) abi: Abi,
    pub(super) sites: Arc<SiteTable>,
    /// In the simulator, for the place of a fault.
    pub(super) source: Option<SourceMap>,
}

/// A reference from one item to another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    /// The address of the instruction.
    pub(super) place: u64,
    /// The start of the item.
    pub(super) target: u64,
    /// Whether it is a `bl` or a `b` to that start, which may be led elsewhere while it runs.
    pub(super) is_call: bool,
}

#[derive(Debug)]
pub(super) struct Item {
    pub(super) info: Arc<Info>,
    pub(super) links: Vec<Link>,
    /// The items that have links to it, and how many.
    pub(super) users: BTreeMap<u64, u32>,
    /// The epoch in which it was last retired, unless that is over.
    retired: Option<u64>,
    pub(super) unwind_info: Option<UnwindInfo>,
    pub(super) fault_sites: FaultSites,
}

#[derive(Debug)]
pub(super) struct Contents {
    pub(super) arena: Arc<Arena>,
    epochs: Arc<Epochs>,
    code: FreeList,
    variables: FreeList,
    /// By start.
    items: BTreeMap<u64, Item>,
    function_count: usize,
    /// Epochs in ascending order, each with an item that was retired in it.
    retired: VecDeque<(u64, u64)>,
    pub(super) names: HashMap<Box<str>, u64>,
    /// Each veneer's start, by its target.
    pub(super) veneers: HashMap<u64, u64>,
}

impl Contents {
    pub(super) fn new(arena: Arc<Arena>, epochs: Arc<Epochs>) -> Self {
        let [code, variables] = [&arena.code, &arena.variables].map(|it| FreeList::new(it.clone()));
        let (items, retired, names, veneers) = Default::default();
        Self { arena, epochs, code, variables, items, function_count: 0, retired, names, veneers }
    }

    pub(super) fn stats(&self) -> CacheStats {
        CacheStats {
            functions: self.function_count,
            code_bytes: self.code.used_bytes,
            touched_code_bytes: self.code.touched_bytes,
            variable_bytes: self.variables.used_bytes,
        }
    }

    /// Makes an item of zeros, with no handle yet.
    pub(super) fn insert(
        &mut self,
        name: &str,
        kind: Kind,
        [bytes, align]: [u64; 2],
        is_variable: bool,
    ) -> Result<Arc<Info>, CacheError> {
        let space = if is_variable { &mut self.variables } else { &mut self.code };
        let range = space.allocate(bytes, align);
        let range = range.ok_or_else(|| CacheError::Full { name: name.into(), bytes })?;
        self.function_count += usize::from(matches!(kind, Kind::Function(_)));
        let info = Arc::new(Info { name: name.into(), range, kind, handles: AtomicUsize::new(0) });
        let (links, users, retired, unwind_info, fault_sites) = Default::default();
        let item = Item { info: info.clone(), links, users, retired, unwind_info, fault_sites };
        self.items.insert(info.range.start, item);
        Ok(info)
    }

    pub(super) fn item(&mut self, start: u64) -> &mut Item {
        self.items.get_mut(&start).expect("what is referred to has not been freed")
    }

    /// The item that `address` lies in.
    pub(super) fn find(&self, address: u64) -> Option<&Arc<Info>> {
        let (_, Item { info, .. }) = self.items.range(..=address).next_back()?;
        info.range.contains(&address).then_some(info)
    }

    pub(super) fn add_link(&mut self, user: u64, link: Link) {
        *self.item(link.target).users.entry(user).or_default() += 1;
        self.item(user).links.push(link);
    }

    /// Takes the link at `place` away from `user`, and retires its target.
    pub(super) fn remove_link(&mut self, user: u64, place: u64) {
        let links = &mut self.item(user).links;
        let Some(position) = links.iter().position(|link| link.place == place) else { return };
        let target = links.remove(position).target;
        let users = &mut self.item(target).users;
        if let Some(count @ 2..) = users.remove(&user) {
            users.insert(user, count - 1);
        }
        self.retire(target);
    }

    /// Notes that `info` has lost a handle.
    pub(super) fn release(&mut self, info: &Info) {
        if info.handles.fetch_sub(1, Ordering::AcqRel) == 1 {
            if self.names.get(&info.name) == Some(&info.range.start) {
                self.names.remove(&info.name);
            }
            self.retire(info.range.start);
            self.sweep();
        }
    }

    fn retire(&mut self, start: u64) {
        let epoch = self.epochs.current();
        if self.item(start).retired.replace(epoch) != Some(epoch) {
            self.retired.push_back((epoch, start));
        }
    }

    /// Frees what no call in progress can be using.
    pub(super) fn sweep(&mut self) {
        while self.retired.front().is_some_and(|&(epoch, _)| self.epochs.is_over(epoch)) {
            self.expire_oldest();
        }
    }

    /// Frees all that only calls in progress keep.
    pub(super) fn sweep_all(&mut self) {
        (0..self.retired.len()).for_each(|_| self.expire_oldest());
    }

    fn expire_oldest(&mut self) {
        if let Some((epoch, start)) = self.retired.pop_front()
            && self.item(start).retired.take_if(|latest| *latest == epoch).is_some()
        {
            self.collect(vec![start]);
        }
    }

    /// Frees those of `candidates` that no root leads to, and then what only they referred to.
    pub(super) fn collect(&mut self, mut candidates: Vec<u64>) {
        while let Some(candidate) = candidates.pop() {
            for start in self.garbage_around(candidate).unwrap_or_default() {
                let item = self.items.remove(&start).expect("garbage is an item");
                for link in &item.links {
                    let target = self.items.get_mut(&link.target);
                    candidates.extend(
                        target.and_then(|it| it.users.remove(&start)).and(Some(link.target)),
                    );
                }
                self.free(item);
            }
        }
    }

    /// The item at `start` and all that lead to it, unless one of them is a root.
    fn garbage_around(&self, start: u64) -> Option<BTreeSet<u64>> {
        let unrooted = |start| {
            let item = self.items.get(&start)?;
            (item.retired.is_none() && item.info.handles.load(Ordering::Acquire) == 0)
                .then_some(item)
        };
        let mut worklist = vec![unrooted(start)?];
        let mut garbage = BTreeSet::from([start]);
        while let Some(item) = worklist.pop() {
            for &user in item.users.keys() {
                if garbage.insert(user) {
                    worklist.push(unrooted(user)?);
                }
            }
        }
        Some(garbage)
    }

    fn free(&mut self, Item { info, .. }: Item) {
        let Range { start, end } = info.range;
        match info.kind {
            Kind::Function(_) => self.function_count -= 1,
            Kind::Veneer(target) => _ = self.veneers.remove(&target),
            Kind::Data => {}
        }
        // SAFETY: nothing leads there any more. As code, zeros are an undefined instruction.
        unsafe { self.arena.clear(start, (end - start) as usize) };
        let is_code = self.arena.code.contains(&start);
        if is_code { &mut self.code } else { &mut self.variables }.free(start..end);
    }
}
