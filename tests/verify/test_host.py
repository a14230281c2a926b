"""The meanings of generic operations, and the reading of IR, against LLVM's JIT on this machine."""

import ctypes
from random import Random

import llvmlite.binding as llvm
import pytest

from egraph_backend.checker import poison
from egraph_backend.checker.world import Trial, Undefined
from egraph_backend.frontend.dialect import Dialect
from egraph_backend.frontend.llvm.module import Module
from egraph_backend.ir.term import postorder
from egraph_backend.smt.samples import draw, draw_float

INTEGERS = ("i1", "i7", "i8", "i32", "i64", "i128", "<4 x i16>")
FLOATS = ("half", "float", "double", "<2 x float>")


def call(name, result, *types, more=""):
    operands = ", ".join(f"{t} %{x}" for t, x in zip(types, "abc", strict=False))
    return result, types, f"%r = call {result} @llvm.{name}({operands}{more})"


def condition(t):
    return t.split(" x ")[0] + " x i1>" if " x " in t else "i1"


def operations():
    """The result type, the operand types, and lines that compute %r from %a, %b and %c."""
    for t in INTEGERS:
        for name in "add sub mul and or xor shl lshr ashr udiv sdiv urem srem".split():
            yield t, (t, t), f"%r = {name} {t} %a, %b"
        for name in "eq ne ult ule ugt uge slt sle sgt sge".split():
            yield condition(t), (t, t), f"%r = icmp {name} {t} %a, %b"
        for name in "smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat".split():
            yield call(name, t, t, t)
        yield from (call(name, t, t, t) for name in ("ushl.sat", "sshl.sat"))
        yield from (call(name, t, t, t, t) for name in ("fshl", "fshr"))
        yield from (call(name, t, t) for name in ("ctpop", "bitreverse"))
        yield from (call(name, t, t, more=", i1 0") for name in ("ctlz", "cttz", "abs"))
        yield from (call(name, t, t, more=", i1 1") for name in ("ctlz", "cttz"))
        yield t, (condition(t), t, t), f"%r = select {condition(t)} %a, {t} %b, {t} %c"
        for name in "uadd sadd usub ssub umul smul".split():
            pair = f"{{{t}, {condition(t)}}}"
            lines = f"%p = call {pair} @llvm.{name}.with.overflow({t} %a, {t} %b)"
            yield condition(t), (t, t), f"{lines}\n%r = extractvalue {pair} %p, 1"
    for t in ("i16", "i32", "i64"):
        yield call("bswap", t, t)
        yield from (call(name, "i8", t, t) for name in ("scmp", "ucmp"))
        for name in ("smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"):
            yield call(name, t, t, t, more=", i32 5")
        yield from (("i128", (t,), f"%r = {name} {t} %a to i128") for name in ("zext", "sext"))
        yield "i7", (t,), f"%r = trunc {t} %a to i7"
        for f in FLOATS[:3]:
            yield from ((f, (t,), f"%r = {name} {t} %a to {f}") for name in ("sitofp", "uitofp"))
            yield from ((t, (f,), f"%r = {name} {f} %a to {t}") for name in ("fptosi", "fptoui"))
            yield from (call(name, t, f) for name in ("fptosi.sat", "fptoui.sat") if f != "half")
    for t in FLOATS:
        yield from (
            (t, (t, t), f"%r = {name} {t} %a, %b") for name in "fadd fsub fmul fdiv".split()
        )
        for name in "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split():
            yield condition(t), (t, t), f"%r = fcmp {name} {t} %a, %b"
        yield t, (t,), f"%r = fneg {t} %a"
        yield from (call(name, t, t) for name in "sqrt fabs floor ceil trunc round rint".split())
        yield from (
            call(name, t, t, t) for name in "copysign minnum maxnum minimum maximum".split()
        )
        yield from (call("is.fpclass", condition(t), t, more=f", i32 {m}") for m in (1, 408, 682))
    for t in ("float", "double"):
        yield from (call(name, t, t, t, t) for name in ("fma", "fmuladd"))
        yield call("ldexp", t, t, "i32")
        yield t, ("half",), f"%r = fpext half %a to {t}"
    yield "half", ("float",), "%r = fptrunc float %a to half"
    yield "float", ("double",), "%r = fptrunc double %a to float"
    v = "<4 x i16>"
    for name in "add mul and or xor smin smax umin umax".split():
        yield call(f"vector.reduce.{name}", "i16", v)
    yield "i16", (v, "i8"), f"%r = extractelement {v} %a, i8 %b"
    yield v, (v, "i16", "i8"), f"%r = insertelement {v} %a, i16 %b, i8 %c"
    yield (
        v,
        (v, v),
        f"%r = shufflevector {v} %a, {v} %b, <4 x i32> <i32 7, i32 0, i32 poison, i32 2>",
    )
    yield "<2 x i32>", (v,), f"%r = bitcast {v} %a to <2 x i32>"


