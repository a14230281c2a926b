"""Integer promotion: a value of an illegal width is the truncation of a wider one.

Where several ways exist, each is offered: zero-extended, sign-extended, or shifted to the top.
"""

from collections.abc import Callable, Iterator

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.integers import SMAX, SMIN, UMAX, UMIN
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16
from egraph_backend.rewrite import I1, Const, Legality, Refine, Rewrite, T, U, each, rule, var


def wider(op: Operator, legal: Legality) -> list[Type]:
    """A rule's domain: the type that the operands of `op` are promoted to, if they are."""
    wide = legal.promoted(op.operands[op.operation is SELECT])
    return [wide] if wide else []


def on_top(a: Term, wide: Type) -> Term:
    return a.anyext(wide) << wide.width - a.width


def from_top(a: Term, t: Type) -> Term:
    return a.field(a.width - t.width, t.width)


_LOW_BITS = (core.ADD, core.SUB, core.MUL, core.AND, core.OR, core.XOR)
_EXTENSIONS: dict[Operation, tuple[Callable[[Term, Type], Term], ...]] = {
    **dict.fromkeys(_LOW_BITS, (Term.anyext,)),
    **dict.fromkeys((UMIN, UMAX), (Term.zext, Term.sext)),
    **dict.fromkeys((SMIN, SMAX, integers.ABS), (Term.sext,)),
    **dict.fromkeys((core.CTPOP, integers.USUBSAT), (Term.zext,)),
}
"""The extensions of its operands under which an operation keeps its low bits."""


@rule(op=each(*_EXTENSIONS), wide=wider, required=True)
def promote(op: Operator, wide: Type) -> Iterator[Rewrite]:
    for extend in _EXTENSIONS[op.operation]:
        operands = (extend(a, wide) for a in op.parameters)
        yield Rewrite(op(*op.parameters), op.operation(*operands).trunc(op.type))


@rule(op=each(*_LOW_BITS), wide=wider)
def stay_wide(op: Operator, wide: Type, c: Const[T]) -> Iterator[Rewrite]:
    """Patterns do not look through ANY_EXTEND, so also work on the wide values themselves."""
    a, b = var("a", wide), var("b", wide)
    t = op.type
    yield Rewrite(op(a.trunc(t), b.trunc(t)), op.operation(a, b).trunc(t))
    yield Rewrite(op(a.trunc(t), c), op.operation(a, c.sext(wide)).trunc(t))


@rule(op=each(SELECT), wide=wider, required=True)
def promote_select(wide: Type, c: I1, a: T, b: T) -> Rewrite:
    return Rewrite(SELECT(c, a, b), SELECT(c, a.anyext(wide), b.anyext(wide)).trunc(a.type))


@rule(
    op=each(SETCC, where=lambda op: not op.lanes and op.operands[0].width > 1),
    wide=wider,
    required=True,
)
def promote_comparison(op: Operator, wide: Type, a: U, b: U, c: Const[U]) -> Iterator[Rewrite]:
    """An unsigned comparison may use either extension.

    Against a non-negative constant, sign extension is offered only if the value has it already.
    """

    def by(extend: Callable[[Term, Type], Term], x: Term, y: Term, *guards: Term) -> Rewrite:
        return Rewrite(op(x, y), SETCC(extend(x, wide), extend(y, wide), *op.attrs), when=guards)

    if op.attrs[0][0] == "s":
        yield by(Term.sext, a, b)
        return
    yield by(Term.zext, a, b)
    yield by(Term.sext, a, b, *(x.is_variable() | x.ones.slt(0) for x in (a, b)))
    whole = var("whole", wide)
    for x, y in [(whole.trunc(a.type), c), (c, whole.trunc(a.type))][: 2 - op.commutes]:
        yield by(Term.sext, x, y, whole.fits_signed(a.width))


_SHIFTED = {integers.SHL: Term.anyext, integers.SRL: Term.zext, integers.SRA: Term.sext}


@rule(op=each(*_SHIFTED), wide=wider, required=True)
def promote_shift(op: Operator, wide: Type, a: T, n: T) -> Iterator[Rewrite]:
    """Only the low bits of the amount matter, so they are masked, which is often free."""
    extended = _SHIFTED[op.operation](a, wide)
    exact = op.operation(extended, n.zext(wide)).trunc(a.type)
    yield Rewrite(op(a, n), exact, when=[n.is_below(a.width)])
    amount = n.anyext(wide).low(min(a.width, (wide.width - 1).bit_length()))
    yield Refine(op(a, n), op.operation(extended, amount).trunc(a.type), when=[n.is_variable()])


@rule(
    op=each(integers.FSHL, integers.FSHR, where=lambda op: op.type in (i8, i16)),
    wide=wider,
    required=True,
)
def promote_funnel(op: Operator, wide: Type, a: T, b: T, n: T) -> Rewrite | None:
    """Concatenate both operands in one wide register, and shift that."""
    if wide.width < 2 * a.width:
        return None
    both, amount = a.anyext(wide) << a.width | b.zext(wide), n.anyext(wide) & a.width - 1
    moved = both << amount >> a.width if op.operation is integers.FSHL else both >> amount
    return Rewrite(op(a, b, n), moved.trunc(a.type), when=[n.is_variable()])


