"""The pass of LLVM that lays out a module's variables before it is read."""

from . import llvm
from .module import Module


def merge_globals(cpu: str, module: Module) -> Module:
    """Variables that are used together get one symbol, so that one address serves for all."""
    ir = module.for_llvm()
    llvm.run_stretch(cpu, ir, "global-merge")
    return module.with_text(str(ir))
