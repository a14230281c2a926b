"""What must hold besides the rules, stated as rules so that one prover serves for all."""

from collections.abc import Iterable, Iterator

from ..ir import core
from ..ir.analysis.transfer import TRANSFERS, Bits, tighten
from ..ir.integers import CTTZ
from ..ir.operation import Operation, Operator
from ..ir.term import OPERATIONS, Term, const
from ..ir.theorems import Citation, Natural, Power, Signed, Statement, Theorem
from ..ir.types import Type
from ..machine.target import Target
from ..rewrite import Rewrite, Rule, each, types, var
from .commuting import swapped
from .expansions import expansions


@Theorem
def _by_less(a: Natural, d: Natural, less: Power) -> Statement:
    return Statement([less <= d], a // d <= a // less, [a // d >= 0, a // d * less <= a])


@Theorem
def _bounded(a: Natural, b: Natural, p: Natural, q: Natural) -> Statement:
    return Statement([a <= p, b <= q], a * b <= p * q)


@Theorem
def _bounded_with_sign(a: Signed, b: Signed, p: Natural, q: Natural) -> Statement:
    given = [a >= -p, a <= p, b >= -q, b <= q]
    return Statement(given, (a * b <= p * q) & (a * b >= -(p * q)))


@Theorem
def _multiples(a: Natural, b: Natural, p: Power, q: Power) -> Statement:
    steps = [(a * b).eq(a // p * (b // q) * (p * q)), (a * b // (p * q)).eq(a // p * (b // q))]
    return Statement([(a % p).eq(0), (b % q).eq(0)], (a * b % (p * q)).eq(0), steps)


def _cited(op: Operator) -> list[Citation]:
    """What lets the solver count the bits of a product or a quotient."""
    if op.operation not in (core.MUL, core.QUOTIENT):
        return []
    a, b = op.parameters
    if op.operation is core.QUOTIENT:
        return [_by_less(a, b, a.width - 1 - core.CTLZ(b.ones))]
    return [
        _bounded(a, b, ~a.zeros, ~b.zeros),
        _bounded_with_sign(a, b, *(-(x.signs | op.type.sign_bit) for x in (a, b))),
        _multiples(a, b, *(CTTZ(~x.zeros) for x in (a, b))),
    ]


def _named(rule: Rule, group: str) -> Rule:
    rule.group = group
    return rule


def _commutes(operation: Operation) -> Rule:
    def commutes(op: Operator) -> Rewrite:
        return swapped(op)

    domain = each(operation, where=lambda op: op.commutes and not op.lanes)
    return _named(Rule(commutes, {"op": domain}, name=f"{operation}.commutes"), "operations")


def _known(a: Term) -> Bits:
    return Bits(a.zeros, a.ones, a.signs)


def _describes(bits: Bits, value: Term) -> Iterator[Rewrite]:
    """Each mask is true of the value, and that of the sign copies is one run from the top."""
    yield Rewrite(value & bits.zeros, 0)
    yield Rewrite(~value & bits.ones, 0)
    yield Rewrite((value ^ core.SHIFT_SIGNED(value, value.width - 1)) & bits.signs, 0)
    yield Rewrite(core.SHIFT_LEFT(bits.signs, 1) & ~bits.signs | value & const(0, value.type), 0)


def _transfer(operation: Operation) -> Rule:
    def sound(op: Operator) -> Iterator[Rewrite]:
        bits = TRANSFERS[operation](op, *map(_known, op.parameters))
        for claim in _describes(bits, op(*op.parameters)):
            yield Rewrite(claim.lhs, claim.rhs, because=_cited(op))

    domain = each(operation, where=lambda op: all(t.is_int for t in (op.type, *op.operands)))
    return _named(Rule(sound, {"op": domain}, name=f"{operation}.transfer"), "analyses")


def _tighten(t: Type) -> Iterator[Rewrite]:
    a = var("a", t)
    return _describes(tighten(_known(a)), a)


def obligations(targets: Iterable[Target]) -> Iterator[Rule]:
    """Commutativity, transfer functions, and the looser patterns and sequences of instructions."""
    for target in targets:
        for instruction in target.instructions:
            if target.has(instruction.needs) and (rule := instruction.obligation()):
                yield _named(rule, "instructions")
        yield from (_named(rule, "expansions") for _, rule in expansions(target) if rule)
    for operation in list(OPERATIONS.values()):
        if operation.commutative or operation is core.SETCC:
            yield _commutes(operation)
    yield from map(_transfer, TRANSFERS)
    yield _named(Rule(_tighten, {"t": types()}, name="tighten.transfer"), "analyses")
