"""What LLVM's instructions give: bits, poison and undefined behaviour.

The bits come from the meanings of our operations. An integer operation that is open there is poison
here, or undefined if it divides.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...errors import Unsupported
from ...ir import core, floats, ieee, integers, promises, vectors
from ...ir.function import Undefined
from ...ir.operation import Operator
from ...ir.term import Term, postorder
from ...ir.types import Type
from ...smt.circuit import Circuit
from ...smt.expand import Expander
from ...smt.gates import Gate
from ..effects import Effects
from ..spoiling import MOVES, STEERED

_ON_BITS = (floats.FNEG, floats.FABS, floats.FCOPYSIGN, floats.IS_FPCLASS)
_DIVISIONS = (integers.UDIV, integers.SDIV, integers.UREM, integers.SREM)
FLOAT_FLAGS = frozenset(("nnan", "ninf", "nsz"))


class Datum(NamedTuple):
    bits: Gate
    poison: Gate
    """A mask, in which each lane is all ones or all zeros."""
    number: Gate
    """The same bits, but one fixed NaN for any that arithmetic made. It keeps circuits alike."""


class Meanings:
    """Of one function of a pair."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.expander = circuit, Expander(circuit)
        self.values: dict[Term, Datum] = {}
        self.reached = circuit.true
        """Whether the current block runs."""
        self.faults: list[tuple[str, Gate]] = []
        """Each way to have undefined behaviour."""

    def forbid(self, what: str, bit: Gate) -> None:
        self.faults.append((what, self.circuit.all([self.reached, bit])))

    def choice(self, default: Gate) -> Gate:
        """Any value, as the function likes."""
        made = self.circuit.var("choice", default.width)
        self.expander.choices[made] = default
        return made

    def exact(self, bits: Gate) -> Datum:
        return Datum(bits, self.circuit.const(0, bits.width), bits)

    def lanes(self, datum: Datum, t: Type) -> list[Datum]:
        starts = range(0, t.bits, t.width)
        return [Datum(*(self.circuit.slice(x, at, t.width) for x in datum)) for at in starts]

    def joined(self, lanes: Iterable[Datum]) -> Datum:
        return Datum(*map(self.circuit.concat, zip(*lanes, strict=True)))

    def is_poison(self, datum: Datum) -> Gate:
        """In any lane."""
        return self.circuit.invert(self.circuit.equals(datum.poison, 0))

    def spoiled(self, datum: Datum, bit: Gate) -> Datum:
        c = self.circuit
        return datum._replace(poison=c.gate("or", datum.poison, c.fill(bit, datum.bits.width)))

    def by_lanes(self, bits: Gate, mask: Gate, t: Type) -> Datum:
        """A lane is poison if any of its bits is."""
        lanes = self.lanes(Datum(bits, mask, bits), t)
        return self.joined(self.spoiled(lane, self.is_poison(lane)) for lane in lanes)

    def holds(self, test: Term, given: Iterable[tuple[Term, Gate]]) -> Gate:
        bit: Gate = self.expander.term(test, dict(given), policy="default")
        return bit

    def value(self, root: Term, flags: frozenset[str] = frozenset()) -> Datum:
        """The flags are those of the instruction that the term stands for."""
        for term in postorder([root], stop=self.values):
            if term.args:
                own = flags if term is root else flags & FLOAT_FLAGS
                self.values[term] = self._apply(term.op, [self.values[a] for a in term.args], own)
            else:
                self.values[term] = self._constant(term)
        return self.values[root]

    def _constant(self, term: Term) -> Datum:
        is_poison = isinstance(term.data, Undefined) and term.data.poison
        if term.value is None and not is_poison:
            raise Unsupported(f"the operand `{term.data}`")
        bits = self.circuit.const(term.value or 0, term.type.bits)
        return self.spoiled(self.exact(bits), self.circuit.const(is_poison, 1))

    def _apply(self, op: Operator, args: Sequence[Datum], flags: frozenset[str]) -> Datum:
        if op.lanes:
            columns = zip(*map(self.lanes, args, op.operands), strict=True)
            return self.joined(self._apply(op.scalar, column, flags) for column in columns)
        if op.operation in MOVES or op.operation in STEERED:
            result = self._moved(op, args)
        else:
            args = [self._flagged(a, t, flags) for a, t in zip(args, op.operands, strict=True)]
            result = self._computed(op, args, flags - FLOAT_FLAGS)
        return self._flagged(result, op.type, flags)

    def _moved(self, op: Operator, args: Sequence[Datum]) -> Datum:
        at, values = STEERED.get(op.operation), [a.bits for a in args]
        masks = [a.bits if i == at else a.poison for i, a in enumerate(args)]
        bits = self.expander.apply(op, values, policy="default")
        # A lane that is left open, as by an index past the end, is poison.
        result = self.by_lanes(bits, self.expander.apply(op, masks, policy="ones"), op.type)
        if at is None:
            return result
        if op.operation is vectors.VSELECT:
            tests = map(self.is_poison, self.lanes(args[at], op.operands[at]))
            return self.joined(map(self.spoiled, self.lanes(result, op.type), tests))
        return self.spoiled(result, self.is_poison(args[at]))

    def _computed(self, op: Operator, args: Sequence[Datum], flags: frozenset[str]) -> Datum:
        c, is_arithmetic = self.circuit, op.operation not in _ON_BITS
        values = [a.number if is_arithmetic else a.bits for a in args]
        result = self.exact(self.expander.apply(op, values, policy="default"))
        given, ways = list(zip(op.parameters, values, strict=True)), map(self.is_poison, args)
        whole = op(*op.parameters)
        broken = (c.invert(self.holds(promises.condition(f, whole), given)) for f in sorted(flags))
        poisons = [*ways, *broken]
        if op.operation in _DIVISIONS:
            self._divide(op, args)
        elif op.is_open and op.type.is_float:
            result = self._with_any_nan(op, args, result)
        elif op.is_open:
            if op.meaning is None or op.meaning.op.operation is not core.UNSPECIFIED:
                raise Unsupported(f"the poison of `{op.operation}`")
            poisons.append(self.holds(op.meaning.args[0], given))
        return self.spoiled(result, c.any(poisons))

    def _divide(self, op: Operator, args: Sequence[Datum]) -> None:
        """Poison may be any number, and so the one that overflows."""
        c, (a, b), effects = self.circuit, args, Effects(self.expander)
        worst = c.gate("ite", self.is_poison(a), c.const(op.type.sign_bit, op.type.bits), a.bits)
        effects.add(op, [worst, b.bits], c.true)
        self.forbid("divides by 0 or by poison, or overflows", c.any(effects.traps))
        self.forbid("divides by poison", self.is_poison(b))

    def _with_any_nan(self, op: Operator, args: Sequence[Datum], fixed: Datum) -> Datum:
        """A NaN has any sign and payload. It is quiet, unless an operand was a signalling one."""
        c, t, (x,) = self.circuit, op.type, floats.FNEG.at((op.type,)).parameters
        number = fixed.bits
        if op.operation in (floats.FMINNUM, floats.FMAXNUM, floats.FMULADD):  # Open in more ways.
            self.expander.forget()
            number = self.expander.apply(op, [a.bits for a in args])
        nan = self.choice(c.const(0, t.bits))
        quiet, loud = (c.gate("or", nan, c.const(f(t), t.bits)) for f in _NAN_MASKS)
        tests = zip(op.parameters, args, strict=True)
        given = ((p, a.bits) for p, a in tests if p.type.is_float)
        signals = c.any(self.holds(floats.is_signalling(p), [(p, bits)]) for p, bits in given)
        may_signal = c.all([signals, self.holds(floats.is_nan(x), [(x, loud)])])
        is_nan = self.holds(floats.is_nan(x), [(x, number)])
        bits = c.gate("ite", is_nan, c.gate("ite", may_signal, loud, quiet), number)
        return Datum(bits, fixed.poison, number)

    def _flagged(self, datum: Datum, t: Type, flags: frozenset[str]) -> Datum:
        """An operand or a result under `nnan`, `ninf` and `nsz`."""
        if t.lanes and flags:
            return self.joined(self._flagged(x, t.element, flags) for x in self.lanes(datum, t))
        if not t.is_float:
            return datum
        c, size = self.circuit, self.circuit.slice(datum.number, 0, t.bits - 1)
        infinity = c.const(ieee.infinity(t), size.width)
        tests = {"nnan": c.gate("ult", infinity, size), "ninf": c.gate("eq", infinity, size)}
        datum = self.spoiled(datum, c.any(bit for flag, bit in tests.items() if flag in flags))
        if "nsz" not in flags:
            return datum
        zero, is_zero = c.concat([size, self.choice(c.sign(datum.number))]), c.equals(size, 0)
        bits, number = (c.gate("ite", is_zero, zero, x) for x in (datum.bits, datum.number))
        return Datum(bits, datum.poison, number)


_NAN_MASKS = (ieee.quiet_nan, ieee.infinity)
