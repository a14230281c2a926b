"""A loaded IR file: its functions, its symbols, and the way back to the user's lines."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ...errors import InputError, Unsupported
from ...ir.function import Function
from ..dialect import Dialect
from ..names import NAME, display_name, has_plain_name, symbol_in
from . import binding
from .outline import Outline
from .printing import left_out, printed, without_code
from .reader import FunctionReader, instructions, split_blocks

MAX_BLOCK = 60_000
"""Instructions in one block. The e-graph of a longer one would near the engine's ceiling."""

_OPCODE = re.compile(rf"\s*(?:%{NAME}\s*=\s*)?(?:(?:must|no)?tail\s+)?([a-z_]+)\b(?!\s*:)")


class Module(Outline):
    """IR in LLVM's own spelling, for one target. Functions are read when asked for."""

    def __init__(self, text: str, name: str, dialect: Dialect, source: str | None = None) -> None:
        super().__init__(text, dialect)
        self._text, self.name = text, name
        self.source = source
        """The text as the user wrote it, if it was text."""

    @property
    def text(self) -> str:
        return self._text

    @classmethod
    def parse(cls, data: bytes, name: str, dialect: Dialect) -> "Module":
        source = binding.decode(data, name)
        parsed = binding.parse(data if source is None else source, name, dialect)
        return cls(str(parsed), name, dialect, source)

    def with_text(self, text: str) -> "Module":
        """This module as a preparing pass has left it."""
        return Module(text, self.name, self.dialect, self.source)

    def prepared(self, prepare: Callable[["Module"], "Module"]) -> "Module":
        """After a target's choice of LLVM's passes."""
        return prepare(self)

    def for_llvm(self) -> Any:
        """As an object of llvmlite, for passes that work for the CPU they are given."""
        return binding.parse(printed(self, self.bodies, any_cpu=True), self.name, self.dialect)

    @cached_property
    def opcodes(self) -> dict[str, Counter[str | None]]:
        """How often each function has each kind of instruction."""
        return {name: Counter(map(_opcode, body)) for name, body in self.bodies.items()}

    def has(self, opcode: str) -> bool:
        return any(opcode in own for own in self.opcodes.values())

    def definition(self, name: str) -> str:
        """The text of one function."""
        start = self.text.index(f"{self.headers[name]} {{")
        return self.text[start : self.text.index("\n}", start)] + "\n}\n"

    def declarations(
        self, blocks: Mapping[str, Collection[str]], added: Mapping[str, Mapping[str, str]]
    ) -> str:
        """The module as MIR holds it. See `without_code`."""
        return without_code(self, blocks, added)

    def lost_locals(self, kept: Collection[str]) -> set[str]:
        """The symbols that no other file can define, and that go if only these functions stay."""
        lost = left_out(self, kept)
        return {name for name in lost if self.entity(name).linkage in ("internal", "private")}

    def without(self, names: Collection[str]) -> "Module":
        """With these functions only declared."""
        kept = {name: body for name, body in self.bodies.items() if name not in names}
        return self.with_text(printed(self, kept)) if names else self

    def function(self, name: str, *, literal: bool = False) -> Function:
        """Unless `literal`, what must be poison is not computed, and `undef` is not stored."""
        if not has_plain_name(name):
            raise Unsupported("a symbol with no name, or one that is not UTF-8: MIR cannot name it")
        return FunctionReader(self, literal=literal).read(name)

    def oversized(self) -> dict[str, Unsupported]:
        """The functions with a block past the limit, which must not reach LLVM's passes either."""
        long = {name: body for name, body in self.bodies.items() if len(body) > MAX_BLOCK}
        sizes = {name: max(map(len, split_blocks(body).values())) for name, body in long.items()}
        return {
            name: Unsupported(f"a block of {size:,} instructions; the limit is {MAX_BLOCK:,}")
            for name, size in sizes.items()
            if size > MAX_BLOCK
        }

    @cached_property
    def _source_lines(self) -> tuple[list[str], dict[str, int]]:
        """With the index of each function's first."""
        lines = (self.source or "").split("\n")
        headers = (i for i, line in enumerate(lines) if re.match(r"\s*define\b.*@", line))
        return lines, {display_name(symbol_in(lines[i])): i for i in headers}

    def locate(self, name: str, position: int | None) -> tuple[int | None, str | None]:
        """The line of an instruction in the user's file, and its text.

        LLVM keeps no line numbers, so this looks for the same result name, or failing that the same
        occurrence of the opcode. The function's own line is the fallback.
        """
        body = [line.strip() for line in instructions(self.bodies[name]) if line[0] == " "]
        text = None if position is None else body[position]
        lines, starts = self._source_lines
        start = starts.get(display_name(name))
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


def read_bytes(path: str | Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
