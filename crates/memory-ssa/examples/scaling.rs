//! Times the passes on functions of 10,000 and 100,000 accesses, and fails if the larger takes
//! over 15 times as long.
//!
//! `cargo run --release -p regsplit-memory-ssa --example scaling`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use regsplit_machine_ir::editable::{MemoryRole, Module};
use regsplit_machine_ir::text;

const SIZES: [usize; 2] = [10_000, 100_000];
const MOST_GROWTH: f64 = 15.0;
const RUNS: usize = 3;

/// Text that is repeated with `#` as its number, `+` as the next and `$` as an offset, between a
/// start and an end. Then `closing` is repeated with falling numbers.
struct Shape {
    name: &'static str,
    start: &'static str,
    piece: &'static str,
    closing: &'static str,
    end: &'static str,
}

const PLAIN: Shape = Shape { name: "", start: "", piece: "", closing: "", end: "" };

const SHAPES: [Shape; 9] = [
    Shape {
        name: "one block, no two addresses alike",
        piece: "%p = add_x_imm %p, 16; %a# = ldr_x %p, 0; str_x %a#, %p, 8",
        ..PLAIN
    },
    Shape {
        name: "one block, one address read",
        piece: "%a# = ldr_x %p, 0 !region(0); str_x %a#, %q, $ !region(1)",
        ..PLAIN
    },
    Shape {
        name: "a row of diamonds",
        piece: "%a# = ldr_x %p, $; cbz_x %a# -> y#, j#; y#:; str_x %a#, %p, 0; jump -> j#; j#:",
        ..PLAIN
    },
    Shape {
        name: "a row of loops that only read",
        piece: "%i = copy %n; jump -> h#; h#:; cbz_x %i -> x#, b#; b#:; %a# = ldr_x %p, $; \
                %i = sub_x %i, %a#; jump -> h#; x#:",
        ..PLAIN
    },
    Shape {
        name: "a row of checked reductions",
        piece: "%i = copy %n; jump -> h#; h#:; cbz_x %i -> x#, b#; b#:; %a# = ldr_x %p, 0; \
                %b# = ldr_x_reg %q, %i, 3; %c# = add_x %a#, %b#; str_x %c#, %p, 0; \
                %i = sub_x_imm %i, 1; jump -> h#; x#:",
        ..PLAIN
    },
    Shape {
        name: "one long loop",
        start: "jump -> head; head:",
        piece: "%t# = add_x_imm %p, 0; %a# = ldr_x %t#, $ !region(0); %n = add_x %n, %a#; \
                str_x %n, %q, $ !region(1)",
        end: "cbnz_x %n -> head, done; done:",
        ..PLAIN
    },
    Shape {
        name: "one loop, a chain of pointers",
        start: "jump -> head; head:; %a0:gpr64 = copy %p",
        piece: "%a+ = ldr_x %a#, 0; %n = add_x %n, %a+",
        end: "cbnz_x %n -> head, done; done:",
        ..PLAIN
    },
    Shape {
        name: "nested loops that only read",
        piece: "jump -> h#; h#:; %a# = ldr_x %p, $",
        closing: "cbnz_x %a# -> h#, x#; x#:",
        ..PLAIN
    },
    Shape {
        name: "nested loops that write",
        piece: "jump -> h#; h#:; %a# = ldr_x %p, $; %b# = ldr_x %q, $; str_x %a#, %b#, 0",
        closing: "cbnz_x %a# -> h#, x#; x#:",
        ..PLAIN
    },
];

fn accesses(module: &Module) -> usize {
    let (_, body) = module.functions().next().expect("there is one");
    let roles = body.all_insts().filter_map(|inst| body[inst].memory_role());
    roles.filter(|&role| role != MemoryRole::Fence).count()
}

fn build(shape: &Shape, pieces: usize) -> Module {
    let number = |text: &str, n: usize| {
        let text = text.replace('#', &n.to_string()).replace('+', &(n + 1).to_string());
        text.replace('$', &(8 * (n % 4000)).to_string()) + "\n"
    };
    let mut lines = format!("%p:gpr64, %q:gpr64, %n:gpr64 = args; {}\n", shape.start);
    lines.extend((0..pieces).map(|n| number(shape.piece, n)));
    lines.extend((0..pieces).rev().map(|n| number(shape.closing, n)));
    let source = format!("rir 1; function @f {{; {lines}{}; return %n; }}", shape.end);
    text::parse(&source.replace("; ", "\n")).expect("the shapes are valid").module
}

/// The processor time of this thread where Linux tells it, so that other load matters less.
fn processor_time() -> Option<Duration> {
    // The figure is brought up to date when the thread yields.
    std::thread::yield_now();
    let text = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    Some(Duration::from_nanos(text.split(' ').next()?.parse().ok()?))
}

fn time(module: &Module) -> Duration {
    let mut body = module.functions().next().expect("there is one").1.clone();
    let (start, before) = (Instant::now(), processor_time());
    regsplit_memory_ssa::optimize(module, &mut body);
    let taken = processor_time().zip(before).map_or(start.elapsed(), |(now, then)| now - then);
    body.freeze().expect("the result is valid");
    taken
}

fn main() -> ExitCode {
    println!(
        "| Shape | {} accesses | {} accesses | Growth |\n|---|--:|--:|--:|",
        SIZES[0], SIZES[1]
    );
    let (wanted, mut status) = (std::env::args().nth(1).unwrap_or_default(), ExitCode::SUCCESS);
    for shape in SHAPES.iter().filter(|shape| shape.name.contains(&wanted)) {
        let modules = SIZES.map(|size| build(shape, size / accesses(&build(shape, 1))));
        let runs = [(); RUNS].map(|()| modules.each_ref().map(time));
        let best = |size: usize| runs.iter().map(|run| run[size]).min().unwrap_or_default();
        let [small, large] = [0, 1].map(|size| best(size).as_secs_f64() * 1e3);
        println!("| {} | {small:.0} ms | {large:.0} ms | {:.1}× |", shape.name, large / small);
        if large / small > MOST_GROWTH {
            status = ExitCode::FAILURE;
        }
    }
    status
}
