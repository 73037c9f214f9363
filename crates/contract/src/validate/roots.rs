//! Completes the references of a function, and makes each a root of the safepoints that it lives
//! across.
//!
//! Liveness is by path exploration: one value at a time, backwards from each use to the definitions.

use alloc::{vec, vec::Vec};

use cranelift_entity::{EntityRef, SecondaryMap};

use super::error::{Place, Problem, ValidationError};
use crate::function::Tables;
use crate::limits::MAX_OPERANDS;
use crate::{Access, Block, Constraint, Inst, InstKind, Operand, Reference, RegFile, Value};

/// What is known of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Plain,
    Moving(Reference),
    /// An undeclared copy of a derived pointer. Its base is unknown, so it may cross no safepoint.
    Baseless,
}

type Kinds = SecondaryMap<Value, Kind>;

/// Leaves `tables.references` complete and sorted. Without `adds_roots`, only state operands
/// become roots.
pub(super) fn complete(
    tables: &mut Tables,
    file: &RegFile,
    adds_roots: bool,
) -> Result<(), ValidationError> {
    let ends_block = |inst: Inst| {
        tables.blocks[tables.inst_blocks[inst.index()]].insts.end().index() == inst.index() + 1
    };
    let is_bad = |&inst: &Inst| {
        ends_block(inst)
            || tables.kinds[inst.index()] != InstKind::Plain
            || tables.remats.binary_search_by_key(&inst, |remat| remat.inst).is_ok()
    };
    if let Some(inst) = tables.safepoints.iter().copied().find(is_bad) {
        return Err(Problem::BadSafepoint.at(Place::Inst(inst)));
    }
    let mut kinds = declared(tables, file).map_err(|problem| problem.at(Place::Function))?;
    propagate(tables, &mut kinds);
    tables.references.clear();
    tables.references.extend(kinds.iter().filter_map(|(value, &kind)| match kind {
        Kind::Moving(reference) => Some((value, reference)),
        _ => None,
    }));
    let roots = find_roots(tables, &kinds)?;
    if !roots.is_empty() {
        add_roots(tables, &roots, adds_roots);
    }
    Ok(())
}

fn declared(tables: &Tables, file: &RegFile) -> Result<Kinds, Problem> {
    let bases = tables.references.iter().filter_map(|it| Some((it.1.base()?, Reference::Object)));
    let mut kinds = Kinds::new();
    for (value, reference) in tables.references.iter().copied().chain(bases) {
        let &class = tables.classes.get(value).ok_or(Problem::UnknownValue(value))?;
        let earlier = core::mem::replace(&mut kinds[value], Kind::Moving(reference));
        if file.class(class).lanes > 1 || ![Kind::Plain, kinds[value]].contains(&earlier) {
            return Err(Problem::BadReference(value));
        }
    }
    Ok(kinds)
}

/// Follows copies and block arguments into the values that are not declared.
fn propagate(tables: &Tables, kinds: &mut Kinds) {
    let mut copies = Vec::new();
    for (inst, _) in tables.kinds.iter().enumerate().filter(|(_, kind)| **kind == InstKind::Copy) {
        let operands = tables.operands.get(inst);
        copies.extend(operands[1].value().zip(operands[0].value()));
    }
    for block in tables.blocks.keys() {
        for (edge, target) in tables.cfg.edge_range(block).zip(tables.cfg.succs(block)) {
            let params = tables.params.get(target.index()).iter().copied();
            copies.extend(tables.args.get(edge).iter().copied().zip(params));
        }
    }
    copies.sort_unstable();

    // Derived pointers go first: a value that may hold either must not be taken for a reference.
    for kind in [Kind::Baseless, Kind::Moving(Reference::Object)] {
        let is_source = |own: Kind| match own {
            Kind::Moving(Reference::Derived(_)) => kind == Kind::Baseless,
            _ => own == kind,
        };
        let mut worklist = Vec::from_iter(kinds.keys().filter(|&value| is_source(kinds[value])));
        while let Some(source) = worklist.pop() {
            let first = copies.partition_point(|copy| copy.0 < source);
            for &(_, dest) in copies[first..].iter().take_while(|copy| copy.0 == source) {
                if kinds[dest] == Kind::Plain {
                    kinds[dest] = kind;
                    worklist.push(dest);
                }
            }
        }
    }
}

/// A moment in the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Point(Inst, Phase);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Params,
    Reads,
    Collection,
    LateReads,
    Writes,
    Arguments,
}

/// The uses and the definitions of the values that are not plain, each sorted.
fn uses_and_defs(tables: &Tables, kinds: &Kinds) -> [Vec<(Value, Point)>; 2] {
    let (mut uses, mut defs) = (Vec::new(), Vec::new());
    let note = |list: &mut Vec<_>, value: Value, point| {
        list.extend((kinds[value] != Kind::Plain).then_some((value, point)));
    };
    for (block, data) in tables.blocks.iter() {
        let top = Point(data.insts.start(), Phase::Params);
        tables.params.get(block.index()).iter().for_each(|&param| note(&mut defs, param, top));
        for inst in data.insts.iter() {
            for operand in tables.operands.get(inst.index()) {
                let Some(value) = operand.value() else { continue };
                if operand.constraint().is_state() || operand.access() == Access::LateRead {
                    note(&mut uses, value, Point(inst, Phase::LateReads));
                    continue;
                }
                if operand.access().reads() {
                    note(&mut uses, value, Point(inst, Phase::Reads));
                }
                if operand.access().writes() {
                    note(&mut defs, value, Point(inst, Phase::Writes));
                }
            }
        }
        let end = Point(Inst::new(data.insts.end().index() - 1), Phase::Arguments);
        let args = tables.cfg.edge_range(block).flat_map(|edge| tables.args.get(edge));
        args.for_each(|&arg| note(&mut uses, arg, end));
    }
    uses.sort_unstable();
    defs.sort_unstable();
    [uses, defs]
}

