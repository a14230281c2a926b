"""What is chosen for RISC-V, and what is refused."""

import pytest
from support import select

import egraph_backend as egsel
from egraph_backend.author.gaps import gaps

P450, U54 = "sifive-p450", "sifive-u54"
CASES = [
    # The CPU, the signature, the body, and the opcodes.
    (U54, "signext i32 @f(i32 signext %a)", "%r = add i32 %a, 5; ret i32 %r", "ADDIW"),
    (
        U54,
        "signext i32 @f(i32 signext %a, ptr %p)",
        "%b = load i32, ptr %p; %r = xor i32 %a, %b; ret i32 %r",
        "LW XOR",
    ),
    (U54, "i64 @f(i32 %a)", "%r = zext i32 %a to i64; ret i64 %r", "SLLI SRLI"),
    (U54, "i64 @f(ptr %p)", "%r = load i64, ptr %p, align 2; ret i64 %r", "LOAD_IN_PARTS"),
    (P450, "i64 @f(ptr %p)", "%r = load i64, ptr %p, align 2; ret i64 %r", "LD"),
    (U54, "i64 @f()", "ret i64 2147483000", "LUI ADDIW"),
    (
        P450,
        "ptr @f(ptr %p, i64 %i)",
        "%r = getelementptr [5 x i32], ptr %p, i64 %i; ret ptr %r",
        "SH2ADD SH2ADD",
    ),
    (
        P450,
        "i64 @f(i64 %a, i64 %n)",
        "%b = shl i64 1, %n; %r = or i64 %a, %b; ret i64 %r",
        "BSET",
    ),
    (
        U54,
        "float @f(float %a)",
        "%c = fcmp ogt float %a, 0.0; %r = select i1 %c, float %a, float 0.0; ret float %r",
        "FMV_W_X FMAX_S",
    ),
    (
        P450,
        "i8 @f(i32 signext %a)",
        "%c = icmp ugt i32 %a, 255; %p = icmp sgt i32 %a, -1; %e = sext i1 %p to i8;"
        "%t = trunc i32 %a to i8; %r = select i1 %c, i8 %e, i8 %t; ret i8 %r",
        "ADDI MAX MIN",
    ),
    (
        P450,
        "i64 @f(i32 %a, i64 %b)",
        "%s = shl nuw i32 %a, 2; %w = zext i32 %s to i64; %r = add i64 %w, %b; ret i64 %r",
        "SH2ADD_UW",
    ),
    (U54, "i64 @f(i64 %a)", "%r = lshr i64 %a, 64; ret i64 %r", ""),
    (U54, "i64 @f(i64 %a)", "%b = add i64 %a, poison; %r = mul i64 %b, %a; ret i64 %r", ""),
    (
        U54,
        "i64 @f(i64 %a, i64 %b)",
        "%r = call i64 @llvm.ucmp.i64.i64(i64 %a, i64 %b); ret i64 %r",
        "SLTU COPY SLTU COPY SUB",
    ),
]


@pytest.mark.parametrize(("cpu", "signature", "body", "opcodes"), CASES)
def test_is_short_and_proved(cpu, signature, body, opcodes):
    selection = select(f"define {signature} {{\n{body.replace(';', chr(10))}\n}}", cpu)
    chosen = [line.instruction.opcode for line in selection["f"].code.instructions]
    assert chosen == opcodes.split()
    assert [checked.verdict for checked in egsel.check(selection)] == ["proved"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('define void @f() "target-features"="-zba" { ret void }', "-zba"),
        ('define void @f() "target-features"="+v" { ret void }', "+v"),
        ("define ghccc void @f() { ret void }", "ghccc"),
        (
            "define void @f(ptr %p) { store atomic i128 0, ptr %p seq_cst, align 16\nret void }",
            "64",
        ),
    ],
)
def test_is_refused_by_name(text, reason):
    (refused,) = select(text, P450).refused
    assert reason in refused.reason


def test_small_objects_lie_next_to_the_stack_pointer():
    text = """declare void @g(ptr, ptr)
    define void @f() {
      %small = alloca i32
      %large = alloca [4096 x i8]
      call void @g(ptr %small, ptr %large)
      ret void
    }"""
    assert [slot.size for slot in select(text, U54)["f"].code.slots] == [4096, 4]


@pytest.mark.slow
@pytest.mark.parametrize("cpu", [P450, U54])
def test_nothing_is_lacking(cpu):
    assert not gaps(cpu)
