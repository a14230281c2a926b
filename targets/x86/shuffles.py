"""A short sequence of AVX2's shuffles for any choice of bytes from two registers.

`picks` has, for each byte of the result, its index among the bytes of `a` and then `b`, or -1 if
any will do. Most instructions cannot move a byte to the other *half* of a 256-bit register. The
rule that uses a sequence is proved for its mask, so nothing here needs to be trusted.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from egraph_backend.ir.core import BITCAST
from egraph_backend.ir.term import Term, const_bits, postorder
from egraph_backend.ir.types import Type, i8, i16, i32, i64

from .nodes import vectors as nodes
from .nodes.vectors import vector, viewed

Picks = Sequence[int]


def _fits(picks: Picks, wanted: Picks) -> bool:
    return all(pick in (-1, other) for pick, other in zip(picks, wanted, strict=True))


def _common(values: Sequence[int]) -> int | None:
    """The value that all entries but -1 share. -1 if all are -1, and None if they differ."""
    found = set(values) - {-1}
    return None if len(found) > 1 else max(found, default=-1)


def _if_complete(found: list[int | None]) -> list[int] | None:
    return None if None in found else [each for each in found if each is not None]


def _groups(picks: Picks, size: int) -> list[Picks]:
    return [picks[i : i + size] for i in range(0, len(picks), size)]


def _coarse(picks: Picks, size: int) -> list[int] | None:
    """The picks as indices of lanes of so many bytes, if they move only whole lanes."""
    if any(pick >= 0 and (pick - i) % size for i, pick in enumerate(picks)):
        return None
    return _if_complete(
        [_common([pick // size for pick in group]) for group in _groups(picks, size)]
    )


def _stays_in_halves(picks: Picks) -> bool:
    return all(pick < 0 or pick % len(picks) // 16 == i // 16 for i, pick in enumerate(picks))


def _repeated(picks: Picks) -> list[int] | None:
    """The picks of one half, as if the registers had 128 bits, if both halves do the same."""
    local = [pick if pick < 0 else pick % 16 + 16 * (pick // len(picks)) for pick in picks]
    return (
        _if_complete([_common(local[i::16]) for i in range(16)])
        if _stays_in_halves(picks)
        else None
    )


def _packed(values: Sequence[int], bits: int) -> int:
    return sum((max(value, 0) & (1 << bits) - 1) << bits * i for i, value in enumerate(values))


def _constant(values: Sequence[int], element: Type) -> Term:
    return const_bits(_packed(values, element.bits), element.with_lanes(len(values)))


def _on(element: Type, node: Callable[..., Term], *operands: Term | int | str) -> Term:
    return viewed(node(*(viewed(x, element) if isinstance(x, Term) else x for x in operands)), i8)


def _fixed(a: Term, b: Term) -> Iterator[tuple[list[int], Callable[[], Term]]]:
    """The instructions that need no table of indices, each with its picks in a half."""
    for element in (i64, i32, i16, i8):
        size = element.bytes
        for side, start in (("L", 0), ("H", 8)):
            picks = [
                start + i + s + j for i in range(0, 8, size) for s in (0, 16) for j in range(size)
            ]
            yield picks, partial(_on, element, nodes.UNPCK, a, b, side)
    for count in range(1, 16):
        yield list(range(count, count + 16)), partial(_on, i8, nodes.PALIGNR, b, a, count)


def _by_table(a: Term, picks: Picks) -> Term:
    """A byte that is not picked becomes 0."""
    return nodes.PSHUFB(a, _constant([0x80 if pick < 0 else pick % 16 for pick in picks], i8))


def _gathered_first(a: Term, picks: Picks, size: int) -> Term | None:
    """First move into each half the lanes that it needs, if they fit.

    Then shuffle in the halves.
    """
    moves, rest = list[int](), list[int]()
    for start, half in zip((0, 16), _groups(picks, 16), strict=True):
        needed = sorted({pick // size for pick in half if pick >= 0})
        own = [lane * size + i for lane in needed for i in range(size)]
        if len(own) > 16:
            return None
        moves += own + [-1] * (16 - len(own))
        rest += [pick if pick < 0 else start + own.index(pick) for pick in half]
    return _of_one(_of_one(a, moves), rest)


def _gathered_last(a: Term, picks: Picks, size: int) -> Term | None:
    """Make each lane of the result in the half that has its bytes, and then move it."""
    made: tuple[list[int], list[int]] = ([], [])
    moves: list[int] = []
    for group in _groups(picks, size):
        half = _common([pick // 16 for pick in group])
        if half is None or half >= 0 and len(made[half]) == 16:
            return None
        moves += [-1 if half < 0 else 16 * half + len(made[half]) + i for i in range(size)]
        made[half].extend(group if half >= 0 else ())
    return _of_one(_of_one(a, [p for half in made for p in half + [-1] * (16 - len(half))]), moves)


def _of_one(a: Term, picks: Picks) -> Term:
    if _fits(picks, range(len(picks))):
        return a
    if half := _repeated(picks):
        if words := _coarse(half, 4):
            return _on(i32, nodes.PSHUFD, a, _packed(words, 2))
        for wanted, build in _fixed(a, a):
            if _fits(half, [pick % 16 for pick in wanted]):
                return build()
    if _stays_in_halves(picks):
        return _by_table(a, picks)
    if lanes := _coarse(picks, 8):
        return _on(i64, nodes.VPERMQ, a, _packed(lanes, 2))
    if lanes := _coarse(picks, 4):
        return _on(i32, nodes.VPERMD, _constant(lanes, i32), a)
    for size in (8, 4):
        for gather in (_gathered_first, _gathered_last):
            if (found := gather(a, picks, size)) is not None:
                return found
    crossed = [p if p < 0 or p // 16 == i // 16 else 32 + (p ^ 16) for i, p in enumerate(picks)]
    return shuffle(a, _on(i64, nodes.VPERMQ, a, 0x4E), crossed)


def _in_one_step(a: Term, b: Term, half: Picks) -> Term | None:
    for x, y, picks in ((a, b, half), (b, a, [pick if pick < 0 else pick ^ 16 for pick in half])):
        for wanted, build in _fixed(x, y):
            if _fits(picks, wanted):
                return build()
        words = _coarse(picks, 4)
        if words and _fits([word // 4 for word in words], (0, 0, 1, 1)):
            return _on(i32, nodes.SHUFPS, x, y, _packed(words, 2))
    return None


def _across_halves(a: Term, b: Term, picks: Picks) -> Term | None:
    if halves := _coarse(picks, 16):
        return _on(i64, nodes.VPERM2X128, a, b, _packed(halves, 4))
    if _stays_in_halves(turned := [*picks[:8], *picks[16:24], *picks[8:16], *picks[24:]]):
        return _on(i64, nodes.VPERMQ, shuffle(a, b, turned), 0xD8)
    sides = _if_complete(
        [_common([-1 if p < 0 else p // 16 % 2 for p in h]) for h in _groups(picks, 16)]
    )
    if sides:  # Both halves of a source are shuffled alike, so that the other result can share it.
        x, y = (
            shuffle(a, b, [p if p < 0 else p & ~16 | start for start in (0, 16) for p in half])
            for half in _groups(picks, 16)
        )
        return _on(i64, nodes.VPERM2X128, x, y, _packed([sides[0], 2 + max(sides[1], 0)], 4))
    needed = [
        sorted({pick // 16 for pick in half if pick >= 0}) or [0] for half in _groups(picks, 16)
    ]
    if max(map(len, needed)) > 2:
        return None
    x, y = (
        _on(i64, nodes.VPERM2X128, a, b, _packed([own[i] for own in needed], 4)) for i in (0, -1)
    )
    local = [
        pick if pick < 0 else 32 * needed[i // 16].index(pick // 16) + (i & 16) + pick % 16
        for i, pick in enumerate(picks)
    ]
    return shuffle(x, y, local)


def shuffle(a: Term, b: Term, picks: Picks) -> Term:
    """Shuffle two vectors of bytes."""
    count = len(picks)
    sources = [pick // count for pick in picks]
    first, second = ([p % count if p // count == side else -1 for p in picks] for side in (0, 1))
    if (only := _common(sources)) is not None:
        return _of_one(b, second) if only == 1 else _of_one(a, first)
    is_blend = _fits(first, range(count)) and _fits(second, range(count))
    half, is_local = _repeated(picks), _stays_in_halves(picks)
    found = [None if is_local else _across_halves(a, b, picks)]
    if half and not is_blend:
        found.append(_in_one_step(a, b, half))
    if words := _if_complete([_common(group) for group in _groups(sources, 4)]):
        found.insert(
            0, _on(i32, nodes.BLENDI, _of_one(a, first), _of_one(b, second), _packed(words, 1))
        )
    elif is_local and not is_blend:
        found.append(_by_table(a, first) | _by_table(b, second))
    elif half and (
        words := _if_complete([_common([p // 16 for p in g]) for g in _groups(half, 2)])
    ):
        found.append(_on(i16, nodes.BLENDI, a, b, _packed(words, 1)))
    elif is_local or found[0] is None:
        mask = _constant([0xFF * (side == 1) for side in sources], i8)
        found.append(nodes.BLENDV(_of_one(a, first), _of_one(b, second), mask))
    return min((each for each in found if each is not None), key=_length)


def _length(sequence: Term) -> int:
    """The cost of a sequence: its instructions plus its tables of indices."""
    terms = postorder([sequence])
    return sum(
        t.op.operation is not BITCAST if t.args else t.value is not None and t.type.lanes > 0
        for t in terms
    )


def shuffle_lanes(a: Term, b: Term, mask: Sequence[int]) -> Term:
    """Shuffle two whole registers of any lane type. Lanes past the mask's end are unspecified."""
    size = a.width // 8
    picks = [-1 if lane < 0 else lane * size + i for lane in mask for i in range(size)]
    picks += [-1] * (a.type.bytes - len(picks))
    found = shuffle(viewed(a, i8), viewed(b, i8), picks)
    return found.bitcast(vector(a.type.element, a.type.bits))
