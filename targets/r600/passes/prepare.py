"""The passes of LLVM that reshape a module's control flow and memory before it is read."""

import re

from egraph_backend.frontend.llvm import binding
from egraph_backend.frontend.llvm.module import Module
from egraph_backend.frontend.llvm.structure import structurize

_ACCESS = re.compile(r"^  (?:.* = load|store) .*, ptr (?:addrspace\((\d+)\))?", re.M)
_SPACES = range(1, 24)
"""LLVM's vectorizer aborts on an access to any other address space."""


def prepare(module: Module, *, structured: bool = True) -> Module:
    """The hardware runs only nested conditions and loops, so the control flow is structurized.

    The checker asks for the module before that step.
    """
    ir = module.for_llvm()
    for name in ("sroa", "simplify_cfg"):
        binding.run_pass(ir, name)
    for function in ir.functions:
        if any(int(space or 0) not in _SPACES for space in _ACCESS.findall(str(function))):
            binding.keep_accesses(function)
    binding.merge_accesses("cypress", ir)
    binding.run_stretch("cypress", ir, "lowerswitch", "flattencfg")
    return module.with_text(str(structurize("cypress", ir, module.dialect) if structured else ir))
