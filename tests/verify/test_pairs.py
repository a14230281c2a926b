"""Pairs of IR functions: their verdicts, and what they become as rules."""

import pytest
from click.testing import CliRunner
from support import opcodes

from egraph_backend import Explanation, check, generalise, parse, select, verify
from egraph_backend.cli import main
from egraph_backend.errors import RuleError
from egraph_backend.ir.promises import is_promise
from egraph_backend.rewrite import Refine, Rewrite, RuleSet


def pair(head, source, target, target_head=None):
    """In a body, `;` ends a line."""
    heads = head, target_head or head
    texts = []
    for name, own, body in zip(("src", "tgt"), heads, (source, target), strict=True):
        returned, _, parameters = own.partition("@")
        texts.append(f"define {returned}@{name}{parameters} {{\n{body.replace(';', chr(10))}\n}}\n")
    return "".join(texts)


def verdict(*parts):
    (found,) = verify(RuleSet.parse(pair(*parts)))
    return found


X, XY = "i8 @(i8 %x)", "i8 @(i8 %x, i8 %y)"
F, P = "float @(float %x)", "i8 @(ptr %p, ptr %q, i1 %c)"
V = "<2 x i8> @(<2 x i8> %x)"
SAME = "ret i8 %x"
ONE_WAY = {
    "nsw": (XY, "%r = add nsw i8 %x, %y; ret i8 %r", "%r = add i8 %x, %y; ret i8 %r"),
    "freeze": (X, SAME, "%r = freeze i8 %x; ret i8 %r"),
    "frozen poison": (X, "%r = freeze i8 poison; ret i8 %r", "ret i8 7"),
    "two freezes": (
        X,
        "%a = freeze i8 %x; %b = freeze i8 %x; %r = sub i8 %a, %b; ret i8 %r",
        "ret i8 0",
    ),
    "poison argument": (X, "%r = and i8 %x, 0; ret i8 %r", "ret i8 0"),
    "select hides poison": (
        "i1 @(i1 %x, i1 %y)",
        "%r = or i1 %x, %y; ret i1 %r",
        "%r = select i1 %x, i1 true, i1 %y; ret i1 %r",
    ),
    "long shift": (
        XY,
        "%r = shl i8 %x, %y; ret i8 %r",
        "%n = and i8 %y, 7; %r = shl i8 %x, %n; ret i8 %r",
    ),
    "unused division": (XY, "%q = udiv i8 1, %y; ret i8 %x", SAME),
    "poison may overflow": (X, "%a = and i8 %x, 1; %q = sdiv i8 %a, -1; ret i8 0", "ret i8 0"),
    "abs": (
        X,
        "%r = call i8 @llvm.abs.i8(i8 %x, i1 noundef true); ret i8 %r",
        "%r = call i8 @llvm.abs.i8(i8 %x, i1 false); ret i8 %r",
    ),
    "range of a call": (
        X,
        "%r = call range(i8 0, 8) i8 @llvm.ctpop.i8(i8 %x); ret i8 %r",
        "%r = call range(i8 0, 9) i8 @llvm.ctpop.i8(i8 %x); ret i8 %r",
    ),
    "noundef operand": (X, "%r = call i8 @llvm.ctpop.i8(i8 noundef %x); ret i8 0", "ret i8 0"),
    "assume": (X, "%c = icmp eq i8 %x, 3; call void @llvm.assume(i1 %c); ret i8 %x", "ret i8 3"),
    "samesign": (
        "i1 @(i8 %x, i8 %y)",
        "%r = icmp samesign ult i8 %x, %y; ret i1 %r",
        "%r = icmp slt i8 %x, %y; ret i1 %r",
    ),
    "branch on poison": (
        "i8 @(i8 %x, i1 %c)",
        "e:; br i1 %c, label %a, label %b; a:; br label %b; b:;"
        "%r = phi i8 [1, %a], [%x, %e]; ret i8 %r",
        "%r = select i1 %c, i8 1, i8 %x; ret i8 %r",
    ),
    "unreachable": (
        X,
        "switch i8 %x, label %a [i8 4, label %b]; a:; unreachable; b:; ret i8 %x",
        "ret i8 4",
    ),
    "poison lane": (
        V,
        "%r = shufflevector <2 x i8> %x, <2 x i8> poison, <2 x i32> <i32 0, i32 poison>;"
        "ret <2 x i8> %r",
        "ret <2 x i8> %x",
    ),
    "bitcast joins lanes": (
        V,
        "%w = bitcast <2 x i8> %x to i16; %r = bitcast i16 %w to <2 x i8>; ret <2 x i8> %r",
        "ret <2 x i8> %x",
    ),
    "wide index": (
        "i8 @(<2 x i8> %x, i64 %i)",
        "%r = extractelement <2 x i8> %x, i64 %i; ret i8 %r",
        "%j = trunc i64 %i to i32; %r = extractelement <2 x i8> %x, i32 %j; ret i8 %r",
    ),
    "NaN payload": (F, "%r = fadd float %x, -0.0; ret float %r", "ret float %x"),
    "nsz": (F, "%r = fadd nsz float %x, 0.0; ret float %r", "ret float %x"),
    "nnan": (F, "%r = fneg nnan float %x; ret float %r", "%r = fneg float %x; ret float %r"),
    "unused load": (P, "%v = load i8, ptr %p; ret i8 0", "ret i8 0"),
    "alignment": (P, "%v = load i8, ptr %p, align 2; ret i8 %v", "%v = load i8, ptr %p; ret i8 %v"),
    "stored poison": (P, "store i8 poison, ptr %p; ret i8 0", "store i8 1, ptr %p; ret i8 0"),
    "store of what is there": (
        P,
        "%v = load i8, ptr %p; store i8 %v, ptr %p; ret i8 %v",
        "%v = load i8, ptr %p; ret i8 %v",
    ),
}
"""The second refines the first, and not the other way round."""


