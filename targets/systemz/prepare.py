"""The passes of LLVM that reshape a module's loops before it is read."""

from egraph_backend.frontend import llvm
from egraph_backend.frontend.module import Module


def prepare(cpu: str, module: Module) -> Module:
    """Every loop that strength reduction can improve has a phi."""
    if not module.has("phi"):
        return module
    ir = module.for_llvm()
    llvm.run_stretch(cpu, ir, "loop-reduce")
    return module.with_text(str(ir))
