"""Custom instructions: selected, checked, run, timed and discovered."""

import re

import pytest
from click.testing import CliRunner
from support import opcodes

from egraph_backend import Explanation, check, compare, diff, discover_instructions, parse, select
from egraph_backend.cli import main
from egraph_backend.errors import RuleError, UsageError
from egraph_backend.machine import Immediate, custom
from egraph_backend.rewrite import I32, I64, Const, RuleSet

CPUS = ["sifive-u54", "z15", "x86-64-v3"]
needs_tools = pytest.mark.needs("clang-22", "llvm-mca-22", "qemu-riscv64", "qemu-s390x")


@custom(latency=3)
def MAC(a: I64, b: I64, c: I64):
    return a + b * c


@custom(n=Immediate.unsigned(3))
def MIX(a: I32, b: I32, n: Const[I32]):
    return (a >> n) ^ b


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


def test_diff_and_explain_know_it():
    found = diff(parse(IR, "sifive-u54"), "sifive-u54", rules=MAC)
    assert [change.function for change in found.better] == ["mac"] and found.skipped == 2
    assert "MAC" in str(Explanation(parse(IR, "z15"), "z15", "mac", rules=MAC).why("MAC"))


def test_what_cannot_be_an_instruction_is_refused():
    def unused(a: I64, b: I64):
        return a + a

    with pytest.raises(RuleError, match="use each operand"):
        custom(unused)
    with pytest.raises(UsageError, match="gfx900 cannot run custom"):
        select(parse(IR, "gfx900"), "gfx900", rules=MAC)


@needs_tools
@pytest.mark.parametrize(
    "cpu", [CPUS[0], *(pytest.param(c, marks=pytest.mark.slow) for c in CPUS[1:])]
)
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
    assert study.headline == ("nanoseconds" if cpu == "x86-64-v3" else "cycles", "program")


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
