//! Functions that both compilers are given: loops of integer arithmetic, accesses and short branches.

/// How many variables a function has. Each starts as its argument plus its own number.
pub const VARIABLES: usize = 12;
/// How many words its array has.
pub const WORDS: usize = 64;
/// How often each loop runs.
pub const ROUNDS: i64 = 3;

#[derive(Clone, Copy)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Xor,
}

/// The numbers are those of variables. Each step reads what it overwrites, so no code is dead.
#[derive(Clone, Copy)]
pub enum Step {
    Binary {
        op: Binary,
        to: usize,
        a: usize,
    },
    AddConstant {
        to: usize,
        constant: i64,
    },
    AddLoaded {
        to: usize,
        offset: i32,
    },
    Store {
        from: usize,
        offset: i32,
    },
    /// `if a < b { to += a }`
    AddIfLess {
        to: usize,
        a: usize,
        b: usize,
    },
}

/// `fn(array, seed) -> i64`, which runs each list in a loop and returns the sum of its variables.
pub type Workload = Vec<Vec<Step>>;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub trait Backend {
    /// Builds the function in SSA form, compiles it and makes it callable. Gives its AArch64 code.
    fn compile(&mut self, workload: &Workload) -> Result<&[u8]>;
}

/// A function of `loops` loops with `steps` steps each.
pub fn generate(seed: u64, loops: usize, steps: usize) -> Workload {
    let mut state = seed;
    let mut below = move |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut step = || {
        let [to, a, b] = [(); 3].map(|()| below(VARIABLES));
        let offset = 8 * below(WORDS) as i32;
        match below(10) {
            op @ 0..4 => {
                Step::Binary { op: [Binary::Add, Binary::Sub, Binary::Mul, Binary::Xor][op], to, a }
            }
            4 => Step::AddConstant { to, constant: below(4096) as i64 },
            5 | 6 => Step::AddLoaded { to, offset },
            7 | 8 => Step::Store { from: a, offset },
            _ => Step::AddIfLess { to, a, b },
        }
    };
    (0..loops).map(|_| (0..steps).map(|_| step()).collect()).collect()
}
