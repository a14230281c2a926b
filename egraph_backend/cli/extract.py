"""`egsel extract`."""

import json
import sys
from functools import partial

import click

from ..driver.plugins import named
from ..errors import InputError, UsageError
from ..extract import STRATEGIES, cheapest_trees, validated
from ..extract.ilp import ilp
from ..frontend.llvm.module import read_bytes
from ..study.exchange import read_problem, read_solution

_EXACT = {"ilp": partial(ilp, gap=0, seconds=60, small=sys.maxsize)}
"""Here there is one problem, and its optimum is what is asked for."""


@click.command("extract")
@click.argument("file", metavar="EGRAPH.json")
@click.option(
    "-s", "--strategy", help="tree, noltis, pbqp, greedy (the default), ilp or FILE.py:NAME."
)
@click.option("--solution", metavar="FILE.json", help="Check and score this answer instead.")
@click.option("--json", "as_json", is_flag=True, help="Print one object, with the chosen nodes.")
def command(file: str, strategy: str | None, solution: str | None, as_json: bool) -> None:
    """Extract the cheapest DAG from an e-graph in egraph-serialize JSON.

    The limits of ilp are set as in `-s ilp:seconds=10:nodes=500`.
    """
    if strategy and solution:
        raise UsageError("give -s or --solution, not both")
    extract = named("strategy", strategy or "greedy", STRATEGIES | _EXACT)
    problem, classes = read_problem(read_bytes(file), file)
    reached = cheapest_trees(problem)
    if stuck := [classes[root] for root in problem.roots if root not in reached]:
        raise InputError(f"{file}: the root {stuck[0]} has no term without a cycle")
    if solution:
        result = read_solution(read_bytes(solution), solution, problem, classes)
    else:
        result = validated(problem, extract(problem))
    cost = float(f"{result.cost:.14g}")
    if as_json:
        picks = {classes[goal]: choice.action for goal, choice in result.picks.items()}
        figures = {"cost": cost, "optimal": result.optimal, "bound": result.bound}
        click.echo(json.dumps(figures | {"limit": result.limit, "choices": picks}))
    else:
        proof = ", optimal" if result.optimal else ", valid" if solution else ""
        if result.limit:
            proof = f", stopped by its limit of {result.limit}; none costs below {result.bound:g}"
        click.echo(f"cost {cost:.10g}, {len(result.picks)} nodes{proof}")
