"""The manual's list of what is refused is true: each entry has its cases here."""

import re

from support import ROOT, select

_PERSONALITY = "personality ptr @other {\ninvoke void @N() to label %a unwind label %b\n"
_FIVE = ", ".join(["i64 0"] * 5)
CASES = {
    # By the entry's first words: each function's start, and what its refusal must say.
    "Conventions": {
        "swiftcc void @N() {": "swiftcc",
        "void @N(ptr nest %p) {": "nest",
    },
    "`musttail` calls": {
        f"void @N({_FIVE.replace(' 0', '')}) {{\nmusttail call void @N({_FIVE})": "musttail",
        "void @N(...) {\nmusttail call void (...) @N(...)": "musttail",
    },
    "Code without": {
        'void @N() "use-soft-float"="true" {': "use-soft-float",
        'void @N() "target-features"="-vector" {': "-vector",
        "void @N() noimplicitfloat {": "noimplicitfloat",
    },
    "Instrumentation": {
        'void @N() "instrument-function-entry-inlined"="mcount" {': "instrument-function",
        "void @N() safestack {": "safestack",
        'void @N() "split-stack" {': "split-stack",
    },
    "Atomic accesses": {
        "void @N(ptr %p) {\nstore atomic i128 0, ptr %p seq_cst, align 8": "misaligned",
        "void @N(ptr %p, fp128 %x) {\natomicrmw fadd ptr %p, fp128 %x seq_cst": "fp128",
    },
    "Exceptions": {
        f"void @N() {_PERSONALITY}b: landingpad {{ptr, i32}} cleanup\nret void\na:": "personality",
    },
    "Inline assembly": {
        'void @N() {\ncall void asm "", "h"(i32 1)': "constraint `h`",
        'void @N() {\ncallbr i32 asm "", "=r,!i"() to label %a [label %a]\na:': "asm goto",
        'void @N() {\ncall void asm unwind "", ""()': "may throw",
    },
    "Frames of callers": {
        "void @N() {\ncall ptr @llvm.returnaddress(i32 1)": "return address",
        "void @N() {\ncall ptr @llvm.frameaddress(i32 1)": "frame address",
        "void @N() {\ncall ptr @llvm.eh.dwarf.cfa(i32 0)": "cfa",
        "void @N(ptr %p) {\ncall i32 @llvm.eh.sjlj.setjmp(ptr %p)": "setjmp",
    },
    "A dynamic `alloca`": {
        'void @N(i64 %n) "probe-stack"="inline-asm" "backchain" {\nalloca i8, i64 %n': "backchain",
    },
    "The types": {
        "void @N(bfloat %x) {": "bfloat",
        "void @N(<2 x fp128> %x) {": "vector of fp128",
    },
    "Some `llvm.s390` intrinsics": {
        "void @N(ptr %p) {\ncall <16 x i8> @llvm.s390.vll(i32 1, ptr %p)": "vll",
    },
}


def test_the_manual_lists_just_these():
    section = (
        (ROOT / "docs/systemz.md").read_text().split("## What is refused")[1].split("\n## ")[0]
    )
    assert re.findall(r"^- \*\*(.*?)\*\*", section, re.M) == list(CASES)


def test_each_is_refused_by_name():
    cases = {start: cause for own in CASES.values() for start, cause in own.items()}
    bodies = (start.replace("@N", f"@f{i}") for i, start in enumerate(cases))
    text = "declare i32 @other(...)\n" + "".join(f"define {b}\nret void\n}}\n" for b in bodies)
    for cause, outcome in zip(cases.values(), select(text, "z15").outcomes.values(), strict=True):
        assert cause in getattr(outcome, "reason", ""), outcome
