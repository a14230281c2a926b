"""memcpy, memmove and memset as loads and stores, since a GPU has no library to call.

Each becomes a call to a small function that is written here in IR, and which LLVM then inlines.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_CALL = re.compile(
    r"^  (?:\w*tail )?call void @llvm\.(memcpy|memmove|memset)(?:\.inline)?\.p[\w.]+\((.*), "
    r"i1 (?:\w+ )*(true|false)\).*$",
    re.M,
)
_TYPE = re.compile(r"ptr(?: addrspace\(\d+\))?|i\d+")
_UNROLLED = 256
"""The most bytes that are moved without a loop."""
_WIDEST = 16
_PIECES = {16: "<4 x i32>", 12: "<3 x i32>", 8: "<2 x i32>", 4: "i32", 2: "i16", 1: "i8"}


class _Argument(NamedTuple):
    type: str
    align: int
    constant: int | None


def _arguments(text: str) -> Iterator[_Argument]:
    """Commas also stand in names and in parentheses, of which only address spaces matter."""
    text = re.sub(r"addrspace\((\d+)\)", r"addrspace[\1]", re.sub(r'"[^"]*"', "name", text))
    while "(" in text:
        text = re.sub(r"\([^()]*\)", "", text)
    for part in text.replace("[", "(").replace("]", ")").split(", "):
        t, align, last = _TYPE.match(part), re.search(r" align (\d+) ", part), part.split()[-1]
        assert t
        yield _Argument(t[0], int(align[1]) if align else 1, int(last) if last.isdigit() else None)


@dataclass(frozen=True)
class _Block:
    verb: str
    volatile: str
    to: _Argument
    source: _Argument
    """For memset, the byte."""
    length: _Argument

    def _place(self, name: str, base: str, offset: str, align: int) -> tuple[str, str]:
        """The line that computes an address, and the end of the access to it."""
        t, known, _ = self.to if base == "a" else self.source
        line = (
            f"%{name}.{base} = getelementptr inbounds i8, {t} %{base}, {self.length.type} {offset}"
        )
        return line, f"{t} %{name}.{base}, align {min(align, known)}"

    def _read(self, name: str, size: int, offset: str, align: int) -> Iterator[str]:
        if self.verb != "memset":
            line, place = self._place(name, "b", offset, align)
            yield f"{line}\n%{name} = load {self.volatile}{_PIECES[size]}, {place}"
        elif size > 4:
            mask = f"<{size // 4} x i32> zeroinitializer"
            yield f"%{name} = shufflevector <2 x i32> %words, <2 x i32> poison, {mask}"
        else:
            yield f"%{name} = {'bitcast' if size == 4 else 'trunc'} i32 %word to {_PIECES[size]}"

    def _write(self, name: str, size: int, offset: str, align: int) -> Iterator[str]:
        line, place = self._place(name, "a", offset, align)
        yield f"{line}\nstore {self.volatile}{_PIECES[size]} %{name}, {place}"

    def _unrolled(self, start: int, end: int) -> Iterator[str]:
        """All is read before any is written, so the two may overlap."""
        pieces = []
        while start < end:
            size = next(size for size in _PIECES if start + size <= end)
            pieces.append((f"at{start}", size, str(start), start & -start or _WIDEST))
            start += size
        for access in (self._read, self._write):
            yield from (line for piece in pieces for line in access(*piece))

    def _loop(self, name: str, size: int, start: str, end: str) -> Iterator[str]:
        """A memmove to a higher address counts its offsets from the end."""
        t, offset, align = self.length.type, f"%{name}.i", size
        yield f"br label %{name}.test\n{name}.test:\n%{name}.any = icmp ult {t} {start}, {end}"
        yield f"br i1 %{name}.any, label %{name}.turn, label %{name}.done\n{name}.turn:"
        yield f"%{name}.i = phi {t} [ {start}, %{name}.test ], [ %{name}.next, %{name}.turn ]"
        yield f"%{name}.next = add {t} %{name}.i, {size}"
        if self.verb == "memmove":
            offset, align = f"%{name}.offset", 1
            yield f"%{name}.back = sub {t} %n, %{name}.next"
            yield f"{offset} = select i1 %is.up, {t} %{name}.back, {t} %{name}.i"
        yield from self._read(name, size, offset, align)
        yield from self._write(name, size, offset, align)
        yield f"%{name}.more = icmp ult {t} %{name}.next, {end}"
        yield f"br i1 %{name}.more, label %{name}.turn, label %{name}.done\n{name}.done:"

    def lines(self) -> Iterator[str]:
        length = self.length.constant
        if self.verb == "memset":
            yield "%byte = zext i8 %b to i32\n%word = mul i32 %byte, 16843009"
            yield "%words = insertelement <2 x i32> zeroinitializer, i32 %word, i32 0"
        if length is not None and length <= _UNROLLED:
            yield from self._unrolled(0, length)
            return
        if self.verb == "memmove":
            for name, t in (("a", self.to.type), ("b", self.source.type)):
                cast = "bitcast" if t == "ptr" else "addrspacecast"
                yield f"%{name}.flat = {cast} {t} %{name} to ptr"
            yield "%is.up = icmp ugt ptr %a.flat, %b.flat"
        yield f"%most = and {self.length.type} %n, -{_WIDEST}"
        yield from self._loop("wide", _WIDEST, "0", "%most")
        if length is None or self.verb == "memmove":
            yield from self._loop("narrow", 1, "%most", "%n")
        else:
            yield from self._unrolled(length & -_WIDEST, length)


def expanded(text: str, helpers: dict[str, str]) -> str:
    """The module with such calls. Their functions are added to `helpers`."""

    def call(found: re.Match[str]) -> str:
        verb, arguments, volatile = found.groups()
        block = _Block(verb, "volatile " * (volatile == "true"), *_arguments(arguments))
        name, body = f"egsel.{verb}.{len(helpers)}", "\n".join(block.lines())
        parameters = f"{block.to.type} %a, {block.source.type} %b, {block.length.type} %n"
        head = f"define internal void @{name}({parameters}) alwaysinline"
        helpers[name] = f"{head} {{\n{body}\nret void\n}}"
        return f"  call void @{name}({arguments})"

    return _CALL.sub(call, text) if "@llvm.mem" in text else text
