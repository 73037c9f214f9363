"""Builds one of the real programs with either allocator, and runs it under qemu."""

import bisect
import re
from collections import Counter
from pathlib import Path

import llvm
from llvm import FETCHED, LINUX, ROOT, TARGET, in_parallel, make, run
from programs import PROGRAMS, WORKLOADS

# With --quick, a file with more MIR than this is cut down to the functions that execute this share.
QUICK_BYTES, QUICK_SHARE = 5_000_000, 0.999
LLVM_PASSES = ("Live Interval Analysis", "Greedy Register Allocator", "Virtual Register Rewriter")
RACE_ROUNDS = 3


def pass_seconds(report):
    """What LLVM's allocation took. The last column is the time on the clock, as regsplit's is."""
    lines = [line for line in report.splitlines() if line.endswith(LLVM_PASSES)]
    return sum(float(re.findall(r"([\d.]+) \(", line)[-1]) for line in lines)


class Execution:
    """A program linked from some objects, and what it did under qemu."""

    def __init__(self, build, path, objects):
        self.path = path
        # Data at a fixed address keeps hashes of pointers, and so the work done, the same.
        link = [f"{LINUX}-g++", "-static", "-Wl,-Tdata=0x2000000", *objects, "-lm", "-o", path]
        make(path, objects, *link)
        plugin = FETCHED / "programs/count.so"
        source = llvm.write_if_changed(plugin.with_suffix(".c"), (ROOT / "scripts/lib/count.c").read_bytes())
        make(plugin, [source], "cc", "-O2", "-shared", "-fPIC", source, "-o", plugin)
        profile, output = path.with_suffix(".profile"), path.with_suffix(".output")
        qemu = ["qemu-aarch64", "-0", build.name, "-plugin", f"{plugin},profile={profile}", path]
        shell = ["sh", "-c", 'cd "$1" && out=$2 && shift 2 && exec timeout 600 env -i PATH="$PATH" "$@" >"$out"', "sh"]
        make(output, [path, plugin, *build.inputs], *shell, build.folder, output, *qemu, *build.arguments)
        self.output = output.read_bytes()
        self.blocks = [tuple(map(int, line.split())) for line in profile.read_text().splitlines()]
        self.executed = sum(runs * length for _, runs, length, _ in self.blocks)
        self.traffic = sum(runs * traffic for _, runs, _, traffic in self.blocks)

    def symbols(self):
        lines = run("llvm-nm-22", "-n", "--defined-only", self.path).stdout.decode().splitlines()
        return [(int(at, 16), name) for at, kind, name in map(str.split, lines) if kind in "tTwW"]

    def by_address(self):
        counts = Counter()
        for address, runs, length, _ in self.blocks:
            counts.update(dict.fromkeys(range(address, address + 4 * length, 4), runs))
        return counts

    def by_function(self):
        """The instructions and the traffic that each function executed."""
        symbols = self.symbols()
        executed, traffic = Counter(), Counter()
        for address, runs, length, moves in self.blocks:
            name = symbols[bisect.bisect(symbols, (address + 1,)) - 1][1]
            executed[name] += runs * length
            traffic[name] += runs * moves
        return executed, traffic

    def listing(self, function):
        """The instructions of a function that ran, each with its count."""
        counts = self.by_address()
        dump = run("llvm-objdump-22", "--no-show-raw-insn", f"--disassemble-symbols={function}", self.path)
        lines = re.findall(r"^ +([0-9a-f]+):\s+(.*)", dump.stdout.decode(), re.M)
        return "".join(f"{counts[int(at, 16)]:10} {at} {text}\n" for at, text in lines if counts[int(at, 16)])


