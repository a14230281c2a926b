"""Small parts that every target's tables of instructions need."""

from collections.abc import Callable
from functools import cache, partial

from ..ir.atomics import ATOMIC_RMW
from ..ir.function import Slot, State, Symbol
from ..ir.term import Term
from ..ir.types import Type
from .instruction import Bank, Immediate, Instruction, Leaf, Meaning, Operand

operand = cache(Operand)
"""Matching remembers what fits each operand, so equal operands should be one object."""
free = partial(Instruction, count=0, size=0)
"""An instruction that leaves no code, such as a copy of a subregister."""
ZERO = Immediate("zero", lambda bits, _: not bits)
SLOT = Leaf("slot", lambda place: isinstance(place, Slot))


def inline(bank: Bank, meaning: Meaning, syntax: str, *operands: Operand) -> Instruction:
    """One form of an inline operand, such as an addressing mode."""
    return free(bank.name, meaning, operands, bank, syntax=syntax)


def spelled_addend(bits: int, t: Type) -> str:
    """MIR spells the constant after a symbol as `+ 8` or `- 8`."""
    return f"{'-' if t.signed(bits) < 0 else '+'} {abs(t.signed(bits))}"


def addend(fits: Callable[[int, Type], object], name: str = "addend") -> Immediate:
    return Immediate(name, fits, spelled_addend)


def symbols(name: str, model: str | None, is_near: Callable[[Symbol], bool]) -> Leaf:
    """The symbols of one thread-local model, or of none, that no relative address reaches."""
    return Leaf(
        name, lambda x: isinstance(x, Symbol) and x.thread_local == model and not is_near(x)
    )


def sequence(count: int) -> str:
    """The syntax of a REG_SEQUENCE of words."""
    return ", ".join(f"{{{i}}}, %subreg.sub{i}" for i in range(count))


def split_words(count: int, bits: int) -> list[tuple[int, ...]]:
    """For `builds`: a constant as so many words, the lowest first."""
    return [tuple(bits >> 32 * i for i in range(count))]


# Meanings.


def same(a: Term) -> Term:
    return a


def converting(convert: Callable[..., Term], to: Type) -> Callable[[Term], Term]:
    return lambda a: convert(a, to)


def both(first: Callable[..., Term], second: Callable[..., Term]) -> Meaning:
    """For an instruction with two results, such as a sum and its flags."""
    return lambda *operands: (first(*operands), second(*operands))


def updating(kind: str) -> Callable[[Term, Term, Term], Term]:
    """An atomic update, from a state, an address and a value."""
    return lambda state, address, a: ATOMIC_RMW(state, address, a, kind)


# For `accepts`.


def is_plain(mem_flags: State) -> bool:
    return mem_flags.is_plain


def is_plain_and_aligned(mem_flags: State) -> bool:
    return mem_flags.is_plain and mem_flags.align is None


def is_atomic(mem_flags: State) -> bool:
    return bool(mem_flags.ordering)


def is_not_atomic(mem_flags: State) -> bool:
    return not mem_flags.ordering
