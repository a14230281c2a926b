"""Metadata: the numbered nodes of a module, and their attachment to lines."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...ir import ieee
from ...ir.function import NO_METADATA, Metadata
from ...ir.types import f64
from .tokens import Tokens, spans

_NODE = re.compile(r"!\d+")
_ATTACHMENT = re.compile(r" !([-\w.$\\]+) (!\d+)")
_ATTACHMENTS = re.compile(rf"(?:,?{_ATTACHMENT.pattern})+$")
DEBUG = frozenset(("dbg", "DIAssignID", "heapallocsite"))
"""The kinds that hold debug information, which is dropped."""


def detached(line: str) -> tuple[str, dict[str, str]]:
    """A line without the attachments at its end, and the node of each kind."""
    found = _ATTACHMENTS.search(line) if " !" in line else None
    return (line[: found.start()], dict(_ATTACHMENT.findall(found[0]))) if found else (line, {})


class Nodes:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        """By name, such as `!7` or `!llvm.module.flags`."""
        self._values: dict[str, tuple[Any, ...]] = {}

    def attached(self, line: str) -> tuple[str, Metadata]:
        """A line without its attachments, and their contents."""
        line, nodes = detached(line)
        if not nodes:
            return line, NO_METADATA
        return line, {kind: self[node] for kind, node in nodes.items() if kind not in DEBUG}

    def __getitem__(self, name: str) -> tuple[Any, ...]:
        """A node of debug information is empty, as is one where it stands within itself."""
        if name not in self._values:
            self._values[name], text = (), self.texts[name].removeprefix("distinct ")
            if text.startswith("!{"):
                self._values[name] = tuple(self._elements(Tokens(text[2:])))
        return self._values[name]

    def _elements(self, tokens: Tokens) -> Iterator[Any]:
        while not tokens.accept("}"):
            words = []
            while tokens.peek() not in (",", "}"):
                is_bracket = tokens.peek() in ("(", "[", "{", "<", "<{")
                words.append(" ".join(tokens.group()) if is_bracket else tokens.take())
            tokens.accept(",")
            yield self._element(words[0], words[-1])

    def _element(self, first: str, last: str) -> Any:
        if first in self.texts:
            return self[first]
        if first.startswith('!"'):
            return first[2:-1]
        if first in ("float", "double") and last[-1].isalnum() and not last.isalpha():
            return ieee.to_float(int(last, 16), f64) if last.startswith("0x") else float(last)
        return int(last) if last.lstrip("-").isdigit() else last

    def reached_from(self, lines: Iterable[str]) -> list[str]:
        """The numbered nodes that these lines need."""
        found: dict[str, None] = {}
        pending = [line for line in lines if "!" in line]
        while pending:
            for token in (match[0] for match in spans(pending.pop())):
                if _NODE.fullmatch(token) and token not in found:
                    found[token] = None
                    pending.append(self.texts[token])
        return list(found)
