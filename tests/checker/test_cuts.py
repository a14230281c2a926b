"""Loops, calls and long chains of branches are proved, and no fault that is planted in them is."""

from dataclasses import replace
from random import Random

import pytest
from support import select

from egraph_backend import check
from egraph_backend.checker.lemmas import exact_quotient, lemmas
from egraph_backend.checker.pairing import Pairing
from egraph_backend.checker.validate import by_cut_points, prover
from egraph_backend.ir.ieee import IEEE_FMA, IEEE_MUL
from egraph_backend.ir.types import f32
from egraph_backend.machine.code import Apply, Literal, Phi, Register
from egraph_backend.smt.circuit import Circuit
from egraph_backend.smt.evaluation import compile_gates
from egraph_backend.smt.expand import Ieee
from egraph_backend.smt.samples import draw, draw_float

LOOPS = """
declare i32 @other(i32 signext)

define i64 @f(ptr %p, ptr %q, i64 %n, i32 %a, i32 %b) {
entry:
  %scale = mul i32 %a, %b
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %join]
  %total = phi i64 [5, %entry], [%more, %join]
  %last = phi i32 [%a, %entry], [%kept, %join]
  %at = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %at
  %rare = icmp eq i32 %x, 305419896
  br i1 %rare, label %call, label %join
call:
  %y = call i32 @other(i32 signext %last)
  store i32 %y, ptr %q
  br label %join
join:
  %kept = phi i32 [%y, %call], [%last, %loop]
  %mixed = xor i32 %x, %scale
  %wide = zext i32 %mixed to i64
  %more = add i64 %total, %wide
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i64 %more
}
"""


def faults(code):
    """Each line with one operand changed: a constant by one, or a register for another in scope."""
    arguments = [line.results[0] for line in code.blocks[0].instrs if line.results]
    for line in (line for block in code.blocks for line in block.instrs):
        for i, operand in enumerate(line.operands if isinstance(line, Apply | Phi) else ()):
            if isinstance(operand, Literal):
                yield line, i, replace(operand, bits=operand.bits ^ 4)
            elif isinstance(operand, Register) and operand.bank.is_register:
                alike = (r for r in arguments if r.bank is operand.bank and r is not operand)
                if other := next(alike, None):
                    yield line, i, other


def test_a_loop_with_a_call_is_proved_and_no_fault_in_it():
    selection = select(LOOPS, "z13")
    assert check(selection)[0].verdict == "proved"
    pairing = Pairing(selection, prover(selection.target))
    code, planted = selection["f"].code, set()
    for line, i, other in list(faults(code)):
        right = line.operands
        line.operands = (*right[:i], other, *right[i + 1 :])
        assert isinstance(by_cut_points(pairing, "@f", code), str), f"operand {i} of {line}"
        line.operands = right
        planted.add(type(line))
    assert planted == {Apply, Phi}


def test_a_false_hint_proves_nothing():
    selection = select(LOOPS, "z13")
    phis = [x for block in selection["f"].code.blocks for x in block.instrs if isinstance(x, Phi)]
    for phi in phis:
        phi.known = phi.origin.type.mask  # Every bit is said to be 0.
    assert check(selection)[0].verdict == "proved"
    total = next(phi for phi in phis if str(phi.origin.data) == "%total")
    total.operands = (total.operands[0], total.results[0])
    assert check(selection)[0].verdict == "wrong"


def test_a_chain_of_branches_is_proved_block_by_block():
    steps = "".join(
        f"""
        %c{i} = icmp ult i32 %v{i}, {1000 + 37 * i}
        br i1 %c{i}, label %t{i}, label %j{i + 1}
        t{i}: store i32 %v{i}, ptr %p
        %w{i} = xor i32 %v{i}, %a
        br label %j{i + 1}
        j{i + 1}: %v{i + 1} = phi i32 [%w{i}, %t{i}], [%v{i}, %j{i}]"""
        for i in range(40)
    )
    source = f"define i32 @f(i32 %v0, i32 %a, ptr %p) {{\nj0: {steps}\nret i32 %v40\n}}"
    assert check(select(source, "z13"))[0].verdict == "proved"


