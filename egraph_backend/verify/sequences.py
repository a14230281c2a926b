"""Reads a sequence of machine instructions back into terms.

A line is MIR text. It has the meaning of the form that would be written so: a plain instruction of
the target, or one of its `Target.steps`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..ir.core import BUILD_PAIR
from ..ir.function import State
from ..ir.term import Term, const
from ..ir.types import Type, i1, integer
from ..machine.code import Apply, Copy, Literal, MachineInstr, Physical, Pseudo, Register, Value
from ..machine.instruction import BRANCH, EFFECT, Bank, Immediate, Instruction, Operand
from ..machine.pairs import PairBank

_OPERAND = re.compile(r"\{(\d+)\}(\.\w+)?")
_UNDEFINED = "{undef}"
Field = str | tuple[Value, str]
"""An operand of MIR: plain text, or a value with any subregister after it."""


class Unread(Exception):
    """A line is none of the target's forms."""


class Held(NamedTuple):
    """What a register holds, as the bank of the form that wrote it understands its bits."""

    value: Term
    bank: Bank


Written = list[tuple[object, Held | None]]
"""What a line writes, and with None what it clobbers."""


def _texts(syntax: str) -> list[str]:
    parts = (part.strip() for part in syntax.partition("::")[0].split(","))
    return [p for p in parts if p and not p.startswith("implicit") and p != "{target}"]


def _flag(operand: Operand) -> Bank | None:
    banks = (kind for kind in operand.kinds if isinstance(kind, Bank))
    return next((bank for bank in banks if bank.fixed or bank is EFFECT), None)


def _syntax(form: Instruction) -> list[str]:
    listed = ", ".join(f"{{{i}}}" for i, each in enumerate(form.operands) if not _flag(each))
    return _texts(listed if form.syntax is None else form.syntax)


def _is_explicit(bank: Bank) -> bool:
    return not bank.fixed and bank not in (EFFECT, BRANCH)


def _key(value: Value) -> object:
    if isinstance(value, Physical):
        return value.name
    if isinstance(value, State):
        return EFFECT
    if not isinstance(value, Register):
        raise Unread
    return value if _is_explicit(value.bank) else value.bank.fixed or value.bank


def _size(form: Instruction) -> int:
    return sum(t.type.bits for t in (*form.meanings, *form.parameters) if not t.type.is_memory)


def by_opcode(forms: Iterable[Instruction]) -> Mapping[object, Sequence[Instruction]]:
    """An inline form is found by its bank. That on the widest values says most, and comes first."""
    found: dict[object, list[Instruction]] = defaultdict(list)
    for form in sorted(forms, key=_size, reverse=True):
        found[form.banks[0] if form.is_inline else form.opcode].append(form)
    return found


