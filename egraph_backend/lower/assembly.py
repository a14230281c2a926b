"""Inline assembly: each constraint becomes operands of LLVM's `INLINEASM` instruction.

In that instruction, a flag word precedes each operand and gives its kind. A target describes its
constraint letters and registers in an `AssemblyTable`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.analysis.uses import based
from ..ir.term import Term
from ..ir.types import Type, i1, integer
from ..machine.assembly import AssemblyTable, RegisterClass
from ..machine.builder import PlanBuilder
from ..machine.code import Copy, MachineBlock, MachineInstr, Physical, Pseudo, Register, Value
from ..machine.convention import join, split
from ..machine.instruction import Bank
from ..machine.tables import spelled_addend

_USE, _DEFINITION, _EARLY, _CLOBBER, _IMMEDIATE, _MEMORY = range(9, 15)
"""The flag word for each kind of operand, where the operand is one register."""
_TIED = 1 << 31
_ANY_MEMORY, _BARE_REGISTER = 4 << 16, 7 << 16
"""LLVM's codes for `m`, into which llc may fold an offset, and for `A`, into which it may not."""
_PROPERTIES = {"sideeffect": 1, "alignstack": 2, "convergent": 32}
_ACCESSES_MEMORY = 8 | 16
_CONSTRAINT = re.compile(r"([=~!]?)([*&%]*)([^|]*)")
_CODE = re.compile(r"\{[^}]*\}|\d+|\^..|.")


class _Constraint(NamedTuple):
    text: str
    role: str
    """`=` for an output, `~` for a clobber, `!` for a label, and empty for an input."""
    is_indirect: bool
    is_early: bool
    codes: list[str]


def _parsed(text: str) -> _Constraint:
    """Of several alternatives, which `|` separates, the first is taken."""
    found = _CONSTRAINT.match(text)
    assert found
    role, marks, codes = found.groups()
    return _Constraint(text, role, "*" in marks, "&" in marks, _CODE.findall(codes))


class _Home(NamedTuple):
    """The register of an output, and the index of its operand in the instruction."""

    place: Register | Physical
    kind: RegisterClass
    operand: int


class _Statement:
    def __init__(self, builder: PlanBuilder, table: AssemblyTable, call: ir.Assembly) -> None:
        self.builder, self.table, self.call = builder, table, call
        self.parts: list[str] = []
        """The operands after its text and properties, with `{0}` for `values[0]`."""
        self.values: list[Value] = []
        self.copies: list[MachineInstr] = []
        self.homes: dict[int, _Home] = {}
        self.pointers: dict[int, tuple[_Constraint, Term, Type]] = {}
        """For each indirect output: its constraint, where it goes, and its type."""
        self.accesses_memory = False

    def _name(self, value: Value) -> str:
        if isinstance(value, Physical):
            return value.name
        self.values.append(value)
        return f"{{{len(self.values) - 1}}}"

    def _register(
        self, c: _Constraint, t: Type
    ) -> tuple[Register | Physical, RegisterClass] | None:
        for letter in c.codes:
            if letter[0] == "{" and (named := self.table.register(letter[1:-1].lower(), t)):
                return Physical(named[0], named[1].bank), named[1]
            if kind := self.table.register_class("r" if letter in "gX" else letter, t):
                return Register(Bank(kind.name, kind.type)), kind
        return None

    def _takes_memory(self, c: _Constraint) -> bool:
        return not (self.table.memory | {"m", "o", "g", "X"}).isdisjoint(c.codes)

    def _memory(self, c: _Constraint, address: Term) -> None:
        base, rest = self.table.address(self.builder, address)
        code = _BARE_REGISTER if "A" in self.table.memory.intersection(c.codes) else _ANY_MEMORY
        self.parts += [str(_MEMORY + 8 * len(rest) | code), self._name(base), *rest]
        self.accesses_memory = True

    def output(self, number: int, c: _Constraint, t: Type, pointer: Term | None = None) -> None:
        if pointer is not None:
            self.pointers[number] = c, pointer, t
        if pointer is not None and self._takes_memory(c):
            return self._memory(c, pointer)
        if pointer is None and (flag := self.table.flags.get(c.codes[0])):
            self.parts += [str(_DEFINITION), f"implicit-def {flag[0]}"]
            return None
        if not (found := self._register(c, t)):
            raise _unsupported_constraint(c, t)
        place, kind = found
        word = _EARLY if c.is_early else _DEFINITION
        early = "early-clobber " if c.is_early else ""
        self.homes[number] = _Home(place, kind, len(self.parts) + 3)
        if isinstance(place, Physical):
            self.parts += [str(word), f"implicit-def {early}{place.name}"]
        else:
            definition = f"def {early}{self._name(place)}:{kind.name}"
            self.parts += [str(word | kind.number + 1 << 16), definition]
        return None

    def _constant(self, c: _Constraint, value: Term) -> str | None:
        t = value.type
        if value.value is not None:
            number = value.data if t is i1 else integer(t.bits).signed(value.data)
            tests = [self.table.constants[x] for x in c.codes if x in self.table.constants]
            is_any = not {"i", "n", "g", "X"}.isdisjoint(c.codes) and t.bits <= 64
            return str(number) if is_any or any(fits(number) for fits in tests) else None
        base, offset = based(value)
        symbol = None if base is None else base.data
        if isinstance(symbol, ir.Symbol) and not {"i", "s", "g", "X"}.isdisjoint(c.codes):
            return f"{self._name(symbol)} {spelled_addend(offset, t)}"
        return None

    def input(self, c: _Constraint, source: Term) -> None:
        if not c.is_indirect and (constant := self._constant(c, source)):
            self.parts += [str(_IMMEDIATE), constant]
            return
        value = self.builder.value(source)
        is_address = not (self.table.addresses | {"p"}).isdisjoint(c.codes)
        if c.is_indirect and self._takes_memory(c) or is_address:
            self._memory(c, value)
        elif c.is_indirect:
            raise _unsupported_constraint(c, None)
        elif c.codes[0].isdigit() and (home := self.homes.get(int(c.codes[0]))):
            self._tie(int(c.codes[0]), home, value)
        elif c.codes[0].isdigit() and int(c.codes[0]) in self.pointers:
            output, pointer, t = self.pointers[int(c.codes[0])]
            is_alike = value.type.bytes == t.bytes
            self.builder.store(pointer, value if is_alike else _resized(value, t), 1)
            self._memory(output, pointer)
        elif found := self._register(c, value.type):
            place, kind = found
            word = _USE if isinstance(place, Physical) else _USE | kind.number + 1 << 16
            self.parts += [str(word), self._filled(place, kind, value)]
        elif self._takes_memory(c):
            copy = self.builder.temporary(value.type.bytes, 8)
            self.builder.store(copy, value, 8)
            self._memory(c, copy)
        else:
            raise _unsupported_constraint(c, value.type)

    def _tie(self, number: int, home: _Home, value: Term) -> None:
        if value.type.bits > home.kind.type.bits:
            raise Unsupported("inline assembly with an input that is wider than its tied output")
        if isinstance(home.place, Physical):
            self.parts += [str(_USE), self._filled(home.place, home.kind, value)]
            return
        name = self._filled(Register(home.place.bank), home.kind, value)
        self.parts += [str(_USE | _TIED | number << 16), f"{name}(tied-def {home.operand})"]

    def _filled(self, place: Register | Physical, kind: RegisterClass, value: Term) -> str:
        """Queue the copy of a value to an operand's register, and give the register's name.

        The copies come after all operands are computed, since computing one might overwrite a named
        register.
        """
        (part,) = split(value.zext(8) if value.type is i1 else value, [kind.type])
        self.copies.append(Copy((place,), (self.builder.plan.need(part, kind.bank),)))
        return self._name(place)

    def clobber(self, name: str) -> None:
        """Add a clobber. As in LLVM, a name that the target does not have is ignored."""
        if name == "memory":
            self.accesses_memory = True
        elif register := self.table.clobbered(name):
            self.parts += [str(_CLOBBER), f"implicit-def early-clobber {register}"]

    def write(self, labels: Sequence[MachineBlock]) -> None:
        properties = sum(bit for word, bit in _PROPERTIES.items() if word in self.call.attributes)
        properties |= _ACCESSES_MEMORY if self.accesses_memory else 0
        text = self.call.text.replace("{", "{{").replace("}", "}}")
        instr = Pseudo(
            operands=tuple(self.values),
            opcode="INLINEASM_BR" if labels else "INLINEASM",
            syntax=", ".join([f'&"{text}"', str(properties), *self.parts]),
            detail=self.call,
        )
        self.builder.plan.barrier()
        for step in (*self.copies, instr):
            self.builder.plan.add(step)


