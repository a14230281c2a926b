"""Atomic updates that no instruction does, as loops around a compare-and-swap."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..ir import function as ir
from ..ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW, UPDATES
from ..ir.builder import Builder, Turn
from ..ir.core import SELECT
from ..ir.term import Term, const
from ..ir.types import Type, i32, integer
from ..ir.vectors import bitcast
from . import Pass, Writer, expanding

ALIGN = "egsel.align"
"""Metadata from the reader: the stated alignment, which a state drops where it is not too small."""


@dataclass(frozen=True)
class Atomic:
    """An `atomicrmw` or a `cmpxchg`."""

    kind: str
    """A key of `ir.atomics.UPDATES`, or `cmpxchg`."""
    space: Type
    mem_flags: ir.State
    address: Term
    operands: tuple[Term, ...]
    metadata: ir.Metadata
    align: int = 1
    """Of the address, if that is known to be more than the size."""

    @property
    def type(self) -> Type:
        return self.operands[0].type

    @property
    def changes_nothing(self) -> bool:
        """As `or` with 0 does, which is how OpenCL 1.2 reads atomically."""
        neutral = dict.fromkeys(("add", "sub", "or", "xor", "umax"), 0)
        neutral |= dict.fromkeys(("and", "umin"), self.type.mask)
        is_neutral = self.kind in neutral and self.operands[0].value == neutral[self.kind]
        return is_neutral and not self.mem_flags.volatile

    def updated(self, old: Term) -> Term:
        """What it leaves in memory. A swap that fails leaves what was there."""
        if self.kind == "cmpxchg":
            expected, new = self.operands
            return SELECT(old.eq(expected), new, old)
        return UPDATES[self.kind](old, *self.operands)

    def retyped(self, value: Term, t: Type) -> Term:
        return bitcast(value, t, big_endian=self.space.big_endian)


Form = Callable[[Builder, Atomic], Term]
"""Writes one way to do an update, and gives the old value."""


def atomics(form_of: Callable[[Atomic], Form | None]) -> Pass:
    """`form_of` gives None for an update that is to stay as it is."""

    def plan(_: ir.Function, effect: ir.Statement) -> Writer | None:
        if not isinstance(effect, ir.Effect):
            return None
        op, (state, address, *operands) = effect.term.op, effect.term.args
        if op.operation not in (ATOMIC_RMW, ATOMIC_CMP_SWAP) or effect.state.align:
            return None  # Selection refuses a misaligned one by name.
        kind = op.attrs[0] if op.attrs else "cmpxchg"
        (align,) = effect.metadata.get(ALIGN, (1,))
        atomic = Atomic(
            kind, state.type, effect.state, address, tuple(operands), effect.metadata, align
        )
        form = form_of(atomic)
        return (lambda builder: [form(builder, atomic)]) if form else None

    return expanding("atomics", plan)


def natively(builder: Builder, atomic: Atomic) -> Term:
    state = builder.state(atomic.space, atomic.mem_flags, atomic.type)
    if atomic.kind == "cmpxchg":
        term = ATOMIC_CMP_SWAP(state, atomic.address, *atomic.operands)
    else:
        term = ATOMIC_RMW(state, atomic.address, *atomic.operands, atomic.kind)
    return builder.effect(term, atomic.metadata)


def as_load(builder: Builder, atomic: Atomic) -> Term:
    """For an update that `changes_nothing`, and that releases nothing."""
    return builder.load(atomic.space, atomic.address, atomic.type, atomic.mem_flags)


def plainly(builder: Builder, atomic: Atomic) -> Term:
    """For memory that nothing else can see."""
    mem_flags = ir.State(0, volatile=atomic.mem_flags.volatile)
    old = builder.load(atomic.space, atomic.address, atomic.type, mem_flags)
    builder.store(atomic.space, atomic.address, atomic.updated(old), mem_flags)
    return old


def swap_loop(
    builder: Builder, atomic: Atomic, address: Term, word: Type, update: Callable[[Term], Term]
) -> Term:
    """Swap a word for its update until nobody has come between, and give the word as it was."""

    def turn(seen: Term) -> Turn:
        operands = (seen, builder.define(update(seen)))
        found = natively(
            builder, replace(atomic, kind="cmpxchg", address=address, operands=operands)
        )
        return Turn(found.ne(seen), [found], [found])

    # The first guess need not be atomic: the swap fails if it is wrong.
    return builder.loop([builder.load(atomic.space, address, word, ir.State(0))], turn)[0]


def by_adding(builder: Builder, atomic: Atomic) -> Term:
    """A subtraction, where the hardware has only an atomic sum."""
    return natively(builder, replace(atomic, kind="add", operands=(-atomic.operands[0],)))


def in_loop(builder: Builder, atomic: Atomic) -> Term:
    """A byte or a halfword is updated within the aligned word that holds it."""
    t, bits = atomic.type, integer(atomic.type.bits)
    if t.bits >= 32:

        def whole(old: Term) -> Term:
            return atomic.retyped(atomic.updated(atomic.retyped(old, t)), bits)

        old = swap_loop(builder, atomic, atomic.address, bits, whole)
        return builder.define(atomic.retyped(old, t))
    is_first = atomic.align >= 4
    byte = const(0, i32) if is_first else atomic.address.trunc(32) & 3
    shift = builder.define((byte ^ 4 - t.bytes if atomic.space.big_endian else byte) << 3)
    others = builder.define(~(const(bits.mask, i32) << shift))

    def part(word: Term) -> Term:
        return atomic.retyped((word >> shift).trunc(bits), t)

    def update(word: Term) -> Term:
        return word & others | atomic.retyped(atomic.updated(part(word)), bits).zext(i32) << shift

    address = atomic.address if is_first else builder.define(atomic.address & -4)
    return builder.define(part(swap_loop(builder, atomic, address, i32, update)))
