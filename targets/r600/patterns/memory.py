"""Stores, constant buffers and private memory, which all go by whole words."""

from collections.abc import Iterator

from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term, const, const_var, var
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.rewrite import I32, I64, Const, Rewrite, T, rule

from ..dialect import ARGUMENTS, BUFFERS, CONSTANT, GLOBAL, PRIVATE
from ..nodes import CONST_ADDRESS, DWORDADDR, REGISTER_LOAD, STORE_MSKOR, STORE_WORDS
from ..registers import v2i32, v4i32


@rule(required=True)
def word_address(p: I32, c: Const[I32]) -> Iterator[Rewrite]:
    yield Rewrite(DWORDADDR(p), p >> 2)
    yield Rewrite(DWORDADDR(p & c), DWORDADDR(p), when=[(c | 3).eq(-1)])


@rule(required=True)
def address_in_words(p: I32, i: I32, c: Const[I32], n: Const[I32]) -> Iterator[Rewrite]:
    """The lowering masks the address of an aligned access.

    That is how rules know that it is aligned.
    """
    yield Rewrite(p & -4, DWORDADDR(p) << 2)
    whole = [(c & 3).eq(0)]
    yield Rewrite(p + c & -4, DWORDADDR(p) + (c >> 2) << 2, when=whole)
    yield Rewrite((p & -4) + c, DWORDADDR(p) + (c >> 2) << 2, when=whole)
    yield Rewrite(p + (i << n) & -4, DWORDADDR(p) + (i << n - 2) << 2, when=[n.uge(2), n.ult(32)])


@rule
def offset_in_words(i: I32, c: Const[I32]) -> Rewrite:
    return Rewrite((i << 2) + c, i + (c >> 2) << 2, when=[(c & 3).eq(0)])


@rule(place=[(GLOBAL, i32), (GLOBAL, v2i32), (GLOBAL, v4i32), (PRIVATE, i32)], required=True)
def store_words(place: tuple[Type, Type], p: I32) -> Iterator[Rewrite]:
    m, value = var("m", place[0]), var("value", place[1])
    yield Rewrite(STORE(m, p, value), STORE_WORDS(m, DWORDADDR(p), value), when=[p.is_zero_in(3)])
    yield Rewrite(STORE(m, p << 2, value), STORE_WORDS(m, p, value))


@rule(state=(GLOBAL, CONSTANT), required=True)
def access_two_words(state: Type, p: I32, value: I64) -> Iterator[Rewrite]:
    m = var("m", state)
    yield Rewrite(LOAD(m, p, i64), LOAD(m, p, v2i32).bitcast(i64))
    yield Rewrite(STORE(m, p, value), STORE(m, p, value.bitcast(v2i32)))


def _placed(value: Term, p: Term) -> Term:
    """A narrow value, shifted to its place in the word."""
    return value << (p << 3 & 31)


@rule(t=(i8, i16), required=True)
def store_part_of_word(t: Type, p: I32, value: T) -> Iterator[Rewrite]:
    bits, mask, zero = _placed(value.zext(32), p), _placed(const(t.mask, i32), p), const(0, i32)
    inside = [p.is_zero_in(t.bytes - 1)]
    m = var("m", GLOBAL)
    data = BUILD_VECTOR(bits, zero, zero, mask)
    yield Rewrite(
        STORE(m, p, value), STORE_MSKOR(m, DWORDADDR(p), data), when=inside, by_words=True
    )
    m = var("m", PRIVATE)
    word = REGISTER_LOAD(m, DWORDADDR(p)) & ~mask | bits
    yield Rewrite(
        STORE(m, p, value), STORE_WORDS(m, DWORDADDR(p), word), when=inside, by_words=True
    )


@rule(t=(i8, i16, i32), state=(PRIVATE, ARGUMENTS, *BUFFERS), required=True)
def load_from_word(t: Type, state: Type) -> Iterator[Rewrite]:
    is_private = state is PRIVATE
    m, p = var("m", state), (var if is_private else const_var)("p", i32)
    word = (REGISTER_LOAD if is_private else CONST_ADDRESS)(m, DWORDADDR(p))
    yield Rewrite(
        LOAD(m, p, t),
        (word >> (p << 3 & 31)).trunc(t),
        when=[p.is_zero_in(t.bytes - 1)],
        by_words=True,
    )
    if is_private and t is i32:
        yield Rewrite(LOAD(m, p << 2, t), REGISTER_LOAD(m, p))
