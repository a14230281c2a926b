"""Seeded random kernels with divergent loops, switches and irreducible control flow.

Each block may go to any other, until a lane's fuel is spent. Variables of several types flow along
every edge, and are stored at the end.
"""

import re
from random import Random

TYPES = {"a": "i32", "b": "i32", "count": "i32", "fuel": "i32", "x": "float", "flag": "i1"}
TYPES["wide"] = "i64"
STARTS = {"a": "%t", "b": "%q", "count": "0", "fuel": "%start", "x": "%real", "flag": "%first"}
STARTS["wide"] = "1"
HEADER = "declare i32 @llvm.amdgcn.workitem.id.x()\n"


def _statement(random, block):
    """`count` and `b` stay uniform unless control flow makes them differ."""
    n = random.randrange(1, 9)
    variable, text = random.choice(
        [
            ("a", "add i32 {a}, {b}"),
            ("a", f"mul i32 {{a}}, {2 * n + 1}"),
            ("a", "select i1 {flag}, i32 {count}, i32 {a}"),
            ("a", f"lshr i32 {{a}}, {n % 3}"),
            ("b", f"add i32 {{b}}, {n}"),
            ("b", "xor i32 {b}, {count}"),
            ("count", "add i32 {count}, 1"),
            ("count", "add i32 {count}, 1"),
            *[("x", "fneg float {x}")] * 3,
            ("x", "uitofp i32 {a} to float"),
            ("flag", "trunc i32 {count} to i1"),
            ("flag", "trunc i32 {a} to i1"),
            ("flag", "xor i1 {flag}, true"),
            ("wide", "mul i64 {wide}, 4294967299"),
            ("wide", "zext i32 {count} to i64"),
            ("a", "trunc i64 {wide} to i32"),
            ("b", "bitcast float {x} to i32"),
            ("a", "load i32, ptr addrspace(1) %own"),
            ("flag", "icmp ult i32 {b}, {count}"),
            (None, "store i32 {count}, ptr addrspace(1) %own"),
            (None, "store volatile i32 {b}, ptr addrspace(1) %own"),
        ]
    )
    if variable:
        block.values[variable] = block.define(text)
    else:
        block.lines.append(text.format(**block.values))


class _Block:
    def __init__(self, number):
        self.name, self.lines, self.successors = f"b{number}", [], []
        self.values = {variable: f"%{variable}.{self.name}" for variable in TYPES}

    def define(self, text):
        name = f"%{self.name}.{len(self.lines)}"
        self.lines.append(f"{name} = {text.format(**self.values)}")
        return name


def _terminate(random, block, here, last):
    """An edge that goes back is taken only while there is fuel, so each lane ends."""
    later = [f"b{random.choice([here + 1, random.randint(here + 1, last)])}" for _ in range(4)]
    kind, subject = random.random(), random.choice(["{a}", "{a}", "{b}", "{count}", "%t", "%q"])
    if kind < 0.25:
        block.successors, text = later[:1], f"br label %{later[0]}"
    elif kind < 0.4:
        low = block.define(f"and i32 {subject}, 3")
        cases = (
            f"i32 {n}, label %{b}"
            for n, b in zip(random.sample(range(4), 3), later[1:], strict=True)
        )
        block.successors, text = later, f"switch i32 {low}, label %{later[0]} [{' '.join(cases)}]"
    else:
        low = block.define(f"and i32 {subject}, {random.choice([1, 2, 3])}")
        bit = random.choice([block.values["flag"], *[block.define(f"icmp ne i32 {low}, 0")] * 2])
        if kind > 0.5:
            block.values["fuel"] = block.define("add i32 {fuel}, -1")
            bit = block.define(f"and i1 {bit}, {block.define('icmp sgt i32 {fuel}, 0')}")
            later[0] = f"b{random.randint(0, here)}"
        block.successors, text = later[:2], f"br i1 {bit}, label %{later[0]}, label %{later[1]}"
    block.lines.append(text)


def _leave(block):
    block.values["flag"] = block.define("select i1 {flag}, i32 7, i32 9")
    for i, variable in enumerate(("a", "b", "count", "x", "flag", "wide")):
        at = block.define(f"getelementptr i32, ptr addrspace(1) %own, i32 {i + 1}")
        t = TYPES[variable].replace("i1", "i32")
        block.lines.append(f"store {t} {block.values[variable]}, ptr addrspace(1) {at}")
    block.lines.append("ret void")


def kernel(seed):
    random = Random(seed)
    blocks = [_Block(i) for i in range(random.randint(4, 9))]
    for i, block in enumerate(blocks[:-1]):
        for _ in range(random.randrange(4)):
            _statement(random, block)
        if i > 1 and random.random() < 0.1:
            _leave(block)
        else:
            _terminate(random, block, i, len(blocks) - 1)
    _leave(blocks[-1])

    second = random.choice(blocks[:-1]).name
    edges = [("entry", STARTS, name) for name in ("b0", second)]
    edges += [(b.name, b.values, name) for b in blocks for name in b.successors]
    reached = ["entry"]
    for source in reached:
        reached += dict.fromkeys(to for b, _, to in edges if b == source and to not in reached)
    blocks = [block for block in blocks if block.name in reached]
    edges = [edge for edge in edges if edge[0] in reached]
    lines = [
        f"define amdgpu_kernel void @kernel{seed}(ptr addrspace(1) %out, i32 %q) {{",
        "entry:",
        "%t = call i32 @llvm.amdgcn.workitem.id.x()",
        "%own = getelementptr [8 x i32], ptr addrspace(1) %out, i32 %t",
        "%real = uitofp i32 %t to float",
        f"%low = and i32 {random.choice(['%t', '%t', '%q'])}, 3",
        "%start = add i32 %low, 3",
        f"%first = trunc i32 {random.choice(['%t', '%q'])} to i1",
        f"br i1 %first, label %b0, label %{second}",
    ]
    for block in blocks:
        lines.append(f"{block.name}:")
        for variable, t in TYPES.items():
            pairs = [f"[{values[variable]}, %{b}]" for b, values, to in edges if to == block.name]
            lines.append(f"%{variable}.{block.name} = phi {t} {', '.join(pairs)}")
        lines += block.lines
    return "\n".join([*lines, "}\n"])


def _without_needless_phis(text):
    """As a compiler would write it: a phi whose inputs are all one value is that value."""
    for found in re.finditer(r"(%\S+) = phi \S+ (.*)\n", text):
        values = set(re.findall(r"\[(\S+),", found[2])) - {found[1]}
        if len(values) == 1:
            rest = text.replace(found[0], "")
            return _without_needless_phis(re.sub(rf"{re.escape(found[1])}\b", values.pop(), rest))
    return text


def module(seeds):
    return HEADER + "".join(_without_needless_phis(kernel(seed)) for seed in seeds)
