//! State operands, and what freezing does to sites.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use bitvec::bitvec;
use cranelift_entity::EntityRef;

use super::{Body, InstData, InstId, Numbering, Op, SiteMarks, StateItem, Trigger};
use crate::aarch64::{Control, Opcode};
use crate::{Access, Constraint, Function, Operand, Value};

impl InstData {
    /// Its marks as a site, which it becomes.
    pub fn site_mut(&mut self) -> &mut SiteMarks {
        self.site.get_or_insert_default()
    }

    /// Appends `values` to the state table of a call or a side exit.
    pub fn add_state(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.operands.push(self.state_operand(value));
            self.site_mut().state.push(StateItem::Operand);
        }
    }

    /// During a call, the runtime can find only what is in the frame.
    pub(crate) fn state_operand(&self, value: Value) -> Operand {
        let constraint =
            if self.op == Op::Call { Constraint::StackState } else { Constraint::State };
        Operand::new(value, Access::LateRead, constraint)
    }

    /// The operands of a site that follow its own: its state values, and once frozen its other roots.
    pub fn state_operands(&self) -> &[Operand] {
        let has_any = self.site.is_some() && !matches!(self.op, Op::Opaque(_));
        let trailing =
            self.operands.iter().rev().take_while(|it| has_any && it.constraint().is_state());
        &self.operands[self.operands.len() - trailing.count()..]
    }

    /// The instruction without its marks as a site, and without its state operands.
    #[inline]
    pub fn without_site(&self) -> Cow<'_, Self> {
        if self.site.is_none() {
            return Cow::Borrowed(self);
        }
        let mut own = Self { site: None, ..self.clone() };
        own.operands.truncate(self.operands.len() - self.state_operands().len());
        Cow::Owned(own)
    }

    /// The conditional branch that decides a guard or a poll.
    #[inline]
    pub fn exit_test(&self) -> Option<Opcode> {
        match self.op {
            Op::Guard(Trigger::Branch(opcode)) | Op::Poll(Trigger::Branch(opcode)) => Some(opcode),
            _ => None,
        }
    }

    /// The rule for sites that it breaks, if there is one.
    pub(super) fn broken_site_rule(&self) -> Option<&'static str> {
        let is_exit = matches!(self.op, Op::Guard(_) | Op::Poll(_));
        let site = self.site.as_deref();
        if is_exit && site.is_none_or(|site| site.exit.is_none()) {
            return Some("a guard or a poll needs an exit stub, as in `!exit(@stub)`");
        }
        let (site, operands, is_call) = (site?, self.state_operands(), self.op == Op::Call);
        let is_access = self.opcode().is_some_and(|opcode| {
            opcode.desc().control() == Control::Next && opcode.desc().memory().is_some()
        });
        let is_usual = |it: &Operand| {
            it.value()
                .is_some_and(|value| self.state_operand(value).constraint() == it.constraint())
        };
        let taken = site.state.iter().filter(|&&item| item == StateItem::Operand).count();
        let rules = [
            (
                site.exit.is_none() || is_exit || is_access,
                "only a guard, a poll, a load or a store has an exit stub",
            ),
            (
                site.state.is_empty() && operands.is_empty() || is_call || site.exit.is_some(),
                "only a call or a side exit has state",
            ),
            (
                taken <= operands.len() && operands.iter().all(is_usual),
                "the state operands do not fit the state table",
            ),
            (
                !site.is_patchable
                    || matches!(self.op, Op::Const(_))
                    || is_call && self.symbol.is_some(),
                "only a constant or a direct call is marked as patchable",
            ),
            (!site.is_gc_leaf || is_call, "only a call is a leaf for the collector"),
            (self.remat.is_none(), "a site is emitted once, so it cannot be rematerialised"),
        ];
        rules.into_iter().find(|rule| !rule.0).map(|rule| rule.1)
    }
}

impl Body {
    /// Whether it has references or sites, which a pass that moves or copies code must mind.
    pub fn has_sites_or_references(&self) -> bool {
        let is_site = |data: &InstData| data.site.is_some() || data.op == Op::PatchableBranch;
        !self.references.is_empty() || self.all_insts().any(|inst| is_site(&self[inst]))
    }

    #[inline]
    pub(super) fn is_safepoint(&self, data: &InstData) -> bool {
        match &data.op {
            Op::Opaque(opaque) => opaque.is_safepoint,
            _ if self.references.is_empty() => false,
            Op::Call => !data.site.as_ref().is_some_and(|site| site.is_gc_leaf),
            op => matches!(op, Op::Poll(_)),
        }
    }

    /// Puts the state values that are constants into their tables, and removes the definitions that
    /// nothing else reads.
    pub(super) fn fold_state_constants(&mut self) {
        let has_state = |inst: &InstId| !self[*inst].state_operands().is_empty();
        let sites = Vec::from_iter(self.all_insts().filter(has_state));
        if sites.is_empty() || self.is_allocated {
            return;
        }
        let (constants, mut folded) = (self.constants(), BTreeMap::new());
        for inst in sites {
            let data = &mut self[inst];
            let first = data.operands.len() - data.state_operands().len();
            let mut operands = Vec::from_iter(data.operands.drain(first..)).into_iter();
            let items = data.site.iter_mut().flat_map(|site| &mut site.state);
            for (item, operand) in items.filter(|it| **it == StateItem::Operand).zip(&mut operands)
            {
                match operand.value().and_then(|value| constants.get_key_value(&value)) {
                    Some((&value, &(def, bits))) => {
                        *item = StateItem::Constant(bits);
                        folded.insert(value, def);
                    }
                    None => data.operands.push(operand),
                }
            }
            data.operands.extend(operands);
        }
        let read = self.all_insts().flat_map(|inst| self[inst].read_values());
        read.for_each(|value| _ = folded.remove(&value));
        // A watch is about a value, and spans instructions.
        if self.watches.is_empty() {
            folded.into_values().for_each(|def| self.remove(def));
        }
    }

    /// The values whose only definition is a constant that nothing patches or moves.
    fn constants(&self) -> BTreeMap<Value, (InstId, u64)> {
        let (mut is_defined, mut constants) = (bitvec![0; self.values().len()], BTreeMap::new());
        let params = self.blocks().flat_map(|block| &self[block].params).copied();
        let moving =
            self.references.iter().flat_map(|(&value, it)| it.base().into_iter().chain([value]));
        for value in params.chain(moving).filter(|value| value.index() < self.values().len()) {
            is_defined.set(value.index(), true);
        }
        for (inst, data) in self.all_insts().map(|inst| (inst, &self[inst])) {
            for value in data.written_values() {
                match (is_defined.replace(value.index(), true), &data.op, &data.site) {
                    (false, &Op::Const(bits), None) => constants.insert(value, (inst, bits)),
                    _ => constants.remove(&value),
                };
            }
        }
        constants
    }

    /// Gives each safepoint the roots that it has in `function`, the flat form of this body.
    pub(super) fn adopt_roots(&mut self, function: &Function, numbering: &Numbering) {
        for &inst in function.safepoints() {
            let data = &mut self[numbering.inst_ids[inst]];
            data.operands = function.operands(inst).into();
            if !matches!(data.op, Op::Opaque(_)) {
                data.site_mut();
            }
        }
    }
}
