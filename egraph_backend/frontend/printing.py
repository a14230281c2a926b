"""An outline put together again, for LLVM to read."""

from collections.abc import Mapping, Sequence

from .metadata import DEBUG, detached
from .names import symbol_in
from .outline import LINKAGES, Outline
from .tokens import Tokens, spans

_CPU = ('"target-cpu"', '"tune-cpu"', '"target-features"')
"""LLVM must work for the CPU that we give it, not for the one that the IR names."""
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
    for line in outline.lines:
        if line.startswith("define "):
            name = symbol_in(line)
            prototype, rest = _split(outline.headers[name])
            if name not in bodies:
                lines.append(_declaration(prototype))
                continue
            more = "".join(f' "{k}"="{v}"' for k, v in (added or {}).get(name, {}).items())
            lines += [f"{prototype}{more}{_bare(rest) if bare else rest} {{", *bodies[name], "}"]
        elif line.startswith("attributes ") and any_cpu:
            lines.append(_for_any_cpu(line))
        elif not bare:
            lines.append(line)
        elif not line.startswith(("!llvm.dbg.", "source_filename")):
            lines.append(_bare(line))
    nodes = outline.nodes.reached_from(lines) if bare else outline.nodes.texts
    numbered = (name for name in nodes if name[1:].isdigit())
    return "\n".join([*lines, *(f"{name} = {outline.nodes.texts[name]}" for name in numbered)])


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
    """A group may not be empty, so a word that LLVM ignores takes the place of each."""
    for token in reversed(list(spans(group))):
        if token[0] in _CPU and group[token.start() - 1] == " ":
            group = f'{group[: token.start()]}"egsel"{group[token.end() :]}'
    return group
