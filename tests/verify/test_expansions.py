"""The sequence of an instruction with `expand=` is read back, and proved against its meaning."""

from dataclasses import replace

import pytest

from egraph_backend.api import find
from egraph_backend.ir.integers import SDIV
from egraph_backend.ir.types import i32, i64
from egraph_backend.targets.riscv.instructions.operands import GPR, chained, operand
from egraph_backend.verify.expansions import expansions
from egraph_backend.verify.obligations import obligations


@pytest.mark.parametrize(
    ("last", "verdict"), [("SRLI {0}, 32", "proved"), ("SRAI {0}, 32", "refuted")]
)
def test_a_sequence_is_held_to_its_meaning(last, verdict):
    target = find("sifive-u54")
    own = chained(lambda a: a.zext(i64), operand(i32, GPR), GPR, "SLLI {0}, 32", last)
    rules = dict(expansions(replace(target, instructions=[*target.instructions, own])))
    assert rules[own].verify().verdict == verdict


def test_accesses_in_parts_are_among_the_obligations():
    rules = [rule for rule in obligations([find("sifive-u54")]) if "_IN_PARTS" in rule.name]
    assert len(rules) > 20 and {rule.verify().verdict for rule in rules} == {"proved"}


@pytest.mark.parametrize("cpu", ["z15", "sifive-u54", "x86-64-v3"])
def test_a_support_routine_is_held_to_its_name(cpu):
    target = find(cpu)
    right = next(each for each in target.instructions if each.opcode == "__divti3")
    wrong = replace(right, meaning=lambda a, b: SDIV(b, a))
    rules = dict(expansions(replace(target, instructions=[right, wrong])))
    assert [rules[each].verify().verdict for each in (right, wrong)] == ["proved", "refuted"]
