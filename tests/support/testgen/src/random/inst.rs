//! Instructions that are solvable by construction.

use regsplit_machine_ir::{
    Access, ClassInfo, Clobbers, Constraint, InstKind, Lanes, Operand, PReg, RegClass, RegMask,
    RegSet, Shape, Value,
};

use super::draft::DraftInst;
use super::filler::{Filler, starts_avoiding};

/// What sort of instruction to draw.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    Call,
    Hinted,
    /// What `Hinted` becomes if its operands copy lanes.
    LaneCopy,
    Remat,
    /// A terminator that at most reads one value.
    Branch,
    /// A terminator with any operands, and perhaps with clobbers.
    Terminator {
        may_redefine: bool,
    },
}

/// An instruction under construction, with a register for each operand that needs one.
pub(super) struct Placement<'f, 'a, 'd> {
    filler: &'f mut Filler<'a, 'd>,
    form: Form,
    clobbers: Option<Clobbers>,
    operands: Vec<(Operand, Option<PReg>)>,
    /// The registers that are taken in each half.
    early: RegSet,
    late: RegSet,
}

impl<'f, 'a, 'd> Placement<'f, 'a, 'd> {
    pub(super) fn draw(filler: &'f mut Filler<'a, 'd>, form: Form) -> DraftInst {
        let is_terminator = matches!(form, Form::Terminator { .. });
        let is_call = form == Form::Call || is_terminator && filler.dice.chance(filler.style.calls);
        let clobbers = is_call.then(|| filler.clobbers());
        let (early, late) = (filler.held, filler.held);
        let mut this = Self { filler, form, clobbers, operands: Vec::new(), early, late };
        match form {
            Form::Remat => this.add_remat_operands(),
            Form::Branch if this.filler.dice.chance(50) => this.add_input(),
            Form::Branch => {}
            Form::Hinted if this.filler.style.has_tuples && this.add_lane_copy().is_some() => {}
            Form::Hinted if this.filler.dice.chance(70) => {
                this.add_output();
                this.add_input();
            }
            _ => this.add_any_operands(),
        }
        this.finish()
    }

    fn chance(&mut self, percent: usize) -> bool {
        !matches!(self.form, Form::Remat | Form::Branch) && self.filler.dice.chance(percent)
    }

    fn add_remat_operands(&mut self) {
        self.add_output();
        for _ in 0..self.filler.dice.one_of([0, 0, 0, 1, 1, 2]) {
            self.add_input();
        }
    }

    /// Copies lanes between two values of a bank, which may be the same or single registers.
    fn add_lane_copy(&mut self) -> Option<()> {
        let source = self.filler.input(|_| true)?;
        let from = self.filler.info(source);
        let fits = |to: &ClassInfo| to.bank == from.bank && to.lane_bytes <= from.lane_bytes;
        let (dest, access) = if self.may_redefine() && self.filler.dice.chance(50) {
            (self.filler.input(fits)?, Access::Modify)
        } else {
            let class =
                Some(self.filler.any_class()).filter(|&it| fits(self.filler.file.class(it)))?;

            (self.filler.classes.push(class), Access::Def)
        };
        let count =
            self.filler.dice.within(1..=from.lanes.min(self.filler.info(dest).lanes).into()) as u8;
        let count = if self.filler.dice.chance(70) { 1 } else { count };
        for (value, access) in [(dest, access), (source, Access::Read)] {
            let first =
                self.filler.dice.within(0..=usize::from(self.filler.info(value).lanes - count))
                    as u8;
            let operand =
                Operand::new(value, access, Constraint::Reg).with_lanes(Lanes { first, count });
            let allowed = self.filler.file.allocatable_starts(self.filler.classes[value]);
            let free = self.free_starts(operand, value, false);
            // Without its other operand, it is a plain instruction.
            let Some(number) = self.filler.dice.pick_reg(allowed & free) else { return Some(()) };
            self.occupy(operand, Some(PReg::new(from.bank, number)));
        }
        self.form = Form::LaneCopy;
        Some(())
    }

    fn add_any_operands(&mut self) {
        let Filler { style, file, .. } = *self.filler;
        for _ in 0..3 {
            if self.chance(style.physical) {
                self.add_physical();
            }
        }
        let class = self.filler.any_class();
        let regs = file.allocatable[file.class(class).bank].len();
        let most = if self.chance(style.crowds) { 3 * regs } else { 3 };
        for _ in 0..self.filler.dice.within(most / 3..=most) {
            if self.chance(40) { self.add_output() } else { self.add_input() }
        }
        if let Some(clobbers) = self.clobbers.filter(|_| style.physical > 0) {
            let results = (clobbers.whole & self.filler.nameable) - self.late;
            let results = self.filler.subset(results, 15);
            self.filler.held |= results;
        }
        self.shuffle();
    }

