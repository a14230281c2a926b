"""Which instructions do a given shuffle."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from egraph_backend.ir.integers import ROTL
from egraph_backend.ir.term import Term, const_bits
from egraph_backend.ir.types import Type, i128

from .nodes import vectors as nodes
from .nodes.vectors import INTEGER_VECTORS, v2i64, v16i8, viewed


class _Form(NamedTuple):
    type: Type
    build: Callable[[Term, Term], Term]
    picks: Sequence[int]
    """For each byte of the result, its index among the bytes of both operands."""


def _bytes(mask: Sequence[int], t: Type) -> list[int]:
    size = t.width // 8
    return [pick * size + i if pick >= 0 else -1 for pick in mask for i in range(size)]


@cache
def _forms() -> list[_Form]:
    forms = []
    for t in INTEGER_VECTORS:
        count, half = t.lanes, t.lanes // 2
        for start, merge in ((0, nodes.MERGE_HIGH), (half, nodes.MERGE_LOW)):
            mask = [start + i + side for i in range(half) for side in (0, count)]
            forms.append(_Form(t, merge, _bytes(mask, t)))
        for i in range(count):
            splat = partial(lambda i, a, _: nodes.SPLAT(a, i), i)
            forms.append(_Form(t, splat, _bytes([i] * count, t)))
        if t is not v2i64:
            forms.append(_Form(nodes.doubled(t), nodes.PACK, _bytes(range(1, 2 * count, 2), t)))
    for i, j in ((0, 1), (1, 0)):
        permute = partial(lambda mask, a, b: nodes.PERMUTE_DWORDS(a, b, mask), 4 * i + j)
        forms.append(_Form(v2i64, permute, _bytes((i, 2 + j), v2i64)))
    for n in range(1, 16):
        forms.append(
            _Form(i128, partial(lambda n, a, b: nodes.SHL_DOUBLE(a, b, n), n), range(n, n + 16))
        )
    for t in INTEGER_VECTORS[1:]:
        size = t.width // 8
        for n in range(1, size):
            turn = partial(lambda n, a, _: nodes.VECTOR_SHIFTS[ROTL][1](a, 8 * n), n)
            forms.append(_Form(t, turn, [i - i % size + (i + n) % size for i in range(16)]))
    return forms


def _agree(
    wanted: Sequence[int], picks: Sequence[int], sides: Sequence[int], zeros: int = -2
) -> bool:
    """Whether an instruction's `picks` give the wanted bytes.

    `sides` says which operands it gets. The operand `zeros` is all zeros, so any byte of it will
    do.
    """
    pairs = zip(wanted, (sides[pick // 16] * 16 + pick % 16 for pick in picks), strict=True)
    return all(want in (-1, got) or want // 16 == got // 16 == zeros for want, got in pairs)


def implementations(a: Term, b: Term, mask: Sequence[int]) -> Iterator[Term]:
    """Ways to do a shuffle: one fixed instruction if any fits, or else PERMUTE.

    A reversal is offered too, since a load or store can absorb it.
    """
    t, wanted, operands = a.type, _bytes(mask, a.type), (a, b)
    zeros = next((side for side, x in enumerate(operands) if x.value == 0), -2)
    for side, unit in product((0, 1), INTEGER_VECTORS):
        if _agree(wanted, _bytes(range(unit.lanes)[::-1], unit), [side]):
            yield viewed(nodes.REVERSE(viewed(operands[side], unit)), t)
    for form, sides in product(_forms(), ((0, 0), (1, 1), (0, 1), (1, 0))):
        if _agree(wanted, form.picks, sides, zeros):
            yield viewed(form.build(*(viewed(operands[side], form.type) for side in sides)), t)
            return
    used = [pick for pick in wanted if pick >= 0]
    first, second = (viewed(operands[pick // 16], v16i8) for pick in (min(used), max(used)))
    indices = const_bits(sum(max(pick, 0) << 8 * i for i, pick in enumerate(wanted)), v16i8)
    yield viewed(nodes.PERMUTE(first, second, indices), t)
