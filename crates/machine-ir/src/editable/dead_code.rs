//! Dead-code elimination, by mark and sweep. It does not need SSA form.

use alloc::vec::Vec;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::{Body, InstData, InstId};
use crate::Value;

impl Body {
    /// Removes the block parameters, and the instructions for which `is_pure` holds, whose values
    /// nothing else needs. A cycle of them that only feeds itself goes too. Sites stay, and so do the
    /// bases of derived pointers.
    pub fn remove_dead_code(&mut self, is_pure: impl Fn(InstId, &InstData) -> bool) {
        let is_pure = |inst, data: &InstData| data.site.is_none() && is_pure(inst, data);
        let live = self.live_values(is_pure);
        for inst in Vec::from_iter(self.all_insts()) {
            let data = &self[inst];
            if !data.written_values().any(|value| live.contains(value)) && is_pure(inst, data) {
                self.remove(inst);
            }
            if !self[inst].edges.is_empty() {
                let mut edges = core::mem::take(&mut self[inst].edges);
                for edge in &mut edges {
                    let mut params = self[edge.target].params.iter();
                    edge.args.retain(|_| params.next().is_none_or(|&param| live.contains(param)));
                }
                self[inst].edges = edges;
            }
        }
        for block in Vec::from_iter(self.blocks()) {
            self[block].params.retain(|&param| live.contains(param));
        }
    }

    fn live_values(&self, is_pure: impl Fn(InstId, &InstData) -> bool) -> EntitySet<Value> {
        let mut sources = SecondaryMap::<Value, SmallVec<[Value; 4]>>::new();
        sources.resize(self.values().len());
        let mut worklist = Vec::from_iter(self.watches.iter().map(|watch| watch.value));
        worklist.extend(self.references.values().filter_map(|reference| reference.base()));
        for (inst, data) in self.all_insts().map(|inst| (inst, &self[inst])) {
            if is_pure(inst, data) {
                data.written_values().for_each(|result| sources[result].extend(data.read_values()));
            } else {
                worklist.extend(data.operands.iter().filter_map(|operand| operand.value()));
            }
            for edge in &data.edges {
                let passed = self[edge.target].params.iter().zip(&edge.args);
                passed.for_each(|(&param, &arg)| sources[param].push(arg));
            }
        }
        let mut live = EntitySet::with_capacity(self.values().len());
        while let Some(value) = worklist.pop() {
            if live.insert(value) {
                worklist.extend_from_slice(&sources[value]);
            }
        }
        live
    }
}
