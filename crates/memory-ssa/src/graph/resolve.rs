//! Finds the version that is current at a place, adding phis where needed and folding spare ones.

use regsplit_machine_ir::editable::{BlockId, Body};
use smallvec::SmallVec;

use super::{AccessId, AccessKind, MemorySsa, kind_of};
use crate::Pred;
use crate::reach::Reach;

/// The blocks whose uses, and whose cached version, a search may take for an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    All,
    /// Those that were made before this one.
    Before(BlockId),
    None,
}

impl MemorySsa {
    /// Makes and wires the accesses of `blocks`, which have their edges but no access yet.
    pub(super) fn fill_blocks(
        &mut self,
        body: &Body,
        blocks: impl Iterator<Item = BlockId>,
        trust: Trust,
    ) {
        let mut open = SmallVec::<[_; 32]>::new();
        for block in blocks {
            let (mut prev, mut def) = (None, None);
            for inst in body.insts(block) {
                let Some(kind) = kind_of(body, inst) else { continue };
                let access = self.add_access(kind, inst, block, prev);
                match def {
                    Some(def) => self.set_defining(access, def),
                    None => open.push((access, block)),
                }
                (prev, def) = (Some(access), Some(access).filter(|&it| self.is_def(it)).or(def));
            }
        }
        self.search(open.iter().map(|entry| entry.1), trust);
        open.into_iter().for_each(|(access, block)| self.set_defining(access, self.top(block)));
    }

    /// The version just after `prev`, or else at the top of `block`.
    pub(super) fn version_after(&mut self, block: BlockId, prev: Option<AccessId>) -> AccessId {
        match prev {
            Some(prev) if self.is_def(prev) => prev,
            Some(prev) => self.defining(prev),
            None => {
                self.search_above([block]);
                self.version_entering(block)
            }
        }
    }

    /// The version at the end of `block`.
    pub(super) fn version_leaving(&mut self, block: BlockId) -> AccessId {
        self.version_after(block, self.blocks[block].last.expand())
    }

    /// Prepares [`MemorySsa::version_entering`] for `blocks`.
    pub(crate) fn search_above(&mut self, blocks: impl IntoIterator<Item = BlockId>) {
        let mut open = SmallVec::<[_; 32]>::new();
        blocks.into_iter().filter(|&it| self.known_top(it).is_none()).for_each(|it| open.push(it));
        if !open.is_empty() {
            self.search(open.iter().copied(), Trust::All);
        }
    }

    /// The version at the top of a block of the latest search, after its phi.
    pub(crate) fn version_entering(&self, block: BlockId) -> AccessId {
        self.known_top(block).unwrap_or_else(|| self.top(block))
    }

    fn known_top(&self, block: BlockId) -> Option<AccessId> {
        let first = self.blocks[block].first.map(|first| self.defining(first));
        first.or(self.phi(block)).or_else(|| self.cached(block))
    }

    /// Looks again at everything that names `old`, after a new definition or edge has come between
    /// it and some of them.
    pub(super) fn rewire(&mut self, old: AccessId) {
        self.nodes[old].rewirings += 1;
        let (mut heads, mut edges) = (Vec::new(), Vec::new());
        for user in self.users(old) {
            let block = self.block(user).expect("a user has not been removed");
            if self.kind(user) == AccessKind::Phi {
                let incoming = self.incoming(user).enumerate();
                edges.extend(incoming.filter(|(_, it)| it.1 == old).map(|(n, it)| (user, n, it.0)));
            } else if self.block(old) != Some(block) {
                heads.push((user, block));
            }
        }
        let through = edges.iter().map(|edge| edge.2);
        let through = through.filter(|&pred| self.leaving(pred, Trust::None).is_none()).flatten();
        let starts: Vec<_> = heads.iter().map(|head| head.1).chain(through).collect();
        self.search(starts, Trust::None);
        for (user, block) in heads {
            self.replace_defining(user, self.top(block));
        }
        for (phi, position, pred) in edges {
            let version = self.on_edge(pred, Trust::None);
            if version != old {
                self.set_incoming(phi, position, version);
            }
        }
    }

