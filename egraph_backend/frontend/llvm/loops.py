"""The passes of LLVM that reshape a module's loops before it is read."""

from . import binding
from .module import Module


def reduce_strength(cpu: str, module: Module, last: str = "loop-reduce") -> Module:
    """Run llc's passes from strength reduction to `last`. A loop that they improve has a phi."""
    if not module.has("phi"):
        return module
    ir = module.for_llvm()
    binding.run_stretch(cpu, ir, "loop-reduce", last)
    return module.with_text(str(ir))
