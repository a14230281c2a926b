"""What `verify` says of right and wrong rules, from Python and from the command."""

import json
import shlex
import subprocess
import sys

import pytest
import z3
from click.testing import CliRunner
from hypothesis import find, given, settings

import egraph_backend
from egraph_backend.cli import main
from egraph_backend.errors import RuleError
from egraph_backend.ir.analysis import transfer
from egraph_backend.ir.atomics import ATOMIC_RMW
from egraph_backend.ir.core import ADD, OR, SELECT, SHIFT_LEFT, SUB
from egraph_backend.ir.floats import FADD, FMA, FMUL, FMULADD, FNEG, FSUB, fconst
from egraph_backend.ir.integers import MULHU, UDIV, UMAX
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.types import f32, i8, i16, i32, i64, memory
from egraph_backend.rewrite import (
    I32,
    Const,
    Refine,
    Rewrite,
    Rule,
    RuleSet,
    T,
    computed,
    const,
    const_var,
    each,
    rule,
    var,
)
from egraph_backend.verify.obligations import obligations
from egraph_backend.verify.testing import assert_sound


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EGSEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


a, b, n, c = var("a", i32), var("b", i32), var("n", i32), const_var("c", i32)
x, y, z = (var(name, f32) for name in "xyz")
m, p, q = var("m", memory(64)), var("p", i64), var("q", i64)
byte, lanes = var("byte", i8), var("lanes", i16.with_lanes(4))
halves = STORE(STORE(m, p, a.lo), p + 2, a.hi)
word = LOAD(m, p, i32)
half = computed(lambda value: value // 2, i32, c)

PROVED = {
    "shift masked": Refine(a << n, a << (n & 31)),
    "extension chosen": Refine(byte.anyext(32), byte.sext(32)),
    "one open term": Rewrite(byte.anyext(32) ^ byte.anyext(32), 0),
    "constant takes the default": Rewrite(SHIFT_LEFT(a & 0 | 1, c), const(1, i32) << c),
    "fused": Refine(FMULADD(x, y, z), FMA(x, y, z)),
    "not fused": Refine(FMULADD(x, y, z), FADD(FMUL(x, y), z)),
    "negated": Rewrite(FSUB(x, y), FADD(x, FNEG(y))),
    "facts": Rewrite(a + b, a | b, when=[(a.zeros | b.zeros).eq(-1)]),
    "checked constant": Rewrite(a * c, a * half + a * half, when=[(half + half).eq(c)]),
    "magic number": Rewrite(UDIV(a, 3), MULHU(a, 0xAAAAAAAB) >> 1),
    "forwarded": Rewrite(LOAD(STORE(m, p, a), p, i32), a, when=[m.is_plain()]),
    "plain store cut": Rewrite(STORE(m, p, a), halves, when=[m.is_plain()]),
    "volatile store cut": Rewrite(STORE(m, p, a), halves, when=[m.is_divisible()]),
    "division guarded": Refine(UDIV(a, b), UDIV(a, UMAX(b, 1))),
    "atomic negated": Rewrite(ATOMIC_RMW(m, p, a, "sub"), ATOMIC_RMW(m, p, -a, "add")),
    "lanes": Rewrite((lanes + lanes).lane(2), lanes.lane(2) << 1),
}
REFUTED = {
    "shift masked is no equality": Rewrite(a << n, a << (n & 31)),
    "refinement the wrong way": Refine(a << (n & 31), a << n),
    "extension is no equality": Rewrite(byte.anyext(32), byte.zext(32)),
    "one value in 2**32": Rewrite(a.eq(0x9E3779B9).zext(32) + b, b),
    "fusing": Refine(FADD(FMUL(x, y), z), FMA(x, y, z)),
    "zero's sign": Refine(FADD(x, fconst(0.0, f32)), x),
    "a NaN's payload": Rewrite(FMUL(x, fconst(1.0, f32)), x),
    "facts too weak": Rewrite(a + b, a | b, when=[(a.zeros | b.zeros | 4).eq(-1)]),
    "unchecked constant": Rewrite(a * c, a * half + a * half, when=[(c & 1).eq(0)]),
    "magic number too short": Rewrite(UDIV(a, 7), MULHU(a, 0x24924925)),
    "stores may overlap": Rewrite(STORE(STORE(m, p, a), q, b), STORE(STORE(m, q, b), p, a)),
    "atomic leaves another value": Rewrite(ATOMIC_RMW(m, p, a, "sub"), ATOMIC_RMW(m, p, a, "add")),
    "atomic dropped": Rewrite(ATOMIC_RMW(m, p, a, "add"), LOAD(m, p, i32)),
    "atomic store torn": Rewrite(STORE(m, p, a), halves),
    "volatile load dropped": Rewrite(word & 0, 0, when=[m.is_divisible()]),
    "volatile load narrowed": Rewrite(word.lo, LOAD(m, p, i16), when=[m.is_divisible()]),
    "read past the end": Rewrite(LOAD(m, p, i16), word.lo, when=[m.is_plain()]),
    "store invented": Rewrite(
        STORE(m, p, a.lo), STORE(m, p, word & -65536 | a.low(16)), when=[m.is_plain()]
    ),
    "trap in the unused arm": Rewrite(
        SELECT(b.eq(0), a, UDIV(a, UMAX(b, 1))), SELECT(b.eq(0), a, UDIV(a, b))
    ),
    "another lane": Rewrite((lanes + lanes).lane(2), lanes.lane(3) << 1),
}


def verdict(rewrite):
    return Rule(lambda: rewrite, {}, name="it").verify("z15")


@pytest.mark.parametrize("name", PROVED)
def test_proved(name):
    assert verdict(PROVED[name]).verdict == "proved"


@pytest.mark.parametrize("name", REFUTED)
def test_refuted(name):
    assert verdict(REFUTED[name]).verdict == "refuted"


@pytest.mark.parametrize(
    "rewrite, wanted",
    [(PROVED[name], "proved") for name in ("shift masked", "negated", "facts", "plain store cut")]
    + [
        (REFUTED[name], "refuted")
        for name in ("zero's sign", "facts too weak", "read past the end")
    ],
)
def test_cvc5_agrees(rewrite, wanted):
    pytest.importorskip("cvc5")
    it = Rule(lambda: rewrite, {}, name="it")
    assert egraph_backend.verify(it, "z15", solver="cvc5")[0].verdict == wanted


def test_a_guard_that_cannot_be_met_is_vacuous():
    assert verdict(Rewrite(a + c, a, when=[c.ult(1 << 32)])).verdict == "vacuous"


def test_a_counterexample_is_shrunk_and_shows_each_step():
    lines = verdict(Rewrite((a + b) >> 1, (a >> 1) + (b >> 1))).counterexample
    assert {"  a = 0x1", "  b = 0x1", "  add.i32(a, b) = 0x2", "  srl.i32(a, 1) = 0x0"} <= {*lines}


def test_a_family_is_proved_at_every_width():
    @rule(op=each(SUB))
    def cancel(a: T, b: T) -> Rewrite:
        return Rewrite(a + b - b, a)

    @rule(op=each(SUB))
    def wrong_at_one_width(a: T, b: T) -> Rewrite:
        return Rewrite(a + b - b, b if a.width == 37 else a)

    assert cancel.verify("z15").types == "i1-i65 i96 i128"
    assert "i37" in wrong_at_one_width.verify("z15").reason


def test_a_cached_proof_does_not_serve_a_changed_rule(cache):
    assert verdict(Rewrite(a + a, a << 1)).verdict == "proved"
    assert len(list(cache.iterdir())) == 1
    assert verdict(Rewrite(a + a, a << 2)).verdict == "refuted"
    next(cache.iterdir()).write_text("{")
    assert verdict(Rewrite(a + a, a << 1)).verdict == "proved"


def test_wrong_transfer_functions_and_commutativity_are_refuted(monkeypatch):
    monkeypatch.setitem(transfer.TRANSFERS, ADD, transfer.TRANSFERS[OR])
    monkeypatch.setattr(SUB.at((i32, i32)), "commutes", True)
    monkeypatch.setattr(SUB, "commutative", True)
    rules = RuleSet(obligations([])).matching("add.*", "sub.commutes")
    found = {v.rule: v.verdict for v in egraph_backend.verify(rules, "z15", quick=True)}
    assert found == {"add.commutes": "proved", "sub.commutes": "refuted", "add.transfer": "refuted"}


@rule
def disjoint(a: I32, c: Const[I32]) -> Rewrite:
    return Rewrite(a + c, a | c, when=[a.is_zero_in(c)])


@rule
def careless(a: I32, c: Const[I32]) -> Rewrite:
    return Rewrite(a + c, a | c)


@settings(max_examples=20)
@given(disjoint.strategy("z15"))
def test_a_strategy_draws_from_the_guard(case):
    assert case.holds and not case.inputs["a"] & case.inputs["c"]


def test_the_helpers_find_a_wrong_rule():
    assert "replacement" in str(find(careless.strategy("z15"), lambda case: not case.holds))
    assert_sound(disjoint, "z15")
    with pytest.raises(AssertionError, match="refuted  careless"):
        assert_sound([disjoint, careless], "z15")


RULES = """
from egraph_backend.rewrite import I32, Rewrite, rule

@rule
def double(a: I32) -> Rewrite:
    return Rewrite(a + a, a << 1)

@rule
def halve(a: I32) -> Rewrite:
    return Rewrite(a << 1 >> 1, a)
"""
FUNCTION = """
define i32 @f(i32 %a) {
  %b = shl i32 %a, 1
  %c = lshr i32 %b, 1
  ret i32 %c
}"""


@pytest.fixture
def egsel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my rules.py").write_text(RULES)
    (tmp_path / "f.ll").write_text(FUNCTION)
    return lambda line: CliRunner().invoke(main, shlex.split(line))


def test_the_command_prints_json_and_a_line_that_replays(egsel):
    run = egsel("verify 'my rules.py' -t z15 --json -j1")
    rows = [json.loads(line) for line in run.stdout.splitlines()]
    assert [(r["rule"], r["verdict"]) for r in rows] == [("double", "proved"), ("halve", "refuted")]
    assert run.exit_code == 1
    replay = egsel("verify 'my rules.py' -t z15 -j1").stdout.split("replay: egsel ")[1]
    again = egsel(replay).stdout
    assert "a = 0x80000000" in again and "double" not in again
    assert egsel("verify -t z15 --rule no_such_rule").exit_code == 2


def test_exported_queries_say_the_same(egsel, tmp_path):
    egsel("verify 'my rules.py' -t z15 --smtlib out.smt2")
    context, script = z3.Context(), (tmp_path / "out.smt2").read_text()
    answers = z3.Z3_eval_smtlib2_string(context.ref(), script)
    assert "bvadd" in script and "bvshl" in script
    assert answers.split() == ["unsat", "sat"]


def test_a_wrong_rule_is_refused_unless_it_is_trusted(egsel):
    refused = egsel("select f.ll -t z15 --rules 'my rules.py'")
    assert refused.exit_code == 1 and "halve is wrong" in refused.stderr and not refused.stdout
    checked = egsel("check f.ll -t z15 --rules 'my rules.py' --trust-rules --json")
    assert checked.exit_code == 1 and json.loads(checked.stdout)["verdict"] == "wrong"
    with pytest.raises(RuleError, match="trust_rules"):
        egraph_backend.select("f.ll", "z15", rules=RuleSet.read("my rules.py"))


def test_selecting_loads_no_solver():
    script = "import sys, egraph_backend.cli.select; print({'z3', 'hypothesis'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
