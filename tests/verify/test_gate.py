"""No member of a rule reaches the code without a verdict of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

import egraph_backend
from egraph_backend.errors import RuleError
from egraph_backend.ir.core import SETCC
from egraph_backend.ir.floats import FNEG, IS_FPCLASS
from egraph_backend.ir.operation import operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, i8, i32
from egraph_backend.ir.vectors import VECTOR_SHUFFLE
from egraph_backend.machine.target import find, generic_rules
from egraph_backend.rewrite import F32, I8, I32, Const, Rewrite, T, computed, each, rule, types
from egraph_backend.verify import gate, prove, store


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EGSEL_CACHE", str(tmp_path))


def code(t, rules=None, body="add {t} %a, %b", **options):
    text = f"define {t} @f({t} %a, {t} %b) {{\n%r = {body.format(t=t)}\nret {t} %r\n}}"
    return repr(
        egraph_backend.select(egraph_backend.parse(text, "z15"), "z15", rules=rules, **options)
    )


@rule(t=types())
def wrong_at_24(t, a: T, b: T):
    return Rewrite(a + b, a if t.width == 24 else b + a)


def test_a_rule_is_refused_at_the_one_width_where_it_is_wrong():
    assert code("i32", wrong_at_24) == code("i32")
    with pytest.raises(RuleError, match=r"wrong_at_24\[t=i24\] is wrong"):
        code("i24", wrong_at_24)
    assert code("i24", wrong_at_24, trust_rules=True) != code("i24")


def test_an_endless_proof_is_stopped_and_its_rule_left_out(monkeypatch, caplog):
    def endless(value):
        while value != 77:
            pass
        return value

    @rule
    def slow(a: I32, c: Const[I32]):
        return Rewrite(a * c, a, when=[computed(endless, i32, c).eq(c), (c * c * c).eq(77**3)])

    monkeypatch.setattr(gate, "SECONDS", 1)
    monkeypatch.setattr(prove, "judge", lambda *_: endless(0))
    monkeypatch.setattr(egraph_backend.api, "refuse_wrong", lambda *_: None)
    assert code("i32", slow, "mul i32 %a, 77") == code("i32", None, "mul i32 %a, 77")
    assert "slow is not used: it is not decided within 1 seconds" in caplog.text


def test_a_false_claim_of_commutativity_is_refuted():
    @operation(commutative=True)
    def LESS(a: Term, b: Term) -> Term:
        return SETCC(a, b, "ult")

    @rule
    def form(a: I32, b: I32):
        return Rewrite(a.ult(b), LESS(a, b))

    assert form.verify("z15").verdict == "refuted"


def test_a_proof_for_one_python_function_does_not_serve_another():
    @operation()
    def THROUGH(a: I8, function: object) -> Term:
        return computed(function, i8, a)

    @rule(function=[lambda x: x, lambda x: x & ~1])
    def changes_nothing(function, a: I8):
        return Rewrite(THROUGH(a, function), a)

    assert changes_nothing.verify("z15").verdict == "refuted"


def test_a_family_is_taken_at_every_mask_where_they_are_few():
    @rule(op=each(IS_FPCLASS, where=lambda op: op.operands[0] is f32))
    def classes(op, a: F32):
        return Rewrite(op(FNEG(a)), op(a)) if op.attrs in ((96,), (97 + 8,)) else None

    @rule(op=each(VECTOR_SHUFFLE, where=lambda op: op.type is op.operands[0] is i32.with_lanes(4)))
    def masks(op):
        a, b = op.parameters
        return Rewrite(op(a, b), op(a, a)) if op.attrs[0] in ((1, 1, 1, 1), (2, 7, 0, 1)) else None

    assert [each.verify("z15").verdict for each in (classes, masks)] == ["refuted"] * 2


@pytest.mark.parametrize("cpu", ["gfx900", "cypress"])
def test_a_target_keeps_every_generic_rule(cpu):
    assert set(generic_rules()) <= set(find(cpu).rules)


def test_a_user_is_told_of_a_rule_that_theirs_replaces(caplog):
    @rule
    def cancel(a: I32):
        return Rewrite(a + 0, a)

    assert (find("z15").rules + cancel)["cancel"] is cancel
    assert "cancel replaces" in caplog.text


def test_the_ledger_is_the_same_from_any_process():
    """A digest that holds an address, as the name of a `partial` might, is never found again."""
    before = store.LEDGER.read_text()
    script = "from egraph_backend.verify import ledger, store; store.write_ledger = print"
    run = [sys.executable, "-c", f"{script}; ledger.main()"]
    done = subprocess.run(run, capture_output=True, text=True, check=True)
    assert f"{len(before.split())} entries: 0 new, 0 without" in done.stderr


@pytest.mark.parametrize("cpu", ["z15", "gfx900"])
def test_ordinary_input_needs_no_solver(cpu):
    """If this fails, bring the ledger up to date: `python -m egraph_backend.verify.ledger`."""
    example = Path(__file__).parents[2] / "examples" / "pixels.ll"
    script = (
        f"import sys, egraph_backend as e; e.select({str(example)!r}, {cpu!r}); print(*sys.modules)"
    )
    assert "z3" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
