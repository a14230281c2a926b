"""What is chosen and what is refused, read off the selected code."""

import pytest
from support import opcodes, select, selector

from egraph_backend import check, parse
from egraph_backend.ir.function import Symbol
from egraph_backend.ir.term import leaf
from egraph_backend.machine.target import find
from egraph_backend.targets.systemz.ccmask import CCMask
from egraph_backend.targets.systemz.oracle import oracle

_BY_CPU = """
define i64 @and_not(i64 %a, i64 %b) {
  %n = xor i64 %b, -1
  %r = and i64 %a, %n
  ret i64 %r
}
define <4 x float> @sum(<4 x float> %a, <4 x float> %b) {
  %r = fadd <4 x float> %a, %b
  ret <4 x float> %r
}
"""
_ADDRESSES = """
@near = dso_local global i32 0
@packed = dso_local global i32 0, align 2
@odd = dso_local global i32 0, align 1
@far = external global i32
@absent = extern_weak dso_local global i32
""" + "".join(
    f"define i32 @from_{name}() {{\n%r = load i32, ptr @{name}, align 1\nret i32 %r\n}}\n"
    for name in ("near", "packed", "odd", "far", "absent")
)


@pytest.mark.parametrize(
    ("cpu", "expected"), [("z13", set()), ("z14", {"VFASB"}), ("z15", {"VFASB", "NCGRK"})]
)
def test_an_instruction_is_chosen_only_where_it_exists(cpu, expected):
    chosen = {opcode for f in select(_BY_CPU, cpu).functions for opcode in opcodes(f)}
    assert chosen & {"VFASB", "NCGRK"} == expected


def test_only_a_near_aligned_symbol_is_accessed_relatively():
    first = {f.name: opcodes(f)[0] for f in select(_ADDRESSES, "z15").functions}
    through_table = dict.fromkeys(("from_odd", "from_far", "from_absent"), "GOT_ENTRY")
    assert first == {"from_near": "LRL", "from_packed": "LARL", **through_table}


def test_a_library_function_stays_a_call_if_it_is_not_built_in():
    calls = {"inline": "", "kept": "nobuiltin"}
    text = "declare i64 @strlen(ptr)\n" + "".join(
        f"define void @{name}(ptr %s) {{\ncall i64 @strlen(ptr %s) {word}\nret void\n}}\n"
        for name, word in calls.items()
    )
    for function, opcode in zip(
        select(text, "z15").functions, ("SRSTLoop", "CallBRASL"), strict=True
    ):
        assert opcode in [getattr(line, "opcode", None) for line in function.code.blocks[0].instrs]


def test_the_latency_model_divides_by_a_constant_with_a_product():
    text = "define i64 @f(i64 %a) {\n%r = sdiv i64 %a, 7\nret i64 %r\n}"
    assert "DSGR" in opcodes(select(text, "z15", cost="size")["f"])
    assert "DSGR" not in opcodes(select(text, "z15", cost="latency")["f"])


def test_masks_keep_the_unordered_outcome():
    ordered_less = CCMask(15, 4)
    assert ordered_less.inverted == CCMask(15, 11)
    assert ordered_less.reversed == CCMask(15, 2)
    assert CCMask(14, 4).inverted == CCMask(14, 10)


def test_only_the_conversions_of_half_floats_lack_an_oracle():
    lacking = {x.opcode for x in find("z15").instructions if oracle(x) is None}
    assert lacking == {"__extendhfsf2", "__extendhfdf2", *(f"__trunc{x}fhf2" for x in "sdt")}


def test_long_and_and_or_are_reached_by_name():
    module = parse(
        "declare void @block(ptr, ptr, i64)\n"
        "define void @f(ptr %a, ptr %b) {\ncall void @block(ptr %a, ptr %b, i64 9000)\nret void\n}",
        "z15",
    )
    for name, opcode in (("and_block", "NCImm"), ("or_block", "OCImm")):
        function = module.function("@f")
        (call,) = function.blocks[0].body
        call.callee = leaf(Symbol(name), call.callee.type)
        lines = selector("z15").select_function(function).code.blocks[0].instrs
        assert opcode in [getattr(line, "opcode", None) for line in lines]


def test_a_truncated_result_is_a_sibling_call_unless_it_must_be_extended():
    text = "declare i64 @wide()\n" + "".join(
        f"define {word} i32 @{name}() {{\n%x = tail call i64 @wide()\n"
        "%r = trunc i64 %x to i32\nret i32 %r\n}\n"
        for name, word in (("loose", ""), ("extended", "signext"))
    )
    selection = select(text, "z15")
    assert [f.code.blocks[0].instrs[-1].opcode for f in selection.functions] == ["CallJG", "Return"]
    assert [checked.verdict for checked in check(selection)] == ["proved", "proved"]


def test_exact_float_functions_check_both_inline_and_called():
    text = "declare float @copysignf(float, float)\ndeclare double @floor(double)\n" + "".join(
        f"define {t} @f{i}{word}({t} %a, {t} %b) {{\n%r = call {t} {call} {word}\nret {t} %r\n}}\n"
        for i, (t, call) in enumerate(
            (("float", "@copysignf(float %a, float %b)"), ("double", "@floor(double %a)"))
        )
        for word in ("", "nobuiltin")
    )
    selection = select(text, "z15")
    assert opcodes(selection["f0"]) == ["CPSDRss"]
    assert {checked.verdict for checked in check(selection)} <= {"proved", "tested"}


@pytest.mark.parametrize("strategy", ["greedy", "tree", "ilp"])
def test_a_constant_that_has_an_offer_is_built_in_each_bank(strategy):
    text = """
    define <4 x i32> @f(<4 x i32> %x) {
      %r = srem <4 x i32> %x, <i32 5, i32 -1, i32 1, i32 100>
      ret <4 x i32> %r
    }
    """
    selection = select(text, "z15", strategy=strategy)
    assert not selection.refused
    assert [checked.verdict for checked in check(selection)] in (["proved"], ["tested"])


@pytest.mark.parametrize(("source", "name"), [("float", "f32"), ("double", "f64")])
@pytest.mark.parametrize("result", ["i8", "i32", "i64"])
def test_a_class_test_of_lanes_extends_to_any_width(source, name, result):
    text = f"""
    define <4 x {result}> @f(<4 x {source}> %x) {{
      %c = call <4 x i1> @llvm.is.fpclass.v4{name}(<4 x {source}> %x, i32 264)
      %r = zext <4 x i1> %c to <4 x {result}>
      ret <4 x {result}> %r
    }}
    """
    assert [checked.verdict for checked in check(select(text, "z15"))] == ["proved"]