class Build:
    """One program's MIR, and the ways from there to an executable."""

    def __init__(self, name):
        self.name, self.program = name, PROGRAMS[name]
        self.folder = llvm.fetch_crate(*self.program.crate) / self.program.folder
        self.cache, self.work = FETCHED / "programs" / name, TARGET / "programs" / name
        self.work.mkdir(parents=True, exist_ok=True)
        self.inputs = []
        self.arguments = [self.copy(a) if isinstance(a, Path) else a for a in self.program.arguments]
        sources = sorted(path for pattern in self.program.sources for path in self.folder.glob(pattern))
        self.units = in_parallel(lambda source: self.to_mir(self.to_ir(source)), sources)
        # Objects that both sides share.
        self.shared = [self.driver()] if self.program.driver else []
        self.variant = "llvm"

    def copy(self, path):
        """A copy in the cache, whose time changes only with its contents."""
        self.inputs.append(llvm.write_if_changed(self.cache / "workload" / path.name, path.read_bytes()))
        return self.inputs[-1]

    def clang(self, source, product, *mode):
        flags = [f"--target={LINUX}", "-O2", *self.program.flags, *mode]
        return make(product, [source], "clang-22", *flags, source, "-o", product)

    def driver(self):
        source = self.copy(WORKLOADS / self.program.driver)
        return self.clang(source, source.with_suffix(".o"), "-c", "-I", self.folder, "-I", self.folder / "include")

    def to_ir(self, source):
        return self.clang(source, self.cache / f"{source.stem}.ll", "-S", "-emit-llvm")

    def to_mir(self, ir):
        mir = ir.with_suffix(".mir")
        return make(mir, [ir], "llc-22", "-O2", "-stop-before=greedy", ir, "-o", mir)

    def llvm_object(self, mir):
        product, times = mir.with_suffix(".llvm.o"), mir.with_suffix(".times")
        command = ["llc-22", "-O2", "-start-before=greedy", "-filetype=obj", "-time-passes"]
        # LLVM appends to the file.
        shell = ["sh", "-c", 'rm -f "$0" && exec "$@"', times]
        return make(product, [mir], *shell, *command, f"-info-output-file={times}", mir, "-o", product)

    def llvm_seconds(self):
        return sum(pass_seconds(mir.with_suffix(".times").read_text()) for mir in self.units)

    def race(self, command):
        """Returns regsplit's and LLVM's seconds. They take turns on each file, and the quickest counts."""
        llc = ["llc-22", "-O2", "-start-before=greedy", "-stop-after=virtregrewriter", "-time-passes"]
        sides = [
            lambda mir: llvm.read_stats(run(*command, "--jobs=1", "--stats", mir).stderr)["allocate-microseconds"] / 1e6,
            lambda mir: pass_seconds(run(*llc, "-info-output-file=-", "-o", "/dev/null", mir).stdout.decode()),
        ]
        quickest = lambda mir: map(min, zip(*([side(mir) for side in sides] for _ in range(RACE_ROUNDS))))
        return tuple(map(sum, zip(*map(quickest, self.units))))

    def execute(self, path, objects):
        return Execution(self, path, objects + self.shared)

    def with_llvm(self):
        return self.execute(self.cache / self.variant, in_parallel(self.llvm_object, self.units))

    def keep_hot_functions(self):
        """Leaves the rarely run functions of large files to LLVM, on both sides."""
        executed, _ = self.with_llvm().by_function()
        for index, mir in enumerate(self.units):
            if mir.stat().st_size < QUICK_BYTES:
                continue
            ir = mir.with_suffix(".ll")
            defined = set(re.findall(r"^define [^@]*@([\w.]+)\(", ir.read_text(), re.M))
            ranked = [(name, count) for name, count in executed.most_common() if name in defined]
            left, selection = QUICK_SHARE * sum(count for _, count in ranked), []
            for name, count in ranked:
                selection += [f"--func={name}"] if left > 0 else []
                left -= count
            hot, cold = ir.with_suffix(".hot.ll"), ir.with_suffix(".cold.ll")
            make(hot, [ir], "llvm-extract-22", "-S", *sorted(selection), ir, "-o", hot)
            make(cold, [ir], "llvm-extract-22", "-S", "--delete", *sorted(selection), ir, "-o", cold)
            product = cold.with_suffix(".o")
            self.shared.append(make(product, [cold], "llc-22", "-O2", "-filetype=obj", cold, "-o", product))
            self.units[index], self.variant = self.to_mir(hot), "llvm-quick"

    def allocate(self, command):
        """Allocates each file in turn, and returns the sums of the statistics."""
        totals = Counter()
        for mir in self.units:
            done = run(*command, "--stats", mir)
            llvm.write_if_changed(self.work / mir.name, done.stdout)
            totals.update(llvm.read_stats(done.stderr))
        return totals

    def with_regsplit(self, verify):
        def finish(unit):
            mir, product = self.work / unit.name, self.work / f"{unit.stem}.o"
            flags = ["-O2", "-start-after=virtregrewriter", "-filetype=obj"] + ["-verify-machineinstrs"] * verify
            return make(product, [mir], "llc-22", *flags, mir, "-o", product)

        return self.execute(self.work / "regsplit", in_parallel(finish, self.units))
