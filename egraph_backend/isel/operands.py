"""From where an instruction can take its operands, and at what cost.

That depends only on the `OperandClass` of each operand, so it is worked out once for all blocks.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product, repeat
from numbers import Real
from typing import Any, NamedTuple

from ..errors import UsageError
from ..ir.types import Type
from ..machine.costs import CostModel
from ..machine.instruction import Bank, Immediate, Instruction, Kind, Leaf, Operand
from .matching import Form, Matcher, Shape

_REMEMBERED = 1 << 16


@dataclass(frozen=True, eq=False)
class OperandClass:
    """All that an operand asks of a class. Equal ones are one object."""

    type: Type
    is_divergent: bool
    direct: frozenset[Kind]
    """The immediates and leaves that can name it."""

    def fits(self, bank: Bank) -> bool:
        return bank.takes(self.type) and not (bank.uniform and self.is_divergent)


class OperandForm(NamedTuple):
    cost: float
    kinds: tuple[Kind, ...]
    banks: tuple[tuple[int, Bank], ...]
    """The operands that are in banks, by position."""
    inline: tuple[tuple[int, Bank], ...]
    """Those of them that are written into the instruction, as an address is."""


Move = tuple[Instruction, list[OperandForm]]
Build = tuple[Instruction, list[tuple[int, Type]], list[OperandForm]]
"""With the constants that are its operands."""


class OperandTable:
    def __init__(self, matcher: Matcher, cost: CostModel) -> None:
        self.matcher, self.cost = matcher, cost
        self._immediates: dict[Type, set[Immediate]] = defaultdict(set)
        self._leaves: dict[Type, set[Leaf]] = defaultdict(set)
        for operand in {operand for each in matcher.rank for operand in each.operands}:
            for kind in operand.kinds:
                if isinstance(kind, Immediate):
                    self._immediates[operand.type].add(kind)
                elif isinstance(kind, Leaf):
                    self._leaves[operand.type].add(kind)
        self.has_lanes = any(bank.uniform for each in matcher.rank for bank in each.banks)
        """Whether it matters if a value differs between lanes."""
        self._intern = cache(OperandClass)
        self._options, self._way = cache(_options), cache(self._priced)
        self.constant = lru_cache(_REMEMBERED)(self._constant)
        self.ways = lru_cache(_REMEMBERED)(self._ways)
        self.forms = lru_cache(_REMEMBERED)(self._forms)
        self.moves = cache(self._moves)
        self.enters = cache(self._enters)
        self.recipes = lru_cache(_REMEMBERED)(self._recipes)

    def _constant(self, t: Type, bits: int) -> OperandClass:
        kinds = [kind for kind in self._immediates[t] if kind.fits(bits, t)]
        return self._intern(t, False, frozenset(kinds))

    def value(self, t: Type, is_divergent: bool, data: Any) -> OperandClass:
        """`data` is that of a leaf, or None."""
        kinds = () if data is None else [kind for kind in self._leaves[t] if kind.accepts(data)]
        return self._intern(t, is_divergent, frozenset(kinds))

    def _price(self, instruction: Instruction, kinds: list[Kind]) -> float:
        cost = self.cost(instruction, kinds)
        if not (isinstance(cost, Real) and cost >= 0):
            raise UsageError(
                f"the cost model gives {cost!r} for {instruction.opcode};"
                " a cost must be a number of 0 or more"
            )
        return cost

    def _ways(
        self, instruction: Instruction, classes: tuple[OperandClass, ...]
    ) -> list[OperandForm]:
        is_limited = repeat(instruction.legal is not None)
        options = map(self._options, instruction.operands, classes, is_limited)
        return [way for kinds in product(*options) if (way := self._way(instruction, kinds))]

    def _priced(self, instruction: Instruction, kinds: tuple[Kind, ...]) -> OperandForm | None:
        if instruction.legal and not instruction.legal(list(kinds)):
            return None
        banks = tuple([(i, kind) for i, kind in enumerate(kinds) if isinstance(kind, Bank)])
        inline = tuple([(i, bank) for i, bank in banks if bank.inline])
        return OperandForm(self._price(instruction, list(kinds)), kinds, banks, inline)

    def _forms(
        self, shape: Shape, slots: tuple[OperandClass, ...]
    ) -> list[tuple[Form, list[OperandForm]]]:
        found = (
            (form, self.ways(form.instruction, tuple([slots[s] for s in form.slots])))
            for form in shape.forms
        )
        return [(form, ways) for form, ways in found if ways]

    def _moves(self, bank: Bank, operand_class: OperandClass) -> list[Move]:
        t, moves = operand_class.type, self.matcher.moves.get(bank, ())
        found = (
            (move, self.ways(move, (operand_class,)))
            for move in moves
            if t is (own := move.operands[0].type) or bank.is_register and t.bits <= own.bits
        )
        return [(move, ways) for move, ways in found if ways]

    def _enters(self, operand_class: OperandClass, source: Bank, bank: Bank) -> bool:
        """Whether `source` holds values, or is reached by a move from elsewhere than `bank`."""
        ways = (way for _, ways in self.moves(source, operand_class) for way in ways)
        return not source.inline or bool(source.holds) or any(w.kinds != (bank,) for w in ways)

    def _recipes(self, bank: Bank, t: Type, bits: int) -> tuple[list[Move], list[Build]]:
        """Ways to load a constant. Drop any that cannot beat the cheapest without a register."""
        operand_class = self.constant(t, bits)

        def adds(source: Bank) -> bool:
            return self.enters(operand_class, source, bank) or bool(
                self.matcher.builds(source, t, bits)
            )

        moves = [
            (move, [way for way in ways if not way.banks or adds(way.banks[0][1])])
            for move, ways in self.moves(bank, operand_class)
        ]
        builds = []
        for instruction, values in self.matcher.builds(bank, t, bits):
            parts = [(v, o.type) for v, o in zip(values, instruction.operands, strict=True)]
            classes = tuple([self.constant(own, value) for value, own in parts])
            builds.append((instruction, parts, self.ways(instruction, classes)))
        every = [way for _, ways in moves for way in ways]
        every += [way for _, _, ways in builds for way in ways]
        least = min((way.cost for way in every if not way.banks), default=math.inf)

        def useful(ways: list[OperandForm]) -> list[OperandForm]:
            return [way for way in ways if way.cost < least or way.cost == least and not way.banks]

        return (
            [(move, kept) for move, ways in moves if (kept := useful(ways))],
            [(each, parts, kept) for each, parts, ways in builds if (kept := useful(ways))],
        )


def _options(operand: Operand, operand_class: OperandClass, is_limited: bool) -> Sequence[Kind]:
    """Prefer an immediate. Also offer registers if the instruction restricts its combinations."""
    direct = [
        k for k in operand.kinds if k in operand_class.direct and operand_class.type is operand.type
    ]
    is_free = any(isinstance(kind, Immediate) and not kind.size for kind in direct)
    if is_free or direct and not is_limited:
        return direct
    return direct + [k for k in operand.kinds if isinstance(k, Bank) and operand_class.fits(k)]
