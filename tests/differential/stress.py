"""Programs from llvm-stress, with all that is undefined taken out, so that they can be run.

Indices, shift amounts and divisors are brought into range, each NaN becomes one and the same, and
loops share a supply of fuel. About half of the values are written to a log, which is printed.
"""

import random
import re
import subprocess

ROOM = 256
"""Bytes for any one value."""
_TYPE = r"(?:<\d+ x \w+>|\w+)"
_MAIN = r"""
@format = private constant [9 x i8] c"%%d %%lx\0A\00\00"
@log = global [%(words)d x i64] zeroinitializer, align 256
@data = global [96 x i64] [%(data)s], align 256
declare i32 @printf(ptr, ...)
declare void @%(name)s(ptr, ptr, ptr, i32, i64, i8)
define i32 @main() {
start:
  call void @%(name)s(ptr @data, ptr getelementptr (i8, ptr @data, i64 256),
      ptr getelementptr (i8, ptr @data, i64 512), i32 %(i32)d, i64 %(i64)d, i8 %(i8)d)
  br label %%each
each:
  %%i = phi i32 [0, %%start], [%%next, %%each]
  %%place = getelementptr i64, ptr @log, i32 %%i
  %%word = load i64, ptr %%place
  call i32 (ptr, ...) @printf(ptr @format, i32 signext %%i, i64 %%word)
  %%next = add i32 %%i, 1
  %%more = icmp ult i32 %%next, %(words)d
  br i1 %%more, label %%each, label %%done
done:
  ret i32 0
}
"""


def _shape(t):
    """The number of lanes, or 0, and the type of each."""
    found = re.fullmatch(r"<(\d+) x (\w+)>", t)
    return (int(found[1]), found[2]) if found else (0, t)


def _like(t, element):
    lanes, _ = _shape(t)
    return f"<{lanes} x {element}>" if lanes else element


def _constant(t, value):
    lanes, element = _shape(t)
    return f"splat ({element} {value})" if lanes else str(value)


def _operands(text):
    """Split at the commas that no bracket holds."""
    return re.findall(r"\s*((?:<[^>]*>|\([^)]*\)|[^,<(])+)", text)


def _typed(operand):
    return re.fullmatch(rf"({_TYPE}) (.*)", operand).groups()


