//! Statements that branch.
//!
//! Loops are rotated, so that an iteration takes one branch, and what is placed in the preheader
//! runs only if the body does:
//!
//! ```text
//!            test ──────────────┐
//!            preheader          │
//!     ┌────> header, body       │
//!     └───── latch: test        │
//!            exit <─────────────┘
//! ```

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Cond, GPR64};
use regsplit_machine_ir::editable::BlockId;

use super::Lowering;
use super::arithmetic::Term;
use super::labels::Label;
use crate::ast::BinaryOp;
use crate::typed::{Block, Expr, Local, Scalar};

/// A `match` with fewer cases compares one by one, which is then no slower than a jump table.
const MIN_TABLE_CASES: usize = 4;
/// The most table entries for each case. Sparser tables would be mostly the default.
const MAX_ENTRIES_PER_CASE: u64 = 8;

/// Where `continue` and `break` lead.
#[derive(Clone, Copy)]
pub(super) struct LoopLabels {
    pub(super) latch: Label,
    pub(super) exit: Label,
}

impl<'a> Lowering<'a> {
    pub(super) fn if_stmt(
        &mut self,
        assigned: &'a [Local],
        arms: &'a [(Expr, Block)],
        otherwise: &'a Block,
    ) {
        let end = self.label(assigned);
        let mut is_reached = true;
        // Only the first condition is sure to be evaluated.
        for (position, (condition, body)) in arms.iter().enumerate() {
            let is_last = position + 1 == arms.len() && otherwise.is_empty();
            let then = self.label(assigned);
            let next = if is_last { end } else { self.label(assigned) };
            self.branch(condition, then, next);
            if position == 0 {
                self.pure.open_scope();
            }
            self.arm(then, body, end);
            is_reached = !is_last && self.bind(next);
            if !is_reached {
                break;
            }
        }
        if is_reached {
            self.block(otherwise);
            self.jump(end);
        }
        self.pure.close_scope();
        self.bind(end);
    }

    fn arm(&mut self, start: Label, body: &'a Block, end: Label) {
        if self.bind(start) {
            self.block(body);
            self.jump(end);
        }
    }

    pub(super) fn match_stmt(
        &mut self,
        assigned: &'a [Local],
        subject: &Expr,
        arms: &'a [(Vec<i64>, Block)],
        otherwise: &'a Block,
    ) {
        let subject = self.expr(subject);
        let (default, end) = (self.label(assigned), self.label(assigned));
        let starts: Vec<_> = arms.iter().map(|_| self.label(assigned)).collect();
        let cases = arms.iter().zip(&starts);
        let cases = cases.flat_map(|((cases, _), &start)| cases.iter().map(move |&n| (n, start)));
        self.pure.open_scope();
        self.dispatch(subject, cases.collect(), default);
        self.pure.close_scope();
        for ((_, body), start) in arms.iter().zip(starts) {
            self.arm(start, body, end);
        }
        self.arm(default, otherwise, end);
        self.bind(end);
    }

    fn dispatch(&mut self, subject: Value, mut cases: Vec<(i64, Label)>, default: Label) {
        cases.sort_unstable_by_key(|&(case, _)| case);
        if let [(low, _), .., (high, _)] = cases[..]
            && cases.len() >= MIN_TABLE_CASES
            && high.abs_diff(low) < MAX_ENTRIES_PER_CASE * cases.len() as u64
        {
            // A few entries more save the subtraction.
            let low = if (0..MIN_TABLE_CASES as i64).contains(&low) { 0 } else { low };
            let mut table = vec![default; high.abs_diff(low) as usize + 1];
            cases.iter().for_each(|&(case, start)| table[case.abs_diff(low) as usize] = start);
            let index = self.combine(BinaryOp::Sub, Scalar::Int, subject.into(), low.into());
            return self.jump_table(index, table, default);
        }
        for (case, start) in cases {
            let next = self.label(&[]);
            self.branch_on_integers(Cond::Eq, Scalar::Int, subject, case.into(), [start, next]);
            self.bind(next);
        }
        self.jump(default);
    }

