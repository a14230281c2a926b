import pytest

from egraph_backend.errors import RuleError
from egraph_backend.ir.analysis import known
from egraph_backend.ir.term import leaf, postorder
from egraph_backend.ir.types import i32
from egraph_backend.rewrite import I32, Const, Legality, Refine, Rewrite, RuleSet, rule
from egraph_backend.rewrite.egraph.catalog import Catalog
from egraph_backend.rewrite.egraph.database import Database
from egraph_backend.rewrite.egraph.engine import Budget, saturate
from egraph_backend.verify.gate import admits

x, y, z = (leaf(name, i32) for name in "xyz")


def dag(*roots):
    facts = {}
    for term in postorder(roots):
        if term.args:
            facts[term] = known.transfer(term.op, tuple(facts[a] for a in term.args))
        else:
            facts[term] = 0 if term.value is None else known.of_constant(term.value, term.type)
    return facts


def run(rules, *dags, **limits):
    return saturate(dags, Catalog(RuleSet(rules), Legality((32,)), admits), Budget(**limits))


@rule
def needless_mask(a: I32, c: Const[I32]):
    return Rewrite(a & c, a, when=[a.is_zero_in(~c)])


@rule
def associate(a: I32, b: I32, c: I32):
    return Rewrite((a + b) + c, a + (b + c))


def test_a_guard_reads_known_bits():
    small = x >> 24
    kept, dropped = small & 0x7F, 0xFF & small
    (graph,) = run([needless_mask], dag(kept, dropped))
    assert graph.class_of[dropped] == graph.class_of[small] != graph.class_of[kept]
    assert graph.stop == "saturated"


def test_constants_are_computed_at_full_width():
    @rule
    def gather(a: I32, c: Const[I32], d: Const[I32]):
        return Rewrite(a * c * d, a * (c * d))

    twice, once = x * 0xFFFFFFFF * 0xFFFFFFFD, x * 3
    (graph,) = run([gather], dag(twice, once))
    assert graph.class_of[twice] == graph.class_of[once]


def test_a_refinement_is_offered_and_never_united():
    @rule
    def masked_shift(a: I32, n: I32):
        return Refine(a << n, a << (n & 31), when=[~n.is_below(32)])

    loose, masked = x << y, x << (y & 31)
    (graph,) = run([masked_shift], dag(loose, masked))
    assert graph.offers == {graph.class_of[loose]: [graph.class_of[masked]]}


def test_a_graph_is_the_same_alone_and_in_a_batch():
    dags = [dag(x + y + z + 5), dag((x >> 24 & 0xFF) + 5 + y), dag(x + y + z + x + y + 5)]
    rules = [associate, needless_mask]
    assert run(rules, *dags) == [run(rules, one)[0] for one in dags]


def test_the_last_round_is_for_small_graphs():
    few, many = (dag(sum((leaf(str(i), i32) for i in range(n)), x)) for n in (4, 12))
    limits = {"nodes": 10_000, "small": 120}
    small, large = run([associate], few, many, rounds=3, **limits)
    assert [small, large] == [run([associate], one, rounds=3, **limits)[0] for one in (few, many)]
    assert small.size > run([associate], few, rounds=2, **limits)[0].size
    assert large.size == run([associate], many, rounds=2, **limits)[0].size
    assert large.stop == "rounds"


def test_each_limit_is_named():
    total = dag(sum((leaf(str(i), i32) for i in range(12)), x))
    assert run([associate], total, rounds=1)[0].stop == "rounds"
    assert run([associate], total, rounds=9, nodes=100, growth=0)[0].stop == "nodes"
    runaway = rule(required=True)(associate.define)
    assert run([runaway], total, steps=2)[0].stop == "steps"
    assert run([runaway], total, ceiling=500)[0].stop == "ceiling"


def test_a_rule_that_unites_two_constants_is_an_error():
    @rule
    def wrong(a: I32):
        return [Rewrite(a + a, 1), Rewrite(a + a, 2)]

    with pytest.raises(RuleError, match="two different values"):
        run(RuleSet([wrong]).trusted(), dag(x + x))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda a, b: Rewrite(a + a, b), "`b` is not part of the pattern"),
        (lambda a, b: Rewrite(a + b, a, when=[b.eq(0)]), "not constant"),
        (lambda a, b: Rewrite(a + b, a.zext(64)), "has type i32, but the replacement i64"),
    ],
)
def test_an_ill_formed_rule_is_named_with_its_line(make, cause):
    @rule
    def broken(a: I32, b: I32):
        return make(a, b)

    with pytest.raises(RuleError, match=rf"test_egraph.py:\d+: in rule broken.*{cause}"):
        run([broken], dag(x + y + (x + x)))


