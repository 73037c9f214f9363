"""The table of speed and growth. Each group of rows comes from one command, whose own table goes to standard error."""

import argparse
import re
import sys
from collections.abc import Callable
from statistics import geometric_mean

from figures import HELD_OUT, Triples, mean_ratio, mean_to_ion, measure_corpus, program_rows, run, table, times

# A figure's name, its value on the held-out programs, its value on the others, and its target.
Row = tuple[str, str, str, str]


def run_shown(*command: str, worst_status: int = 0) -> list[str]:
    lines = run(*command, worst_status=worst_status)
    print(*lines, "", sep="\n", file=sys.stderr)
    return lines


def corpus(options: argparse.Namespace) -> list[Row]:
    allocators = "--allocators=regsplit,regsplit-low,ion"
    sides = [measure_corpus(options.rounds, allocators, *which) for which in (["--held-out"], [])]

    def row(name: str, who: str, figure: str, target: str) -> Row:
        held_out, tuned = (times(mean_to_ion(modules, who, figure)) for modules in sides)
        return name, held_out, tuned, target

    return [
        row("Allocation time, against Ion", "regsplit", "seconds", "0.30×"),
        row("Low effort: time, against Ion", "regsplit-low", "seconds", "0.17×"),
        row("Low effort: overhead, against Ion", "regsplit-low", "overhead", "0.85×"),
    ]


def wasmtime(_: argparse.Namespace) -> list[Row]:
    def worst(modules: dict[str, Triples]) -> str:
        ratio, name = max((triples[0][2], name) for name, triples in modules.items())
        return f"{times(ratio)} ({name})"

    held_out, tuned = (worst(program_rows(run_shown("scripts/wasmtime", "allocation", *names))) for names in (HELD_OUT, []))
    return [("Allocation time inside Wasmtime, against Ion: worst module", held_out, tuned, "0.45×")]


def plugin(_: argparse.Namespace) -> list[Row]:
    held_out, tuned = (program_rows(run_shown("scripts/compare-llvm", "--allocation-time", *it)) for it in (["--held-out"], []))
    name = "Allocation time in the plug-in, against LLVM's greedy, spiller and rewriter"
    return [
        (name, times(mean_ratio(held_out, 0)), times(mean_ratio(tuned, 0)), "0.25×"),
        ("The same with the checker", times(mean_ratio(held_out, 1)), times(mean_ratio(tuned, 1)), ""),
    ]


def markdown_rows(lines: list[str], column: str) -> list[dict[str, str]]:
    """The rows of the table that has `column`."""
    for text in "\n".join(lines).split("\n\n"):
        rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines() if line.startswith("|")]
        if rows and column in rows[0]:
            return [dict(zip(rows[0], row)) for row in rows[2:]]
    sys.exit(f"performance: no table has the column {column}")


def jit(_: argparse.Namespace) -> list[Row]:
    lines = run_shown("cargo", "bench", "--quiet", "--bench", "jit")
    compilers, phases = markdown_rows(lines, "To Cranelift's"), markdown_rows(lines, "optimise (µs)")
    ratio = max(float(row["To Cranelift's"]) for row in compilers if row["Compiler"] == "regsplit")
    passes = geometric_mean(float(row["optimise (µs)"]) / float(row["allocate (µs)"]) for row in phases)
    return [
        ("Builder to callable code, checker on, against Cranelift: worse size", "", f"{ratio:.2f}×", "0.45×"),
        ("The memory passes, against allocation", "", f"{passes:.2f}×", "1.0×"),
    ]


def worst_shapes(part: str, size: int, names: dict[str, str]) -> list[Row]:
    """`names` has the row's name for each column of regsplit-scaling, whose status is 1 if it misses a target."""
    command = ["cargo", "run", "--quiet", "--release", "-p", "regsplit-scaling", "--", f"--only={part}", f"--size={size}"]
    matches = (re.fullmatch(r"(.+): worst (.+), target (.+), on (.+)", line) for line in run_shown(*command, worst_status=1))
    worst = {match[1]: match.groups()[1:] for match in matches if match}
    rows = []
    for column, name in names.items():
        ratio, target, shape = worst[column]
        unit = "×" if ratio[0].isdigit() else ""
        rows.append((f"{name}: worst shape up to a size of {size:,}", "", f"{ratio}{unit} (`{shape}`)", f"{target}×"))
    return rows


def growth(options: argparse.Namespace) -> list[Row]:
    names = {
        "Instruction growth": "Counted instructions for ten times the size",
        "Memory growth": "Peak memory for ten times the size",
        "Checker's growth": "The checker's instructions for ten times the size",
    }
    return worst_shapes("growth", options.size, names)


def shapes(options: argparse.Namespace) -> list[Row]:
    return worst_shapes("ion", options.size, {"Time / Ion's": "Time, against Ion", "Memory / Ion's": "Peak memory, against Ion"})


ROWS: dict[str, Callable[[argparse.Namespace], list[Row]]] = {
    group.__name__: group for group in (corpus, wasmtime, plugin, jit, growth, shapes)
}


def report(groups: list[str], options: argparse.Namespace) -> str:
    rows = [list(row) for group in dict.fromkeys(groups) for row in ROWS[group](options)]
    return table("Speed", ["Figure", "Held out", "Tuned on", "Target"], rows)