    fn jump_table(&mut self, index: Value, mut table: Vec<Label>, default: Label) {
        let blocks: Vec<_> = table.iter().map(|&label| self.block_of(label)).collect();
        let range_check = self.b.current_block();
        self.b.switch(index, blocks, self.block_of(default));
        self.arrive(range_check, default);
        table.sort_unstable_by_key(|label| label.as_u32());
        table.dedup();
        table.into_iter().for_each(|label| self.arrive(self.b.current_block(), label));
    }
}

/// Loops.
impl<'a> Lowering<'a> {
    pub(super) fn innermost_loop(&self) -> LoopLabels {
        *self.loops.last().expect("`break` and `continue` are inside a loop")
    }

    pub(super) fn while_stmt(&mut self, assigned: &'a [Local], condition: &Expr, body: &'a Block) {
        let [preheader, again, exit] = [(); 3].map(|()| self.label(assigned));
        self.branch(condition, preheader, exit);
        if self.bind(preheader) {
            let (header, _) = self.open_loop(assigned, None);
            if self.loop_body(assigned, body, exit) {
                self.branch(condition, again, exit);
                self.close_loop(again, header, None);
            }
            self.pure.close_loop();
        }
        self.bind(exit);
    }

    pub(super) fn for_stmt(
        &mut self,
        assigned: &'a [Local],
        counter: Local,
        [start, end]: [&Expr; 2],
        body: &'a Block,
    ) {
        let [preheader, again, exit] = [(); 3].map(|()| self.label(assigned));
        let (start, end) = (self.term(start), self.term(end));
        let end =
            if let Term::Const(_) = end { end } else { self.value_of(Scalar::Int, end).into() };
        match (start, end) {
            (Term::Const(start), Term::Const(end)) => {
                self.jump(if (start as i64) < end as i64 { preheader } else { exit });
            }
            _ => self.branch_on_terms(Cond::Lt, Scalar::Int, [start, end], [preheader, exit]),
        }
        if self.bind(preheader) {
            let first = match start {
                Term::Const(bits) => self.b.i64(bits as i64),
                _ => self.value_of(Scalar::Int, start),
            };
            let (header, count) = self.open_loop(assigned, Some(first));
            let count = count.expect("the loop has a counter");
            self.set(counter, count);
            if self.loop_body(assigned, body, exit) {
                // Sharing an `i + 1` of the body would keep it live beside `i`.
                let next = self.increment(count);
                self.branch_on_integers(Cond::Lt, Scalar::Int, next, end, [again, exit]);
                self.close_loop(again, header, Some(next));
            }
            self.pure.close_loop();
        }
        self.bind(exit);
    }

    /// Ends the preheader and enters the header, whose parameters are the variables and a counter.
    fn open_loop(&mut self, assigned: &[Local], first: Option<Value>) -> (BlockId, Option<Value>) {
        let header = self.b.block();
        let mut args = self.values_of(assigned);
        args.extend(first);
        let preheader = self.b.current_block();
        self.b.jump(header.with(&args));
        self.pure.open_loop(self.b.body(), preheader);
        self.b.enter(header);
        for (&local, arg) in assigned.iter().zip(args) {
            let class = self.b.body().class(arg);
            let param = self.b.add_param(header, class);
            self.set(local, param);
        }
        (header, first.map(|_| self.b.add_param(header, GPR64)))
    }

    /// Lowers `body` and goes on in the latch, if that can be reached.
    fn loop_body(&mut self, assigned: &'a [Local], body: &'a Block, exit: Label) -> bool {
        let latch = self.label(assigned);
        self.loops.push(LoopLabels { latch, exit });
        self.block(body);
        self.loops.pop();
        self.jump(latch);
        self.bind(latch)
    }
}
