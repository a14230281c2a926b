import itertools
import random

import pytest

from egraph_backend.extract import STRATEGIES, Choice, Problem, greedy, ilp, validated
from egraph_backend.extract.landmarks import landmarks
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


def larger_problem(rng, count):
    """Mostly acyclic and much shared, so that goals are forced, merged and split apart."""

    def choice(goal):
        near = range(max(goal - 2, 0), min(goal + 6, count))
        return Choice(rng.randint(0, 4), tuple(rng.choices(near, k=rng.choice([0, 1, 1, 2, 3]))))

    return Problem([[choice(g) for _ in range(rng.randint(1, 2))] for g in range(count)], [0, 2, 5])


def test_reductions_keep_the_least_cost_and_heuristics_stay_valid():
    rng, solved = random.Random(1), 0
    for problem in (larger_problem(rng, 11) for _ in range(400)):
        if set(problem.roots) <= cheapest_trees(problem).keys():
            exact, best = validated(problem, ilp(problem)), brute_force(problem)
            assert (exact.cost, exact.optimal) == (best, True)
            for name in ("noltis", "pbqp"):
                assert validated(problem, STRATEGIES[name](problem)).cost >= best
            solved += 1
    assert solved > 50


def covering(rng, elements, sets, unit=1):
    """Each root needs one of three leaves. Its relaxation is not whole."""
    roots = [
        [Choice(0, (elements + s,)) for s in rng.sample(range(sets), 3)] for _ in range(elements)
    ]
    leaves = [[Choice(rng.randint(5, 9) * unit, ())] for _ in range(sets)]
    return Problem(roots + leaves, list(range(elements)))


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_of_cost_does_not_matter(unit):
    plain, scaled = (ilp(covering(random.Random(2), 30, 14, u)) for u in (1, unit))
    assert scaled.optimal and scaled.cost == pytest.approx(plain.cost * unit, rel=1e-9, abs=0)


@pytest.mark.parametrize("setting", [{"seconds": 0}, {"nodes": 0}, {"gap": 0.9, "small": 9}])
def test_a_limit_gives_the_best_so_far_with_its_bound(setting):
    problem = covering(random.Random(3), 60, 20)
    found, best = validated(problem, ilp(problem, **setting)), ilp(problem)
    assert (found.optimal, [found.limit], best.limit) == (False, list(setting)[:1], None)
    assert found.bound <= best.cost <= found.cost <= greedy(problem).cost


@pytest.mark.parametrize("name", ["noltis", "pbqp"])
def test_a_value_is_shared_if_that_is_cheaper_than_folding_it_twice(name):
    def problem(folded):
        user = [Choice(folded, ()), Choice(1, (2,))]
        return Problem([user, user, [Choice(3, ())]], [0, 1])

    assert [STRATEGIES[name](problem(folded)).cost for folded in (2, 3)] == [4, 5]
    assert STRATEGIES["tree"](problem(3)).cost == 6


def test_a_deep_chain_is_solved_exactly():
    chain = [[Choice(1, (i + 1,)), Choice(3, (i + 1, i + 1))] for i in range(5000)]
    assert ilp(Problem([*chain, [Choice(1, ())]], [0])).bound == 5001


def test_cp_sat_agrees_with_highs():
    pytest.importorskip("ortools")
    problem = covering(random.Random(3), 60, 20)
    found = ilp(problem, solver="cp-sat")
    assert (found.cost, found.optimal) == (ilp(problem).cost, True)


def test_landmarks_see_a_goal_that_two_ways_share():
    ways = [[Choice(0, (1,)), Choice(0, (2,))], [Choice(1, (3,))], [Choice(1, (3,))]]
    assert sum(price for _, price in landmarks(Problem([*ways, [Choice(8, ())]], [0]))) == 9


def test_greedy_moves_all_users_to_one_copy():
    """No single user pays for the shared value, but the three together do."""
    users = [[Choice(2, ()), Choice(0.1, (3,))] for _ in range(3)]
    assert greedy(Problem([*users, [Choice(3, ())]], [0, 1, 2])).cost == pytest.approx(3.3)
