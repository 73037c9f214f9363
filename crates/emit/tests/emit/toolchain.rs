//! Holds the outputs to real assemblers, linkers, C code and the unwinder, under qemu.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use regsplit_machine_ir::aarch64::{Abi, ArgType, FPR32, FPR64, GPR32, GPR64, Opcode};
use regsplit_machine_ir::editable::{Builder, Module};
use regsplit_machine_ir::{Value, text};
use regsplit_testgen::{Dice, seeds};

use crate::common::{Built, build};
use crate::{branches, branchy, conventions, frames, linking, safepoints, sites, special};

/// A folder of its own, in which commands run.
struct Bench(PathBuf);

impl Bench {
    fn new(name: &str) -> Self {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::create_dir_all(&folder).unwrap();
        Self(folder)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), contents).unwrap();
    }

    fn write_outputs(&self, built: &Built) {
        self.write("ours.o", built.program.object().unwrap());
        self.write("ours.s", built.program.assembly().unwrap());
    }

    /// Runs a command that must succeed without a warning, and gives its output.
    fn run(&self, command: &str) -> String {
        let words = Vec::from_iter(command.split_whitespace());
        let output = Command::new(words[0]).args(&words[1..]).current_dir(&self.0).output();
        let output = output.unwrap_or_else(|error| panic!("{command}: {error}"));
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(
            output.status.success() && errors.is_empty(),
            "{command}: {}\n{errors}",
            output.status
        );
        out.into()
    }
}

const ODD_NAMES: &str = r#"
    extern @add_one
    export data @"two words; .byte 1 // é" = i64 1
    export data @x0 = i64 2
    export data @lsl size 8
    rodata @"1f" = i64 3
    export function @sp {
        %a:gpr64 = address @"two words; .byte 1 // é"
        %b:gpr64 = address @x0
        %c:gpr64 = address @lsl-8
        %d:gpr64 = address @"1f"
        %old = ldadd_x %a, %b
        tail_call @sp(%old, %c, %d)
    }"#;

const LANDING_PADS: &str = "
    export function @ours {
        %i:gpr64 = args
        switch %i -> zero, one, two
    zero:
        %one:gpr64 = const 1
        return %one
    one:
        jump -> two
    two:
        %target:gpr64 = address @local
        tail_call %target(%i)
    }
    export function @hidden {
        %target:gpr64 = address @local
        return %target
    }
    function @local {
        %n:gpr64 = args
        %more = add_x_imm %n, 10
        return %more
    }";

fn samples() -> Vec<String> {
    let mut samples = Vec::from([linking::DATA, branches::SWITCH, ODD_NAMES, ""].map(String::from));
    // Assemblers refer to a local function through its section, which lld does not relax.
    let pads = LANDING_PADS.replace("function @local", "export function @local");
    samples.extend([pads, conventions::preserving("x0-x30, v0-v30", 5008)]);
    let guards = format!("{}\n{}", safepoints::OVERFLOW, safepoints::STUB);
    samples.extend([
        sites::patch_sites(1),
        guards.replace("extern @handler\n", "").replace("@handler", "@add_one"),
    ]);
    samples.extend([special::THREADED, special::RAW, special::EXTENSIONS].map(String::from));
    samples.push(
        branchy::module(&mut Dice::from_seed(0), 8, true)
            .replace("\nfunction", "\nexport function"),
    );
    samples.extend([frames::crowded(300), branches::long_way("tbz_x", 9000)]);
    samples.extend(
        [(304, false), (9000, true), (17 << 20, true)]
            .map(|(size, calls)| frames::far_accesses(size, 3, calls)),
    );
    samples
}

