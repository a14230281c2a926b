"""LLVM's passes on IR that only its code generator's pipeline can run."""

from functools import cache
from typing import Any

from egraph_backend.frontend.llvm import binding

from ..chips import Chip


@cache
def _machine(chip: Chip, triple: str) -> Any:
    llvm = binding()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(cpu=chip.name, codemodel="small")
    # A pass is known by its name only once a whole pipeline has been built.
    machine.emit_assembly(llvm.parse_assembly(f'target triple = "{triple}"'))
    return machine


def run_stretch(chip: Chip, module: Any, first: str, last: str | None = None) -> None:
    """Run the pipeline from one pass to another, in place. The options are the process's."""
    machine, set_option = _machine(chip, module.triple), binding().set_option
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
        for name, (_, default) in options.items():
            set_option("egsel", f"-{name}={default}")
