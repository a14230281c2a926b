"""The members of a family that are verified: those at a wide range of types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

from ..ir.core import CAST_WIDTHS
from ..ir.operation import Operation, Operator
from ..ir.types import Type, f16, f32, f64, i1, i8, i16, i32, i64, integer
from ..machine.target import Target
from ..rewrite import Legality, Rule
from ..rewrite.domains import Operators
from ..rewrite.egraph.encoded import check_loadable
from ..rewrite.rule import Instance
from .alignment import alignment_claims
from .attributes import varied
from .commuting import relied_on, swapped
from .content import computers, content, meaning

_WIDTHS = (*range(1, 65), 65, 96, 128)
_FEW_WIDTHS = (1, 5, 8, 16, 32, 64, 128)
_SHAPES = {
    i1: (2, 4),
    i8: (2, 3, 4, 8, 16),
    i16: (2, 3, 4, 8),
    i32: (1, 2, 3, 4, 5, 8),
    i64: (1, 2, 4),
    f16: (2, 3, 4),
    f32: (2, 3, 4, 8),
    f64: (2, 3, 4),
}
_FEW_SHAPES = {i8: (4,), i16: (2,), i32: (3, 4), f16: (2,), f32: (4,)}
_BARE = Legality(integers=(32, 64), floats=(32, 64), aligned_spaces=frozenset((0, 1, 3)))
"""A target with no native operation, so that expansions which no installed one needs are proved."""


@dataclass(frozen=True)
class Scope:
    """The types and the targets at which families are instantiated."""

    types: tuple[Type, ...]
    legalities: tuple[Legality, ...]
    quick: bool
    others: tuple[Legality, ...]
    """For a family that has no member on these targets, those of the rest."""
    variations: int = 0
    """How many settings of attributes, such as a shuffle's mask, a family is also taken at."""
    targets: tuple[Target, ...] = ()
    """A rule must keep alignment for those of these that need it, and that can use the rule."""

    @classmethod
    def of(
        cls, legalities: Sequence[Legality], others: Sequence[Legality], *, quick: bool = False
    ) -> Scope:
        shapes = _FEW_SHAPES if quick else _SHAPES
        found = [*map(integer, _FEW_WIDTHS if quick else _WIDTHS), f16, f32, f64]
        found += [t.with_lanes(count) for t, counts in shapes.items() for count in counts]
        found += sorted((t for legal in legalities for t in legal.vectors), key=repr)
        distinct = {_spelling(legal): legal for legal in (*legalities, _BARE)}
        types, variations = tuple(dict.fromkeys(found)), 100 if quick else 7000
        return cls(types, tuple(distinct.values()), quick, tuple(others), variations)


def _spelling(legal: Legality) -> str:
    native = sorted((op.name, sorted(map(repr, types))) for op, types in legal.native.items())
    return repr({**vars(legal), "vectors": sorted(map(repr, legal.vectors)), "native": native})


@cache
def _samples(operation: Operation, types: tuple[Type, ...]) -> list[Operator]:
    every = dict.fromkeys(op for t in types for op in operation.samples(t))
    found = [op for op in every if _has_meaning(op)]
    return found or [op for t in types for op in _with_scalars(operation, t) if _has_meaning(op)]


def _with_scalars(operation: Operation, t: Type) -> Iterator[Operator]:
    """For an operation that lists no signatures: each operand as the vector or as one lane."""
    options = ([fixed] if fixed else [t, t.element] for fixed in operation.operand_types)
    for operands in product(*options) if t.lanes else ():
        with suppress(TypeError):
            yield operation.at(operands)


def _has_meaning(op: Operator) -> bool:
    """An operation that states its result type finds a bad operand only in its meaning."""
    try:
        return bool(meaning(op))
    except TypeError:
        return False


def _operators(domain: Operators, types: tuple[Type, ...]) -> list[Operator]:
    return [op for each in domain.operations for op in _samples(each, types) if domain.where(op)]


def _subjects(rule: Rule, types: tuple[Type, ...]) -> Iterable[tuple[Any, ...]]:
    domains = list(rule.triggers.values())
    if not domains:
        return [()]
    if not isinstance(domains[0], Operators):
        return [(t,) for t in types]
    outer, *inner = (_operators(d, types) for d in domains if isinstance(d, Operators))
    if not inner:
        return [(op,) for op in outer]
    feeding: dict[Type, list[Operator]] = {}
    for op in inner[0]:
        feeding.setdefault(op.type, []).append(op)
    pairs = (
        (op, x) for op in outer for t in dict.fromkeys(op.operands) for x in feeding.get(t, ())
    )
    return [(op, x) for op, x in pairs if len(_odd_widths(op) | _odd_widths(x)) < 2]


@cache
def _odd_widths(op: Operator) -> frozenset[int]:
    """Each width is paired with `CAST_WIDTHS`, and not with every other."""
    return frozenset(t.width for t in (op.type, *op.operands)) - frozenset(CAST_WIDTHS)


class Members(dict[str, Instance]):
    """The distinct instances of a family, by content."""

    sampled: frozenset[Type] = frozenset()
    """The types at which an attribute, such as a shuffle's mask, has too many values to try."""


def members(rule: Rule, scope: Scope) -> Members:
    halved_twice = (integer(256),) if rule.reads_legality and not scope.quick else ()
    subjects = list(_subjects(rule, scope.types + halved_twice))
    found = Members()
    more, found.sampled = varied(subjects, scope.variations)
    for subject in dict.fromkeys([*subjects, *more]):
        for legal in scope.legalities[: None if rule.reads_legality else 1]:
            for instance in rule.instances(legal, *subject):
                if not rule.is_installed:
                    check_loadable(instance)
                found.setdefault(content(instance.rewrite) + computers(instance.rewrite), instance)
    if not found and scope.others and rule.reads_legality:
        return members(rule, Scope.of(scope.others, (), quick=scope.quick))
    if not found and scope.quick:  # It has no member at the few types.
        wider = Scope.of(scope.legalities, scope.others)
        return members(rule, replace(wider, targets=scope.targets))
    able = (t for t in scope.targets if t.needs_alignment and t.has(rule.needs))
    users = (t for t in able if not rule.is_installed or rule in list(t.rules))
    aligned = {state for target in users for state in target.needs_alignment}
    for instance in list(found.values()):
        for duty in alignment_claims(instance.rewrite, aligned):
            found.setdefault(content(duty), Instance(rule, instance.parameters, duty))
    for instance in [] if rule.is_installed else list(found.values()):
        for op in relied_on(instance.rewrite):
            if not op.operation.meaning.__module__.startswith("egraph_backend."):
                claim = Instance(rule, {"commutative": op}, swapped(op))
                found.setdefault(content(claim.rewrite), claim)
    return found
