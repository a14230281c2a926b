import itertools
import random

import pytest

from egraph_backend.extract import Choice, Problem, greedy, ilp
from egraph_backend.extract.problem import InvalidExtraction, cheapest_trees, needed


def random_problem(rng):
    """Small, with sharing and cycles."""
    count = rng.randint(2, 6)

    def choice():
        operands = rng.choices(range(count), k=rng.choice([0, 1, 1, 2, 2]))
        return Choice(rng.randint(0, 6), tuple(operands))

    return Problem([[choice() for _ in range(rng.randint(1, 3))] for _ in range(count)], [0, 1])


def brute_force(problem):
    costs = []
    for picks in itertools.product(*problem.choices):
        try:
            costs.append(sum(c.cost for c in needed(problem, dict(enumerate(picks))).values()))
        except InvalidExtraction:
            continue
    return min(costs, default=None)


def test_ilp_equals_brute_force_and_greedy_is_valid():
    rng, solved = random.Random(0), 0
    for problem in (random_problem(rng) for _ in range(300)):
        best = brute_force(problem)
        assert (best is not None) == ({0, 1} <= cheapest_trees(problem).keys())
        if best is not None:
            exact, quick = ilp(problem), greedy(problem)
            assert (exact.cost, exact.optimal, exact.bound) == (best, True, best)
            assert needed(problem, quick.picks) == quick.picks
            assert quick.cost >= best
            solved += 1
    assert solved > 100


def test_greedy_counts_a_shared_value_once():
    """As a tree, the root's second choice costs 4. With goal 1 paid for anyway, it costs 1."""
    problem = Problem([[Choice(2, ()), Choice(1, (1,))], [Choice(3, ())]], [0, 1])
    assert greedy(problem).cost == 4


def test_greedy_takes_two_pairs_out_of_one_wide_load():
    """Each pair can be loaded, or built from words that come free with it or with the whole."""
    pairs = [[Choice(1, ()), Choice(0, words)] for words in ((2, 3), (4, 5))]
    words = [[Choice(0, (pair,)), Choice(0, (6,))] for pair in (0, 0, 1, 1)]
    assert greedy(Problem([*pairs, *words, [Choice(1.5, ())]], [0, 1])).cost == 1.5


def test_a_cycle_is_no_solution():
    problem = Problem([[Choice(0, (1,))], [Choice(0, (0,))]], [0])
    with pytest.raises(InvalidExtraction, match="cycle"):
        needed(problem, {0: problem.choices[0][0], 1: problem.choices[1][0]})


def test_a_deep_chain_needs_no_recursion():
    depth = 5000
    chain = [[Choice(1, (i + 1, i + 1))] for i in range(depth)]
    assert greedy(Problem([*chain, [Choice(1, ())]], [0])).cost == depth + 1
