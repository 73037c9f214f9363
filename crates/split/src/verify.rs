//! Checks that a split script preserves the interval's value.

use cranelift_entity::EntityRef;
use regsplit_contract::Block;
use regsplit_liveness::{CfgInfo, Effect, Interval, Intervals, Segment, SlotIndex};

use crate::SplitError;
use crate::script::{Script, SplitCopy};

pub(crate) fn verify(
    cfg: CfgInfo,
    intervals: &Intervals,
    parent: Interval,
    script: &Script,
    split_copies: &[SplitCopy],
) -> Result<(), SplitError> {
    let (segments, uses) = (intervals.segments(parent), intervals.uses(parent));
    let is_on_edge = |at| at == cfg.start(cfg.block_at(at));
    let is_across =
        |at| Segment::containing(segments, at).is_some_and(|s| s.start < at && !is_on_edge(at));
    let require_copy = |at: SlotIndex, to| {
        let here = &split_copies[split_copies.partition_point(|split_copy| split_copy.at < at)..];
        let is_copied =
            here.iter().take_while(|copy| copy.at == at).any(|split_copy| split_copy.to == to);
        if is_copied || script.owners.owner(at.prev()) == to {
            Ok(())
        } else {
            Err(SplitError::MissingCopy(at))
        }
    };

    for at in script.owners.0.iter().flat_map(|range| [range.start, range.end]) {
        if is_across(at) {
            require_copy(at, script.owners.owner(at))?;
        }
    }
    for update in uses.iter().filter(|use_pos| use_pos.effect() == Effect::Update) {
        require_copy(update.point, script.owners.owner(update.point))?;
    }
    for overlap in &script.overlaps.0 {
        let later = &uses[uses.partition_point(|use_pos| use_pos.point < overlap.start)..];
        if overlap.start.inst() != overlap.end.prev().inst()
            || later.iter().take_while(|use_pos| use_pos.point < overlap.end).any(|m| m.writes())
            || !is_across(overlap.start)
        {
            return Err(SplitError::BadOverlap(overlap.start));
        }
        require_copy(overlap.start, overlap.piece)?;
    }

    for segment in segments {
        let (first, last) = (cfg.block_at(segment.start), cfg.block_at(segment.end.prev()));
        for block in (first.index()..=last.index()).map(Block::new) {
            let (start, info) = (cfg.start(block), intervals[segment.value]);
            if start < segment.start || (start == info.def && !info.is_phi) {
                continue;
            }
            let differs = |&&pred: &&Block| {
                script.owners.owner(cfg.end(pred).prev()) != script.owners.owner(start)
            };
            if let Some(&pred) = cfg.preds(block).iter().find(differs) {
                return Err(SplitError::EdgeMismatch(pred, block));
            }
        }
    }
    Ok(())
}
