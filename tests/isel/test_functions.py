"""Selection by function: where values go, what must stay, and what the IR's promises allow."""

import pytest
from support import opcodes, select

from egraph_backend import Explanation, Selector, check, parse
from egraph_backend.emit import mir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.analysis.facts import phi_facts
from egraph_backend.ir.analysis.frequency import Frequencies
from egraph_backend.ir.types import i32


def loop(body, before="", arguments=""):
    return f"""
    define void @f(ptr %p, i32 %a, i32 %b, i64 %n{arguments}) {{
    entry:
      {before}
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %latch]
      %x = load volatile i32, ptr %p
      %skip = icmp eq i32 %x, 0
      br i1 %skip, label %latch, label %body
    body:
      {body}
      store volatile i32 %v, ptr %p
      br label %latch
    latch:
      %next = add i64 %i, 1
      %end = icmp eq i64 %next, %n
      br i1 %end, label %done, label %loop
    done:
      ret void
    }}"""


def blocks_with(function, *prefixes):
    return [
        block.name
        for block in function.code.blocks
        for line in block.instrs
        if getattr(getattr(line, "instruction", None), "opcode", "").startswith(prefixes)
    ]


SINKING = """
define i32 @f(ptr %p, ptr %q, i32 %a, i1 %c) {{
entry:
  %x = load i32, ptr %p
  {between}
  br i1 %c, label %rare, label %done, !prof !0
rare:
  %y = add i32 %x, %a
  ret i32 %y
done:
  ret i32 0
}}
!0 = !{{!"branch_weights", i32 1, i32 99}}"""


def test_frequencies_follow_the_profile_and_reach_the_mir():
    text = SINKING.format(between="")
    function = parse(text, "z15").function("@f")
    runs = Frequencies(function)
    assert {b.name: round(runs[b], 2) for b in function.blocks}["%rare"] == 0.01
    assert f"({round(2**31 * 0.99)})" in mir(select(text, "z15"))


def test_a_loop_is_taken_to_run_32_times():
    function = parse(loop("%v = add i32 %a, %x"), "z15").function("@f")
    runs = {block.name: Frequencies(function)[block] for block in function.blocks}
    assert runs["%loop"] == pytest.approx(32) and runs["%done"] == pytest.approx(1)


@pytest.mark.parametrize(
    "step, zeros", [("add i32 %i, 8", 7), ("lshr i32 %i, 1", 0xFFFF_FFE0), ("xor i32 %i, %a", 0)]
)
def test_facts_hold_on_every_turn(step, zeros):
    text = f"""define i32 @f(i32 %a) {{
    entry: br label %loop
    loop:
      %i = phi i32 [16, %entry], [%next, %loop]
      %next = {step}
      %end = icmp eq i32 %next, %a
      br i1 %end, label %done, label %loop
    done: ret i32 %i }}"""
    (facts,) = phi_facts(parse(text, "z15").function("@f")).values()
    found, ones, _ = known.unpack(facts, i32)
    assert not found & ~zeros and not ones
    assert found == zeros or "lshr" in step


def test_small_functions_keep_their_divide():
    text = "define i64 @f(i64 %a) {} {{\n%r = sdiv i64 %a, 7\nret i64 %r\n}}"
    assert "DSGR" in opcodes(select(text.format("minsize"), "z15")["f"])
    assert "DSGR" not in opcodes(select(text.format(""), "z15")["f"])


def test_a_promise_does_not_reach_the_twin_without_it():
    text = """define void @f(i64 %a, ptr %p, ptr %q) {
      %sure = sdiv exact i64 %a, 12
      %plain = sdiv i64 %a, 12
      store i64 %sure, ptr %p
      store i64 %plain, ptr %q
      ret void }"""
    selection = select(text, "z15")
    assert "MGRK" in opcodes(selection["f"]) and len(selection["f"].promised) == 1
    assert check(selection)[0].verdict != "wrong"
    alone = text.replace("i64 %plain", "i64 0")
    explanations = (Explanation(parse(each, "z15"), "z15") for each in (text, alone))
    outcomes = [each.why_not("divide_exactly").outcome for each in explanations]
    assert outcomes == ["lost on cost", "chosen"]  # The twin's quotient is there anyway.


def test_explain_says_why_a_value_has_moved():
    (reason,) = Explanation(parse(loop("%v = mul i32 %a, %b"), "z15"), "z15").why("%v")
    assert "computed early, in %entry (frequency 1), for %body" in reason.place


def test_an_unknown_scope_is_refused():
    with pytest.raises(Exception, match="unknown scope"):
        Selector("z15", scope="loop")
