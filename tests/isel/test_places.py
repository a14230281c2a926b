"""In which block a value is computed: hoisting, sinking, and what must stay where it is."""

import pytest
from isel.test_functions import SINKING, blocks_with, loop
from support import opcodes, select

from egraph_backend import check
from egraph_backend.extract import (
    STRATEGIES,
    Choice,
    Extraction,
    Problem,
    cheapest_trees,
    validated,
)
from egraph_backend.extract.problem import needed


def earliest(problem):
    """A hostile strategy: it takes a value from a dominator wherever it may."""

    def price(choice):
        return 0 if type(choice.action).__name__ == "Above" else 1000

    choices = [[Choice(price(c), c.operands, c) for c in own] for own in problem.choices]
    picks = cheapest_trees(Problem(choices, problem.roots))
    return validated(problem, Extraction(needed(problem, {g: c.action for g, c in picks.items()})))


@pytest.mark.parametrize("strategy", ["greedy", "tree", "ilp"])
def test_what_a_loop_does_not_change_is_computed_before_it(strategy):
    assert blocks_with(
        select(loop("%v = mul i32 %a, %b"), "z15", strategy=strategy)["f"], "MS"
    ) == ["%entry"]


def test_by_block_it_stays():
    assert blocks_with(select(loop("%v = mul i32 %a, %b"), "z15", scope="block")["f"], "MS") == [
        "%body"
    ]


@pytest.mark.parametrize("strategy", [*STRATEGIES, earliest])
@pytest.mark.parametrize(
    "body, opcode",
    [
        ("%q = udiv i64 7, %n\n %v = trunc i64 %q to i32", "DL"),
        ("%q = srem i64 7, %n\n %v = trunc i64 %q to i32", "DSG"),
        ("%q = load i16, ptr %r\n %v = zext i16 %q to i32", "LLH"),
    ],
)
def test_what_may_trap_never_rises(strategy, body, opcode):
    function = select(loop(body, arguments=", ptr %r"), "z15", strategy=strategy)["f"]
    assert blocks_with(function, opcode) == ["%body"]


def test_a_load_sinks_into_its_user_unless_a_store_lies_between():
    assert blocks_with(select(SINKING.format(between=""), "z15")["f"], "A") == ["%rare"]
    assert "L" not in opcodes(select(SINKING.format(between=""), "z15")["f"])
    selection = select(SINKING.format(between="store i32 5, ptr %q"), "z15")
    assert opcodes(selection["f"]).index("MVHI") > 0
    assert check(selection)[0].verdict == "proved"
