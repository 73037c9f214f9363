"""solve.py CACHE: reads functions as lines of JSON, and prints the best allocation of each.

A solution does not depend on regsplit, so it is kept in the folder CACHE.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from model import Model, State, Step, allows
from ortools.sat.python import cp_model  # type: ignore[import-not-found]
from problem import SLOT, Problem

# The solver's limit for one function, in its deterministic units of about a second.
EFFORT = 10.0

# For each value, the places that hold it.
Holdings = dict[int, list[int]]


class Solution:
    """Reads an allocation off a solved model. In it, the slot of the nth value is the place -1 - n."""

    def __init__(self, problem: Problem, solver: cp_model.CpSolver) -> None:
        self.problem, self.solver = problem, solver
        self.slots = {value: -1 - number for number, value in enumerate(problem.bank_of)}

    def holdings(self, state: State) -> Holdings:
        return {value: [place for place, holds in places.items() if self.solver.value(holds)] for value, places in state.items()}

    def name(self, value: int, place: int) -> int:
        return self.slots[value] if place == SLOT else place

    def operands(self, step: Step) -> list[int]:
        before, after, places = self.holdings(step.before), self.holdings(step.after), []
        for operand in step.inst.operands:
            if operand.value is None:
                places += operand.places or []
            else:
                held = (after if operand.is_def or operand.is_late else before)[operand.value]
                places.append(self.name(operand.value, next(place for place in held if allows(operand, place))))
        for position, operand in enumerate(step.inst.operands):
            if operand.reuses is not None:
                places[operand.reuses] = places[position]
        return places

    def moves(self, step: Step) -> Iterator[tuple[int, int]]:
        """The parallel move before the instruction, as one source and destination after another."""
        earlier, wanted = self.holdings(step.earlier), self.holdings(step.before)
        yield from ((earlier[v][0], self.slots[v]) for v in wanted if SLOT in wanted[v] and SLOT not in earlier[v])
        held = {reg: value for value in wanted for reg in earlier[value] if reg != SLOT}
        final = {reg: value for value in wanted for reg in wanted[value] if reg != SLOT}

        def holders(value: int) -> list[int]:
            return [reg for reg in held if held[reg] == value]

        while pending := [reg for reg in final if held.get(reg) != final[reg]]:
            needed = {final[reg] for reg in pending}
            free = [reg for reg in pending if held.get(reg) not in needed or len(holders(held[reg])) > 1]
            if free:
                to, value = free[0], final[free[0]]
            else:
                # Only cycles are left. One value steps aside into a spare register, or else into its slot.
                value = held[pending[0]]
                spare = self.problem.banks[self.problem.bank_of[value]].caller_saved
                to = next((reg for reg in spare if reg not in final and held.get(reg) not in needed), SLOT)
                if to == SLOT:
                    yield pending[0], self.slots[held.pop(pending[0])]
                    continue
            yield (holders(value) or [self.slots[value]])[0], to
            held[to] = value


def solve(problem: Problem) -> dict[str, Any]:
    model, solver = Model(problem), cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = EFFORT
    solver.parameters.optimize_with_core = True
    solver.parameters.linearization_level = 0
    status = solver.solve(model.model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE, cp_model.UNKNOWN):
        sys.exit(f"solve.py: the model is {solver.status_name(status)}")
    answer: dict[str, Any] = {"bound": round(solver.best_objective_bound), "insts": None}
    if status != cp_model.UNKNOWN:
        solution = Solution(problem, solver)
        answer["insts"] = [{"moves": list(solution.moves(step)), "places": solution.operands(step)} for step in model.steps]
    return answer


def main() -> None:
    cache = Path(sys.argv[1])
    cache.mkdir(parents=True, exist_ok=True)
    sources = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("*.py")))
    for line in sys.stdin:
        stored = cache / f"{hashlib.sha256((sources + line).encode()).hexdigest()}.json"
        if not stored.exists():
            stored.write_text(json.dumps(solve(Problem(json.loads(line)))))
        print(stored.read_text(), flush=True)


if __name__ == "__main__":
    main()
