"""Reshaping a module's control flow and memory before selection."""

import re

from egraph_backend.frontend import llvm
from egraph_backend.frontend.module import Module

_CPU = re.compile(r'"(target-cpu|tune-cpu|target-features)"="[^"]*"')


def prepare(module: Module) -> Module:
    """The hardware runs only nested conditions and loops."""
    ir = llvm.parse(_CPU.sub('"egsel"', module.text), module.name, module.dialect)
    for name in ("sroa", "simplify_cfg"):
        llvm.run_pass(ir, name)
    for stretch in (
        ["load-store-vectorizer"],
        ["lowerswitch", "structurizecfg"],
    ):
        llvm.run_stretch("cypress", ir, *stretch)
    return module.with_text(str(ir))