class Reader:
    def __init__(
        self, forms: Mapping[object, Sequence[Instruction]], *, is_big_endian: bool
    ) -> None:
        self._forms, self._is_big_endian = forms, is_big_endian
        self._held: dict[object, Held] = {}
        self._undefined: set[Value] = set()
        self._constants: dict[int, Term] = {}
        """By the `id` of a `Literal`, what it stands for."""

    # Registers.

    def give(self, operand: Value, value: Term) -> None:
        """Before the first line."""
        if isinstance(operand, Literal):
            self._constants[id(operand)] = value
        elif isinstance(operand, Register) and isinstance(operand.bank, PairBank):
            for half, part in zip(operand.bank.parts(operand), (value.lo, value.hi), strict=True):
                self.give(half, part)
        else:
            self._held[_key(operand)] = Held(value, getattr(operand, "bank", EFFECT))

    def compared(self, result: Value, meaning: Term) -> tuple[Term, Term]:
        """After the last line: what a result should hold, and what it does."""
        assert isinstance(result, Register)
        bank = result.bank
        if isinstance(bank, PairBank):
            halves = (self._read(half, half.bank, half.bank.type) for half in bank.parts(result))
            return meaning, BUILD_PAIR(*halves)
        if (held := self._held.get(_key(result))) and bank.type is i1 and held.bank.type is not i1:
            # A condition fills its register, so all bits count.
            wanted = self._copied(Held(meaning, bank), held.bank, held.bank.type)
            return wanted, self._as(held.value, wanted.type)
        return meaning, self._read(result, bank, meaning.type)

    def _as(self, value: Term, t: Type) -> Term:
        """The low bits of a register. Those above the value that it holds are arbitrary."""
        if value.type is t:
            return value
        if t.is_memory:
            raise Unread
        if self._is_big_endian and value.type.lanes != t.lanes:
            return self._viewed(value, t)
        bits = value.bitcast(integer(value.type.bits))
        return (bits.trunc(t.bits) if t.bits < bits.width else bits.anyext(t.bits)).bitcast(t)

    def _viewed(self, value: Term, t: Type) -> Term:
        """Only a form of `COPY` says in which order the lanes lie in a register."""
        for form in self._copies():
            if (form.operands[0].type, form.meanings[0].type) == (value.type, t):
                return form(value)
        raise Unread

    def _copies(self) -> Iterator[Instruction]:
        return (form for form in self._forms.get("COPY", ()) if _syntax(form) == ["{0}"])

    def _copied(self, held: Held, bank: Bank, t: Type) -> Term:
        """A bank of conditions may share its class with others, but its values mean otherwise."""
        if (held.bank.type is i1) == (bank.type is i1):
            return self._as(held.value, t)
        for form in self._copies():
            if held.bank in form.operands[0].kinds and form.banks[0].type.bits == bank.type.bits:
                return self._as(form(held.value), t)
        raise Unread

    def _read(self, register: Value, bank: Bank, t: Type) -> Term:
        if (held := self._held.get(_key(register))) is None:
            raise Unread
        return self._copied(held, bank, t)

    # Operands.

    def _constant(self, kind: Immediate, t: Type, field: Field) -> Term:
        if isinstance(field, str) and re.fullmatch(r"-?\d+", field):
            bits, value, text = int(field) & t.mask, None, field
        elif isinstance(field, tuple) and isinstance(literal := field[0], Literal):
            bits, value = literal.bits, self._constants.get(id(literal))
            text = str(literal.kind.encode(bits, t))
        else:
            raise Unread
        if not kind.fits(bits, t) or str(kind.encode(bits, t)) != text:
            raise Unread
        if value is not None and value.type is not t:
            raise Unread
        return const(bits, t) if value is None else value

    def _register(self, kind: Bank, t: Type, field: Field) -> Term:
        if not isinstance(field, tuple) or not isinstance(register := field[0], Register):
            raise Unread
        if field[1]:
            self._write(self._line("COPY", [field], [register := Register(kind)]))
        if register.bank.name != kind.name:
            raise Unread
        return self._read(register, kind, t)

    def _operand(self, operand: Operand, fields: list[Field]) -> Term:
        """Take the fields of one operand from the front."""
        for kind in operand.kinds if fields else ():
            with suppress(Unread):
                if isinstance(kind, Immediate):
                    value = self._constant(kind, operand.type, fields[0])
                elif isinstance(kind, Bank):
                    value = self._register(kind, operand.type, fields[0])
                else:
                    continue
                del fields[0]
                return value
            for form in self._forms.get(kind, ()):
                with suppress(Unread):
                    (value,) = self._results(form, rest := list(fields))
                    value, fields[:] = self._as(value, operand.type), rest
                    return value
        raise Unread

    # Lines.

    def _results(self, form: Instruction, fields: list[Field]) -> tuple[Term, ...]:
        flags = {i: bank for i, each in enumerate(form.operands) if (bank := _flag(each))}
        values = {i: self._read(Register(b), b, form.operands[i].type) for i, b in flags.items()}
        for text in _syntax(form):
            if found := _OPERAND.fullmatch(text):
                first, index = fields[0] if fields else "", int(found[1])
                if found[2]:  # The form is a copy of this subregister.
                    if not isinstance(first, tuple) or first[1] != found[2]:
                        raise Unread
                    fields[0] = first[0], ""
                elif form.opcode == "COPY" and isinstance(first, tuple) and first[1]:
                    raise Unread
                value = self._operand(form.operands[index], fields)
                if values.setdefault(index, value) is not value:
                    raise Unread
            elif not fields or fields.pop(0) != text:
                raise Unread
        if len(values) < len(form.operands):
            raise Unread
        return _made(form, [values[i] for i in range(len(values))])

    def _written(self, form: Instruction, values: Sequence[Term], to: Sequence[Value]) -> Written:
        free = iter(to)
        keys = [next(free) if _is_explicit(b) else _key(Register(b)) for b in form.banks]
        lost = [(bank.fixed, None) for bank in form.clobbers]
        return [*zip(keys, map(Held, values, form.banks), strict=True), *lost]

    def _line(self, opcode: str, fields: Sequence[Field], results: Sequence[Register]) -> Written:
        def banks(form: Instruction) -> list[Bank]:
            return [bank for bank in form.banks if _is_explicit(bank)]

        wanted = [result.bank for result in results]
        for form in sorted(self._forms.get(opcode, ()), key=lambda form: banks(form) != wanted):
            if [bank.name for bank in banks(form)] == [bank.name for bank in wanted]:
                with suppress(Unread):
                    values = self._results(form, rest := list(fields))
                    if not rest:
                        return self._written(form, values, results)
        raise Unread

    def _fields(self, texts: Iterable[str], operands: Sequence[Value]) -> list[Field]:
        def field(text: str) -> Field:
            if not (found := _OPERAND.fullmatch(text)):
                return text
            value = operands[int(found[1])]
            return _UNDEFINED if value in self._undefined else (value, found[2] or "")

        return list(map(field, texts))

    def _applied(self, instr: Apply, results: Sequence[Register]) -> Written:
        """A plain instruction that no other form describes has its own meaning."""
        form = instr.instruction
        with suppress(Unread):
            return self._line(form.opcode, self._fields(_syntax(form), instr.operands), results)
        if form.expand:
            raise Unread  # Its meaning is what is to be proved.
        values = [
            self._read(Register(flag), flag, operand.type)
            if (flag := _flag(operand))
            else self._operand(operand, [(value, "")])
            for operand, value in zip(form.operands, instr.operands, strict=True)
        ]
        return self._written(form, _made(form, values), results)

    def run(self, instr: MachineInstr) -> None:
        results = [r for r in instr.results if isinstance(r, Register) and _is_explicit(r.bank)]
        if isinstance(instr, Apply):
            self._write(self._applied(instr, results))
        elif (origin := _origin(instr)) is not None:
            self._write([(_key(instr.results[0]), self._held.get(origin))])
        elif not isinstance(instr, Pseudo):
            raise Unread
        elif instr.opcode == "IMPLICIT_DEF":
            self._undefined.update(results)
        else:
            fields = self._fields(_texts(instr.syntax), instr.operands)
            self._write(self._line(instr.opcode, fields, results))

    def _write(self, written: Written) -> None:
        for key, held in written:
            self._held.pop(key, None)
            if held is not None:
                self._held[key] = held


def _made(form: Instruction, operands: Sequence[Term]) -> tuple[Term, ...]:
    made = form.meaning(*operands)
    return made if isinstance(made, tuple) else (made,)


def _origin(instr: MachineInstr) -> object:
    """The key of the register that a line copies whole, if that is all that it does."""
    is_copy = isinstance(instr, Pseudo) and instr.opcode == "COPY"
    if isinstance(instr, Pseudo) and is_copy and instr.syntax.startswith("$"):
        return instr.syntax
    if isinstance(instr, Copy) or isinstance(instr, Pseudo) and is_copy and instr.syntax == "{0}":
        return _key(instr.operands[0])
    return None
