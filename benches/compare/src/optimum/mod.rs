//! How far regsplit and Ion are from the least overhead that a solver can find on small functions.
//!
//! `solver/model.py` says what the solver may do. Its allocations go through both checkers, and are
//! measured like any other.

mod solver;

use std::error::Error;

use regsplit_peer::dropin::{Block, Function, Inst};
use regsplit_peer::{Case, Contender, Cost, Runner, block_weights};

use self::solver::{Solution, Solver};
use crate::listing::{self, Listing};
use crate::measure::Module;

/// The most instructions in a function. With more, the solver takes long over its proof.
const MAX_INSTS: usize = 100;
/// How many functions with loops are taken from each module, and how many others with calls.
const SAMPLE: usize = 6;
/// How many of the furthest functions are listed.
const LISTED: usize = 20;
const CONTENDERS: [Contender; 2] = [Contender::Regsplit, Contender::Ion];

/// What a function's allocations cost, in moves of weight 1.
struct Distance {
    name: String,
    insts: usize,
    /// The summed weights of the instructions, by which an overhead is divided.
    weight: f64,
    /// No allocation of the model costs less.
    bound: f64,
    /// The moves, spills, reloads and saves of an allocation that attains the bound.
    optimum: Option<[f64; 4]>,
    /// The same for each of [`CONTENDERS`].
    contenders: [[f64; 4]; 2],
}

impl Distance {
    fn measure(name: &str, case: &Case, solution: Solution) -> Result<Self, Box<dyn Error>> {
        let blocks = (0..).map(Block).zip(block_weights(&case.ours));
        let weight: f64 =
            blocks.map(|(block, weight)| weight * case.ours.block_insns(block).len() as f64).sum();
        let price = |output| {
            case.check(&output)?;
            let parts = Cost::of(case, &output).overhead().parts();
            Ok::<_, regsplit_peer::Error>(parts.map(|part| (part * weight).round()))
        };
        let (bound, best) = (solution.bound, solution.output.map(price).transpose()?);
        if best.is_some_and(|best| total(best) < bound) {
            return Err("the model's prices are not those of the overhead".into());
        }
        let [ours, ion] = CONTENDERS.map(|who| Runner::new(who).output(case).and_then(price));
        let (name, insts) = (name.into(), case.inst_count());
        let optimum = best.filter(|&best| total(best) == bound);
        Ok(Self { name, insts, weight, bound, optimum, contenders: [ours?, ion?] })
    }

    /// What `cost` adds to the overhead of a module, times the module's instructions.
    fn share(&self, cost: f64) -> f64 {
        cost / self.weight * self.insts as f64
    }
}

fn total(parts: [f64; 4]) -> f64 {
    parts.iter().sum()
}

/// Prints each function as regsplit and the solver leave it, side by side.
pub(crate) fn show(modules: &[Module], command: &[String]) -> Result<(), Box<dyn Error>> {
    let mut solver = Solver::start(command)?;
    for case in modules.iter().flat_map(|module| &module.cases) {
        let solution = solver.solve(case)?;
        let best = solution.output.ok_or("the solver has found no allocation")?;
        case.check(&best)?;
        let ours = Runner::new(Contender::Regsplit).output(case)?;
        let title = format!("solver, with a bound of {}", solution.bound);
        listing::print(&[Listing::new("regsplit", case, &ours), Listing::new(&title, case, &best)]);
    }
    Ok(())
}

/// Prints the distance on a sample of each module's functions, and the furthest of them.
pub(crate) fn report(modules: &[Module], command: &[String]) -> Result<(), Box<dyn Error>> {
    let (mut solver, mut all) = (Solver::start(command)?, Vec::new());
    for module in modules {
        for (number, case) in sample(module) {
            let name = format!("-m {} -f {number}", module.name);
            let distance = solver.solve(case).and_then(|it| Distance::measure(&name, case, it));
            all.push(distance.map_err(|error| format!("{name}: {error}"))?);
        }
    }
    let (proved, bounded): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.optimum.is_some());
    print_totals("whose optimum is proved", &proved);
    print_totals("with only a lower bound", &bounded);
    print_furthest(proved);
    Ok(())
}

/// Small functions with loops, and others with calls, spread evenly over the module.
fn sample(module: &Module) -> Vec<(usize, &Case)> {
    let has_loop = |case: &Case| block_weights(&case.ours).iter().any(|&weight| weight > 1.0);
    let has_call = |case: &Case| {
        (0..case.inst_count()).any(|inst| case.ours.inst_clobbers(Inst::new(inst)).len() > 0)
    };
    let numbered = (module.first_number..).zip(&module.cases);
    let small = numbered.filter(|it| it.1.inst_count() <= MAX_INSTS);
    let (loops, mut calls): (Vec<_>, Vec<_>) = small.partition(|it| has_loop(it.1));
    calls.retain(|it| has_call(it.1));
    let spread = |all: Vec<_>| {
        let count = SAMPLE.min(all.len());
        (0..count).map(move |index| all[(2 * index + 1) * all.len() / (2 * count)])
    };
    spread(loops).chain(spread(calls)).collect()
}

fn print_totals(title: &str, all: &[Distance]) {
    if all.is_empty() {
        return;
    }
    let insts: usize = all.iter().map(|it| it.insts).sum();
    let overhead = |cost: &dyn Fn(&Distance) -> f64| {
        all.iter().map(|it| it.share(cost(it))).sum::<f64>() / insts as f64
    };
    let least = overhead(&|it| it.bound);
    println!("{} functions {title}, of {insts} instructions", all.len());
    println!("{:12}overhead  × solver  functions as good  better", "");
    println!("  solver    {least:8.3}");
    for (index, contender) in CONTENDERS.into_iter().enumerate() {
        let cost = |it: &Distance| total(it.contenders[index]);
        let equal = all.iter().filter(|it| cost(it) == it.bound).count();
        let better = all.iter().filter(|it| cost(it) < it.bound).count();
        let overhead = overhead(&cost);
        println!("  {contender:10}{overhead:8.3} {:9.3} {equal:18} {better:7}", overhead / least);
    }
    println!();
}

/// Ranks the functions by their share of regsplit's distance.
fn print_furthest(mut proved: Vec<Distance>) {
    let loss = |it: &Distance| it.share(total(it.contenders[0]) - it.bound);
    proved.sort_by(|a, b| loss(b).total_cmp(&loss(a)));
    println!(
        "{:26}insts  solver  regsplit     ion   lost to moves, spills, reloads, saves",
        "cost"
    );
    for distance in proved.iter().take(LISTED).filter(|it| loss(it) > 0.0) {
        let Distance { name, insts, bound, optimum, contenders, .. } = distance;
        let parts = contenders[0].iter().zip(optimum.iter().flatten());
        let lost: Vec<_> = parts.map(|(ours, best)| (ours - best).to_string()).collect();
        let [ours, ion] = contenders.map(total);
        println!("{name:26}{insts:5} {bound:7} {ours:9} {ion:7}   {}", lost.join(", "));
    }
}
