"""Loads and stores of illegal integer types."""

from collections.abc import Iterator

from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import Type, integer
from egraph_backend.rewrite import Legality, Rewrite, each, rule

from ..algebra.memory import part_address


def accessed(op: Operator) -> Type:
    return op.operands[-1] if op.operation is STORE else op.type


def _cut(op: Operator, legal: Legality) -> list[int]:
    """A rule's domain: the width of the low part, if the access is made in two.

    The larger part comes first in memory, so that both stay aligned.
    """
    t = accessed(op)
    if not t.is_int or t.width.bit_count() == 1 and not legal.halved(t):
        return []
    larger = 1 << (t.width - 1).bit_length() - 1
    return [t.width - larger if op.operands[0].big_endian else larger]


@rule(op=each(LOAD), required=True)
def extending_load(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    wide, value = legal.promoted(op.type), op(*op.parameters)
    if wide and op.type.width.bit_count() == 1:
        yield Rewrite(value, value.zext(wide).trunc(op.type))


@rule(op=each(LOAD), low=_cut, required=True)
def split_load(op: Operator, legal: Legality, low: int) -> Rewrite:
    (m, p), bits = op.parameters, op.type.width
    lo = LOAD(m, part_address(m, p, bits, 0, low), integer(low))
    hi = LOAD(m, part_address(m, p, bits, low, bits - low), integer(bits - low))
    wide = legal.promoted(op.type)
    whole = (hi.anyext(wide) << low | lo.zext(wide)).trunc(bits) if wide else BUILD_PAIR(lo, hi)
    return Rewrite(op(m, p), whole, when=[m.is_plain()] if legal.has(op) else [m.is_divisible()])


@rule(op=each(STORE), low=_cut, required=True)
def split_store(op: Operator, legal: Legality, low: int) -> Rewrite:
    m, p, value = op.parameters
    bits, wide = value.width, legal.promoted(value.type)
    hi = value.anyext(wide).field(low, bits - low) if wide else value.hi
    first = STORE(m, part_address(m, p, bits, 0, low), value.trunc(low))
    both = STORE(first, part_address(m, p, bits, low, bits - low), hi)
    return Rewrite(
        op(m, p, value), both, when=[m.is_plain()] if legal.has(op) else [m.is_divisible()]
    )
