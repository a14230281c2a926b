"""What a notebook shows."""

import re

import pytest

from egraph_backend import Dag, Explanation, check, verify
from egraph_backend.ir.types import i32, i64
from egraph_backend.rewrite import I32, Rewrite, RuleSet, rule

HOSTILE = '<img src=x> "é" \\N &'


@pytest.fixture(scope="module")
def dag():
    dag = Dag(HOSTILE)
    a, b = dag.argument(HOSTILE, i32), dag.argument("b", i32)
    return dag.ret((a >> 8 & 255) * b, a ^ b)


def test_names_stay_text(dag):
    selection = dag.select("z15")
    for shown in (selection._repr_html_(), check(selection)._repr_html_()):
        assert "&lt;img src=x&gt;" in shown and "<img" not in shown


@pytest.mark.needs("dot")
def test_pictures(dag):
    explanation = Explanation(dag, "gfx900")
    for drawn in (dag, explanation.graph(), explanation.graph("V_BFE_U32", depth=2)):
        svg = drawn._repr_mimebundle_()["image/svg+xml"]
        assert "&lt;img src=x&gt; &quot;é&quot; \\N &amp;" in svg and "<img" not in svg
    assert "V_BFE_U32_e64, by unsigned_field" in svg and re.search(r"Hidden: [1-9]\d* of", svg)


def test_without_graphviz(dag, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (shown,) = Explanation(dag, "gfx900").graph()._repr_mimebundle_().values()
    assert "* BFE_U32(" in shown and "install Graphviz" in shown


def test_groups_are_a_grid(dag):
    for cpu, span in (("cypress", 1), ("cayman", 4)):
        shown = dag.select(cpu)._repr_html_()
        assert re.search(rf'colspan="{span}"><code>%\d+ = MULLO_INT', shown)


def test_a_rule_and_its_counterexample():
    @rule
    def halve(a: I32) -> Rewrite:
        return Rewrite(a << 1 >> 1, a, when=[a.fits_signed(31)])

    assert "<code>a.fits_signed(31)</code>" in halve._repr_html_()
    shown = verify(halve, "z15", quick=True)._repr_html_()
    assert "refuted" in shown and ">replacement</th>" in shown


def test_a_type_error_points_at_its_line():
    @rule
    def mixed(a: I32) -> Rewrite:
        return Rewrite(a + a.zext(i64), a)

    line = mixed.define.__code__.co_firstlineno + 2
    assert f"test_display.py:{line}: in rule mixed: expected operands of one" in mixed._repr_html_()


def test_defining_a_rule_again_replaces_it():
    rules = RuleSet()
    for amount in (1, 2):
        rules += rule(name="shift", n=[amount])(lambda n: None)
    assert [own.domains for own in rules] == [{"n": [2]}]


def test_plain_text_is_the_listing_and_the_verdict():
    @Dag.of
    def total(a: I32, b: I32):
        return a + b

    selection = total.select("z15")
    assert repr(selection).startswith("total:  ; 1 instruction")
    assert repr(check(selection)) == "[proved   <dag>: total]"
