//! An index of the instructions that may overwrite what a rematerialised load reads.
//!
//! It answers as [`Footprint::may_overlap`] would for every write, given that the inputs of the load
//! stay the same. Each write is listed in up to four *areas*, so that the storage and the region of a
//! load select at most four. A write in one of those misses the load only if it has the same base
//! and other bytes.

use alloc::vec::Vec;
use core::ops::Range;

use regsplit_contract::{Footprint, Function, Inst, MemoryEffect, Operand, Storage, Value};

use crate::order::Order;
use crate::point::{Nearest, Point};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Objects {
    /// All that a pointer can reach: the next two.
    Reachable,
    Unknown,
    Shared(u32),
    Private(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Regions {
    All,
    Unmarked,
    Marked(u32),
}

type Area = (Objects, Regions);

fn areas(
    objects: [Option<Objects>; 2],
    regions: [Option<Regions>; 2],
) -> impl Iterator<Item = Area> {
    let with_regions = move |objects| regions.into_iter().flatten().map(move |it| (objects, it));
    objects.into_iter().flatten().flat_map(with_regions)
}

/// The areas in which a write is listed.
fn areas_written(write: &Footprint) -> impl Iterator<Item = Area> {
    let objects = match write.storage {
        Storage::Unknown => [Some(Objects::Unknown), Some(Objects::Reachable)],
        Storage::Shared(object) => [Some(Objects::Shared(object)), Some(Objects::Reachable)],
        Storage::Private(object) => [Some(Objects::Private(object)), None],
        Storage::Constant => [None, None],
    };
    areas(
        objects,
        [write.region.map_or(Regions::Unmarked, Regions::Marked), Regions::All].map(Some),
    )
}

/// The areas whose writes concern a load.
fn areas_read(read: &Footprint) -> impl Iterator<Item = Area> {
    let objects = match read.storage {
        Storage::Unknown => [Some(Objects::Reachable), None],
        Storage::Shared(object) => [Some(Objects::Shared(object)), Some(Objects::Unknown)],
        Storage::Private(object) => [Some(Objects::Private(object)), None],
        Storage::Constant => [None, None],
    };
    let regions = match read.region {
        Some(region) => [Some(Regions::Marked(region)), Some(Regions::Unmarked)],
        None => [Some(Regions::All), None],
    };
    areas(objects, regions)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Value(Value),
    /// No area has both a shared and a private one.
    Object(u32),
}

/// The very bytes of an access.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bytes {
    base: Base,
    start: i64,
    end: i64,
}

impl Bytes {
    fn of(footprint: &Footprint, operands: &[Operand]) -> Option<Self> {
        let extent = footprint.extent?;
        let base = match (extent.base, footprint.storage) {
            (Some(position), _) => {
                let operand = operands.get(usize::from(position));
                Base::Value(operand.filter(|it| it.access().reads())?.value()?)
            }
            (None, Storage::Shared(object) | Storage::Private(object)) => Base::Object(object),
            (None, _) => return None,
        };
        let start = i64::from(extent.offset);
        Some(Self { base, start, end: start + i64::from(extent.bytes) })
    }
}

struct Write {
    area: Area,
    point: Point,
    base: Option<Base>,
    /// The run of writes with the same area and base in which it lies.
    run: Range<usize>,
}

/// A function's writes to the areas that its loads read.
pub(crate) struct Writes {
    /// By area, and then in order.
    all: Vec<Write>,
    /// The bytes that writes are known to touch, ascending, each with its stretch of `points`.
    places: Vec<(Area, Bytes, Range<usize>)>,
    points: Vec<Point>,
    /// The most bytes in any of those.
    widest: i64,
}

/// Gives each of the runs of `items` that are `alike` as a range.
fn runs<T>(items: &[T], alike: impl Fn(&T, &T) -> bool) -> impl Iterator<Item = Range<usize>> {
    items.chunk_by(alike).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    })
}

impl Writes {
    pub(crate) fn new(function: &Function, order: &Order) -> Self {
        let mut read = Vec::new();
        for (_, effect) in function.memory_effects() {
            if let MemoryEffect::Read { footprint, .. } = effect {
                read.extend(areas_read(footprint));
            }
        }
        read.sort_unstable();
        read.dedup();
        let mut listed = Vec::with_capacity(function.memory_effects().len());
        for &(inst, effect) in function.memory_effects() {
            if let MemoryEffect::Write(footprint) = &effect {
                let point = Point::after_edits(order.position(inst));
                let bytes = Bytes::of(footprint, function.operands(inst));
                let areas = areas_written(footprint).filter(|it| read.binary_search(it).is_ok());
                listed.extend(areas.map(|area| (area, point, bytes)));
            }
        }

        listed.sort_by_key(|&(area, point, _)| (area, point));
        let base = |bytes: Option<Bytes>| bytes.map(|it| it.base);
        let mut all = Vec::with_capacity(listed.len());
        for run in runs(&listed, |a, b| (a.0, base(a.2)) == (b.0, base(b.2))) {
            for &(area, point, bytes) in &listed[run.clone()] {
                all.push(Write { area, point, base: base(bytes), run: run.clone() });
            }
        }

        listed.sort_by_key(|&(area, _, bytes)| (area, bytes));
        let places = runs(&listed, |a, b| (a.0, a.2) == (b.0, b.2))
            .filter_map(|run| Some((listed[run.start].0, listed[run.start].2?, run)));
        let places = Vec::from_iter(places);
        let widest = places.iter().map(|it| it.1.end - it.1.start).max().unwrap_or(0);
        Self { all, places, points: listed.iter().map(|write| write.1).collect(), widest }
    }

