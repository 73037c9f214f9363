//! The values and registers that instructions are drawn from.

use cranelift_entity::PrimaryMap;
use regsplit_machine_ir::{
    Bank, ClassInfo, Clobbers, InstKind, Operand, PReg, RegClass, RegFile, RegMask, RegSet, Shape,
    Value,
};

use super::Style;
use super::draft::DraftInst;
use crate::Dice;

/// What is known at the end of the block being filled.
pub(super) struct Filler<'a, 'd> {
    pub(super) dice: &'a mut Dice<'d>,
    pub(super) style: &'a Style,
    pub(super) file: &'a RegFile,
    pub(super) classes: PrimaryMap<Value, RegClass>,
    /// The classes that values are drawn from. Each has room beside the pinned registers.
    pub(super) usable: Vec<RegClass>,
    /// The registers that physical operands may name.
    pub(super) nameable: RegSet,
    /// The physical registers that are live throughout the function.
    pub(super) pinned: RegSet,
    /// Those, and the ones that no value has needed since this block wrote them.
    pub(super) held: RegSet,
    /// The values that are defined on every path, oldest first.
    pub(super) available: Vec<Value>,
    pub(super) insts: Vec<DraftInst>,
    /// What most calls destroy.
    convention: Clobbers,
}

impl<'a, 'd> Filler<'a, 'd> {
    pub(super) fn new(dice: &'a mut Dice<'d>, style: &'a Style, file: &'a RegFile) -> Self {
        let (mut nameable, mut pinned) = (RegSet::EMPTY, RegSet::EMPTY);
        file.classes.iter().for_each(|class| nameable[class.bank] |= class.starts);
        nameable -= file.scratch | file.memory;
        for bank in Bank::ALL {
            // Far more reserved registers than allocatable ones would make fixed operands dull.
            let spare = (nameable[bank] - file.allocatable[bank]).iter().skip(2);
            spare.for_each(|number| nameable[bank] -= RegMask::single(number));
            if style.physical > 0 && !style.gambles && dice.chance(30) {
                pinned[bank] =
                    dice.pick_reg(nameable[bank]).map_or(RegMask::EMPTY, RegMask::single);
            }
        }
        let all = (0..file.classes.len()).map(|index| RegClass::new(index as u8));
        let mut usable: Vec<_> = all
            .filter(|&class| style.has_tuples || file.class(class).lanes == 1)
            .filter(|&class| !starts_avoiding(file, class, pinned).is_empty())
            .collect();
        dice.shuffle(&mut usable);
        usable.truncate(dice.one_of([1, 2, 3, 6]));
        let mut filler = Self {
            dice,
            style,
            file,
            classes: PrimaryMap::new(),
            usable,
            nameable,
            pinned,
            held: pinned,
            available: Vec::new(),
            insts: Vec::new(),
            convention: Clobbers::default(),
        };
        let upper = filler.subset(file.callee_saved, 50);
        filler.convention = Clobbers::new(nameable - file.callee_saved, upper);
        filler
    }

    pub(super) fn subset(&mut self, regs: RegSet, percent: usize) -> RegSet {
        regs.iter().filter(|_| self.dice.chance(percent)).collect()
    }

    pub(super) fn info(&self, value: Value) -> &'a ClassInfo {
        self.file.class(self.classes[value])
    }

    pub(super) fn shape(&self, value: Value) -> Shape {
        self.file.shape(self.classes[value])
    }

    pub(super) fn any_class(&mut self) -> RegClass {
        self.dice.pick(&self.usable).expect("one pinned register leaves a class of single ones")
    }

    /// A value to read: one of the latest, or now and then any.
    pub(super) fn input(&mut self, suits: impl Fn(&ClassInfo) -> bool) -> Option<Value> {
        let window = if self.dice.chance(15) { usize::MAX } else { self.style.window };
        let latest = self.available.iter().rev().copied().filter(|&value| suits(self.info(value)));
        self.dice.pick(&latest.take(window).collect::<Vec<_>>())
    }

    /// A value to write that is not `excluded`: a new one, or outside SSA form an old one.
    pub(super) fn output(&mut self, class: RegClass, excluded: impl Fn(Value) -> bool) -> Value {
        if self.dice.chance(self.style.redefinitions) {
            let old = self.classes.iter().filter(|&(value, &c)| c == class && !excluded(value));
            if let Some(value) = self.dice.pick(&old.map(|pair| pair.0).collect::<Vec<_>>()) {
                return value;
            }
        }
        self.classes.push(class)
    }

    pub(super) fn push(&mut self, inst: DraftInst) {
        for operand in inst.operands.iter().filter(|operand| operand.access().writes()) {
            self.available.extend(operand.value().filter(|value| !self.available.contains(value)));
        }
        self.insts.push(inst);
    }

    /// Defines a new value. Only pinned registers may be held.
    pub(super) fn define(&mut self, class: RegClass) -> Value {
        let value = self.classes.push(class);
        self.push(DraftInst::new(InstKind::Plain, [Operand::def(value)]));
        value
    }

    pub(super) fn clobbers(&mut self) -> Clobbers {
        match self.dice.below(6) {
            0..4 => self.convention,
            4 => Clobbers::new(self.subset(self.nameable, 30), self.subset(self.nameable, 30)),
            _ => Clobbers::new(self.nameable | self.file.scratch, RegSet::EMPTY),
        }
    }

    pub(super) fn class_shaped_like(&mut self, value: Value) -> RegClass {
        let alike =
            self.usable.iter().filter(|&&c| self.file.class(c).same_shape(self.info(value)));
        let alike: Vec<_> = alike.copied().collect();
        self.dice.pick(&alike).unwrap_or(self.classes[value])
    }

    /// Mostly makes the read of `reg` that is being added its last.
    pub(super) fn release_perhaps(&mut self, reg: PReg) {
        if !self.pinned.contains(reg) && self.dice.chance(75) {
            self.held.remove(reg);
        }
    }
}

/// Where the allocator may start a value of `class` without touching `taken`.
pub(super) fn starts_avoiding(file: &RegFile, class: RegClass, taken: RegSet) -> RegMask {
    let info = file.class(class);
    file.allocatable_starts(class) & file.shape(class).starts(RegMask::ALL - taken[info.bank])
}