_DIVIDED = {
    **dict.fromkeys((integers.UDIV, integers.UREM), Term.zext),
    **dict.fromkeys((integers.SDIV, integers.SREM), Term.sext),
}


@rule(op=each(*_DIVIDED), wide=wider, required=True)
def promote_division(op: Operator, wide: Type, a: T, b: T) -> Rewrite:
    extend = _DIVIDED[op.operation]
    return Refine(op(a, b), op.operation(extend(a, wide), extend(b, wide)).trunc(a.type))


@rule(op=each(integers.MULHU, integers.MULHS), wide=wider, required=True)
def promote_high_product(op: Operator, wide: Type, a: T, b: T) -> Rewrite:
    extend = Term.zext if op.operation is integers.MULHU else Term.sext
    if 2 * a.width <= wide.width:
        return Rewrite(op(a, b), (extend(a, wide) * extend(b, wide)).field(a.width, a.width))
    return Rewrite(op(a, b), op.operation(on_top(a, wide), extend(b, wide)).trunc(a.type))


@rule(op=each(core.CTLZ), wide=wider, required=True)
def promote_leading_zeros(wide: Type, a: T) -> Iterator[Rewrite]:
    gap = wide.width - a.width
    yield Rewrite(core.CTLZ(a), (core.CTLZ(a.zext(wide)) - gap).trunc(a.type))
    stopped = on_top(a, wide) | 1 << gap - 1
    yield Rewrite(core.CTLZ(a), integers.CTLZ_ZERO_UNDEF(stopped).trunc(a.type))


@rule(op=each(integers.CTTZ), wide=wider, required=True)
def promote_trailing_zeros(wide: Type, legal: Legality, a: T) -> Iterator[Rewrite]:
    stopped = a.anyext(wide) | 1 << a.width
    yield Rewrite(integers.CTTZ(a), integers.CTTZ_ZERO_UNDEF(stopped).trunc(a.type))
    if not legal.has(integers.CTTZ(stopped).op):
        yield Rewrite(integers.CTTZ(a), core.CTPOP(~a & a - 1))


@rule(op=each(integers.CTLZ_ZERO_UNDEF, integers.CTTZ_ZERO_UNDEF), wide=wider, required=True)
def promote_count_of_nonzero(op: Operator, wide: Type, a: T) -> Rewrite:
    placed = on_top if op.operation is integers.CTLZ_ZERO_UNDEF else Term.anyext
    return Refine(op(a), op.operation(placed(a, wide)).trunc(a.type))


@rule(op=each(core.BITREVERSE, integers.BSWAP), wide=wider, required=True)
def promote_reversal(op: Operator, wide: Type, a: T) -> Rewrite:
    return Rewrite(op(a), from_top(op.operation(a.anyext(wide)), a.type))


_OVERFLOWS = (integers.UADDO, integers.SADDO, integers.SSUBO)
_SATURATING = (integers.UADDSAT, integers.SADDSAT, integers.SSUBSAT)


@rule(op=each(*_OVERFLOWS, *_SATURATING), wide=wider, required=True)
def promote_on_top(op: Operator, wide: Type, a: U, b: U) -> Rewrite:
    """Shift a narrow value to the top of a register, where it overflows exactly if the register
    does."""
    result = op.operation(on_top(a, wide), on_top(b, wide))
    return Rewrite(op(a, b), result if op.operation in _OVERFLOWS else from_top(result, a.type))


@rule(op=each(*_OVERFLOWS, *_SATURATING), wide=wider, required=True)
def promote_exactly(op: Operator, wide: Type, a: U, b: U) -> Rewrite:
    """The wide sum is exact, and is then compared with the narrow range."""
    signed, t = op.operation.name[0] == "s", a.type
    extend = Term.sext if signed else Term.zext
    exact = (core.SUB if "sub" in op.operation.name else core.ADD)(extend(a, wide), extend(b, wide))
    if op.operation in _OVERFLOWS:
        return Rewrite(
            op(a, b), extend(exact.trunc(t), wide).ne(exact) if signed else exact.ugt(t.mask)
        )
    clamped = SMAX(SMIN(exact, t.sign_bit - 1), -t.sign_bit) if signed else UMIN(exact, t.mask)
    return Rewrite(op(a, b), clamped.trunc(t))


@rule(op=each(integers.UMULO, integers.SMULO), wide=wider, required=True)
def promote_product_overflow(op: Operator, wide: Type, a: U, b: U) -> Rewrite:
    extend = Term.zext if op.operation is integers.UMULO else Term.sext
    if 2 * a.width > wide.width:
        return Rewrite(op(a, b), op.operation(on_top(a, wide), extend(b, wide)))
    exact = extend(a, wide) * extend(b, wide)
    unsigned = extend is Term.zext
    return Rewrite(
        op(a, b), exact.ugt(a.type.mask) if unsigned else exact.trunc(a.type).sext(wide).ne(exact)
    )
