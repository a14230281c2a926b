"""The checker's own descriptions: of calling conventions, of fences, and of the C library."""

import re
from dataclasses import replace
from random import Random

import pytest
from checker.planting import changed, opcode, placed, without
from support import select

from egraph_backend import check, parse
from egraph_backend.api import find
from egraph_backend.checker.validate import simulator
from egraph_backend.emit.llvm_tools import locate, run
from egraph_backend.machine.code import Apply
from egraph_backend.passes import library
from egraph_backend.targets.amdgpu.simulator.common import kernel_offsets

CPUS = ("z15", "sifive-p450", "x86-64-v3", "gfx900")
TYPES = ("i64", "i32", "float", "double", "i8 signext", "i32 zeroext")


def after_selection(text, cpu):
    flags = [f"-mtriple={find(cpu).dialect.triple}", f"-mcpu={cpu}", "-stop-after=finalize-isel"]
    flags += ["-target-abi=lp64d"] * cpu.startswith("sifive")
    return run([locate("llc"), *flags], text).decode()


def is_among(where, found):
    return all(
        any(re.fullmatch(own, str(x)) if isinstance(own, str) else own == x for x in found)
        for own in where
    )


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("cpu", CPUS)
def test_llc_finds_each_argument_and_leaves_each_result_where_the_description_says(cpu):
    """Function i returns its argument i, and so llc reads no other."""
    random = Random(1)
    types = [random.choice(TYPES) for _ in range(14 if cpu == "gfx900" else 26)]
    parameters = ", ".join(f"{t} %a{i}" for i, t in enumerate(types))
    text = "".join(
        f"define {t.split()[0]} @f{i}({parameters}) {{ ret {t.split()[0]} %a{i} }}\n"
        for i, t in enumerate(types)
    )
    module, convention = parse(text, cpu), simulator(find(cpu)).convention
    bodies = re.split(r"^name: ", after_selection(text, cpu), flags=re.M)[1:]
    for i, body in enumerate(bodies):
        arguments, (result,) = convention.places(module.function(f"@f{i}").signature)
        code = body.split("\nbody:")[1]
        offsets = dict(re.findall(r"id: (\d+), type: default, offset: (\d+)", body))
        read = re.findall(r"= COPY \$(\w+)", code)
        slots = re.findall(r"%fixed-stack\.(\d+), (\d+)", code)
        read += [int(offsets[n]) + int(more) * (cpu == "z15") for n, more in slots]
        if cpu == "z15" and types[i].endswith("ext"):  # Of such a word llc loads the low part.
            read = [at & -8 if isinstance(at, int) else at for at in read]
        assert is_among(arguments[i], read), (i, types[i])
        assert is_among(result, re.findall(r"\$(\w+) = COPY", code)), (i, types[i])
    assert len(bodies) == len(types)


