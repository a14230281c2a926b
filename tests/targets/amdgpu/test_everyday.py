"""What OpenCL's built-ins and other front ends reach is selected, and the rest refused by name."""

import math
import random
import re
from fractions import Fraction

import pytest
from support import ROOT, select

from egraph_backend import check
from egraph_backend.emit import assembly
from egraph_backend.frontend.llvm import bfloat
from egraph_backend.ir import floats, ieee
from egraph_backend.ir.evaluate import compile_terms
from egraph_backend.ir.term import const, postorder, substitute, var
from egraph_backend.ir.types import f16, f32, f64, i16, i64
from egraph_backend.machine.target import find
from egraph_backend.targets.amdgpu.nodes.powers import EXP, FEXP, FLOG, LOG

PARAMETERS = (
    "ptr %p, i32 %a, i32 %b, i64 %w, float %x, float %y, half %h, double %d, <2 x half> %hh, "
    "<4 x float> %v, <4 x half> %vh, i1 %c, i32 inreg %s, <8 x i32> inreg %i, <4 x i32> inreg %r"
)
IMAGE = "<8 x i32> %i, i32 0, i32 0"
SAMPLER = "<8 x i32> %i, <4 x i32> %r, i1 0, i32 0, i32 0"
XYZ = "float %x, float %y, float %x"
ON_BOTH = {
    # The intrinsic and its result, and an instruction that it needs.
    **{
        f"{t} @llvm.{name}{base}({t} {a})": f"v_{name}_f"
        for name in ("exp", "log")
        for base in ("", "2", "10")
        for t, a in (("float", "%x"), ("<2 x half>", "%hh"))
    },
    "half @gcn.log(half %h)": "v_log_f16",
    "<2 x half> @llvm.sin(<2 x half> %hh)": "v_sin_f32",
    "float @llvm.cos(float %x)": "v_cos_f32",
    "float @llvm.pow(float %x, float %y)": "v_mul_(legacy|dx9_zero)",
    "float @llvm.powi(float %x, i32 5)": "v_mul_f32",
    "i64 @llvm.llround(float %x)": "v_trunc_f32",
    "i32 @llvm.lrint(double %d)": "v_rndne_f64",
    "float @llvm.minimumnum(float %x, float %y)": "v_min_f32",
    "{float, float} @llvm.modf(float %x)": "v_trunc_f32",
    "i64 @llvm.readcyclecounter()": "s_memtime|SHADER_CYCLES",
    "i64 @llvm.readsteadycounter()": "s_memrealtime|REALTIME",
    "i64 @gcn.ballot.i64(i1 %c)": "v_cmp",
    'i64 @llvm.read_register(metadata !{!"exec"})': "exec",
    "i32 @gcn.ballot.i32(i1 %c)": "v_cmp",
    "i64 @gcn.icmp.i64.i32(i32 %a, i32 %b, i32 34)": "v_cmp_(gt|lt)_u32",
    "i64 @gcn.fcmp.i64.f32(float %x, float %y, i32 1)": "v_cmp_eq_f32",
    "double @gcn.readlane(double %d, i32 %a)": "v_readlane",
    "i64 @gcn.writelane(i64 7, i32 %s, i64 %w)": "v_writelane",
    "half @gcn.update.dpp(half %h, half %h, i32 1, i32 2, i32 3, i1 1)": "quad_perm",
    "i32 @gcn.mov.dpp(i32 %a, i32 1, i32 2, i32 3, i1 0)": "quad_perm",
    "i32 @gcn.alignbyte(i32 %a, i32 %b, i32 %s)": "v_alignb",
    "i32 @gcn.msad.u8(i32 %a, i32 %b, i32 %s)": "v_msad_u8",
    "i32 @gcn.sad.u16(i32 %a, i32 %b, i32 %s)": "v_sad_u16",
    "i64 @gcn.qsad.pk.u16.u8(i64 %w, i32 %a, i64 %w)": "v_qsad",
    f"float @gcn.cubeid({XYZ})": "v_cubeid",
    "void @gcn.s.sendmsg(i32 1, i32 %s)": "s_sendmsg",
    "void @gcn.sched.group.barrier(i32 1, i32 2, i32 3)": "sched_group_barrier",
    "void @llvm.prefetch(ptr %p, i32 0, i32 3, i32 1)": "s_setpc",
    f"<4 x float> @gcn.image.load.mip.1d(i32 15, i32 %a, i32 %b, {IMAGE})": "image_load_mip",
    f"<3 x half> @gcn.image.load.1d(i32 7, i32 %a, {IMAGE})": "image_load .* d16",
    f"<4 x float> @gcn.image.getresinfo.2d(i32 15, i32 %a, {IMAGE})": "image_get_resinfo",
    f"void @gcn.image.store.1d(<4 x half> %vh, i32 15, i32 %a, {IMAGE})": "image_store .* d16",
    f"void @gcn.image.store.1darray(<4 x float> %v, i32 15, i32 %a, i32 %b, {IMAGE})": (
        "image_store .* (da|dim:SQ_RSRC_IMG_1D_ARRAY)"
    ),
    f"i32 @gcn.image.atomic.umax.1d(i32 %a, i32 %b, {IMAGE})": "image_atomic_umax .* glc",
    f"float @gcn.image.sample.d.3d(i32 1, {XYZ}, {XYZ}, {XYZ}, {SAMPLER})": "image_sample_d",
    f"<4 x float> @gcn.image.gather4.l.2d(i32 2, {XYZ}, {SAMPLER})": "image_gather4_l",
    "<4 x half> @gcn.struct.buffer.load.format(<4 x i32> %r, i32 %a, i32 0, i32 0, i32 0)": (
        "buffer_load.*d16"
    ),
}
ON_RDNA = {
    "i32 @gcn.sdot4(i32 %a, i32 %b, i32 %s, i1 1)": r"v_dot4_i32_iu8 .*neg_lo:\[1,1,0\]",
    "i32 @gcn.udot8(i32 %a, i32 %b, i32 %s, i1 0)": "v_dot8_u32_u4",
    "float @gcn.fdot2(<2 x half> %hh, <2 x half> %hh, float %x, i1 0)": "v_dot2",
    "i64 @gcn.permlanex16(i64 %w, i64 %w, i32 %s, i32 %s, i1 1, i1 0)": r"op_sel:\[1,0\]",
    "<8 x float> @gcn.wmma.f32.16x16x16.f16"
    "(<16 x half> splat (half 1.0), <16 x half> poison, <8 x float> zeroinitializer)": "v_wmma",
}
STATEMENTS = {
    '%z = call i64 asm "v_lshlrev_b64 $0, $1, $2", "=v,I,0,~{vcc}"(i32 3, i64 %w)\n'
    "store i64 %z, ptr %p": r"v_lshlrev_b64 (v\S+), 3, \1",
    'call void asm sideeffect "; $0 $1", "s,{v[8:11]}"(i32 %s, <4 x float> %v)': r"; s\d+ v.8:11",
    "%own = insertelement <8 x i32> %i, i32 %a, i32 0\n%z = call float "
    "@llvm.amdgcn.image.load.1d(i32 1, i32 %a, <8 x i32> %own, i32 0, i32 0)\n"
    "store float %z, ptr %p": "(?s)v_readfirstlane.*image_load.*s_cbranch_execnz",
    "call void @llvm.amdgcn.raw.buffer.store(float %x, <4 x i32> %r, i32 0, i32 %a, i32 0)": (
        "(?s)v_readfirstlane.*buffer_store.*s_cbranch_execnz"
    ),
    "store i32 %a, ptr %p, !nontemporal !{i32 1}": "slc",
    "%z = load <2 x bfloat>, ptr %p\n%sum = fadd <2 x bfloat> %z, splat (bfloat 3.0)\n"
    "store <2 x bfloat> %sum, ptr %p": "v_add_f32",
    "%z = fptrunc double %d to bfloat\n%root = call bfloat @llvm.exp2(bfloat %z)\n"
    "%n = fptosi bfloat %root to i32\nstore i32 %n, ptr %p": "v_exp_f32",
    "%z = frem double %d, 3.0\nstore double %z, ptr %p": "v_frexp_exp",
    "%z = alloca i32, i32 %s, addrspace(5)\nstore volatile i32 0, ptr addrspace(5) %z": "s32",
    "%z = alloca i32, i32 %a, addrspace(5)\nstore volatile i32 0, ptr addrspace(5) %z": "s_max_u32",
}


