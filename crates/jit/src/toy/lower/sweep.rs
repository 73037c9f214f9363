//! Removes what lowering wrote in case it was needed: block parameters for variables that are never
//! read again, and the computations that only feed them.

use cranelift_entity::{EntitySet, SecondaryMap};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{Body, InstId};

/// Removes the block parameters, and those of `removable`, whose values nothing else needs.
pub(super) fn remove_unused(body: &mut Body, removable: &[InstId]) {
    let used = used_values(body, removable);
    for &inst in removable {
        if !body[inst].written_values().any(|value| used.contains(value)) {
            body.remove(inst);
        }
    }
    let blocks: Vec<_> = body.blocks().collect();
    for &block in &blocks {
        let Some(branch) = body.terminator(block) else { continue };
        let mut edges = std::mem::take(&mut body[branch].edges);
        for edge in &mut edges {
            let mut params = body[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| used.contains(param)));
        }
        body[branch].edges = edges;
    }
    for block in blocks {
        body[block].params.retain(|&param| used.contains(param));
    }
}

fn used_values(body: &Body, removable: &[InstId]) -> EntitySet<Value> {
    let mut is_removable = EntitySet::new();
    is_removable.extend(removable.iter().copied());
    let mut sources = SecondaryMap::<Value, Vec<Value>>::new();
    let mut needed = Vec::new();
    for inst in body.all_insts() {
        let data = &body[inst];
        let reads = data.operands.iter().filter(|operand| operand.access().reads());
        let reads = reads.filter_map(|operand| operand.value());
        match data.written_values().next() {
            Some(result) if is_removable.contains(inst) => sources[result].extend(reads),
            _ => needed.extend(reads),
        }
        for edge in &data.edges {
            let passed = body[edge.target].params.iter().zip(&edge.args);
            passed.for_each(|(&param, &arg)| sources[param].push(arg));
        }
    }
    let mut used = EntitySet::new();
    while let Some(value) = needed.pop() {
        if used.insert(value) {
            needed.extend(&sources[value]);
        }
    }
    used
}
