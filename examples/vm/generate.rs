//! Seeded programs that end, and whose types change often enough to break the JIT's guesses.

const FIELDS: [&str; 4] = ["a", "b", "c", "next"];
/// Numbers at which sums and products overflow.
const LARGE: [u64; 4] = [(1 << 62) - 1, 1 << 61, 1 << 31, 3_000_000_007];

/// What a variable or an expression mostly is.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    Object,
}

struct Writer {
    state: u64,
    /// The parameters of each function so far, after `depth`.
    functions: Vec<Vec<Kind>>,
    /// The variables in scope, by number.
    variables: Vec<Kind>,
    /// How many loops are around.
    loops: usize,
    /// How many more calls the current function may make.
    calls_left: usize,
    /// How many in a hundred expressions are of the wrong kind.
    surprises: usize,
}

pub(crate) fn program(seed: u64) -> String {
    let (functions, variables) = Default::default();
    let mut writer =
        Writer { state: seed, functions, variables, loops: 0, calls_left: 0, surprises: 0 };
    writer.surprises = [0, 2, 5, 15][writer.below(4)];
    let mut text = String::new();
    for id in 0..1 + writer.below(3) {
        text += &writer.function(id);
    }
    (writer.variables, writer.loops, writer.calls_left) = (Vec::new(), 1, 0);
    let variables = writer.declare(Kind::Number) + &writer.declare(Kind::Object);
    let calls =
        (0..writer.functions.len()).map(|id| format!("v0 = {}; print v0;\n", writer.call(id, 2)));
    let calls = String::from_iter(calls);
    text + &format!(
        "fn main() {{ var depth = 2;\n{variables}var i = 0; while i < 4 {{\n{calls}print v1; i = i + 1; }} }}\n"
    )
}

impl Writer {
    /// SplitMix64.
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn kind(&mut self) -> Kind {
        [Kind::Number, Kind::Object][self.below(2)]
    }

    /// Each call passes a smaller `depth`, so recursion ends.
    fn function(&mut self, id: usize) -> String {
        self.variables = (0..self.below(4)).map(|_| self.kind()).collect();
        self.functions.push(self.variables.clone());
        self.calls_left = 2;
        let params =
            String::from_iter((0..self.variables.len()).map(|index| format!(", v{index}")));
        let mut text = format!("fn f{id}(depth{params}) {{\nif depth < 0 {{ return 1; }}\n");
        let most = [3, 12][self.below(2)];
        for _ in 0..1 + self.below(most) {
            let kind = self.kind();
            text += &self.declare(kind);
        }
        text += &self.statements(6, 2);
        // This keeps every variable alive to the end, and shows it.
        let all = (0..self.variables.len()).map(|index| format!("print v{index}; "));
        format!(
            "{text}{}return {};\n}}\n",
            String::from_iter(all),
            self.expression(Kind::Number, 2)
        )
    }

    fn declare(&mut self, kind: Kind) -> String {
        let text = format!("var v{} = {};\n", self.variables.len(), self.expression(kind, 2));
        self.variables.push(kind);
        text
    }

    fn statements(&mut self, most: usize, depth: usize) -> String {
        (0..1 + self.below(most)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 7 } else { 11 }) {
            0..3 => {
                let index = self.below(self.variables.len());
                format!("v{index} = {};\n", self.expression(self.variables[index], 2))
            }
            3..6 => {
                let kind = self.kind();
                format!("{} = {};\n", self.field(kind, 1), self.expression(kind, 2))
            }
            6 => format!("print {};\n", self.expression(Kind::Number, 2)),
            7 | 8 => {
                let condition =
                    self.expression(Kind::Number, 1) + " < " + &self.expression(Kind::Number, 1);
                let otherwise = match self.below(4) {
                    0 => format!("return {};\n", self.expression(Kind::Number, 1)),
                    _ => self.statements(2, depth - 1),
                };
                format!(
                    "if {condition} {{\n{}}} else {{\n{otherwise}}}\n",
                    self.statements(2, depth - 1)
                )
            }
            _ => {
                let (i, rounds) = (format!("i{depth}"), self.below(5));
                self.loops += 1;
                let body = self.statements(3, depth - 1);
                self.loops -= 1;
                format!("var {i} = 0; while {i} < {rounds} {{\n{body}{i} = {i} + 1; }}\n")
            }
        }
    }

    fn field(&mut self, kind: Kind, depth: usize) -> String {
        let field = if kind == Kind::Object { "next" } else { FIELDS[self.below(3)] };
        format!("{}.{field}", self.expression(Kind::Object, depth))
    }

    fn call(&mut self, id: usize, depth: usize) -> String {
        let params = self.functions[id].clone();
        let args = params.into_iter().map(|kind| format!(", {}", self.expression(kind, depth - 1)));
        format!("f{id}(depth - 1{})", String::from_iter(args))
    }

    fn expression(&mut self, kind: Kind, depth: usize) -> String {
        if self.below(100) < self.surprises {
            let other = self.kind();
            return if self.below(3) == 0 { "nil".into() } else { self.expression(other, depth) };
        }
        let variables =
            Vec::from_iter((0..self.variables.len()).filter(|&it| self.variables[it] == kind));
        match (kind, self.below(if depth == 0 { 5 } else { 12 })) {
            (_, 0..=3) if !variables.is_empty() => {
                format!("v{}", variables[self.below(variables.len())])
            }
            (Kind::Number, 0..5) if self.below(8) == 0 => {
                LARGE[self.below(LARGE.len())].to_string()
            }
            (Kind::Number, 0..5) => self.below(10).to_string(),
            (_, 5 | 6) => self.field(kind, depth - 1),
            (Kind::Number, 7) if self.calls_left > 0 && self.loops < 2 => {
                self.calls_left -= 1;
                let id = self.below(self.functions.len());
                self.call(id, depth)
            }
            (Kind::Number, _) => {
                let operator = ["+", "+", "-", "-", "*", "*", "<", "=="][self.below(8)];
                let [a, b] = [(); 2].map(|()| self.expression(kind, depth - 1));
                format!("({a} {operator} {b})")
            }
            (Kind::Object, _) => self.object(depth),
        }
    }

    /// Most objects have every field, though at different offsets.
    fn object(&mut self, depth: usize) -> String {
        let (first, count) =
            (self.below(FIELDS.len()), FIELDS.len() - usize::from(self.below(8) == 0));
        let fields = FIELDS.iter().cycle().skip(first).take(count).map(|&field| match field {
            "next" if depth == 0 => "next: nil".into(),
            "next" => format!("next: {}", self.expression(Kind::Object, depth - 1)),
            _ => format!("{field}: {}", self.expression(Kind::Number, 0)),
        });
        format!("[{}]", Vec::from_iter(fields).join(", "))
    }
}