def statement(call):
    call = call.replace("@gcn.", "@llvm.amdgcn.")
    t = call.partition(" @")[0]
    return f"call {call}" if t == "void" else f"%z = call {call}\nstore {t} %z, ptr %p"


def module(bodies):
    return "".join(
        f"define void @f{n}({PARAMETERS}) {{\n{body}\nret void\n}}\n"
        for n, body in enumerate(bodies)
    )


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_each_intrinsic_reaches_its_instruction(cpu):
    calls = ON_BOTH | ON_RDNA if cpu == "gfx1100" else ON_BOTH
    wanted = {statement(call): pattern for call, pattern in calls.items()} | STATEMENTS
    selection = select(module(wanted), cpu)
    assert not selection.refused
    bodies = re.findall(r"(?ms)^f\d+:.*?^\.Lfunc_end", assembly(selection, "-verify-machineinstrs"))
    pairs = zip(wanted.items(), bodies, strict=True)
    assert [text for (text, pattern), body in pairs if not re.search(pattern, body)] == []


REFUSED = {
    # As the manual names it, a case of it, and words of the refusal.
    "Other constraints": ('call void asm "", "a"(i32 %a)', "the constraint `a`"),
    "Buffer fat pointers": ("store i32 0, ptr addrspace(7) null", "buffer fat pointer"),
    "Variadic functions": ("call void (...) %p(i32 1)", "variadic"),
    "Misaligned atomics": ("atomicrmw add ptr %p, i32 1 monotonic, align 2", "misaligned"),
    "Initial values in LDS": ("store i32 0, ptr addrspace(3) @preset", "initial value"),
    "Variables in GDS": ("store i32 0, ptr addrspace(2) @shared", "address space 2"),
    "Transcendentals of doubles": (
        statement("double @llvm.exp(double %d)"),
        "llvm.exp at type f64",
    ),
    "Variable integer powers": (statement("float @llvm.powi(float %x, i32 %a)"), "llvm.powi"),
    "Divergent scalar loads": (
        statement("float @gcn.s.buffer.load(<4 x i32> %r, i32 %a, i32 0)"),
        "differs between lanes",
    ),
    "Image accesses that may fail": (
        statement("{float, i32} @gcn.image.load.1d(i32 1, i32 0, <8 x i32> poison, i32 1, i32 0)"),
        "amdgcn.image.load",
    ),
    "Other intrinsics": (statement("i1 @gcn.ps.live()"), "llvm.amdgcn.ps.live"),
}