class _Tamer:
    def __init__(self, rng):
        self.rng, self.lines, self.logged = rng, [], 0

    def add(self, text):
        self.lines.append(f"  %t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def choose(self, test, t, a, b):
        return self.add(f"select {_like(t, 'i1')} {self.add(test)}, {t} {a}, {t} {b}")

    def index(self, vector, operand):
        lanes, index = _shape(_typed(vector)[0])[0], _typed(operand)[1]
        is_literal = index.lstrip("-").isdigit()
        return f"i32 {int(index) % lanes if is_literal else self.add(f'urem {operand}, {lanes}')}"

    def store(self, t, value, place, word=""):
        """How a vector of bits lies in memory is not for us to test: LLVM's passes disagree."""
        if _shape(t)[1] == "i1":
            t, value = _like(t, "i8"), self.add(f"zext {t} {value} to {_like(t, 'i8')}")
        self.lines.append(f"  store {word}{t} {value}, {place}, align 1")

    def computed(self, opcode, rest):
        """The type and the name of the result."""
        if found := re.fullmatch(rf"(.*) to ({_TYPE})", rest):
            (t, value), to = _typed(found[1]), found[2]
            if opcode in ("fptosi", "fptoui"):
                largest = _constant(t, 0.5 if _shape(to)[1] == "i1" else 100.0)
                size = self.add(f"call {t} @llvm.fabs({t} {value})")
                value = size if opcode == "fptoui" else value
                value = self.choose(f"fcmp olt {t} {size}, {largest}", t, value, "zeroinitializer")
            return to, self.add(f"{opcode} {t} {value} to {to}")
        if opcode in ("icmp", "fcmp"):
            t = _typed(_operands(rest.split(" ", 1)[1])[0])[0]
            return _like(t, "i1"), self.add(f"{opcode} {rest}")
        parts = _operands(rest)
        if opcode == "load":
            t, held = parts[0], re.sub(r"\bi1\b", "i8", parts[0])
            value = self.add(f"load {held}, {parts[1]}, align 1")
            return t, value if held == t else self.add(f"trunc {held} {value} to {t}")
        t = _typed(parts[1 if opcode == "select" else 0])[0]
        result, element = t, _shape(t)[1]
        if opcode in ("extractelement", "insertelement"):
            parts[-1] = self.index(parts[0], parts[-1])
            result = element if opcode == "extractelement" else t
        elif opcode == "shufflevector":
            result = _like(_typed(parts[2])[0], element)
        elif opcode in ("shl", "lshr", "ashr"):
            parts[1] = self.add(f"and {t} {parts[1]}, {_constant(t, int(element[1:]) - 1)}")
        elif opcode in ("udiv", "urem", "sdiv", "srem") and element == "i1":
            opcode = "xor"
        elif opcode in ("udiv", "urem", "sdiv", "srem"):
            after = self.add(f"add {t} {parts[1]}, {_constant(t, 1)}")
            test = f"icmp ult {t} {after}, {_constant(t, 2)}"
            parts[1] = self.choose(test, t, _constant(t, 7), parts[1])
        return result, self.add(f"{opcode} {', '.join(parts)}")

    def define(self, name, opcode, rest):
        if opcode == "alloca":
            self.lines.append(f"  {name} = alloca [{ROOM} x i8]")
            self.lines.append(f"  call void @llvm.memset(ptr {name}, i8 65, i64 {ROOM}, i1 0)")
            return
        t, value = self.computed(opcode, rest)
        if _shape(t)[1] in ("float", "double") and opcode[0] == "f":
            value = self.choose(f"fcmp ord {t} {value}, {value}", t, value, _constant(t, 1.5))
        self.lines.append(f"  {name} = bitcast {t} {value} to {t}")
        if "ptr" not in t and self.rng.random() < 0.5:
            self.store(t, name, f"ptr getelementptr (i8, ptr @log, i64 {self.logged})", "volatile ")
            lanes, element = _shape(t)
            bits = {"float": 32, "double": 64, "i1": 8}.get(element) or int(element[1:])
            self.logged += max((lanes or 1) * bits // 8, 8)

    def line(self, line):
        line = re.sub(r"\bi32 (poison|undef)\b", "i32 1", line.split(";")[0].rstrip())
        line = re.sub(r"\b(poison|undef)\b", "zeroinitializer", line)
        if found := re.fullmatch(r"  (%[\w.]+) = (\w+) (.*)", line):
            self.define(*found.groups())
        elif line.startswith("  store "):
            value, place = _operands(line.removeprefix("  store "))[:2]
            self.store(*_typed(value), place)
        elif found := re.fullmatch(r"  br i1 (\S+), (.*)", line):  # Its first way leads back.
            fuel = self.add(f"sub i32 {self.add('load i32, ptr @fuel')}, 1")
            self.lines.append(f"  store i32 {fuel}, ptr @fuel")
            again = self.add(f"and i1 {found[1]}, {self.add(f'icmp sgt i32 {fuel}, 0')}")
            self.lines.append(f"  br i1 {again}, {found[2]}")
        else:
            self.lines.append(line)


def raw(seed, size=100):
    command = ["llvm-stress-22", f"-seed={seed}", f"-size={size}"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tamed(seed, size=100):
    """The IR of the function, and that of a program which calls it and prints its log."""
    rng = random.Random(seed)
    tamer = _Tamer(rng)
    for line in raw(seed, size).splitlines():
        tamer.line(line)
    words = tamer.logged // 8 + 1
    tamer.lines += ["@fuel = internal global i32 20", f"@log = external global [{words} x i64]"]
    inputs = {f"i{bits}": rng.getrandbits(bits - 1) for bits in (8, 32, 64)}
    data = ", ".join(f"i64 {rng.getrandbits(63)}" for _ in range(96))
    main = _MAIN % {"name": f"autogen_SD{seed}", "words": words, "data": data, **inputs}
    return "\n".join(tamer.lines), main
