"""An interpreter of the pseudocode in AMD's manuals, for one lane.

Integers are unbounded until they are cast, assigned to a field or read through one.
"""

import math
import operator
import re
import struct
from fractions import Fraction
from typing import NamedTuple

from egraph_backend.ir import ieee
from egraph_backend.ir.types import floating

TOKEN = re.compile(
    r"\d+'[UIFB]\b|\d+'|0x[\da-f]+U?L*|\d+\.\d+F?|\d+[UF]?L*|\.?[A-Za-z_]\w*|[-+]=|\*\*|<<|>>|<>"
    r"|[<>=!]=|&&|\|\||\S"
)
BINARY = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne, "<>": lambda a, b: a < b or a > b},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": operator.lshift, ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: a / b if b else a * math.copysign(math.inf, b)},
    {"**": lambda a, b: Fraction(a) ** max(-4000, min(b, 4000))},
]
ENDS = ("", "endif", "elsif", "else", "endfor", ")")


class Value(NamedTuple):
    number: object
    width: int = 32
    is_signalling: bool = False


def from_bits(bits, kind, width):
    bits &= (1 << width) - 1
    if kind == "f":
        number = struct.unpack(
            {16: "e", 32: "f", 64: "d"}[width], bits.to_bytes(width // 8, "little")
        )[0]
        quiet = ieee.quiet_nan(floating(width))
        return Value(number, width, math.isnan(number) and bits & quiet != quiet)
    return Value(bits - (bits >> width - 1 << width) if kind == "i" else bits, width)


def to_bits(value, width=None):
    width = width or value.width
    if isinstance(value.number, int):
        return value.number & (1 << width) - 1
    return ieee.to_bits(value.number, floating(width))


def _exactly(compute, *numbers):
    """Doubles round, and tell the sign of a zero."""
    is_plain = all(isinstance(x, Fraction) or math.isfinite(x) for x in numbers)
    exact = compute(*map(Fraction, numbers)) if is_plain else 0
    if exact:
        return exact
    return compute(*(x if isinstance(x, float) else 1.0 for x in numbers))


def _fma(a, b, c):
    if math.isfinite(a) and math.isfinite(b) and not math.isfinite(c):
        return c
    return _exactly(lambda x, y, z: x * y + z, a, b, c)


def _converted(target, number):
    kind, width = target[0], int(target[1:])
    if kind == "f":
        return from_bits(ieee.to_bits(float(number), floating(width)), "f", width)
    low = -(1 << width - 1) * (kind == "i")
    return Value(
        0 if number != number else int(max(low, min(number, low + (1 << width) - 1))), width
    )


def _whole(round_):
    return lambda x: math.copysign(round_(x), x) if math.isfinite(x) else x


def _exponent(value):
    size = to_bits(value._replace(number=abs(value.number)))
    return Value(size >> ieee.FRACTION_BITS[value.width])


ON_NUMBERS = {
    "signext": int,
    "signext_from_bit": lambda x, n: from_bits(x, "i", min(n, 32)).number if n else 0,
    "abs": abs,
    "trunc": _whole(math.trunc),
    "floor": _whole(math.floor),
    "fract": lambda x: x % 1 if math.isfinite(x) else math.nan,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "pow": math.pow,
    "sin": lambda x: math.sin(x) if math.isfinite(x) else math.nan,
    "cos": lambda x: math.cos(x) if math.isfinite(x) else math.nan,
    "log2": lambda x: math.log2(x) if x > 0 else math.nan,
    "u4_to_u32": int,
    "fma": _fma,
    "mantissa": lambda x: math.frexp(x)[0],
    "sign": lambda x: math.copysign(1, x) < 0,
    "isEven": lambda x: math.isfinite(x) and x % 2 == 0,
    "isNAN": math.isnan,
    "cvtToQuietNAN": float,
}
ON_VALUES = {
    "exponent": _exponent,
    "isSignalNAN": lambda x: Value(x.is_signalling),
    "isQuietNAN": lambda x: Value(math.isnan(x.number) and not x.is_signalling),
}


class Leave(Exception):
    """`break`, or `return` with its value."""


class Parser:
    """Gives nested tuples, each with the name of the method of `Run` that it stands for."""

    def __init__(self, text):
        self.tokens = ["", *TOKEN.findall(re.sub(r"//.*", "", text))[::-1]]

    def accept(self, token):
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def expect(self, token):
        assert self.accept(token), f"expected {token} before {self.tokens[:-6:-1]}"

    def until(self, end):
        found = []
        while not self.accept(end):
            found.append(self.expression())
            self.accept(",")
        return found

    def block(self):
        statements = []
        while self.tokens[-1] not in ENDS:
            statements.append(self.statement())
            self.accept(";")
        return ("block", statements)

    def statement(self):
        if self.accept("declare"):
            while self.tokens.pop() != ";":
                pass
            return ("block", [])
        if self.accept("if"):
            return self.conditional()
        if self.accept("for"):
            name, _ = self.tokens.pop(), self.expect("in")
            first, _, last, _ = (
                self.expression(),
                self.expect(":"),
                self.expression(),
                self.expect("do"),
            )
            body, _ = self.block(), self.expect("endfor")
            return ("loop", name, first, last, body)
        if self.accept("break"):
            return ("leave", ("constant", Value(0)))
        if self.accept("return"):
            return ("leave", self.expression())
        left = self.expression()
        if self.accept("="):
            return ("assign", left, self.expression())
        if self.tokens[-1] in ("+=", "-="):
            return (
                "assign",
                left,
                ("binary", BINARY[8][self.tokens.pop()[0]], left, self.expression()),
            )
        return ("leave", left)

    def conditional(self):
        condition, _, then = self.expression(), self.expect("then"), self.block()
        if self.accept("elsif"):
            return ("choose", condition, then, self.conditional())
        otherwise = self.block() if self.accept("else") else ("block", [])
        self.expect("endif")
        return ("choose", condition, then, otherwise)

    def expression(self):
        value = self.binary(0)
        if not self.accept("?"):
            return value
        then, _ = self.expression(), self.expect(":")
        return ("choose", value, then, self.expression())

    def binary(self, level):
        if level == len(BINARY):
            return self.unary()
        value = self.binary(level + 1)
        while self.tokens[-1] in BINARY[level]:
            value = ("binary", BINARY[level][self.tokens.pop()], value, self.binary(level + 1))
        return value

    def unary(self):
        signs = {"-": operator.neg, "+": operator.pos, "~": operator.invert, "!": operator.not_}
        if self.tokens[-1] in signs:
            return ("unary", signs[self.tokens.pop()], self.unary())
        value = self.atom()
        while True:
            if re.fullmatch(r"\.[uifb]\d+", self.tokens[-1]):
                field = self.tokens.pop()
                value = ("typed", value, field[1], int(field[2:]))
            elif self.accept("["):
                high = self.expression()
                value = ("bits", value, high, self.expression() if self.accept(":") else high)
                self.expect("]")
            else:
                return value

    def atom(self):
        token = self.tokens.pop()
        if token == "(":
            return self.until(")")[0]
        if token == "{":
            return ("joined", self.until("}"))
        if token == "lambda":
            self.expect("(")
            names, _, body = [name for _, name in self.until(")")], self.expect("("), self.block()
            self.expect(")")
            return ("constant", (names, body))
        if "'" in token:
            width, kind = token.split("'")
            return ("cast", self.atom(), kind.lower() or "b", int(width))
        if token[0].isdigit():
            is_float = "." in token
            number = float(token.rstrip("F")) if is_float else int(token.rstrip("ULF"), 0)
            return ("constant", Value(number, 64 if is_float or "LL" in token else 32))
        if token == "WAVE_MODE":
            self.tokens.pop()
            return ("constant", Value(1))
        if token in ("MEM", "in", "A", "B") and self.accept("["):
            return ("element", token, self.until("]")[0])
        return ("call", token, self.until(")")) if self.accept("(") else ("name", token)


class Run:
    """`variables` hold bits or values. `MEM` holds bytes, and `others` gives other instructions."""

    def __init__(self, variables, others):
        fixed = {"laneId": Value(0), "INF": Value(math.inf), "OFFSET": Value(0)}
        self.variables, self.others = {"in": {}, "A": {}, "B": {}, **fixed, **variables}, others

    def __call__(self, node):
        return getattr(self, node[0])(*node[1:])

    def block(self, statements):
        for statement in statements:
            self(statement)

    def loop(self, name, first, last, body):
        try:
            for i in range(self(first).number, self(last).number + 1):
                self.variables[name] = Value(i)
                self(body)
        except Leave:
            pass

    def leave(self, value):
        raise Leave(self(value))

    def choose(self, condition, then, otherwise):
        return self(then if self(condition).number else otherwise)

    def constant(self, value):
        return value

    def name(self, name):
        return self.variables.get(name, Value(0))

    def element(self, name, index):
        at, table = self(index).number, self.variables[name]
        if name != "MEM":
            return table[at]
        return Value(sum(table.get(at + i, 0) << 8 * i for i in range(8)), 64)

    def unary(self, function, value):
        value = self(value)
        return Value(function(value.number), value.width)

    def binary(self, function, a, b):
        a, b = self(a), self(b)
        if function is operator.mul and Fraction in (type(a.number), type(b.number)):
            return Value(_exactly(function, a.number, b.number), a.width)
        return Value(function(a.number, b.number), max(a.width, b.width))

    def typed(self, value, kind, width):
        value = self(value)
        return from_bits(value.number, kind, width) if isinstance(value.number, int) else value

    def cast(self, value, kind, width):
        value = self(value)
        if kind == "f" or not isinstance(value.number, int):
            return (
                value
                if isinstance(value.number, Fraction)
                else value._replace(number=float(value.number))
            )
        return from_bits(value.number, kind, width)

    def bits(self, value, high, low):
        high, low = self(high).number, self(low).number
        step, whole = 1 if low <= high else -1, self(value).number
        bits = [whole >> i & 1 for i in range(low, high + step, step)]
        return Value(sum(bit << i for i, bit in enumerate(bits)), len(bits))

    def joined(self, parts):
        bits = width = 0
        for part in map(self, parts):
            bits, width = bits << part.width | to_bits(part), width + part.width
        return Value(bits, width)

    def call(self, name, arguments):
        values = list(map(self, arguments))
        if name in self.variables:
            names, body = self.variables[name]
            try:
                Run(self.variables | dict(zip(names, values, strict=True)), self.others)(body)
            except Leave as returned:
                return returned.args[0]
        if name.startswith("Calc"):
            return self.variables["ADDR"]
        if name.startswith("v_"):
            inner = Run({f"S{i}": value for i, value in enumerate(values)}, self.others)
            inner(self.others(name.upper()))
            kind, width = name[-3], int(name[-2:])
            return from_bits(inner.variables["D0"].number, kind, width)
        if "_to_" in name:
            return _converted(name.partition("_to_")[2], values[0].number)
        if name in ON_VALUES:
            return ON_VALUES[name](*values)
        return Value(ON_NUMBERS[name](*(value.number for value in values)), values[0].width)

    def assign(self, place, value):
        self.put(place, self(value))

    def put(self, place, value, low=0, width=None):
        """`width` is None until a field or a type has said it."""
        match place:
            case ("joined", parts):
                for part in reversed(parts):
                    self.put(part, Value(value.number >> low))
                    low += part[3]
            case ("typed", inner, _, bits):
                self.put(
                    inner, value if width else Value(to_bits(value, bits), bits), low, width or bits
                )
            case ("bits", inner, high, first):
                first = self(first).number
                self.put(inner, value, low + first, width or self(high).number - first + 1)
            case ("element", "MEM", index):
                for i in range(width // 8):
                    self.variables["MEM"][self(index).number + i] = value.number >> 8 * i & 255
            case ("element", name, index):
                self.variables[name][self(index).number] = value
            case ("name", name) if width:
                mask = (1 << width) - 1 << low
                bits = self.name(name).number & ~mask | value.number << low & mask
                self.variables[name] = Value(bits, max(32, low + width))
            case ("name", name):
                self.variables[name] = value
