"""The obligation of an instruction with `expand=`: its sequence does what its meaning says.

Each line of the sequence is MIR text. It is read back as the plain instruction of the target that
would be written so, and has that one's meaning. Of a call to a support routine, only the name
is held to the meaning. A sequence with any other line has no obligation.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ..ir.function import State
from ..ir.term import Term, const
from ..ir.types import Type, integer
from ..machine.code import Apply, Copy, MachineInstr, Pseudo, Register, Value
from ..machine.instruction import BRANCH, EFFECT, Bank, Immediate, Instruction, Operand
from ..machine.target import Target
from ..rewrite import Refine, Rule
from .routines import meaning_of

_OPERAND = re.compile(r"\{(\d+)\}(\.\w+)?")
Field = str | tuple[Value, str]
"""An operand of MIR: plain text, or a value with any subregister after it."""


class _Unread(Exception):
    """A line is not one of the target's plain instructions."""


def _texts(syntax: str) -> list[str]:
    parts = (part.strip() for part in syntax.partition("::")[0].split(","))
    return [part for part in parts if part and not part.startswith("implicit")]


def _flag(operand: Operand) -> Bank | None:
    banks = (kind for kind in operand.kinds if isinstance(kind, Bank))
    return next((bank for bank in banks if bank.fixed or bank is EFFECT), None)


def _is_like(a: Bank, b: Bank) -> bool:
    """A bank of conditions may share its class with one of bytes, but its values mean otherwise."""
    return (a.name, a.type) == (b.name, b.type)


def _key(register: Value) -> object:
    if not isinstance(register, Register):
        raise _Unread
    return EFFECT if register.bank is EFFECT else register.bank.fixed or register


class _Reader:
    def __init__(self, forms: dict[object, list[Instruction]], *, is_big_endian: bool) -> None:
        self._forms, self._is_big_endian = forms, is_big_endian
        self.held: dict[object, Term] = {}

    def _as(self, value: Term, t: Type) -> Term:
        """The low bits of a register. Those above the value that it holds are arbitrary."""
        if value.type is t:
            return value
        if self._is_big_endian and value.type.lanes != t.lanes:
            raise _Unread  # No table says in which order the lanes lie in a register.
        bits = value.bitcast(integer(value.type.bits))
        return (bits.trunc(t.bits) if t.bits < bits.width else bits.anyext(t.bits)).bitcast(t)

    def read(self, register: Value, t: Type) -> Term:
        if (value := self.held.get(_key(register))) is None:
            raise _Unread
        return self._as(value, t)

    def _operand(self, operand: Operand, fields: list[Field]) -> Term:
        """Take the fields of one operand from the front."""
        for kind in operand.kinds if fields else ():
            first = fields[0]
            if isinstance(kind, Immediate) and isinstance(first, str):
                with suppress(ValueError):
                    bits = int(first) & operand.type.mask
                    if (
                        kind.fits(bits, operand.type)
                        and str(kind.encode(bits, operand.type)) == first
                    ):
                        del fields[0]
                        return const(bits, operand.type)
            elif isinstance(kind, Bank) and kind.inline:
                for form in self._forms[kind]:
                    with suppress(_Unread):
                        (value,) = self._results(form, rest := list(fields))
                        fields[:] = rest
                        return self._as(value, operand.type)
            elif isinstance(kind, Bank) and isinstance(first, tuple):
                register, part = first
                if part:
                    self.write(self._line("COPY", [first], [copy := Register(kind)]))
                    del fields[0]
                    return self.read(copy, operand.type)
                if isinstance(register, Register) and _is_like(register.bank, kind):
                    del fields[0]
                    return self.read(register, operand.type)
        raise _Unread

    def _results(self, form: Instruction, fields: list[Field]) -> tuple[Term, ...]:
        flags = {i: bank for i, each in enumerate(form.operands) if (bank := _flag(each))}
        values = {i: self.read(Register(bank), form.operands[i].type) for i, bank in flags.items()}
        listed = ", ".join(f"{{{i}}}" for i in range(len(form.operands)) if i not in flags)
        for text in _texts(listed if form.syntax is None else form.syntax):
            if found := _OPERAND.fullmatch(text):
                first, index = fields[0] if fields else "", int(found[1])
                if found[2]:  # The form is a copy of this subregister.
                    if not isinstance(first, tuple) or first[1] != found[2]:
                        raise _Unread
                    fields[0] = first[0], ""
                elif form.opcode == "COPY" and isinstance(first, tuple) and first[1]:
                    raise _Unread
                value = self._operand(form.operands[index], fields)
                if values.setdefault(index, value) is not value:
                    raise _Unread
            elif not fields or fields.pop(0) != text:
                raise _Unread
        if len(values) < len(form.operands):
            raise _Unread
        made = form.meaning(*(values[i] for i in range(len(values))))
        return made if isinstance(made, tuple) else (made,)

    def _line(
        self, opcode: str, fields: Sequence[Field], results: Sequence[Value]
    ) -> list[tuple[object, Term | None]]:
        """What a line writes, and with None what it clobbers."""
        explicit = [r for r in results if isinstance(r, Register) and r.bank.is_register]
        for form in self._forms[opcode]:
            own = [bank for bank in form.banks if bank.is_register and bank is not EFFECT]
            if len(own) != len(explicit) or not all(map(_is_like, own, (r.bank for r in explicit))):
                continue
            with suppress(_Unread):
                values = self._results(form, rest := list(fields))
                if not rest:
                    free = iter(explicit)
                    keys = [next(free) if b in own else _key(Register(b)) for b in form.banks]
                    lost = [(bank.fixed, None) for bank in form.clobbers]
                    return [*zip(keys, values, strict=True), *lost]
        raise _Unread

    def run(self, instr: MachineInstr) -> None:
        written: list[tuple[object, Term | None]]
        if isinstance(instr, Copy) or isinstance(instr, Pseudo) and _is_copy(instr):
            written = [(_key(instr.results[0]), self.held.get(_key(instr.operands[0])))]
        elif isinstance(instr, Pseudo) and not instr.target:
            matches = ((text, _OPERAND.fullmatch(text)) for text in _texts(instr.syntax))
            fields = [(instr.operands[int(m[1])], m[2] or "") if m else x for x, m in matches]
            written = self._line(instr.opcode, fields, instr.results)
        else:
            raise _Unread
        self.write(written)

    def write(self, written: Sequence[tuple[object, Term | None]]) -> None:
        for key, value in written:
            self.held.pop(key, None)
            if value is not None:
                self.held[key] = value


