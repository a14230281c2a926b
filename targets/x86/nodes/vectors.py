"""The vector nodes of AVX2. Most treat each 128-bit half of a register by itself."""

from collections.abc import Callable, Sequence
from functools import reduce

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.core import BUILD_VECTOR, SELECT, UNSPECIFIED
from egraph_backend.ir.integers import SMAX, SMIN, UMAX, UMIN
from egraph_backend.ir.operation import Operation, gives, like_first, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, i1, i8, i16, i32, i64, integer
from egraph_backend.ir.vectors import INSERT_LANE, lanes
from egraph_backend.rewrite import I8, I64

from . import eflags, status

SIZES = (128, 256)


def vector(element: Type, bits: int) -> Type:
    return element.with_lanes(bits // element.bits)


INTEGER_VECTORS = tuple(vector(t, bits) for bits in SIZES for t in (i8, i16, i32, i64))
FLOAT_VECTORS = tuple(vector(t, bits) for bits in SIZES for t in (f32, f64))
VECTORS = (*INTEGER_VECTORS, *FLOAT_VECTORS)


def viewed(a: Term, element: Type) -> Term:
    """The same register with other lanes."""
    return a.bitcast(vector(element, a.type.bits))


def _with_width(factor: float) -> Callable[..., Type]:
    return lambda a, *_: vector(integer(int(a.width * factor)), a.bits)


def _halves(a: Term) -> list[list[Term]]:
    every, count = lanes(a), 128 // a.width
    return [every[i : i + count] for i in range(0, len(every), count)]


def _by_halves(build: Callable[..., Sequence[Term]], *operands: Term) -> Term:
    parts = zip(*map(_halves, operands), strict=True)
    return BUILD_VECTOR(*(lane for own in parts for lane in build(*own)))


def _picked(choices: Sequence[Term], index: Term, start: int = 0) -> Term:
    """Select one of `choices` by the bits of `index`, beginning at bit `start`."""
    while len(choices) > 1:
        bit = index.field(start, 1)
        pairs = zip(choices[::2], choices[1::2], strict=True)
        choices, start = [SELECT(bit, odd, even) for even, odd in pairs], start + 1
    return choices[0]


# Moving lanes.


@operation(result=lambda a: vector(a, 128))
def IN_LANE_0(a: Term) -> Term:
    """A scalar as lane 0 of a vector. The other lanes are unspecified."""
    rest = UNSPECIFIED(1, const(0, 128 - a.width))
    return core.BUILD_PAIR(a.bitcast(a.type.as_int), rest).bitcast(vector(a.type, 128))


@operation(result=like_first)
def PINSR(a: Term, x: Term, index: int) -> Term:
    """The same as INSERT_LANE, but the generic rules do not turn it back into a BUILD_VECTOR."""
    return INSERT_LANE(a, x, index)


@operation(result=like_first)
def PSHUFB(a: Term, indices: Term) -> Term:
    """Bytes by index. A negative index gives 0."""
    return _by_halves(lambda xs, ns: [SELECT(n.slt(0), 0, _picked(xs, n)) for n in ns], a, indices)


@operation(result=like_first)
def SHUFPS(a: Term, b: Term, control: I8) -> Term:
    """Two lanes of `a` and two of `b`, each named by two bits."""
    return _by_halves(lambda *xs: [_picked(xs[i // 2], control, 2 * i) for i in range(4)], a, b)


@operation(result=like_first)
def PSHUFD(a: Term, control: I8) -> Term:
    return SHUFPS(a, a, control)


@operation(result=like_first)
def UNPCK(a: Term, b: Term, side: str) -> Term:
    """Interleaves the lanes of the low (`L`) or the high (`H`) halves of both operands."""

    def merged(xs: list[Term], ys: list[Term]) -> list[Term]:
        both = [lane for pair in zip(xs, ys, strict=True) for lane in pair]
        return both[: len(xs)] if side == "L" else both[len(xs) :]

    return _by_halves(merged, a, b)


@operation(result=like_first)
def PALIGNR(high: Term, low: Term, count: I8) -> Term:
    """Concatenates both operands, and shifts them right by so many bytes."""

    def moved(xs: list[Term], ys: list[Term]) -> list[Term]:
        both = core.SHIFT_RIGHT(integers.concatenate(*ys, *xs), count.zext(256) << 3)
        return [both.field(8 * i, 8) for i in range(16)]

    return _by_halves(moved, high, low)


@operation(result=like_first)
def BLENDI(a: Term, b: Term, control: I8) -> Term:
    """A set bit takes its lane from `b`. The eight bits repeat."""
    pairs = enumerate(zip(lanes(a), lanes(b), strict=True))
    return BUILD_VECTOR(*(SELECT(control.field(i % 8, 1), y, x) for i, (x, y) in pairs))


@operation(result=like_first, lanewise=True)
def BLENDV(a: Term, b: Term, mask: Term) -> Term:
    """A negative lane of the mask takes that of `b`."""
    return SELECT(mask.slt(0), b, a)


@operation(result=like_first)
def VPERMQ(a: Term, control: I8) -> Term:
    return BUILD_VECTOR(*(_picked(lanes(a), control, 2 * i) for i in range(4)))


@operation(result=like_first)
def VPERMD(indices: Term, a: Term) -> Term:
    return BUILD_VECTOR(*(_picked(lanes(a), n) for n in lanes(indices)))


@operation(result=like_first)
def VPERM2X128(a: Term, b: Term, control: I8) -> Term:
    """Each nibble names one of the four halves, or with its highest bit, zeros."""
    columns = list(zip(*_halves(a), *_halves(b), strict=True))
    return BUILD_VECTOR(
        *(
            SELECT(control.field(n + 3, 1), 0, _picked(c, control, n))
            for n in (0, 4)
            for c in columns
        )
    )


def _pack(name: str, *, is_signed: bool) -> Operation:
    @operation(name=name, result=_with_width(1 / 2))
    def pack(a: Term, b: Term) -> Term:
        """The signed lanes of both operands, each saturated to half its width."""
        t = integer(a.width // 2)
        low, high = (-t.sign_bit, t.sign_bit - 1) if is_signed else (0, t.mask)
        return _by_halves(lambda xs, ys: [SMIN(SMAX(x, low), high).lo for x in xs + ys], a, b)

    return pack


PACKSS, PACKUS = _pack("packss", is_signed=True), _pack("packus", is_signed=False)


@operation(result=gives(i32))
def MOVMSK(a: Term) -> Term:
    """The sign of each lane, as a bit."""
    return integers.concatenate(*(x.slt(0) for x in lanes(a))).zext(32)


@operation(result=gives(eflags))
def PTEST_FLAGS(a: Term, b: Term) -> Term:
    clear = const(0, i1)
    return status((~a & b).eq(0).all(), clear, (a & b).eq(0).all(), clear, clear)


# Arithmetic.


def _by_count(name: str, shift: Operation) -> Operation:
    @operation(name=name, result=like_first)
    def node(a: Term, count: I64) -> Term:
        """All lanes shift by the same count, which may exceed their width."""
        amount = UMIN(count, a.width).trunc(a.width)
        return BUILD_VECTOR(*(shift(x, amount) for x in lanes(a)))

    return node


SHIFTS = {
    integers.SHL: ("SLL", core.SHIFT_LEFT, _by_count("vshl", core.SHIFT_LEFT)),
    integers.SRL: ("SRL", core.SHIFT_RIGHT, _by_count("vsrl", core.SHIFT_RIGHT)),
    integers.SRA: ("SRA", core.SHIFT_SIGNED, _by_count("vsra", core.SHIFT_SIGNED)),
}
"""For each shift: its opcodes' stem, its form defined for any count, and its one-count node."""

_lanewise = operation(lanewise=True, result=like_first)


@_lanewise
def PMULUDQ(a: Term, b: Term) -> Term:
    """The whole product of the low halves."""
    return a.low(a.width // 2) * b.low(a.width // 2)


@_lanewise
def PMULDQ(a: Term, b: Term) -> Term:
    return a.lo.sext(a.type) * b.lo.sext(a.type)


@_lanewise
def PAVG(a: Term, b: Term) -> Term:
    return (a | b) - ((a ^ b) >> 1)


@_lanewise
def PMULHRS(a: Term, b: Term) -> Term:
    return (a.sext(32) * b.sext(32) + 0x4000).field(15, 16)


@_lanewise
def PSIGN(a: Term, b: Term) -> Term:
    return SELECT(b.slt(0), -a, SELECT(b.eq(0), 0, a))


@_lanewise
def X86_FMIN(a: Term, b: Term) -> Term:
    """A NaN, or two zeros, give the second operand."""
    return SELECT(floats.FSETCC(a, b, "olt"), a, b)


@_lanewise
def X86_FMAX(a: Term, b: Term) -> Term:
    return SELECT(floats.FSETCC(b, a, "olt"), a, b)


def _summed(terms: list[Term], count: int, add: Operation = core.ADD) -> Term:
    return BUILD_VECTOR(*(reduce(add, terms[i : i + count]) for i in range(0, len(terms), count)))


@operation(result=_with_width(2))
def PMADDWD(a: Term, b: Term) -> Term:
    return _summed([x.sext(32) * y.sext(32) for x, y in zip(lanes(a), lanes(b), strict=True)], 2)


@operation(result=_with_width(2))
def PMADDUBSW(a: Term, b: Term) -> Term:
    products = [x.zext(16) * y.sext(16) for x, y in zip(lanes(a), lanes(b), strict=True)]
    return _summed(products, 2, integers.SADDSAT)


@operation(result=_with_width(8))
def PSADBW(a: Term, b: Term) -> Term:
    pairs = zip(lanes(a), lanes(b), strict=True)
    return _summed([(UMAX(x, y) - UMIN(x, y)).zext(64) for x, y in pairs], 8)


def _horizontal(name: str, combine: Operation) -> Operation:
    @operation(name=name, result=like_first)
    def node(a: Term, b: Term) -> Term:
        """Neighbouring lanes combined: those of `a`, and then those of `b`."""
        return _by_halves(lambda xs, ys: lanes(_summed(xs + ys, 2, combine)), a, b)

    return node


HADD, HSUB = _horizontal("hadd", core.ADD), _horizontal("hsub", core.SUB)
FHADD, FHSUB = _horizontal("fhadd", floats.FADD), _horizontal("fhsub", floats.FSUB)
