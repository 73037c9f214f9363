//! Runs a function and its allocation side by side along one random path.
//!
//! This is the plainest statement of what an allocation means, and so the oracle for the checker.

use std::collections::HashMap;

use regsplit_machine_ir::{
    Access, Allocation, Block, Clobbers, Constraint, EditKind, Function, Inst, InstKind, Location,
    Operand, PReg, RegMask, RegSet, Value,
};
use regsplit_testgen::Dice;

/// How many blocks a run visits at most.
const MAX_BLOCKS: usize = 60;

/// Some bytes that were computed once.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Data {
    identity: usize,
    bytes: u16,
}

impl Data {
    fn low(self, bytes: u16) -> Self {
        Self { bytes: self.bytes.min(bytes), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Lane(Value, u8),
    Physical(PReg),
    Place(Location),
}

struct Machine<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    /// What is missing is undefined.
    state: HashMap<Name, Data>,
    /// The results of instructions with remats, by their inputs.
    pure: HashMap<(Inst, Vec<Option<usize>>), Data>,
    identities: usize,
}

/// Returns the first instruction that reads something else than it should. The allocation must
/// have the right shape.
pub(crate) fn execute(
    function: &Function,
    allocation: &Allocation,
    dice: &mut Dice,
) -> Result<(), Inst> {
    let (state, pure) = (HashMap::new(), HashMap::new());
    let mut machine = Machine { function, allocation, state, pure, identities: 0 };
    machine.clobber(&Clobbers::new(
        RegSet::new(RegMask::ALL, RegMask::ALL, RegMask::ALL),
        RegSet::EMPTY,
    ));
    let mut block = Block::ENTRY;
    for _ in 0..MAX_BLOCKS {
        function.insts(block).iter().try_for_each(|inst| machine.step(inst))?;
        let Some((target, args)) = dice.pick(&function.edges(block).collect::<Vec<_>>()) else {
            break;
        };
        let pairs = function.params(target).iter().zip(args);
        machine.assign(pairs.map(|(&param, &arg)| (Operand::def(param), Operand::read(arg))));
        block = target;
    }
    Ok(())
}

impl Machine<'_> {
    fn fresh(&mut self) -> Data {
        self.identities += 1;
        Data { identity: self.identities, bytes: u16::MAX }
    }

    fn get(&self, name: Name) -> Option<Data> {
        self.state.get(&name).copied()
    }

    fn set(&mut self, name: Name, data: Option<Data>) {
        match data {
            Some(data) => self.state.insert(name, data),
            None => self.state.remove(&name),
        };
    }

