"""Custom instructions: selected, checked, run, timed and discovered."""

import re

import pytest
from click.testing import CliRunner
from support import opcodes

from egraph_backend import (
    Explanation,
    check,
    compare,
    diff,
    discover_instructions,
    load,
    parse,
    select,
)
from egraph_backend.cli import main
from egraph_backend.errors import RuleError, UsageError
from egraph_backend.ir import LOAD, STORE, i8
from egraph_backend.machine import Immediate, Memory, custom
from egraph_backend.rewrite import I32, I64, Const, RuleSet

CPUS = ["sifive-u54", "z15", "x86-64-v3"]
needs_tools = pytest.mark.needs("clang-22", "llvm-mca-22", "qemu-riscv64", "qemu-s390x")
each_cpu = pytest.mark.parametrize(
    "cpu", [CPUS[0], *(pytest.param(c, marks=pytest.mark.slow) for c in CPUS[1:])]
)


@custom(latency=3)
def MAC(a: I64, b: I64, c: I64):
    return a + b * c


@custom(n=Immediate.unsigned(3))
def MIX(a: I32, b: I32, n: Const[I32]):
    return (a >> n) ^ b


@custom(n=Immediate.unsigned(6))
def SCALE(a: I64, b: I64, n: Const[I64], c: Const[I64]):
    return (a << n) + b + c


@custom(left=Immediate.unsigned(6), right=Immediate.unsigned(6))
def FIELD(a: I64, left: Const[I64], right: Const[I64]):
    return a << left >> right


@custom(latency=3)
def BYTE(memory: Memory, a: I64, b: I64):
    return LOAD(memory, a + b, i8).zext(64)


FORMS = {
    "narrow": ("i32", "%p = mul i32 %i, %j  %r = add i32 %p, %k", ["MAC"]),
    "narrow_immediates": (
        "i32",
        "%p = shl i32 %i, 7  %q = add i32 %p, %j  %r = add i32 %q, -9",
        ["SCALE"],
    ),
    "zero": ("i64", "%p = shl i64 %a, 9  %r = add i64 %p, %b", ["SCALE"]),
    "extended": (
        "i64",
        "%p = lshr i32 %i, 7  %q = xor i32 %p, %j  %r = sext i32 %q to i64",
        ["MIX"],
    ),
    "sequence": ("i64", "%r = zext i32 %i to i64", ["FIELD"]),
    "load": ("i8", "%p = getelementptr i8, ptr %s, i64 %a  %r = load i8, ptr %p", ["BYTE"]),
    "volatile": (
        "i8",
        "%p = getelementptr i8, ptr %s, i64 %a  %r = load volatile i8, ptr %p",
        ["ADD", "LBU"],
    ),
}
IR = """
define i64 @mac(i64 %a, i64 %b, i64 %c) { %p = mul i64 %c, %b  %s = add i64 %p, %a  ret i64 %s }
define i32 @near(i32 %a, i32 %b) { %s = lshr i32 %a, 7  %r = xor i32 %b, %s  ret i32 %r }
define i32 @far(i32 %a, i32 %b) { %s = lshr i32 %a, 8  %r = xor i32 %b, %s  ret i32 %r }
"""
RULES = """
from egraph_backend.ir import FMUL, FSUB, SINT_TO_FP, f64
from egraph_backend.machine import custom
from egraph_backend.rewrite import F64, I32, I64, Const

@custom(latency={latency})
def STEP(a: I64, b: I64, n: Const[I64]):
    return (a * a ^ a >> n) + b

@custom
def LOW(a: I64, b: I32):
    return ((a.trunc(32) & b) + b) ^ b

@custom(latency=4)
def FADE(x: F64, y: F64, n: I32):
    return FMUL(FSUB(x, y), SINT_TO_FP(n, f64))
"""
PROGRAM = """
int printf(const char *, ...);
volatile unsigned long start = 5;
int main(void) {
  unsigned long a = start, b = start + 2;
  unsigned low = b;
  double x = start, y = 1 / x, sum = 0;
#pragma nounroll
  for (int i = 0; i < 3000; i++) {
    a = (a * a ^ a >> 9) + b;
    low = ((unsigned)a & low) + low ^ low;
    low = low * 5 + 1;
    x += 1;
    double part = (x - y) * ((int)a >> 28);
    sum += part;
  }
  printf("%lu %u %f\\n", a, low, sum);
}
"""


