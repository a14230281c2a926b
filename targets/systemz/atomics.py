"""Atomic updates: one instruction where there is one, else a loop around compare-and-swap.

A byte or halfword is updated within its aligned word, which is turned to bring it to one end.
"""

from collections.abc import Callable
from functools import partial

from egraph_backend.ir import function as ir
from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW, UPDATES
from egraph_backend.ir.core import ADD, SELECT, SETCC
from egraph_backend.ir.integers import ROTL
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i64, i128, integer
from egraph_backend.ir.vectors import bitcast
from egraph_backend.machine.code import Jump, MachineBlock, Phi, Register

from .calls import Calls
from .instructions.atomics import INTERLOCKED
from .instructions.operands import BANKS, S20, memory_type

_KEEPS = {"min": ("sle", 1), "max": ("sle", -1), "umin": ("ule", 1), "umax": ("ule", -1)}
"""The comparison under which the old value stays, and the order of its operands."""
_ON_TOP = ("add", "sub", "nand", *_KEEPS)


def _as(a: Term, t: Type) -> Term:
    return bitcast(a, t, big_endian=True)


class Atomic:
    """One access. What the loop needs from before it is kept as source terms."""

    def __init__(self, code: Calls, manner: ir.State, address: Term, t: Type) -> None:
        self.code, self.manner, self.type = code, manner, t
        self.word = integer(max(t.bits, 32))
        self.is_part = t.bits < 32
        if self.is_part:
            shift = address.lo << 3
            self.shift, self.back = code.keep(shift), code.keep(-shift)
            self.address = code.keep(address & -4)
        elif address.op.operation is ADD and S20.fits(address.args[1].value or 1 << 20, i64):
            self.address = code.keep(address.args[0]) + address.args[1]
        else:
            self.address = code.keep(address)

    def _access(self, operation: Callable[..., Term], *operands: object) -> Term:
        plan = self.code.plan
        old = operation(
            plan.state(memory_type, self.manner), self.code.value(self.address), *operands
        )
        plan.barrier()
        self._register = plan.need(old, BANKS[self.word])
        return old

    def _held(self) -> Term:
        """The result of the last access, with no way back to it."""
        return self.code.plan.given(self._register, self.word)

    def _go(self, block: MachineBlock, *branch: tuple[Term, MachineBlock]) -> None:
        self.code.close()
        for condition, target in branch:
            self.code.plan.branch(condition, target)
        self.code.plan.line(Jump(target=block))
        self.code.start(block)

    def _enter_loop(self) -> Term:
        """Starts the loop, and gives the word as it was last seen."""
        code, bank = self.code, BANKS[self.word]
        # The first guess need not be atomic: the swap fails if it is wrong.
        guess = LOAD(code.plan.state(memory_type, ir.State(0)), code.value(self.address), self.word)
        seen = Register(bank)
        self._phi = Phi((seen,), (code.plan.need(guess, bank),), sources=(code.plan.block,))
        self._loop, self._done = MachineBlock("retry"), MachineBlock("swapped")
        self._go(self._loop)
        code.plan.line(self._phi)
        return code.plan.given(seen, self.word)

    def _leave_loop(self, old: Term, new: Term) -> Term:
        seen = self._access(ATOMIC_CMP_SWAP, old, new)
        self._phi.operands += (self._register,)
        self._phi.sources += (self.code.plan.block,)
        self._go(self._done, (seen.ne(old), self._loop))
        return self._held()

    def _result(self, word: Term) -> Term:
        if self.is_part:
            word = ROTL(word, self.code.value(self.shift) + self.type.bits).trunc(self.type.bits)
        return _as(word, self.type)

    def _on_top(self, a: Term) -> Term:
        return _as(a, integer(self.type.bits)).anyext(i32) << 32 - self.type.bits

    def _update_top(self, kind: str, word: Term, a: Term) -> Term:
        """The update of a part that is highest in `word`. For the kinds in `_ON_TOP`, so is `a`."""
        bits = self.type.bits
        below = (1 << 32 - bits) - 1
        if kind in ("add", "sub"):
            return UPDATES[kind](word, a)
        if kind == "nand":
            return word & (a | below) ^ ~below
        if kind in _KEEPS:
            condition, order = _KEEPS[kind]
            return SELECT(SETCC(*(word, a)[::order], condition), word, word & below | a)
        return word & below | self._on_top(
            UPDATES[kind](_as(word.field(32 - bits, bits), self.type), a)
        )

    def update(self, kind: str, a: Term) -> Term:
        code = self.code
        if self.is_part and kind in ("and", "or", "xor"):
            top = self._on_top(a) | ((1 << 32 - a.width) - 1 if kind == "and" else 0)
            self._access(ATOMIC_RMW, ROTL(top, code.value(self.back)), kind)
            return self._result(self._held())
        if kind in (*INTERLOCKED, "sub") and not self.is_part and self.word is not i128:
            self._access(ATOMIC_RMW, *((-a, "add") if kind == "sub" else (a, kind)))
            return self._held()
        operand = code.keep(self._on_top(a) if self.is_part and kind in _ON_TOP else a)
        old = self._enter_loop()
        if self.is_part:
            turned = self._update_top(kind, ROTL(old, code.value(self.shift)), code.value(operand))
            new = ROTL(turned, code.value(self.back))
        else:
            new = _as(UPDATES[kind](_as(old, self.type), code.value(operand)), self.word)
        return self._result(self._leave_loop(old, new))

    def swap(self, expected: Term, new: Term) -> Term:
        """For a part, only a change to its neighbours is a reason to try again."""
        code, bits = self.code, self.type.bits
        if not self.is_part:
            return self._access(ATOMIC_CMP_SWAP, expected, new)
        expected, new = code.keep(expected.zext(i32)), code.keep(new.anyext(i32))
        old = code.keep(self._enter_loop())
        turned = code.keep(ROTL(code.value(old), code.value(self.shift) + bits))
        found = code.keep(code.value(turned).low(bits))
        self._go(MachineBlock("equal"), (code.value(found).ne(code.value(expected)), self._done))
        word = code.value(turned) & -1 << bits | code.value(new).low(bits)
        self._leave_loop(code.value(old), ROTL(word, code.value(self.back) - bits))
        return code.value(found).trunc(bits)


def lower_atomic(code: Calls, effect: ir.Effect) -> None:
    term = effect.term
    address, *operands = code.value(term).args[1:]
    atomic = Atomic(code, effect.state, address, term.type)
    run = partial(atomic.update, *term.op.attrs) if term.op.attrs else atomic.swap
    code.bind(term, run(*operands))