def _resized(value: Term, t: Type) -> Term:
    if not value.type.is_int:
        raise Unsupported(f"inline assembly with {value.type} tied to {t.bytes} bytes of memory")
    return value.zext(t)


def _unsupported_constraint(c: _Constraint, t: Type | None) -> Unsupported:
    return Unsupported(
        f"inline assembly with the constraint `{c.text}`" + (f" on {t}" if t else "")
    )


def assemble(
    builder: PlanBuilder,
    table: AssemblyTable,
    call: ir.Assembly,
    labels: Sequence[MachineBlock] = (),
) -> None:
    """`labels` are the blocks that an `asm goto` may go to."""
    if "invoke" in call.attributes and call.results:
        raise Unsupported("an `asm goto` with outputs")
    if any(len(argument) != 1 for argument in call.arguments):
        raise Unsupported("inline assembly with an aggregate as an operand")
    statement, plan = _Statement(builder, table, call), builder.plan
    arguments = zip((term for (term,) in call.arguments), call.signature.parameters, strict=True)
    results, stored = iter(call.results), dict[int, Type]()
    outputs: dict[int, tuple[_Constraint, Term]] = {}
    ways = iter(range(len(labels)))
    for number, c in enumerate(map(_parsed, call.constraints)):
        if c.role == "~":
            statement.clobber(c.codes[0].strip("{}").lower())
        elif c.role == "!":
            statement.parts += [str(_IMMEDIATE), f"{{others[{next(ways)}]}}"]
        elif not c.role:
            statement.input(c, next(arguments)[0])
        elif c.is_indirect:
            pointer, parameter = next(arguments)
            stored[number] = integer(8 * max(parameter.size, 1))
            statement.output(number, c, stored[number], builder.value(pointer))
        else:
            outputs[number] = c, next(results)
            statement.output(number, c, outputs[number][1].type)
    statement.write(labels)
    held = {number: Register(home.kind.bank) for number, home in statement.homes.items()}
    for number, register in held.items():
        plan.add(Copy((register,), (statement.homes[number].place,)))
    for number, (c, term) in outputs.items():
        if number not in held:
            builder.bind(term, table.flags[c.codes[0]][1](builder).zext(term.type))
    values = {n: plan.given(register, statement.homes[n].kind.type) for n, register in held.items()}
    for number, value in values.items():
        if number in stored:
            builder.store(statement.pointers[number][1], join([value], stored[number]), 1)
        else:
            builder.bind(outputs[number][1], join([value], outputs[number][1].type))
