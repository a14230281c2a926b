"""Theorems about whole numbers, and rules that cite them."""

import operator
from random import Random

from egraph_backend.ir.integers import UDIV
from egraph_backend.ir.theorems import Formula, Natural, Statement, Theorem, either, formula
from egraph_backend.ir.types import i64
from egraph_backend.rewrite import Rewrite, const_var, var
from egraph_backend.smt.circuit import Circuit
from egraph_backend.smt.decide import GLANCE, Ladder
from egraph_backend.smt.evaluation import compile_gates
from egraph_backend.smt.samples import draw
from egraph_backend.verify import citations
from egraph_backend.verify.prove import judge
from egraph_backend.verify.suite import installed_rules

KINDS = ("natural", "natural", "signed", "power", "power")
PARAMETERS = [Formula("parameter", value=i) for i in range(len(KINDS))]
PYTHON = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "div": operator.floordiv,
    "mod": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "ite": lambda c, a, b: a if c else b,
}


def number(random, depth):
    if not depth:
        return random.choice([*PARAMETERS, Formula("number", value=random.randint(-5, 5))])
    a, b, (x, y, _, p, q) = number(random, depth - 1), number(random, depth - 1), PARAMETERS
    power, test = random.choice([p, q, p * q]), formula(random.choice(("<", "<=", "=")), a, b)
    forms = [a + b, a - b, a * b, a // power, a % power, x // (y + 1), x % (y + 1)]
    return random.choice([*forms, either(test, a, b)])


def value(node, given):
    if not node.operands:
        return given[node.value] if node.kind == "parameter" else node.value
    return PYTHON[node.kind](*(value(each, given) for each in node.operands))


def test_gates_compute_whole_numbers_without_wrapping():
    for seed in range(400):
        random, c = Random(seed), Circuit()
        width, node = random.choice((3, 5, 8)), number(random, 2)
        inputs = [c.var(kind, width) for kind in KINDS]
        whole = citations._Reader(c, list(zip(KINDS, inputs, strict=True))).read(node)
        run = compile_gates(inputs, [whole.bits])
        for _ in range(10):
            x, y, s, p, q = bits = [draw(random, width) for _ in KINDS]
            given = [x, y, s - (s >> width - 1 << width), 1 << min(p, width), 1 << min(q, width)]
            (found,) = run(*bits)
            sign = whole.is_signed and found >> whole.bits.width - 1 << whole.bits.width
            assert found - sign == value(node, given), (seed, node, given)


@Theorem
def twice(a: Natural, b: Natural, c: Natural):
    q, part = a // (b * c), a // b
    steps = [q * c * b <= a, q * c <= part, a < (q + 1) * c * b, part < (q + 1) * c]
    return Statement([b > 0, c > 0], (part // c).eq(q), steps)


@Theorem
def untrue(a: Natural, b: Natural, c: Natural):
    return Statement([b > 0, c > 0], (a // b // c).eq(a // (b + c)))


def verdict(join, theorem):
    a, b, c = var("a", i64), const_var("b", i64), const_var("c", i64)
    b, c = (x.lo.zext(64) for x in (b, c))
    why = [theorem(a, b.lo, c.lo)] if theorem else []
    rewrite = Rewrite(UDIV(UDIV(a, b), c), UDIV(a, join(b, c)), [b.ne(0), c.ne(0)], because=why)
    return judge(rewrite, Ladder(GLANCE), 300)[1].verdict


def test_a_theorem_proves_a_rule():
    assert verdict(operator.mul, twice) == "proved"


def test_a_false_theorem_proves_nothing():
    assert not citations.is_proved(untrue)
    assert verdict(operator.add, untrue) == "refuted"


def test_a_true_theorem_does_not_prove_a_wrong_rule():
    assert verdict(operator.add, twice) == "refuted"


def test_at_most_ten_families_are_only_tested():
    assert sum(bool(rule.unproved) for rule in installed_rules(None)) <= 10
