"""The passes of LLVM that reshape a module's control flow and memory before it is read."""

import re

from egraph_backend.frontend.llvm import binding
from egraph_backend.frontend.llvm.module import Module
from egraph_backend.frontend.llvm.structure import structurize

from ..features import Chip

_FOR_THE_RUNTIME = ("@printf", "@llvm.global_ctors", "@llvm.global_dtors")
"""OpenCL's `printf` writes to a buffer, and constructors are run by a kernel of their own."""
_HANDLES = ".amdgpu.kernel.runtime.handle"
_MAY_WRAP = re.compile(r"getelementptr (?!inbounds|nusw|nuw).*ptr addrspace\(5\).*, i\d+ %")
"""LLVM turns an array on the stack into a vector as if no variable index could wrap."""


def prepare(chip: Chip, module: Module, *, structured: bool = True) -> Module:
    """Run LLVM's passes on a module, skipping those with nothing to do: each takes milliseconds.

    The checker passes `structured=False`, to see the module with its original control flow.
    """
    if any(name in module.headers for name in _FOR_THE_RUNTIME):
        ir = module.for_llvm()
        binding.run_stretch(
            chip.name, ir, "amdgpu-printf-runtime-binding", "amdgpu-lower-ctor-dtor"
        )
        module = module.with_text(str(ir))
    if _HANDLES in module.text:
        ir = module.for_llvm()
        binding.run_stretch(chip.name, ir, "amdgpu-export-kernel-runtime-handles")
        module = module.with_text(str(ir))
    if module.has("alloca"):
        ir = module.for_llvm()
        binding.run_pass(ir, "sroa")
        if not _MAY_WRAP.search(str(ir)):
            binding.run_stretch(chip.name, ir, "amdgpu-promote-alloca")
        module = module.with_text(str(ir))
    has_branches = module.has("br") or module.has("switch")
    has_neighbours = any(own["load"] + own["store"] > 1 for own in module.opcodes.values())
    has_kernel_loads = "amdgpu_kernel" in module.text and module.has("load")
    if not (has_branches or has_neighbours or has_kernel_loads):
        return module
    ir = module.for_llvm()
    if "getelementptr" in module.text:
        binding.run_stretch(chip.name, ir, "separate-const-offset-from-gep", "slsr")
    if has_branches:
        binding.run_stretch(chip.name, ir, "licm", "loop-reduce")
    if has_neighbours:
        binding.merge_accesses(chip.name, ir)
    if has_branches:
        binding.run_stretch(chip.name, ir, "lowerswitch", "sink")
    if has_branches and structured:
        binding.run_stretch(chip.name, ir, "amdgpu-unify-divergent-exit-nodes")
        ir = structurize(chip.name, ir, module.dialect, "unify-loop-exits")
        binding.run_stretch(chip.name, ir, "amdgpu-annotate-uniform", "amdgpu-perf-hint")
    elif has_kernel_loads:
        binding.run_stretch(chip.name, ir, "amdgpu-annotate-uniform")
    return module.with_text(str(ir))