/// Linking both hides the freedom that an assembler has in its relocations and symbol tables.
#[test]
#[ignore = "needs LLVM and binutils: run scripts/external/emit"]
fn elf_assembly_links_to_the_same_bytes_as_the_object() {
    let bench = Bench::new("elf");
    for sample in samples().iter().filter(|sample| !sample.is_empty()) {
        bench.write_outputs(&build(sample));
        bench.run("llvm-mc-22 -triple=aarch64-linux-gnu -filetype=obj ours.s -o llvm.o");
        bench.run("aarch64-linux-gnu-as ours.s -o gnu.o");
        let [ours, llvm, gnu] = ["ours", "llvm", "gnu"].map(|name| {
            let places =
                "--image-base=0 -Ttext=0x100000 -Tdata=0x400000 -Tbss=0x500000 --section-start=.rodata=0x300000";
            bench.run(&format!(
                "ld.lld-22 -e 0x100000 --defsym=add_one=0x200000 {places} {name}.o -o linked"
            ));
            let bytes = bench.run("llvm-objdump-22 -s -j .text linked");
            let frames = bench.run("llvm-dwarfdump-22 --eh-frame linked");
            let rows = frames.lines().filter(|line| line.starts_with("  0x")).map(String::from);
            (bytes, bench.run("llvm-nm-22 --print-size linked"), Vec::from_iter(rows))
        });
        assert!(!ours.2.is_empty());
        assert_eq!(ours, llvm);
        assert_eq!(ours, gnu);
    }
}

#[test]
#[ignore = "needs LLVM: run scripts/external/emit"]
fn mach_o_assembly_links_to_the_same_bytes_as_the_object() {
    let bench = Bench::new("macho");
    for sample in samples() {
        bench.write_outputs(&build(&format!("target aarch64-macos\n{sample}")));
        bench.run("llvm-mc-22 -triple=arm64-apple-macos11 -filetype=obj ours.s -o llvm.o");
        let [ours, llvm] = ["ours", "llvm"].map(|name| {
            let options = "-arch arm64 -platform_version macos 11.0 11.0 -undefined dynamic_lookup";
            bench.run(&format!("ld64.lld-22 -dylib {options} {name}.o -o linked"));
            let hints = bench.run(&format!("llvm-objdump-22 --macho --link-opt-hints {name}.o"));
            let hints = Vec::from_iter(hints.lines().skip(2).map(String::from));
            (bench.run("llvm-objdump-22 -s linked"), bench.run("llvm-nm-22 --quiet linked"), hints)
        });
        assert_eq!(ours, llvm);
    }
}

/// Twenty arguments, so that some of each bank go on the stack. `mixed.c` has the same list.
const MIXED: &str = "ldifcdsflddflfdicfsd";

fn arg_type(letter: char) -> ArgType {
    let of = |class| ArgType::of(class).unwrap();
    match letter {
        'c' => ArgType::I8,
        's' => ArgType::I16,
        'i' => of(GPR32),
        'l' => of(GPR64),
        'f' => of(FPR32),
        _ => of(FPR64),
    }
}

fn to_double(b: &mut Builder<'_>, letter: char, value: Value) -> Value {
    let steps: &[Opcode] = match letter {
        'c' => &[Opcode::SXTB_W, Opcode::SCVTF_D_W],
        's' => &[Opcode::SXTH_W, Opcode::SCVTF_D_W],
        'i' => &[Opcode::SCVTF_D_W],
        'l' => &[Opcode::SCVTF_D_X],
        'f' => &[Opcode::FCVT_D_S],
        _ => &[],
    };
    steps.iter().fold(value, |value, &opcode| b.op(opcode, &[value], &[]))
}

