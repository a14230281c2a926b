"""Our code and llc's must be able to call each other, and to run under the same runtimes."""

import re
import subprocess

import pytest
from support import select

from egraph_backend.emit import assembly

pytestmark = pytest.mark.needs("llc-22")
HSA, PAL, MESA = (f'target triple = "amdgcn-amd-{os}"\n' for os in ("amdhsa", "amdpal", "mesa3d"))
CPUS = ("gfx900", "gfx1100")


def both(text, cpu="gfx900"):
    selection = select(text, cpu)
    assert not selection.refused
    theirs = subprocess.check_output(["llc-22", f"-mcpu={cpu}"], input=text, text=True)
    return assembly(selection, "-verify-machineinstrs"), theirs


def agree(pattern, text, cpu="gfx900"):
    ours, theirs = (re.findall(pattern, each) for each in both(text, cpu))
    assert ours == theirs != []


@pytest.mark.parametrize("cpu", CPUS)
def test_inreg_arguments_take_the_registers_of_denied_inputs(cpu):
    denials = ["", "dispatch-ptr", "workgroup-id-y", "workgroup-id-y cluster-id-y", "lds-kernel-id"]
    functions = (
        f"define i32 @f{i}(<4 x i32> inreg %b, i32 inreg %a) "
        + " ".join(f'"amdgpu-no-{name}"' for name in names.split())
        + " { ret i32 %a }\n"
        for i, names in enumerate(denials)
    )
    agree(r"v0, (s\d+)", HSA + "".join(functions), cpu)


def test_the_kernel_id_reaches_each_callee():
    text = """
declare void @g()
define amdgpu_kernel void @k() !llvm.amdgcn.lds.kernel.id !{i32 7} {
  call void @g()
  ret void
}
define void @f() {
  call void @g()
  call void @g()
  ret void
}"""
    ours = both(HSA + text)[0]
    assert "s_mov_b32 s15, 7" in ours
    function = ours.partition("\nf:")[2]
    kept = re.search(r"s_mov_b32 (s\d+), s15", function)[1]
    assert f"s_mov_b32 s15, {kept}" in function


def test_the_runtime_is_asked_for_the_hidden_arguments():
    text = """
@sized_at_launch = external addrspace(3) global [0 x i32]
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  store ptr addrspace(4) %hidden, ptr addrspace(3) @sized_at_launch
  ret void
}"""
    agree(r"hidden_\w+", HSA + text)


def test_lds_that_is_already_laid_out_stays_where_it_is():
    text = """
@fixed = addrspace(3) global i32 poison, !absolute_symbol !{i32 48, i32 49}
@free = addrspace(3) global i32 poison
define amdgpu_kernel void @k(i32 %x) "amdgpu-lds-size"="256" {
  store volatile i32 %x, ptr addrspace(3) @fixed
  store volatile i32 %x, ptr addrspace(3) @free
  ret void
}"""
    ours = assembly(select(HSA + text, "gfx900"))
    assert re.findall(r"offset:(\d+)", ours) == ["48", "256"]
    assert ".group_segment_fixed_size: 260" in ours


@pytest.mark.parametrize("space", [2, 3])
def test_a_counter_is_in_the_share_of_its_pointer(space):
    text = f"""
define i32 @f(ptr addrspace({space}) inreg %p) {{
  %r = call i32 @llvm.amdgcn.ds.consume(ptr addrspace({space}) %p, i1 false)
  ret i32 %r
}}"""
    agree(r"ds_consume.*", HSA + text)


@pytest.mark.parametrize("system", [PAL, MESA])
def test_outside_hsa_there_is_no_trap_handler_and_no_table_of_addresses(system):
    text = """
@table = external addrspace(4) constant [4 x float]
@own = internal addrspace(1) global float 0.0
define amdgpu_ps float @f() {
  %r = load float, ptr addrspace(4) @table
  store float %r, ptr addrspace(1) @own
  call void @llvm.debugtrap()
  call void @llvm.trap()
  ret float %r
}"""
    ours, theirs = (set(re.findall(r"\w+@\w+@\w+|s_trap|s_endpgm", x)) for x in both(system + text))
    assert ours == theirs


def test_a_shader_returns_only_floats_and_halves_in_vector_registers():
    text = """
define amdgpu_vs {double, float, i32, half} @f() {
  ret {double, float, i32, half} {double 0x0000000500000004, float 1.0, i32 6, half 0xH0007}
}"""
    ours, theirs = (set(re.findall(r"mov_\w+ ([sv]\d+, \S+)", x)) for x in both(PAL + text))
    assert ours == theirs


def test_constructors_and_destructors_get_their_kernels():
    t = "{i32, ptr, ptr}"
    row = f"appending addrspace(1) global [1 x {t}] [{t} {{i32 1, ptr @f, ptr null}}]"
    text = (
        f"@llvm.global_ctors = {row}\n@llvm.global_dtors = {row}\ndefine void @f() {{ ret void }}"
    )
    agree(r"\.amdhsa_kernel \S+|\.kind: +\w+", HSA + text)


def test_opencl_printf_writes_to_the_runtime_buffer():
    text = """
@format = private addrspace(4) constant [3 x i8] c"%d\\00"
declare i32 @printf(ptr addrspace(4), ...)
define amdgpu_kernel void @k(i32 %x) {
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %x)
  ret void
}"""
    agree(r"hidden_printf_buffer|1:1:4:%d|__printf_alloc@\w+@lo", HSA + text)


def test_only_the_mode_that_keeps_the_sign_flushes():
    text = """
define float @f(float %a, float %b, float %c) "denormal-fp-math-f32"="positive-zero" {
  %product = fmul float %a, %b
  %r = fadd float %product, %c
  ret float %r
}"""
    assert not re.search("v_ma[dc]", both(HSA + text)[0])
