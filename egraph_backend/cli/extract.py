"""`egsel extract`."""

import json

import click

from ..errors import InputError
from ..exchange import read_problem
from ..extract import STRATEGIES, cheapest_trees, validated
from ..frontend.module import read_bytes
from ..plugins import named


@click.command("extract")
@click.argument("file", metavar="EGRAPH.json")
@click.option("-s", "--strategy", default="greedy", help="tree, greedy, ilp or FILE.py:NAME.")
@click.option("--json", "as_json", is_flag=True, help="Print one object, with the chosen nodes.")
def command(file: str, strategy: str, as_json: bool) -> None:
    """Extract the cheapest DAG from an e-graph in egraph-serialize JSON."""
    extract = named("strategy", strategy, STRATEGIES)
    problem, classes = read_problem(read_bytes(file), file)
    reached = cheapest_trees(problem)
    if stuck := [classes[root] for root in problem.roots if root not in reached]:
        raise InputError(f"{file}: the root {stuck[0]} has no term without a cycle")
    result = validated(problem, extract(problem))
    cost = round(result.cost, 9)
    if as_json:
        picks = {classes[goal]: choice.action for goal, choice in result.picks.items()}
        figures = {"cost": cost, "optimal": result.optimal, "bound": result.bound}
        click.echo(json.dumps(figures | {"choices": picks}))
    else:
        proof = ", optimal" if result.optimal else ""
        click.echo(f"cost {cost:g}, {len(result.picks)} nodes{proof}")
