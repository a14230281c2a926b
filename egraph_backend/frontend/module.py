"""A loaded IR file: its functions, its symbols, and the way back to the user's lines."""

import re
import sys
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from ..errors import InputError, Unsupported
from ..ir.function import Function, Symbol
from . import control, llvm
from .declarations import read_symbol
from .dialect import Dialect
from .layout import Layout
from .reader import FunctionReader, instructions, split_blocks

MAX_BLOCK = 60_000
"""Instructions in one block. The e-graph of a longer one would near the engine's ceiling."""

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_SYMBOL = re.compile(rf'(?:"[^"]*"|[^@"])*(@{_NAME})')
_TYPE = re.compile(rf"(%{_NAME}) = type (.*)")
_ATTRIBUTE = re.compile(r'"([^"]*)"(?:="([^"]*)")?|(\w+)(?:\(([^)]*)\))?')
_LINKAGE = re.compile(r"^define (private|internal|(linkonce|weak)(_odr)?|available_externally)?")
_HEADER = re.compile(r'(?:"[^"]*"|[^"@])*@(?:"[^"]*"|[^"(])*\(')
_OPCODE = re.compile(rf"\s*(?:%{_NAME}\s*=\s*)?(?:(?:must|no)?tail\s+)?([a-z_]+)\b(?!\s*:)")


def display_name(symbol: str) -> str:
    """A symbol as users type it: no @, quotes or escapes."""
    raw = re.sub(rb"\\([0-9A-F]{2}|\\)", _unescape, symbol[1:].strip('"').encode())
    return raw.decode(errors="backslashreplace")


def _unescape(match: re.Match[bytes]) -> bytes:
    return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])