    fn replace_defining(&mut self, access: AccessId, version: AccessId) {
        if self.defining(access) != version {
            self.set_defining(access, version);
        }
    }

    /// Removes the version `old` in favour of `new`, and then the phis left with one operand.
    pub(super) fn replace(&mut self, old: AccessId, new: AccessId) {
        let phis = self.redirect_users(old, new);
        self.fold(phis);
    }

    /// Removes those of `phis` that have one operand besides themselves, and so on among their users.
    pub(super) fn fold(&mut self, mut phis: Vec<AccessId>) {
        while let Some(phi) = phis.pop() {
            let mut others = self.operands(phi).iter().copied().filter(|&version| version != phi);
            if let Some(only) = others.next().filter(|&first| others.all(|it| it == first)) {
                phis.extend(self.redirect_users(phi, only));
            }
        }
    }

    /// Discards `old`, and returns the phis that name `new` in its place.
    fn redirect_users(&mut self, old: AccessId, new: AccessId) -> Vec<AccessId> {
        self.discard(old);
        let mut users = self.users(old);
        for &user in &users {
            let node = &mut self.nodes[user];
            let operands = node.incoming.iter_mut().chain([&mut node.defining]);
            operands.filter(|version| **version == old).for_each(|version| *version = new);
        }
        self.nodes[new].users.extend_from_slice(&users);
        users.retain(|&user| self.kind(user) == AccessKind::Phi);
        users
    }

    /// The version on the edges from `pred`, if that block's own accesses tell.
    fn leaving(&self, pred: Pred, trust: Trust) -> Option<AccessId> {
        let Some(block) = pred else { return Some(AccessId::LIVE_ON_ENTRY) };
        let version = self.blocks[block].last.map(|last| match self.kind(last) {
            AccessKind::Def(_) => last,
            _ => self.defining(last),
        });
        let is_trusted =
            trust == Trust::All || matches!(trust, Trust::Before(first) if block < first);
        let version = version.filter(|&version| is_trusted || self.block(version) == pred);
        version.or(self.phi(block)).or_else(|| self.cached(block).filter(|_| is_trusted))
    }

    /// What an earlier search found at the top of `block`, if that still holds.
    fn cached(&self, block: BlockId) -> Option<AccessId> {
        let (version, rewirings) = self.blocks[block].cached?;
        let exists = version == AccessId::LIVE_ON_ENTRY || self.block(version).is_some();
        (exists && self.nodes[version].rewirings == rewirings).then_some(version)
    }

    /// Searches from the tops of `starts`, and adds the phis that this calls for.
    fn search(&mut self, starts: impl IntoIterator<Item = BlockId>, trust: Trust) {
        let mut found = std::mem::take(&mut self.found);
        found.search(
            starts.into_iter().filter(|&block| self.phi(block).is_none()),
            |block| self.preds(block).iter().copied(),
            |pred| self.leaving(pred, trust),
        );
        self.found = found;
        let phis = SmallVec::<[_; 16]>::from_slice(self.found.phis());
        for &block in &phis {
            self.blocks[block].phi = self.new_node(AccessKind::Phi, Some(block)).into();
        }
        for block in phis {
            let phi = self.top(block);
            for position in 0..self.preds(block).len() {
                self.set_incoming(phi, position, self.on_edge(self.preds(block)[position], trust));
            }
        }
        for block in self.found.blocks() {
            let version = self.top(block);
            self.blocks[block].cached = Some((version, self.nodes[version].rewirings));
        }
    }

    fn on_edge(&self, pred: Pred, trust: Trust) -> AccessId {
        let version = self.leaving(pred, trust).or_else(|| Some(self.top(pred?)));
        version.expect("the caller leaves a version")
    }

    /// The version at the top of a block that has a phi, or that the latest search came by. In a
    /// block that has just become unreachable any will do.
    fn top(&self, block: BlockId) -> AccessId {
        let searched = || match self.found.at(block)? {
            Reach::Def(version) => Some(version),
            Reach::Phi(block) => self.phi(block),
        };
        self.phi(block).or_else(searched).unwrap_or(AccessId::LIVE_ON_ENTRY)
    }
}
