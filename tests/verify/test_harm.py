"""A rule or a selection that gives the right value may still do harm."""

import pytest
from click.testing import CliRunner
from support import select

import egraph_backend as egsel
from egraph_backend.cli.check import command
from egraph_backend.errors import RuleError
from egraph_backend.ir.core import BUILD_VECTOR, SELECT
from egraph_backend.ir.integers import UDIV
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.types import i8, i16, i32, i64, memory
from egraph_backend.ir.vectors import EXTRACT_SUBVECTOR, INSERT_LANE
from egraph_backend.machine.code import Phi
from egraph_backend.rewrite import I32, I64, Rewrite, each, nuw, rule, var

M = var("m", memory(64))
V = var("v", i32.with_lanes(2))


@rule
def carries_into_a_lane(a: I32, b: I32):
    whole = (V.bitcast(i64) >> 32 << 32) + a.zext(64) + b.zext(64)
    return Rewrite(INSERT_LANE(V, a + b, 0), whole.bitcast(V.type), when=[nuw(a + b)])


@rule
def keeps_to_its_lane(a: I32, b: I32):
    lane = SELECT((a + b).ult(a), 0, a + b)
    return Rewrite(INSERT_LANE(V, a + b, 0), INSERT_LANE(V, lane, 0), when=[nuw(a + b)])


@rule
def traps_on_poison(a: I64, b: I64):
    return Rewrite((a + b) ^ a, UDIV((a + b) ^ a, (a + b).uge(a).zext(64)), when=[nuw(a + b)])


@rule
def joins_two_bytes(p: I64):
    low, high = LOAD(M, p, i8), LOAD(M, p + 1, i8)
    return Rewrite(high.zext(16) << 8 | low.zext(16), LOAD(M, p, i16), when=[M.is_plain()])


@rule
def loads_the_top(p: I64):
    return Rewrite(LOAD(M, p, i32) >> 16, LOAD(M, p + 2, i16).zext(32), when=[M.is_plain()])


@rule
def loads_the_middle(p: I64):
    middle = LOAD(M, p + 1, i16).zext(32)
    return Rewrite(LOAD(M, p, i32) >> 8 & 0xFFFF, middle, when=[M.is_plain()])


@rule(op=each(EXTRACT_SUBVECTOR))
def takes_either_end(op):
    (vector,), (start, count) = op.parameters, op.attrs
    first = op.operands[0].lanes - count if start else 0
    return Rewrite(op(vector), BUILD_VECTOR(*(vector.lane(first + i) for i in range(count))))


@pytest.mark.parametrize(
    ("subject", "cpu", "verdict"),
    [
        (carries_into_a_lane, "z15", "refuted"),
        (keeps_to_its_lane, "z15", "proved"),
        (traps_on_poison, "z15", "refuted"),
        (joins_two_bytes, "sifive-u54", "refuted"),
        (joins_two_bytes, "sifive-p450", "proved"),
        (loads_the_top, "sifive-u54", "proved"),
        (takes_either_end, "z15", "refuted"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_verdict_on_a_rule(subject, cpu, verdict):
    assert subject.verify(cpu, quick=True).verdict == verdict


FIELD = """define i32 @f(ptr %p) {
  %word = load i32, ptr %p, align 4
  %shifted = lshr i32 %word, 8
  %field = and i32 %shifted, 65535
  ret i32 %field
}"""


def test_a_misaligned_access_is_refused_and_found():
    module = egsel.parse(FIELD, "sifive-u54")
    with pytest.raises(RuleError, match="misaligned"):
        egsel.select(module, "sifive-u54", rules=loads_the_middle)
    selection = egsel.select(module, "sifive-u54", rules=loads_the_middle, trust_rules=True)
    assert [(c.verdict, c.reason) for c in egsel.check(selection)] == [
        ("wrong", "an access is misaligned")
    ]


@pytest.mark.parametrize("orderings", ["seq_cst seq_cst", "acq_rel acquire", "release monotonic"])
def test_a_small_swap_that_fails_may_only_read(orderings):
    text = f"""define i8 @f(ptr %p, i8 %a, i8 %b) {{
      %pair = cmpxchg ptr %p, i8 %a, i8 %b {orderings}
      %old = extractvalue {{i8, i1}} %pair, 0
      ret i8 %old
    }}"""
    assert egsel.check(select(text, "z15"))[0].verdict == "proved"


@pytest.mark.parametrize(("flag", "is_known"), [("", True), ("nuw", False)])
def test_nothing_is_known_of_a_phi_that_a_broken_promise_may_reach(flag, is_known):
    text = f"""define i64 @f(i1 %way, i64 %x, ptr %p) {{
    entry:
      br i1 %way, label %side, label %join
    side:
      store volatile i8 0, ptr %p
      %narrow = trunc {flag} i64 %x to i8
      %wide = zext i8 %narrow to i64
      br label %join
    join:
      %r = phi i64 [0, %entry], [%wide, %side]
      ret i64 %r
    }}"""
    blocks = select(text, "sifive-u54")["f"].code.blocks
    (phi,) = (instr for block in blocks for instr in block.instrs if isinstance(instr, Phi))
    assert bool(phi.known) == is_known


def test_a_power_that_overflows_is_not_taken_for_wrong():
    text = """define float @f(float %x) {
      %power = call float @llvm.exp(float %x)
      ret float %power
    }"""
    assert egsel.check(select(text, "gfx900"))[0].verdict in ("proved", "tested")


def test_check_says_that_a_file_has_no_function(tmp_path):
    (tmp_path / "in.ll").write_text("@x = global i32 0")
    result = CliRunner().invoke(command, [str(tmp_path / "in.ll"), "-t", "z15", "-j1"])
    assert "no function is defined here" in result.output