@pytest.mark.needs("llc-22")
def test_llc_lays_out_the_arguments_of_a_kernel_as_the_description_says():
    types = "i8, i64, i16, <3 x i32>, half, ptr addrspace(3), <2 x i8>, ptr addrspace(1)"
    text = f"define amdgpu_kernel void @k({types}) {{ ret void }}"
    listing = run([locate("llc"), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"], text).decode()
    offsets = list(map(int, re.findall(r"\.offset: +(\d+)", listing)))
    assert offsets[:8] == kernel_offsets(parse(text, "gfx900").function("@k").signature)


@pytest.mark.parametrize("cpu", CPUS)
def test_a_lowering_that_swaps_two_argument_registers_is_wrong(cpu):
    text = "define i32 @f(i32 %{}, i32 %{}) {{\n%r = sub i32 %a, %b\nret i32 %r\n}}"
    right, swapped = (select(text.format(*order), cpu) for order in ("ab", "ba"))
    assert check(right)[0].verdict == "proved"
    swapped.source, swapped.module = right.source, right.module
    swapped["f"].code.placement.arguments.reverse()
    (checked,) = check(swapped)
    assert checked.verdict == "wrong" and "calling convention" in checked.reason


ATOMICS = """
define i32 @f(ptr %p, ptr %q, i32 %a) {
  store i32 %a, ptr %q
  store atomic i32 1, ptr %p seq_cst, align 4
  %x = load atomic i32, ptr %p acquire, align 4
  store i32 %x, ptr %q
  fence seq_cst
  %r = atomicrmw add ptr %p, i32 %a acquire
  ret i32 %r
}"""


@pytest.mark.parametrize("cpu", CPUS[:3])
def test_a_deleted_fence_is_wrong(cpu):
    selection = select(ATOMICS, cpu)
    assert check(selection)[0].verdict == "proved"
    opcodes = simulator(selection.target).fence_opcodes
    fences = [(block, x) for block, x in placed(selection["f"].code) if opcode(x) in opcodes]
    assert len(fences) >= 2
    for block, fence in fences:
        with without(block, fence):
            assert check(selection)[0].verdict == "wrong"


def test_an_update_without_its_ordering_bit_is_wrong():
    selection = select(ATOMICS, "sifive-p450")
    update = next(x for x in selection["f"].code.instructions if opcode(x) == "AMOADD_W_AQ")
    with changed(update, "instruction", replace(update.instruction, opcode="AMOADD_W")):
        assert check(selection)[0].verdict == "wrong"


def test_a_sine_that_calls_cos_is_wrong(monkeypatch):
    text = "define double @f(double %a) {\n%r = call double @llvm.sin(double %a)\nret double %r\n}"
    assert check(select(text, "z15"))[0].verdict == "proved"
    monkeypatch.setitem(library.MATHEMATICS, "sin", "cos")
    assert check(select(text, "z15"))[0].verdict == "wrong"


@pytest.mark.parametrize("cpu", CPUS[:3])
def test_a_computed_jump_is_proved(cpu):
    text = """define i32 @f(i1 %c, i32 %a) {
    entry:
      %to = select i1 %c, ptr blockaddress(@f, %one), ptr blockaddress(@f, %two)
      indirectbr ptr %to, [label %one, label %two]
    one:
      %b = add i32 %a, 1
      ret i32 %b
    two:
      ret i32 7
    }"""
    selection = select(text, cpu)
    assert check(selection)[0].verdict == "proved"
    selection.source = selection.source.with_text(
        select(
            text.replace("%one), ptr blockaddress(@f, %two", "%two), ptr blockaddress(@f, %one"),
            cpu,
        ).source.text
    )
    assert check(selection)[0].verdict == "wrong"


FRAMES = """
declare i32 @print(ptr, ptr)
define i32 @variadic(ptr %text, ...) {
  %list = alloca [4 x i64]
  call void @llvm.va_start(ptr %list)
  %copy = alloca [4 x i64]
  call void @llvm.va_copy(ptr %copy, ptr %list)
  %r = call i32 @print(ptr %list, ptr %copy)
  call void @llvm.va_end(ptr %list)
  ret i32 %r
}
define i32 @guarded(i32 %a) sspstrong {
  %first = alloca [9 x i8]
  %second = alloca [40 x i32]
  store i32 %a, ptr %second
  %r = call i32 @print(ptr %first, ptr %second)
  ret i32 %r
}"""


@pytest.mark.parametrize("cpu", CPUS[:3])
def test_a_variadic_or_guarded_function_needs_each_of_its_stores(cpu):
    selection = select(FRAMES, cpu)
    assert [each.verdict for each in check(selection)] == ["proved"] * 2
    for i, function in enumerate(selection.functions):
        code = placed(function.code)
        stores = [(block, x) for block, x in code if isinstance(x, Apply) and x.instruction.stores]
        assert len(stores) >= 2
        for block, store in stores:
            with without(block, store):
                assert check(selection)[i].verdict == "wrong"


GROWING = """
declare void @use(ptr, ptr, i64, i64, i64, i64, i64, i64, i64, i64)
define void @f(i64 %n, i64 %turns) sspreq {
entry:
  %once = alloca i32, i64 %n, align 64
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %saved = call ptr @llvm.stacksave()
  %each = alloca i8, i64 %i
  store i8 1, ptr %each
  call void @use(ptr %once, ptr %each, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 %i)
  call void @llvm.stackrestore(ptr %saved)
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %turns
  br i1 %again, label %loop, label %exit
exit:
  ret void
}"""


@pytest.mark.parametrize("cpu", CPUS[:3])
def test_a_dynamic_alloca_needs_each_move_of_the_stack_pointer(cpu):
    selection = select(GROWING, cpu)
    assert check(selection)[0].verdict == "proved"
    pointer, code = selection.target.lowering.stack_register, selection["f"].code
    moves = [(block, x) for block, x in placed(code) if x.results == (pointer,)]
    assert len(moves) == 3
    for block, move in moves:
        with without(block, move):
            assert check(selection)[0].verdict == "wrong"
    selection.source = select(GROWING.replace("alloca i32", "alloca i64"), cpu).source
    selection.module = selection.source
    assert check(selection)[0].verdict == "wrong"


def test_a_move_from_storage_to_storage_must_be_aligned():
    text = """define void @f(ptr %p, ptr %q) #0 {{
      %a = load i32, ptr %p, align {}
      store i32 %a, ptr %q, align 4
      ret void
    }}
    attributes #0 = {{ minsize }}"""
    selection = select(text.format(4), "z15")
    assert [x.instruction.opcode for x in selection["f"].code.instructions] == ["MVC"]
    assert check(selection)[0].verdict == "proved"
    selection.source = select(text.format(1), "z15").source
    assert check(selection)[0].reason == "an access is misaligned"