def plain(i, result, types, lines):
    parameters = ", ".join(f"{t} %{x}" for t, x in zip(types, "abc", strict=False))
    return f"define {result} @f{i}({parameters}) {{\n{lines}\nret {result} %r\n}}\n"


def through_memory(i, result, types, lines):
    loads = "".join(
        f"%{x} = load {t}, ptr %p{x}, align 1\n" for t, x in zip(types, "abc", strict=False)
    )
    body = f"{loads}{lines}\nstore {result} %r, ptr %out, align 1\nret void"
    return f"define void @f{i}(ptr %out, ptr %pa, ptr %pb, ptr %pc) {{\n{body}\n}}\n"


def meaning(function, values):
    """The result and its loose bits."""
    world = Trial(0)
    known = {
        term: poison.exact(world, world.circuit.const(value, term.type.bits))
        for (term,), value in zip(function.arguments, values, strict=True)
    }
    root = function.blocks[0].terminator.operands[0]
    for term in postorder([root], stop=known):
        if term.args:
            known[term] = poison.apply(world, term.op, [known[a] for a in term.args])
        else:
            known[term] = poison.exact(world, world.circuit.const(term.value, term.type.bits))
    return known[root].bits.value, known[root].loose.value, root.type


def operand(random, t, others):
    is_float = t.element.is_float
    lanes = (
        draw_float(random, t.width) if is_float else draw(random, t.width, others)
        for _ in range(t.lanes or 1)
    )
    return sum(lane << i * t.width for i, lane in enumerate(lanes))


def test_generic_operations_agree_with_the_host():
    try:
        llvm.load_library_permanently("libgcc_s.so.1")
    except RuntimeError:
        pytest.skip("libgcc, which divides i128 and converts halves, is not installed")
    table, random = list(operations()), Random(0)
    text = "".join(plain(i, *row) for i, row in enumerate(table))
    ours = Module.parse(text.encode(), "host", Dialect("x86_64-unknown-linux-gnu", "e"))
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly("".join(through_memory(i, *row) for i, row in enumerate(table)))
    machine = llvm.Target.from_default_triple().create_target_machine(opt=1)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    for i, row in enumerate(table):
        function, compared = ours.function(f"@f{i}"), 0
        run = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 4)(engine.get_function_address(f"f{i}"))
        for _ in range(50):
            values = []
            for (term,) in function.arguments:
                values.append(operand(random, term.type, values))
            try:
                wanted, loose, t = meaning(function, values)
            except Undefined:
                continue
            if t.element.is_float:  # LLVM may pass a signalling NaN on, where we make it quiet.
                loose |= loose << 1
            out = ctypes.create_string_buffer(16)
            run(out, *(value.to_bytes(16, "little") for value in [*values, 0, 0][:3]))
            assert not (int.from_bytes(out.raw, "little") ^ wanted) & t.mask & ~loose, (row, values)
            compared += loose != t.mask
        assert compared, row
