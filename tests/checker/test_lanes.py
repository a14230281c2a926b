"""Faults that only show when lanes disagree."""

from dataclasses import replace

import pytest
from support import select

from egraph_backend import check
from egraph_backend.machine.code import Pseudo
from egraph_backend.targets.amd.nodes import RCP

SOURCE = """
define void @masked(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %a) {
entry:
  %is = icmp eq i32 %a, 7
  br i1 %is, label %then, label %end
then:
  store i32 1, ptr addrspace(1) %p
  br label %end
end:
  store i32 2, ptr addrspace(1) %q
  ret void
}
define i32 @varying(i32 %a, i32 %b) {
  %sum = xor i32 %a, %b
  ret i32 %sum
}
"""


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_a_wrong_mask_or_uniformity_is_caught(cpu):
    selection = select(SOURCE, cpu)
    assert [checked.verdict for checked in check(selection)] == ["proved"] * 2
    for block in selection["masked"].code.blocks:
        ends = [x for x in block.instrs if isinstance(x, Pseudo) and x.opcode == "SI_END_CF"]
        block.instrs = [line for line in block.instrs if line not in ends]
    result = selection["varying"].code.instructions[-1].results[0]
    result.bank = replace(result.bank, uniform=True)
    assert [checked.verdict for checked in check(selection)] == ["wrong"] * 2


ESTIMATES = "".join(
    f"define float @{name}(float %a) {{\n"
    f"  %r = call float @llvm.amdgcn.rsq.f32(float {operand})\n  ret float %r\n}}\n"
    for name, operand in (("folded", "100.0"), ("swapped", "%a"))
)


def test_an_estimate_may_be_exact_but_not_another_function():
    selection = select(ESTIMATES, "gfx900")
    line = selection["swapped"].code.instructions[-1]
    line.instruction = replace(line.instruction, meaning=RCP)
    assert [checked.verdict for checked in check(selection)] == ["proved", "wrong"]


def test_a_flat_atomic_that_tests_for_the_stack_passes():
    text = (
        "define i64 @f(ptr %p) {\n  %r = atomicrmw add ptr %p, i64 5 monotonic\n  ret i64 %r\n}\n"
    )
    assert check(select(text, "gfx900"))[0].verdict in ("proved", "tested")


def test_a_long_block_move_is_not_taken_for_an_endless_loop():
    text = (
        "define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q, i64 %n) {\n"
        "  call void @llvm.memmove.p1.p1.i64(ptr addrspace(1) %p, ptr addrspace(1) %q, i64 %n,"
        " i1 false)\n  ret void\n}\n"
    )
    assert check(select(text, "gfx900"))[0].verdict == "tested"


def test_a_store_of_poison_may_write_anything():
    text = (
        "define void @f(ptr addrspace(1) %p) {\n  store i32 7, ptr addrspace(1) %p\n"
        "  %q = getelementptr i32, ptr addrspace(1) %p, i64 1\n"
        "  store i32 poison, ptr addrspace(1) %q\n  ret void\n}\n"
    )
    selection = select(text, "gfx900")
    assert "V_MOV_B32_e32 0" in repr(selection)
    assert check(selection)[0].verdict == "proved"


def test_an_atomic_maximum_may_quiet_a_signalling_nan():
    text = """define float @f(ptr addrspace(1) %p, i32 %a) {
      store i32 u0x3fffffff, ptr addrspace(1) %p
      %low = and i32 %a, 4095
      %bits = or i32 %low, u0x7f801000
      %nan = bitcast i32 %bits to float
      %r = atomicrmw fmax ptr addrspace(1) %p, float %nan monotonic
      ret float %r
    }"""
    assert check(select(text, "gfx900"))[0].verdict == "proved"


def test_two_estimates_may_err_to_opposite_sides():
    """The reciprocal of this root ends in 0xbf, so one unit either way changes seven bits."""
    text = """define float @f(i1 %c) {
      %a = select i1 %c, float 0x408592BA40000000, float 4.0
      %root = call float @llvm.sqrt.f32(float %a)
      %r = call float @llvm.amdgcn.rcp.f32(float %root)
      ret float %r
    }"""
    assert check(select(text, "gfx900"))[0].verdict in ("proved", "tested")
