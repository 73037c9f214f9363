//! The search for augmenting paths: depth first, from one source of gain at a time.

use alloc::vec::Vec;

use super::{HalfEdge, MinCut, NONE, Node, Port};

/// Steps for each node and edge, after which the gains that are left count for nothing. Too low,
/// and long chains of blocks get poor cuts; too high, and they take quadratic time.
const STEPS_PER_ELEMENT: usize = 48;

/// A node on the path of the search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    node: u32,
    /// The end that is being tried.
    end: u32,
    /// The end that was tried first.
    first_end: u32,
    /// The node's position in [`MinCut::reached`].
    rank: u32,
    /// The flow that came here, and how much of it has not reached the sink yet.
    brought: f32,
    left: f32,
}

impl Step {
    /// Enters `node`, whose loss absorbs what flow it can.
    #[inline]
    fn arrive(index: u32, node: &mut Node, brought: f32, reached: &mut Vec<u32>) -> Self {
        let rank = reached.len() as u32;
        reached.push(index);
        node.is_chosen = true;
        let mut step = Self {
            node: index,
            end: node.first_end,
            first_end: node.first_end,
            rank,
            brought,
            left: brought,
        };
        if node.gain < 0.0 {
            let absorbed = step.at_most(-node.gain);
            node.gain += absorbed;
            step.left -= absorbed;
        }
        step
    }

    #[inline]
    fn at_most(&self, residual: f32) -> f32 {
        if self.left < residual { self.left } else { residual }
    }

    /// Notes what went through the end at hand, and turns to the next.
    #[inline]
    fn send(&mut self, sent: f32, nodes: &mut [Node], ends: &mut [HalfEdge]) {
        ends[self.end as usize].residual -= sent;
        ends[self.end as usize ^ 1].residual += sent;
        self.left -= sent;
        if self.left == 0.0 {
            nodes[self.node as usize].first_end = self.end;
        }
        self.turn_to(ends[self.end as usize].next);
    }

    #[inline]
    fn turn_to(&mut self, next: u32) {
        self.end = if next == self.first_end { NONE } else { next };
    }
}

impl MinCut {
    /// Scales the budget of every cut from now on, and forgets the exhaustions so far.
    pub(crate) fn set_budget_percent(&mut self, percent: u16) {
        self.steps_per_element = Some(STEPS_PER_ELEMENT * usize::from(percent) / 100);
        self.take_exhaustions();
    }

    /// How many cuts since the last call ran out of steps, and so may not be minimal.
    pub(crate) fn take_exhaustions(&mut self) -> u64 {
        core::mem::take(&mut self.exhaustions) + u64::from(core::mem::take(&mut self.is_exhausted))
    }

    /// Searches until the answers are known, or until it comes to a loose end. The caller then adds
    /// the node there with all of its edges, and calls this again.
    pub(crate) fn advance(&mut self) -> Option<Port> {
        let Self {
            nodes, ends, root, path, reached, steps, steps_per_element, is_exhausted, ..
        } = self;
        let (nodes, ends) = (&mut nodes[..], &mut ends[..]);
        let limit = steps_per_element.unwrap_or(STEPS_PER_ELEMENT) * (nodes.len() + ends.len() / 2);
        let mut taken = *steps;
        let mut step = match path.pop() {
            Some(step) => step,
            None => next_root(nodes, root, reached)?,
        };
        let missing = 'search: loop {
            while step.left > 0.0
                && let Some(&HalfEdge { next, residual, .. }) = ends.get(step.end as usize)
            {
                taken += 1;
                if residual > 0.0 {
                    let target = ends[step.end as usize ^ 1].node;
                    let Some(node) = nodes.get_mut(target as usize) else {
                        break 'search Port(step.end ^ 1);
                    };
                    if !node.is_chosen {
                        path.push(step);
                        step = Step::arrive(target, node, step.at_most(residual), reached);
                        if taken >= limit {
                            (step.left, *is_exhausted) = (0.0, true);
                        }
                        continue 'search;
                    }
                }
                step.turn_to(next);
            }
            // Where the gain ran out, nothing is decided: another may come by, and get further.
            if step.left == 0.0 {
                for &node in &reached[step.rank as usize..] {
                    nodes[node as usize].is_chosen = false;
                }
                reached.truncate(step.rank as usize);
            }
            let sent = step.brought - step.left;
            step = match path.pop() {
                Some(mut previous) => {
                    previous.send(sent, nodes, ends);
                    previous
                }
                None => {
                    *steps = taken;
                    next_root(nodes, root, reached)?
                }
            };
        };
        *steps = taken;
        path.push(step);
        Some(missing)
    }
}

/// Takes the gain of the next node from `root` on that has any.
#[inline]
fn next_root(nodes: &mut [Node], root: &mut usize, reached: &mut Vec<u32>) -> Option<Step> {
    let is_root = |node: &Node| node.gain > 0.0 && (!node.is_chosen || node.gain == f32::INFINITY);
    let index = *root + nodes[*root..].iter().position(is_root)?;
    *root = index + 1;
    reached.clear();
    let gain = core::mem::take(&mut nodes[index].gain);
    Some(Step::arrive(index as u32, &mut nodes[index], gain, reached))
}
