"""A Hypothesis strategy for whole functions of IR, with branches, loops and memory.

No drawn function has undefined behaviour, if its pointers each lead to 4,104 aligned bytes.
Every choice shrinks towards less, so a failure ends as a few lines.
"""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from hypothesis import strategies as st

_Item = TypeVar("_Item")
TYPES = ("i32", "i64", "i8", "i16", "i24")
_BINARY = "add sub mul and or xor shl lshr ashr udiv srem".split()
_CALLS = "smin umax uadd.sat ssub.sat".split()
_CONDITIONS = "eq ne ult sle sgt uge".split()
_CONSTANTS = (1, 0, -1, 2, 3, 7, 8, 15, 24, 100, -128, 127)
_PARAMETERS = ("i32 %a", "i64 %b", "i8 signext %c", "i16 %d")
_DEEPEST = 2


class Writer:
    """It appends instructions. A block may use only the values of the blocks that dominate it."""

    def __init__(self, draw: st.DrawFn, types: Sequence[str], pointer: str) -> None:
        self.draw, self._types, self.pointer = draw, types, pointer
        self.lines: list[str] = []
        self._parameters = [*_PARAMETERS, f"{pointer} %p", f"{pointer} %q"]
        self._values = [(text.split()[0], text.split()[-1]) for text in reversed(_PARAMETERS)]
        self._block, self._depth = "entry", 0

    def pick(self, options: Sequence[_Item]) -> _Item:
        return self.draw(st.sampled_from(options))

    def define(self, t: str, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}")
        self._values.append((t, name))
        return name

    def parameter(self, t: str) -> str:
        name = f"%x{len(self._parameters)}"
        self._parameters.append(f"{t} {name}")
        return name

    def variable(self, t: str) -> str:
        """The latest values are likeliest."""
        known = [each for each in reversed(self._values) if re.fullmatch(r"i\d+", each[0])]
        u, name = self.pick(known[:3] + known)
        if u == t:
            return name
        cast = "trunc" if int(u[1:]) > int(t[1:]) else self.pick(("zext", "sext"))
        return self.define(t, f"{cast} {u} {name} to {t}")

    def _operand(self, t: str) -> str:
        return str(self.pick(_CONSTANTS)) if self.draw(st.booleans()) else self.variable(t)

    def _condition(self) -> str:
        t = self.pick(self._types)
        operands = f"{self.variable(t)}, {self._operand(t)}"
        return self.define("i1", f"icmp {self.pick(_CONDITIONS)} {t} {operands}")

    def _arithmetic(self, t: str) -> None:
        name, a = self.pick(_BINARY), self.variable(t)
        b = str(self.pick((3, 7, 8, 100))) if name in ("udiv", "srem") else self._operand(t)
        if "sh" in name:
            b = self.define(t, f"and {t} {b}, 7") if b[0] == "%" else str(int(b) & 7)
        self.define(t, f"{name} {t} {a}, {b}")

    def _intrinsic(self, t: str) -> None:
        operands = f"{t} {self.variable(t)}, {t} {self._operand(t)}"
        self.define(t, f"call {t} @llvm.{self.pick(_CALLS)}({operands})")

    def _choice(self, t: str) -> None:
        arms = f"{t} {self._operand(t)}, {t} {self._operand(t)}"
        self.define(t, f"select i1 {self._condition()}, {arms}")

    def address(self) -> str:
        base, offset = self.pick(("%p", "%q")), self.pick((0, 8, 4096))
        moved = f"getelementptr i8, {self.pointer} {base}, i32 {offset}"
        return self.define("ptr", moved) if offset else base

    def _load(self, t: str) -> None:
        self.define(t, f"load {t}, {self.pointer} {self.address()}")

    def _store(self, t: str) -> None:
        operands = f"{t} {self._operand(t)}, {self.pointer} {self.address()}"
        self.lines.append(f"  store {operands}")

    def _start(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self._block = block

    def _branch(self, t: str) -> None:
        label, skipped = f"b{len(self.lines)}", f"[{self._operand(t)}, %{self._block}]"
        self.lines.append(f"  br i1 {self._condition()}, label %{label}.then, label %{label}.end")
        outer = list(self._values)
        self._start(f"{label}.then")
        self.steps(3)
        taken = f"[{self.variable(t)}, %{self._block}]"
        self.lines.append(f"  br label %{label}.end")
        self._values = outer
        self._start(f"{label}.end")
        self.define(t, f"phi {t} {skipped}, {taken}")

    def _loop(self, t: str) -> None:
        label, first = f"b{len(self.lines)}", self.variable(t)
        count, before = self.define("i32", f"and i32 {self.variable('i32')}, 3"), self._block
        self.lines.append(f"  br label %{label}")
        self._start(label)
        start = len(self.lines)
        i = self.define("i32", f"phi i32 [0, %{before}], [%{label}.i, LATCH]")
        carried = self.define(t, f"phi {t} [{first}, %{before}], [%{label}.x, LATCH]")
        self.steps(3)
        for at in (start, start + 1):
            self.lines[at] = self.lines[at].replace("LATCH", f"%{self._block}")
        last = self.variable(t)
        self.lines += [
            f"  %{label}.x = add {t} {carried}, {last}",
            f"  %{label}.i = add i32 {i}, 1",
        ]
        again = self.define("i1", f"icmp ult i32 {i}, {count}")
        self.lines.append(f"  br i1 {again}, label %{label}, label %{label}.end")
        self._values.append((t, f"%{label}.x"))
        self._start(f"{label}.end")

    def steps(self, most: int) -> None:
        """Before each step it is drawn whether to go on, so that shrinking can drop any."""
        self._depth += 1
        plain = (self._arithmetic, self._intrinsic, self._choice, self._load, self._store)
        nested = (self._branch, self._loop) if self._depth <= _DEEPEST else ()
        for _ in range(most):
            if not self.pick((False, True, True, True)):
                break
            self.pick((self._arithmetic, *plain, *nested))(self.pick(self._types))
        self._depth -= 1

    def function(self, name: str, result: tuple[str, str] | None = None) -> str:
        """Without a result, it returns a late value."""
        t = result[0] if result else self.pick(("i32", "i64", "i8"))
        self.lines.append(f"  ret {t} {result[1] if result else self.variable(t)}".rstrip())
        extension = self.pick(("", "zeroext ", "signext ")) if t == "i8" else ""
        body = "\n".join(self.lines)
        used = (x for x in self._parameters if re.search(rf"{x.split()[-1]}\b(?!\.)", body))
        return f"define {extension}{t} @{name}({', '.join(used)}) {{\nentry:\n{body}\n}}\n"


def functions(
    *,
    name: str = "f",
    steps: int = 6,
    types: Sequence[str] = TYPES,
    space: int = 0,
    ending: Callable[[Writer], tuple[str, str]] | None = None,
) -> st.SearchStrategy[str]:
    """The IR of one function, with up to `steps` operations, branches and loops at its top level.

    `types` are integer types of at least 8 bits, and `space` is the address space of its pointers.
    `ending` may add last instructions, and gives the type and the name of the result.
    """

    @st.composite
    def drawn(draw: st.DrawFn) -> str:
        writer = Writer(draw, types, f"ptr addrspace({space})" if space else "ptr")
        writer.steps(steps)
        return Text(writer.function(name, ending(writer) if ending else None))

    return drawn()


class Text(str):
    """Hypothesis shows it as lines, and not with escapes."""

    def __repr__(self) -> str:
        return f'"""\n{self}"""'