def _is_copy(instr: Pseudo) -> bool:
    return instr.opcode == "COPY" and instr.syntax == "{0}"


def _lines(instruction: Instruction) -> tuple[Apply, list[MachineInstr]]:
    """A use with each operand in a register, and its sequence."""
    operands: list[Value] = []
    for operand in instruction.operands:
        banks = [k for k in operand.kinds if isinstance(k, Bank) and not k.inline]
        if not banks:
            raise _Unread
        operands.append(State(0) if banks[0] is EFFECT else Register(banks[0]))
    use = Apply(tuple(map(Register, instruction.banks)), tuple(operands), instruction=instruction)
    assert instruction.expand
    return use, list(instruction.expand(use))


def _routine(lines: Sequence[MachineInstr]) -> Callable[..., Term] | None:
    """The meaning of the routine, if the sequence calls one."""
    texts = (instr.syntax for instr in lines if isinstance(instr, Pseudo))
    names = [name for text in texts for name in re.findall(r"&(\w+)", text)]
    return meaning_of(names[0]) if len(names) == 1 else None


def _calls(instruction: Instruction, routine: Callable[..., Term]) -> Callable[[], Refine]:
    return lambda: Refine(instruction.meanings[0], routine(*instruction.parameters))


def _claims(use: Apply, lines: Sequence[MachineInstr], reader: _Reader) -> list[Refine]:
    instruction, results = use.instruction, use.results
    for operand, parameter in zip(use.operands, instruction.parameters, strict=True):
        reader.held[EFFECT if isinstance(operand, State) else _key(operand)] = parameter
    for instr in lines:
        reader.run(instr)
    guards = [p.is_plain() for p in instruction.parameters if p.type.is_memory]
    claims = []
    for register, meaning in zip(results, instruction.meanings, strict=True):
        sides = [meaning, reader.read(register, meaning.type)]
        if not meaning.args:  # A pattern must be an operation.
            sides = [~side.bitcast(integer(side.type.bits)) for side in sides]
        claims.append(Refine(sides[0], sides[1], when=guards))
    return claims


def _size(form: Instruction) -> int:
    """Of the forms of one opcode, that on the widest values says most."""
    return sum(t.type.bits for t in (*form.meanings, *form.parameters) if not t.type.is_memory)


def expansions(target: Target) -> Iterator[tuple[Instruction, Rule | None]]:
    """Each instruction that expands, with its obligation if its sequence can be read."""
    own = [each for each in target.instructions if target.has(each.needs)]
    forms: dict[object, list[Instruction]] = defaultdict(list)
    for form in (each for each in own if not each.expand and BRANCH not in each.banks):
        forms[form.banks[0] if form.is_inline else form.opcode].append(form)
    for alike in forms.values():
        alike.sort(key=_size, reverse=True)
    is_big_endian = target.dialect.layout.startswith("E")
    for number, instruction in enumerate(each for each in own if each.expand):
        rule, name = None, f"{instruction.opcode}.{number}"
        with suppress(_Unread):
            use, lines = _lines(instruction)
            if routine := _routine(lines):
                rule = Rule(_calls(instruction, routine), {}, name=f"{name}.calls")
            else:
                claims = _claims(use, lines, _Reader(forms, is_big_endian=is_big_endian))
                rule = Rule(_giving(claims), {}, name=f"{name}.expands")
        yield instruction, rule


def _giving(claims: list[Refine]) -> Callable[[], list[Refine]]:
    return lambda: claims