@pytest.mark.parametrize("name", ONE_WAY)
def test_refinement_runs_one_way(name):
    head, source, target = ONE_WAY[name]
    assert verdict(head, source, target).verdict == "proved"
    assert verdict(head, target, source).verdict == "refuted"


def test_attributes_of_arguments_count_on_each_side():
    small, masked = "i8 @(i8 range(i8 -1, 2) %x)", "%r = call i8 @llvm.smin(i8 %x, i8 1); ret i8 %r"
    assert verdict(small, masked, SAME).verdict == "proved"
    assert verdict(X, SAME, SAME, small).verdict == "refuted"
    frozen = "%r = freeze i8 %x; ret i8 %r"
    assert verdict("i8 @(i8 noundef %x)", frozen, SAME).verdict == "proved"


def test_pointers_may_alias():
    source = "store i8 1, ptr %p; store i8 2, ptr %q; %v = load i8, ptr %p; ret i8 %v"
    found = verdict(P, source, "store i8 1, ptr %p; store i8 2, ptr %q; ret i8 1")
    assert found.verdict == "refuted" and "  %v = i8 2 (0x2)" in found.counterexample


def test_a_new_promise_about_bounds_is_never_proved():
    plain = "%a = getelementptr i8, ptr %p, i64 1; ret ptr %a"
    inside, head = plain.replace("ptr i8", "ptr inbounds i8"), "ptr @(ptr %p)"
    assert verdict(head, inside, plain).verdict == verdict(head, inside, inside).verdict == "proved"
    assert verdict(head, plain, inside).verdict == "unknown"


@pytest.mark.parametrize(
    ("head", "body", "name"),
    [
        (X, "ret i8 undef", "undef"),
        (X, "br label %a; a:; br label %a", "a loop"),
        (F, "%r = fadd reassoc float %x, 1.0; ret float %r", "reassoc"),
        (P, "%v = load volatile i8, ptr %p; ret i8 %v", "volatile"),
        (P, "%e = icmp eq ptr %p, %q; ret i8 0", "pointers"),
        ("i8 @(ptr noalias %p)", "ret i8 0", "noalias"),
        (X, "%c = call i1 @llvm.is.constant.i8(i8 %x); ret i8 0", "is.constant"),
    ],
)
def test_what_cannot_be_stated_is_refused_by_name(head, body, name):
    found = verdict(head, body, body)
    assert found.verdict == "unknown" and name in found.reason


