//! Generates functions whose paths need different parts of the frame.
//!
//! Each decision takes the next bit of the argument, and all that is computed goes into one sum. Both
//! are in memory, so nothing lives in a register but where a statement says so.

use regsplit_testgen::Dice;

const MAX_DEPTH: usize = 3;

/// A module whose `@f(bits, n)` runs the `n`th of `count` generated functions, and gives the sum. Those
/// lie from `@f` up to `@end`. A side exit calls `@add_one`.
pub(crate) fn module(dice: &mut Dice, count: usize, has_guards: bool) -> String {
    let cases = Vec::from_iter((0..count).map(|n| format!("case{n}"))).join(", ");
    let mut text = format!(
        "extern @add_one
        data @state size 16
        export function @f {{
            %bits:gpr64, %n:gpr64 = args
            %p:gpr64 = address @state
            %zero:gpr64 = const 0
            stp_x %bits, %zero, %p, 0
            switch %n -> {cases}\n"
    );
    for n in 0..count {
        let args = ["%bits"; 9].join(", ");
        text += &format!("case{n}:\n%r{n}:gpr64 = call @g{n}({args})\njump -> done\n");
    }
    text += "done:\n%sum = ldr_x %p, 8\nreturn %sum\n}\n";
    for n in 0..count {
        let mut writer = Writer { dice, text: String::new(), names: 0, has_guards };
        let size = writer.dice.one_of([16, 16, 16, 608, 3200, 20_000]);
        let convention =
            writer.dice.one_of(["", "", "", "", "callee_saved x9-x15, x19-x30, v8-v31"]);
        writer.statements(0);
        let body = writer.text;
        text += &format!(
            "function @g{n} {{\n{convention}\nincoming 16\nstack0 size {size} align 16\n{body}return\n}}\n"
        );
    }
    if text.contains("@stub") {
        text += "function @stub {\nexit_stub @add_one\n}\n";
    }
    text + "export function @end {\nreturn\n}"
}

struct Writer<'a, 'd> {
    dice: &'a mut Dice<'d>,
    text: String,
    names: usize,
    has_guards: bool,
}

impl Writer<'_, '_> {
    fn line(&mut self, line: String) {
        self.text += &(line + "\n");
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn define(&mut self, op: &str) -> String {
        let value = self.name("%v");
        self.line(format!("{value}:gpr64 = {op}"));
        value
    }

    /// A value whose lowest bits are the next `count` of the argument.
    fn take_bits(&mut self, count: usize) -> String {
        let state = self.define("address @state");
        let bits = self.define(&format!("ldr_x {state}, 0"));
        let rest = self.define(&format!("lsr_x_imm {bits}, {count}"));
        self.line(format!("str_x {rest}, {state}, 0"));
        bits
    }

    fn add_to_sum(&mut self, value: &str) {
        let state = self.define("address @state");
        let old = self.define(&format!("ldr_x {state}, 8"));
        let new = self.define(&format!("add_x_shift {value}, {old}, lsl, 1"));
        self.line(format!("str_x {new}, {state}, 8"));
    }

    fn number(&mut self) -> String {
        let number = self.dice.within(1..=60_000);
        self.define(&format!("movz_x {number}, 0"))
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.dice.within(usize::from(depth == 0)..=2) {
            match self.dice.below(if depth < MAX_DEPTH { 13 } else { 7 }) {
                _ if depth == 0 && self.dice.chance(70) => self.choice(depth),
                0..=4 => self.holding(depth),
                5 => {
                    let argument = self.define("frame_load.8 incoming !volatile");
                    self.add_to_sum(&argument);
                }
                6 => self.side_exit_or_call(),
                7 => self.repeat(depth),
                _ => self.choice(depth),
            }
        }
    }

    fn side_exit_or_call(&mut self) {
        if self.dice.chance(50) {
            let number = self.number();
            let more = self.define(&format!("call @add_one({number})"));
            return self.add_to_sum(&more);
        }
        let kind = if self.has_guards { self.dice.one_of(["poll", "guard"]) } else { "poll" };
        let bits = self.take_bits(1);
        self.line(format!("{kind} tbnz_x {bits}, 0 !tag(1) !exit(@stub) !state({bits})"));
    }

    /// Keeps a number somewhere during some statements.
    fn holding(&mut self, depth: usize) {
        let number = self.number();
        let (keep, fetch) = match self.dice.below(7) {
            0..=2 => {
                let reg = self.dice.within(19..=26);
                (format!("x{reg} = mov_x {number}"), format!("mov_x x{reg}"))
            }
            3 => {
                let reg = self.dice.within(8..=11);
                (format!("v{reg} = fmov_d_x {number}"), format!("fmov_x_d v{reg}"))
            }
            4 => (format!("frame_store.8 {number}, stack0"), "frame_load.8 stack0".into()),
            5 => {
                let pointer = self.define("frame_address stack0+8");
                let opaque = self.define(&format!("add_x_imm {pointer}, 0"));
                (format!("str_x {number}, {opaque}, 0"), format!("ldr_x {opaque}, 0"))
            }
            _ => (String::new(), format!("add_x {number}, {number}")),
        };
        self.line(keep);
        if depth < MAX_DEPTH {
            self.statements(depth + 1);
        }
        let fetched = self.define(&fetch);
        self.add_to_sum(&fetched);
    }

    fn repeat(&mut self, depth: usize) {
        let (head, done) = (self.name("head"), self.name("done"));
        self.line(format!("jump -> {head}\n{head}:"));
        self.statements(depth + 1);
        let bits = self.take_bits(1);
        self.line(format!("tbnz_x {bits}, 0 -> {head}, {done}\n{done}:"));
    }

    /// A branch or a jump table, one way of which goes straight to the join.
    fn choice(&mut self, depth: usize) {
        let (join, count) = (self.name("join"), self.dice.one_of([1, 1, 1, 3]));
        let arms = Vec::from_iter((0..count).map(|_| self.name("arm")));
        let bits = self.take_bits(if count == 1 { 1 } else { 2 });
        let branch = match count {
            1 => format!("tbnz_x {bits}, 0"),
            _ => format!("switch {}", self.define(&format!("and_x_imm {bits}, 3"))),
        };
        self.line(format!("{branch} -> {}, {join}", arms.join(", ")));
        for arm in arms {
            let mark = self.dice.one_of(["", "", "", "!cold"]);
            self.line(format!("{arm}: {mark}"));
            self.statements(depth + 1);
            let end =
                if self.dice.chance(25) { "return".into() } else { format!("jump -> {join}") };
            self.line(end);
        }
        self.line(format!("{join}:"));
    }
}
