// Rust: generics, trait objects, enums, wide integers, formatting and checked arithmetic.
// has: BLR
// has: UMULHrr
use std::collections::BTreeMap;
use std::hint::black_box;

enum Expr {
    Number(i64),
    Negate(Box<Expr>),
    Binary(Box<Expr>, fn(i64, i64) -> Option<i64>, Box<Expr>),
}

fn next(state: &mut u128) -> u64 {
    *state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
    (*state >> 64) as u64
}

fn grow(state: &mut u128, depth: u32) -> Box<Expr> {
    let operators = [i64::checked_add, i64::checked_mul, i64::checked_sub];
    Box::new(match next(state) % 8 {
        _ if depth == 0 => Expr::Number((next(state) % 7) as i64),
        0 => Expr::Negate(grow(state, depth - 1)),
        n => Expr::Binary(grow(state, depth - 1), operators[n as usize % 3], grow(state, depth - 1)),
    })
}

fn evaluate(expr: &Expr) -> Option<i64> {
    match expr {
        Expr::Number(number) => Some(*number),
        Expr::Negate(inner) => evaluate(inner)?.checked_neg(),
        Expr::Binary(left, operator, right) => operator(evaluate(left)?, evaluate(right)?),
    }
}

fn main() {
    let mut state = black_box(1);
    println!("{:?}", evaluate(&grow(&mut state, 6)));
    let mut numbers: Vec<u64> = (0..500).map(|_| next(&mut state) % 1000).collect();
    numbers.sort_unstable();
    let mut groups = BTreeMap::<u64, f64>::new();
    let weights: [Box<dyn Fn(u64) -> f64>; 2] = [Box::new(|n| n as f64), Box::new(|n| (n as f64).sqrt())];
    for (number, weight) in numbers.iter().zip(black_box(&weights).iter().cycle()) {
        *groups.entry(number % 37).or_default() += weight(*number);
    }
    println!("{groups:.2?}");
}
