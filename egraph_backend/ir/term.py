"""Terms: the DAG nodes of programs, meanings and rules alike.

Terms compare by identity, so `==` builds nothing: write `a.eq(b)`. Walks are iterative, since
chains in real input are deeper than Python's stack.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import formats
from .lint import lint
from .types import Kind, Type, integer

if TYPE_CHECKING:
    from .operation import Operation, Operator

OPERATIONS: dict[str, Operation] = {}
"""Every operation by name. The first definition of a name holds it."""


def _infix(name: str, *, swap: bool = False) -> Callable[[Term, Term | int], Term]:
    if swap:
        return lambda a, b: OPERATIONS[name](b, a)
    return lambda a, b: OPERATIONS[name](a, b)


def _compare(condition: str, *, swap: bool = False) -> Callable[[Term, Term | int], Term]:
    def compare(a: Term, b: Term | int) -> Term:
        if condition[0] == "s" and isinstance(b, int) and b >= a.type.sign_bit:
            lint(f"the bound {b} does not fit a signed comparison of this type, and wraps")
        return OPERATIONS["setcc"](*((b, a) if swap else (a, b)), condition)

    return compare


def _unordered(sign: str, methods: str) -> Callable[[Term, object], bool]:
    def refuse(a: Term, b: object) -> bool:
        raise TypeError(f"`{sign}` does not say if a term is signed: write {methods}")

    return refuse


class Term:
    """An operator applied to operands. A leaf holds `data`: a constant's bits, or what it names.

    It has an `op`, `args` and a `type`. Python's operators build terms, and so do methods such as
    `eq`, `ult`, `ashr`, `zext`, `sext`, `trunc` and `low`. The guide to rules lists them all.
    """

    __slots__ = ("args", "data", "op", "type")

    def __init__(self, op: Operator, args: tuple[Term, ...] = (), data: Any = None) -> None:
        self.op, self.args, self.data = op, args, data
        self.type: Type = op.type

    @property
    def width(self) -> int:
        return self.op.type.width

    @property
    def value(self) -> int | None:
        """The bits of a literal constant."""
        return self.data if type(self.data) is int else None

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value: use &, | and ~, SELECT, or a guard in `when`")

    def __eq__(self, other: object) -> bool:
        if type(other) is int or (type(self.data) is Variable and _is_other_value(self, other)):
            advice = "write a.eq(b) or a.ne(b), as a guard in `when`"
            lint(f"`==` and `!=` do not compare the values of terms: {advice}", in_caller=True)
        return self is other

    __hash__ = object.__hash__
    __lt__, __le__ = _unordered("<", ".ult or .slt"), _unordered("<=", ".ule or .sle")
    __gt__, __ge__ = _unordered(">", ".ugt or .sgt"), _unordered(">=", ".uge or .sge")

    def __repr__(self) -> str:
        return show(self)

    __add__, __radd__ = _infix("add"), _infix("add", swap=True)
    __sub__, __rsub__ = _infix("sub"), _infix("sub", swap=True)
    __mul__, __rmul__ = _infix("mul"), _infix("mul", swap=True)
    __and__, __rand__ = _infix("and"), _infix("and", swap=True)
    __or__, __ror__ = _infix("or"), _infix("or", swap=True)
    __xor__, __rxor__ = _infix("xor"), _infix("xor", swap=True)
    __lshift__, __rlshift__ = _infix("shl"), _infix("shl", swap=True)
    __rshift__, __rrshift__ = _infix("srl"), _infix("srl", swap=True)
    ashr = _infix("sra")
    eq, ne = _compare("eq"), _compare("ne")
    ult, ule, slt, sle = _compare("ult"), _compare("ule"), _compare("slt"), _compare("sle")
    ugt, uge = _compare("ult", swap=True), _compare("ule", swap=True)
    sgt, sge = _compare("slt", swap=True), _compare("sle", swap=True)

    def __neg__(self) -> Term:
        return 0 - self

    def __invert__(self) -> Term:
        return self ^ -1

    def _resize(self, to: Type | int, widen: str) -> Term:
        t = self.type.with_width(to) if isinstance(to, int) else to
        if t is self.type:
            return self
        return OPERATIONS[widen if t.width > self.width else "truncate"](self, t)

    def zext(self, to: Type | int) -> Term:
        """Zero-extend to a type or width. Like `sext`, it truncates if that is narrower."""
        return self._resize(to, "zero_extend")

    def sext(self, to: Type | int) -> Term:
        return self._resize(to, "sign_extend")

    def anyext(self, to: Type | int) -> Term:
        return self._resize(to, "any_extend")

    def trunc(self, to: Type | int) -> Term:
        return self._resize(to, "truncate")

    def bitcast(self, to: Type) -> Term:
        return self if to is self.type else OPERATIONS["bitcast"](self, to)

    def low(self, bits: int) -> Term:
        """The low bits, with the others cleared."""
        return self & (1 << min(bits, self.width)) - 1

    def field(self, offset: int, bits: int) -> Term:
        """Some bits, as a value of their own width."""
        return (self >> offset if offset else self).trunc(bits)

    @property
    def lo(self) -> Term:
        return self.trunc(self.width // 2)

    @property
    def hi(self) -> Term:
        return OPERATIONS["extract_element"](self)

    def lane(self, index: int) -> Term:
        return OPERATIONS["extract_lane"](self, index)

    def all(self) -> Term:
        """Of a condition: whether it holds, in every lane if it is a vector."""
        return self.bitcast(integer(self.type.lanes)).eq(-1) if self.type.lanes else self

    def is_power_of_two(self) -> Term:
        return self.ne(0) & (self & self - 1).eq(0)

    def is_mask(self) -> Term:
        """Whether it is a run of ones from the lowest bit."""
        return self.ne(0) & (self & self + 1).eq(0)

    def is_shifted_mask(self) -> Term:
        """Whether it is one run of ones."""
        return self.ne(0) & (self | self - 1).is_mask()

    def log2(self) -> Term:
        """The place of its highest 1."""
        return self.width - 1 - OPERATIONS["ctlz"](self)

    # What the analyses know. These may stand in a guard or in a computed constant.

    @property
    def zeros(self) -> Term:
        """The mask of bits known to be 0."""
        return OPERATIONS["known_zeros"](self)

    @property
    def ones(self) -> Term:
        """The mask of bits known to be 1."""
        return OPERATIONS["known_ones"](self)

    @property
    def signs(self) -> Term:
        """The mask of high bits known to equal the sign bit."""
        return OPERATIONS["known_signs"](self)

    def is_zero_in(self, mask: Term | int) -> Term:
        return (~self.zeros & mask).eq(0).all()

    def fits_unsigned(self, bits: int) -> Term:
        return self.is_zero_in(-1 << min(bits, self.width))

    def fits_signed(self, bits: int) -> Term:
        return (~self.signs & -1 << min(bits - 1, self.width)).eq(0).all()

    def is_below(self, bound: Term | int) -> Term:
        return (~self.zeros).ult(bound).all()

    def is_nonzero(self) -> Term:
        return self.ones.ne(0).all()

    def is_nonnegative(self) -> Term:
        return self.fits_unsigned(self.width - 1)

    def is_variable(self) -> Term:
        """Not known to be a constant.

        As a guard, it keeps a rule from rewriting constants for ever.
        """
        return ~(self.zeros | self.ones).eq(-1).all()

    def is_plain(self) -> Term:
        """Of a memory state: its accesses are neither volatile nor atomic."""
        return OPERATIONS["known_plain"](self)

    def is_divisible(self) -> Term:
        """Of a memory state: its accesses are not atomic, so one may be made in parts."""
        return OPERATIONS["known_divisible"](self)

    def is_misaligned(self, size: int) -> Term:
        """Of a memory state: an access of so many bytes may not be aligned to its size."""
        return OPERATIONS["known_misaligned"](self, size)


def _is_other_value(variable: Term, other: object) -> bool:
    if isinstance(other, Term):
        return other is not variable and variable.data.constant
    return isinstance(other, float)


@dataclass(frozen=True)
class Variable:
    """A hole in a pattern or a parameter of a meaning."""

    name: str
    constant: bool = False
    """Whether it matches constants only."""

    def of(self, t: Type) -> Term:
        return Term(OPERATIONS["variable"].at((), (t,)), (), self)

    def __str__(self) -> str:
        return self.name


def var(name: str, t: Type) -> Term:
    return Variable(name).of(t)


def const_var(name: str, t: Type) -> Term:
    return Variable(name, constant=True).of(t)


def const_bits(bits: int, t: Type) -> Term:
    """A constant from its whole bit pattern."""
    return Term(OPERATIONS["constant"].at((), (t,)), (), int(bits) & t.mask)


def _float_bits(value: float, t: Type) -> int:
    if not isinstance(value, int):
        return formats.to_bits(value, t)
    if 0 < abs(value) < 1 << formats.FRACTION_BITS.get(t.width, 0):
        lint(f"the integer {value} is taken as the bits of a float: write {value}.0 for the number")
    return value


def const(value: float, t: Type | int) -> Term:
    """A constant. A vector holds it in every lane.

    An integer gives the bits, and wraps to the width. A Python float gives the nearest float.
    """
    t = integer(t) if isinstance(t, int) else t
    if t.kind is Kind.FLOAT:
        value = _float_bits(value, t.element)
    elif type(value) is not int:
        if value != int(value):
            lint(f"the float {value} does not fit an integer type, and loses its fraction")
        value = int(value)
    if value >> t.width not in (0, -1):
        lint(f"the constant {value} ({value:#x}) does not fit its type, and wraps")
    if t.lanes:
        lane = t.element.mask
        value = (value & lane) * (t.mask // lane)
    return const_bits(value, t)


def leaf(data: object, t: Type) -> Term:
    """A value that comes from outside the DAG."""
    return Term(OPERATIONS["input"].at((), (t,)), (), data)


def postorder(roots: Iterable[Term], stop: Container[Term] = ()) -> list[Term]:
    """Each term once, operands first. Terms in `stop` are neither listed nor entered."""
    order: list[Term] = []
    seen: set[Term] = set()
    path: list[Term] = []
    stack = [iter(roots)]
    while stack:
        for term in stack[-1]:
            if term not in seen and term not in stop:
                seen.add(term)
                if term.args:
                    path.append(term)
                    stack.append(iter(term.args))
                    break
                order.append(term)
        else:
            stack.pop()
            if path:
                order.append(path.pop())
    return order


def substitute(term: Term, replacements: Mapping[Term, Term]) -> Term:
    new = dict(replacements)
    for t in postorder([term], stop=replacements):
        new[t] = Term(t.op, tuple(new[a] for a in t.args), t.data) if t.args else t
    return new[term]


def shared(roots: Iterable[Term]) -> list[Term]:
    """The same terms, with structurally equal subterms merged into one object."""
    roots = list(roots)
    table: dict[tuple[Any, ...], Term] = {}
    new: dict[Term, Term] = {}
    for t in postorder(roots):
        args = tuple([new[a] for a in t.args])
        new[t] = table.setdefault((t.op, args, t.data), t if args == t.args else Term(t.op, args))
    return [new[root] for root in roots]


def takes_masks(op: Operator) -> bool:
    return op.operation.name in ("and", "or", "xor")


def show(term: Term, depth: int = 12, *, is_mask: bool = False) -> str:
    if term.value is not None:
        signed = term.type.signed(term.data) if term.type.is_int and term.width > 1 else term.data
        return str(signed) if (-2 if is_mask else -256) < signed < 256 else hex(term.data)
    if not term.args:
        return str(term.data)
    shown = (show(a, depth - 1, is_mask=takes_masks(term.op)) for a in term.args)
    operands = ", ".join(shown) if depth else "..."
    return f"{term.op.label}.{term.type}({operands})"
