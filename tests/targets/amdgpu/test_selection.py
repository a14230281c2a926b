"""What is selected, what is refused, and that the code computes what the IR says."""

import math
import re
import struct
import subprocess
from pathlib import Path

import pytest
from support import opcodes, select, selector

from egraph_backend import check, load, parse
from egraph_backend.emit import assembly, listing
from egraph_backend.ir import floats, ieee
from egraph_backend.ir.evaluate import compile_terms
from egraph_backend.ir.term import const, var
from egraph_backend.ir.types import f16, f32, f64, i1
from egraph_backend.machine.target import find
from egraph_backend.targets.amdgpu.nodes.division import DIV_FMAS, refined
from egraph_backend.targets.amdgpu.patterns.division import BELOW_TIES

HERE = Path(__file__).parent
CPUS = ("gfx900", "gfx1100")
LLC = ["llc-22", "-mcpu=gfx900", "-o", "-"]
PROBE = re.compile(r"^; expect: (.*)\n(?:;.*\n)*define [^@]*@(\w+)", re.M)


def body(text, name):
    return re.sub(";.*", "", re.search(rf"^{name}:.*?^\.Lfunc_end", text, re.M | re.S)[0])


def probes(cpu):
    paths = sorted((HERE / "probes").glob("*.ll"))
    return dict(zip(paths, selector(cpu).select([load(path, cpu) for path in paths]), strict=True))


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("cpu", CPUS)
def test_each_node_reaches_its_instruction(cpu):
    """Or the code is shorter than llc's. The instructions named are gfx900's."""
    missed = []
    for path, selection in probes(cpu).items():
        assert not selection.refused
        assert listing(selection)
        text = assembly(selection, "-verify-machineinstrs")
        for expected, name in PROBE.findall(path.read_text()) if cpu == "gfx900" else ():
            if not re.search(expected, ours := body(text, name)):
                theirs = body(subprocess.check_output([*LLC, path], text=True), name)
                count = selection.target.count_assembly
                missed += [name] * (count(ours) >= count(theirs))
    assert missed == []


@pytest.mark.parametrize("cpu", CPUS)
def test_lanes_that_disagree_get_their_own_results(cpu):
    verdicts = {x.function: x.verdict for x in check(select((HERE / "lanes.ll").read_text(), cpu))}
    assert len(verdicts) == 9
    assert {
        name for name, verdict in verdicts.items() if verdict not in ("proved", "tested")
    } == set()


FLOATS = """
define float @strict(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fadd float %p, %c
  ret float %r
}
define float @contracted(float %a, float %b, float %c) {
  %p = fmul contract float %a, %b
  %r = fadd contract float %p, %c
  ret float %r
}
define float @half_contracted(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fadd contract float %p, %c
  ret float %r
}
define float @approximate(float %a, float %b) {
  %r = fdiv afn float %a, %b
  ret float %r
}
define float @reciprocal_allowed(float %a, float %b) {
  %r = fdiv arcp float %a, %b
  ret float %r
}
"""


def test_an_inexact_instruction_needs_its_flag():
    chosen = {
        f.name: [x.split("_")[1] for x in opcodes(f)] for f in select(FLOATS, "gfx900").functions
    }
    assert chosen["strict"] == chosen["half_contracted"] == ["MUL", "ADD"]
    assert chosen["contracted"] == ["FMA"]
    assert chosen["approximate"] == ["RCP", "MUL"]
    assert chosen["reciprocal_allowed"][-1] == "DIV"


MEMORY = """
define amdgpu_kernel void @before(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load i32, ptr addrspace(1) %p
  %b = mul i32 %a, %a
  %c = add i32 %b, 1000
  store i32 %c, ptr addrspace(1) %q
  ret void
}
define amdgpu_kernel void @after(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  store i32 0, ptr addrspace(1) %q
  %a = load i32, ptr addrspace(1) %p
  store i32 %a, ptr addrspace(1) %q
  ret void
}
define i32 @inside(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 16
  %a = load i32, ptr %q
  ret i32 %a
}
define i32 @maybe_outside(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %a = load i32, ptr %q
  ret i32 %a
}
"""


def test_the_scalar_cache_and_flat_offsets_are_used_only_where_they_are_safe():
    selection = select(MEMORY, "gfx900")
    loads = {f.name: sum("GLOBAL_LOAD" in x for x in opcodes(f)) for f in selection.functions}
    assert (loads["before"], loads["after"]) == (0, 1)
    assert opcodes(selection["inside"]) == ["FLAT_LOAD_DWORD"]
    assert len(opcodes(selection["maybe_outside"])) == 3


@pytest.mark.parametrize("t", [f32, f64])
def test_a_divisor_of_all_ones_is_rounded_right_from_any_estimate(t):
    estimate, below, above = (var(name, t) for name in ("estimate", "below", "above"))
    quotient = DIV_FMAS(*refined(estimate, below, above), const(0, i1))
    run = compile_terms([estimate, below, above], [quotient, floats.FDIV(above, below)])
    half, one, two = (ieee.to_bits(x, t) for x in (0.5, 1.0, 2.0))
    for error in (-1, 0, 1):
        ours, exact = run([half + 1 + error, two - 1, one])
        assert ours == exact == half + 1


def test_the_root_of_every_half_is_rounded_right_from_any_estimate():
    def recast(value, given, wanted):
        return struct.unpack(wanted, struct.pack(given, value))[0]

    for bits in range(1, ieee.infinity(f16)):
        root = math.sqrt(recast(bits, "H", "e"))
        for error in (-1, 0, 1):
            estimate = recast(recast(root, "f", "I") + error, "I", "f")
            lowered = recast(estimate * BELOW_TIES, "f", "f")
            assert recast(lowered, "e", "H") == recast(root, "e", "H")


