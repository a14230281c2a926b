"""Random kernels do what their IR says, as it was given. EGSEL_KERNELS=N asks for more of them."""

import os

import pytest
from amdgpu.random_kernels import module
from support import select

from egraph_backend import check
from egraph_backend.checker import validate
from egraph_backend.emit import assembly

COUNT = int(os.environ.get("EGSEL_KERNELS", "60"))
FOUND_FAULTS = (42, 54, 672)
"""The first seeds of batches that go wrong without the repairs. These are the quick tests."""
BATCHES = [*FOUND_FAULTS, *(pytest.param(s, marks=pytest.mark.slow) for s in range(0, COUNT, 6))]


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("start", BATCHES)
def test_the_code_does_what_the_ir_says(start, monkeypatch):
    monkeypatch.setattr(validate, "_MOST_PATHS", 0)  # Runs find such faults sooner than a proof.
    monkeypatch.setattr(validate, "_ENOUGH", 12)
    selection = select(module(range(start, start + 6)), ("gfx900", "gfx1100")[start // 6 % 2])
    assert [str(each) for each in check(selection) if each.verdict in ("skipped", "wrong")] == []
    assembly(selection, "-verify-machineinstrs")


AFTER_A_LOOP = """
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @f(ptr addrspace(1) %out, i1 %skips) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %t
  br i1 %skips, label %join, label %loop
loop:
  %x = phi i32 [%t, %entry], [%next, %loop]
  %next = lshr i32 %x, 1
  %again = icmp ugt i32 %next, 3
  br i1 %again, label %loop, label %after
after:
  br label %later
later:
  %odd = trunc i32 %next to i1
  br label %join
join:
  %flag = phi i1 [true, %entry], [%odd, %later]
  %r = select i1 %flag, i32 7, i32 9
  store i32 %r, ptr addrspace(1) %own
  ret void
}"""


def test_nothing_is_computed_before_the_lanes_are_back():
    selection = select(AFTER_A_LOOP, "gfx900")
    assert [each.verdict for each in check(selection)] == ["proved"]
