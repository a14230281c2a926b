import re

import pytest
from support import opcodes, select

from egraph_backend.emit import assembly, listing
from egraph_backend.targets.r600.registers import channel

IR = """
@tile = addrspace(3) global [5 x i32] poison
@flag = addrspace(3) global i8 poison
define amdgpu_kernel void @shared(ptr addrspace(1) %out, i32 %i) {
  %p = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store volatile i32 %i, ptr addrspace(3) %p
  store volatile i8 1, ptr addrspace(3) @flag
  ret void
}
define amdgpu_ps void @lanes(<4 x float> inreg %a, <4 x float> inreg %b) {
  %r = fadd <4 x float> %a, %b
  call void @llvm.r600.store.swizzle(<4 x float> %r, i32 0, i32 0)
  ret void
}
define amdgpu_ps void @swizzled(<4 x float> inreg %a) {
  %r = shufflevector <4 x float> %a, <4 x float> splat (float 1.0),
                     <4 x i32> <i32 3, i32 3, i32 0, i32 4>
  call void @llvm.r600.store.swizzle(<4 x float> %r, i32 0, i32 0)
  ret void
}
define i32 @plain(i32 %a, i32 %b, i32 %c) {
  %x = and i32 %a, 16777215
  %y = and i32 %b, 16777215
  %p = mul i32 %x, %y
  %r = add i32 %p, %c
  ret i32 %r
}
declare void @other()
define amdgpu_kernel void @calls() {
  call void @other()
  ret void
}
define double @doubles(double %a) {
  %r = fadd double %a, %a
  ret double %r
}
define float @exact(float %a, float %b) {
  %r = fdiv float %a, %b
  ret float %r
}
"""


@pytest.fixture(scope="module")
def selection():
    return select(IR, "cypress")


def test_channels_are_computed_from_names():
    assert [channel(name) for name in ("T0_X", "T127_W", "C99_Z", "T5_XYZW")] == [0, 3, 2, 0]


@pytest.mark.parametrize("name", ["T128_X", "C100_X", "C0_XYZW", "T01_X", "T1_Q", "R0_X", "T1", ""])
def test_any_other_name_is_an_error(name):
    with pytest.raises(ValueError, match="not an R600 register"):
        channel(name)


def test_four_lanes_share_a_group_and_the_listing_shows_it(selection):
    assert [x.slot for x in selection["lanes"].code.instructions if x.slot] == [
        (0, c) for c in "XYZW"
    ]
    assert "; group 0, slot W" in listing(selection)


def test_shared_rules_serve_a_plain_function(selection):
    assert opcodes(selection["plain"]) == ["MULADD_UINT24_eg"]


def test_refusals_name_their_cause(selection):
    assert {r.name: r.reason for r in selection.refused} == {
        "calls": "a call to @other",
        "doubles": "fadd on f64",
        "exact": "no instruction for fdiv(f32, f32) -> f32",
    }


@pytest.mark.needs("llc-22")
def test_swizzles_and_the_size_of_local_memory_reach_the_assembly(selection):
    text = assembly(selection)
    assert re.search(r"EXPORT T\d+\.WWX1", text)
    words = int(re.search(r"\.long\s+166120\s+\.long\s+(\d+)", text)[1])  # SQ_LDS_ALLOC
    assert words == 6


def test_a_flat_address_is_refused_and_the_rest_selected():
    body = "%v = load i32, ptr {0} %p\n store i32 %v, ptr {0} %q\n ret void"
    text = "".join(
        f"define void @{name}(ptr {space} %p, ptr {space} %q) {{\n {body.format(space)}\n}}\n"
        for name, space in (("flat", ""), ("global", "addrspace(1)"))
    )
    selection = select(text, "cypress")
    assert [r.name for r in selection.refused] == ["flat"]
    assert [f.name for f in selection.functions] == ["global"]


@pytest.mark.needs("llc-22")
def test_a_clause_on_cayman_counts_the_literals_of_whole_groups():
    steps = "\n".join(
        f"%v{i} = mul i32 %v{i - 1}, {1000003 * i}\n%w{i} = xor i32 %v{i}, %a" for i in range(1, 60)
    )
    text = f"""
define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %a) {{
  %v0 = load i32, ptr addrspace(1) %p
  {steps.replace("mul i32 %v", "mul i32 %w").replace("%w0", "%v0")}
  store i32 %w59, ptr addrspace(1) %p
  ret void
}}"""
    last_slots = re.findall(r"ALU\w* (\d+), @", assembly(select(text, "cayman")))
    assert 100 < max(map(int, last_slots)) < 128
