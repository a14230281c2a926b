"""The forms that x86 is good at, its refusals, and its dumps."""

import re

import pytest
from support import opcodes, select

from egraph_backend import check

CPU = "x86-64-v3"
CASES = {
    "scaled_sum": (
        "i32",
        "%s = shl i32 %b, 2\n%t = add i32 %a, %s\n%r = add i32 %t, 9",
        "LEA64_32r",
    ),
    "indexed": (
        "i64",
        "%q = getelementptr [4 x i64], ptr %p, i64 1, i64 %b\n"
        "%x = load i64, ptr %q\n%r = xor i64 %x, %a",
        "XOR64rm",
    ),
    "lowest_bit": ("i64", "%t = add i64 %a, -1\n%r = and i64 %t, %a", "BLSR64rr"),
    "low_bits": (
        "i32",
        "%s = shl i32 -1, %b\n%t = xor i32 %s, -1\n%r = and i32 %t, %a",
        "BZHI32rr",
    ),
    "masked_amount": ("i32", "%n = and i32 %b, 31\n%r = lshr i32 %a, %n", "SHRX32rr"),
    "counted": (
        "i64",
        "%c = icmp ult i64 %a, %b\n%z = zext i1 %c to i64\n%r = add i64 %a, %z",
        "CMP64rr ADC64ri32",
    ),
    "wide_sum": ("i128", "%r = add i128 %a, %b", "ADD64rr ADC64rr"),
    "interleaved": (
        "<4 x i32>",
        "%r = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 2, i32 6, i32 3, i32 7>",
        "VPUNPCKHDQrr",
    ),
    "narrow_factors": (
        "<4 x i64>",
        "%x = and <4 x i64> %a, splat (i64 4294967295)\n%y = lshr <4 x i64> %b, splat (i64 40)\n"
        "%r = mul <4 x i64> %x, %y",
        "VPSRLQYri VPMULUDQYrr",
    ),
}


@pytest.fixture(scope="module")
def selection():
    text = "".join(
        f"define {t} @{name}({t} %a, {t} %b, ptr %p) {{\n{body}\nret {t} %r\n}}\n"
        for name, (t, body, _) in CASES.items()
    )
    return select(text, CPU)


@pytest.mark.parametrize("name", CASES)
def test_the_form_is_chosen(name, selection):
    assert opcodes(selection[name]) == CASES[name][2].split()


def test_the_checker_proves_them(selection):
    assert {each.verdict for each in check(selection)} == {"proved"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("define fp128 @f(fp128 %a) { ret fp128 %a }", "the type fp128"),
        ("define win64cc void @f() { ret void }", "the calling convention win64cc"),
        ('define void @f() "target-features"="+avx512f" { ret void }', r"\+avx512f"),
        ('define void @f() "target-features"="-avx2" { ret void }', "-avx2"),
        (
            "define i8 @f(ptr addrspace(257) %p) { %a = load i8, ptr addrspace(257) %p ret i8 %a }",
            "space 257",
        ),
        ("define void @f() { call void @llvm.x86.avx.vzeroall() ret void }", "vzeroall"),
    ],
)
def test_what_is_not_done_is_refused_by_name(text, reason):
    (refused,) = select(text, CPU).refused
    assert re.search(reason, refused.reason)


def test_the_checker_knows_a_comparison_that_is_made_inline():
    text = """declare i32 @bcmp(ptr, ptr, i64)
    define i1 @f(ptr %p, ptr %q) {
      %c = call i32 @bcmp(ptr %p, ptr %q, i64 16)
      %r = icmp eq i32 %c, 0
      ret i1 %r
    }"""
    assert check(select(text, CPU))[0].verdict == "proved"


DUMP = """
Optimized legalized selection DAG: %bb.0 'least:'
SelectionDAG has 12 nodes:
  t0: ch,glue = EntryToken
  t2: i32,ch = CopyFromReg t0, Register:i32 %0
  t4: i32,ch = CopyFromReg t0, Register:i32 %1
  t12: i32,i32 = X86ISD::SUB t2, t4
  t14: i32 = X86ISD::CMOV t4, t2, TargetConstant:i8<12>, t12:1
  t9: ch,glue = CopyToReg t0, Register:i32 $eax, t14
  t10: ch = X86ISD::RET_GLUE t9, TargetConstant:i32<0>, Register:i32 $eax, t9:1
"""


def test_a_dump_with_flags_is_selected():
    selection = select(DUMP, CPU)
    assert opcodes(*selection.functions) == ["CMP32rr", "CMOV32rr"]
    assert check(selection)[0].verdict == "proved"
