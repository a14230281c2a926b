"""R600's own target nodes, each with its meaning. Those that GCN has too are in `amd`."""

from collections.abc import Iterator
from functools import reduce
from typing import Annotated

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.core import BUILD_VECTOR, SELECT, UNSPECIFIED
from egraph_backend.ir.floats import FADD, FMUL, FSETCC, fconst
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Signature, operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, i32
from egraph_backend.ir.vectors import INSERT_LANE, lanes
from egraph_backend.rewrite import F32, I32

from ...amd.nodes import RCP, RSQ
from ..registers import v4f32

Quad = Annotated[Term, v4f32]


@operation()
def CNDE(test: I32, a: I32, b: I32) -> Term:
    return SELECT(test.eq(0), a, b)


@operation()
def BRANCH_COND(test: I32) -> Term:
    return test.ne(0)


@operation()
def FFBH_U32(a: I32) -> Term:
    return SELECT(a.eq(0), -1, core.CTLZ(a))


@operation()
def FFBL_B32(a: I32) -> Term:
    return SELECT(a.eq(0), -1, integers.CTTZ(a))


@operation()
def FMAX_LEGACY(a: F32, b: F32) -> Term:
    """As LLVM uses it. AMD's manual has `>=`, which differs only in the sign of a zero."""
    return SELECT(FSETCC(a, b, "ogt"), a, b)


@operation()
def FMIN_LEGACY(a: F32, b: F32) -> Term:
    return SELECT(FSETCC(a, b, "olt"), a, b)


@operation()
def ROUGH_SQRT(a: F32) -> Term:
    """A root under `afn`."""
    return RCP(RSQ(a))


@operation()
def FLT_TO_INT(a: F32) -> Term:
    """It rounds to nearest, so a conversion truncates first."""
    return floats.FP_TO_SINT(floats.FROUNDEVEN(a), i32)


@operation()
def FLT_TO_UINT(a: F32) -> Term:
    return floats.FP_TO_UINT(floats.FROUNDEVEN(a), i32)


@operation(signatures=lambda t: [((f32,) * 8, ())])
def DOT4(*factors: Term) -> Term:
    """The four lanes of one vector, and then those of the other."""
    return reduce(FADD, map(FMUL, factors[:4], factors[4:]))


@operation()
def DWORDADDR(address: I32) -> Term:
    return address >> 2


@operation()
def CONST_DATA_PTR(address: I32) -> Term:
    """The address of constant data, which the linker puts in a literal."""
    return address


def _no_samples(t: Type) -> Iterator[Signature]:
    return iter(())


@operation(signatures=_no_samples)
def CONST_ADDRESS(state: Term, index: I32) -> Term:
    """The word at this index of a constant buffer, which holds a kernel's arguments too."""
    return LOAD(state, index << 2, i32)


@operation(signatures=_no_samples)
def REGISTER_LOAD(state: Term, index: I32) -> Term:
    """Private memory is a row of registers."""
    return LOAD(state, index << 2, i32)


@operation(signatures=_no_samples)
def STORE_WORDS(state: Term, index: I32, value: Term) -> Term:
    """A store by the index of a word: to global memory, or as REGISTER_STORE to private."""
    return STORE(state, index << 2, value)


@operation(signatures=_no_samples)
def STORE_MSKOR(state: Term, index: I32, data: Term) -> Term:
    """Clears the bits of lane W in a word, and sets those of lane X."""
    word = LOAD(state, index << 2, i32)
    return STORE(state, index << 2, word & ~data.lane(3) | data.lane(0))


@operation()
def SWIZZLE(vector: Quad, selectors: I32) -> Term:
    """A byte for each lane: a channel from 0 to 3, or 4 for 0.0 and 5 for 1.0."""
    sources = [*lanes(vector), fconst(0, f32)]

    def pick(selector: Term) -> Term:
        result = fconst(1, f32)
        for i, source in enumerate(sources):
            result = SELECT(selector.eq(i), source, result)
        return result

    return BUILD_VECTOR(*(pick(selectors.field(8 * i, 8)) for i in range(4)))


@operation(signatures=lambda t: [((f32,), (i,)) for i in range(4)])
def IN_LANE(a: F32, index: int) -> Term:
    """A register with one channel written. The others are open."""
    return INSERT_LANE(UNSPECIFIED(1, BUILD_VECTOR(a, a, a, a)), a, index)


@operation(signatures=_no_samples)
def EXPORT(state: Term, place: I32, vector: Quad) -> Term:
    """`place` is the kind of export times 256, plus its index."""
    return STORE(state, place << 4, vector)


@operation(signatures=_no_samples)
def SAMPLE(state: Term, coordinates: Quad, settings: Term) -> Term:
    """A texture read.

    Textures are not modelled, so the result is open. The state operand keeps it from being folded
    to a constant.
    """
    return UNSPECIFIED(1, coordinates)


@operation(signatures=_no_samples)
def TRIG(state: Term, turns: F32, name: str) -> Term:
    """The sine or cosine, which has no meaning as a term. The state is as for `SAMPLE`."""
    return UNSPECIFIED(1, turns)