def test_the_manual_lists_what_is_refused():
    section = (ROOT / "docs/amdgpu.md").read_text().split("## What is refused")[1].split("\n## ")[0]
    assert re.findall(r"(?m)^\| \*\*(.*?)\*\*", section) == list(REFUSED)
    variables = "@preset = addrspace(3) global i32 7\n@shared = addrspace(2) global i32 poison\n"
    selection = select(variables + module(body for body, _ in REFUSED.values()), "gfx900")
    pairs = zip(REFUSED.values(), selection.refused, strict=True)
    assert [refused.reason for (_, words), refused in pairs if words not in refused.reason] == []


def samples(t, count=300):
    """Special values, any bits, and numbers whose power is near the ends of the range."""
    draw = random.Random(0)
    numbers = [
        0.0,
        1.0,
        math.inf,
        math.nan,
        2.0**31,
        1e9,
        *(draw.uniform(0, 160) for _ in range(count)),
    ]
    signed = [ieee.to_bits(sign * x, t) for x in numbers for sign in (1, -1)]
    return [*signed, *range(1, 5), *(draw.getrandbits(t.width) for _ in range(count))]


@pytest.mark.parametrize("t", [f16, f32])
@pytest.mark.parametrize("name", ["power_by_estimate", "logarithm_by_estimate"])
def test_exponentials_and_logarithms_keep_their_bound_at_the_worst_estimate(name, t):
    target = find("gfx900")
    (rule,) = (rule for rule in target.rules if rule.name == name)
    for node in (FEXP if name.startswith("power") else FLOG).values():
        (instance,) = rule.instances(target.legal, node.at((t,)))
        exact, ours = instance.rewrite.lhs, instance.rewrite.rhs
        (estimate,) = (term for term in postorder([ours]) if term.op.operation in (EXP, LOG))
        bits, wide = floats.bits_of(estimate), estimate.type
        is_inner = (floats.bits_of(floats.FABS(estimate)) - 1).ult(ieee.infinity(wide) - 2)
        worst = [
            substitute(ours, {estimate: (bits + is_inner.zext(bits.type) * error).bitcast(wide)})
            for error in (-1, 1)
        ]
        run = compile_terms(exact.args, [exact, *worst])
        for a in samples(t):
            nearest, *results = run([a])
            if math.isnan(ieee.to_float(nearest, t)):
                assert all(math.isnan(ieee.to_float(x, t)) for x in results)
            else:
                assert max(abs(x - nearest) for x in results) <= node.errors[t], (node, hex(a))