/// `ours` passes its arguments to `theirs` backwards, prints some of them, and then folds them all
/// into what `theirs` gave.
fn mixed_calls(regs: usize) -> Built {
    let mut module = Module::new(Abi::Aapcs64);
    module.limit_regs(regs);
    let (theirs, printf) = (module.declare("theirs"), module.declare("printf"));
    let format = regsplit_machine_ir::editable::Data::constant(b"%ld %.2f %d\n\0", 1);
    let format = module.define("format", format);
    let mut types = Vec::from_iter(MIXED.chars().map(arg_type));
    let mut b = module.function("ours");
    let args = b.args_of(&types);
    types.reverse();
    let reversed = Vec::from_iter(args.iter().rev().copied());
    let mut sum = b.call_typed(theirs, &types, &reversed, &[FPR64])[0];
    let format = b.address(format);
    b.call_typed(printf, &[arg_type('l')], &[format, args[12], args[19], args[15]], &[]);
    for (letter, &arg) in MIXED.chars().zip(&args) {
        let (three, next) = (b.f64(3.0), to_double(&mut b, letter, arg));
        sum = b.op(Opcode::FMADD_D, &[sum, three, next], &[]);
    }
    b.ret(&[sum]);
    let ours = b.finish();
    module.export(ours);
    build(text::print(&module).strip_prefix("rir 1\n").unwrap())
}

#[test]
#[ignore = "needs gcc for AArch64 and qemu: run scripts/external/emit"]
fn c_calls_our_code_and_is_called_by_it_with_twenty_mixed_arguments() {
    let bench = Bench::new("mixed");
    bench.write("mixed.c", include_str!("mixed.c"));
    bench.run("aarch64-linux-gnu-gcc -O2 -Wall -c mixed.c");
    for (regs, input, kind) in
        [(32, "ours.o", "-pie"), (32, "ours.s", "-static"), (8, "ours.o", "-no-pie")]
    {
        bench.write_outputs(&mixed_calls(regs));
        bench.run(&format!("aarch64-linux-gnu-gcc {kind} mixed.o {input} -lm -o mixed"));
        let output = bench.run("qemu-aarch64 -L /usr/aarch64-linux-gnu mixed");
        assert_eq!(output, "-5000000000 20.25 16\nsame\n");
    }
}

#[test]
#[ignore = "needs g++ for AArch64 and qemu: run scripts/external/emit"]
fn exception_passes_through_our_frames_and_restores_registers() {
    let bench = Bench::new("unwind");
    bench.write("unwind.cpp", include_str!("unwind.cpp"));
    bench.run("aarch64-linux-gnu-g++ -O2 -Wall -c unwind.cpp");
    let saved = (19..=28).map(|n| format!("x{n} = movz_x {n}, 0\n"));
    let saved = String::from_iter(saved.chain((8..=15).map(|n| format!("v{n} = movi_d 0\n"))));
    // The call comes after an epilogue, whose effects the unwinder must forget.
    bench.write_outputs(&build(&format!(
        "extern @thrower
        export function @ours {{
            stack0 size 20000 align 16
            {saved}
            %zero:gpr64 = const 0
            frame_store.8 %zero, stack0
            cbnz_x x0 -> throws, early
        early:
            return
        throws:
            call @inner()
            return
        }}
        function @inner {{\nx21 = movz_x 1, 0\ncall @thrower()\nreturn\n}}"
    )));
    for input in ["ours.o", "ours.s"] {
        bench.run(&format!("aarch64-linux-gnu-g++ unwind.o {input} -o unwind"));
        assert_eq!(bench.run("qemu-aarch64 -L /usr/aarch64-linux-gnu unwind"), "caught 7, kept\n");
    }
}

#[test]
#[ignore = "needs gcc for AArch64 and qemu: run scripts/external/emit"]
fn backtrace_is_right_at_every_instruction_of_shrink_wrapped_functions() {
    const FUNCTIONS: usize = 5;
    let bench = Bench::new("backtraces");
    bench.write("backtraces.c", include_str!("backtraces.c"));
    bench.run("aarch64-linux-gnu-gcc -O2 -Wall -c backtraces.c");
    let step_through = |input: &str| {
        bench.run(&format!("aarch64-linux-gnu-gcc -static backtraces.o {input} -o backtraces"));
        bench.run(&format!("qemu-aarch64 backtraces {FUNCTIONS}"))
    };
    for seed in seeds(8) {
        let built = build(&branchy::module(&mut Dice::from_seed(seed), FUNCTIONS, true));
        bench.write_outputs(&built);
        let input = if seed % 2 == 0 { "ours.o" } else { "ours.s" };
        assert_eq!(step_through(input), "0 instructions unchecked\n", "seed {seed}");
    }
    // The check can fail: here nothing says where the callee-saved registers are.
    let built = build(&branchy::module(&mut Dice::from_seed(0), FUNCTIONS, true));
    let assembly = built.program.assembly().unwrap();
    let hides = |line: &&str| (19..29).any(|reg| line.contains(&format!(".cfi_offset {reg},")));
    bench.write(
        "wrong.s",
        Vec::from_iter(assembly.lines().filter(|it| !hides(it))).join("\n") + "\n",
    );
    assert!(step_through("wrong.s").ends_with("is wrong\n"));
}

