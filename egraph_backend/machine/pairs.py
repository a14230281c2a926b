"""Values of two words, for the routines of a support library that take or give one whole.

Their bank exists only during selection. In MIR each of its registers is two ordinary ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from ..ir.core import BUILD_PAIR
from ..ir.types import integer
from .code import Apply, Copy, MachineInstr, Register, Value
from .instruction import Bank, Instruction, Operand
from .tables import free


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairBank(Bank):
    parts: Callable[[Value], list[Register]]


class Pairs:
    def __init__(self, words: Bank) -> None:
        self.words = words
        self.bank = PairBank("pair", integer(2 * words.type.bits), parts=self.parts)
        self._halves: WeakKeyDictionary[Register, list[Register]] = WeakKeyDictionary()

    def parts(self, value: Value) -> list[Register]:
        """The MIR registers for a register of any bank: two for a pair, with the low half first."""
        assert isinstance(value, Register)
        if value.bank is not self.bank:
            return [value]
        return self._halves.setdefault(value, [Register(self.words), Register(self.words)])

    def _join(self, instr: Apply) -> Iterator[MachineInstr]:
        for half, value in zip(self.parts(instr.results[0]), instr.operands, strict=True):
            yield Copy((half,), (value,))

    def _take(self, index: int, instr: Apply) -> Iterator[MachineInstr]:
        yield Copy(instr.results, (self.parts(instr.operands[0])[index],))

    def instructions(self) -> Iterator[Instruction]:
        """The instructions that make a pair and take it apart. They are only copies."""
        bits = self.words.type.bits
        word, pair = Operand(self.words.type, self.words), Operand(self.bank.type, self.bank)
        yield free(
            "PAIR", BUILD_PAIR, [word, word], self.bank,
            expand=self._join, builds=lambda c: [(c, c >> bits)],
        )  # fmt: skip
        yield free("PAIR_LOW", lambda a: a.lo, [pair], self.words, expand=partial(self._take, 0))
        yield free("PAIR_HIGH", lambda a: a.hi, [pair], self.words, expand=partial(self._take, 1))
