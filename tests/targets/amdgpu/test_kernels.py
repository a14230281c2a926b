"""Kernels as the hardware starts them: the descriptor must enable what the code reads."""

import re
import subprocess

import pytest
from support import ROOT, select

from egraph_backend.emit import assembly, object_file

CPUS = ("gfx900", "gfx1100")
KERNELS = """
@tile = addrspace(3) global [100 x i32] poison, align 16
@flag = addrspace(3) global i8 poison
declare hidden void @elsewhere()

define amdgpu_kernel void @plain(ptr addrspace(1) %out, i32 %a) {
  store i32 %a, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @ids(ptr addrspace(1) %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.z()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %word = load i32, ptr addrspace(4) %packet
  store volatile i32 %item, ptr addrspace(1) %out
  store volatile i32 %group, ptr addrspace(1) %out
  store volatile i32 %word, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @memory(i32 %i) {
  %array = alloca [300 x i32], addrspace(5)
  %own = getelementptr i32, ptr addrspace(5) %array, i32 %i
  store volatile i32 1, ptr addrspace(5) %own
  %shared = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store i32 1, ptr addrspace(3) %shared
  store i8 1, ptr addrspace(3) @flag
  ret void
}
define amdgpu_kernel void @calls() {
  call void @elsewhere()
  ret void
}
define amdgpu_kernel void @flushes(ptr addrspace(1) %out, float %a) #0 {
  %b = fmul float %a, %a
  store float %b, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
"""
USER_REGISTERS = {
    "private_segment_buffer": ("stack.buffer", 4),
    "dispatch_ptr": ("dispatch.ptr", 2),
    "queue_ptr": ("queue.ptr", 2),
    "kernarg_segment_ptr": ("kernarg.segment.ptr", 2),
    "dispatch_id": ("dispatch.id", 2),
    "flat_scratch_init": ("flat.scratch.init", 2),
    "private_segment_size": ("stack.size", 1),
}


def descriptors(text):
    found = re.findall(r"\.amdhsa_kernel (\w+)(.*?)\.end_amdhsa_kernel", text, re.S)
    return {name: dict(re.findall(r"\.amdhsa_(\w+) (.*)", body)) for name, body in found}


def preloaded(descriptor):
    """The first scalar register of each input, as the hardware packs them."""
    registers, at = {}, 0
    for key, (name, count) in USER_REGISTERS.items():
        if descriptor.get(f"user_sgpr_{key}") == "1":
            registers[name], at = at, at + count
    assert at <= (at := int(descriptor["user_sgpr_count"]))
    for axis in "xyz":
        if descriptor[f"system_sgpr_workgroup_id_{axis}"] == "1":
            registers[f"workgroup.id.{axis}"], at = at, at + 1
    return registers, at


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("cpu", CPUS)
def test_descriptors_enable_what_the_code_reads(cpu):
    selection = select(KERNELS, cpu)
    found = descriptors(assembly(selection, "-verify-machineinstrs"))
    assert len(found) == len(selection.functions) == 5
    for function in selection.functions:
        descriptor, inputs = found[function.name], dict(function.code.placement.inputs)
        registers, end = preloaded(descriptor)
        items = [inputs.pop(name) for name in list(inputs) if name.startswith("workitem")]
        assert int(descriptor["system_vgpr_workitem_id"]) == len(items) - 1
        used = {name: int(re.findall(r"\d+", x.register)[0]) for name, x in inputs.items()}
        assert used.pop("stack.offset", end) == end
        assert used == registers
        assert cpu == "gfx900" or end == 16
    assert {"dispatch.ptr", "workgroup.id.z"} <= preloaded(found["ids"])[0].keys()
    assert "dispatch.ptr" not in preloaded(found["plain"])[0]
    assert found["plain"]["group_segment_fixed_size"] == "0"
    assert found["memory"]["group_segment_fixed_size"] == "401"
    assert int(found["memory"]["private_segment_fixed_size"]) >= 1200
    stack = "enable_private_segment", "system_sgpr_private_segment_wavefront_offset"
    assert [found[name][stack[cpu == "gfx900"]] for name in ("plain", "memory")] == ["0", "1"]
    assert [found[name]["float_denorm_mode_32"] for name in ("plain", "flushes")] == ["3", "0"]


@pytest.mark.needs("clang-22", "llc-22", "llvm-mc-22", "ld.lld-22")
@pytest.mark.parametrize("cpu", CPUS)
def test_opencl_links_into_a_code_object(cpu, tmp_path):
    compiler = ["clang-22", "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-nogpulib"]
    source = [ROOT / "examples/saxpy.cl", "-O2", "-S", "-emit-llvm", "-o", "-"]
    text = subprocess.run([*compiler, *source], capture_output=True, text=True, check=True).stdout
    selection = select(text, cpu)
    assert not selection.refused
    (tmp_path / "saxpy.o").write_bytes(object_file(selection))
    subprocess.run(
        ["ld.lld-22", "-shared", "saxpy.o", "-o", "saxpy.hsaco"], cwd=tmp_path, check=True
    )
    assert b"saxpy.kd" in (tmp_path / "saxpy.hsaco").read_bytes()


@pytest.mark.needs("llc-22")
def test_a_fence_keeps_its_scope():
    """MIR names a scope by a number that depends on what else the module mentions."""
    fences = {"device": "agent", "group": "workgroup", "wave": "wavefront"}
    functions = (
        f'define void @{name}() {{\n fence syncscope("{scope}") acquire\n ret void\n}}'
        for name, scope in fences.items()
    )
    text = assembly(select("\n".join(functions), "gfx1100"))
    bodies = [re.search(rf"^{name}:.*?s_setpc", text, re.M | re.S)[0] for name in fences]
    assert [re.findall(r"buffer_(gl\d)_inv", body) for body in bodies] == [
        ["gl1", "gl0"],
        ["gl0"],
        [],
    ]
