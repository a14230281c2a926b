"""A short `memcmp` is one CLC, and a test of its result reads the condition code."""

import pytest
from support import opcodes, select

from egraph_backend import check
from egraph_backend.emit import assembly

BETWEEN = {
    "nothing": "",
    "a store": "store i32 7, ptr %p",
    "a call": "call void @g()",
    "another comparison": "%e = call i32 @memcmp(ptr %q, ptr %r, i64 3)\nstore i32 %e, ptr %p",
    "a call and a later operand": "call void @g()\n%w = load i64, ptr %r",
    "a store and a later operand": "store i8 1, ptr %p\n%w = load i64, ptr %r",
    "a call in a later block": "br i1 %k, label %x, label %y\ny:\nret i64 0\nx:\ncall void @g()",
    "a second use": "store i32 %d, ptr %r",
    "a branch": "br i1 %k, label %x, label %y\nx:\nstore i8 1, ptr %q\nbr label %y\ny:",
}


def module(length, condition, between=""):
    return f"""
    declare i32 @memcmp(ptr, ptr, i64)
    declare void @g()
    define i64 @f(ptr %p, ptr %q, ptr %r, i64 %a, i1 zeroext %k) {{
      %d = call i32 @memcmp(ptr %p, ptr %q, i64 {length})
      {between}
      %c = icmp {condition}
      %v = select i1 %c, i64 {"%w" if "%w" in between else "%a"}, i64 5
      ret i64 %v
    }}"""


@pytest.mark.parametrize(
    ("length", "condition"),
    [(1, "eq i32 %d, 0"), (7, "slt i32 %d, 0"), (12, "sgt i32 %d, -1"), (32, "sge i32 0, %d")],
)
def test_the_code_does_not_pass_through_a_register(length, condition):
    selection = select(module(length, condition), "z15")
    found = opcodes(selection["f"])
    assert found.count("CLC") == 1
    assert "IPM" not in found
    assert [each.verdict for each in check(selection)] == ["proved"]


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("between", BETWEEN)
def test_it_compares_memory_as_it_was_at_the_call(between):
    selection = select(module(5, "slt i32 %d, 0", BETWEEN[between]), "z13")
    assert [each.verdict for each in check(selection)] == ["proved"]
    assert "clc" in assembly(selection, "-verify-machineinstrs")
