"""Each mark on the IR is heeded, or refused by name, and each fact taken from one is true."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import select, selector

from egraph_backend import parse
from egraph_backend.driver.stages import plan
from egraph_backend.emit import mir
from egraph_backend.errors import Unsupported
from egraph_backend.frontend import vocabulary
from egraph_backend.frontend.llvm.declarations import closed_range
from egraph_backend.frontend.vocabulary import FUNCTION, METADATA, REFUSED, TABLE, VALUE, row_of
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import postorder
from egraph_backend.ir.types import integer
from egraph_backend.machine.plan import Held
from egraph_backend.machine.target import find

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
HEADERS = Path("/usr/include/llvm-22/llvm/IR")

FLAG = (
    'define void @f() {{ ret void }}\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !"{}", i32 1}}'
)
TEMPLATES = {
    vocabulary.VALUE: "define void @f(ptr {} %p) {{ ret void }}",
    vocabulary.FUNCTION: "define void @f() {} {{ ret void }}",
    vocabulary.STRING: 'define void @f() "{}"="true" {{ ret void }}',
    vocabulary.METADATA: "define void @f() {{ ret void, !{} !{{}} }}",
    vocabulary.BUNDLE: 'define void @f() {{ call void @f() [ "{}"() ]\nret void }}',
    vocabulary.FLAG: FLAG,
    vocabulary.FEATURE: 'define void @f() "target-features"="{}" {{ ret void }}',
    vocabulary.GLOBAL: "define void @f() {} {{ ret void }}",
}
SPELLINGS = {
    "inalloca": "inalloca(i8)",
    "preallocated": "preallocated(i8)",
    "alignstack": "alignstack(8)",
    "gc": 'gc "shadow-stack"',
    "prefix": "prefix i32 1",
    "prologue": "prologue i32 1",
}


def read(text, cpu="z15"):
    return parse(text, cpu).function("@f")


OWN = find("z15").dialect.vocabulary
ROWS = [("z15", row) for row in TABLE]
ROWS += [(cpu, row) for cpu in ("z15", "sifive-u54") for row in find(cpu).dialect.vocabulary]


@pytest.mark.parametrize(
    ("cpu", "row"),
    [pytest.param(cpu, row, id=row.names[:20]) for cpu, row in ROWS if row.fate is REFUSED],
)
def test_what_the_table_refuses_is_refused_by_name(cpu, row):
    for name in re.sub(r"\[(.).*?]", r"\1", row.names.replace("*", "x")).split():
        text = TEMPLATES[row.kind].format(SPELLINGS.get(name, name))
        if row.kind is FUNCTION and name == "preallocated":
            continue  # Only the call of an intrinsic for x86 may have it.
        if name == "sanitize_memtag":
            text = f"@g = global i8 0, {name}\ndefine ptr @f() {{ ret ptr @g }}"
        with pytest.raises(Unsupported, match=re.escape(f"`{name}`")):
            read(text, cpu)


def test_only_names_that_llvm_ignores_may_be_unknown():
    read('define void @f() "made-up"="1" "use-soft-float"="false" { ret void, !made.up !{} }')
    read(FLAG.format("made up"))
    with pytest.raises(Unsupported, match="xnack"):
        read('define void @f() "target-features"="+dpp,+xnack" { ret void }', "gfx900")
    with pytest.raises(Unsupported, match="ptx_kernel"):
        read("define ptx_kernel void @f() { ret void }")


def test_features_are_still_seen_after_llvm_has_prepared_the_module():
    loop = "br label %a\na: %i = phi i8 [0, %0], [1, %a]\nbr label %a"
    (refusal,) = select(f'define void @f() "target-features"="-vector" {{ {loop} }}', "z15").refused
    assert "`-vector`" in refusal.reason


@pytest.mark.skipif(not HEADERS.exists(), reason="needs llvm-22-dev")
def test_the_table_has_all_that_llvm_defines():
    text = (HEADERS / "Attributes.td").read_text()
    for name, places in re.findall(
        r'^def \w+ *: \w+Attr<"(\S+)",\s*Intersect\w+,\s*\[(.*?)]', text, re.M
    ):
        assert "FnAttr" not in places or row_of(FUNCTION, name, OWN), name
        assert "ParamAttr" not in places or row_of(VALUE, name, OWN), name
    for name in re.findall(r'MD_\w+,\s*"(\S+)"', (HEADERS / "FixedMetadataKinds.def").read_text()):
        assert row_of(METADATA, name, OWN), name


def test_a_call_has_the_attributes_of_its_callee():
    callee = "declare zeroext i8 @g(i8 signext, ptr byval(i64)) returns_twice nobuiltin\n"
    body = "define void @f(ptr %p) { call i8 @g(i8 1, ptr %p) builtin\nret void }"
    (call,) = read(callee + body).blocks[0].body
    first, second = call.signature.parameters
    assert "zeroext" in call.signature.result.attributes and "signext" in first.attributes
    assert "byval" in second.attributes and second.size == 8
    assert "returns_twice" in call.attributes and "nobuiltin" not in call.attributes


@pytest.mark.parametrize(
    "mark",
    [
        ', code_model "large"',
        ", !absolute_symbol !{i64 0, i64 256}",
        '\n!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"Code Model", i32 3}',
    ],
)
def test_a_symbol_that_may_be_far_is_not_taken_to_be_near(mark):
    text = "@g = external dso_local global i32"
    assert parse(text, "z15").symbol("@g").local
    assert not parse(text + mark, "z15").symbol("@g").local


def holds(facts, value, t):
    return not facts & ~known.of_constant(value, t)


@pytest.mark.parametrize("width", [1, 2, 5])
def test_each_range_keeps_all_its_values(width):
    t, half = integer(width), 1 << width - 1
    for start in range(-half, half):
        for size in range(1, 2 * half):
            bounds = closed_range(start, t.signed(start + size & t.mask), width)
            facts = known.of_range(*bounds, t) if bounds else 0
            assert all(holds(facts, start + i & t.mask, t) for i in range(size))
    assert closed_range(0, 4, 8) == (0, 3) and closed_range(100, -56, 8) == (100, 199)


@seeded
@given(st.data(), st.sampled_from([8, 16, 32, 64]), st.sampled_from(["", "signext", "zeroext"]))
def test_what_is_known_of_an_argument_holds_for_all_that_a_caller_may_pass(data, width, extension):
    t = integer(width)
    edges = st.sampled_from([1, 5, t.sign_bit - 1, t.sign_bit, t.sign_bit + 1, t.mask - 1, t.mask])
    start, size = (data.draw(edges | st.integers(1, t.mask)) for _ in range(2))
    value = start + data.draw(st.sampled_from([0, size - 1]) | st.integers(0, size - 1)) & t.mask
    stated = f"range({t} {t.signed(start)}, {t.signed(start + size & t.mask)})"
    function = read(f"define {t} @f({t} {extension} {stated} %a) {{ ret {t} %a }}")
    (region,) = plan(function, selector("z15").setup)
    (held,) = (x for x in postorder(region.needs.values()) if isinstance(x.data, Held))
    above = {"signext": t.signed(value) >> width, "zeroext": 0}.get(extension)
    above = data.draw(st.integers()) if above is None else above
    assert holds(held.data.known, (above << width | value) & held.type.mask, held.type)


def test_a_range_does_not_bind_a_frozen_value_unless_it_is_noundef():
    text = "define i8 @f(i8 {} range(i8 0, 4) %a) {{ %b = freeze i8 %a\nret i8 %b }}"
    ranges = [read(text.format(word)).signature.parameters[0].range for word in ("", "noundef")]
    assert ranges == [None, (0, 3)]


@seeded
@given(
    st.lists(st.sampled_from(["i8", "i16", "i32", "i64", "<4 x i32>"]), min_size=1, max_size=5),
    st.booleans(),
    st.sampled_from([1, 2, 4, 8, 16]),
    st.integers(0, 9),
)
def test_each_member_of_a_load_is_as_aligned_as_it_is_taken_to_be(members, is_packed, align, n):
    t = ("<{%s}>" if is_packed else "{%s}") % ", ".join(members)
    function = read(f"define void @f(ptr %p) {{ load {t}, ptr %p, align {align}\nret void }}")
    for statement in function.blocks[0].body:
        state, address = statement.term.args
        offset = address.args[1].value if address.args else 0
        assert (n * align + offset) % (state.data.align or statement.term.type.bytes) == 0


@seeded
@given(st.sampled_from(["i8", "i64", "[3 x i16]", "<{i8, i64}>"]), st.sampled_from([0, 1, 2, 16]))
def test_a_variable_is_not_taken_to_be_more_aligned_than_llvm_promises(t, align):
    text = f"@g = external global {t}" + (f", align {align}" if align else "")
    promised = align or {"i64": 8, "[3 x i16]": 2}.get(t, 1)
    assert parse(text, "z15").symbol("@g").align == promised


@seeded
@given(st.lists(st.booleans(), min_size=1, max_size=6))
def test_an_invariant_load_reads_memory_as_it_is_where_it_stands(steps):
    lines = ["load i8, ptr %p, !invariant.load !{}" if x else "call void @f(ptr %p)" for x in steps]
    body, calls = (
        read("\n".join(["define void @f(ptr %p) {", *lines, "ret void }"])).blocks[0].body,
        0,
    )
    for statement in body:
        if isinstance(statement, ir.Call):
            calls += 1
        else:
            mem_flags = statement.term.args[0].data
            assert statement.term.op.operation is LOAD
            assert mem_flags.epoch == calls and not mem_flags.invariant


def test_a_guarded_load_of_constant_memory_is_not_marked_dereferenceable():
    text = """define i32 @f(ptr addrspace(4) %p, i1 %c) {
      br i1 %c, label %then, label %end
    then:
      %v = load i32, ptr addrspace(4) %p
      store volatile i32 %v, ptr addrspace(1) null
      br label %end
    end:
      ret i32 0
    }"""
    code = mir(select(text, "gfx900"))
    assert "invariant load" in code and "dereferenceable" not in code
