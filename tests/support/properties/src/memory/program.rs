//! Writes `.rir` programs that give the memory passes work, and chances to go wrong.
//!
//! The arguments are three pointers that may overlap, one into `@g`, a table of pointers, a pointer
//! that may be null and whether it is not, two loop bounds, a bias that takes counters to the end of
//! their range, and three flags. The last five come on the stack. No address ever flows into data.

use std::fmt::Write;

use regsplit_testgen::Dice;

/// The size of each global, which has room for any index on both sides of a pointer into it.
pub(super) const OBJECT_BYTES: usize = 2048;
/// How many pointers to data the table holds.
pub(super) const LINKS: usize = 3;
/// A loop that might run away is left when its index passes this.
const MAX_INDEX: usize = 48;

const PROLOGUE: &str = "rir 1
extern @observe
data @g size 2048 align 16
data @h size 2048 align 16
rodata @k size 2048 align 16 = \"the first few bytes are not zero\"
function @f {
  stack0 size 16 align 8
  stack1 size 16 align 8
entry:
  %p0:gpr64, %p1:gpr64, %p2:gpr64, %p3:gpr64, %table:gpr64, %doubtful:gpr64, %valid:gpr64, \
  %low:gpr64, %high:gpr64, %bias:gpr64, %c0:gpr64, %c1:gpr64, %c2:gpr64 = args
  frame_store.8 %low, stack0
  frame_store.8 %high, stack0+8
  frame_store.8 %bias, stack1
  frame_store.8 %c0, stack1+8
  %local:gpr64 = frame_address stack1
  %minus_low = sub_x zr, %low
  %tag:gpr64 = const 0x300000000000000
  %tagged = add_x %p0, %tag
  cmp_x_imm %c1, 0
  %either = csel_x %local, %p0, eq
";

macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        _ = writeln!($writer.text, "{}{line}", if line.ends_with(':') { "" } else { "  " });
    }};
}

