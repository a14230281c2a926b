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


ACROSS = {
    "readfirstlane": "i64 @llvm.amdgcn.readfirstlane.i64(i64 %wide)",
    "readlane": "i32 @llvm.amdgcn.readlane.i32(i32 %a, i32 5)",
    "writelane": "i32 @llvm.amdgcn.writelane.i32(i32 7, i32 5, i32 %a)",
    "mbcnt": "i32 @llvm.amdgcn.mbcnt.lo(i32 %a, i32 %b)",
    "bpermute": "i32 @llvm.amdgcn.ds.bpermute(i32 %a, i32 %b)",
    "swizzle": "i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 31)",
    "dpp": "i32 @llvm.amdgcn.update.dpp.i32(i32 %a, i32 %b, i32 273, i32 15, i32 3, i1 true)",
    "ballot": "i64 @llvm.amdgcn.ballot.i64(i1 %less)",
    "permlane": "i32 @llvm.amdgcn.permlane16.i32(i32 %a, i32 %b, i32 1, i32 2, i1 true, i1 false)",
}


@pytest.mark.parametrize("name", ACROSS)
def test_an_operation_across_lanes_needs_the_same_operands(name):
    call, cpu = ACROSS[name], "gfx1100" if name == "permlane" else "gfx900"
    text = f"""define {call[:3]} @f(i32 %a, i32 %b) {{
      %less = icmp ult i32 %a, %b
      %wide = zext i32 %a to i64
      %r = call {call}
      ret {call[:3]} %r
    }}"""
    selection = select(text, cpu)
    assert check(selection)[0].verdict == "proved"
    swapped = select(text.replace("@f(i32 %a, i32 %b)", "@f(i32 %b, i32 %a)"), cpu)
    swapped.source, swapped.module = selection.source, selection.module
    assert check(swapped)[0].verdict != "proved"
