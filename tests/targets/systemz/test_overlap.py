"""A move from storage to storage goes byte by byte, so its operands must not overlap in part."""

from support import opcodes

from egraph_backend import parse, select
from egraph_backend.ir import LOAD, i8, i16
from egraph_backend.ir.types import memory
from egraph_backend.rewrite import I64, Rewrite, rule, var

IR = """
define void @joined(ptr %p, ptr %q) {
  %a = load i8, ptr %p  %next = getelementptr i8, ptr %p, i64 1  %b = load i8, ptr %next
  %x = zext i8 %a to i16  %y = zext i8 %b to i16  %s = shl i16 %x, 8  %v = or i16 %s, %y
  store i16 %v, ptr %q  ret void }
define void @aligned(ptr %p, ptr %q) { %v = load i16, ptr %p  store i16 %v, ptr %q  ret void }
"""


@rule
def load_two_bytes(p: I64) -> Rewrite:
    m = var("m", memory(64, big_endian=True))
    high, low = LOAD(m, p, i8), LOAD(m, p + 1, i8)
    return Rewrite(high.zext(16) << 8 | low.zext(16), LOAD(m, p, i16), when=[m.is_plain()])


def test_a_load_that_a_rule_has_joined_may_be_misaligned():
    selection = select(parse(IR, "z15"), "z15", rules=load_two_bytes, cost="size")
    assert len(opcodes(selection["joined"])) == 2 and opcodes(selection["aligned"]) == ["MVC"]
