"""The prover's own steps, held against the evaluator. A fault in one could prove a wrong rule."""

from random import Random

import pytest

from egraph_backend.ir import core, floats, ieee, integers
from egraph_backend.ir.evaluate import evaluate, evaluator
from egraph_backend.ir.term import const, var
from egraph_backend.ir.types import f16, f32, f64, i32, integer
from egraph_backend.smt import decide, exhaustion
from egraph_backend.smt.circuit import Circuit
from egraph_backend.smt.conversions import by_sizes, scalings, without_conversions
from egraph_backend.smt.evaluation import compile_gates
from egraph_backend.smt.expand import Expander
from egraph_backend.smt.samples import draw, draw_float
from egraph_backend.smt.solver import Query

BINARY = [
    *(core.ADD, core.SUB, core.MUL, core.MUL, core.AND, core.OR, core.XOR),
    *(core.SHIFT_LEFT, core.SHIFT_RIGHT, core.SHIFT_SIGNED, core.QUOTIENT, core.REMAINDER),
    *(integers.MULHU, integers.MULHS, integers.SDIV, integers.SMIN, integers.UADDSAT),
]
UNARY = [core.CTLZ, core.CTPOP, core.BITREVERSE, integers.ABS]


def expression(random, leaves, t, depth):
    def inner(u=t):
        return expression(random, leaves, u, depth - 1)

    pick = random.randrange(12)
    if not depth:
        return const(draw(random, t.width), t) if pick < 4 else random.choice(leaves).zext(t)
    if pick < 3:
        other = integer(random.randint(1, 2 * t.width))
        return inner(other).zext(t) if pick else inner(other).sext(t)
    if pick == 3:
        return core.SELECT(
            core.SETCC(inner(), inner(), random.choice(core.CONDITIONS)), inner(), inner()
        )
    if pick == 4:
        return random.choice(UNARY)(inner())
    right = const(draw(random, t.width), t) if pick < 7 else inner()
    return random.choice(BINARY)(inner(), right)


def example(seed, depth):
    """A circuit, its variables with values, and the result that the evaluator gives."""
    random, expander = Random(seed), Expander()
    t = integer(random.choice((1, 3, 5, 8, 13, 32)))
    leaves = [var("a", t), var("b", t)]
    term, values = expression(random, leaves, t, depth), [draw(random, t.width) for _ in leaves]
    inputs = {leaf: expander.fresh("x", t) for leaf in leaves}
    gate = expander.term(term, dict(inputs), policy="default")
    wanted = evaluate(term, dict(zip(leaves, values, strict=True)))
    return expander.circuit, gate, dict(zip(inputs.values(), values, strict=True)), wanted, term


def test_simplifying_keeps_the_value():
    for seed in range(2500):
        _, gate, inputs, wanted, term = example(seed, 3)
        assert compile_gates(list(inputs), [gate])(*inputs.values()) == [wanted], (seed, term)


def test_the_solver_reads_each_gate_as_the_evaluator_does():
    for seed in range(150):
        c, gate, inputs, wanted, term = example(seed, 2)
        fixed = c.all(c.equals(v, value) for v, value in inputs.items())
        differs = c.all([fixed, c.invert(c.equals(gate, wanted))])
        assert Query(differs).solve(decide.EFFORT) is False, (seed, term)


@pytest.mark.parametrize("method", decide.METHODS, ids=lambda method: method.__name__)
def test_no_method_denies_what_happens(method):
    for seed in range(120):
        c, gate, inputs, wanted, term = example(seed, 2)
        fixed = c.all(c.equals(v, value) for v, value in inputs.items())
        flipped = wanted ^ 1 << seed % gate.width
        bit = c.equals(gate, wanted) if seed % 2 else c.invert(c.equals(gate, flipped))
        assert method(c, fixed, bit, decide.GLANCE) is not False, (seed, term)


