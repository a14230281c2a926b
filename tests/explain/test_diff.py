"""`diff` skips functions and caches its baseline, and still gives what a cold run gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, selector

from egraph_backend import Selector, compare, diff, parse
from egraph_backend.explain import baseline
from egraph_backend.explain.baseline import Side
from egraph_backend.rewrite import I32, Const, Rewrite, RuleSet, nsw, rule
from egraph_backend.testing import functions


@rule
def sum_from_logic(a: I32, b: I32) -> Rewrite:
    return Rewrite((a | b) + (a & b), a + b)


@rule
def low_bit_of_odd_product(a: I32, c: Const[I32]) -> Rewrite:
    return Rewrite(a * c & 1, a & 1, when=[(c & 1).eq(1)])


@rule
def or_of_apart(a: I32, b: I32) -> Rewrite:
    return Rewrite(a ^ b, a + b, when=[a.is_zero_in(0xFF), b.is_zero_in(0xFFFFFF00)])


@rule
def doubled_and_halved(a: I32) -> Rewrite:
    return Rewrite((a + a).ashr(1), a, when=[nsw(a + a)])


ADDED = [sum_from_logic, low_bit_of_odd_product, or_of_apart, doubled_and_halved]
REMOVED = ["rules.algebra.logic", "rules.algebra.promises", "*rotate_insert"]
STEPS = [
    "%{r}o = or i32 {a}, {b}\n%{r}a = and i32 {a}, {b}\n%{r} = add i32 %{r}o, %{r}a",
    "%{r}m = mul i32 {a}, 77\n%{r} = and i32 %{r}m, 1",
    "%{r}m = mul i32 {a}, 78\n%{r} = and i32 %{r}m, 1",
    "%{r}s = shl i32 {a}, 8\n%{r}l = and i32 {b}, 255\n%{r} = xor i32 %{r}s, %{r}l",
    "%{r}d = add nsw i32 {a}, {a}\n%{r} = ashr i32 %{r}d, 1",
    "%{r} = sub i32 {a}, {b}",
    "%{r} = xor i32 {a}, {b}",
    "%{r} = lshr i32 {a}, 3",
]


def _some_steps(writer):
    """An `ending` for `functions`, in which the changed rules have work to do."""
    for _ in range(writer.pick((1, 2, 3))):
        a, b, r = writer.variable("i32"), writer.variable("i32"), f"s{len(writer.lines)}"
        *first, last = writer.pick(STEPS).format(r=r, a=a, b=b).split("\n")
        writer.lines += first
        result = writer.define("i32", last.partition(" = ")[2])
    return "i32", result


EACH = "\n".join(
    f"define i32 @f{i}(i32 %a, i32 %b) {{\n{step.format(r='v', a='%b', b='%a')}\nret i32 %v }}"
    for i, step in enumerate(STEPS)
)
DRAWN = [functions(name=f"f{i}", steps=0, ending=_some_steps) for i in range(8)]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EGSEL_CACHE", str(tmp_path))
    return tmp_path


@settings(max_examples=12)
@given(
    st.tuples(*DRAWN),
    st.lists(st.sampled_from(ADDED), min_size=1, max_size=2, unique=True),
    st.lists(st.sampled_from(REMOVED), max_size=1),
)
def test_the_result_is_that_of_a_cold_run(texts, added, removed):
    module = parse("".join(texts), "z15")
    rules = selector("z15").target.rules.without(*removed) + RuleSet(added).trusted()
    cold = [own.select([module])[0] for own in (selector("z15"), Selector("z15", rules=rules))]
    found = diff(module, "z15", rules=added, without=removed, trust_rules=True)
    assert [c.before for c in found.changes] == list(map(Side.of, cold[0].functions))
    assert [c.after for c in found.changes] == list(map(Side.of, cold[1].functions))


def test_a_second_run_selects_only_where_the_rule_can_fire(cache, monkeypatch):
    selected, select = [], baseline.select_modules

    def counted(modules, names, *rest):
        selected.append([name for own in names.values() for name in own])
        return select(modules, names, *rest)

    monkeypatch.setattr(baseline, "select_modules", counted)
    first = diff(parse(EACH, "z15"), "z15", rules=sum_from_logic, trust_rules=True)
    second = diff(parse(EACH, "z15"), "z15", rules=low_bit_of_odd_product, trust_rules=True)
    assert [len(names) for names in selected[:3]] == [8, 1, 0] and "f1" in selected[3]
    assert first.skipped == 7 and "7 skipped" in first.text() and len(second.better) == 1


def test_a_damaged_cache_changes_nothing(cache):
    def run():
        return diff(parse(EACH, "z15"), "z15", rules=sum_from_logic, trust_rules=True).changes

    first, files = run(), list(cache.iterdir())
    for file in files:
        file.write_bytes(file.read_bytes()[:-9] + b"damaged..")
    assert len(files) >= 8 and run() == first


def test_a_study_reuses_what_a_rule_set_cannot_change():
    sets = ["default", f"with={ROOT / 'examples/my_rules.py'}"]
    both = compare([parse(EACH, "z15")], "z15", ["greedy"], rule_sets=sets, jobs=1)
    alone = compare([parse(EACH, "z15")], "z15", ["greedy"], rule_sets=sets[1:], jobs=1)
    codes = [row["code"] for row in both.rows if row["rule_set"] == sets[1]]
    assert codes == [row["code"] for row in alone.rows]
    assert list(both.summary().reused) == [0, 7]
