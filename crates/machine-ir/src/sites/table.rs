//! The sites of one function.

use alloc::{boxed::Box, collections::BTreeMap, sync::Arc, vec::Vec};

use crate::{Clobbers, PReg, RegSet};

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// In this register. Only side exits have values in registers.
    Register(PReg),
    /// This many bytes from the frame pointer, x29.
    Frame(i32),
    /// Nowhere: these are its bits.
    Constant(u64),
}

/// An entry of a state table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateValue {
    /// Where it is.
    pub place: Place,
    /// Its size. A constant has 8 bytes, and is extended with zeros.
    pub bytes: u8,
}

/// An entry of a stack map: eight bytes that a collector may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Root {
    /// Where they are. No other root of the site has that place.
    pub place: Place,
    /// For a derived pointer, the place of its base, which is a root too.
    pub base: Option<Place>,
}

/// What sort of instruction a site is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SiteKind {
    /// Any instruction with a tag.
    #[default]
    Plain,
    /// A call.
    Call,
    /// A branch to a side exit, after which the function returns.
    Guard,
    /// A branch to a side exit, after which the function goes on.
    Poll,
    /// A load or a store whose fault is to be turned into a guard's side exit.
    Fault,
}

/// What may be changed at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Patch {
    /// The constant that it loads.
    Constant {
        /// The offset of its eight bytes, a multiple of 8.
        literal: u32,
    },
    /// Whether it branches. It is a `nop` or a `b`.
    Branch {
        /// The offset that it leads to if it does.
        target: u32,
    },
    /// The function that it calls. It is a `bl`.
    Call,
}

/// An instruction that the runtime has an interest in. Offsets count from the function's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeSite {
    /// Where its code starts, after any spills and reloads in front of it.
    pub offset: u32,
    /// The client's tag. A call may be listed for its other fields alone.
    pub tag: Option<u64>,
    /// What it is.
    pub kind: SiteKind,
    /// Where its side exit starts.
    pub exit: Option<u32>,
    /// What may be changed.
    pub patch: Option<Patch>,
    /// The state values, in the client's order.
    pub state: Box<[StateValue]>,
    /// The stack map, if it is a safepoint.
    pub roots: Option<Box<[Root]>>,
    /// What a call may destroy, if that is not what the standard convention says.
    pub clobbers: Option<Clobbers>,
}

impl CodeSite {
    /// The offset of the return address that the callee, or the exit stub, sees.
    pub fn return_offset(&self) -> Option<u32> {
        self.exit.or((self.kind == SiteKind::Call).then_some(self.offset)).map(|call| call + 4)
    }
}

/// The sites of one function, by ascending offset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteTable {
    sites: Box<[CodeSite]>,
    /// Return offsets in ascending order, each with its site's position.
    returns: Box<[(u32, u32)]>,
    /// Tags likewise.
    tags: Box<[(u64, u32)]>,
    code_bytes: u32,
    pinned: RegSet,
}

impl SiteTable {
    /// Sorts `sites`. Those at one offset keep their order.
    pub fn new(mut sites: Vec<CodeSite>, code_bytes: u32, pinned: RegSet) -> Self {
        fn index<K: Ord>(sites: &[CodeSite], key: fn(&CodeSite) -> Option<K>) -> Box<[(K, u32)]> {
            let keyed = sites.iter().zip(0..).filter_map(|(site, at)| Some((key(site)?, at)));
            let mut index = Box::from_iter(keyed);
            index.sort_unstable();
            index
        }
        sites.sort_by_key(|site| site.offset);
        let (returns, tags) = (index(&sites, CodeSite::return_offset), index(&sites, |it| it.tag));
        Self { sites: sites.into(), returns, tags, code_bytes, pinned }
    }

    /// Every site.
    pub fn iter(&self) -> core::slice::Iter<'_, CodeSite> {
        self.sites.iter()
    }

    /// The site whose code starts at `offset`, such as that of a fault or a trap. Where tagged
    /// instructions that needed no code come just before it, it is the last.
    pub fn at(&self, offset: u32) -> Option<&CodeSite> {
        self.latest(offset).filter(|site| site.offset == offset)
    }

    /// The last site at or before `offset`, for tags that are source positions.
    pub fn latest(&self, offset: u32) -> Option<&CodeSite> {
        self.sites[..self.sites.partition_point(|site| site.offset <= offset)].last()
    }

    /// The call or the side exit whose return address is at `offset`.
    pub fn returning_to(&self, offset: u32) -> Option<&CodeSite> {
        let position = self.returns.binary_search_by_key(&offset, |entry| entry.0).ok()?;
        Some(&self.sites[self.returns[position].1 as usize])
    }

    /// The first site that has `tag`.
    pub fn tagged(&self, tag: u64) -> Option<&CodeSite> {
        let &(found, position) = self.tags.get(self.tags.partition_point(|entry| entry.0 < tag))?;
        (found == tag).then(|| &self.sites[position as usize])
    }

    /// The size of the function.
    pub fn code_bytes(&self) -> u32 {
        self.code_bytes
    }

    /// The registers that the function lets its callees change, though the standard convention
    /// preserves them.
    pub fn pinned(&self) -> RegSet {
        self.pinned
    }
}

impl<'a> IntoIterator for &'a SiteTable {
    type Item = &'a CodeSite;
    type IntoIter = core::slice::Iter<'a, CodeSite>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The tables of functions that have their addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteMap(BTreeMap<u64, Arc<SiteTable>>);

impl SiteMap {
    /// The start and the table of the function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<(u64, &Arc<SiteTable>)> {
        let (&start, table) = self.0.range(..=address).next_back()?;
        (address - start < table.code_bytes.into()).then_some((start, table))
    }

    /// The call or the side exit that has this return address.
    pub fn returning_to(&self, address: u64) -> Option<&CodeSite> {
        let (start, table) = self.function_at(address)?;
        table.returning_to((address - start) as u32)
    }
}

/// Takes each function's start, and its table.
impl FromIterator<(u64, Arc<SiteTable>)> for SiteMap {
    fn from_iter<I: IntoIterator<Item = (u64, Arc<SiteTable>)>>(functions: I) -> Self {
        Self(functions.into_iter().collect())
    }
}
