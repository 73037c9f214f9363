"""Prices allocated MIR without compiling or running it.

Both allocators keep the input's blocks, so one run of LLVM's build tells how often each of them
executes under any allocation. The estimate misses what LLVM's later passes do, above all
shrink-wrapping, copy propagation and the pairing of loads and stores.
"""

import json
import re
from collections import Counter
from pathlib import Path

import llvm
from llvm import make, run

KINDS = ("moves", "spills", "reloads", "saves", "others")
FREE = re.compile(r"    (successors:|liveins:|ADJCALLSTACK|DBG_|LIFETIME)|.* = (IMPLICIT_DEF|KILL)")
MOVE = re.compile(r" = (COPY (?!\$[wx]zr)|ORRWrs \$wzr)")
CONSTANT = re.compile(r" = MOVi(32|64)imm (-?\d+)")
SLOT_ACCESS = re.compile(r":: \((load|store) \(s\d+\) \w+ %stack\.(\d+)\)")
SAVED = [re.compile(r"\$[wx](19|2[0-8])\b"), re.compile(r"(?:\$|_)[bhsdq](8|9|1[0-5])(?!\d)")]
BLOCK_HEAD = re.compile(r"^  bb\.\d.*\n(?:    (?:successors|liveins):.*\n)*", re.M)


def functions(path):
    """The name, the header and the blocks of each function in a file of MIR."""
    for document in path.read_text().split("\n---\nname:")[1:]:
        header, *blocks = BLOCK_HEAD.split(document)
        yield header.split(None, 1)[0], header, blocks


def size(line):
    """How many instructions a line of MIR becomes."""
    if " = MOVaddr" in line or " = LOADgot" in line:
        return 2
    if constant := CONSTANT.search(line):
        halfwords = [int(constant[2]) >> shift & 0xFFFF for shift in range(0, int(constant[1]), 16)]
        return max(1, len(halfwords) - max(halfwords.count(0), halfwords.count(0xFFFF)))
    return 1


def tally(header, blocks):
    """The instructions of each kind in each block."""
    slots = set(re.findall(r"id: (\d+), (?:name: '', )?type: spill-slot", header))
    counts = [Counter() for _ in blocks]
    for block, count in zip(blocks, counts):
        for line in block.split("\n"):
            if not line.startswith("    ") or FREE.match(line):
                continue
            if slots and (access := SLOT_ACCESS.search(line)) and access[2] in slots:
                count["reloads" if access[1] == "load" else "spills"] += 1
            else:
                count["moves" if MOVE.search(line) else "others"] += size(line)
    # Registers are saved and restored in pairs. What does not fit beside an odd one moves sp twice more.
    body = "".join(blocks)
    saved = [len(set(bank.findall(body))) for bank in SAVED]
    objects = re.findall(r"size: (\d+)", header.partition("\nstack:")[2])
    counts[0]["saves"] = sum(n + n % 2 for n in saved) + 2 * (sum(map(int, objects)) > sum(saved) % 2 * 8)
    return counts


def weigh(counts, weights):
    return {kind: sum(count[kind] * weight for count, weight in zip(counts, weights)) for kind in KINDS}


def allocate_with_llvm(mir):
    product = mir.with_suffix(".greedy.mir")
    return make(product, [mir], "llc-22", "-O2", "-start-before=greedy", "-stop-after=virtregrewriter", mir, "-o", product)


def with_labels(mir):
    """An object in which a symbol marks each block."""
    numbers, name = iter(range(1 << 32)), mir.name.split(".")[0]
    label = lambda head: f'{head[0]}    HINT 0, pre-instr-symbol <mcsymbol block.{name}.{next(numbers)}>\n'
    source = llvm.write_if_changed(mir.with_suffix(".labels.mir"), BLOCK_HEAD.sub(label, mir.read_text()).encode())
    product = source.with_suffix(".o")
    return make(product, [source], "llc-22", "-O2", "-start-after=virtregrewriter", "-filetype=obj", source, "-o", product)


def frequencies(mir):
    """How often LLVM expects each block to run in one call, in the file's order."""
    printed = run("llc-22", "-passes=print<machine-block-freq>", "-filetype=null", mir).stderr
    return [float(number) for number in re.findall(rb"^ - BB.*: float = ([^,]+),", printed, re.M)]


def measure_baseline(build):
    allocated = llvm.in_parallel(allocate_with_llvm, build.units)
    execution = build.execute(build.cache / "labelled", llvm.in_parallel(with_labels, allocated))
    counts = execution.by_address()
    runs = Counter({symbol: counts[address] for address, symbol in execution.symbols()})
    baseline = {}
    for unit, mir in zip(build.units, allocated):
        expected, first = frequencies(unit), 0
        for name, header, blocks in functions(mir):
            numbers, first = range(first, first + len(blocks)), first + len(blocks)
            weights = {"run": [runs[f"block.{unit.stem}.{n}"] for n in numbers], "static": [expected[n] for n in numbers]}
            counts = tally(header, blocks)
            costs = {way: weigh(counts, weights[way]) for way in weights}
            baseline[f"{unit.stem}:{name}"] = {"weights": weights, "costs": costs, "size": sum(c.total() for c in counts)}
    return baseline


def costs(build):
    """For each function, its size, and the costs of regsplit's code and of LLVM's.

    The costs are by kind, under two weightings: `run` by the workload, and `static` by LLVM's guess.
    """
    kept = build.cache / "baseline.json"
    sources = [*build.units, *build.inputs, llvm.write_if_changed(build.cache / "estimate.py", Path(__file__).read_bytes())]
    if not kept.exists() or any(path.stat().st_mtime > kept.stat().st_mtime for path in sources):
        kept.write_text(json.dumps(measure_baseline(build)))
    baseline = json.loads(kept.read_text())
    for unit in build.units:
        for name, header, blocks in functions(build.work / unit.name):
            theirs, counts = baseline[f"{unit.stem}:{name}"], tally(header, blocks)
            ours = {way: weigh(counts, weights) for way, weights in theirs["weights"].items()}
            yield name, theirs["size"], ours, theirs["costs"]
