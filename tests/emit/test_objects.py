"""All that is not selection comes out as it does from llc: sections, symbols, notes and so on."""

import json
import re
import subprocess
from fnmatch import fnmatchcase

import pytest
from support import select

from egraph_backend.emit import assembly, object_file
from egraph_backend.frontend.vocabulary import KEPT, TABLE
from egraph_backend.machine.target import find

pytestmark = pytest.mark.needs("llc-22", "llvm-mc-22", "llvm-readobj-22", "clang-22")
U54, Z15, GPU = "sifive-u54", "z15", "gfx900"


def run(*command, data):
    return subprocess.run(command, input=data, check=True, stdout=subprocess.PIPE).stdout


def by_llc(ir, cpu, *flags):
    target = [f"-mtriple={find(cpu).dialect.triple}", f"-mcpu={cpu}"]
    pic = ["-relocation-model=pic"] if "PIC Level" in ir else []
    return run("llc-22", *target, *pic, *flags, data=ir.encode())


def selected(ir, cpu):
    selection = select(ir, cpu)
    assert not selection.refused, selection.refused
    return selection


# Marks that the vocabulary calls kept. Each function is so small that no selection is in doubt.

LEAF = "define void @f() {} {{ ret void }}"
CALLER = "declare void @g()\ndefine void @f() {} {{ call void @g()\ncall void @g()\nret void }}"
FRAME = "declare void @g(ptr)\ndefine void @f() {} {{ %p = alloca [9000 x i8], align 8\n"
FRAME += "call void @g(ptr %p)\nret void }}"
BUSY = 'define void @f() {} {{ call void asm "", "~{{x9}},~{{x18}},~{{x1}}"()\nret void }}'
KERNEL = "define amdgpu_kernel void @f(ptr addrspace(1) %p) {} {{ ret void }}\n!0 = !{{{}}}"
DATA = "@x = global i32 0\n@y = {}\n" + LEAF.format("")


def flag(name, value, body=None, behaviour=1):
    flags = f'!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behaviour}, !"{name}", {value}}}'
    return f"{body or CALLER.format('')}\n{flags}"


def data(rest):
    return DATA.replace("{}", rest, 1)


def features(text, body=CALLER):
    return body.format(f'"target-features"="{text}"')


