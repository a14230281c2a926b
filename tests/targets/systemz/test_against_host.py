"""Selected code gives, under qemu, what the same IR gives on the host."""

import random
import re

import pytest
from systemz.running import THOROUGH, differences, needs_qemu

pytestmark = needs_qemu

_INTEGERS = {
    **{op: f"%r = {op} T %a, %b" for op in ("add", "sub", "mul", "and", "or", "xor")},
    **{op: f"%n = and T %b, 7\n%r = {op} T %a, %n" for op in ("shl", "lshr", "ashr")},
    **{
        op.replace(".", "_"): f"%r = call T @llvm.{op}(T %a, T %b)"
        for op in ("smin", "umax", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat")
    },
    **{op: f"%r = call T @llvm.{op}(T %a, i1 false)" for op in ("abs", "ctlz", "cttz")},
    **{op: f"%r = call T @llvm.{op}(T %a)" for op in ("ctpop", "bitreverse")},
    **{op: f"%r = call T @llvm.{op}(T %a, T %b, T %c)" for op in ("fshl", "fshr")},
    **{
        f"select_{condition}": f"%k = icmp {condition} T %a, %b\n%r = select i1 %k, T %c, T -7"
        for condition in ("eq", "ult", "sle")
    },
    **{
        f"{op}_overflow": f"%s = call {{T, i1}} @llvm.{op}.with.overflow(T %a, T %b)\n"
        "%v = extractvalue {T, i1} %s, 0\n%k = extractvalue {T, i1} %s, 1\n"
        "%r = select i1 %k, T %c, T %v"
        for op in ("sadd", "uadd", "ssub", "usub", "umul")
    },
    "insert": "%x = and T %a, -61\n%y = lshr T %b, 1\n%z = and T %y, 60\n%r = or T %x, %z",
    "under_mask": "%x = and T %a, 36\n%k = icmp eq T %x, 4\n%r = select i1 %k, T %b, T %c",
    "in_memory": "%p = alloca T\nstore T %a, ptr %p\n%x = load T, ptr %p\n%y = add T %x, 5\n"
    "store T %y, ptr %p\n%z = load T, ptr %p\n%r = sub T %b, %z",
    "loop": "br label %l\nl:\n%i = phi T [0, %0], [%j, %l]\n%s = phi T [%a, %0], [%r, %l]\n"
    "%m = mul T %s, %b\n%r = xor T %m, %i\n%j = add T %i, 1\n%k = icmp ult T %j, 9\n"
    "br i1 %k, label %l, label %e\ne:",
}


_SAFE_DIVISOR = "%o = or T %b, 2\n%d = and T %o, -2\n"
_INTEGERS |= {op: f"{_SAFE_DIVISOR}%r = {op} T %a, %d" for op in ("sdiv", "udiv", "srem", "urem")}
_INTEGERS |= {
    "constant_dividend": f"{_SAFE_DIVISOR}%r = sdiv T -100, %d",
    "add_carry": "%k = icmp ult T %a, %b\n%z = zext i1 %k to T\n%r = add T %c, %z",
    "both_or_third": "%x = icmp slt T %a, %b\n%y = icmp ne T %b, %c\n%z = icmp ult T %c, 9\n"
    "%j = and i1 %x, %y\n%k = select i1 %j, i1 true, i1 %z\nbr i1 %k, label %t, label %e\n"
    "t:\n%m = mul T %a, %c\nbr label %e\ne:\n%r = phi T [%m, %t], [%b, %0]",
}

_FLOATS = {
    **{op: f"%r = {op} T %a, %b" for op in ("fadd", "fsub", "fmul", "fdiv")},
    **{op: f"%r = call T @llvm.{op}(T %a)" for op in ("sqrt", "fabs", "floor", "round", "rint")},
    **{op: f"%r = call T @llvm.{op}(T %a, T %b)" for op in ("copysign", "maximum")},
    "fused": "%n = fneg T %c\n%r = call T @llvm.fma(T %a, T %b, T %n)",
    **{
        f"select_{condition}": f"%k = fcmp {condition} T %a, %b\n%r = select B %k, T %c, T %a"
        for condition in ("oeq", "ult", "one", "uno", "ogt")
    },
    "classes": "%k = call B @llvm.is.fpclass(T %a, i32 615)\n%r = select B %k, T %b, T %c",
    "through_integer": "%i = call I @llvm.fptosi.sat(T %a)\n%r = sitofp I %i to T",
    "through_unsigned": "%i = call I @llvm.fptoui.sat(T %a)\n%r = uitofp I %i to T",
}

_LANES = {
    **{op: f"%r = {op} T %a, %b" for op in ("sub", "mul")},
    **{op: f"%n = and T %b, splat (E 7)\n%r = {op} T %a, %n" for op in ("shl", "ashr")},
    **{op: f"%r = call T @llvm.{op}(T %a, T %b)" for op in ("smin", "usub.sat")},
    "ctpop": "%r = call T @llvm.ctpop(T %a)",
    "select": "%k = icmp sle T %a, %b\n%r = select B %k, T %c, T %b",
    "any": "%m = icmp ugt T %a, %b\n%k = call i1 @llvm.vector.reduce.or(B %m)\n"
    "%r = select i1 %k, T %c, T %b",
    "sum": "%s = call E @llvm.vector.reduce.add(T %a)\n%r = insertelement T %b, E %s, i32 1",
    "indexed": "%x = extractelement T %c, i32 0\n%i = and E %x, 1\n"
    "%y = extractelement T %a, E %i\n%r = insertelement T %b, E %y, E %i",
}

_THROUGH_FLOATS = (
    "%h = ashr T %a, splat (E 2)\n%f = sitofp T %h to <2 x float>\n%r = fptosi <2 x float> %f to T"
)
_CROSSINGS = ["i40", "i128", "half", "<4 x i1>", "<2 x i8>", "<3 x i8>", "<3 x i64>", "<1 x i128>"]
_CROSSINGS += THOROUGH * [
    *(
        "i1",
        "i200",
        "<3 x float>",
        "<8 x i32>",
        "<4 x i33>",
        "<2 x i24>",
        "<2 x i65>",
        "<4 x half>",
    ),
]


_BY_VALUE = """
define internal void @spoil(ptr byval(i64) %p) {
  store volatile i64 0, ptr %p
  ret void
}
define i64 @by_value(i64 %a) {
  %p = alloca i64
  store i64 %a, ptr %p
  call void @spoil(ptr byval(i64) %p)
  %r = load i64, ptr %p
  ret i64 %r
}
"""


def _at(t, text):
    """T is the type, E that of a lane, B that of a comparison and I the integer of its shape."""
    element = t.strip("<>").split()[-1]
    whole = {"float": "i32", "double": "i64"}.get(element, element)
    names = {"T": t, "E": element, "B": t.replace(element, "i1"), "I": t.replace(element, whole)}
    return re.sub(r"\b[TEBI]\b", lambda found: names[found[0]], text)


def family(bodies, *types):
    """A function of three operands for each body at each type."""
    return "".join(
        _at(t, f"define T @{name}_{number}(T %a, T %b, T %c) {{\n{body}\nret T %r\n}}\n")
        for t in types
        for number in [re.sub(r"\W", "", t)]
        for name, body in ((name.replace(".", "_"), body) for name, body in bodies.items())
    )


def shuffles(t):
    count, rng = int(t[1:].split()[0]), random.Random(t)
    masks = [
        *(range(n, n + count) for n in (1, count - 1)),
        *(range(count)[::-1], range(1, 2 * count, 2), [count + 1] * count),
        [i // 2 + count * (i % 2) for i in range(count)],
        rng.choices(range(2 * count), k=count),
    ]
    lanes = (", ".join(f"i32 {pick}" for pick in mask) for mask in masks)
    bodies = (f"%r = shufflevector T %a, T %b, <{count} x i32> <{mask}>" for mask in lanes)
    return family({f"shuffle{i}": body for i, body in enumerate(bodies)}, t)


_SHORT = [
    ("z13", ["i64"], ["float"], []),
    ("z15", ["i32"], ["<2 x double>"], ["<8 x i16>"]),
]
_LONG = [
    ("z13", ["i16", "i128"], ["double", "<4 x float>"], ["<16 x i8>", "<2 x i64>", "<4 x i32>"]),
    ("z14", ["i8", "i64"], ["float", "<2 x float>"], ["<4 x i8>", "<8 x i32>", "<2 x i64>"]),
    ("z15", ["i64", "i128"], ["double", "<4 x float>"], ["<16 x i8>", "<4 x i32>", "<2 x i16>"]),
]


@pytest.mark.parametrize(("cpu", "integers", "floats", "vectors"), _SHORT + _LONG * THOROUGH)
def test_operations(cpu, integers, floats, vectors, tmp_path):
    text = family(_INTEGERS, *integers) + family(_FLOATS, *floats) + family(_LANES, *vectors)
    text += family({"floats": _THROUGH_FLOATS}, "<2 x i64>")
    assert differences(text + "".join(map(shuffles, vectors)), cpu, tmp_path) == {}


def test_every_kind_of_type_crosses_a_call_as_llc_passes_it(tmp_path):
    bodies = {
        "last": "%r = select i1 true, T %c, T %a",
        "calls": "%r = call T @last_N(T %c, T %a, T %b)",
    }
    text = "".join(family(bodies, t).replace("_N", "_" + re.sub(r"\W", "", t)) for t in _CROSSINGS)
    assert differences(text + _BY_VALUE, "z15", tmp_path, count=20) == {}