    fn add_physical(&mut self) {
        use Access::{Def, EarlyDef, LateRead, Modify, Read, Undef};
        let access = self
            .filler
            .dice
            .one_of([Read, Read, Read, Def, Def, LateRead, Modify, EarlyDef, Undef]);
        let named: RegSet = self.operands.iter().filter_map(|placed| placed.1).collect();
        let Filler { held, nameable, .. } = *self.filler;
        let candidates = match access {
            LateRead => held - self.destroyed(u16::MAX),
            Read | Modify => held,
            Def => nameable,
            _ => nameable - held,
        };
        let candidates: Vec<_> = (candidates - named).iter().collect();
        let Some(reg) = self.filler.dice.pick(&candidates) else { return };
        if access == Read {
            self.filler.release_perhaps(reg);
            if !self.filler.held.contains(reg) {
                self.late.remove(reg);
            }
        } else if access.writes() {
            self.filler.held.insert(reg);
        }
        self.occupy(Operand::physical(reg, access), Some(reg));
    }

    fn destroyed(&self, bytes: u16) -> RegSet {
        self.clobbers.map_or(RegSet::EMPTY, |clobbers| clobbers.destroying(bytes))
    }

    fn is_used(&self, value: Value, how: impl Fn(Access) -> bool) -> bool {
        self.operands.iter().any(|(op, _)| op.value() == Some(value) && how(op.access()))
    }

    fn may_redefine(&self) -> bool {
        !self.filler.style.is_ssa() && self.form != Form::Terminator { may_redefine: false }
    }

    fn add_input(&mut self) {
        let is_remat = self.form == Form::Remat;
        let again = self.filler.dice.pick(&self.operands).filter(|p| p.0.access() == Access::Read);
        let again = again.and_then(|placed| placed.0.value()).filter(|_| self.chance(30));
        let Some(value) = again.or_else(|| self.filler.input(|info| !is_remat || info.lanes == 1))
        else {
            return;
        };
        let mut access = Access::Read;
        if self.chance(self.filler.style.odd_accesses) {
            access = self.filler.dice.one_of([Access::LateRead, Access::Modify, Access::Undef]);
        }
        let is_allowed = match access {
            Access::Modify if !self.may_redefine() => false,
            Access::Modify => !self.is_used(value, Access::is_late),
            Access::LateRead => !self.is_used(value, Access::writes),
            _ => !self.is_used(value, |other| other == Access::EarlyDef),
        };
        if is_allowed {
            self.place(value, access);
        }
    }

    fn add_output(&mut self) {
        if self.chance(self.filler.style.ties) && self.add_tie().is_some() {
            return;
        }
        let is_early = self.chance(self.filler.style.odd_accesses);
        let access = if is_early { Access::EarlyDef } else { Access::Def };
        let class = self.filler.any_class();
        let value = self.result(class, access);
        self.place(value, access);
    }

    fn result(&mut self, class: RegClass, access: Access) -> Value {
        if !self.may_redefine() {
            return self.filler.classes.push(class);
        }
        let conflicting = self.operands.iter().map(|placed| placed.0);
        let conflicting = conflicting.filter(|op| access.is_early() || op.access().is_late());
        let excluded: Vec<_> = conflicting.filter_map(Operand::value).collect();
        self.filler.output(class, |value| excluded.contains(&value))
    }

    fn add_tie(&mut self) -> Option<()> {
        let position = self.filler.dice.below(self.operands.len());
        let (input, reg) = *self.operands.get(position)?;
        let (source, reg) = (input.value().filter(|_| input.access() == Access::Read)?, reg?);
        let (file, info) = (self.filler.file, self.filler.info(source));
        let class = self.filler.class_shaped_like(source);
        let starts = match input.constraint() {
            Constraint::Fixed(_) => {
                file.shape(class).starts(RegMask::ALL - (self.late | file.memory)[info.bank])
            }
            _ => starts_avoiding(file, class, self.late | self.destroyed(info.lane_bytes)),
        };
        starts.contains(reg.number()).then_some(())?;
        let result = Operand::def(self.result(class, Access::Def));
        self.occupy(result.with_constraint(Constraint::Tied(position as u8)), Some(reg));
        Some(())
    }

