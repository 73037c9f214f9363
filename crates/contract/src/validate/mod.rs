//! The check at the door: everything behind it trusts a [`Function`](crate::Function).
//!
//! What needs liveness or a search is left to the allocator: reads of undefined values, and
//! operands that cannot all be placed.

mod blocks;
mod error;
mod insts;
mod roots;

use alloc::vec::Vec;

use cranelift_entity::EntityRef;
pub use error::{Place, Problem, ValidationError};

use crate::function::Tables;
use crate::limits::{MAX_INSTS, MAX_LANES, MAX_OPERANDS, MAX_VALUES};
use crate::{Block, ClassInfo, Inst, RegClass, RegFile, Value};

/// The validator's buffers, kept between functions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    /// For each value, the latest operand that wrote it, as its position among all operands plus 1.
    last_write: Vec<u32>,
    value_marks: Vec<u32>,
    block_marks: Vec<u32>,
    stack: Vec<Block>,
}

/// The function under examination.
#[derive(Clone, Copy)]
struct Subject<'a> {
    tables: &'a Tables,
    reg_file: &'a RegFile,
}

impl<'a> Subject<'a> {
    #[inline]
    fn class_info(self, value: Value) -> Result<&'a ClassInfo, Problem> {
        let class = self.tables.classes.get(value).ok_or(Problem::UnknownValue(value))?;
        Ok(self.reg_file.class(*class))
    }

    /// The block whose terminator `inst` is.
    fn ended_by(self, inst: Inst) -> Option<Block> {
        let block = self.tables.inst_blocks[inst.as_u32() as usize];
        (self.tables.blocks[block].insts.end().as_u32() == inst.as_u32() + 1).then_some(block)
    }
}

/// Validates `tables`, and computes their predecessors and their roots on the way.
pub(crate) fn seal(
    tables: &mut Tables,
    reg_file: &RegFile,
    adds_roots: bool,
    scratch: &mut Scratch,
) -> Result<(), ValidationError> {
    check_sizes(tables)
        .and_then(|()| check_classes(tables, reg_file))
        .map_err(|problem| problem.at(Place::Function))?;
    tables.cfg.finish().map_err(|(from, to)| Problem::UnknownBlock(to).at(Place::Block(from)))?;

    let subject = Subject { tables, reg_file };
    scratch.last_write.clear();
    scratch.last_write.resize(tables.classes.len(), 0);
    insts::check_insts(subject, &mut scratch.last_write)?;
    blocks::check_blocks(subject, scratch)?;
    insts::check_remats(subject)?;
    for request in &tables.debug_values {
        subject.class_info(request.value).map_err(|problem| problem.at(Place::Function))?;
    }
    if tables.references.is_empty() && tables.safepoints.is_empty() {
        return Ok(());
    }
    roots::complete(tables, reg_file, adds_roots)?;
    // A root may clash with what its safepoint does to the value otherwise.
    scratch.last_write.fill(0);
    insts::check_insts(Subject { tables, reg_file }, &mut scratch.last_write)
}

fn check_sizes(tables: &Tables) -> Result<(), Problem> {
    let operands = tables.operands.items().len() + tables.args.items().len() + tables.args.len();
    for (count, what, limit) in [
        (tables.kinds.len(), "instructions", MAX_INSTS),
        (tables.classes.len(), "values", MAX_VALUES),
        (operands, "operands, block arguments and edges", MAX_OPERANDS),
    ] {
        if count > limit {
            return Err(Problem::TooMany { what, limit });
        }
    }
    let last = tables.blocks.keys().next_back().ok_or(Problem::Unfinished)?;
    let ended = tables.blocks[last].insts.end().as_u32() as usize == tables.kinds.len()
        && tables.operands.is_closed()
        && tables.cfg.edge_range(last).end == tables.args.len()
        && tables.params.range(last.index()).end == tables.params.items().len();
    if ended { Ok(()) } else { Err(Problem::Unfinished) }
}

fn check_classes(tables: &Tables, file: &RegFile) -> Result<(), Problem> {
    if file.classes.len() > 256 {
        return Err(Problem::TooMany { what: "register classes", limit: 256 });
    }
    let fixed = file.classes.iter().filter(|info| !info.scalable);
    let widest_fixed = fixed.map(|info| info.lane_bytes).max().unwrap_or(0);
    for (index, info) in file.classes.iter().enumerate() {
        if !(1..=MAX_LANES).contains(&info.lanes)
            || file.wraps_after[info.bank].last().is_some_and(|last| last + 1 < info.lanes)
            || !info.lane_bytes.is_power_of_two()
            || info.scalable && info.lane_bytes <= widest_fixed
        {
            return Err(Problem::BadClass(RegClass::new(index as u8)));
        }
    }
    let twice = file.allocatable & (file.scratch | file.memory) | file.scratch & file.memory;
    if let Some(reg) = twice.iter().next() {
        return Err(Problem::RegisterInTwoRoles(reg));
    }
    let highest =
        tables.classes.values().fold(0, |highest, class| highest.max(class.index() as u8));
    if usize::from(highest) >= file.classes.len() && !tables.classes.is_empty() {
        return Err(Problem::UnknownClass(RegClass::new(highest)));
    }
    Ok(())
}