@pytest.fixture
def program(monkeypatch):
    """The commands that egglog gets."""
    commands, run = [], Database.declare
    monkeypatch.setattr(Database, "declare", lambda db, *new: commands.extend(new) or run(db, *new))
    return commands


def test_no_table_name_can_clash_with_a_temporary_of_egglog(program):
    """It names them by a table and a count, so those of `o1` and `o12` could be taken for one."""
    rules = RuleSet([needless_mask, associate])
    catalog = Catalog(rules, Legality((32,)), admits, records=True)
    saturate([dag((x >> 24 & 0xFF) + y + z)], catalog, Budget())
    declarations = (c.split() for c in program if c.startswith(("(function", "(constructor")))
    names = [name for _, name, *_ in declarations]
    assert len(names) > 15
    assert not [name for name in names if name[-1].isdigit()]


def test_a_rule_that_runs_once_regroups_only_what_the_input_has():
    once = rule(once=True)(associate.define)
    total = dag(x + y + z + leaf("u", i32) + leaf("v", i32))
    (few,), (many,), (one_round,) = (
        run([once], total),
        run([associate], total),
        run([associate], total, rounds=1),
    )
    assert one_round.size == few.size < many.size


def test_an_operand_may_be_repeated_in_a_pattern_once_nodes_have_folded():
    @rule(required=True)
    def double(a: I32):
        return Rewrite(a + a, a << 1)

    @rule(required=True)
    def spread(a: I32, b: I32):
        return Rewrite(a * b, (a & 0) + (a & 0) + a * b)

    twice, shifted, other = y + y, y << 1, y + z
    (graph,) = run([double, spread], dag(x * z, twice, shifted, other))
    assert graph.class_of[twice] == graph.class_of[shifted] != graph.class_of[other]


def test_a_stopped_graph_leaves_the_others_of_its_batch_alone():
    large, small = dag(sum((leaf(str(i), i32) for i in range(12)), x)), dag(x + y + z)
    limits = {"rounds": 9, "nodes": 100, "growth": 0}
    together = run([associate], large, small, **limits)
    assert together == [run([associate], one, **limits)[0] for one in (large, small)]
    assert [graph.stop for graph in together] == ["nodes", "saturated"]


def test_rules_that_differ_only_in_constants_share_a_matcher(program):
    @rule
    def multiply(a: I32):
        return [Rewrite(a * (1 << n), a << n) for n in range(1, 20)]

    terms = [x * 8, x << 3, x * 9]
    catalog = Catalog(RuleSet([multiply]), Legality((32,)), admits)
    (graph,) = saturate([dag(*terms)], catalog, Budget())
    assert sum(':name "multiply' in command for command in program) == 1
    eight, shifted, nine = (graph.class_of[term] for term in terms)
    assert eight == shifted != nine


def test_inputs_that_differ_only_in_names_keep_their_own_leaves():
    dags = [dag(x + y + 5), dag(z + x + 5), dag(x + x + 5), dag(x + y + 6)]
    graphs = run([associate], *dags)
    assert graphs == [run([associate], one)[0] for one in dags]
    assert [list(graph.leaves.values()) for graph in graphs[:2]] == [["x", "y"], ["z", "x"]]
    graphs[0].add_class(i32)
    assert len(graphs[0].types) == len(graphs[1].types) + 1


def test_a_node_that_equals_its_operand_is_rewritten_no_further():
    @rule(required=True)
    def with_zero(a: I32):
        return Rewrite(a + 0, a)

    @rule
    def as_or(a: I32):
        return Rewrite(a + 0, a | 0)

    (graph,) = run([with_zero, as_or], dag(x + 0))
    assert [op.label for op in graph.nodes[graph.class_of[x]]] == ["add"]


def test_required_rules_cannot_blow_up_a_graph_that_is_legal():
    @rule
    def spark(a: I32, b: I32):
        return Rewrite(a * b, (a ^ b) - ((a ^ b) - a * b))

    @rule(required=True)
    def spread(a: I32, b: I32):
        more = (a + b ^ b) + (a - b ^ b)
        return Rewrite(a ^ b, more - (more - (a ^ b)))

    graphs = saturate(
        [dag(x * y)], Catalog(RuleSet([spark, spread]).trusted(), Legality((32,)), admits), Budget()
    )
    assert graphs[0].stop == "nodes"
    assert graphs[0].size < 100_000
