"""Reshaping a module's control flow and memory before selection."""

import re
from typing import Any

from egraph_backend.frontend import llvm
from egraph_backend.frontend.module import Module

from ..chips import Chip
from . import atomics, blocks
from .surroundings import Prepared

_ACCESS = re.compile(r"^  (?:\S+ = load|store) (?!volatile|atomic)", re.M)


def prepare(chip: Chip, module: Module) -> Module:
    """Each step costs milliseconds, so it runs only if the text has something for it."""

    def parsed(text: str) -> Any:
        return llvm.parse(llvm.without_cpus(text), module.name, module.dialect)

    text = module.text
    if " = alloca " in text:
        ir = parsed(text)
        llvm.run_pass(ir, "sroa")
        text = str(ir)
    helpers: dict[str, str] = {}
    text = atomics.expanded(chip, blocks.expanded(text, helpers), helpers)
    has_branches = bool(helpers) or "\n  br " in text or "\n  switch " in text
    has_neighbours = any(len(_ACCESS.findall(body)) > 1 for body in llvm.BODY.findall(text))
    has_kernel_loads = "amdgpu_kernel" in text and " = load " in text
    if not (has_branches or has_neighbours or has_kernel_loads):
        return Prepared(module, text)
    ir = parsed("\n".join([text, *helpers.values()]))
    if helpers:
        llvm.run_pass(ir, "always_inliner")
    if "getelementptr" in text:
        llvm.run_stretch(chip.name, ir, "separate-const-offset-from-gep", "slsr")
    if has_branches:
        llvm.run_stretch(chip.name, ir, "licm", "loop-reduce")
    if has_neighbours or helpers:
        llvm.merge_accesses(chip.name, ir)
    if has_branches:
        llvm.run_stretch(chip.name, ir, "lowerswitch", "sink")
        llvm.run_stretch(chip.name, ir, "amdgpu-unify-divergent-exit-nodes", "amdgpu-perf-hint")
    elif has_kernel_loads:
        llvm.run_stretch(chip.name, ir, "amdgpu-annotate-uniform")
    return Prepared(module, str(ir))
