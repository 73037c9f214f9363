//! The search for augmenting paths: depth first, from one source of gain at a time.

use alloc::vec::Vec;

use super::{HalfEdge, MinCut, Missing, NONE, Node, Port};

/// Steps for each node and edge, after which the gains that are left count for nothing. Too low,
/// and long chains of blocks get poor cuts; too high, and they take quadratic time.
const STEPS_PER_ELEMENT: usize = 48;
/// Stands for the end that a step is trying, until the step has seen its node.
const ARRIVED: u32 = u32::MAX - 1;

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
    #[inline]
    fn arrive(node: u32, brought: f32, reached: &mut Vec<u32>) -> Self {
        let rank = reached.len() as u32;
        reached.push(node);
        Self { node, end: ARRIVED, first_end: NONE, rank, brought, left: brought }
    }

    /// Lets the loss of `node` absorb what flow it can, and turns to its first end.
    #[inline]
    fn start(&mut self, node: &mut Node) {
        if node.gain < 0.0 {
            let absorbed = self.at_most(-node.gain);
            node.gain += absorbed;
            self.left -= absorbed;
        }
        (self.end, self.first_end) = (node.first_end, node.first_end);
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

    /// Searches until the answers are known or something is missing. Every chosen node is complete.
    pub(crate) fn advance(&mut self) -> Option<Missing> {
        let Self {
            nodes, ends, root, path, reached, steps, steps_per_element, is_exhausted, ..
        } = self;
        let (nodes, ends) = (&mut nodes[..], &mut ends[..]);
        let limit = steps_per_element.unwrap_or(STEPS_PER_ELEMENT) * (nodes.len() + ends.len() / 2);
        let mut step = match path.pop() {
            Some(step) => step,
            None => next_root(nodes, root, reached)?,
        };
        let missing = 'search: loop {
            if step.end == ARRIVED {
                let node = &mut nodes[step.node as usize];
                if !node.is_complete && node.gain + step.left > 0.0 {
                    node.is_complete = true;
                    break Missing::Edges(step.node);
                }
                step.start(node);
            }
            while step.left > 0.0
                && let Some(&HalfEdge { next, residual, .. }) = ends.get(step.end as usize)
            {
                *steps += 1;
                if residual > 0.0 {
                    let target = ends[step.end as usize ^ 1].node;
                    let Some(node) = nodes.get_mut(target as usize) else {
                        break 'search Missing::Node(Port(step.end ^ 1));
                    };
                    if !node.is_chosen {
                        node.is_chosen = true;
                        path.push(step);
                        step = Step::arrive(target, step.at_most(residual), reached);
                        if *steps >= limit {
                            (step.left, *is_exhausted) = (0.0, true);
                        }
                        continue 'search;
                    }
                }
                step.turn_to(next);
            }
            // Where the gain ran out, nothing is decided: another may come by, and get further.
            if step.left == 0.0 {
                reached
                    .drain(step.rank as usize..)
                    .for_each(|node| nodes[node as usize].is_chosen = false);
            }
            let sent = step.brought - step.left;
            step = match path.pop() {
                Some(mut previous) => {
                    previous.send(sent, nodes, ends);
                    previous
                }
                None => next_root(nodes, root, reached)?,
            };
        };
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
    nodes[index].is_chosen = true;
    reached.clear();
    Some(Step::arrive(index as u32, core::mem::take(&mut nodes[index].gain), reached))
}
