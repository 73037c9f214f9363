//! Fills blocks so that every read is of a value defined on all paths.

use cranelift_entity::EntityRef;
use regsplit_machine_ir::analysis::{Cfg, Dominators};
use regsplit_machine_ir::{Access, Block, InstKind, Operand, PReg, RegClass, RegFile, Value};

use super::draft::{Draft, DraftBlock, DraftInst};
use super::filler::Filler;
use super::inst::{Form, Placement};
use super::{Style, cfg, gamble, safepoints};
use crate::Dice;

/// The available values at the end of a block. Its terminator's results come last.
struct Exit {
    values: Vec<Value>,
    before_terminator: usize,
}

pub(super) fn fill(dice: &mut Dice, style: &Style, file: &RegFile, cfg: &Cfg) -> Draft {
    let (order, dominators) = cfg::analyse(cfg);
    let mut filler = Filler::new(dice, style, file);
    let count = cfg.block_count();
    let signatures: Vec<_> = (0..count).map(|block| filler.signature(Block::new(block))).collect();
    let gamble_block = style.gambles.then(|| Block::new(filler.dice.below(count)));
    let mut blocks = vec![DraftBlock::default(); count];
    let mut exits: Vec<Option<Exit>> = (0..count).map(|_| None).collect();
    for &block in order.rpo() {
        filler.available = available_on_entry(cfg, &dominators, &exits, block);
        if block == Block::ENTRY && cfg.preds(block).is_empty() && style.physical > 0 {
            filler.held = filler.pinned | filler.subset(filler.nameable, 30);
        }
        let params = filler.params(&signatures[block.index()]);
        let is_relay = cfg.succs(block).len() == 1 && filler.dice.chance(20);
        for _ in 0..if is_relay { 0 } else { filler.dice.within(0..=style.max_block_insts) } {
            filler.any_inst();
        }
        filler.held = filler.pinned;
        if gamble_block == Some(block) {
            gamble::add_inst(&mut filler);
        }
        let (edges, exit) = filler.end_block(cfg, block, &signatures);
        exits[block.index()] = Some(exit);
        blocks[block.index()] = DraftBlock { params, insts: filler.insts.split_off(0), edges };
    }
    Draft { classes: filler.classes, blocks, references: Vec::new() }
}

fn available_on_entry(
    cfg: &Cfg,
    dominators: &Dominators,
    exits: &[Option<Exit>],
    block: Block,
) -> Vec<Value> {
    let Some(idom) = dominators.idom(block) else { return Vec::new() };
    let from = |pred: Block| {
        let exit = exits[pred.index()].as_ref()?;
        let is_sole = cfg.sole_pred(block).is_some();
        Some(&exit.values[..if is_sole { exit.values.len() } else { exit.before_terminator }])
    };
    let forward = cfg.preds(block).iter().filter(|&&pred| !dominators.dominates(block, pred));
    // A loop with several entries has predecessors that are not filled yet.
    let sets: Option<Vec<_>> = forward.map(|&pred| from(pred)).collect();
    let sets = sets.unwrap_or_else(|| from(idom).into_iter().collect());
    sets[0]
        .iter()
        .copied()
        .filter(|value| sets[1..].iter().all(|set| set.contains(value)))
        .collect()
}

impl Filler<'_, '_> {
    fn signature(&mut self, block: Block) -> Vec<RegClass> {
        let count =
            if block == Block::ENTRY { 0 } else { self.dice.within(0..=self.style.max_params) };
        (0..count).map(|_| self.any_class()).collect()
    }

    fn params(&mut self, signature: &[RegClass]) -> Vec<Value> {
        let mut params = Vec::new();
        for &class in signature {
            let param = self.output(class, |value| params.contains(&value));
            self.available.retain(|&value| value != param);
            self.available.push(param);
            params.push(param);
        }
        params
    }

    fn any_inst(&mut self) {
        let style = self.style;
        let inst = if self.dice.chance(style.physical) {
            self.physical_copy()
        } else if self.dice.chance(style.copies) {
            self.copy()
        } else {
            let odds = [
                (style.remats, Form::Remat),
                (style.calls, Form::Call),
                (style.hints, Form::Hinted),
            ];
            let form = odds.into_iter().find(|odds| self.dice.chance(odds.0));
            Some(Placement::draw(self, form.map_or(Form::Plain, |odds| odds.1)))
        };
        if let Some(mut inst) = inst {
            safepoints::add_state(self, &mut inst);
            self.push(inst);
        }
    }

    fn copy(&mut self) -> Option<DraftInst> {
        let from = self.input(|_| true)?;
        let class = self.class_shaped_like(from);
        let to = self.output(class, |_| false);
        Some(DraftInst::new(InstKind::Copy, [Operand::def(to), Operand::read(from)]))
    }

    fn physical_copy(&mut self) -> Option<DraftInst> {
        let operands = if self.dice.chance(50) {
            let from = self.input(|info| info.lanes == 1)?;
            let bank = self.info(from).bank;
            let reg = PReg::new(bank, self.dice.pick_reg(self.nameable[bank])?);
            self.held.insert(reg);
            [Operand::physical(reg, Access::Def), Operand::read(from)]
        } else {
            let class = self.any_class();
            let info = Some(self.file.class(class)).filter(|info| info.lanes == 1)?;
            let reg = PReg::new(info.bank, self.dice.pick_reg(self.held[info.bank])?);
            self.release_perhaps(reg);
            [Operand::def(self.output(class, |_| false)), Operand::physical(reg, Access::Read)]
        };
        Some(DraftInst::new(InstKind::Copy, operands))
    }

    fn end_block(
        &mut self,
        cfg: &Cfg,
        block: Block,
        signatures: &[Vec<RegClass>],
    ) -> (Vec<(Block, Vec<Value>)>, Exit) {
        let (succs, file) = (cfg.succs(block), self.file);
        for &class in succs.iter().flat_map(|succ| &signatures[succ.index()]) {
            if self.input(|info| info.same_shape(file.class(class))).is_none()
                || self.dice.chance(10)
            {
                self.define(class);
            }
        }
        let before_terminator = self.available.len();
        let may_redefine = succs.iter().all(|&succ| cfg.sole_pred(succ).is_some());
        let is_busy = self.dice.chance(self.style.busy_terminators);
        let form = if is_busy { Form::Terminator { may_redefine } } else { Form::Branch };
        let terminator = Placement::draw(self, form);
        self.push(terminator);
        self.held = self.pinned;

        let values = self.available.clone();
        let mut edges: Vec<(Block, Vec<Value>)> = Vec::new();
        for &succ in succs {
            let visible =
                if cfg.sole_pred(succ).is_some() { values.len() } else { before_terminator };
            self.available = values[..visible].to_vec();
            let repeated = edges.iter().find(|edge| edge.0 == succ).map(|edge| edge.1.clone());
            let args = repeated.unwrap_or_else(|| {
                let shapes = signatures[succ.index()].iter().map(|&class| file.class(class));
                shapes.filter_map(|shape| self.input(|info| info.same_shape(shape))).collect()
            });
            edges.push((succ, args));
        }
        (edges, Exit { values, before_terminator })
    }
}