def nearest_bfloat(value):
    low = ieee.to_bits(abs(value), f32) >> 16
    sizes = {bits: Fraction(ieee.to_float(bits << 16, f32)) for bits in (low - 1, low, low + 1)}
    best = min(sizes, key=lambda bits: (abs(sizes[bits] - abs(value)), bits & 1))
    return best | (0x8000 if value < 0 else 0)


def test_bfloat_is_rounded_once_next_to_a_tie():
    w, d, (a, b, c) = var("w", i64), var("d", f64), (var(name, i16) for name in "abc")
    from_integer = compile_terms([w], [bfloat.converted("sitofp", floats.SINT_TO_FP, w, i16)])
    from_double = compile_terms([d], [bfloat.converted("fptrunc", floats.FP_ROUND, d, i16)])
    for n in (
        s * ((tie << k) + e)
        for s in (1, -1)
        for tie in (257, 259)
        for k in (20, 44, 54)
        for e in (-1, 0, 1)
    ):
        assert from_integer([n & i64.mask]) == [nearest_bfloat(Fraction(n))]
        double = ieee.to_bits(float(n), f64)
        assert from_double([double]) == [nearest_bfloat(Fraction(float(n)))]
    fused = compile_terms([a, b, c], [bfloat.intrinsic("fma", None)(i16, a, b, c)])
    for tiny in (Fraction(s, 1 << 100) for s in (1, -1)):
        operands = [nearest_bfloat(x) for x in (Fraction(17), Fraction(17), tiny)]
        assert fused(operands) == [nearest_bfloat(289 + tiny)]
    nan = compile_terms([a], [bfloat.arithmetic(floats.FADD, a, const(0x7FFF, i16))])
    assert nan([0])[0] & 0x7FFF > 0x7F80


@pytest.mark.parametrize(("cpu", "reduces"), [("gfx900", True), ("gfx1100", False)])
def test_sines_and_powers_are_selected_by_rules_and_checked(cpu, reduces):
    text = """define float @f(float %a, float %b) {
      %s = call float @llvm.sin.f32(float %a)
      ret float %s }
    define float @g(float %a, float %b) {
      %p = call float @llvm.pow.f32(float %a, float %b)
      ret float %p }"""
    selection = select(text, cpu)
    opcodes = [instr.instruction.opcode for instr in selection["f"].code.instructions]
    assert ("V_FRACT_F32_e64" in opcodes) == reduces
    assert {each.verdict for each in check(selection)} <= {"proved", "tested"}