def test_a_file_as_it_is_saved_and_a_lone_side(tmp_path):
    text = pair(*ONE_WAY["nsw"]).replace("@src", "@src_add").replace("@tgt", "@tgt_add")
    (file := tmp_path / "mine.ll").write_bytes(
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    )
    assert CliRunner().invoke(main, ["verify", str(file)]).stdout.split() == ["proved", "add"]
    with pytest.raises(RuleError, match="@src_add is in no pair"):
        RuleSet.parse(text.replace("@tgt_add", "@tgt_sub"))


W = "i64 @(i64 %x, i64 %y)"
SUM = "%a = or i64 %x, %y; %b = and i64 %x, %y; %r = add i64 %a, %b; ret i64 %r"
HALVED = "%p = mul nsw i64 %x, 6; %r = sdiv i64 %p, 3; ret i64 %r"
DOUBLED = "%r = shl i64 %x, 1; ret i64 %r"


def test_a_pair_is_a_rewrite_only_if_its_sides_are_equal():
    (equal,) = RuleSet.parse(pair(W, SUM, "%r = add i64 %x, %y; ret i64 %r"))
    (promised,) = RuleSet.parse(pair(W, HALVED, DOUBLED))
    assert type(equal.rewrite()) is Rewrite and not equal.rewrite().when
    assert type(promised.rewrite()) is Refine and all(map(is_promise, promised.rewrite().when))
    with pytest.raises(RuleError, match="is wrong"):
        select(parse(pair(W, SUM, SUM), "z15"), "z15", rules=RuleSet.parse(pair(W, SUM, DOUBLED)))


USERS = """
define i64 @flagged(i64 %x) { %p = mul nsw i64 %x, 6  %r = sdiv i64 %p, 3  ret i64 %r }
define i64 @twins(i64 %x, ptr %q) {
  %p = mul nsw i64 %x, 6  %r = sdiv i64 %p, 3
  %u = mul i64 %x, 6  %v = sdiv i64 %u, 3  store i64 %v, ptr %q
  ret i64 %r }
define i64 @user(i64 %x, ptr %q) {
  %p = mul nsw i64 %x, 6  %r = sdiv i64 %p, 3
  %a = getelementptr i8, ptr %q, i64 %r  %b = getelementptr i8, ptr %a, i64 8
  %v = load i64, ptr %b  store i64 %r, ptr %b  %c = icmp eq i64 %v, %r
  br i1 %c, label %yes, label %no
yes: store i8 0, ptr %q  br label %no
no: %f = freeze i64 %r  ret i64 %f }
"""


@pytest.mark.parametrize(
    "cpu", ["z15", "sifive-u54", pytest.param("gfx900", marks=pytest.mark.slow)]
)
def test_a_promise_serves_its_own_value_and_not_the_twin(cpu):
    module = parse(USERS, cpu)
    before, after = (
        select(module, cpu),
        select(module, cpu, rules=RuleSet.parse(pair(W, HALVED, DOUBLED))),
    )
    assert len(opcodes(after["flagged"])) == 1
    assert after["user"].cost < before["user"].cost - 2
    assert after["twins"].cost >= before["twins"].cost - 2 > after["flagged"].cost
    assert "wrong" not in {each.verdict for each in check(after)}


def test_extraction_chooses_among_promises_and_the_input():
    worse = "%a = mul i64 %x, %x; %b = and i64 %a, 1; %c = and i64 %x, 1; %d = xor i64 %b, %c;"
    worse += "%e = shl i64 %x, 1; %r = or i64 %e, %d; ret i64 %r"
    bad, good = (
        RuleSet.parse(pair(W, HALVED, x), n) for x, n in ((worse, "bad"), (DOUBLED, "good"))
    )
    explanation = Explanation(parse(USERS, "z15"), "z15", "flagged", rules=bad + good)
    assert len(opcodes(explanation.function)) == 1 and len(explanation.why()) == 1
    assert [explanation.why_not(name).outcome for name in ("bad", "good")] == [
        "lost on cost",
        "chosen",
    ]


def test_a_pair_is_generalised_with_its_promise():
    source = "%a = shl nuw i8 %x, 3; %r = lshr i8 %a, 3; ret i8 %r"
    found = generalise(RuleSet.parse(pair(X, source, SAME)))
    assert "nuw(a << c)" in found.text and "t=[i8, i16, i32, i64" in found.text
    assert [each.verdict for each in verify(found.rules)] == ["proved"]
