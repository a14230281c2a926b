"""Narrower and simpler accesses. None of these touches a volatile or atomic one."""

from collections.abc import Iterator

from egraph_backend.ir.core import AND, BUILD_PAIR, OR, SIGN_EXTEND, TRUNCATE, XOR, ZERO_EXTEND
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const_var, var
from egraph_backend.ir.types import i8, i16, i32, integer
from egraph_backend.rewrite import Legality, Rewrite, any_lanes, each, rule


def _is_word(op: Operator) -> bool:
    t = op.operands[-1] if op.operation is STORE else op.type
    return t.is_int and t.width in (16, 32, 64)


def part_address(state: Term, address: Term, whole: int, offset: int, bits: int) -> Term:
    """Where the `bits` from bit `offset` on lie, of an integer of `whole` bits at `address`."""
    skipped = (whole - offset - bits if state.type.big_endian else offset) // 8
    return address + skipped if skipped else address


def _load_part(load: Operator, offset: int, bits: int) -> Term:
    m, p = load.parameters
    return LOAD(m, part_address(m, p, load.type.width, offset, bits), integer(bits))


@rule(op=each(TRUNCATE), inner=each(LOAD, where=_is_word))
def load_less(op: Operator, inner: Operator) -> Iterator[Rewrite]:
    (m, p), bits = inner.parameters, op.type.width
    for offset in range(0, inner.type.width, bits) if bits in (8, 16, 32) else ():
        part = _load_part(inner, offset, bits)
        yield Rewrite(inner(m, p).field(offset, bits), part, when=[m.is_plain()])


@rule(op=each(LOAD, where=_is_word), bits=(8, 16, 32))
def load_field(op: Operator, bits: int) -> Iterator[Rewrite]:
    m, p = op.parameters
    whole, top = op(m, p), op.type.width - bits
    if top > 0:
        yield Rewrite(whole.low(bits), _load_part(op, 0, bits).zext(op.type), when=[m.is_plain()])
        high = _load_part(op, top, bits)
        yield Rewrite(whole >> top, high.zext(op.type), when=[m.is_plain()])
        yield Rewrite(whole.ashr(top), high.sext(op.type), when=[m.is_plain()])
        yield Rewrite(whole & -1 << top, high.zext(op.type) << top, when=[m.is_plain()])


@rule(op=each(STORE, where=_is_word), kind=(AND, OR, XOR))
def update_one_byte(op: Operator, kind: Operation) -> Iterator[Rewrite]:
    m, p, value = op.parameters
    c = const_var("c", value.type)
    changed = ~c if kind is AND else c
    for offset in range(0, value.width, 8):
        q = part_address(m, p, value.width, offset, 8)
        yield Rewrite(
            op(m, p, kind(LOAD(m, p, value.type), c)),
            STORE(m, q, kind(LOAD(m, q, integer(8)), c.field(offset, 8))),
            when=[m.is_plain(), (changed & ~(0xFF << offset)).eq(0)],
        )


@rule(op=any_lanes(STORE))
def store_what_is_there(op: Operator) -> Rewrite:
    m, p, value = op.parameters
    return Rewrite(op(m, p, LOAD(m, p, value.type)), m, when=[m.is_plain()])


@rule(
    op=each(STORE, where=lambda op: op.operands[2] in (i8, i16, i32)),
    order=(1, -1),
    required=True,
)
def join_stores(op: Operator, order: int) -> Iterator[Rewrite]:
    """Only where no alignment is promised, since the wider store could break the promise."""
    m, p, a = op.parameters
    b, c, d, size = var("b", a.type), const_var("c", p.type), const_var("d", p.type), a.type.bytes
    both = BUILD_PAIR(b, a) if m.type.big_endian else BUILD_PAIR(a, b)
    for lower, upper, guards in ((p, p + size, []), (p + c, p + d, [d.eq(c + size)])):
        first, second = [(lower, a), (upper, b)][::order]
        guards += [m.is_plain(), m.is_misaligned(2)]
        yield Rewrite(op(op(m, *first), *second), STORE(m, lower, both), when=guards)


@rule(
    op=each(ZERO_EXTEND, SIGN_EXTEND), inner=each(LOAD, where=lambda op: op.type in (i8, i16, i32))
)
def share_extending_load(op: Operator, inner: Operator, legal: Legality) -> Rewrite | None:
    """The narrower uses of a load can take the low bits of its extension."""
    loaded = op(inner(*inner.parameters))
    if (
        not legal.is_legal(op.type)
        or op.operation is ZERO_EXTEND
        and legal.promoted(inner.type) is op.type
    ):
        return None
    step = legal.promoted(inner.type) or inner.type
    narrow = loaded.trunc(inner.type if step is op.type else step)
    return Rewrite(loaded, op.operation(narrow, op.type))
