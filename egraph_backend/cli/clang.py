"""The steps that clang would take for a command line, as `clang -###` lists them."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_WORD = re.compile(r' "((?:[^"\\]|\\.)*)"', re.S)
_STEP = re.compile(rf"^(?:{_WORD.pattern})+$", re.M | re.S)
_DIAGNOSTIC = re.compile(r"^\S*clang\S*: (?:fatal error|error|warning|note): .*", re.M)
_FORMATS = {"-emit-obj": "obj", "-S": "asm"}


@dataclass(frozen=True)
class Step:
    """One program that clang would run, such as its own front end, the assembler or the linker."""

    words: tuple[str, ...]

    def after(self, option: str) -> str | None:
        """The word after the last such option."""
        found = [b for a, b in zip(self.words, self.words[1:], strict=False) if a == option]
        return found[-1] if found else None

    @property
    def is_front_end(self) -> bool:
        return self.words[1:2] == ("-cc1",)

    @property
    def format(self) -> str | None:
        """For a step in which LLVM would select instructions: `obj` or `asm`."""
        own = (_FORMATS[word] for word in self.words if word in _FORMATS)
        return next(own, None) if self.is_front_end else None

    @property
    def asks_for_lto(self) -> bool:
        """Whether the linker would get IR, and have LLVM select for it."""
        if self.is_front_end:
            return any(word.startswith("-flto") for word in self.words)
        return any(word.startswith("-plugin-opt") or _is_bitcode(word) for word in self.words[1:])

    def giving_ir(self, path: Path) -> list[str]:
        """The same step, stopped before selection. The last `-o` counts."""
        words = ("-emit-llvm-bc" if word in _FORMATS else word for word in self.words)
        return [*words, "-o", str(path)]


def _is_bitcode(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"BC\xc0\xde"


@dataclass(frozen=True)
class Listing:
    command: tuple[str, ...]
    status: int
    text: str

    @classmethod
    def of(cls, command: Sequence[str], folder: str) -> "Listing":
        """The steps keep their temporary files in `folder`."""
        done = subprocess.run(
            [command[0], "-###", *command[1:]],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "TMPDIR": folder},
        )
        return cls(tuple(command), done.returncode, os.fsdecode(done.stderr))

    @property
    def steps(self) -> list[Step]:
        lines = (_WORD.findall(found[0]) for found in _STEP.finditer(self.text))
        return [Step(tuple(re.sub(r"\\(.)", r"\1", word) for word in line)) for line in lines]

    @property
    def diagnostics(self) -> list[str]:
        """What clang says of the command line itself."""
        return _DIAGNOSTIC.findall(self.text)

    @property
    def architecture(self) -> str | None:
        found = re.search(r"^Target: ([^-\s]+)", self.text, re.M)
        return found[1] if found else None
