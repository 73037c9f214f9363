//! Copy propagation, through block parameters too.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{BlockId, Body, Edge, Op};

use super::origins::Origins;
use crate::Flow;

/// How often parameters are looked at. Each round sees through one more level of nested loops
/// that pass a value around unchanged; a parameter that is missed only hides an invariant.
const ROUNDS: usize = 6;

/// Values that are other names for earlier ones.
#[derive(Default)]
struct Synonyms(SecondaryMap<Value, PackedOption<Value>>);

impl Synonyms {
    fn resolve(&self, mut value: Value) -> Value {
        while let Some(earlier) = self.0[value].expand() {
            value = earlier;
        }
        value
    }
}

/// The edges into each block that has parameters.
fn edges_into(body: &Body) -> SecondaryMap<BlockId, Vec<&Edge>> {
    let mut edges = SecondaryMap::<BlockId, Vec<&Edge>>::new();
    let all = body.blocks().flat_map(|block| body.edges(block));
    all.filter(|edge| !edge.args.is_empty()).for_each(|edge| edges[edge.target].push(edge));
    edges
}

/// Makes the readers of a copy, or of a parameter that always gets one value, read that value.
pub(super) fn forward_copies(body: &mut Body, flow: &Flow, origins: &Origins) {
    let synonyms = find_synonyms(body, flow, origins);
    for inst in Vec::from_iter(body.all_insts()) {
        let data = &mut body[inst];
        if data.read_values().any(|value| synonyms.0[value].is_some()) {
            let written: Vec<_> = data.written_values().collect();
            data.map_values(|it| if written.contains(&it) { it } else { synonyms.resolve(it) });
            // The promise was made for where the old operands are defined.
            data.memory.cannot_fault = false;
        }
    }
}

fn find_synonyms(body: &Body, flow: &Flow, origins: &Origins) -> Synonyms {
    let (mut synonyms, edges) = (Synonyms::default(), edges_into(body));
    let can_stand_for = |earlier: Value, value: Value| {
        origins.is_stable(earlier)
            && origins.is_stable(value)
            && body.class(earlier) == body.class(value)
    };
    for data in flow.preorder().flat_map(|block| body.insts(block)).map(|inst| &body[inst]) {
        if let (Op::Copy, [to, from]) = (&data.op, &data.operands[..])
            && let Some((to, from)) = to.value().zip(from.value())
            && can_stand_for(from, to)
        {
            synonyms.0[to] = synonyms.resolve(from).into();
        }
    }
    for _ in 0..ROUNDS {
        let mut has_found = false;
        for block in flow.preorder() {
            for (position, &param) in body[block].params.iter().enumerate() {
                let args = edges[block].iter().map(|edge| synonyms.resolve(edge.args[position]));
                let mut others = args.filter(|&arg| arg != param);
                let only = others.next().filter(|&first| others.all(|arg| arg == first));
                if synonyms.0[param].is_none() && only.is_some_and(|it| can_stand_for(it, param)) {
                    (synonyms.0[param], has_found) = (only.into(), true);
                }
            }
        }
        if !has_found {
            break;
        }
    }
    synonyms
}
