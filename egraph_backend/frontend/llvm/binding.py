"""LLVM itself, as a reader: it parses, upgrades and verifies, and prints IR in one spelling."""

import re
from functools import cache
from typing import Any

from ...errors import InputError
from ..dialect import Dialect

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_LAYOUT = re.compile(r'^[ \t]*target[ \t]+datalayout[ \t]*=[ \t]*"[^"]*"', re.M)
BODY = re.compile(r"^define .*?^}", re.M | re.S)
_ACCESS = re.compile(r"^  (?:.* = load|store) ", re.M)
_MOST_ACCESSES = 1_000
"""In a block that the vectorizer may work on: its time grows with their square."""


@cache
def llvmlite() -> Any:
    from llvmlite import binding as llvm

    # The upgrade aborts the process if a module with debug info is invalid.
    llvm.set_option("egsel", "-disable-auto-upgrade-debug-info")
    return llvm


def decode(data: bytes, name: str) -> str | None:
    """The text of a file, or None for bitcode."""
    if data.startswith(_BITCODE):
        return None
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: neither bitcode nor UTF-8 text") from None
    if "\0" in text:
        raise InputError(f"{name}: neither bitcode nor UTF-8 text (it holds NUL bytes)")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(source: str | bytes, name: str, dialect: Dialect) -> Any:
    """A verified module for this target, from text or bitcode."""
    llvm = llvmlite()
    context = llvm.create_context()
    try:
        if isinstance(source, bytes):
            module = llvm.parse_bitcode(source, context)
        else:
            # Default alignments are fixed while parsing, so the target's layout must come first.
            layout = f'target datalayout = "{dialect.layout}" '
            module = llvm.parse_assembly(layout + _LAYOUT.sub("", source), context)
    except RuntimeError as error:
        raise InputError(_describe(str(error), name)) from None
    architecture, wanted = module.triple.split("-")[0], dialect.triple.split("-")[0]
    if architecture not in ("", "unknown", wanted):
        raise InputError(
            f"{name}: the IR is for {module.triple}, but this CPU needs {wanted}; "
            f"compile it with --target={dialect.triple}, or remove its `target triple` line"
        )
    if architecture != wanted:
        module.triple = dialect.triple
    module.data_layout = dialect.layout
    try:
        module.verify()
    except RuntimeError as error:
        raise InputError(f"{name}: invalid IR: {' '.join(str(error).split())}") from None
    return module


def _describe(message: str, name: str) -> str:
    if found := re.search(r":(\d+):\d+: error: (.*)", message):
        return f"{name}:{found[1]}: {found[2]}"
    return f"{name}: {' '.join(message.split())}"


def run_pass(module: Any, name: str) -> None:
    """Run one of LLVM's passes on IR, by the name that llvmlite gives it."""
    llvm = llvmlite()
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(module.triple).create_target_machine()
    passes = llvm.create_new_module_pass_manager()
    getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


@cache
def _machine(cpu: str, triple: str) -> Any:
    llvm = llvmlite()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=cpu, codemodel="small")
    # A pass is known by its name only once a whole pipeline has been built.
    machine.emit_assembly(llvm.parse_assembly(f'target triple = "{triple}"'))
    return machine


def run_stretch(cpu: str, module: Any, first: str, last: str | None = None) -> None:
    """Run the code generator's passes on IR from one to another, in place."""
    machine, set_option = _machine(cpu, module.triple), llvmlite().set_option
    options = {
        "start-before": (first, ""),
        "stop-after": (last or first, ""),
        "disable-promote-alloca-to-lds": ("true", "false"),
    }
    try:
        for name, (value, _) in options.items():
            set_option("egsel", f"-{name}={value}")
        machine.emit_assembly(module)
    finally:
        for name, (_, default) in options.items():  # The options are the process's.
            set_option("egsel", f"-{name}={default}")


def merge_accesses(cpu: str, module: Any) -> None:
    """Join neighbouring loads and stores into vectors, in place."""
    defined = (function for function in module.functions if not function.is_declaration)
    for function, body in zip(defined, BODY.findall(str(module)), strict=True):
        if any(len(_ACCESS.findall(block)) > _MOST_ACCESSES for block in body.split("\n\n")):
            keep_accesses(function)
    run_stretch(cpu, module, "load-store-vectorizer")


def keep_accesses(function: Any) -> None:
    """Make `merge_accesses` pass over this function."""
    function.add_function_attribute("noimplicitfloat")