@pytest.mark.parametrize("t", [f16, f32, f64], ids=str)
def test_the_solver_agrees_on_floats(t):
    random, (a, b, c) = Random(0), (var(name, t) for name in "abc")
    n, other = var("n", i32), f32 if t is not f32 else f16
    terms = [
        *(op(a, b) for op in (ieee.IEEE_ADD, ieee.IEEE_MUL, ieee.IEEE_DIV)),
        *(ieee.IEEE_LESS(a, b), ieee.IEEE_EQUAL(a, b), ieee.IEEE_FMA(a, b, c), ieee.IEEE_SQRT(a)),
        *(ieee.IEEE_ROUND(a, mode) for mode in ieee.ROUNDINGS),
        *(ieee.IEEE_SCALE(a, n), ieee.IEEE_CONVERT(a, other), ieee.IEEE_CONVERT(n, t)),
        *(ieee.IEEE_TO_INT(a, i32), floats.FP_TO_UINT_SAT(a, i32)),
    ]
    for term in terms * 6:
        expander = Expander()
        circuit = expander.circuit
        values = {x: draw_float(random, t.width) for x in (a, b, c)} | {n: draw(random, 32)}
        inputs = {x: expander.fresh("x", x.type) for x in values}
        gate = expander.term(term, dict(inputs))
        fixed = circuit.all(circuit.equals(inputs[x], value) for x, value in values.items())
        wanted = evaluate(term, values)
        differs = circuit.all([fixed, circuit.invert(circuit.equals(gate, wanted))])
        assert Query(differs).solve(decide.EFFORT) is False, (term, values)


@pytest.mark.parametrize("t", [f16, f32, f64], ids=str)
def test_conversions_as_gates(t):
    random, a, n = Random(0), var("a", t), var("n", i32)
    widths = [integer(width) for width in (1, 2, 9, 17, 33, 64, 129)]
    terms = [
        *(ieee.IEEE_ROUND(a, mode) for mode in ieee.ROUNDINGS),
        *(ieee.IEEE_CONVERT(a, other) for other in (f16, f32, f64)),
        *(ieee.IEEE_CONVERT(var("i", u), t) for u in widths),
        *(ieee.IEEE_TO_INT(a, u) for u in widths),
        ieee.IEEE_SCALE(a, n),
    ]
    for term in terms:
        expander = Expander()
        inputs = {x: expander.fresh("x", x.type) for x in term.args}
        gate = without_conversions(expander.circuit, expander.term(term, dict(inputs)))
        run = compile_gates(list(inputs.values()), [gate])
        for i in range(600):
            values = [(draw_float if x is a and i % 3 else draw)(random, x.width) for x in inputs]
            assert run(*values) == [evaluator(term.op)(*values)], (term, values)


@pytest.mark.parametrize("t", [f16, f32, f64], ids=str)
def test_signs_and_powers_of_two_come_out_of_products(t):
    random, a, b, n = Random(0), var("a", t), var("b", t), var("n", i32)
    fraction = (1 << ieee.FRACTION_BITS[t.width]) - 1
    for term in (ieee.IEEE_MUL(a, b), ieee.IEEE_DIV(a, b), ieee.IEEE_SCALE(a, n)):
        expander = Expander()
        c, inputs = expander.circuit, {x: expander.fresh("x", x.type) for x in term.args}
        gate = expander.term(term, dict(inputs))
        run = compile_gates(list(inputs.values()), [by_sizes(c, gate), c.all(scalings(c, gate))])
        for i in range(600):
            values = [(draw_float if i % 3 else draw)(random, x.width) for x in inputs]
            values[i % 2] &= ~fraction if i % 5 < 3 else -1
            assert run(*values) == [evaluator(term.op)(*values), 1], (term, values)


@pytest.mark.parametrize(("total", "is_impossible"), [(65537, False), (65538, True)])
def test_exhaustion_tries_each_half_with_each_choice(total, is_impossible):
    c = Circuit()
    half, choice, two = c.var("half", 16), c.var("open", 32), c.const(2, 32)
    error = c.gate("ite", c.gate("ult", choice, two), choice, two)
    bit = c.equals(c.gate("add", c.resize(half, 32), error), total)
    assert exhaustion.is_impossible(c, bit, lambda x: decide._never(c, x)) is is_impossible


def test_exhaustion_leaves_a_choice_of_many_values_alone():
    c = Circuit()
    half, choice = c.var("half", 16), c.var("open", 32)
    bit = c.equals(c.gate("add", c.resize(half, 32), choice), 1 << 20)
    assert not exhaustion.is_impossible(c, bit, lambda x: decide._never(c, x))


def test_the_cases_of_a_leading_one_leave_out_no_value_and_fix_the_count():
    c = Circuit()
    v = c.var("v", 6)
    forms = list(decide.leading_ones(c, v))
    run = compile_gates([v], forms)
    assert all(run(x)[x.bit_length()] == x for x in range(64))
    assert [c.gate("ctlz", form).value for form in forms] == [6, 5, 4, 3, 2, 1, 0]
