"""The exception table of each function, in the format of the Itanium C++ ABI.

MIR cannot carry it, and it must list the calls in the order that llc has given them. So it is added
to the assembly, where labels mark each call that may throw and each landing pad.
"""

import re
from collections.abc import Iterator, Sequence

from ..ir.function import Outline
from ..machine.code import MachineFunction, Try

_FUNCTION = re.compile(r"^\t\.cfi_startproc\n(.*?)^(?=\t\.cfi_endproc)", re.M | re.S)
_LABEL = re.compile(r"^(\.Leh\d+\.call\d+):", re.M)
_OMITTED, _WORD, _RELATIVE, _THROUGH_POINTER = 0xFF, 0x03, 0x1B, 0x9B
"""DWARF's encodings of an address."""


def with_exception_tables(assembly: str, functions: Sequence[MachineFunction]) -> str:
    tries = {each.start: (code, each) for code in functions for each in code.tries}

    def completed(found: re.Match[str]) -> str:
        own = [tries[label] for label in _LABEL.findall(found[1])]
        if not own:
            return found[0]
        code, name = own[0][0], own[0][1].start.partition(".call")[0]
        opening = [
            "\t.cfi_startproc",
            f"\t.cfi_personality {_THROUGH_POINTER}, DW.ref.{_personality(code)}",
            f"\t.cfi_lsda {_RELATIVE}, {name}.table",
            f"{name}.start:",
        ]
        closing = [f"{name}.end:", *_table(code, name, [each for _, each in own])]
        return "\n".join([*opening, found[1] + "\n".join(closing), ""])

    if not tries:
        return assembly
    personalities = dict.fromkeys(_personality(code) for code, _ in tries.values())
    return _FUNCTION.sub(completed, assembly) + "".join(map(_reference, personalities))


def _personality(code: MachineFunction) -> str:
    return (code.source.personality or "").removeprefix("@")


def _reference(personality: str) -> str:
    """The pointer to a personality function. It is in a COMDAT, so a program has only one."""
    name = f"DW.ref.{personality}"
    return (
        f'\t.hidden {name}\n\t.weak {name}\n\t.section .data.{name},"awG",@progbits,{name},comdat\n'
        f"\t.p2align 3\n{name}:\n\t.quad {personality}\n"
    )


def _table(code: MachineFunction, name: str, tries: Sequence[Try]) -> Iterator[str]:
    """With the flag `?`, a section is kept or discarded together with the function's own."""
    caught, actions = code.source.caught, {each.pad: each.landing.clauses for each in tries}
    yield f'\t.pushsection .gcc_except_table,"a?",@progbits\n{name}.table:'
    yield f"\t.byte {_OMITTED}, {_THROUGH_POINTER}\n\t.uleb128 {name}.types-{name}.head"
    yield f"{name}.head:\n\t.byte {_WORD}\n\t.uleb128 {name}.actions-{name}.calls\n{name}.calls:"
    yield from _calls(name, tries)
    yield f"{name}.actions:"
    for pad, clauses in actions.items():
        yield f"{pad}.actions:"
        for i, clause in enumerate(clauses):
            number = clause if isinstance(clause, int) else f"{name}.types-{pad}.allowed{i}-1"
            yield f"\t.sleb128 {number}\n\t.byte {int(i + 1 < len(clauses))}"
    for i in reversed(range(len(caught))):
        yield f"\t.long {name}.type{i}-." if caught[i] else "\t.long 0"
    yield f"{name}.types:"
    for pad, clauses in actions.items():
        for i, clause in enumerate(clauses):
            if isinstance(clause, tuple):
                yield f"{pad}.allowed{i}:\n\t.uleb128 {', '.join(map(str, (*clause, 0)))}"
    yield "\t.popsection"
    if any(caught):
        yield '\t.pushsection .data.rel.ro,"aw?",@progbits\n\t.p2align 3'
        for i, symbol in enumerate(caught):
            if symbol:
                yield f"{name}.type{i}:\n\t.quad {_spelled(symbol, code.source.module)}"
        yield "\t.popsection"


def _calls(name: str, tries: Sequence[Try]) -> Iterator[str]:
    """The call-site table.

    It also lists the code between the calls, since a throw from unlisted code ends the program.
    """
    start = last = f"{name}.start"
    for each in tries:
        action = "0" if each.landing.clauses == (0,) else f"{each.pad}.actions-{name}.actions+1"
        yield f"\t.long {last}-{start}, {each.start}-{last}, 0\n\t.byte 0"
        yield f"\t.long {each.start}-{start}, {each.end}-{each.start}, {each.pad}-{start}"
        yield f"\t.uleb128 {action}"
        last = each.end
    yield f"\t.long {last}-{start}, {name}.end-{last}, 0\n\t.byte 0"


def _spelled(symbol: str, module: Outline) -> str:
    """A symbol's name as llc writes it. A leading byte of 1 means that it takes no prefix."""
    bare = symbol[1:].strip('"')
    prefix = ".L" if module.entity(symbol).linkage == "private" else ""
    return '"' + (bare.removeprefix("\\01") if bare.startswith("\\01") else prefix + bare) + '"'
