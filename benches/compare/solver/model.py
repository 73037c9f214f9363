"""Register allocation as a 0-1 program, for CP-SAT.

A variable says that a place holds a value at one point. Before each instruction stands a parallel
move, in which any value may be copied to any number of places or dropped from some:

    entry --move--> before --instruction--> after --move--> before ... after --edge--> entry

The objective is the overhead of docs/performance.md. The model leaves out this much:

- A place holds one value at a time, even if two values are known to be equal.
- Each value has a spill slot of its own, so a block parameter arrives in a register.
- It uses the registers of `Problem.registers`.

A cycle in a parallel move is counted without its extra move, so the objective is a lower bound on
what the model allows. It is the optimum whenever the solution has no cycle.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ortools.sat.python import cp_model  # type: ignore[import-not-found]
from problem import SLOT, Inst, Operand, Problem

MOVE_COST, MEMORY_COST = 1, 3

# For each value, the places that may hold it, and whether they do.
State = dict[int, dict[int, cp_model.IntVar]]


@dataclass(frozen=True)
class Step:
    """An instruction, with the states before its move, after its move, and after itself."""

    inst: Inst
    earlier: State
    before: State
    after: State


class Model:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.model = problem, cp_model.CpModel()
        self.registers = [problem.registers(bank) for bank in range(len(problem.banks))]
        self.costs: list[cp_model.LinearExprT] = []
        self.is_saved: dict[int, cp_model.IntVar] = {}
        self.steps: list[Step] = []
        for bank, registers in zip(problem.banks, self.registers):
            self.add_saves([reg for reg in registers if reg in bank.callee_saved])

        entries = [self.new_state(live[0]) for live in problem.live]
        for block, live, state in zip(problem.blocks, problem.live, entries):
            for inst, live_before, live_after in zip(block.insts, live, live[1:]):
                before = self.add_move(state, live_before, block.weight)
                self.steps.append(Step(inst, state, before, self.add_inst(inst, before, live_after)))
                state = self.steps[-1].after
            for successor, args in block.edges:
                self.add_edge(state, entries[successor], problem.sources(successor, args))
        for state in entries:
            self.add_interference(state)
        self.model.minimize(sum(self.costs))

    def flag(self, cost: int = 0) -> cp_model.IntVar:
        flag = self.model.new_bool_var("")
        if cost:
            self.costs.append(cost * flag)
        return flag

    def add_saves(self, registers: list[int]) -> None:
        self.is_saved |= {reg: self.flag(MEMORY_COST) for reg in registers}
        # They are alike, so they may as well be taken in order.
        for first, second in zip(registers, registers[1:]):
            self.model.add_implication(self.is_saved[second], self.is_saved[first])

    def new_state(self, values: Iterable[int]) -> State:
        banks = {value: self.registers[self.problem.bank_of[value]] for value in sorted(values)}
        state = {value: {place: self.flag() for place in [*registers, SLOT]} for value, registers in banks.items()}
        for places in state.values():
            self.model.add_bool_or(places.values())
        return state

    def add_interference(self, state: State) -> None:
        for reg in {place for places in state.values() for place in places} - {SLOT}:
            holders = [places[reg] for places in state.values() if reg in places]
            self.model.add_at_most_one([*holders, ~self.is_saved[reg]] if reg in self.is_saved else holders)

    def add_move(self, earlier: State, live: set[int], weight: int) -> State:
        state = self.new_state(live)
        for value, places in state.items():
            for place, holds in places.items():
                arrives = self.flag(weight * (MEMORY_COST if place == SLOT else MOVE_COST))
                self.model.add_bool_or([~holds, earlier[value][place], arrives])
            # If the value is in no register, the first one to get it takes a reload instead of a move.
            needs_register, reloads = self.flag(), self.flag(weight * (MEMORY_COST - MOVE_COST))
            for place in places.keys() - {SLOT}:
                self.model.add_implication(places[place], needs_register)
            self.model.add_bool_or([~needs_register, reloads, *(it for place, it in earlier[value].items() if place != SLOT)])
        return state

    def add_inst(self, inst: Inst, before: State, live_after: set[int]) -> State:
        """A late read lasts into the state after the instruction, and an early result starts before it."""
        results, reads = inst.values(is_def=True), inst.values(is_def=False)
        kept = live_after - results | inst.values(is_def=False, is_late=True)
        # A value that is not read can drop its copies in the move instead.
        after = self.new_state(results | kept & reads) | {value: before[value] for value in sorted(kept - reads)}
        for value in sorted(kept & reads):
            for place, holds in after[value].items():
                self.model.add_implication(holds, before[value][place])
        for value, places in after.items():
            self.forbid(holds for place, holds in places.items() if place in inst.clobbers)
            if value in results:
                self.model.add_at_most_one(places.values())

        for operand in inst.operands:
            if operand.value is None:
                continue
            places = (after if operand.is_def or operand.is_late else before)[operand.value]
            self.model.add_bool_or(holds for place, holds in places.items() if allows(operand, place))
            if operand.reuses is not None and (source := inst.operands[operand.reuses].value) is not None:
                for place, holds in places.items():
                    self.model.add_implication(holds, before[source][place])
        self.add_interference(before | {value: after[value] for value in sorted(inst.values(is_def=True, is_late=False))})
        self.add_interference(after)
        return after

    def add_edge(self, end: State, entry: State, sources: dict[int, int]) -> None:
        for value, places in entry.items():
            for place, holds in places.items():
                self.model.add_implication(holds, end[sources[value]][place])
            if sources[value] != value:
                self.forbid([places[SLOT]])

    def forbid(self, flags: Iterable[cp_model.IntVar]) -> None:
        self.model.add_bool_and(~flag for flag in flags)


def allows(operand: Operand, place: int) -> bool:
    return operand.may_be_in_slot if place == SLOT else operand.places is None or place in operand.places