#[test]
#[ignore = "needs gcc for AArch64, lld and qemu: run scripts/external/emit"]
fn link_keeps_branch_target_identification_and_runs_under_it() {
    let bench = Bench::new("bti");
    bench.write("start.c", include_str!("landing_pads.c"));
    let compile = "aarch64-linux-gnu-gcc -O2 -Wall -mbranch-protection=bti -c start.c";
    bench.run(compile);
    bench.run(&format!("{compile} -DPAST_THE_PAD -o wild.o"));
    bench.write_outputs(&build(LANDING_PADS));
    bench.run("aarch64-linux-gnu-as ours.s -o gnu.o");
    bench.run("llvm-mc-22 -triple=aarch64-linux-gnu -filetype=obj ours.s -o llvm.o");
    for linker in ["aarch64-linux-gnu-ld", "ld.lld-22"] {
        for object in ["ours.o", "gnu.o", "llvm.o"] {
            bench.run(&format!("{linker} start.o {object} -o guarded"));
            assert!(bench.run("llvm-readelf-22 -n guarded").contains("feature: BTI"));
            bench.run("qemu-aarch64 -cpu max guarded");
        }
    }
    // The protection is really on: a call that misses the pad is an illegal instruction.
    bench.run("ld.lld-22 wild.o ours.o -o wild");
    let mut qemu = Command::new("sh");
    qemu.args(["-c", "ulimit -c 0; qemu-aarch64 -cpu max wild; echo $?"]).current_dir(&bench.0);
    assert_eq!(qemu.output().unwrap().stdout, b"132\n");
}

#[test]
#[ignore = "needs g++ for AArch64 and qemu: run scripts/external/emit"]
fn handler_of_a_side_exit_returns_or_throws_through_the_stub() {
    let bench = Bench::new("side-exit");
    bench.write("side_exit.cpp", include_str!("side_exit.cpp"));
    bench.write_outputs(&build(&format!("{}\n{}", safepoints::OVERFLOW, safepoints::STUB)));
    bench.run("aarch64-linux-gnu-g++ -O2 -Wall side_exit.cpp ours.o -o side_exit");
    assert_eq!(bench.run("qemu-aarch64 -L /usr/aarch64-linux-gnu side_exit"), "6 103 5\n");
}

#[test]
#[ignore = "needs a cross compiler and qemu: run scripts/external/emit"]
fn c_receives_a_struct_for_which_one_register_is_left() {
    let bench = Bench::new("struct");
    bench.write_outputs(&build(
        "extern @take
        export function @call {
            %z:gpr64 = const 0
            %lo:gpr64 = const 11
            %hi:gpr64 = const 22
            call @take(%z, %z, %z, %z, %z, %z, %z, {%lo, %hi})
            return
        }",
    ));
    let main = r#"
        #include <stdio.h>
        struct pair { long lo, hi; };
        void take(long a, long b, long c, long d, long e, long f, long g, struct pair p) {
            printf("%ld %ld\n", p.lo, p.hi);
        }
        void call(void);
        int main(void) { call(); }"#;
    bench.write("main.c", main);
    bench.run("aarch64-linux-gnu-gcc -static ours.o main.c -o program");
    assert_eq!(bench.run("qemu-aarch64 program"), "11 22\n");
}
