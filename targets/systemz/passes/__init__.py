"""SystemZ's part of the pipeline.

An atomic update of a byte or halfword works on the aligned word around it. The word is rotated to
bring that part to one end, so no mask needs a register, as in the engine's generic loop.
"""

from dataclasses import replace

from egraph_backend.ir import function as ir
from egraph_backend.ir.atomics import UPDATES
from egraph_backend.ir.builder import Builder
from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.integers import ROTL
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32, i64, integer
from egraph_backend.passes.atomics import (
    Atomic,
    Form,
    atomics,
    by_adding,
    in_loop,
    natively,
    swap_loop,
)
from egraph_backend.passes.conditions import SPLIT_CONDITIONS
from egraph_backend.passes.contraction import CONTRACTION
from egraph_backend.passes.library import library_calls
from egraph_backend.passes.protector import STACK_PROTECTOR
from egraph_backend.passes.reciprocals import RECIPROCALS
from egraph_backend.passes.strict import STRICT_FLOATS
from egraph_backend.passes.switches import switches

from ..abi.storage import is_inline
from ..instructions.atomics import INTERLOCKED

_KEEPS = {"min": ("sle", 1), "max": ("sle", -1), "umin": ("ule", 1), "umax": ("ule", -1)}
"""The comparison under which the old value stays, and the order of its operands."""
_ON_TOP = ("add", "sub", "nand", *_KEEPS)


class _Part:
    def __init__(self, builder: Builder, atomic: Atomic) -> None:
        self.builder, self.atomic, self.bits = builder, atomic, atomic.type.bits
        self.shift = builder.define(atomic.address.lo << 3)
        self.back = builder.define(-self.shift)
        self.address = builder.define(atomic.address & -4)
        self.below = (1 << 32 - self.bits) - 1

    def _on_top(self, a: Term) -> Term:
        return self.atomic.retyped(a, integer(self.bits)).anyext(i32) << 32 - self.bits

    def _result(self, word: Term) -> Term:
        part = ROTL(word, self.shift + self.bits).trunc(self.bits)
        return self.builder.define(self.atomic.retyped(part, self.atomic.type))

    def _updated(self, word: Term, a: Term) -> Term:
        """The new word, where the part to update is in the highest bits.

        For the kinds in `_ON_TOP`, `a` has been shifted there too.
        """
        kind, below = self.atomic.kind, self.below
        if kind in ("add", "sub"):
            return UPDATES[kind](word, a)
        if kind == "nand":
            return word & (a | below) ^ ~below
        if kind in _KEEPS:
            condition, order = _KEEPS[kind]
            return SELECT(SETCC(*(word, a)[::order], condition), word, word & below | a)
        old = self.atomic.retyped(word.field(32 - self.bits, self.bits), self.atomic.type)
        return word & below | self._on_top(UPDATES[kind](old, a))

    def update(self) -> Term:
        builder, atomic, (a,) = self.builder, self.atomic, self.atomic.operands
        if atomic.kind in ("and", "or", "xor"):
            top = self._on_top(a) | (self.below if atomic.kind == "and" else 0)
            whole = replace(atomic, address=self.address, operands=(ROTL(top, self.back),))
            return self._result(natively(builder, whole))
        operand = builder.define(self._on_top(a)) if atomic.kind in _ON_TOP else a

        def update(word: Term) -> Term:
            return ROTL(self._updated(ROTL(word, self.shift), operand), self.back)

        return self._result(swap_loop(builder, atomic, self.address, i32, update))

    def swap(self) -> Term:
        """Compare-and-swap of the part. It tries again only if the rest of the word has changed."""
        builder, atomic, bits = self.builder, self.atomic, self.bits
        expected = builder.define(atomic.operands[0].zext(i32))
        # A swap that fails gives what this reads, so the load has the swap's ordering.
        guess = builder.load(atomic.space, self.address, i32, atomic.mem_flags.for_load)
        before = builder.block
        retry, equal, done = ir.Block("%retry"), ir.Block("%equal"), ir.Block("%swapped")
        builder.jump(retry)
        builder.enter(retry)
        old = builder.phi({before: guess})
        turned = builder.define(ROTL(old.result, self.shift + bits))
        found = builder.define(turned.low(bits))
        builder.branch(found.ne(expected), done, equal)
        builder.enter(equal)
        word = turned & -1 << bits | atomic.operands[1].anyext(i32).low(bits)
        operands = (old.result, ROTL(word, self.back - bits))
        seen = natively(builder, replace(atomic, address=self.address, operands=operands))
        old.incoming[equal] = seen
        builder.branch(seen.ne(old.result), retry, done)
        builder.enter(done)
        return builder.define(found.trunc(bits))


def _in_word(builder: Builder, atomic: Atomic) -> Term:
    part = _Part(builder, atomic)
    return part.swap() if atomic.kind == "cmpxchg" else part.update()


def _form_of(atomic: Atomic) -> Form | None:
    bits, kind = atomic.type.bits, atomic.kind
    if bits < 32:
        return _in_word
    if kind == "cmpxchg" or bits > 128 or kind in INTERLOCKED and bits <= 64:
        return None
    return by_adding if kind == "sub" and bits <= 64 else in_loop


PASSES = (
    switches(i64, tables=True),
    STRICT_FLOATS,
    CONTRACTION,
    atomics(_form_of),
    library_calls(is_inline),
    STACK_PROTECTOR,
    SPLIT_CONDITIONS,
    RECIPROCALS,
)
