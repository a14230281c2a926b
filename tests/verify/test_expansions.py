"""The sequence of an instruction with `expand=` is read back, and proved against its meaning."""

import re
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


UNREAD = {
    "z15": "GOT_ENTRY TLS_.* CONSTANT VLL",
    "sifive-p450": "CONSTANT TLS_.* PseudoCmpXchg.* __(eq|lt|le)tf2",
    "x86-64-v3": "TLS_.*",
    "gfx1100": "S_LOAD_DWORDX2_IMM S_(MOV|AND)_B32 .*VCCNZ V_DIV_FMAS_F32_e64 .*MOVREL.*",
}
"""docs/verification.md says why each of these sequences has no obligation."""


@pytest.mark.parametrize("cpu", UNREAD)
def test_all_other_sequences_are_obligations(cpu):
    unread = {each.opcode for each, rule in expansions(find(cpu)) if rule is None}
    patterns = UNREAD[cpu].split()
    assert all(any(re.fullmatch(pattern, name) for pattern in patterns) for name in unread)
    assert all(any(re.fullmatch(pattern, name) for name in unread) for pattern in patterns)


def test_an_encoding_that_looks_into_its_operands_is_no_obligation():
    assert {rule for _, rule in expansions(find("cypress"))} == {None}


FAULTS = {
    "a dividend without its sign": ("x86-64-v3", "IDIV32r", lambda x: [x[0], *x[2:]]),
    "halves that change places": (
        "x86-64-v3", "IMUL64r", lambda x: [*x[:2], replace(x[2], syntax="$rax"), x[3]]
    ),
    "another lane": ("z15", "VLGVG_128", lambda x: [replace(x[0], syntax=x[1].syntax), *x[1:]]),
    "an offset that is not 0": (
        "gfx900", "GLOBAL_LOAD_DWORD_SADDR", lambda x: [replace(x[0], syntax="4"), x[1]]
    ),
    "the expected value first": (
        "gfx900", "FLAT_ATOMIC_CMPSWAP_RTN", lambda x: [reversing(x[0]), x[1]]
    ),
    "the other arm": ("sifive-p450", "PseudoCCMOVGPRNoX0", lambda x: [reversing(x[0]), x[1]]),
}  # fmt: skip


def reversing(line):
    return replace(line, operands=(*line.operands[:-2], *line.operands[:-3:-1]))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_a_sequence_is_not_proved(name):
    cpu, opcode, spoil = FAULTS[name]
    target = find(cpu)
    right = next(each for each in target.instructions if each.opcode == opcode and each.expand)
    wrong = replace(right, expand=lambda use: spoil(list(right.expand(use))))
    plain = [each for each in target.instructions if not each.expand]
    rules = dict(expansions(replace(target, instructions=[*plain, right, wrong])))
    assert rules[right].verify(cpu).verdict == "proved"
    is_unread = name == "a dividend without its sign"  # The division reads an unwritten register.
    assert rules[wrong] is None if is_unread else rules[wrong].verify(cpu).verdict == "refuted"
