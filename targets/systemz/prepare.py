"""Reshaping a module's switches and loops before selection."""

from egraph_backend.frontend import llvm
from egraph_backend.frontend.module import Module


def prepare(cpu: str, module: Module) -> Module:
    """Every loop that strength reduction can improve has a phi."""
    module = module.without_switches()
    if " = phi " not in module.text:
        return module
    ir = llvm.parse(llvm.without_cpus(module.text), module.name, module.dialect)
    llvm.run_stretch(cpu, ir, "loop-reduce")
    return module.with_text(str(ir))