    fn bytes(&self, operand: Operand) -> u16 {
        let classes = self.function.reg_file().classes.iter();
        match (operand.value(), operand.constraint()) {
            (Some(value), _) => self.function.class_info(value).lane_bytes,
            (_, Constraint::Fixed(reg)) => {
                classes.filter(|c| c.bank == reg.bank()).map(|c| c.lane_bytes).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// The name of every lane of the operand's value.
    fn names(&self, operand: Operand) -> Vec<Name> {
        match (operand.value(), operand.constraint()) {
            (Some(value), _) => {
                (0..self.function.class_info(value).lanes).map(|n| Name::Lane(value, n)).collect()
            }
            (_, Constraint::Fixed(reg)) => vec![Name::Physical(reg)],
            _ => Vec::new(),
        }
    }

    /// The name and the place of each lane that the operand touches.
    fn touched(&self, operand: Operand, first: Location) -> Vec<(Name, Name)> {
        let is_touched =
            |n: u8| operand.lanes().is_none_or(|l| (l.first..l.first + l.count).contains(&n));
        let shape = self.function.operand_shape(operand);
        let place =
            |lane| Name::Place(first.reg().map_or(first, |reg| shape.lane(reg, lane).into()));
        let lanes = self.names(operand).into_iter().zip(0..).filter(|&(_, lane)| is_touched(lane));
        lanes.map(|(name, lane)| (name, place(lane))).collect()
    }

    fn assign(&mut self, pairs: impl Iterator<Item = (Operand, Operand)>) {
        let mut results = Vec::new();
        for (to, from) in pairs {
            let data =
                self.names(from).into_iter().map(|name| Some(self.get(name)?.low(self.bytes(to))));
            results.extend(self.names(to).into_iter().zip(data));
        }
        results.into_iter().for_each(|(name, data)| self.set(name, data));
    }

    fn copy_lanes(&mut self, to: Operand, from: Operand) {
        let [targets, sources] = [to, from].map(|side| self.touched(side, Location::NONE));
        let data =
            Vec::from_iter(sources.iter().map(|it| Some(self.get(it.0)?.low(self.bytes(to)))));
        if to.access() == Access::Def {
            self.names(to).into_iter().for_each(|name| self.set(name, None));
        }
        targets.into_iter().zip(data).for_each(|(target, data)| self.set(target.0, data));
    }

    fn clobber(&mut self, clobbers: &Clobbers) {
        for reg in (clobbers.whole | clobbers.upper).iter() {
            let fresh = clobbers.whole.contains(reg).then(|| self.fresh());
            for name in [Name::Physical(reg), Name::Place(reg.into())] {
                self.set(name, fresh.or(self.get(name).map(|data| data.low(Clobbers::KEPT_BYTES))));
            }
        }
    }

    fn compute(&mut self, inst: Inst, inputs: impl Iterator<Item = Name>) -> Data {
        let inputs = inputs.map(|name| Some(self.get(name)?.identity)).collect();
        let fresh = self.fresh();
        *self.pure.entry((inst, inputs)).or_insert(fresh)
    }

    fn edit(&mut self, kind: EditKind) {
        match kind {
            EditKind::Move { from, to, bytes } => {
                self.set(Name::Place(to), self.get(Name::Place(from)).map(|data| data.low(bytes)));
            }
            EditKind::Remat { inst, to, inputs } => {
                let inputs = inputs.into_iter().flatten().map(|reg| Name::Place(reg.into()));
                let data = self.compute(inst, inputs);
                self.set(Name::Place(to.into()), Some(data));
            }
        }
    }

    fn step(&mut self, inst: Inst) -> Result<(), Inst> {
        let Self { function, allocation, .. } = *self;
        allocation.edits_before(inst).iter().for_each(|edit| self.edit(edit.kind));
        let operands = function.operands(inst);
        if function.kind(inst) == InstKind::Copy {
            self.assign([(operands[0], operands[1])].into_iter());
            return Ok(());
        }
        if function.kind(inst) == InstKind::LaneCopy && allocation.is_deleted(inst) {
            self.copy_lanes(operands[0], operands[1]);
            return Ok(());
        }
        let placed =
            operands.iter().copied().zip(allocation.locations_of(function, inst).iter().copied());
        let writes = || placed.clone().filter(|(operand, _)| operand.access().writes());
        for (operand, first) in writes().filter(|(operand, _)| operand.access() == Access::EarlyDef)
        {
            // An early physical write is the client's affair.
            if operand.value().is_some() {
                self.touched(operand, first)
                    .into_iter()
                    .for_each(|(_, place)| self.set(place, None));
            }
        }
        for (operand, first) in
            placed.clone().filter(|(op, _)| op.access().reads() && !allocation.is_deleted(inst))
        {
            for (name, place) in self.touched(operand, first) {
                let wanted = self.get(name).map(|data| data.low(self.bytes(operand)));
                if wanted.is_some_and(|data| self.get(place).map(|d| d.low(data.bytes)) != wanted) {
                    return Err(inst);
                }
            }
        }

        let inputs: Vec<_> = operands.iter().skip(1).flat_map(|&input| self.names(input)).collect();
        let pure = function.remat(inst).map(|_| self.compute(inst, inputs.into_iter()));
        function.clobbers(inst).into_iter().for_each(|clobbers| self.clobber(clobbers));
        for (operand, _) in writes().filter(|(operand, _)| operand.access() != Access::Modify) {
            self.names(operand).into_iter().for_each(|name| self.set(name, None));
        }
        for (operand, first) in writes() {
            for (name, place) in self.touched(operand, first) {
                let data = pure.unwrap_or_else(|| self.fresh()).low(self.bytes(operand));
                self.set(name, Some(data));
                self.set(place, Some(data));
            }
        }
        Ok(())
    }
}
