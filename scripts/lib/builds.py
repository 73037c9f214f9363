"""Builds one of the real programs with plain clang or with `regsplit cc`, and runs it under qemu."""

import bisect
import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import llvm
from llvm import FETCHED, ROOT, TARGET, in_parallel, make, run
from programs import PROGRAMS, WORKLOADS

# Runs the rest of its arguments, and writes their processor time to the file that the first names.
TIMED = ("bash", "-c", 'LC_ALL=C TIMEFORMAT="%U %S"; { time "$@" 2>&3; } 3>&2 2>"$0"')


class Build:
    """One program, compiled with some flags: by plain clang, or by `regsplit cc` if `options` are given."""

    def __init__(
        self, name: str, flags: Sequence[str], options: Sequence[str] | None = None, environment: Sequence[str] = ()
    ) -> None:
        self.name, self.program, self.flags = name, PROGRAMS[name], flags
        self.folder = llvm.fetch_crate(*self.program.crate) / self.program.folder
        found = (path for pattern in self.program.sources for path in self.folder.glob(pattern))
        self.sources = sorted(path for path in found if not any(word in path.name for word in self.program.skipped))
        self.sources += [self.copy(WORKLOADS / self.program.driver)] if self.program.driver else []
        self.arguments = [self.copy(it) if isinstance(it, Path) else it for it in self.program.arguments]
        is_cxx = self.sources[0].suffix == ".cpp"
        self.compiler = llvm.clang(is_cxx) if options is None else llvm.cc(*options, is_cxx=is_cxx)
        self.compiler = ["env", *environment] * bool(environment) + self.compiler
        self.tools = [] if options is None else [llvm.plugin()]
        variant = re.sub(r"\W+", "_", " ".join([*flags, *(options or []), *environment])).strip("_")
        self.work = (FETCHED if options is None else TARGET) / "programs" / name / variant
        self.path = self.work / name

    def copy(self, path: Path) -> Path:
        """A copy in the cache, whose time changes only with its contents."""
        return llvm.write_if_changed(FETCHED / "programs" / self.name / f"workload-{path.name}", path.read_bytes())

    def compile(self, source: Path, again: bool = False) -> Path:
        product = self.work / f"{source.stem}.o"
        if again:
            product.unlink(missing_ok=True)
        timed = [*TIMED, product.with_suffix(".time")]
        return make(product, [source, *self.tools], *timed, *self.command(source), "-o", product)

    def command(self, source: Path) -> list[str | Path]:
        folders = [f"-I{folder}" for folder in (self.folder, self.folder / "include", WORKLOADS)]
        flags = [flag.format(folder=self.folder) for flag in self.program.flags]
        return [*self.compiler, *self.flags, *flags, *folders, "-c", source]

    def bitcode(self, source: Path) -> Path:
        """`source` as it leaves the optimiser."""
        product = self.work / f"{source.stem}.bc"
        return make(product, [source], *self.command(source), "-emit-llvm", "-o", product)

    def code_generation(self, bitcode: Path) -> list[str | Path]:
        """The command that does the rest for `bitcode`."""
        return [*self.compiler, *self.flags, "-Qunused-arguments", "-Xclang", "-disable-llvm-passes", "-c", bitcode]

    def seconds(self, source: Path) -> float:
        """The processor time that the latest compilation of `source` took."""
        return sum(map(float, (self.work / f"{source.stem}.time").read_text().split()))

    def link(self) -> Path:
        objects = in_parallel(self.compile, self.sources)
        # Data at a fixed address keeps hashes of pointers, and so the work done, the same.
        flags = [*self.flags, "-Qunused-arguments", "-static", "-Wl,-Tdata=0x4000000"]
        if "-flto" in flags and "-verify-machineinstrs" in flags:
            flags.append("-Wl,-plugin-opt=-verify-machineinstrs")
        return make(self.path, objects, *self.compiler, *flags, *objects, "-lm", "-o", self.path)

    def output(self, label: str, *qemu_options: str, needs: Sequence[Path] = ()) -> bytes:
        """What the workload prints. It is kept under `label`."""
        output, inputs = self.work / f"{label}.output", [it for it in self.arguments if isinstance(it, Path)]
        shell = ["sh", "-c", 'cd "$1" && out=$2 && shift 2 && exec env -i PATH="$PATH" "$@" >"$out"', "sh"]
        qemu = ["qemu-aarch64", "-0", self.name, *qemu_options, self.link(), *self.arguments]
        return make(output, [self.path, *inputs, *needs], *shell, self.folder, output, *qemu).read_bytes()

    def code(self) -> list[list[bytes]]:
        """Each function's linked instructions, sorted: with -g, plain clang too puts a few stores elsewhere."""
        listing = run("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", "--no-addresses", "-j", ".text", self.link())
        return [sorted(function.splitlines()) for function in listing.stdout.split(b"\n\n")[1:]]

    def debug_statistics(self) -> dict[str, int]:
        return json.loads(run("llvm-dwarfdump-22", "--statistics", self.link()).stdout)


class Profile:
    """What a build did under qemu."""

    def __init__(self, build: Build) -> None:
        self.path = build.path
        plugin = FETCHED / "programs/count.so"
        source = llvm.write_if_changed(plugin.with_suffix(".c"), (ROOT / "scripts/lib/count.c").read_bytes())
        make(plugin, [source], "cc", "-O2", "-shared", "-fPIC", source, "-o", plugin)
        profile = build.work / "profile"
        self.output = build.output("counted", "-plugin", f"{plugin},profile={profile}", needs=[plugin])
        self.blocks = [tuple(map(int, line.split())) for line in profile.read_text().splitlines()]
        self.executed = sum(runs * length for _, runs, length, _ in self.blocks)
        self.traffic = sum(runs * traffic for _, runs, _, traffic in self.blocks)

    def symbols(self) -> list[tuple[int, str]]:
        lines = run("llvm-nm-22", "-n", "--defined-only", self.path).stdout.decode().splitlines()
        return [(int(at, 16), name) for at, kind, name in map(str.split, lines) if kind in "tTwW"]

    def by_address(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for address, runs, length, _ in self.blocks:
            counts.update(dict.fromkeys(range(address, address + 4 * length, 4), runs))
        return counts

    def by_function(self) -> tuple[Counter[str], Counter[str]]:
        """The instructions and the traffic that each function executed."""
        symbols = self.symbols()
        executed: Counter[str] = Counter()
        traffic: Counter[str] = Counter()
        for address, runs, length, moves in self.blocks:
            name = symbols[bisect.bisect(symbols, (address + 1,)) - 1][1]
            executed[name] += runs * length
            traffic[name] += runs * moves
        return executed, traffic

    def listing(self, function: str) -> str:
        """The instructions of a function that ran, each with its count."""
        counts = self.by_address()
        dump = run("llvm-objdump-22", "--no-show-raw-insn", f"--disassemble-symbols={function}", self.path)
        lines = re.findall(r"^ +([0-9a-f]+):\s+(.*)", dump.stdout.decode(), re.MULTILINE)
        return "".join(f"{counts[int(at, 16)]:10} {at} {text}\n" for at, text in lines if counts[int(at, 16)])
