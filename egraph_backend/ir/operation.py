"""Operations, and operators: an operation at fixed types and attributes.

An operation is a primitive, which the evaluator and the prover each implement, or has its meaning
written once as a term over other operations.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, get_args

from .term import OPERATIONS, Term, Variable, const, postorder
from .types import Kind, Type

Evaluator = Callable[..., Any]
Signature = tuple[tuple[Type, ...], tuple[Any, ...]]
"""Operand types and attributes."""


class Operation:
    """Call it with its operands and then its attributes to build a term."""

    def __init__(
        self,
        name: str,
        arity: int | None,
        *,
        meaning: Callable[..., Term] | None = None,
        result: Callable[..., Type] | None = None,
        python: Callable[[Operator], Evaluator] | None = None,
        operand_types: tuple[Type | None, ...] = (),
        commutative: bool = False,
        lanewise: bool = False,
        signatures: Callable[[Type], Iterable[Signature]] | None = None,
        writes: Callable[..., Term] | None = None,
        errors: Mapping[Type, int] | None = None,
        doc: str = "",
    ) -> None:
        self.name = name
        self.arity = arity
        """None if every argument is an operand."""
        self.meaning, self.result, self.python = meaning, result, python
        self.operand_types = operand_types
        """The type of each operand, where the definition fixes it."""
        self.commutative = commutative
        """Whether the first two operands may be swapped. The prover checks this claim."""
        self.lanewise = lanewise
        self._signatures = signatures
        self.writes = writes
        """For an operation that yields a value and also changes memory: the state after it."""
        self.errors = errors or {}
        """For an estimate, by type: how far its meaning may stray, in units of the last place."""
        self.doc = doc
        self._operators: dict[Signature, Operator] = {}
        OPERATIONS.setdefault(name, self)

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *args: Any) -> Term:
        operands, attrs = (
            args[: self.arity],
            args[len(args) if self.arity is None else self.arity :],
        )
        try:
            types = tuple([a.op.type for a in operands])
        except AttributeError:
            operands = self._coerce(operands)
            types = tuple([a.op.type for a in operands])
        return Term(self._operators.get((types, attrs)) or self.at(types, attrs), operands)

    def _coerce(self, operands: tuple[Any, ...]) -> tuple[Term, ...]:
        """Plain numbers take the declared type, or else that of the last generic operand."""
        declared = self.operand_types + (None,) * len(operands)
        pairs = list(zip(operands, declared, strict=False))
        generic = [a.type for a, t in pairs if isinstance(a, Term) and t is None]
        terms = []
        for a, t in pairs:
            if isinstance(a, Term):
                terms.append(a)
            elif isinstance(a, int | float) and (t or generic):
                terms.append(_number(a, t or generic[-1]))
            else:
                raise TypeError(f"{self.name} expects a term, and cannot tell a type for {a!r}")
        return tuple(terms)

    def at(self, operands: tuple[Type, ...], attrs: tuple[Hashable, ...] = ()) -> Operator:
        """This operation at these types. Raises TypeError if they do not fit."""
        if (operands, attrs) not in self._operators:
            self._operators[operands, attrs] = Operator(self, operands, attrs)
        return self._operators[operands, attrs]

    def samples(self, t: Type) -> list[Operator]:
        """The operators built around type `t`, at which a rule family is verified."""
        usual = tuple(fixed or t for fixed in self.operand_types) or (t,) * (self.arity or 2)
        found = []
        for operands, attrs in self._signatures(t) if self._signatures else [(usual, ())]:
            try:
                found.append(self.at(operands, attrs))
            except TypeError:
                continue
        return found


class Operator:
    """One constructor of the e-graph. Interned by its operation."""

    def __init__(
        self, operation: Operation, operands: tuple[Type, ...], attrs: tuple[Any, ...]
    ) -> None:
        self.operation, self.operands, self.attrs = operation, operands, attrs
        if operation.arity not in (None, len(operands)):
            raise TypeError(f"{operation} takes {operation.arity} operands, not {len(operands)}")
        self.lanes = operands[0].lanes if operation.lanewise else 0
        """The lane count, if this applies a scalar operation to each lane."""
        if self.lanes:
            if any(t.lanes != self.lanes for t in operands):
                raise TypeError(f"{operation} expects equal lane counts, not {operands}")
            self.type: Type = self.scalar.type.with_lanes(self.lanes)
            return
        for given, fixed in zip(operands, operation.operand_types, strict=False):
            if fixed not in (None, given):
                raise TypeError(f"{operation} expects {fixed}, not {given}")
        if operation.result:
            self.type = operation.result(*operands, *attrs)
        else:
            assert self.meaning is not None
            self.type = self.meaning.type

    def __call__(self, *operands: Term | int) -> Term:
        pairs = zip(operands, self.operands, strict=True)
        terms = [a if isinstance(a, Term) else const(a, t) for a, t in pairs]
        return self.operation(*terms, *self.attrs)

    @cached_property
    def scalar(self) -> Operator:
        """The scalar operator that a lanewise one applies to each lane."""
        attrs = tuple(a.element if isinstance(a, Type) else a for a in self.attrs)
        return self.operation.at(tuple(t.element for t in self.operands), attrs)

    @cached_property
    def parameters(self) -> tuple[Term, ...]:
        return tuple(Variable(f"x{i}").of(t) for i, t in enumerate(self.operands))

    @cached_property
    def meaning(self) -> Term | None:
        """The definition over `parameters`, or None for a primitive."""
        if self.lanes:
            lanes = ([x.lane(i) for x in self.parameters] for i in range(self.lanes))
            return OPERATIONS["build_vector"](*(self.scalar(*xs) for xs in lanes))
        define = self.operation.meaning
        return define(*self.parameters, *self.attrs) if define else None

    @cached_property
    def written(self) -> Term | None:
        """The state after an operator that yields a value and also changes memory."""
        writes = self.operation.writes
        return writes(*self.parameters, *self.attrs) if writes else None

    @cached_property
    def commutes(self) -> bool:
        """Whether the first two operands may be swapped."""
        is_equality = self.operation.name == "setcc" and self.attrs[0] in ("eq", "ne")
        return is_equality or self.operation.commutative

    @cached_property
    def is_open(self) -> bool:
        """Whether it is *open*: for some operands, more than one result is allowed."""
        if self.lanes:
            return self.scalar.is_open
        if self.meaning is None:
            return self.operation.name == "unspecified"
        return any(term.op.is_open for term in postorder([self.meaning]))

    @cached_property
    def may_trap(self) -> bool:
        """Whether it divides by an operand."""
        if self.lanes:
            return self.scalar.may_trap
        if self.meaning is None:
            return self.operation.name in ("quotient", "remainder")
        return may_trap([self.meaning])

    @cached_property
    def label(self) -> str:
        """The name and those attributes that the types do not show."""
        attrs = (a.func if isinstance(a, partial) else a for a in self.attrs if a is not self.type)
        shown = [getattr(a, "__qualname__", str(a)) for a in attrs]
        return self.operation.name + (f"<{','.join(shown)}>" if shown else "")

    @cached_property
    def name(self) -> str:
        return f"{self.label}:{self.type}({','.join(map(str, self.operands))})"

    def __repr__(self) -> str:
        return self.name


def _number(value: float, t: Type) -> Term:
    if isinstance(value, float) and t.kind is not Kind.FLOAT:
        raise TypeError(f"expected an integer beside a term of type {t}, not the float {value}")
    return const(value, t)


def may_trap(terms: Iterable[Term]) -> bool:
    return any(t.args and t.args[-1].value is None and t.op.may_trap for t in postorder(terms))


def gives(t: Type) -> Callable[..., Type]:
    """For `result`: always this type."""
    return lambda *_: t


def like_first(t: Type, *_: object) -> Type:
    """For `result`: the type of the first operand."""
    return t


def operation(
    *,
    name: str | None = None,
    commutative: bool = False,
    lanewise: bool = False,
    signatures: Callable[[Type], Iterable[Signature]] | None = None,
    result: Callable[..., Type] | None = None,
    writes: Callable[..., Term] | None = None,
    errors: Mapping[Type, int] | None = None,
) -> Callable[[Callable[..., Term]], Operation]:
    """Define an operation or a target node by its meaning.

    Parameters annotated as terms are operands, and those after them are static attributes.
    `signatures` lists the forms to verify around a type, where the operands are not all of it.
    `result` gives the result type, and so spares building a large meaning to find it.
    """

    def define(meaning: Callable[..., Term]) -> Operation:
        notes = inspect.get_annotations(meaning, eval_str=True)
        parts = [get_args(note) or (note,) for key, note in notes.items() if key != "return"]
        fixed = tuple(
            next((p for p in part if isinstance(p, Type)), None)
            for part in parts
            if part[0] is Term
        )
        variadic = meaning.__code__.co_flags & inspect.CO_VARARGS
        return Operation(
            name or meaning.__name__.lower(),
            None if variadic else len(fixed),
            meaning=meaning,
            result=result,
            operand_types=() if variadic else fixed,
            commutative=commutative,
            lanewise=lanewise,
            signatures=signatures,
            writes=writes,
            errors=errors,
            doc=inspect.getdoc(meaning) or "",
        )

    return define


def _leaf(name: str) -> Operation:
    return Operation(name, 0, result=lambda t: t)


CONSTANT, VARIABLE, INPUT = map(_leaf, ("constant", "variable", "input"))
