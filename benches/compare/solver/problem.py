"""A function as `regsplit-compare --optimum` describes it, and its liveness."""

from dataclasses import dataclass
from typing import Any

# A place is a register's number, or this for the spill slot of the value in question.
SLOT = -1


@dataclass(frozen=True)
class Operand:
    # None for a register that is not allocated.
    value: int | None
    is_def: bool
    is_late: bool
    # The places that its constraint allows; None for any register of the value's bank.
    places: list[int] | None
    may_be_in_slot: bool
    # The position of the operand whose register it takes.
    reuses: int | None


@dataclass(frozen=True)
class Inst:
    operands: list[Operand]
    clobbers: list[int]

    def values(self, is_def: bool, is_late: bool | None = None) -> set[int]:
        """The values that it defines or else reads: at one of its two points, or at either."""
        chosen = (op for op in self.operands if op.is_def == is_def and is_late in (None, op.is_late))
        return {op.value for op in chosen if op.value is not None}


@dataclass(frozen=True)
class Block:
    weight: int
    params: list[int]
    insts: list[Inst]
    # Each successor, with its arguments.
    edges: list[tuple[int, list[int]]]


@dataclass(frozen=True)
class Bank:
    caller_saved: list[int]
    callee_saved: list[int]


class Problem:
    def __init__(self, data: dict[str, Any]) -> None:
        self.banks = [Bank(**bank) for bank in data["banks"]]
        self.blocks = []
        for block in data["blocks"]:
            insts = [Inst([Operand(**op) for op in inst["operands"]], inst["clobbers"]) for inst in block["insts"]]
            self.blocks.append(Block(block["weight"], block["params"], insts, block["edges"]))
        self.bank_of: dict[int, int] = dict(data["values"])
        # For each block, the values that are live before each instruction, and after the last.
        self.live: list[list[set[int]]] = [[set()] for _ in self.blocks]
        while self.update_liveness():
            pass

    def update_liveness(self) -> bool:
        """Makes one backward pass, and says whether anything changed."""
        changed = False
        for number, block in reversed(list(enumerate(self.blocks))):
            live = [{source for edge in block.edges for source in self.sources(*edge).values()}]
            for inst in reversed(block.insts):
                live.append(live[-1] - inst.values(is_def=True) | inst.values(is_def=False))
            changed |= live[::-1] != self.live[number]
            self.live[number] = live[::-1]
        return changed

    def sources(self, successor: int, args: list[int]) -> dict[int, int]:
        """For each value that is live into `successor`, the value that it is at the other end of an edge."""
        passed = dict(zip(self.blocks[successor].params, args))
        return {value: passed.get(value, value) for value in self.live[successor][0]}

    def registers(self, bank: int) -> list[int]:
        """The registers of `bank` that the model uses.

        Those that no operand names are alike but for being saved. Of them it takes as many caller-saved
        ones as values are ever live at once, and as many callee-saved ones as live across one call.
        """
        named: set[int] = set()
        pressure = across_calls = 0
        for block, live in zip(self.blocks, self.live):
            for inst, before, after in zip(block.insts, live, live[1:]):
                named.update(place for op in inst.operands for place in op.places or [])
                before, after = ({v for v in side if self.bank_of[v] == bank} for side in (before, after | inst.values(True)))
                pressure = max(pressure, len(before | inst.values(True, is_late=False) & after), len(after))
                across_calls = max(across_calls, len(before & after) if inst.clobbers else 0)
        caller_saved, callee_saved = self.banks[bank].caller_saved, self.banks[bank].callee_saved
        if not pressure:
            return []
        unnamed = [reg for reg in caller_saved if reg not in named][:pressure]
        saved = [reg for reg in callee_saved if reg not in named][: max(across_calls, pressure - len(caller_saved))]
        return [reg for reg in caller_saved + callee_saved if reg in named] + unnamed + saved
