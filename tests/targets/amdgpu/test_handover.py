"""What llc makes of selected code is legal, and images are addressed as llc addresses them."""

import re
import subprocess
from itertools import product

import pytest
from support import select

from egraph_backend.emit import assembly, object_file
from egraph_backend.emit.llvm_tools import refusing_rejected

pytestmark = pytest.mark.needs("llc-22", "llvm-mc-22")
CPUS = ("gfx900", "gfx1100")

FLOATS = ("%v", "%s", "116.0", "-24.0", "2.0")
INTEGERS = ("%v", "%s", "%part", "1234", "-4321", "3")
"""A vector register, a scalar one, a part of that, two literals and an inline constant."""
FMA = "%r = call T @llvm.fmuladd(T {}, T {}, T {})"
SHAPES = [
    ("float", FMA),
    ("half", FMA),
    ("double", FMA),
    ("float", "%a = fmul contract T {}, {}\n%r = fsub contract T {}, %a"),
    ("float", "%r = call T @llvm.amdgcn.fmed3(T {}, T {}, T {})"),
    ("float", "%c = fcmp olt T %v, {}\n%r = select i1 %c, T {}, T {}"),
    ("i32", "%c = icmp ult T %v, {}\n%r = select i1 %c, T {}, T {}"),
    ("i32", "%a = mul T {}, {}\n%r = add T %a, {}"),
    ("i32", "%a = and T {}, {}\n%r = or T %a, {}"),
    ("i16", "%a = mul T {}, {}\n%r = add T %a, {}"),
    ("i64", "%a = add T {}, {}\n%r = xor T %a, {}"),
]


def mixtures(t, shape):
    is_int, mode = t[0] == "i", '"denormal-fp-math-f32"="preserve-sign"'
    for i, operands in enumerate(product(INTEGERS if is_int else FLOATS, repeat=3)):
        if "%v" in (body := shape.format(*operands)):
            part = "%part = lshr T %s, 8\n" if is_int else ""
            header = f"define T @f{i}(T %v, T inreg %s) {'' if is_int or i % 2 else mode}"
            yield f"{header} {{\n{part}{body}\nret T %r }}\n".replace("T ", f"{t} ")


def verified(selection):
    return assembly(selection, "-verify-machineinstrs") and object_file(selection)


@pytest.mark.parametrize(
    ("cpu", "t", "shape"),
    [
        pytest.param(cpu, *shape, marks=[pytest.mark.slow] if i else [])
        for cpu in CPUS
        for i, shape in enumerate(SHAPES)
    ],
)
def test_llc_folds_no_mixture_of_operands_into_an_illegal_instruction(cpu, t, shape):
    selection = select("".join(mixtures(t, shape)), cpu)
    refusing_rejected(verified, selection)
    assert [str(each) for each in selection.refused] == []


SAMPLER = "<4 x i32> %sampler, i1 false, "
IMAGES = {
    "load.2d": "i16 %i, i16 %j",
    "load.mip.2d": "i16 %i, i16 %j, i16 %i",
    "sample.3d": "half %a, half %b, half %a",
    "sample.c.b.2d": "half %a, float %x, half %a, half %b",
    "sample.d.1d": "half %a, half %b, half %a",
    "sample.d.cl.2d": "half %a, half %b, half %b, half %a, half %a, half %b, half %a",
}


@pytest.mark.parametrize("cpu", CPUS)
def test_coordinates_of_16_bits_are_packed_as_llc_packs_them(cpu):
    def shapes(code):
        """Each access: its opcode, its flags, and the number of its registers."""
        for opcode, operands, flags in re.findall(r"(image_\w+) (.*) (dmask.*)", code):
            rows = [int(b) - int(a) + 1 for a, b in re.findall(r"v\[(\d+):(\d+)\]", operands)]
            yield opcode, flags, sum(rows) + len(re.findall(r"v\d+", operands))

    text = 'target triple = "amdgcn-amd-amdhsa"\n' + "".join(
        f"""define float @{name}(<8 x i32> inreg %image, <4 x i32> inreg %sampler,
            i16 %i, i16 %j, half %a, half %b, float %x) {{
          %r = call float @llvm.amdgcn.image.{name}(i32 1, {address}, <8 x i32> %image,
            {SAMPLER if "sample" in name else ""} i32 0, i32 0)
          ret float %r
        }}\n"""
        for name, address in IMAGES.items()
    )
    theirs = subprocess.check_output(["llc-22", f"-mcpu={cpu}"], input=text, text=True)
    ours = list(shapes(assembly(select(text, cpu), "-verify-machineinstrs")))
    assert len(ours) == len(IMAGES) and ours == list(shapes(theirs))
