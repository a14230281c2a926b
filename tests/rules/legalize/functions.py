"""Random functions over any integer or vector type. None has poison or undefined behaviour."""

import random

_BINARY = "add sub mul and or xor".split()
_INTRINSICS = "smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat".split()
_UNARY = "ctpop bitreverse ctlz cttz abs bswap".split()
_CONDITIONS = "eq ne ult ule ugt uge slt sle sgt sge".split()
_REDUCTIONS = "add mul and or xor smin smax umin umax".split()


class Function:
    """Each public method adds one operation on values of the function's type."""

    def __init__(self, rng, width, lanes):
        self.rng, self.width, self.lanes = rng, width, lanes
        self.t, self.mask, self.lines = self._type(width), self._type(1), []

    def _type(self, width):
        return f"<{self.lanes} x i{width}>" if self.lanes else f"i{width}"

    def _add(self, text):
        self.lines.append(f"  %v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def _call(self, name, *values, extra="", result=None):
        operands = ", ".join(f"{self.t} {value}" for value in values)
        return self._add(f"call {result or self.t} @llvm.{name}({operands}{extra})")

    def _constant(self, draw):
        if not self.lanes:
            return str(draw() % (1 << self.width))
        same = [draw()] * self.lanes
        values = self.rng.choice([same, [draw() for _ in same]])
        return f"<{', '.join(f'i{self.width} {v % (1 << self.width)}' for v in values)}>"

    def _any_number(self):
        rng = self.rng
        near = (1 << rng.randrange(self.width)) + rng.randint(-1, 1)
        return rng.choice([near, -near, rng.randint(-12, 12), rng.getrandbits(self.width)])

    def _maybe_constant(self, value):
        return self._constant(self._any_number) if self.rng.random() < 0.3 else value

    def _compare(self, a, b):
        return self._add(f"icmp {self.rng.choice(_CONDITIONS)} {self.t} {a}, {b}")

    def _select(self, condition, a, b):
        return self._add(f"select {self.mask} {condition}, {self.t} {a}, {self.t} {b}")

    def _amount(self, value):
        if self.rng.random() < 0.5:
            return self._constant(lambda: self.rng.randrange(self.width))
        return self._call("umin", value, self._constant(lambda: self.width - 1))

    def binary(self, a, b):
        return self._add(f"{self.rng.choice(_BINARY)} {self.t} {a}, {self._maybe_constant(b)}")

    def intrinsic(self, a, b):
        return self._call(self.rng.choice(_INTRINSICS), a, self._maybe_constant(b))

    def unary(self, a, b):
        name = self.rng.choice(_UNARY[: None if self.width % 16 == 0 else -1])
        return self._call(name, a, extra=", i1 false" * (name in ("ctlz", "cttz", "abs")))

    def shift(self, a, b):
        name = self.rng.choice("shl lshr ashr shl lshr ashr ushl.sat sshl.sat".split())
        amount = self._amount(b)
        return (
            self._call(name, a, amount)
            if "." in name
            else self._add(f"{name} {self.t} {a}, {amount}")
        )

    def funnel(self, a, b):
        name, low = self.rng.choice(["fshl", "fshr"]), self.rng.choice([a, b])
        return self._call(name, a, low, self._maybe_constant("%c"))

    def choose(self, a, b):
        condition = self._compare(a, self._maybe_constant(b))
        if self.rng.random() < 0.3:
            logic = self.rng.choice(_BINARY[3:])
            condition = self._add(f"{logic} {self.mask} {condition}, {self._compare(b, '%c')}")
        return self._select(condition, self._maybe_constant(b), self._maybe_constant("%c"))

    def overflow(self, a, b):
        name = self.rng.choice("su") + self.rng.choice(["add", "sub", "mul"])
        pair = f"{{{self.t}, {self.mask}}}"
        both = self._call(f"{name}.with.overflow", a, self._maybe_constant(b), result=pair)
        value, flag = (self._add(f"extractvalue {pair} {both}, {i}") for i in (0, 1))
        return self._select(flag, "%c", value)

    def fixed_point(self, a, b):
        # Past 64 bits LLVM 22, the reference, saturates products that fit.
        name = (
            self.rng.choice("su") + "mul.fix" + self.rng.choice(["", ".sat" * (self.width <= 64)])
        )
        return self._call(name, a, b, extra=f", i32 {self.rng.randrange(self.width)}")

    def three_way(self, a, b):
        return self._call(self.rng.choice("su") + "cmp", a, b) if self.width > 1 else a

    def divide(self, a, b):
        if self.width < 3:
            return a

        def divisor():
            number = self._any_number()
            return number if (number + 1) % (1 << self.width) > 1 else 3

        if self.rng.random() < 0.7:
            b = self._constant(divisor)
        else:
            is_safe = self._add(f"icmp sgt {self.t} {b}, {self._constant(lambda: 0)}")
            b = self._select(is_safe, b, self._constant(lambda: -3))
        name = self.rng.choice(["udiv", "urem", "sdiv", "srem"])
        result = self._add(f"{name} {self.t} {a}, {b}")
        if name.endswith("rem") and self.rng.random() < 0.4:
            is_multiple = self._add(f"icmp eq {self.t} {result}, {self._constant(lambda: 0)}")
            return self._select(is_multiple, a, "%c")
        return result

    def resize(self, a, b):
        width = self.rng.choice([1, 8, 16, 32, 64, self.rng.randint(1, 128)])
        if width == self.width:
            return a
        other, casts = self._type(width), ["trunc", self.rng.choice(["zext", "sext"])]
        there, back = casts if width < self.width else casts[::-1]
        x, y = (self._add(f"{there} {self.t} {value} to {other}") for value in (a, b))
        result = self._add(f"{self.rng.choice(_BINARY)} {other} {x}, {y}")
        amount = f"splat (i{width} {width // 3})" if self.lanes else width // 3
        result = self._add(f"lshr {other} {result}, {amount}")
        return self._add(f"{back} {other} {result} to {self.t}")

    def move_lanes(self, a, b):
        if not self.lanes:
            return a
        picks = ", ".join(f"i32 {self.rng.randrange(2 * self.lanes)}" for _ in range(self.lanes))
        return self._add(
            f"shufflevector {self.t} {a}, {self.t} {b}, <{self.lanes} x i32> <{picks}>"
        )

    def one_lane(self, a, b):
        if not self.lanes:
            return a
        lane, index = f"i{self.width}", self.rng.randrange(self.lanes)
        if self.rng.random() < 0.5:
            x = self._call(f"vector.reduce.{self.rng.choice(_REDUCTIONS)}", b, result=lane)
        else:
            x = self._add(f"extractelement {self.t} {b}, i32 {self.rng.randrange(self.lanes)}")
        if self.rng.random() < 0.3 and self.width > 4:
            index = f"{lane} " + self._add(f"urem {lane} {x}, {self.lanes}")
        else:
            index = f"i32 {index}"
        return self._add(f"insertelement {self.t} {a}, {lane} {x}, {index}")

    def through_memory(self, a, b):
        slot = self._add(f"alloca {self.t}")
        self.lines.append(f"  store volatile {self.t} {a}, ptr {slot}")
        return self._add(f"load {self.t}, ptr {slot}")


OPERATIONS = [name for name in vars(Function) if not name.startswith("_")]


def function(name, rng, width, lanes, operations):
    body, values = Function(rng, width, lanes), ["%b", "%a"]
    for operation in operations:
        values.append(getattr(body, operation)(values[-1], rng.choice(values[:-1])))
    t = body.t
    lines = [
        f"define {t} @{name}({t} %a, {t} %b, {t} %c) {{",
        *body.lines,
        f"  ret {t} {values[-1]}",
    ]
    return "\n".join([*lines, "}\n"])


def module(seed, count, vectors=False):
    """Every operation comes in turn, each followed by one more."""
    rng, functions = random.Random(seed), []
    for i in range(count):
        width = rng.choice([rng.choice([1, 8, 16, 32, 64, 128]), rng.randint(1, 128)])
        lanes = 0
        if vectors:
            width = rng.choice([8, 16, 32, 64, rng.choice([1, 3, 12, 24, 33, 65])])
            lanes = rng.choice([1, 2, 3, 4, 8] if width <= 32 else [1, 2, 3, 4])
        operations = [OPERATIONS[i % len(OPERATIONS)], rng.choice(OPERATIONS)]
        functions.append(function(f"f{i}", rng, width, lanes, operations))
    return "".join(functions)
