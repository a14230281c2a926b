"""Bytes that are loaded one by one and put together, gathered into one load."""

from collections.abc import Iterator
from functools import reduce

from egraph_backend.ir.core import AND, ZERO_EXTEND
from egraph_backend.ir.integers import BSWAP, concatenate
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const, var
from egraph_backend.ir.types import i8, i32, i64, integer
from egraph_backend.rewrite import I64, Const, Rewrite, T, each, rule

from ..instructions.operands import memory_type
from ..nodes import GATHER_BYTES

WORDS = (i32, i64)
_WINDOW = 128
"""Only bytes whose offsets lie in one aligned window of this size are gathered."""
_MEMORY = var("m", memory_type)


def _bytes(a: Term) -> list[Term]:
    return [a.field(offset, 8) for offset in range(0, a.width, 8)]


@rule(op=each(ZERO_EXTEND, where=lambda op: op.operands == (i8,) and op.type in WORDS), once=True)
def gather_one_byte(op: Operator, p: I64, c: Const[I64]) -> Iterator[Rewrite]:
    for address, offset in ((p, const(0, i64)), (p + c, c)):
        selectors = ((offset & _WINDOW - 1) + 1).trunc(op.type)
        gathered = GATHER_BYTES(_MEMORY, p, offset & -_WINDOW, selectors)
        yield Rewrite(op(LOAD(_MEMORY, address, i8)), gathered, when=[_MEMORY.is_plain()])


@rule(t=WORDS, required=True)
def move_gathered_bytes(p: I64, c: Const[I64], s: Const[T]) -> Iterator[Rewrite]:
    for n in range(8, s.width, 8):
        moved = GATHER_BYTES(_MEMORY, p, c, s << n)
        yield Rewrite(GATHER_BYTES(_MEMORY, p, c, s) << n, moved, when=[_MEMORY.is_plain()])


@rule(t=WORDS, required=True)
def join_gathered_bytes(p: I64, c: Const[I64], s: Const[T], r: Const[T]) -> Rewrite:
    some, more, both = (GATHER_BYTES(_MEMORY, p, c, selectors) for selectors in (s, r, s | r))
    apart = reduce(AND, (x.eq(0) | y.eq(0) for x, y in zip(_bytes(s), _bytes(r), strict=True)))
    return Rewrite(some | more, both, when=[apart, _MEMORY.is_plain()])


@rule(t=WORDS, count=(2, 3, 4, 8), is_swapped=(False, True), required=True)
def load_gathered_bytes(
    count: int, is_swapped: bool, p: I64, c: Const[I64], s: Const[T]
) -> Iterator[Rewrite]:
    for skipped in range(s.type.bytes - count + 1):
        first = _bytes(s)[skipped if is_swapped else skipped + count - 1]
        run = concatenate(*[first + i for i in range(count)][:: 1 if is_swapped else -1])
        guards = [s.eq(run.zext(s.type) << 8 * skipped), (first - 1).ult(_WINDOW)]
        value = _loaded(p + (c + (first - 1).zext(i64)), count, is_swapped).zext(s.type)
        moved = value << 8 * skipped if skipped else value
        yield Rewrite(GATHER_BYTES(_MEMORY, p, c, s), moved, when=[*guards, _MEMORY.is_plain()])


def _loaded(address: Term, count: int, is_swapped: bool) -> Term:
    if count == 3:
        pair, last = _loaded(address, 2, is_swapped), LOAD(_MEMORY, address + 2, i8)
        high, low = (last, pair) if is_swapped else (pair, last)
        return high.zext(i32) << low.width | low.zext(i32)
    value = LOAD(_MEMORY, address, integer(8 * count))
    return BSWAP(value) if is_swapped else value