# fmt: off
MARKS = {
    "naked": (Z15, "define void @f() naked { unreachable }"),
    "noredzone": (Z15, FRAME.format("noredzone")),
    "alignstack": (U54, CALLER.format("alignstack(64)")),
    "uwtable": (U54, CALLER.format("nounwind uwtable")),
    "shadowcallstack": (U54, CALLER.format("shadowcallstack")),
    "cold": (Z15, LEAF.format("cold")),
    "hot": (Z15, LEAF.format("hot")),
    "minsize": (Z15, LEAF.format("minsize")),
    "optsize": (Z15, LEAF.format("optsize")),
    "optnone": (U54, LEAF.format("noinline optnone")),
    "frame-pointer": (U54, LEAF.format('"frame-pointer"="all"')),
    "stackrealign": (U54, CALLER.format('"stackrealign"')),
    "no-realign-stack": (U54, CALLER.format('alignstack(64) "no-realign-stack"')),
    "stack-probe-size": (U54, FRAME.format('"probe-stack"="inline-asm" "stack-probe-size"="2048"')),
    "no-stack-arg-probe": (U54, FRAME.format('"no-stack-arg-probe"')),
    "warn-stack-size": (U54, FRAME.format('"warn-stack-size"="99999"')),
    "zero-call-used-regs": (U54, LEAF.format('"zero-call-used-regs"="all"')),
    "fentry-call": (Z15, LEAF.format('"fentry-call"="true"')),
    "mnop-mcount": (Z15, LEAF.format('"fentry-call"="true" "mnop-mcount"')),
    "mrecord-mcount": (Z15, LEAF.format('"fentry-call"="true" "mrecord-mcount"')),
    "patchable-function-entry": (U54, LEAF.format('"patchable-function-entry"="2"')),
    "patchable-function-prefix": (U54, LEAF.format('"patchable-function-prefix"="2"')),
    "function-instrument": (U54, LEAF.format('"function-instrument"="xray-always"')),
    "xray-instruction-threshold": (U54, LEAF.format('"xray-instruction-threshold"="1"')),
    "implicit-section-name": (U54, LEAF.format('"implicit-section-name"="mine"')),
    "hw-shadow-stack": (U54, CALLER.format('"hw-shadow-stack" "target-features"="+zimop"')),
    "associated": (U54, data('global i32 1, section "s", !associated !0\n!0 = !{ptr @x}')),
    "exclude": (U54, data('global i32 1, section "s", !exclude !0\n!0 = !{}')),
    "implicit.ref": (U54, data('global i32 1, section "s", !implicit.ref !0\n!0 = !{ptr @x}')),
    "section_prefix": (U54, LEAF.format('!section_prefix !{!"section_prefix", !"hot"}')),
    "func_sanitize": (U54, LEAF.format("!func_sanitize !0") + "!0 = !{i32 7, i32 9}"),
    "kcfi_type": (U54, LEAF.format("!kcfi_type !0") + "!0 = !{i32 7}"),
    "kernel_arg_type": (GPU, KERNEL.format("!kernel_arg_type !0", '!"int*"')),
    "vec_type_hint": (GPU, KERNEL.format("!vec_type_hint !0", "i32 poison, i32 1")),
    "work_group_size_hint": (GPU, KERNEL.format("!work_group_size_hint !0", "i32 8, i32 4, i32 2")),
    "amdgpu_printf_kind": (GPU, flag("amdgpu_printf_kind", '!"hostcall"', LEAF.format(""))),
    "PIE Level": (U54, flag("PIE Level", "i32 2")),
    "CG Profile": (U54, flag("CG Profile", "!{!{ptr @f, ptr @g, i64 32}}", behaviour=5)),
    "ProfileSummary": (U54, flag("ProfileSummary", "!{}")),
    "SemanticInterposition": (U54, flag("SemanticInterposition", "i32 1")),
    "target-abi": (U54, flag("target-abi", '!"lp64d"')),
    "riscv-isa": (U54, flag("riscv-isa", '!{!"rv64i2p1_m2p0_zba1p0"}', behaviour=6)),
    "SmallDataLimit": (U54, flag("SmallDataLimit", "i32 8", data("global i32 1"), 8)),
    "s390x-visible-vector-ABI": (Z15, flag("s390x-visible-vector-ABI", "i32 1", behaviour=2)),
    "-c": (U54, features("-c,-zca,-zcd")),
    "+zcb": (U54, features("+zcb")),
    "+zimop": (U54, features("+zimop")),
    "+relax": (U54, features("+relax")),
    "+save-restore": (U54, features("+save-restore")),
    "+reserve-x18": (U54, features("+reserve-x18", BUSY)),
    "section": (Z15, LEAF.format('section "mine"')),
    "comdat": (Z15, "$f = comdat any\n" + LEAF.format("comdat")),
    "partition": (Z15, LEAF.format('partition "mine"')),
    "unnamed_addr": (Z15, data("unnamed_addr constant i32 1")),
    "local_unnamed_addr": (Z15, data("local_unnamed_addr constant i32 1")),
}
# fmt: on


def test_each_kept_mark_has_a_case():
    rows = [*TABLE, *(row for cpu in (U54, Z15, GPU) for row in find(cpu).dialect.vocabulary)]
    globs = [glob for row in rows if row.fate is KEPT for glob in row.names.split()]
    assert [glob for glob in globs if not any(fnmatchcase(name, glob) for name in MARKS)] == []


def lines(text):
    """Without comments. A feature that all functions share is the whole file's in our output."""
    bare = (" ".join(re.sub(r"[#;] .*", "", line).split()) for line in text.splitlines())
    skipped = (".file", ".option push", ".option pop", ".option arch", ".attribute 5")
    return [line for line in bare if line and not line.startswith(skipped)]


