"""A Hypothesis strategy for straight-line functions on one integer or vector type of any width.

No drawn function has poison or undefined behaviour.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from hypothesis import strategies as st

from .programs import Text

_Item = TypeVar("_Item")
_BINARY = "add sub mul and or xor".split()
_INTRINSICS = "smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat".split()
_UNARY = "ctpop bitreverse ctlz cttz abs bswap".split()
_CONDITIONS = "eq ne ult ule ugt uge slt sle sgt sge".split()
_REDUCTIONS = "add mul and or xor smin smax umin umax".split()
_WIDTHS = st.sampled_from((32, 64, 8, 16, 128, 1)) | st.sampled_from(range(1, 129))
_LANE_WIDTHS = st.sampled_from((32, 64, 8, 16) * 6 + (1, 3, 12, 24, 33, 65))


class _Body:
    """Each public method appends one kind of operation on two values, and gives its result."""

    def __init__(self, draw: st.DrawFn, width: int, lanes: int) -> None:
        self._draw, self._width, self._lanes = draw, width, lanes
        self.t, self._mask = self._type(width), self._type(1)
        self.lines: list[str] = []

    def _pick(self, options: Sequence[_Item]) -> _Item:
        return self._draw(st.sampled_from(options))

    def _chance(self, tenths: int) -> bool:
        return self._pick(range(10)) >= 10 - tenths

    def _type(self, width: int) -> str:
        return f"<{self._lanes} x i{width}>" if self._lanes else f"i{width}"

    def _add(self, text: str) -> str:
        self.lines.append(f"  %v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def _call(self, name: str, *values: str, extra: str = "", result: str = "") -> str:
        operands = ", ".join(f"{self.t} {value}" for value in values)
        return self._add(f"call {result or self.t} @llvm.{name}({operands}{extra})")

    def _constant(self, number: Callable[[], int]) -> str:
        count = self._pick((1, self._lanes or 1))
        values = [number() % (1 << self._width) for _ in range(count)]
        lanes = ", ".join(f"i{self._width} {value}" for value in values)
        if count > 1:
            return f"<{lanes}>"
        return f"splat ({lanes})" if self._lanes else str(values[0])

    def _any_number(self) -> int:
        near = (1 << self._pick(range(self._width))) + self._pick((0, 1, -1))
        bits = int.from_bytes(self._draw(st.binary(min_size=16, max_size=16)))
        return self._pick((near, -near, self._pick(range(-12, 13)), bits))

    def _maybe_constant(self, value: str) -> str:
        return self._constant(self._any_number) if self._chance(3) else value

    def _compare(self, a: str, b: str) -> str:
        return self._add(f"icmp {self._pick(_CONDITIONS)} {self.t} {a}, {b}")

    def _select(self, condition: str, a: str, b: str) -> str:
        return self._add(f"select {self._mask} {condition}, {self.t} {a}, {self.t} {b}")

    def _divisor(self) -> int:
        """Any number but 0 and -1."""
        number = self._any_number()
        return number if (number + 1) % (1 << self._width) > 1 else 3

    def binary(self, a: str, b: str) -> str:
        return self._add(f"{self._pick(_BINARY)} {self.t} {a}, {self._maybe_constant(b)}")

    def intrinsic(self, a: str, b: str) -> str:
        return self._call(self._pick(_INTRINSICS), a, self._maybe_constant(b))

    def unary(self, a: str, b: str) -> str:
        name = self._pick(_UNARY if self._width % 16 == 0 else _UNARY[:-1])
        return self._call(name, a, extra=", i1 false" * (name in ("ctlz", "cttz", "abs")))

    def shift(self, a: str, b: str) -> str:
        name = self._pick("shl lshr ashr shl lshr ashr ushl.sat sshl.sat".split())
        if self._chance(5):
            n = self._call("umin", b, self._constant(lambda: self._width - 1))
        else:
            n = self._constant(lambda: self._pick(range(self._width)))
        return self._call(name, a, n) if "." in name else self._add(f"{name} {self.t} {a}, {n}")

    def funnel(self, a: str, b: str) -> str:
        name, low = self._pick(("fshl", "fshr")), self._pick((a, b))
        return self._call(name, a, low, self._maybe_constant("%c"))

    def choose(self, a: str, b: str) -> str:
        condition = self._compare(a, self._maybe_constant(b))
        if self._chance(3):
            logic = self._pick(("and", "or", "xor"))
            condition = self._add(f"{logic} {self._mask} {condition}, {self._compare(b, '%c')}")
        return self._select(condition, self._maybe_constant(b), self._maybe_constant("%c"))

    def overflow(self, a: str, b: str) -> str:
        name = self._pick("su") + self._pick(("add", "sub", "mul"))
        pair = f"{{{self.t}, {self._mask}}}"
        both = self._call(f"{name}.with.overflow", a, self._maybe_constant(b), result=pair)
        value, flag = (self._add(f"extractvalue {pair} {both}, {i}") for i in (0, 1))
        return self._select(flag, "%c", value)

    def fixed_point(self, a: str, b: str) -> str:
        # Past 64 bits LLVM 22, the usual reference, wrongly saturates products that fit.
        name = self._pick("su") + "mul.fix" + self._pick(("", ".sat" * (self._width <= 64)))
        return self._call(name, a, b, extra=f", i32 {self._pick(range(self._width))}")

    def three_way(self, a: str, b: str) -> str:
        return self._call(self._pick("su") + "cmp", a, b) if self._width > 1 else a

    def divide(self, a: str, b: str) -> str:
        if self._width < 3:
            return a
        if self._chance(3):
            is_safe = self._add(f"icmp sgt {self.t} {b}, zeroinitializer")
            b = self._select(is_safe, b, self._constant(lambda: -3))
        else:
            b = self._constant(self._divisor)
        name = self._pick(("udiv", "urem", "sdiv", "srem"))
        result = self._add(f"{name} {self.t} {a}, {b}")
        if name.endswith("rem") and self._chance(4):
            return self._select(self._add(f"icmp eq {self.t} {result}, zeroinitializer"), a, "%c")
        return result

    def resize(self, a: str, b: str) -> str:
        width = self._draw(_WIDTHS)
        if width == self._width:
            return a
        other, casts = self._type(width), ["trunc", self._pick(("zext", "sext"))]
        there, back = casts if width < self._width else casts[::-1]
        x, y = (self._add(f"{there} {self.t} {value} to {other}") for value in (a, b))
        result = self._add(f"{self._pick(_BINARY)} {other} {x}, {y}")
        amount = f"splat (i{width} {width // 3})" if self._lanes else width // 3
        result = self._add(f"lshr {other} {result}, {amount}")
        return self._add(f"{back} {other} {result} to {self.t}")

    def move_lanes(self, a: str, b: str) -> str:
        if not (count := self._lanes):
            return a
        picks = ", ".join(f"i32 {self._pick(range(2 * count))}" for _ in range(count))
        return self._add(f"shufflevector {self.t} {a}, {self.t} {b}, <{count} x i32> <{picks}>")

    def one_lane(self, a: str, b: str) -> str:
        if not self._lanes:
            return a
        lane, index = f"i{self._width}", f"i32 {self._pick(range(self._lanes))}"
        if self._chance(5):
            x = self._call(f"vector.reduce.{self._pick(_REDUCTIONS)}", b, result=lane)
        else:
            x = self._add(f"extractelement {self.t} {b}, i32 {self._pick(range(self._lanes))}")
        if self._chance(3) and self._width > 4:
            index = f"{lane} " + self._add(f"urem {lane} {x}, {self._lanes}")
        return self._add(f"insertelement {self.t} {a}, {lane} {x}, {index}")

    def through_memory(self, a: str, b: str) -> str:
        slot = self._add(f"alloca {self.t}")
        self.lines.append(f"  store volatile {self.t} {a}, ptr {slot}")
        return self._add(f"load {self.t}, ptr {slot}")


KINDS = tuple(name for name in vars(_Body) if not name.startswith("_"))
"""The kinds of operation that `expressions` draws."""


def expressions(
    *, name: str = "f", steps: int = 2, vectors: bool = False, first: str | None = None
) -> st.SearchStrategy[str]:
    """The IR of a function of `steps` operations, whose three arguments and result have one type.

    That is an integer of 1 to 128 bits, or with `vectors` a vector of integers.
    `first` is one of `testing.arithmetic.KINDS`, and fixes the kind of the first operation.
    """
    if first not in (None, *KINDS):
        raise ValueError(f"`first` is {first!r}, but must be one of {', '.join(KINDS)}")

    @st.composite
    def drawn(draw: st.DrawFn) -> str:
        width = draw(_LANE_WIDTHS if vectors else _WIDTHS)
        counts = (2, 4, 1, 3, 8) if width <= 32 else (2, 4, 1, 3)
        body = _Body(draw, width, draw(st.sampled_from(counts)) if vectors else 0)
        t, values = body.t, ["%b", "%a"]
        for step in range(steps):
            kind = first if first and not step else draw(st.sampled_from(KINDS))
            values.append(getattr(body, kind)(values[-1], draw(st.sampled_from(values[:-1]))))
        head = f"define {t} @{name}({t} %a, {t} %b, {t} %c) {{"
        return Text("\n".join([head, *body.lines, f"  ret {t} {values[-1]}", "}\n"]))

    return drawn()
