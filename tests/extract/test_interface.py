"""What a user's strategy, objective or cost model can rely on."""

import runpy
import sys

import pytest
from isel.test_functions import loop
from support import ROOT, select

from egraph_backend import check, compare, parse
from egraph_backend.errors import UsageError
from egraph_backend.extract import Extraction, greedy, local_search
from egraph_backend.machine.costs import unweighted

LOOP = loop("%v = mul i32 %a, %b")
EXAMPLES = ROOT / "examples"


def problem_of(text):
    return select(text, "z15", keep=True)["f"].regions[0].choices.problem


def test_goals_and_choices_say_what_they_stand_for():
    problem = problem_of(LOOP)
    products = {
        problem.goals[goal].block: problem.goals[goal]
        for goal, choices in enumerate(problem.choices)
        if any(c.instruction and c.instruction.opcode == "MSRKC" for c in choices)
    }
    assert products["%entry"].frequency == 1 < products["%body"].frequency
    assert (str(products["%body"].type), products["%body"].bank.name) == ("i32", "gr32bit")
    labels = {data["label"] for _, data in problem.to_networkx().nodes(data=True)}
    assert "i32 in gr32bit, %body" in labels and any(x.startswith("MSRKC (") for x in labels)


def test_local_search_honours_an_objective_on_the_whole_selection():
    def in_the_entry(problem, picks):
        return sum(bool(c.instruction) and problem.goals[g].place == 0 for g, c in picks.items())

    problem = problem_of(LOOP)
    found, usual = local_search(problem, in_the_entry), greedy(problem)
    assert in_the_entry(problem, found.picks) < in_the_entry(problem, usual.picks)
    assert found.cost > usual.cost


def test_the_example_lowers_the_peak_pressure():
    names = runpy.run_path(str(EXAMPLES / "pressure.py"))
    steps = "".join(
        f"%s{i} = add i32 %a, {i}\n store volatile i32 %s{i}, ptr %p\n" for i in range(1, 7)
    )
    problem = problem_of(loop(f"{steps}%v = mul i32 %a, %b"))
    lean, usual = names["lean"](problem, price=1000), greedy(problem)
    assert isinstance(lean, Extraction)
    assert names["peak_pressure"](problem, lean.picks) < names["peak_pressure"](
        problem, usual.picks
    )


@pytest.mark.parametrize(
    "name", ["annealing.py:anneal:seed=3:steps=50", "pressure.py:lean:price=9"]
)
def test_the_examples_take_settings_and_give_right_code(name):
    assert check(select(LOOP, "z15", strategy=f"{EXAMPLES}/{name}"))[0].verdict == "proved"
    with pytest.raises(UsageError, match="has no setting 'speed'"):
        select(LOOP, "z15", strategy=f"{EXAMPLES}/{name}:speed=1")


def test_a_cost_model_is_weighted_by_frequency_unless_it_says_otherwise():
    weighted = select(LOOP, "z15", cost=lambda instruction, kinds: instruction.count)
    once = select(LOOP, "z15", cost=unweighted(lambda instruction, kinds: instruction.count))
    assert once["f"].cost < 10 < 60 < weighted["f"].cost


def test_a_journal_is_not_replayed_after_a_neighbour_has_changed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from egraph_backend.extract import STRATEGIES\nimport my_helper\n"
        "def mine(problem): return STRATEGIES[my_helper.NAME](problem)\n"
    )
    costs = []
    for name in ("greedy", "macro"):
        (tmp_path / "my_helper.py").write_text(f"NAME = {name!r}\n")
        sys.modules.pop("my_helper", None)
        given = {"mine": f"{tmp_path}/mine.py:mine"}
        study = compare([parse(LOOP, "z15")], "z15", given, journal=tmp_path / "journal", jobs=1)
        costs.append(study.frame.cost[0])
    assert costs[0] < costs[1]