@pytest.mark.parametrize("cpu", CPUS)
def test_it_is_selected_where_its_immediate_fits_and_is_checked(cpu):
    selection = select(parse(IR, cpu), cpu, rules=MAC + MIX)
    assert opcodes(selection["mac"]) == ["MAC"] and "MIX" in opcodes(selection["near"])
    assert "MIX" not in opcodes(selection["far"])
    assert {each.verdict for each in check(selection)} == {"proved"}


@pytest.mark.parametrize("form", FORMS)
def test_it_serves_its_other_forms(form):
    t, body, expected = FORMS[form]
    text = f"define {t} @f(i64 %a, i64 %b, i32 %i, i32 %j, i32 %k, ptr %s) {{ {body}  ret {t} %r }}"
    rules = RuleSet([MAC, MIX, SCALE, FIELD, BYTE])
    selection = select(parse(text, CPUS[0]), CPUS[0], rules=rules, cost="size")
    assert opcodes(selection["f"]) == expected
    assert [each.verdict for each in check(selection)] == ["proved"]


def test_high_bits_that_move_down_keep_it_from_a_narrow_type():
    text = "define i32 @f(i32 %i) { %p = shl i32 %i, 3  %r = lshr i32 %p, 9  ret i32 %r }"
    assert "FIELD" not in opcodes(select(parse(text, CPUS[0]), CPUS[0], rules=FIELD)["f"])


def test_diff_and_explain_know_it():
    found = diff(parse(IR, "sifive-u54"), "sifive-u54", rules=MAC)
    assert [change.function for change in found.better] == ["mac"]
    narrow = parse(IR.replace("i64", "i32"), "sifive-u54")
    assert [change.function for change in diff(narrow, "sifive-u54", rules=MAC).better] == ["mac"]
    assert "MAC" in str(Explanation(parse(IR, "z15"), "z15", "mac", rules=MAC).why("MAC"))


def test_what_cannot_be_an_instruction_is_refused():
    def unused(a: I64, b: I64):
        return a + a

    def stores(memory: Memory, a: I64):
        return LOAD(STORE(memory, a, a), a, i8)

    with pytest.raises(RuleError, match="nothing with memory but LOAD"):
        custom(stores)
    with pytest.raises(RuleError, match="use each operand"):
        custom(unused)
    with pytest.raises(UsageError, match="gfx900 cannot run custom"):
        select(parse(IR, "gfx900"), "gfx900", rules=MAC)


@needs_tools
@each_cpu
def test_it_runs_right_and_counts_as_one_instruction_with_its_latency(cpu, tmp_path):
    (program := tmp_path / "program.c").write_text(PROGRAM)
    sets = ["default"]
    for latency in (1, 30):
        (tmp_path / f"{latency}.py").write_text(RULES.format(latency=latency))
        sets.append(f"with={tmp_path}/{latency}.py")
    study = compare([program], cpu, ["greedy"], cost="size", rule_sets=sets, run=True, cycles=True)
    plain, quick, slow = study.rows
    assert not study.failures and {row["run"] for row in study.rows} == {"right"}
    assert len(set(re.findall(r"egsel.custom.stub\d", quick["code"]))) >= 3
    assert quick["executed"] == slow["executed"] <= plain["executed"] - 4 * 3000
    assert slow["program_cycles"] >= max(30 * 3000, 1.5 * quick["program_cycles"])
    assert study.headline == ("cycles", "program")


