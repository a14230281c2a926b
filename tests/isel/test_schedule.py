"""The order of the chosen instructions: around stores, and between a flag and its users."""

from support import opcodes, select

from egraph_backend import check


def selected(arguments, body, result="i32"):
    selection = select(f"define {result} @f({arguments}) {{\n{body}\n}}", "z15")
    assert check(selection)[0].verdict == "proved"
    return selection["f"]


def test_a_load_stays_before_a_store_that_may_change_it():
    function = selected(
        "ptr %p, ptr %q, i32 %a",
        """%old = load i32, ptr %p
        store i32 %a, ptr %q
        %new = load i32, ptr %p
        %r = sub i32 %new, %old
        ret i32 %r""",
    )
    verbs = [a.verb for x in function.code.instructions for a in x.instruction.accesses]
    assert verbs == ["load", "store", "load"]


def test_a_comparison_waits_for_the_arithmetic_that_would_clobber_its_flag():
    function = selected(
        "i32 %a, i32 %b, i32 %c",
        """%less = icmp slt i32 %a, %b
        %sum = add i32 %b, %c
        %r = select i1 %less, i32 %sum, i32 %a
        ret i32 %r""",
    )
    assert opcodes(function)[:2] == ["ARK", "CR"] and len(opcodes(function)) == 3


def test_a_flag_is_set_again_after_a_call():
    text = """declare void @g(i32)
    define i32 @f(i32 %a, i32 %b, i32 %c) {
      %less = icmp slt i32 %a, %b
      %x = select i1 %less, i32 %c, i32 %a
      call void @g(i32 %x)
      %r = select i1 %less, i32 %b, i32 %c
      ret i32 %r
    }"""
    selection = select(text, "z15")
    assert opcodes(selection["f"]).count("CR") == 2
    assert check(selection)[0].verdict == "proved"
