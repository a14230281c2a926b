"""The solvers of 0-1 programs. Each gets costs that are scaled to suit its tolerances."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..errors import ToolError
from .program import Program


class Limits(NamedTuple):
    nodes: int
    """Of the search tree. With 0, only the linear relaxation is solved."""
    seconds: float
    gap: float


class Answer(NamedTuple):
    values: Sequence[float] | None
    bound: float
    limit: str | None
    """The one that struck."""


def highs(program: Program, costs: list[float], start: list[int], limits: Limits) -> Answer:
    import highspy

    solver: Any = highspy.Highs()
    options = {"output_flag": False, "mip_rel_gap": limits.gap, "time_limit": limits.seconds}
    for name, value in (options | {"mip_max_nodes": limits.nodes, "threads": 1}).items():
        solver.setOptionValue(name, value)
    count, size, rows = len(costs), len(program.uppers), [row for _, row in program.rows]
    solver.addVars(size, [0] * size, program.uppers)
    solver.changeColsCost(count, range(count), costs)
    starts = list(accumulate(map(len, rows), initial=0))
    solver.addRows(
        len(rows),
        [lower for lower, _ in program.rows],
        [highspy.kHighsInf] * len(rows),
        starts[-1],
        starts[:-1],
        [i for row in rows for i in row],
        [weight for row in rows for weight in row.values()],
    )
    if limits.nodes:
        solver.changeColsIntegrality(count, range(count), [1] * count)
        solver.setSolution(count, range(count), start)
    if solver.run() == highspy.HighsStatus.kError:
        # The first run in a process fixes the number of threads, and a plug-in may have made it.
        highspy.Highs.resetGlobalScheduler(True)
        solver.run()
    status, info, solution = solver.getModelStatus(), solver.getInfo(), solver.getSolution()
    struck = {"kOptimal": None, "kTimeLimit": "seconds", "kSolutionLimit": "nodes"}
    if status.name not in struck:
        raise ToolError(f"HiGHS failed: {solver.modelStatusToString(status)}")
    limit = struck[status.name]
    bound = info.mip_dual_bound if limits.nodes else 0 if limit else info.objective_function_value
    return Answer(solution.col_value if solution.value_valid else None, bound, limit)


def cp_sat(program: Program, costs: list[float], start: list[int], limits: Limits) -> Answer:
    """It counts conflicts where HiGHS counts nodes, and has no relaxation to solve alone."""
    if not limits.nodes:
        return Answer(None, 0, "nodes")
    try:
        from ortools.sat.python import cp_model
    except ImportError as error:
        raise ToolError(f"cp-sat needs OR-Tools (`pip install ortools`): {error}") from None
    model, solver, total = cp_model.CpModel(), cp_model.CpSolver(), cp_model.LinearExpr.weighted_sum
    variables = [model.new_int_var(0, upper, "") for upper in program.uppers]
    for lower, row in program.rows:
        model.add(total([variables[i] for i in row], list(row.values())) >= lower)
    for variable, value in zip(variables, start, strict=False):
        model.add_hint(variable, value)
    model.minimize(total(variables[: len(costs)], costs))
    settings = solver.parameters
    settings.num_workers, settings.linearization_level = 1, 2
    settings.max_number_of_conflicts, settings.max_time_in_seconds = limits.nodes, limits.seconds
    settings.relative_gap_limit, settings.absolute_gap_limit = limits.gap, 1e-6
    status = solver.solve(model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE, cp_model.UNKNOWN):
        raise ToolError(f"CP-SAT failed: {solver.status_name(status)}")
    values = None if status == cp_model.UNKNOWN else list(map(solver.value, variables))
    limit = "nodes" if solver.num_conflicts >= limits.nodes else "seconds"
    return Answer(
        values, solver.best_objective_bound, None if status == cp_model.OPTIMAL else limit
    )


Solver = Callable[[Program, list[float], list[int], Limits], Answer]
SOLVERS: dict[str, Solver] = {"highs": highs, "cp-sat": cp_sat}
