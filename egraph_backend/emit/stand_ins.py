"""Custom instructions in code that runs.

No assembler knows such an instruction. So llc gets inline assembly of one instruction in its place:
a jump, whose label names the registers that llc has allocated. Afterwards each jump gets a *stub*.
That stores the operands, calls a routine which was selected from the instruction's meaning, loads
the result and jumps back. It keeps every other register, and a study does not count it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..frontend.builder.dag import Dag
from ..ir.memory import LOAD
from ..ir.term import Term, const_bits, postorder, substitute, var
from ..ir.types import Type, integer
from ..machine import Immediate, Target
from ..machine.convention import join, split
from ..machine.custom import Custom
from .customs import PREFIX, register_class

MODEL = re.compile(rf"^# ({re.escape(PREFIX)}\w+) takes (\d+) as: (.*)", re.M)
"""Matches the comment before a stub.

It gives the custom instruction's latency, and real instructions with the same dependences, which
llvm-mca times in its place.
"""
_JUMP = re.compile(rf'"{re.escape(PREFIX)}(\d+) ([^"]*)"\n')
_END = re.compile(r"^\.Lfunc_end\d+:\n.*\n", re.M)
_OF_THE_FILE = re.compile(r"^\s*\.(attribute|gnu_attribute|file|globl|option|machine)\b.*\n", re.M)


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
    """The function that computes a custom instruction.

    It takes the address of the operands' stack slots, and leaves the result in the first slot.
    """
    dag = Dag(name, target.dialect)
    slots, operands = dag.argument("slots", integer(64)), []
    for i, (word, (t, immediate)) in enumerate(zip(words, custom.operands, strict=True)):
        if immediate:
            operands.append(const_bits(int(word), t))
        elif t.is_memory:
            operands.append(var("memory", t))
        else:
            held = register_class(target, custom, t).type
            operands.append(join([dag.load(slots + 8 * i, held)], t))
    held = register_class(target, custom, custom.term.type).type
    result, loaded = custom.meaning(*operands), {term: term for term in operands}
    for term in postorder([result], stop=loaded):
        if term.op.operation is LOAD:
            loaded[term] = dag.load(substitute(term.args[1], loaded), term.type)
    dag.store(slots, split(substitute(result, loaded), [held], Term.sext)[0])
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
        text = own.moves[register_class(target, custom, t).type][direction]
        return text.format(register=register, offset=own.first_slot + 8 * slot)

    t = custom.term.type
    alike = [
        own.whole(word)
        for word, (u, immediate) in operands
        if not (immediate or u.is_memory) and u.is_float == t.is_float
    ]
    # An operand in the result's register must be read first, before a step overwrites it.
    out = own.whole(result)
    first, *others = sorted(alike, key=lambda register: register != out) or [out]
    sources = zip([first, *[out] * len(others)], others or [first], strict=False)
    model = "; ".join(own.combine[t.is_float].format(d=out, a=a, b=b) for a, b in sources)
    yield f"# {name} takes {custom.latency} as: {model}"
    yield from (f"{name}:", own.open)
    for slot, (word, (u, immediate)) in enumerate(operands):
        yield from () if immediate or u.is_memory else [move(0, word, u, slot)]
    yield from (own.call.format(routine=routine), move(1, result, t, 0), own.close)
    yield own.jump.format(label=f".L{name}.back")
    yield f".size {name}, .-{name}"
