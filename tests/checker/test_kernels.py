"""Kernels with divergent loops, barriers and images are proved, and no fault in them is."""

import pytest
from checker.planting import KINDS, changed, outcomes, placed
from support import select

from egraph_backend import Dag, check
from egraph_backend.machine.code import Pseudo
from egraph_backend.rewrite import I32

SOURCE = """
@tile = internal addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @search(ptr addrspace(1) %p, ptr addrspace(1) %out, i32 %n, i32 %key) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %t
  %inside = icmp ult i32 %t, %n
  br i1 %inside, label %loop, label %join
loop:
  %i = phi i32 [%t, %entry], [%next, %latch]
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %next = load i32, ptr addrspace(1) %at
  %hit = icmp eq i32 %next, %key
  br i1 %hit, label %join, label %latch
latch:
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %join
join:
  %last = phi i32 [%key, %entry], [%i, %loop], [%next, %latch]
  %found = phi i1 [false, %entry], [true, %loop], [false, %latch]
  store i32 %last, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %first = load i32, ptr addrspace(3) @tile
  %gap = sub i32 %first, %last
  %r = select i1 %found, i32 %gap, i32 9
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %r, ptr addrspace(1) %to
  ret void
}"""
IMAGE = """
define amdgpu_kernel void @f(<8 x i32> %image, i32 %y, float %a) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %v = call float @llvm.amdgcn.image.load.2d.f32.i32.v8i32(
    i32 2, i32 %x, i32 %y, <8 x i32> %image, i32 0, i32 0)
  %p = fmul contract float %v, %a
  %s = fsub contract float %a, %p
  %q = fdiv afn float %s, %v
  call void @llvm.amdgcn.image.store.2d.f32.i32.v8i32(
    float %q, i32 1, i32 %x, i32 %y, <8 x i32> %image, i32 0, i32 0)
  ret void
}"""


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_a_divergent_loop_is_proved_as_it_was_given_and_no_fault_in_it(cpu):
    selection = select(SOURCE, cpu)
    assert [(each.verdict, each.reason) for each in check(selection)] == [("proved", "")]
    found = list(outcomes(selection, 20))
    assert [each for each in found if each[-1] != "caught"] == []
    assert {kind for kind, *_ in found} == {kind.__name__ for kind in KINDS}


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_an_image_is_read_with_the_right_channels_and_fast_math_hides_no_fault(cpu):
    selection = select(IMAGE, cpu)
    assert check(selection)[0].verdict == "proved"
    found = [outcome for *_, outcome in outcomes(selection, 20)]
    assert found and set(found) == {"caught"}
    pseudos = (x for _, x in placed(selection["f"].code) if isinstance(x, Pseudo))
    load = next(x for x in pseudos if x.opcode.startswith("IMAGE_LOAD"))
    with changed(load, "syntax", load.syntax.replace(", 2,", ", 1,", 1)):
        assert check(selection)[0].verdict == "wrong"


def test_a_barrier_is_compared_on_r600():
    selection = select(
        """define amdgpu_kernel void @f(ptr addrspace(3) %p, ptr addrspace(1) %q, i32 %a) {
          store i32 %a, ptr addrspace(3) %p
          call void @llvm.r600.group.barrier()
          store i32 %a, ptr addrspace(1) %q
          ret void
        }""",
        "cypress",
    )
    assert check(selection)[0].verdict == "proved"
    found = [outcome for kind, *_, outcome in outcomes(selection, 5) if kind == "barriers"]
    assert found and set(found) == {"caught"}


def test_an_estimate_hides_no_fault_in_what_is_made_of_it():
    selection = select(
        """define float @f(float %a, float %b) {
          %r = call float @llvm.amdgcn.rcp.f32(float %a)
          %s = fsub float %r, %b
          ret float %s
        }""",
        "gfx900",
    )
    assert check(selection)[0].verdict == "proved"
    difference = selection["f"].code.instructions[-1]
    difference.operands = difference.operands[::-1]
    assert check(selection)[0].verdict != "proved"


@pytest.mark.parametrize("cpu", ["gfx900", "cypress"])
def test_a_built_function_is_proved_without_llvm_ir(cpu):
    @Dag.of
    def field(a: I32, b: I32):
        return (a >> 10 & 1023) + b

    assert [each.verdict for each in check(field.select(cpu))] == ["proved"]
