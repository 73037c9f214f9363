//! Programs that would notice if a load or a store were moved, repeated or dropped.

use std::io;

use regsplit_jit::{CompileOptions, Compiled, Compiler, Imports, RunError, Simulated};
use regsplit_machine_ir::editable::Module;
use regsplit_machine_ir::text;
use regsplit_sim::{Fault, Options, Protection};

const PAGE: i64 = 0x1_0000;

struct Case {
    module: Module,
    compiled: Compiled,
}

impl Case {
    fn new(source: &str) -> Self {
        Self::with(source, CompileOptions::default())
    }

    fn optimized(source: &str) -> Self {
        let mut options = CompileOptions::default();
        options.memory_opts = true;
        Self::with(source, options)
    }

    fn with(source: &str, options: CompileOptions) -> Self {
        let module = text::parse(source).unwrap().module;
        Self { compiled: Compiler::new(options).compile(&module).unwrap(), module }
    }

    /// The code, beside 4 KiB of zeros at [`PAGE`].
    fn load(&self) -> Simulated<'_> {
        let mut options = Options::strict();
        options.step_limit = 20_000;
        let mut code =
            Simulated::load(&self.compiled, &Imports::new(), options, io::sink()).unwrap();
        code.simulator_mut().map(PAGE as u64, vec![0; 4096], Protection::ReadWrite).unwrap();
        code
    }

    /// The result of `function(PAGE, second)`, and how many loads it made.
    fn run(&self, function: &str, second: i64) -> (Option<i64>, u64) {
        let mut code = self.load();
        let result = code.call(self.module.symbol_named(function).unwrap(), (PAGE, second));
        (result.ok(), code.simulator().counts().loads)
    }

    fn assembly(&self) -> String {
        self.compiled.program().assembly().unwrap()
    }
}

#[test]
fn stores_before_a_fault_have_happened() {
    let case = Case::new(include_str!("fault_count.rir"));
    let [fill, count] = ["fill", "count"].map(|name| case.module.symbol_named(name).unwrap());
    let mut code = case.load();
    let outcome = code.call::<i64>(fill, (PAGE, 1000_i64));
    assert!(matches!(outcome, Err(RunError::Fault { fault: Fault::BadAddress { .. }, .. })));
    let count = code.simulator().memory().read_array(code.address(count).unwrap()).unwrap();
    assert_eq!(i64::from_le_bytes(count), 513);
}

#[test]
fn polls_stay_in_their_loops() {
    let case = Case::new(include_str!("poll.rir"));
    assert_eq!(case.run("guardpage", 100), (Some(1), 100));
    let (result, loads) = case.run("poll", 0);
    assert!(result.is_none() && loads >= 4000, "{loads} loads");
}

#[test]
fn root_in_the_frame_is_reloaded_after_a_call() {
    let assembly = Case::new(include_str!("gc_root.rir")).assembly();
    let after_calls = assembly.split("bl gc\n").skip(1).map(|rest| rest.lines().next().unwrap());
    let reloads = after_calls.filter(|line| line.contains("ldr x") && line.contains("[sp"));
    assert_eq!(reloads.count(), 2, "{assembly}");
}

#[test]
fn checked_index_is_fetched_once() {
    let source = include_str!("double_fetch.rir");
    let fetches = |case: Case| {
        let is_fetch = |line: &&str| line.contains("ldr x") && line.ends_with("[x0]");
        case.assembly().lines().filter(is_fetch).count()
    };
    assert_eq!(fetches(Case::new(source)), 1);
    assert_eq!(fetches(Case::optimized(source)), 2);
}

#[test]
fn instruction_in_a_loop_test_is_emitted_once() {
    let assembly = Case::new(include_str!("rotated_site.rir")).assembly();
    assert_eq!(assembly.matches("#65535").count(), 1, "{assembly}");
}

#[test]
fn addresses_that_differ_in_their_top_byte_are_the_same_memory() {
    let source = include_str!("tbi.rir");
    for case in [Case::new(source), Case::optimized(source)] {
        assert_eq!(case.run("f", 0).0, Some(2));
    }
}

#[test]
fn range_check_sees_through_a_tag() {
    let case = Case::optimized(
        "rir 1
        function @f {
            %p:gpr64, %q:gpr64 = args
            %i:gpr64 = const 0
            jump -> head
        head:
            %first = ldr_x %p, 0
            %next = add_x_imm %first, 1
            str_x_reg %next, %q, %i, 3
            %i = add_x_imm %i, 1
            cmp_x_imm %i, 100
            b_cond lt -> head, done
        done:
            return %next
        }",
    );
    assert_eq!(case.run("f", PAGE + 2048), (Some(1), 1));
    assert_eq!(case.run("f", PAGE | 1 << 56), (Some(2), 100));
}

#[test]
fn store_through_a_second_register_gets_no_three_instruction_hint() {
    let assembly = Case::new(include_str!("loh_str.rir")).assembly();
    assert!(assembly.contains(".loh AdrpAdd ") && !assembly.contains("AdrpAddStr"), "{assembly}");
}

#[test]
fn only_a_load_with_both_marks_leaves_its_loop() {
    let marks = ["", "!read_only", "!cannot_fault", "!read_only !cannot_fault"];
    let loads = marks.map(|marks| {
        let source = include_str!("poll.rir").replace("%page, 0", &format!("%page, 0 {marks}"));
        Case::new(&source).run("guardpage", 100).1
    });
    assert_eq!(loads, [100, 100, 100, 1]);
}

#[test]
fn stack_argument_is_read_where_the_program_reads_it() {
    let assembly = Case::new(
        "rir 1
        extern @gc
        function @f {
            incoming 16
            call @gc()
            %unused:gpr64 = frame_load.8 incoming+8
            return
        }",
    )
    .assembly();
    assert!(assembly.contains("[sp, #24]"), "{assembly}");
}