OTHER_FORMS = """
from egraph_backend.ir import LOAD, i8
from egraph_backend.machine import Immediate, Memory, custom
from egraph_backend.rewrite import I32, I64, Const

@custom(n=Immediate.unsigned(6))
def SCALE(a: I64, b: I64, n: Const[I64]):
    return (a << n) + b

@custom
def STEP(a: I64, b: I64, c: Const[I64]):
    return (a ^ b) + c

@custom
def SWIRL(a: I32, b: I32):
    return a >> 3 ^ b

@custom(left=Immediate.unsigned(6), right=Immediate.unsigned(6))
def FIELD(a: I64, left: Const[I64], right: Const[I64]):
    return a << left >> right

@custom
def BYTE(memory: Memory, a: I64, b: I64):
    return LOAD(memory, a ^ b, i8).zext(64)
"""
USING_THEM = """
int printf(const char *, ...);
#define APART __attribute__((noinline))
struct __attribute__((packed)) odd { char c; int i; long l; } odd = {1, -0x1234567, -0x123456789ab};
APART long parts(struct odd *p) { return p->i ^ p->l; }
APART void narrow(int *p, int a, int b) { *p = (a ^ b) - 1000; }
APART long extended(unsigned a, unsigned b) { return (int)(a >> 3 ^ b); }
APART long word(int a) { return (unsigned)a; }
APART long between(unsigned char *p, long i) {
  unsigned char *q = (unsigned char *)((long)p ^ i);
  long before = *q;
  *p = 77;
  return before << 8 | *q;
}
volatile int minus = -5, zero;
int main(void) {
  int stored;
  narrow(&stored, minus, 99);
  printf("%lx %d %ld %ld ", parts(&odd), stored, extended(7, minus), word(minus));
  printf("%lx\\n", between((unsigned char *)&odd.i, zero));
}
"""


@needs_tools
@each_cpu
def test_its_other_forms_run_right(cpu, tmp_path):
    (program := tmp_path / "program.c").write_text(USING_THEM)
    (tmp_path / "new.py").write_text(OTHER_FORMS)
    sets = ["default", f"with={tmp_path}/new.py"]
    rows = compare([program], cpu, ["greedy"], cost="size", rule_sets=sets, run=True).rows
    assert {row["run"] for row in rows} == {"right"}
    stubs = {
        row["function"]: len(re.findall(r"custom.stub\d+\n", row["code"] + "\n"))
        for row in rows
        if row["rule_set"] != "default"
    }
    assert stubs["between"] == 3  # Two load, and one joins.
    if cpu == CPUS[0]:  # Ten join the bytes of the two fields.
        assert [stubs[name] for name in ("parts", "narrow", "extended", "word")] == [10, 1, 1, 1]


@needs_tools
def test_what_runs_counts_and_not_what_is_guessed_to(tmp_path):
    (program := tmp_path / "program.c").write_text("""
    volatile long x, y, never, turns = 9000;
    int main(void) {
      for (long i = 0; i < never; i++) for (long j = 0; j < never; j++) x = (x ^ y) - i;
      for (long i = 0; i < turns; i++) x = (x & y) * i;
    }""")
    (proposal,) = discover_instructions(load(program, CPUS[0]), CPUS[0], 1, cost="size").proposals
    assert proposal.name == "AND_MUL" and 0.05 < proposal.gain < 0.2


def test_the_idioms_of_the_input_are_proposed():
    text = "\n".join(
        f"define i64 @f{n}(i64 %a, i64 %b) {{ %s = shl i64 %a, {n}  %r = add i64 %s, %b\n"
        "ret i64 %r }"
        for n in (1, 2, 3)
    )
    found = discover_instructions(parse(text, "sifive-u54"), "sifive-u54", 2)
    (proposal,) = found.proposals
    assert "(a << c) + b" in found.text and proposal.gain > 0.4
    selection = select(parse(text, "sifive-u54"), "sifive-u54", rules=found.rules)
    assert [opcodes(function) for function in selection.functions] == [[proposal.name]] * 3


def test_the_command_writes_a_file_of_instructions_within_the_limits(tmp_path):
    (tmp_path / "in.ll").write_text(IR)
    for operands, count in ((2, 1), (3, 2)):
        arguments = [tmp_path / "in.ll", "-t", "sifive-u54", "-o", tmp_path / "new.py"]
        arguments += ["--instructions", 4, "--operands", operands, "--cost", "size"]
        assert CliRunner().invoke(main, ["discover", *map(str, arguments)]).exit_code == 0
        assert len(RuleSet.read(tmp_path / "new.py")) == count