EFFECTS = {
    "torn": (
        "store atomic i64 %a, ptr %p monotonic, align 8",
        "store i64 %a, ptr %p, align 8",
    ),
    "weakened": (
        "store atomic i64 %a, ptr %p release, align 8",
        "store atomic i64 %a, ptr %p monotonic, align 8",
    ),
    "swapped": (
        "%x = load volatile i64, ptr %p\n%y = load volatile i64, ptr %q",
        "%y = load volatile i64, ptr %q\n%x = load volatile i64, ptr %p",
    ),
    "read past": (
        "%x = load i8, ptr %p\nstore i8 %x, ptr %q",
        "%x = load i16, ptr %p, align 1\n%y = udiv i16 %x, 256\n%z = trunc i16 %y to i8\n"
        "%n = icmp eq i16 %x, 0\n%w = select i1 %n, i8 0, i8 %z\nstore i8 %w, ptr %q",
    ),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_code_with_the_right_values_and_other_effects_is_wrong(name):
    frame = "define void @f(ptr %p, ptr %q, i64 %a) {{\n{}\nret void\n}}"
    source, other = (select(frame.format(body), "z13") for body in EFFECTS[name])
    assert check(source)[0].verdict == "proved"
    other.source = source.source
    assert check(other)[0].verdict == "wrong"


def test_a_masked_load_has_a_meaning():
    source = """
    define <2 x i32> @f(ptr %p, <2 x i32> %a) {
      %m = icmp slt <2 x i32> %a, zeroinitializer
      %r = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 4 %p, <2 x i1> %m, <2 x i32> %a)
      ret <2 x i32> %r
    }"""
    assert check(select(source, "z13"))[0].verdict == "proved"


def test_a_test_for_a_multiple_is_proved_by_a_theorem():
    text = "define i1 @f(i32 %a) {{\n%r = urem i32 %a, {}\n%z = icmp eq i32 %r, 0\nret i1 %z\n}}"
    selection = select(text.format(100), "z15")
    assert check(selection)[0].verdict == "proved"
    selection.source = select(text.format(50), "z15").source
    assert check(selection)[0].verdict != "proved"


@pytest.mark.parametrize("numbers", [range(256), range(-128, 128)])
def test_an_exact_quotient_is_right_for_every_multiple(numbers):
    c, signed = Circuit(), numbers[0] < 0
    for a, d in ((a, d) for a in numbers for d in numbers if d and a % d == 0):
        assert exact_quotient(c, c.const(a, 8), d, signed=signed).value == a // d & 255


def test_a_long_block_is_cleared_as_a_whole():
    text = """define void @f(ptr %p) {{
      call void @llvm.memset(ptr %p, i8 0, i64 {}, i1 false)
      ret void
    }}"""
    selection = select(text.format(200_000), "z15")
    assert check(selection)[0].verdict == "proved"
    selection.source = select(text.format(200_001), "z15").source
    assert check(selection)[0].verdict != "proved"


def test_each_lemma_is_true():
    c, random = Circuit(), Random(0)
    a, d, x, y, z = inputs = [c.var(name, 32) for name in "adxyz"]
    negated = c.gate("xor", x, c.const(1 << 31, 32))
    gates = [c.gate("urem", a, d), c.gate("udiv", c.const(-1, 64), c.resize(d, 64))]
    for operation, rest in ((IEEE_MUL, []), (IEEE_FMA, [z])):
        op = Ieee(operation.at((f32,) * (2 + len(rest))))
        gates += [
            c.apply("ieee", op, 32, [*pair, *rest]) for pair in ((x, y), (y, negated), (a, d))
        ]
    found = list(lemmas(c, c.all(c.equals(gate, 5) for gate in gates)))
    assert len(found) == 8
    run = compile_gates(inputs, found)
    for _ in range(500):
        floats = [draw_float(random, 32) for _ in range(3)]
        assert all(run(draw(random, 32), draw(random, 32), *floats))
        assert all(run(floats[0] ^ 1 << 31, floats[1] ^ 1 << 31, *floats))


SUMMING = """define i32 @f(ptr %p, i64 %n, i32 %d) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %total = phi i32 [0, %entry], [%more, %loop]
  %at = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %at
  %q = {} i32 %x, %d
  %more = add i32 %total, %q
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %more
}}"""


@pytest.mark.parametrize(("own", "other"), [("udiv", "sdiv"), ("urem", "udiv"), ("sdiv", "udiv")])
def test_a_division_by_a_reciprocal_is_proved(own, other):
    selection, wrong = (select(SUMMING.format(name), "sifive-p450") for name in (own, other))
    assert "MULHU" in {each.instruction.opcode for each in selection["f"].code.instructions}
    assert check(selection)[0].verdict == "proved"
    selection.source, selection.module = wrong.source, wrong.module
    assert check(selection)[0].verdict == "wrong"


def test_a_sign_that_moves_out_of_a_product_is_followed():
    text = """define float @f(float %a, float %b, float %c, float %d) {{
      %minus = fneg float %b
      %p = fmul float %a, {}
      %r = call float @llvm.fmuladd.f32(float %c, float %d, float %p)
      %s = fadd float %r, %a
      ret float %s
    }}"""
    selection = select(text.format("%minus"), "sifive-p450")
    code = selection["f"].code
    assert "FMSUB_S" in {each.instruction.opcode for each in code.instructions}
    for operand, is_right in (("%minus", True), ("%b", False)):
        selection.source = select(text.format(operand), "sifive-p450").source
        found = by_cut_points(Pairing(selection, prover(selection.target)), "@f", code)
        assert isinstance(found, str) != is_right