/// Each safepoint with each value that lives across it, sorted.
fn find_roots(tables: &Tables, kinds: &Kinds) -> Result<Vec<(Inst, Value)>, ValidationError> {
    if tables.safepoints.is_empty() {
        return Ok(Vec::new());
    }
    let [mut uses, defs] = uses_and_defs(tables, kinds);
    let mut walker = Walker {
        tables,
        defs: &defs,
        live_in: vec![None; tables.blocks.len()],
        live_across: vec![None; tables.safepoints.len()],
        worklist: Vec::new(),
        roots: Vec::new(),
    };
    let is_object = |value: Value| kinds[value] == Kind::Moving(Reference::Object);
    for own in uses.chunk_by(|a, b| a.0 == b.0).filter(|own| !is_object(own[0].0)) {
        walker.explore(own)?;
    }
    // A base is used wherever a pointer that is derived from it is a root.
    for &(inst, value) in &walker.roots {
        let Kind::Moving(Reference::Derived(base)) = kinds[value] else {
            return Err(Problem::UnknownBase(value).at(Place::Inst(inst)));
        };
        uses.push((base, Point(inst, Phase::LateReads)));
    }
    uses.sort_unstable();
    for own in uses.chunk_by(|a, b| a.0 == b.0).filter(|own| is_object(own[0].0)) {
        walker.explore(own)?;
    }
    walker.roots.sort_unstable();
    Ok(walker.roots)
}

struct Walker<'a> {
    tables: &'a Tables,
    defs: &'a [(Value, Point)],
    /// By block and by safepoint, the latest value that was found to be live there.
    live_in: Vec<Option<Value>>,
    live_across: Vec<Option<Value>>,
    /// The points at which the value is live, and from which the walk is yet to go back.
    worklist: Vec<Point>,
    roots: Vec<(Inst, Value)>,
}

impl Walker<'_> {
    /// Finds the safepoints for the one value that has these `uses`.
    fn explore(&mut self, uses: &[(Value, Point)]) -> Result<(), ValidationError> {
        let (tables, value) = (self.tables, uses[0].0);
        self.worklist.extend(uses.iter().map(|it| it.1));
        while let Some(point) = self.worklist.pop() {
            let block = tables.inst_blocks[point.0.index()];
            let top = (value, Point(tables.blocks[block].insts.start(), Phase::Params));
            let earlier = &self.defs[..self.defs.partition_point(|&def| def < (value, point))];
            let def = earlier.last().filter(|&&def| def >= top);
            self.cross(value, def.unwrap_or(&top).1, point);
            if def.is_none() && self.live_in[block.index()].replace(value) != Some(value) {
                let end_of = |&pred: &Block| {
                    Point(Inst::new(tables.blocks[pred].insts.end().index() - 1), Phase::Arguments)
                };
                self.worklist.extend(tables.cfg.preds(block).iter().map(end_of));
            }
        }
        if tables.operands.items().len() + self.roots.len() > MAX_OPERANDS {
            let problem = Problem::TooMany { what: "operands and roots", limit: MAX_OPERANDS };
            return Err(problem.at(Place::Function));
        }
        Ok(())
    }

    /// Notes the safepoints between two points of a block. One that is noted has had its turn, and
    /// so have those before it.
    fn cross(&mut self, value: Value, start: Point, end: Point) {
        let safepoints = &self.tables.safepoints;
        let count = |point| safepoints.partition_point(|&it| Point(it, Phase::Collection) < point);
        for position in (count(start)..count(end)).rev() {
            if self.live_across[position].replace(value) == Some(value) {
                break;
            }
            self.roots.push((safepoints[position], value));
        }
    }
}

/// Turns the state operands among the `roots` into roots, and `appends` operands for the others.
fn add_roots(tables: &mut Tables, mut roots: &[(Inst, Value)], appends: bool) {
    let old = core::mem::take(&mut tables.operands);
    let mut listed = Vec::new();
    for inst in (0..old.len()).map(Inst::new) {
        let count = roots.iter().take_while(|root| root.0 == inst).count();
        let own = roots.split_off(..count).unwrap_or_default();
        let root = |value| {
            let is_call = tables.clobber_sites.binary_search_by_key(&inst, |site| site.0).is_ok();
            let constraint = if is_call { Constraint::StackState } else { Constraint::State };
            Operand::new(value, Access::Modify, constraint)
        };
        listed.clear();
        for &operand in old.get(inst.index()) {
            let value = operand.value().filter(|_| operand.constraint().is_state());
            let value = value.filter(|&value| own.binary_search(&(inst, value)).is_ok());
            tables.operands.push(value.map_or(operand, root));
            listed.extend(value);
        }
        listed.sort_unstable();
        let unlisted = own.iter().filter(|it| appends && listed.binary_search(&it.1).is_err());
        tables.operands.extend(unlisted.map(|it| root(it.1)));
        tables.operands.close();
    }
}
