"""Attributes with many values: the masks of shuffles and of class tests, fixed-point scales, and
the places and lengths of subvectors.

A family is taken at all of their values where those are few enough, and else at drawn ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from random import Random
from typing import Any

from ..ir import floats, integers, vectors
from ..ir.operation import Operator
from ..ir.types import Type

Subject = tuple[Any, ...]
"""An operator or a type for each trigger of a family."""

_SCALED = (integers.SMULFIX, integers.UMULFIX, integers.SMULFIXSAT, integers.UMULFIXSAT)
_MOST_DRAWN = 300


def _subvectors(op: Operator, subject: Subject) -> list[tuple[int, int]]:
    """Each start and length. In a pair of operators the length stays, so that their types fit."""
    lanes = op.operands[0].lanes
    counts = range(1, lanes) if len(subject) == 1 else [op.type.lanes]
    return [(start, count) for count in counts for start in range(lanes - count + 1)]


def _digits(op: Any, subject: Subject) -> list[range]:
    """The values that each part of the attribute may have."""
    operation = getattr(op, "operation", None)
    if operation is vectors.VECTOR_SHUFFLE:
        return [range(-1, 2 * op.operands[0].lanes)] * op.type.lanes
    if operation is vectors.EXTRACT_SUBVECTOR:
        return [range(len(_subvectors(op, subject)))]
    if operation is floats.IS_FPCLASS:
        return [range(1024)]
    return [range(op.type.width + 1)] if operation in _SCALED else []


def _with_digits(subject: Subject, digits: Sequence[int]) -> Subject:
    made, rest = [], list(digits)
    for op in subject:
        if count := len(_digits(op, subject)):
            own, rest = tuple(rest[:count]), rest[count:]
            if op.operation is vectors.EXTRACT_SUBVECTOR:
                own = _subvectors(op, subject)[own[0]]
            op = op.operation.at(
                op.operands, (own,) if op.operation is vectors.VECTOR_SHUFFLE else own
            )
        made.append(op)
    return tuple(made)


def _drawn(random: Random, subject: Subject) -> list[int]:
    """Rules look for masks with a shape, so most draws are a regular one with a few changes."""
    digits = []
    for op in subject:
        ranges = _digits(op, subject)
        start, step = random.choice((0, 0, 1, len(ranges))), random.choice((0, 1, 1, 2, -1))
        noise = random.choice((0.1, 0.3, 1.0)) if len(ranges) > 1 else 1.0
        for i, values in enumerate(ranges):
            regular = (start + i * step) % values.stop
            digits.append(random.choice(values) if random.random() < noise else regular)
    return digits


def _types(subject: Subject) -> set[Type]:
    operators = [op for op in subject if isinstance(op, Operator)]
    return {t for op in operators for t in (op.type, *op.operands)}


def varied(subjects: Sequence[Subject], most: int) -> tuple[list[Subject], frozenset[Type]]:
    """Up to `most` further subjects, and the types at which some values are left out."""
    shapes: dict[Subject, list[range]] = {}
    for subject in subjects:
        if ranges := [values for op in subject for values in _digits(op, subject)]:
            shapes[_with_digits(subject, [0] * len(ranges))] = ranges
    found: list[Subject] = []
    sampled: set[Type] = set()
    random, left = Random(0), len(shapes)
    for subject, ranges in sorted(shapes.items(), key=lambda pair: prod(map(len, pair[1]))):
        room = most - len(found)
        if prod(map(len, ranges)) <= (room if left == 1 else room // 2):
            found += (_with_digits(subject, digits) for digits in product(*ranges))
        else:
            count = min(room // left, _MOST_DRAWN)
            found += (_with_digits(subject, _drawn(random, subject)) for _ in range(count))
            sampled |= _types(subject)
        left -= 1
    return found, frozenset(sampled)
