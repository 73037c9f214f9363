//! The search for augmenting paths: depth first, from one source of gain at a time.

use super::{HalfEdge, LOOSE, MinCut, NONE, Port};

/// Steps for each node and edge, after which the gains that are left count for nothing. Too low,
/// and long chains of blocks get poor cuts; too high, and they take quadratic time.
const STEPS_PER_ELEMENT: usize = 48;

/// A node on the path of the search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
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
    #[inline(always)]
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

    /// Finds the answers for a graph that is all there.
    pub(crate) fn solve(&mut self) {
        self.solve_growing(|_, _, _| unreachable!("the graph is incomplete"));
    }

    /// Finds the answers. Where the search comes to a loose end, it calls `grow` with that and its
    /// label. That attaches it, to a node that has all of its edges or is forced.
    #[inline(always)]
    pub(crate) fn solve_growing(&mut self, mut grow: impl FnMut(&mut Self, Port, u32)) {
        for root in 0..self.nodes.len() {
            let node = &mut self.nodes[root];
            if node.gain > 0.0 && (!node.is_chosen || node.gain == f32::INFINITY) {
                let gain = core::mem::take(&mut node.gain);
                self.reached.clear();
                self.augment(root as u32, gain, &mut grow);
            }
        }
    }

    /// Sends as much of `gain` from `root` to the sink as it can. What the rest reaches is chosen.
    #[inline(always)]
    fn augment(&mut self, root: u32, gain: f32, grow: &mut impl FnMut(&mut Self, Port, u32)) {
        let (mut step, mut steps_left) = (self.arrive(root, gain), self.step_limit() - self.steps);
        loop {
            while step.left > 0.0
                && let Some(&HalfEdge { next, residual, target }) = self.ends.get(step.end as usize)
            {
                steps_left -= 1;
                if residual > 0.0 {
                    let Some(node) = self.nodes.get(target as usize) else {
                        steps_left -= self.step_limit();
                        grow(self, Port(step.end ^ 1), target - LOOSE);
                        steps_left += self.step_limit() + 1;
                        continue;
                    };
                    if !node.is_chosen {
                        self.path.push(step);
                        step = self.arrive(target, lesser(step.left, residual));
                        if steps_left <= 0 {
                            (step.left, self.is_exhausted) = (0.0, true);
                        }
                        continue;
                    }
                }
                step.turn_to(next);
            }
            // Where the gain ran out, nothing is decided: another may come by, and get further.
            if step.left == 0.0 {
                while self.reached.len() > step.rank as usize
                    && let Some(node) = self.reached.pop()
                {
                    self.nodes[node as usize].is_chosen = false;
                }
            }
            let sent = step.brought - step.left;
            let Some(previous) = self.path.pop() else { break };
            step = previous;
            self.send(&mut step, sent);
        }
        self.steps = self.step_limit() - steps_left;
    }

    #[inline(always)]
    fn step_limit(&self) -> isize {
        let elements = self.nodes.len() + self.ends.len() / 2;
        (self.steps_per_element.unwrap_or(STEPS_PER_ELEMENT) * elements) as isize
    }

    /// Enters a node, whose loss absorbs what flow it can.
    #[inline(always)]
    fn arrive(&mut self, index: u32, brought: f32) -> Step {
        let node = &mut self.nodes[index as usize];
        let absorbed = lesser(brought, -lesser(node.gain, 0.0));
        (node.gain, node.is_chosen) = (node.gain + absorbed, true);
        let (first_end, rank) = (node.first_end, self.reached.len() as u32);
        self.reached.push(index);
        Step { end: first_end, first_end, rank, brought, left: brought - absorbed }
    }

    /// Notes what went through the end at hand, and turns to the next.
    #[inline(always)]
    fn send(&mut self, step: &mut Step, sent: f32) {
        let back = &mut self.ends[step.end as usize ^ 1];
        back.residual += sent;
        step.left -= sent;
        if step.left == 0.0 {
            self.nodes[back.target as usize].first_end = step.end;
        }
        let forth = &mut self.ends[step.end as usize];
        forth.residual -= sent;
        step.turn_to(forth.next);
    }
}

/// The minimum of two numbers, without the care for NaN that makes `f32::min` slow.
#[inline(always)]
pub(crate) fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}
