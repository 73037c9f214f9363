//! Checks a graph against its body by a plain forward dataflow, which shares nothing with the search.

use std::{error::Error, fmt};

use cranelift_entity::SecondaryMap;
use regsplit_machine_ir::editable::{BlockId, Body};

use super::{AccessId, MemorySsa, kind_of, targets};
use crate::Pred;

/// How a [`MemorySsa`] disagrees with its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyError {
    /// The graph has other edges into the block, or its phi has not one operand for each.
    Edges(BlockId),
    /// The block's accesses are not those of its instructions, in their order.
    Accesses(BlockId),
    /// The access names a version that is not the current one on every path.
    WrongVersion(AccessId),
    /// The access is not among the users of a version that it names.
    NotAUser(AccessId),
    /// The phi has nothing to choose from.
    SparePhi(AccessId),
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edges(block) => write!(f, "the edges into {block} are out of date"),
            Self::Accesses(block) => write!(f, "the accesses of {block} are out of date"),
            Self::WrongVersion(access) => write!(f, "{access} names a version that is not current"),
            Self::NotAUser(access) => write!(f, "{access} is missing from a list of users"),
            Self::SparePhi(phi) => write!(f, "the phi {phi} has only one operand"),
        }
    }
}

impl Error for VerifyError {}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unreached,
    Version(AccessId),
    /// Versions have met without a phi.
    Mixed,
}

impl MemorySsa {
    /// Checks that this is a graph of `body`.
    pub fn verify(&self, body: &Body) -> Result<(), VerifyError> {
        self.verify_lists(body)?;
        let entering = self.propagate(body);
        let leaving = |pred: Pred| match pred {
            Some(block) => self.state_after(block, entering[block]),
            None => State::Version(AccessId::LIVE_ON_ENTRY),
        };
        let mut users = SecondaryMap::<AccessId, Option<Vec<AccessId>>>::new();
        let mut names = |access, version, state| {
            require(state == State::Version(version), VerifyError::WrongVersion(access))?;
            let users = users[version].get_or_insert_with(|| self.users(version));
            require(users.binary_search(&access).is_ok(), VerifyError::NotAUser(access))
        };
        for block in body.blocks() {
            if let Some(phi) = self.phi(block) {
                self.incoming(phi).try_for_each(|(pred, it)| names(phi, it, leaving(pred)))?;
                let mut others = self.operands(phi).iter().filter(|&&version| version != phi);
                let first = others.next();
                require(others.any(|other| Some(other) != first), VerifyError::SparePhi(phi))?;
            }
            let mut state = entering[block];
            for access in self.accesses(block) {
                names(access, self.defining(access), state)?;
                state = if self.is_def(access) { State::Version(access) } else { state };
            }
        }
        Ok(())
    }

    fn verify_lists(&self, body: &Body) -> Result<(), VerifyError> {
        let mut preds = SecondaryMap::<BlockId, Vec<Pred>>::new();
        body.entry().inspect(|&entry| preds[entry].push(None));
        for block in body.blocks() {
            targets(body, block).into_iter().for_each(|succ| preds[succ].push(Some(block)));
        }
        for block in body.blocks() {
            let mut known = self.preds(block).to_vec();
            known.sort_unstable();
            preds[block].sort_unstable();
            let has_operands =
                self.phi(block).is_none_or(|phi| self.operands(phi).len() == known.len());
            require(known == preds[block] && has_operands, VerifyError::Edges(block))?;

            let wanted = body
                .insts(block)
                .filter_map(|inst| Some((self.access(inst), kind_of(body, inst)?)));
            let is_whole = self.accesses(block).map(|it| (Some(it), self.kind(it))).eq(wanted)
                && self.accesses(block).all(|access| self.block(access) == Some(block))
                && self.accesses(block).map(|it| self.nodes[it].rank).is_sorted_by(|a, b| a < b);
            require(is_whole, VerifyError::Accesses(block))?;
        }
        Ok(())
    }

    /// The state at the top of each block, after its phi.
    fn propagate(&self, body: &Body) -> SecondaryMap<BlockId, State> {
        let mut entering = SecondaryMap::new();
        let start = State::Version(AccessId::LIVE_ON_ENTRY);
        let mut open = Vec::from_iter(body.entry().map(|entry| (entry, start)));
        while let Some((block, arriving)) = open.pop() {
            let state = match (self.phi(block), entering[block]) {
                (Some(phi), _) => State::Version(phi),
                (None, known) if known == State::Unreached || known == arriving => arriving,
                (None, _) => State::Mixed,
            };
            if std::mem::replace(&mut entering[block], state) != state {
                let leaving = self.state_after(block, state);
                open.extend(body.edges(block).iter().map(|edge| (edge.target, leaving)));
            }
        }
        entering
    }

    fn state_after(&self, block: BlockId, entering: State) -> State {
        self.accesses(block).filter(|&it| self.is_def(it)).last().map_or(entering, State::Version)
    }
}

fn require(holds: bool, error: VerifyError) -> Result<(), VerifyError> {
    if holds { Ok(()) } else { Err(error) }
}
