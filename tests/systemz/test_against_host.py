"""Selected code gives, under qemu, what the same IR gives on the host."""

import pytest
from systemz.running import differences, needs_qemu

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


def family(bodies, *types):
    """A function of three operands for each body at each type, which stands for T."""
    return "\n".join(
        f"define T @{name}_{number}(T %a, T %b, T %c) {{\n{body}\nret T %r\n}}".replace("T", t)
        for number, t in enumerate(types)
        for name, body in bodies.items()
    )


@pytest.mark.parametrize("cpu", ["z13", "z15"])
def test_integers(cpu, tmp_path):
    assert differences(family(_INTEGERS, "i8", "i32", "i64"), cpu, tmp_path) == {}