@pytest.mark.parametrize("name", MARKS)
def test_a_kept_mark_acts_as_it_does_in_llc(name):
    cpu, ir = MARKS[name]
    sides = lines(assembly(selected(ir, cpu))), lines(by_llc(ir, cpu).decode())
    if cpu == GPU:  # We leave out the hidden arguments that a kernel does not read.
        sides = [[x for x in side if re.search(r"hint|type_name|^- \d+$", x)] for side in sides]
    assert sides[0] == sides[1]


# Whole objects.

PROGRAM = """
__asm__(".text\\n.globl banner\\nbanner: .asciz \\"v1\\"");
extern int outside, maybe(void), callee(int);
#ifdef __PIC__ /* Without it we still reach a weak symbol through the GOT, and llc does not. */
#pragma weak maybe
#endif
_Thread_local int own = 3;
extern _Thread_local int foreign;
const char *const names[] = {"one", "two"};
static int hits;
int zeroed[100] __attribute__((aligned(64)));
__attribute__((noinline)) static int local(int x) { return hits += x; }
__attribute__((cold)) int rare(int x) { return callee(x) + outside; }
__attribute__((aligned(128), visibility("hidden"))) int lined(int x) { return local(x) + own; }
__attribute__((weak, section("mine"))) int apart(void) { return maybe ? maybe() + foreign : 0; }
__attribute__((constructor)) static void first(void) { callee(1); }
int other(int) __attribute__((alias("rare")));
int größe(int x) { return callee(x); }
int last(int x) { return größe(x) + 1; }
"""


def summary(code):
    """Sizes, addresses and counts depend on selection, and are left out."""
    options = ["-h", "-S", "-s", "-r", "-n", "--elf-output-style=JSON"]
    (file,) = json.loads(run("llvm-readobj-22", *options, "-", data=code))
    sections = [each["Section"] for each in file["Sections"]]
    symbols = [each["Symbol"] for each in file["Symbols"]]
    relocations = [r["Relocation"] for each in file["Relocations"] for r in each["Relocs"]]
    kinds = [relocation["Type"]["Name"] for relocation in relocations]
    return {
        "flags": file["ElfHeader"]["Flags"],
        "sections": {
            s["Name"]["Name"]: (s["Type"], s["Flags"], s["AddressAlignment"], s["EntrySize"])
            for s in sections
        },
        "symbols": {
            s["Name"]["Name"]: (s["Binding"], s["Type"], s["Other"], s["Section"]["Name"])
            for s in symbols
            if s["Type"]["Name"] not in ("File", "Section") and s["Name"]["Name"][:1] not in ".$"
        },
        "relocations": {kind for kind in kinds if not re.search("BRANCH|JUMP|JAL", kind)},
        "notes": [each["NoteSection"]["Notes"] for each in file["NoteSections"]],
        "attributes": run("llvm-readobj-22", "-A", "-", data=code).decode(),
    }


@pytest.mark.parametrize(
    ("cpu", "flags"),
    [
        (U54, "-mcpu=sifive-u54 -fPIC"),
        (U54, "-mcpu=sifive-u54 -march=rv64g -mno-relax -fPIE -fcommon"),
        ("sifive-p450", "-mcpu=sifive-p450 -fPIE -Os -msave-restore"),
        (Z15, "-march=z15 -fPIC"),
        (Z15, "-march=z15 -fno-pic -Os -fno-asynchronous-unwind-tables"),
    ],
)
def test_the_object_is_that_of_llc_but_for_its_code(cpu, flags):
    target = f"--target={find(cpu).dialect.triple}"
    command = ["clang-22", target, "-O2", *flags.split(), "-S", "-emit-llvm", "-xc", "-", "-o-"]
    ir = run(*command, data=PROGRAM.encode()).decode()
    stated = re.search(r'"target-features"="(.*?)"', ir)[1]  # Clang gives them to the whole file.
    theirs = summary(by_llc(ir, cpu, "-filetype=obj", f"-mattr={stated}"))
    for part, ours in summary(object_file(selected(ir, cpu))).items():
        assert ours == theirs[part], part
