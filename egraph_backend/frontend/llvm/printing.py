"""An outline put together again, for LLVM to read."""

import re
from collections.abc import Collection, Mapping, Sequence

from ..names import BLOCK_ADDRESS, NAME, addressed, block_label, symbol_in
from .metadata import DEBUG, detached
from .outline import HIDDEN, LINKAGES, Outline
from .tokens import Tokens, spans

_CPU = ('"target-cpu"', '"tune-cpu"', '"target-features"')
"""LLVM must work for the CPU that we give it, not for the one that the IR names."""
_ALIAS = re.compile(rf"@{NAME} = (?:[\w()]+ )*?(?:alias|ifunc) ")
_PREFIXES = {"hot": "hot", "cold": "unlikely"}
_PLACES = ("unnamed_addr", "local_unnamed_addr", "addrspace")
"""What stands between a function's parameters and its attributes."""


def printed(
    outline: Outline,
    bodies: Mapping[str, Sequence[str]],
    *,
    added: Mapping[str, Mapping[str, str]] | None = None,
    any_cpu: bool = False,
    bare: bool = False,
) -> str:
    """Functions that have no entry in `bodies` are only declared.

    `added` gives functions further string attributes. A `bare` module has no debug information.
    """
    lines: list[str] = []
    missing = left_out(outline, bodies)
    for line in outline.lines:
        if line.startswith("@") and symbol_in(line) in missing:
            lines.append(f"{symbol_in(line)} = external global i8")
        elif line.startswith("define "):
            name = symbol_in(line)
            prototype, rest = _split(outline.headers[name])
            if name not in bodies:
                lines.append(_declaration(prototype))
                continue
            more = "".join(f' "{k}"="{v}"' for k, v in (added or {}).get(name, {}).items())
            rest = _bare(rest) + _section_prefix(outline, name) if bare else rest
            lines += [f"{prototype}{more}{rest} {{", *bodies[name], "}"]
        elif line.startswith("attributes ") and any_cpu:
            lines.append(_for_any_cpu(line))
        elif not bare:
            lines.append(line)
        elif not line.startswith(("!llvm.dbg.", "source_filename")):
            lines.append(_bare(line))
    if not bare:
        lines = [_without_blocks(line, bodies) for line in lines]
    nodes = outline.nodes.reached_from(lines) if bare else outline.nodes.texts
    numbered = (name for name in nodes if name[1:].isdigit())
    return "\n".join([*lines, *(f"{name} = {outline.nodes.texts[name]}" for name in numbered)])


def _section_prefix(outline: Outline, name: str) -> str:
    """llc groups hot and cold functions in a pass that comes before selection."""
    function = outline.entity(name)
    prefixes = [prefix for key, prefix in _PREFIXES.items() if key in function.attributes]
    if not prefixes or "section_prefix" in function.metadata:
        return ""
    return f' !section_prefix !{{!"section_prefix", !"{prefixes[0]}"}}'


def left_out(outline: Outline, kept: Collection[str]) -> set[str]:
    """The functions that lose their bodies, and the aliases and ifuncs that need one of them."""
    missing = set(outline.bodies) - set(kept)
    if not missing:
        return missing
    aliases = {
        name: set(Tokens(line).rest()[1:])
        for name, line in outline.headers.items()
        if _ALIAS.match(line)
    }
    while more := {name for name, words in aliases.items() if words & missing} - missing:
        missing |= more
    return missing


_NOWHERE = "inttoptr (i64 1 to ptr)"
"""LLVM's address for a block that is gone."""
_STRING_OR_BLOCK = re.compile(rf'{BLOCK_ADDRESS.pattern}|"[^"]*"')


def _without_blocks(line: str, kept: Collection[str]) -> str:
    if "blockaddress(" not in line:
        return line
    return _STRING_OR_BLOCK.sub(lambda x: _NOWHERE if x[1] and x[1] not in kept else x[0], line)


def without_code(
    outline: Outline,
    blocks: Mapping[str, Collection[str]],
    added: Mapping[str, Mapping[str, str]],
) -> str:
    """The module as MIR holds it. Each function in `blocks` has those labels and nothing else."""

    def renamed(found: re.Match[str]) -> str:
        function, block = found.groups()
        if function and addressed(block) in blocks.get(function, ()):
            return f"blockaddress({function}, %{block_label(block)})"
        return _NOWHERE if function else found[0]

    bodies = {
        name: ["  unreachable", *(f"{block_label(block)}: unreachable" for block in own)]
        for name, own in blocks.items()
    }
    text = printed(outline, bodies, added=added, any_cpu=True, bare=True)
    return _STRING_OR_BLOCK.sub(renamed, text) if "blockaddress(" in text else text


def _split(header: str) -> tuple[str, str]:
    """A function's first line, cut where its attributes begin."""
    tokens = Tokens(header)
    while not tokens.take().startswith("@"):
        pass
    tokens.group()
    while tokens.peek() in _PLACES:
        if tokens.take() == "addrspace":
            tokens.group()
    end = list(spans(header))[tokens.at - 1].end()
    return header[:end], header[end:]


def _declaration(prototype: str) -> str:
    _, first, *rest = prototype.split(" ")
    return " ".join(["declare", *([] if first in LINKAGES else [first]), *rest])


def _bare(line: str) -> str:
    if line.startswith("declare !dbg "):
        return "declare " + line.split(" ", 3)[3]
    text, nodes = detached(line)
    comma = "," if line.startswith("@") else ""
    return text + "".join(f"{comma} !{kind} {nodes[kind]}" for kind in nodes if kind not in DEBUG)


def _for_any_cpu(group: str) -> str:
    for token in reversed(list(spans(group))):
        if token[0] in _CPU and group[token.start() - 1] == " ":
            group = f'{group[: token.start()]}"{HIDDEN}{group[token.start() + 1 :]}'
    return group