/// A place to load from or store to.
#[derive(Clone)]
struct Place {
    base: Base,
    /// A loop's index, and how far it is shifted.
    index: Option<(String, usize)>,
    offset: usize,
    /// 8 for most, and else a size and whether a load extends the sign.
    width: (usize, bool),
}

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Pointer(&'static str),
    /// A pointer that is loaded from the table, perhaps through the table's link to itself.
    Link(usize, bool),
    Global(&'static str),
    Frame(&'static str),
}

struct Writer<'a, 'b> {
    dice: &'a mut Dice<'b>,
    text: String,
    names: usize,
    variables: usize,
    /// The index and the exit of each loop around the current block.
    loops: Vec<(String, String)>,
    /// Places to come back to, so that accesses meet.
    recent: Vec<Place>,
    has_regions: bool,
    /// How many in a hundred statements are calls, barriers and the like.
    rough: usize,
    statements_left: usize,
}

pub(super) fn generate(dice: &mut Dice) -> String {
    let (variables, has_regions, rough) =
        (dice.within(2..=8), dice.chance(30), dice.one_of([0, 3, 15]));
    let (text, statements_left) = (PROLOGUE.into(), dice.within(4..=40));
    let (loops, recent) = Default::default();
    let mut writer = Writer {
        dice,
        text,
        names: 0,
        variables,
        loops,
        recent,
        has_regions,
        rough,
        statements_left,
    };
    (0..variables).for_each(|n| line!(writer, "%v{n}:gpr64 = const {}", 0x1234_5679 * n + 1));
    while writer.statements_left > 0 {
        writer.statement();
    }
    for n in 1..variables {
        line!(writer, "%v0 = add_x_shift %v{n}, %v0, lsl, 1");
    }
    writer.text + "  return %v0\n}\n"
}

impl Writer<'_, '_> {
    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Writes an instruction, and names its result.
    fn op(&mut self, text: impl AsRef<str>) -> String {
        let result = self.fresh("%t");
        line!(self, "{result}:gpr64 = {}", text.as_ref());
        result
    }

    fn variable(&mut self) -> String {
        format!("%v{}", self.dice.below(self.variables))
    }

    fn statements(&mut self, most: usize) {
        (0..self.dice.within(1..=most)).for_each(|_| self.statement());
    }

    fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let can_nest = self.statements_left > 0;
        match self.dice.below(100) {
            _ if self.dice.chance(self.rough) => self.rough_statement(),
            _ if can_nest && self.dice.chance([50, 12, 0][self.loops.len()]) => self.counted_loop(),
            0..40 => {
                let place = self.place();
                let (loaded, variable) = (self.load(&place), self.variable());
                line!(self, "{variable} = add_x_shift {loaded}, {variable}, lsl, 1");
            }
            40..62 => {
                let (place, variable) = (self.place(), self.variable());
                self.store(&place, &variable);
            }
            62..80 => {
                let place = self.place();
                let (loaded, variable) = (self.load(&place), self.variable());
                let sum = self.op(format!("add_x {loaded}, {variable}"));
                self.store(&place, &sum);
            }
            80..83 => {
                let (pointer, slot) = (self.dice.below(3), 8 * self.dice.below(LINKS));
                line!(self, "str_x %p{pointer}, %table, {slot}{}", self.region(2));
            }
            83..86 => self.under(|writer| writer.use_doubtful(), "cbnz_x %valid", false),
            _ if can_nest => {
                let (test, has_else) = (self.test(), self.dice.chance(60));
                self.under(|writer| writer.statements(2), &test, has_else);
            }
            _ => {}
        }
    }

    fn rough_statement(&mut self) {
        let (variable, pointer) = (self.variable(), self.dice.one_of(["%p0", "%p3", "%local"]));
        match (self.dice.below(10), self.loops.last().cloned()) {
            (0 | 1, _) => line!(self, "call @observe({variable}, {pointer})"),
            (2, _) => line!(self, "dmb ish"),
            (3, _) => line!(self, "str_x {variable}, {pointer}, 8 !volatile"),
            (4, _) => self.use_doubtful(),
            (5, _) => line!(self, "frame_store.8 {variable}, incoming+32"),
            (6, _) => self.under(|writer| writer.leave("brk 1"), "cbz_x %valid", false),
            (_, Some((_, exit))) => {
                let test = self.test();
                self.under(|writer| writer.leave(&format!("jump -> {exit}")), &test, false);
            }
            _ => {
                let (moving, loaded) = (self.op(format!("copy {pointer}")), self.fresh("%t"));
                line!(self, "{loaded}:gpr64, {moving} = ldr_x_post {moving}, 8");
                line!(self, "str_x {loaded}, {moving}, 0");
            }
        }
    }

    /// Ends the block, and goes on in one that nothing reaches.
    fn leave(&mut self, terminator: &str) {
        let next = self.fresh("dead");
        line!(self, "{terminator}");
        line!(self, "{next}:");
    }

    fn use_doubtful(&mut self) {
        let variable = self.variable();
        let loaded = self.op("ldr_x %doubtful, 0");
        match self.dice.below(4) {
            0 => {}
            1 => line!(self, "{variable} = eor_x {variable}, {loaded}"),
            _ => {
                line!(self, "{variable} = add_x {variable}, {loaded}");
                line!(self, "str_x {variable}, %doubtful, 0");
            }
        }
    }

    /// A branch without its edges, on an invariant or a varying condition.
    fn test(&mut self) -> String {
        let flag = self.dice.one_of(["%c0", "%c0", "%c1", "%c2"]);
        match self.dice.below(5) {
            0 => format!("tbz_x {}, {}", self.variable(), self.dice.below(8)),
            1 => format!("cbz_x {flag}"),
            2 => format!("cbnz_x {flag}"),
            _ => {
                line!(self, "cmp_x {flag}, %low");
                format!("b_cond {}", self.dice.one_of(["eq", "ne", "lt", "ge", "gt"]))
            }
        }
    }

    fn under(&mut self, mut arm: impl FnMut(&mut Self), test: &str, has_else: bool) {
        let [then, otherwise, join] = ["then", "else", "join"].map(|it| self.fresh(it));
        line!(self, "{test} -> {then}, {}", if has_else { &otherwise } else { &join });
        for label in [then, otherwise].iter().take(1 + usize::from(has_else)) {
            line!(self, "{label}:");
            arm(self);
            line!(self, "jump -> {join}");
        }
        line!(self, "{join}:");
    }

    /// A loop between the bounds, up or down, with its test at the top or at the bottom.
    fn counted_loop(&mut self) {
        let [counter, head, body, latch, exit] =
            ["%i", "head", "body", "latch", "exit"].map(|it| self.fresh(it));
        let (is_down, step, is_biased) =
            (self.dice.chance(25), self.dice.one_of([1, 1, 1, 2, 3]), self.dice.chance(25));
        let mut bounds = [["%low", "%high"], ["%low", "%high"], ["const 0", "const 30"]]
            [self.dice.below(3)]
        .map(|bound| {
            let bound = if bound.starts_with('%') { bound.into() } else { self.op(bound) };
            if is_biased { self.op(format!("add_x {bound}, %bias")) } else { bound }
        });
        bounds.rotate_left(is_down.into());
        let conds = if is_down {
            ["gt", "gt", "ge", "hi", "hs", "ne"]
        } else {
            ["lt", "lt", "le", "lo", "ls", "ne"]
        };
        let (cond, [first, last], tests_first) =
            (self.dice.one_of(conds), bounds, self.dice.chance(40));
        let test = format!("cmp_x {counter}, {last}\n  b_cond {cond} -> {body}, {exit}");
        line!(self, "{counter}:gpr64 = copy {first}");
        line!(self, "jump -> {head}\n{head}:\n  {test}\n{body}:");
        let index = self.op(if is_biased {
            format!("sub_x {counter}, %bias")
        } else {
            format!("copy {counter}")
        });

        self.loops.push((index.clone(), exit.clone()));
        self.statements(5);
        self.loops.pop();
        self.recent.retain(|place| place.index.as_ref().is_none_or(|it| it.0 != index));
        if is_biased || matches!(cond, "ne" | "hi" | "hs") {
            line!(self, "cmp_x_imm {index}, {MAX_INDEX}\n  b_cond hi -> {exit}, {latch}\n{latch}:");
        }
        line!(self, "{counter} = {}_x_imm {counter}, {step}", if is_down { "sub" } else { "add" });
        line!(self, "{}\n{exit}:", if tests_first { format!("jump -> {head}") } else { test });
    }

    fn place(&mut self) -> Place {
        if !self.recent.is_empty() && self.dice.chance(35) {
            let mut place = self.recent
                [self.recent.len() - 1 - self.dice.below(self.recent.len().min(4))]
            .clone();
            if self.dice.chance(25) {
                (place.offset, place.width) = (8 * self.dice.below(2), self.width());
            }
            return place;
        }
        let base = match self.dice.below(20) {
            0..10 => Base::Pointer(self.dice.one_of(["%p0", "%p1", "%p2", "%p3", "%tagged"])),
            10..12 => Base::Link(self.dice.below(LINKS), self.dice.chance(40)),
            12..17 => Base::Global(self.dice.one_of(["g", "g", "h", "h", "k"])),
            17 => Base::Pointer(self.dice.one_of(["%local", "%either"])),
            _ => Base::Frame(self.dice.one_of(["stack0", "stack1"])),
        };
        let is_small = matches!(base, Base::Frame(_) | Base::Pointer("%local" | "%either"));
        let level = self.dice.below(2 * self.loops.len());
        let index = self.loops.get(level).filter(|_| !is_small).map(|it| it.0.clone());
        let index = index.map(|index| (index, self.dice.one_of([3, 3, 3, 0, 0, 4])));
        let place = Place { base, index, offset: 8 * self.dice.below(2), width: self.width() };
        self.recent.push(place.clone());
        place
    }

    fn width(&mut self) -> (usize, bool) {
        if self.dice.chance(15) {
            (self.dice.one_of([1, 2, 4]), self.dice.chance(50))
        } else {
            (8, false)
        }
    }

    fn region(&self, number: u32) -> String {
        if self.has_regions { format!(" !region({number})") } else { String::new() }
    }

    /// Computes the address of a place that is not in the frame. Gives the suffix of the opcode, and
    /// the operands with their marks.
    fn address(&mut self, place: &Place) -> (&'static str, String) {
        let Place { base, ref index, offset, width: (bytes, _) } = *place;
        let mut region = self.region(u32::from(matches!(base, Base::Global("h" | "k"))));
        if base == Base::Global("k") {
            region += self.dice.one_of(["", " !read_only"]);
        }
        let pointer = match base {
            Base::Global(name) if index.is_none() && self.dice.chance(50) => {
                let page = self.op(format!("adrp @{name}+{}", 512 + offset));
                return ("_lo12", format!("{page}, @{name}+{}{region}", 512 + offset));
            }
            Base::Global(name) => self.op(format!("address @{name}+512")),
            Base::Link(slot, is_indirect) => {
                let marks = self.region(2) + self.dice.one_of(["", " !cannot_fault"]);
                let own =
                    is_indirect.then(|| self.op(format!("ldr_x %table, {}{marks}", 8 * LINKS)));
                self.op(format!(
                    "ldr_x {}, {}{marks}",
                    own.as_deref().unwrap_or("%table"),
                    8 * slot
                ))
            }
            Base::Pointer(name) | Base::Frame(name) => name.into(),
        };
        match index {
            Some((index, 3)) if (bytes, offset) == (8, 0) => {
                ("_reg", format!("{pointer}, {index}, 3{region}"))
            }
            // A stride that only a run can tell: 0 to 5 bytes, or as many backwards.
            Some((index, 0)) if offset == 0 => {
                let stride = self.dice.one_of(["%low", "%low", "%minus_low"]);
                let element = self.op(format!("madd_x {index}, {stride}, {pointer}"));
                ("", format!("{element}, 0{region}"))
            }
            Some((index, shift)) => {
                let element = self.op(format!("add_x_shift {pointer}, {index}, lsl, {shift}"));
                ("", format!("{element}, {offset}{region}"))
            }
            None => (
                "",
                format!("{pointer}, {offset}{region}{}", self.dice.one_of(["", " !cannot_fault"])),
            ),
        }
    }

    fn load(&mut self, place: &Place) -> String {
        if let Base::Frame(object) = place.base {
            return self.op(format!("frame_load.{} {object}+{}", place.width.0, place.offset));
        }
        let opcode = match place.width {
            (1, false) => "ldrb",
            (1, true) => "ldrsb_x",
            (2, false) => "ldrh",
            (2, true) => "ldrsh_w",
            (4, false) => "ldr_w",
            (4, true) => "ldrsw",
            _ => "ldr_x",
        };
        let (mode, operands) = self.address(place);
        self.op(format!("{opcode}{mode} {operands}"))
    }

    fn store(&mut self, place: &Place, value: &str) {
        match place.base {
            Base::Frame(object) => {
                line!(self, "frame_store.{} {value}, {object}+{}", place.width.0, place.offset)
            }
            Base::Global("k") => {}
            _ => {
                let opcode = ["strb", "strh", "str_w", "str_x"][place.width.0.ilog2() as usize];
                let (mode, operands) = self.address(place);
                line!(
                    self,
                    "{opcode}{mode} {}, {operands}",
                    if self.dice.chance(5) { "zr" } else { value }
                );
            }
        }
    }
}
