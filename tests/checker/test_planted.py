"""Right selections pass, and each fault that is put into one is caught."""

from dataclasses import replace

import pytest
from support import select

from egraph_backend import check
from egraph_backend.machine.code import Apply, Literal, Pseudo, Register

SOURCE = """
declare i32 @other(i32 signext, ptr)

define i32 @mask(i32 %a, i32 %b) {
  %low = and i32 %a, 16777215
  %r = mul i32 %low, %b
  ret i32 %r
}
define i32 @choose(i32 %a, i32 %b, i32 %c, i32 %d) {
  %less = icmp slt i32 %a, %b
  %r = select i1 %less, i32 %c, i32 %d
  ret i32 %r
}
define i32 @exchange(ptr %p, ptr %q, i32 %a) {
  %old = load i32, ptr %p
  store i32 %a, ptr %q
  ret i32 %old
}
define zeroext i8 @extended(i8 %a) {
  ret i8 %a
}
define i32 @polled(ptr %p) {
  %first = load volatile i32, ptr %p
  %second = load volatile i32, ptr %p
  ret i32 %second
}
define i32 @sum(i32 %n, i32 %step) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %total = phi i32 [0, %entry], [%more, %loop]
  %scaled = xor i32 %i, %step
  %more = add i32 %total, %scaled
  %next = add i32 %i, 3
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %more
}
define i32 @calls(i32 %a, ptr %p) {
  store i32 %a, ptr %p
  %r = call i32 @other(i32 signext %a, ptr %p)
  store i32 0, ptr %p
  ret i32 %r
}
define i32 @shifted(i32 %a, i32 %n) {
  %r = shl i32 %a, %n
  ret i32 %r
}
define void @undefined(i32 %a) {
  store i32 %a, ptr poison
  ret void
}
"""


def verdicts(selection):
    return {checked.function: checked for checked in check(selection)}


def find(lines, wanted):
    return next(i for i, line in enumerate(lines) if isinstance(line, Apply) and wanted(line))


def bypass(lines, at):
    """Give the first result the value of the first operand."""
    line = lines[at]
    same = replace(line.instruction, meaning=lambda a, *_: a, results=line.instruction.banks[0])
    line.instruction, line.results = same, line.results[:1]


def literals(line):
    return [operand.bits for operand in line.operands if isinstance(operand, Literal)]


def drop_mask(code):
    lines = code.blocks[0].instrs
    bypass(lines, find(lines, lambda line: not line.instruction.is_inline and literals(line)))


def clobber_flag(code):
    lines = code.blocks[0].instrs
    at = find(lines, lambda line: line.instruction.flags)
    compare = lines[at]
    results = tuple(Register(result.bank) for result in compare.results)
    lines.insert(at + 1, replace(compare, results=results, operands=compare.operands[::-1]))


def load_after_store(code):
    lines = code.blocks[0].instrs
    load = lines.pop(find(lines, lambda line: line.instruction.accesses))
    lines.insert(find(lines, lambda line: line.instruction.stores) + 1, load)


def drop_extension(code):
    line = code.instructions[-1]
    line.instruction = replace(
        line.instruction, meaning=lambda a, *_: a.anyext(64), results=line.results[0].bank
    )
    line.results = line.results[:1]


def drop_load(code):
    lines = code.blocks[0].instrs
    del lines[find(lines, lambda line: line.instruction.accesses)]


def miscount(code):
    line = next(line for line in code.instructions if 3 in literals(line))
    line.operands = tuple(
        replace(o, bits=4) if isinstance(o, Literal) else o for o in line.operands
    )


def store_after_call(code):
    lines = code.blocks[0].instrs
    store = lines.pop(find(lines, lambda line: line.instruction.stores))
    call = next(i for i, line in enumerate(lines) if isinstance(line, Pseudo) and line.detail)
    lines.insert(call + 1, store)


FAULTS = {
    "mask": drop_mask,
    "choose": clobber_flag,
    "exchange": load_after_store,
    "extended": drop_extension,
    "polled": drop_load,
    "sum": miscount,
    "calls": store_after_call,
}


@pytest.fixture(scope="module")
def before_and_after():
    selection = select(SOURCE, "z13")
    before = verdicts(selection)
    for name, plant in FAULTS.items():
        plant(selection[name].code)
    return before, verdicts(selection)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(before_and_after, name):
    before, after = before_and_after
    assert before[name].verdict == "proved"
    assert after[name].verdict == "wrong" and after[name].counterexample


def test_poison_excuses_a_difference(before_and_after):
    assert before_and_after[0]["shifted"].verdict == "proved"


def test_a_function_without_a_defined_input_is_skipped(before_and_after):
    checked = before_and_after[0]["undefined"]
    assert checked.verdict == "skipped" and "undefined behaviour" in checked.reason


def test_only_a_flag_makes_overflow_poison():
    function = "define i1 @{0}(i32 %a) {{\n%b = add {1} i32 %a, 1\n%r = {2}\nret i1 %r\n}}\n"

    def both(last):
        return function.format("flagged", "nsw", last) + function.format("plain", "", last)

    selection = select(both("icmp eq i32 %a, %a"), "z13")
    selection.source = selection.source.with_text(
        select(both("icmp sgt i32 %b, %a"), "z13").source.text
    )
    found = verdicts(selection)
    assert (found["flagged"].verdict, found["plain"].verdict) == ("proved", "wrong")
    assert "%a = 0x7fffffff" in found["plain"].counterexample