    /// The writes around `point` that may change what `load` reads.
    pub(crate) fn around(&self, function: &Function, load: Inst, point: Point) -> Nearest {
        let Some(MemoryEffect::Read { footprint, .. }) = function.memory_effect(load) else {
            return Nearest::NONE;
        };
        let bytes = Bytes::of(&footprint, function.operands(load));
        areas_read(&footprint).fold(Nearest::NONE, |nearest, area| {
            let others = self.with_another_base(area, bytes.map(|it| it.base), point);
            let overlapping = bytes.map_or(Nearest::NONE, |it| self.overlapping(area, it, point));
            nearest.or(others).or(overlapping)
        })
    }

    fn with_another_base(&self, area: Area, base: Option<Base>, point: Point) -> Nearest {
        let get = |index: usize| self.all.get(index).filter(|write| write.area == area);
        let before = |index: usize| get(index.checked_sub(1)?);
        let shares_base = |write: &Write| base.is_some() && write.base == base;
        let index = self.all.partition_point(|write| (write.area, write.point) < (area, point));
        let last = before(index)
            .and_then(|it| if shares_base(it) { before(it.run.start) } else { Some(it) });
        let next =
            get(index).and_then(|it| if shares_base(it) { get(it.run.end) } else { Some(it) });
        Nearest::new(last.map(|write| write.point), next.map(|write| write.point))
    }

    fn overlapping(&self, area: Area, read: Bytes, point: Point) -> Nearest {
        let first_from = |start| {
            let key = (area, read.base, start);
            self.places.partition_point(|(area, it, _)| (*area, it.base, it.start) < key)
        };
        (self.places[first_from(read.start - self.widest)..first_from(read.end)].iter())
            .filter(|(_, written, _)| written.end > read.start)
            .map(|(.., run)| Nearest::among(&self.points[run.clone()], point))
            .fold(Nearest::NONE, Nearest::or)
    }
}

#[cfg(test)]
mod tests {
    use regsplit_contract::{Extent, Remat, RematCost};
    use regsplit_testgen::{Dice, Sketch};

    use super::*;

    fn footprint(dice: &mut Dice) -> Footprint {
        let (shared, private) = ([0, 1].map(Storage::Shared), [0, 1].map(Storage::Private));
        let storage = [[Storage::Unknown; 2], shared, private, [Storage::Constant, shared[0]]];
        let extent = Extent {
            base: dice.one_of([None, Some(1), Some(1)]),
            offset: 4 * dice.below(6) as i32 - 9 + dice.below(2) as i32,
            bytes: dice.one_of([1, 4, 4, 16]),
        };
        Footprint {
            storage: dice.one_of(storage)[dice.below(2)],
            region: dice.one_of([None, Some(0), Some(1)]),
            extent: dice.chance(85).then_some(extent),
        }
    }

    #[test]
    fn index_agrees_with_a_look_at_every_write() {
        for seed in 0..200 {
            let (mut sketch, dice) = (Sketch::new(), &mut Dice::from_seed(seed));
            let bases: [_; 2] = sketch.arguments();
            let (mut loads, mut stores) = (Vec::new(), Vec::new());
            for _ in 0..40 {
                let (inst, footprint) = (sketch.next_inst(), footprint(dice));
                sketch.op(&[bases[usize::from(dice.chance(20))]]);
                if dice.chance(25) {
                    sketch.add_remat(Remat::new(inst, RematCost::Load));
                    sketch.set_memory_effect(MemoryEffect::Read { footprint, may_fault: false });
                    loads.push((inst, footprint));
                } else {
                    sketch.set_memory_effect(MemoryEffect::Write(footprint));
                    stores.push((inst, footprint));
                }
            }
            sketch.ret(&[]);
            let function = sketch.finish();
            let order = Order::new(&function, function.blocks().collect());
            let writes = Writes::new(&function, &order);
            for (load, read) in loads {
                let hits = stores.iter().filter(|(store, written)| {
                    read.may_overlap(function.operands(load), written, function.operands(*store))
                });
                let hits = Vec::from_iter(hits.map(|it| Point::after_edits(order.position(it.0))));
                for point in (0..function.inst_count()).map(Point::after_edits) {
                    assert_eq!(writes.around(&function, load, point), Nearest::among(&hits, point));
                }
            }
        }
    }
}
