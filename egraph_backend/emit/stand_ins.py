"""Custom instructions in code that runs.

No assembler knows such an instruction. So llc gets inline assembly of one instruction in its place:
a jump, whose label names the registers that llc has allocated. Afterwards each jump gets a *stub*.
That stores the operands, calls a routine which was selected from the instruction's meaning, loads
the result and jumps back. It keeps every other register, and a study does not count it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..errors import UsageError
from ..frontend.builder.dag import Dag
from ..ir.term import const_bits
from ..ir.types import Type, integer
from ..machine import Bank, Immediate, Instruction, Operand, Target
from ..machine.assembly import RegisterClass, operand_flag
from ..machine.code import Apply, Copy, Literal, MachineInstr, Register, Value, plain
from ..machine.convention import join, split
from ..machine.custom import Custom
from ..machine.model import Timing

PREFIX = "egsel.custom."
"""The symbols of stubs and routines start so."""
MODEL = re.compile(rf"^# ({re.escape(PREFIX)}\w+) takes (\d+) as: (.*)", re.M)
"""The comment that gives a stub's latency, and instructions with its dependences for llvm-mca."""
_JUMP = re.compile(rf'"{re.escape(PREFIX)}(\d+) ([^"]*)"\n')
_END = re.compile(r"^\.Lfunc_end\d+:\n.*\n", re.M)
_OF_THE_FILE = re.compile(r"^\s*\.(attribute|gnu_attribute|file|globl|option|machine)\b.*\n", re.M)


def with_custom(target: Target, customs: Sequence[Custom]) -> Target:
    """The target with these instructions too."""
    added = [_instruction(target, number, each) for number, each in enumerate(customs)]
    return replace(target, instructions=[*target.instructions, *added]) if added else target


def _register_class(target: Target, custom: Custom, t: Type) -> RegisterClass:
    table, stand_in = target.lowering.constraints, target.stand_in
    if not (table and stand_in):
        raise UsageError(f"{custom.location}: {target.name} cannot run custom instructions")
    kind = table.register_class(stand_in.letters[t.is_float], t)
    if not kind or not kind.bank.takes(t) or kind.type not in stand_in.moves:
        raise UsageError(f"{custom.location}: {target.name} has no register for a value of {t}")
    return kind


def _instruction(target: Target, number: int, custom: Custom) -> Instruction:
    kind = partial(_register_class, target, custom)
    operands = [Operand(t, immediate or kind(t).bank) for t, immediate in custom.operands]
    kinds = [kind(t) for t, immediate in custom.operands if not immediate]
    result = kind(custom.term.type)

    def expand(instr: Apply) -> Iterator[MachineInstr]:
        assert target.stand_in
        registers = [x for x in instr.operands if not isinstance(x, Literal)]
        places = (f"${i}" for i in range(1, len(registers) + 1))
        words = [str(x.bits) if isinstance(x, Literal) else next(places) for x in instr.operands]
        label = f"\\22{PREFIX}{number} {' '.join(['$0', *words])}\\22"
        inputs = list(zip(registers, kinds, strict=True))
        text = target.stand_in.jump.format(label=label)
        return _inline_assembly(text, (instr.results[0], result), inputs)

    stall = target.model.stall(Timing("", custom.latency)) if target.model else 0
    return Instruction(
        custom.name,
        custom.meaning,
        operands,
        result.bank,
        expand=expand,
        latency=custom.latency,
        stall=stall,
    )


def _inline_assembly(
    text: str, result: tuple[Value, RegisterClass], inputs: Sequence[tuple[Value, RegisterClass]]
) -> Iterator[MachineInstr]:
    """It has no side effect, so llc may move it like any instruction."""
    out, *held = (Register(Bank(kind.name, kind.type)) for _, kind in (result, *inputs))
    parts = [f'&"{text}"', "0", str(operand_flag(result[1], is_output=True))]
    parts.append(f"def {{0}}:{result[1].name}")
    for i, (register, (value, kind)) in enumerate(zip(held, inputs, strict=True), 1):
        yield Copy((register,), (value,))
        parts += [str(operand_flag(kind, is_output=False)), f"{{{i}}}"]
    yield plain("INLINEASM", None, ", ".join(parts), out, *held)
    assert isinstance(result[0], Register)
    yield Copy((result[0],), (out,))


def with_stubs(
    target: Target, customs: Sequence[Custom], build: Callable[[Mapping[str, Dag]], str], text: str
) -> str:
    """Complete the assembly of a module. `build` gives the assembly of the routines."""
    routines: dict[tuple[object, ...], Dag] = {}
    parts, start, count = [], 0, 0
    for end in _END.finditer(text):
        stubs: list[str] = []
        for jump in _JUMP.finditer(text, start, end.start()):
            custom, (result, *words) = customs[int(jump[1])], jump[2].split()
            pairs = list(zip(words, custom.operands, strict=True))
            key = custom, *(word for word, (_, immediate) in pairs if immediate)
            if key not in routines:
                routines[key] = _routine(target, custom, words, f"{PREFIX}routine{len(routines)}")
            name, count = f"{PREFIX}stub{count}", count + 1
            parts += [text[start : jump.start()], f"{name}\n.L{name}.back:\n"]
            stubs += _stub(target, custom, name, routines[key].name, result, pairs)
            start = jump.end()
        parts += [text[start : end.end()], *(f"{line}\n" for line in stubs)]
        start = end.end()
    if not routines:
        return text
    own = build({dag.name: dag for dag in routines.values()})
    own = _OF_THE_FILE.sub("", own).replace(".L", f".L{PREFIX}")
    return "".join([*parts, text[start:], own])


def _routine(target: Target, custom: Custom, words: Sequence[str], name: str) -> Dag:
    """It takes the address of the slots, and puts the result into the first."""
    dag = Dag(name, target.dialect)
    slots, operands = dag.argument("slots", integer(64)), []
    for i, (word, (t, immediate)) in enumerate(zip(words, custom.operands, strict=True)):
        if immediate:
            operands.append(const_bits(int(word), t))
        else:
            held = _register_class(target, custom, t).type
            operands.append(join([dag.load(slots + 8 * i, held)], t))
    held = _register_class(target, custom, custom.term.type).type
    dag.store(slots, split(custom.meaning(*operands), [held])[0])
    return dag.ret()


def _stub(
    target: Target,
    custom: Custom,
    name: str,
    routine: str,
    result: str,
    operands: Sequence[tuple[str, tuple[Type, Immediate | None]]],
) -> Iterator[str]:
    own = target.stand_in
    assert own

    def move(direction: int, register: str, t: Type, slot: int) -> str:
        text = own.moves[_register_class(target, custom, t).type][direction]
        return text.format(register=register, offset=own.first_slot + 8 * slot)

    t = custom.term.type
    alike = [
        own.whole(word)
        for word, (u, immediate) in operands
        if not immediate and u.is_float == t.is_float
    ]
    # The result's register is read first, since it holds the partial result after that.
    out = own.whole(result)
    first, *others = sorted(alike, key=lambda register: register != out) or [out]
    sources = zip([first, *[out] * len(others)], others or [first], strict=False)
    model = "; ".join(own.combine[t.is_float].format(d=out, a=a, b=b) for a, b in sources)
    yield f"# {name} takes {custom.latency} as: {model}"
    yield from (f"{name}:", own.open)
    for slot, (word, (u, immediate)) in enumerate(operands):
        yield from () if immediate else [move(0, word, u, slot)]
    yield from (own.call.format(routine=routine), move(1, result, t, 0), own.close)
    yield own.jump.format(label=f".L{name}.back")
    yield f".size {name}, .-{name}"
