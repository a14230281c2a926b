"""`discover` finds proved rules that carry over, and `diff` says what they buy."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from support import ROOT

from egraph_backend import Dag, diff, discover, parse, verify
from egraph_backend.cli import main
from egraph_backend.discovery import loop
from egraph_backend.discovery.arrays import Run, drawn, is_supported
from egraph_backend.discovery.source import Source
from egraph_backend.ir import CTLZ, SELECT, SMAX, SMIN, i1, i8, i32, i64
from egraph_backend.ir.evaluate import evaluator
from egraph_backend.ir.term import OPERATIONS, const, const_var, shared, var
from egraph_backend.machine.target import find
from egraph_backend.rewrite import Rewrite, RuleSet

PIXELS = str(ROOT / "examples" / "pixels.ll")


def function(define, *types, name="f"):
    dag = Dag(name)
    return dag.ret(define(*(dag.argument(f"x{i}", t) for i, t in enumerate(types))))


def test_arrays_agree_with_the_evaluator():
    rng, tried = np.random.default_rng(0), 0
    names = "add sub mul shl srl sra udiv srem ctlz ctpop bitreverse bswap rotl setcc sign_extend"
    every = (op for n in names.split() for t in (i8, i32, i64) for op in OPERATIONS[n].samples(t))
    for op in filter(is_supported, every):
        columns = [drawn(rng, t, (40,), []) for t in op.operands]
        got = Run(dict(zip(op.parameters, columns, strict=True)))(op(*op.parameters))
        assert got.tolist() == list(map(evaluator(op), *(c.tolist() for c in columns))), op
        tried += 1
    assert tried > 60


def test_the_source_of_a_rule_builds_the_same_terms():
    a, b, c = var("a", i32), var("b", i1), const_var("c", i32)
    lhs = SELECT(b, const(1, i32), 0) - (-(~a)).ashr(c) * (5 - a).trunc(8).sext(32)
    rewrite = Rewrite(lhs, (1 << c) & 0xFFFFFF00, [const(3, i32).slt(c), a.fits_signed(9)])
    (made,) = Source("sample", rewrite).rule(['a "quoted" \\ name']).instances(find("z15").legal)
    assert str(made.rewrite).replace("a", "b") == str(rewrite).replace("a", "b")
    assert len(set(shared([made.rewrite.rhs, rewrite.rhs]))) == 1


def test_a_rule_carries_over_to_other_widths_operands_and_constants(tmp_path):
    seen = function(lambda a, b: (a + 77 | b) + (a + 77 & b), i32, i32)
    found = discover(seen, "z15")
    (tmp_path / "found.py").write_text(found.text)
    rules = RuleSet.read(tmp_path / "found.py")
    assert {verdict.verdict for verdict in verify(rules, "z15")} == {"proved"}
    unseen = function(lambda a, b: (a * b | 12345) + (a * b & 12345), i64, i64)
    (change,) = diff(unseen, "z15", rules=rules).better
    assert change.after.instructions == 2


@pytest.mark.slow
def test_a_guard_is_learned_for_constants():
    found = discover(function(lambda a: a >> 8 & 255, i32), "gfx900", without=["unsigned_field"])
    options = {"without": ["unsigned_field"], "rules": found.rules}
    assert not diff(function(lambda a: a >> 3 & 0x7FFF, i32), "gfx900", **options).worse


def test_what_the_rules_derive_is_not_found_again():
    assert not discover(function(lambda a: a >> 8 & 255, i32), "gfx900").finds


@pytest.mark.slow
def test_an_interruption_keeps_what_was_found(monkeypatch):
    def consider(self, *found):
        if self.result.finds:
            raise KeyboardInterrupt
        real(self, *found)

    real = loop._Loop._consider
    monkeypatch.setattr(loop._Loop, "_consider", consider)
    found = discover(function(lambda a, b, c: ((a | b) + (a & b)) * c, i32, i32, i32), "z15")
    assert (found.stop, len(found.rules)) == ("interrupted", 1)


LOST = {
    "signed_field": ("gfx900", lambda a: (a << 5).ashr(20), i32),
    "field_of_variable_width": ("gfx900", lambda a, n: a & (1 << n) + -1, i32, i32),
    "insert_by_mask": ("gfx900", lambda a, b, m: a & m | b & ~m, i32, i32, i32),
    "multiply_add_24": ("gfx900", lambda a, b, c: (a >> 8) * (b >> 9) + c, i32, i32, i32),
    "median_of_three": (
        "gfx900",
        lambda a, b, c: SMAX(SMIN(a, b), SMIN(SMAX(a, b), c)),
        *[i32] * 3,
    ),
    "first_bit_or_none": ("gfx900", lambda a: SELECT(a.eq(0), -1, CTLZ(a)), i32),
    "rotate_and": ("z15", lambda a: a >> 8 & 0xFF0, i64),
    "risbg": ("z15", lambda a, b: a & ~0xFF00 | b << 8 & 0xFF00, i64, i64),
    "rotate_word_in_doubleword": ("z15", lambda a: a >> 8 & 0xFF0, i32),
    "unread_amount_bits": ("z15", lambda a, b: a << (b & 63), i64, i64),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LOST)
def test_a_pattern_that_is_switched_off_is_recovered(name):
    cpu, *definition = LOST[name]
    dag = function(*definition)
    assert diff(dag, cpu, without=[name]).worse
    rules = discover(dag, cpu, without=[name], seconds=600).rules
    (change,) = diff(dag, cpu, without=[name], rules=rules).changes
    assert change.after.instructions <= change.before.instructions


def test_diff_reports_a_removal():
    words = ["diff", PIXELS, "-t", "gfx900", "--without", "unsigned_field"]
    (row,) = map(json.loads, CliRunner().invoke(main, [*words, "--json"]).stdout.splitlines())
    assert row["before"] < row["after"]
    text = CliRunner().invoke(main, words).stdout
    assert f"Worse: {row['function']}" in text
    assert any("V_BFE_U32" in line and "|" in line for line in text.splitlines())


def test_a_name_stays_text_in_a_notebook():
    text = 'define i32 @"<b>"(i32 %a) {\n%s = lshr i32 %a, 8\n%r = and i32 %s, 63\nret i32 %r\n}'
    html = diff(parse(text, "gfx900"), "gfx900", without=["unsigned_field"])._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html


@pytest.mark.parametrize(
    "words",
    [
        ["diff"],
        ["diff", "--without", "nothing_like_it"],
        ["discover", "--seconds", "0"],
        ["discover", "-o", PIXELS],
    ],
)
def test_bad_usage(words):
    assert CliRunner().invoke(main, [*words, PIXELS, "-t", "z15"]).exit_code == 2
