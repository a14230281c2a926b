"""Generated functions, with memory, branches and loops, through selection and the checker."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support import select

from egraph_backend import check
from egraph_backend.machine.target import cpus

TYPES = ("i8", "i16", "i32", "i32", "i64", "i24")
BINARY = "add sub mul and or xor shl lshr ashr udiv srem".split()
CALLS = "smin umax uadd.sat ssub.sat".split()
CONDITIONS = "eq ne ult sle sgt uge".split()
CONSTANTS = (0, 1, -1, 2, 3, 7, 8, 15, 24, 100, -128, 127)


class Writer:
    """Values are listed by type, and a block may use only those of the blocks that dominate it."""

    def __init__(self, random):
        self.pick, self.lines, self.block = random.choice, [], "entry"
        self.values = [("i32", "%a"), ("i64", "%b"), ("i8", "%c"), ("i16", "%d")]

    def define(self, t, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.values.append((t, name))
        return name

    def variable(self, t):
        u, name = self.pick([v for v in self.values[-6:] + self.values if v[0] in TYPES])
        if u == t:
            return name
        cast = "trunc" if int(u[1:]) > int(t[1:]) else self.pick(("zext", "sext"))
        return self.define(t, f"{cast} {u} {name} to {t}")

    def operand(self, t):
        return self.variable(t) if self.pick((0, 1)) else self.pick(CONSTANTS)

    def condition(self):
        t = self.pick(TYPES)
        operands = f"{self.variable(t)}, {self.operand(t)}"
        return self.define("i1", f"icmp {self.pick(CONDITIONS)} {t} {operands}")

    def arithmetic(self, t):
        name, a, b = self.pick(BINARY), self.variable(t), self.operand(t)
        if name[0] == "s" and name[1] == "h" or name.endswith("shr"):
            b = self.define(t, f"and {t} {b}, 7")
        elif name in ("udiv", "srem"):
            b = self.pick((3, 7, 8, 100))
        self.define(t, f"{name} {t} {a}, {b}")

    def intrinsic(self, t):
        operands = f"{t} {self.variable(t)}, {t} {self.operand(t)}"
        self.define(t, f"call {t} @llvm.{self.pick(CALLS)}({operands})")

    def choice(self, t):
        arms = f"{t} {self.operand(t)}, {t} {self.operand(t)}"
        self.define(t, f"select i1 {self.condition()}, {arms}")

    def access(self, t):
        offset = self.pick((0, 8, 4096))
        address = self.define(
            "ptr", f"getelementptr i8, ptr {self.pick(('%p', '%q'))}, i32 {offset}"
        )
        if self.pick((0, 1)):
            self.define(t, f"load {t}, ptr {address}")
        else:
            self.lines.append(f"store {t} {self.operand(t)}, ptr {address}")

    def straight(self):
        steps = (self.arithmetic, self.arithmetic, self.intrinsic, self.choice, self.access)
        for _ in range(self.pick((1, 2, 3))):
            self.pick(steps)(self.pick(TYPES))

    def start(self, block):
        self.lines.append(f"{block}:")
        self.block = block

    def branch(self):
        t, label = self.pick(TYPES), f"b{len(self.lines)}"
        skipped = f"[{self.operand(t)}, %{self.block}]"
        self.lines.append(f"br i1 {self.condition()}, label %{label}.then, label %{label}.end")
        outer = list(self.values)
        self.start(f"{label}.then")
        self.pick((self.straight, self.straight, self.loop))()
        taken = f"[{self.variable(t)}, %{self.block}]"
        self.lines.append(f"br label %{label}.end")
        self.values = outer
        self.start(f"{label}.end")
        self.define(t, f"phi {t} {skipped}, {taken}")

    def loop(self):
        t, label = self.pick(TYPES), f"b{len(self.lines)}"
        first, before = self.variable(t), self.block
        count = self.define("i32", f"and i32 {self.variable('i32')}, 3")
        self.lines.append(f"br label %{label}")
        self.start(label)
        i = self.define("i32", f"phi i32 [0, %{before}], [%{label}.i, %{label}]")
        carried = self.define(t, f"phi {t} [{first}, %{before}], [%{label}.x, %{label}]")
        self.straight()
        self.lines.append(f"%{label}.x = add {t} {carried}, {self.variable(t)}")
        self.lines.append(f"%{label}.i = add i32 {i}, 1")
        again = self.define("i1", f"icmp ult i32 {i}, {count}")
        self.lines.append(f"br i1 {again}, label %{label}, label %{label}.end")
        self.start(f"{label}.end")

    def function(self, name):
        for _ in range(2):
            self.pick((self.straight, self.straight, self.branch, self.loop))()
        t = self.pick(("i8", "i32", "i64"))
        self.lines.append(f"ret {t} {self.variable(t)}")
        extension = self.pick(("", "zeroext", "signext")) * (t == "i8")
        parameters = "i32 %a, i64 %b, i8 signext %c, i16 %d, ptr %p, ptr %q"
        body = "\n".join(self.lines)
        return f"define {extension} {t} @{name}({parameters}) {{\nentry:\n{body}\n}}\n"


def modules(size):
    def module(random):
        return "".join(Writer(random).function(f"f{i}") for i in range(size))

    return st.randoms(use_true_random=True).map(module)


@pytest.mark.parametrize("cpu", cpus())
@settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(modules(3))
def test_generated_functions_select_and_check(cpu, text):
    if cpu in ("cypress", "redwood", "cayman"):  # R600 has no flat addresses.
        text = text.replace(" ptr ", " ptr addrspace(1) ")
    faults = [str(c) for c in check(select(text, cpu)) if c.verdict not in ("proved", "tested")]
    assert not faults