class Module:
    """IR in LLVM's own spelling, for one target. Functions are read when asked for."""

    def __init__(self, text: str, name: str, dialect: Dialect, source: str | None = None) -> None:
        self.text, self.name, self.dialect = text, name, dialect
        self.source = source
        """The text as the user wrote it, if it was text."""
        self.outline: list[str] = []
        """Every line outside a function's body."""
        self._declarations: dict[str, str] = {}
        self._bodies: dict[str, list[str]] = {}
        self._symbols: dict[str, Symbol] = {}
        self._groups: dict[str, dict[str, str]] = {}
        types: dict[str, str] = {}
        lines = iter(text.split("\n"))
        for line in lines:
            self.outline.append(line)
            if line.startswith(("@", "define ", "declare ")):
                self._declarations[symbol_in(line)] = line
            if line.startswith("define "):
                body = list(iter(lines.__next__, "}"))
                if " available_externally " not in line.partition("@")[0]:
                    self._bodies[symbol_in(line)] = body
            elif named := _TYPE.match(line):
                types[named[1]] = named[2]
            elif line.startswith("attributes "):
                found = _ATTRIBUTE.findall(line.partition("{")[2])
                self._groups[line.split()[1]] = {a or c: b or d for a, b, c, d in found}
        self.layout = Layout(dialect, types)

    @classmethod
    def parse(cls, data: bytes, name: str, dialect: Dialect) -> "Module":
        source = llvm.decode(data, name)
        parsed = llvm.parse(data if source is None else source, name, dialect)
        return cls(str(parsed), name, dialect, source)

    @classmethod
    def read(cls, path: str | Path, dialect: Dialect) -> "Module":
        """From a file of text or bitcode, or from standard input if the path is `-`."""
        return cls.parse(read_bytes(path), "<stdin>" if path == "-" else str(path), dialect)

    def with_text(self, text: str) -> "Module":
        """This module as a preparing pass has left it."""
        return Module(text, self.name, self.dialect, self.source)

    def with_only(self, name: str) -> str:
        """The text of this module, with its other functions only declared."""
        return self._defining({name})

    def without(self, names: Collection[str]) -> "Module":
        """With these functions only declared."""
        return self.with_text(self._defining(self._bodies.keys() - names)) if names else self

    def _defining(self, names: Collection[str]) -> str:
        def cut(line: str) -> str:
            if (name := symbol_in(line)) not in names:
                return as_declaration(line)
            return "\n".join([line, *self._bodies[name], "}"])

        return "\n".join(cut(line) if line.startswith("define ") else line for line in self.outline)

    def without_switches(self) -> "Module":
        return self._after("lower_switch", self.text) if "\n  switch " in self.text else self

    def with_control_flow(self, can_divide: Callable[[str, int], bool]) -> "Module":
        """With loops for the divisions that the target lacks, and branches for masked accesses."""
        text = control.with_control_flow(self.text, can_divide)
        if text is None:
            return self
        # Only our own functions are to be inlined.
        own = re.sub(r"(?m)^(attributes #\d+ = \{) alwaysinline\b", r'\1 "alwaysinline"', text)
        return self._after("always_inliner", own)

    def _after(self, name: str, text: str) -> "Module":
        parsed = llvm.parse(text, self.name, self.dialect)
        llvm.run_pass(parsed, name)
        return self.with_text(str(parsed))

    @cached_property
    def triple(self) -> str:
        return next(x for x in self.outline if x.startswith("target triple")).split('"')[1]

    @property
    def functions(self) -> list[str]:
        """The symbols of the functions that are defined here, in order."""
        return list(self._bodies)

    def symbol(self, name: str) -> Symbol:
        if name not in self._symbols:
            self._symbols[name] = read_symbol(self._declarations[name], self.layout)
        return self._symbols[name]

    def function(self, name: str, *, literal: bool = False) -> Function:
        """A store of `undef` is dropped unless `literal`: it still frees its bytes to differ."""
        reader = FunctionReader(self.layout, self.symbol, self._groups, literal=literal)
        return reader.read(self._declarations[name], self._bodies[name])

    def oversized(self) -> dict[str, Unsupported]:
        """The functions with a block past the limit, which must not reach LLVM's passes either."""
        long = {name: body for name, body in self._bodies.items() if len(body) > MAX_BLOCK}
        sizes = {name: max(map(len, split_blocks(body).values())) for name, body in long.items()}
        return {
            name: Unsupported(f"a block of {size:,} instructions; the limit is {MAX_BLOCK:,}")
            for name, size in sizes.items()
            if size > MAX_BLOCK
        }

    def locate(self, name: str, position: int | None) -> tuple[int | None, str | None]:
        """The line of an instruction in the user's file, and its text.

        LLVM keeps no line numbers, so this looks for the same result name, or failing that the same
        occurrence of the opcode. The function's own line is the fallback.
        """
        body = [line.strip() for line in instructions(self._bodies[name]) if line[0] == " "]
        text = None if position is None else body[position]
        lines = (self.source or "").split("\n")
        headers = (i for i, line in enumerate(lines) if re.match(r"\s*define\b.*@", line))
        wanted = display_name(name)
        start = next((i for i in headers if display_name(symbol_in(lines[i])) == wanted), None)
        if start is None or position is None or text is None:
            return None if start is None else start + 1, text
        end = next((i for i in range(start, len(lines)) if lines[i].strip() == "}"), len(lines))
        numbered = list(enumerate(lines[start:end], start + 1))
        result, opcode = text.split(" = ")[0], _opcode(text)
        named = [
            n for n, line in numbered if text[0] == "%" and line.split("=")[0].strip() == result
        ]
        alike = [n for n, line in numbered if _opcode(line) == opcode and "@llvm.dbg." not in line]
        earlier = sum(_opcode(line) == opcode for line in body[:position])
        return [*named, *alike[earlier:], start + 1][0], text


def _opcode(line: str) -> str | None:
    found = _OPCODE.match(line)
    return found[1] if found else None


def symbol_in(line: str) -> str:
    """The symbol that a line declares or defines."""
    found = _SYMBOL.match(line)
    return found[1] if found else "@"


def end_of_parameters(header: str) -> int:
    start, depth = _HEADER.match(header), 1
    assert start
    for token in re.compile(r'"[^"]*"|[()]').finditer(header, start.end()):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    raise AssertionError("LLVM prints balanced parentheses")


def as_declaration(header: str) -> str:
    return _LINKAGE.sub("declare ", header[: end_of_parameters(header)])


def read_bytes(path: str | Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