@pytest.mark.needs("llc-22")
def test_llc_is_kept_from_folding_a_scalar_half_into_a_select():
    text = """
define i32 @f(i32 inreg %a, i32 %b, i32 %c) {
  %is = icmp eq i32 %b, 0
  %high = lshr i32 %a, 16
  %r = select i1 %is, i32 %high, i32 %c
  ret i32 %r
}"""
    assert "sdwa" not in assembly(select(text, "gfx900"), "-verify-machineinstrs")


def test_a_root_selects_where_denormals_are_flushed():
    text = """
define float @f(float %a) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = call float @llvm.sqrt.f32(float %a)
  ret float %r
}"""
    assert any("V_SQRT_F32" in opcode for opcode in opcodes(select(text, "gfx900")["f"]))


@pytest.mark.parametrize(("count", "is_joined"), [(1000, True), (1001, False)])
def test_accesses_are_joined_up_to_the_stated_limit(count, is_joined):
    stores = "".join(
        f"%p{i} = getelementptr i32, ptr addrspace(1) %p, i64 {i}\n"
        f"store i32 %a, ptr addrspace(1) %p{i}\n"
        for i in range(count)
    )
    text = f"define void @f(ptr addrspace(1) %p, i32 %a) {{\n{stores}ret void\n}}"
    prepared = find("gfx900").prepare(parse(text, "gfx900"))
    assert ("store <4 x i32>" in prepared.text) == is_joined


SHORTER = """
define float @indexed(ptr addrspace(1) inreg %p, i32 %i) {
  %q = getelementptr float, ptr addrspace(1) %p, i32 %i
  %r = load float, ptr addrspace(1) %q
  ret float %r
}
define i32 @atomic_read(ptr addrspace(1) %p) {
  %r = atomicrmw or ptr addrspace(1) %p, i32 0 acquire
  ret i32 %r
}
define i32 @atomic_release(ptr addrspace(1) %p) {
  %r = atomicrmw and ptr addrspace(1) %p, i32 -1 release
  ret i32 %r
}
define half @aligned_half(ptr addrspace(3) %p, half %x) {
  %r = atomicrmw fmax ptr addrspace(3) %p, half %x monotonic, align 4
  ret half %r
}
define i32 @signed_dot(i32 %a, i32 %b) {
  %u = bitcast i32 %a to <4 x i8>
  %v = bitcast i32 %b to <4 x i8>
  %wu = sext <4 x i8> %u to <4 x i32>
  %wv = sext <4 x i8> %v to <4 x i32>
  %m = mul <4 x i32> %wu, %wv
  %r = call i32 @llvm.vector.reduce.add(<4 x i32> %m)
  ret i32 %r
}
define float @accumulated(float %a, float %b, float %c) {
  %r = call float @llvm.fma(float %a, float %b, float %c)
  ret float %r
}
define float @inverse_root(float %a, float %b, float %c) {
  %root = call afn float @llvm.sqrt(float %a)
  %x = fdiv afn float %b, %root
  %y = fdiv afn float %c, %root
  %r = fadd float %x, %y
  ret float %r
}
define amdgpu_kernel void @group_size(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr i8, ptr addrspace(4) %hidden, i64 14
  %size = load i16, ptr addrspace(4) %at
  %word = zext i16 %size to i32
  %square = mul i32 %word, %word
  store i32 %square, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @private_array(ptr addrspace(1) %out, <4 x i32> %v, i32 %i) {
  %array = alloca [4 x i32], addrspace(5)
  store <4 x i32> %v, ptr addrspace(5) %array
  %at = getelementptr inbounds i32, ptr addrspace(5) %array, i32 %i
  %r = load i32, ptr addrspace(5) %at
  store i32 %r, ptr addrspace(1) %out
  ret void
}
"""


def test_what_kernels_do_most_takes_its_short_form():
    selection = select(SHORTER, "gfx1100")
    chosen = {f.name: " ".join(opcodes(f)) for f in selection.functions}
    assert chosen["indexed"] == "V_MAD_I64_I32_gfx11_e64 GLOBAL_LOAD_DWORD"
    assert chosen["atomic_read"] == "GLOBAL_LOAD_DWORD"
    assert "GLOBAL_ATOMIC_ADD" in chosen["atomic_release"]
    assert "LSH" not in chosen["aligned_half"]
    assert chosen["signed_dot"] == "V_DOT4_I32_IU8"
    assert chosen["accumulated"] == "V_FMAC_F32_e64"
    assert re.findall("RSQ|RCP|SQRT", chosen["inverse_root"]) == ["RSQ"]
    assert "GLOBAL_LOAD" not in chosen["group_size"]
    assert "SCRATCH" not in chosen["private_array"]
    assert not [x for x in check(selection) if x.verdict == "wrong"]


@pytest.mark.parametrize(("size", "opcode"), [(64, "WAVE_BARRIER"), (65, "S_BARRIER")])
def test_a_group_of_one_wave_waits_for_no_other(size, opcode):
    text = f"""
define amdgpu_kernel void @f() "amdgpu-flat-work-group-size"="1,{size}" {{
  call void @llvm.amdgcn.s.barrier()
  ret void
}}"""
    assert opcode in listing(select(text, "gfx900"))


def test_a_load_outlives_a_call_whose_target_differs_between_lanes():
    text = """
define i32 @f(ptr %callee, ptr addrspace(1) %p) {
  %before = load i32, ptr addrspace(1) %p
  %r = call i32 %callee()
  %sum = add i32 %r, %before
  ret i32 %sum
}"""
    lines = listing(select(text, "gfx900"))
    assert lines.index("GLOBAL_LOAD") < lines.index("SI_CALL")