    /// Adds an operand under a constraint that some free place meets, if there is one.
    fn place(&mut self, value: Value, access: Access) {
        let (style, info) = (self.filler.style, self.filler.info(value));
        if info.lanes == 1 && self.chance(style.stack) {
            let constraint =
                self.filler.dice.one_of([Constraint::Any, Constraint::Any, Constraint::Stack]);
            return self.occupy(Operand::new(value, access, constraint), None);
        }
        let mut operand = Operand::new(value, access, Constraint::Reg);
        if info.lanes > 1 && self.chance(40) {
            let first = self.filler.dice.below(info.lanes.into()) as u8;
            let count = self.filler.dice.within(1..=usize::from(info.lanes - first)) as u8;
            operand = operand.with_lanes(Lanes { first, count });
        }
        let is_fixed =
            self.chance(if self.clobbers.is_some() { style.fixed + 30 } else { style.fixed });
        let file = self.filler.file;
        let allowed = if is_fixed {
            let memory = if info.lanes == 1 { file.memory } else { RegSet::EMPTY };
            self.filler.shape(value).starts((self.filler.nameable | memory)[info.bank])
        } else if self.filler.dice.chance(style.narrow_classes) {
            let class = alike_class(self.filler, value);
            operand = operand.with_constraint(Constraint::Class(class));
            file.allocatable_starts(class)
        } else {
            file.allocatable_starts(self.filler.classes[value])
        };
        let free = self.free_starts(operand, value, is_fixed);
        let Some(number) = self.filler.dice.pick_reg(allowed & free) else { return };
        let reg = PReg::new(info.bank, number);
        self.occupy(if is_fixed { operand.fixed(reg) } else { operand }, Some(reg));
        if let Some(lanes) = operand.lanes().filter(|lanes| access.writes() && lanes.first > 0)
            && self.chance(30)
        {
            // A second operand for the lanes below, which is part of the same write.
            let (twin, _) = self.operands[self.operands.len() - 1];
            self.occupy(twin.with_lanes(Lanes { first: 0, count: lanes.first }), Some(reg));
        }
    }

    /// Where `operand` can start, given those before it and the clobbers.
    fn free_starts(&self, operand: Operand, value: Value, is_fixed: bool) -> RegMask {
        let (access, info) = (operand.access(), self.filler.info(value));
        let outside =
            |taken: RegSet| self.filler.shape(value).starts(RegMask::ALL - taken[info.bank]);
        let only_reads = |access: Access| access.reads() && !access.writes();
        let mut halves = [outside(self.early), outside(self.late)];
        for &(other, reg) in &self.operands {
            if let Some(reg) = reg.filter(|_| other.value() == Some(value))
                && only_reads(access)
                && only_reads(other.access())
            {
                halves[0] |= RegMask::single(reg.number());
                if other.access().is_late() {
                    halves[1] |= RegMask::single(reg.number());
                }
            }
        }
        if !(is_fixed && access.writes() && operand.lanes().is_none()) {
            halves[1] &= outside(self.destroyed(info.lane_bytes));
        }
        match (access.is_early(), access.is_late()) {
            (true, true) => halves[0] & halves[1],
            (true, false) => halves[0],
            (false, _) => halves[1],
        }
    }

    fn occupy(&mut self, operand: Operand, first: Option<PReg>) {
        let shape = operand.value().map_or(Shape::single(1), |value| self.filler.shape(value));
        let regs: RegSet = first.into_iter().flat_map(|reg| shape.regs(reg)).collect();
        if operand.access().is_early() {
            self.early |= regs;
        }
        if operand.access().is_late() {
            self.late |= regs;
        }
        self.operands.push((operand, first));
    }

    /// Hides the order of construction, which is one in which greedy placement can succeed.
    fn shuffle(&mut self) {
        let mut positions: Vec<_> = (0..self.operands.len()).collect();
        self.filler.dice.shuffle(&mut positions);
        for (&position, (mut operand, reg)) in positions.iter().zip(self.operands.clone()) {
            if let Constraint::Tied(input) = operand.constraint() {
                let input = positions[usize::from(input)] as u8;
                operand = operand.with_constraint(Constraint::Tied(input));
            }
            self.operands[position] = (operand, reg);
        }
    }

    fn finish(self) -> DraftInst {
        let operands: Vec<_> = self.operands.iter().map(|placed| placed.0).collect();
        let defines_one_register = operands.first().is_some_and(|first| {
            first.access() == Access::Def
                && first.value().is_some_and(|v| self.filler.info(v).lanes == 1)
        });
        DraftInst {
            kind: match self.form {
                Form::Hinted if operands.len() >= 2 => InstKind::Hinted,
                Form::LaneCopy => InstKind::LaneCopy,
                _ => InstKind::Plain,
            },
            operands,
            clobbers: self.clobbers,
            has_remat: self.form == Form::Remat && defines_one_register,
            ..DraftInst::default()
        }
    }
}

/// Any class of the file with the shape of `value`.
pub(super) fn alike_class(filler: &mut Filler, value: Value) -> RegClass {
    let classes = filler.file.classes.iter().zip(0..=u8::MAX);
    let alike = classes.filter(|(info, _)| info.same_shape(filler.info(value)));
    let alike: Vec<_> = alike.map(|(_, index)| RegClass::new(index)).collect();
    filler.dice.pick(&alike).unwrap_or(filler.classes[value])
}
