"""Runs the measuring commands for scripts/performance, and reads their figures."""

import csv
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parents[2]
MODULES = ["sqlite", "lua", "zstd", "brotli", "esbuild", "lightningcss"]
HELD_OUT = ["meshopt", "secp256k1"]

# A program's figures: ours, the reference's and their ratio, for each measure.
Triples = list[list[float]]
# A module's figures, by allocator and name.
Module = dict[str, dict[str, float]]


def run(*command: str, worst_status: int = 0) -> list[str]:
    print("running", *command, file=sys.stderr)
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if not 0 <= result.returncode <= worst_status:
        sys.exit(f"{result.stdout}performance: `{' '.join(command)}` failed")
    return result.stdout.splitlines()


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def times(ratio: float) -> str:
    return f"{ratio:.3f}×"


def measure_corpus(rounds: int, *options: str) -> dict[str, Module]:
    missing = [name for name in MODULES + HELD_OUT if not (ROOT / f"fetched/corpus/aarch64/{name}.functions").exists()]
    if missing:
        run("scripts/corpus", *missing)
    command = ["cargo", "run", "--quiet", "--release", "-p", "regsplit-compare", "--"]
    modules: dict[str, Module] = {}
    for row in csv.DictReader(run(*command, "--csv", f"--rounds={rounds}", *options)):
        module, allocator = row.pop("module"), row.pop("allocator")
        modules.setdefault(module, {})[allocator] = {name: float(cell) for name, cell in row.items()}
    return modules


def to_ion(module: Module, who: str, figure: str) -> float:
    return module[who][figure] / module["ion"][figure]


def mean_to_ion(modules: dict[str, Module], who: str, figure: str) -> float:
    return geometric_mean(to_ion(module, who, figure) for module in modules.values())


def program_rows(lines: list[str]) -> dict[str, Triples]:
    """Reads a table whose rows are a name, and then triples of our figure, theirs and the ratio."""
    rows = {}
    for words in (line.replace(" s ", " ").split() for line in lines):
        if len(words) > 1 and len(words) % 3 == 1 and words[1][0].isdigit():
            numbers = [float(word.replace(",", "")) for word in words[1:]]
            rows[words[0]] = [numbers[at : at + 3] for at in range(0, len(numbers), 3)]
    if not rows:
        sys.exit("performance: there is no table in:\n" + "\n".join(lines))
    return rows


def mean_ratio(programs: dict[str, Triples], measure: int) -> float:
    return geometric_mean(triples[measure][2] for triples in programs.values())
