"""The whole of GCN's lowering: where each kind of call goes, and the last touches to the code."""

import json

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import postorder
from egraph_backend.machine.code import flattened

from ...amd.nodes import CLAMP
from ..inputs import INPUTS, KERNARG
from ..instructions.atomics import without_result
from ..types import PRIVATE
from . import header
from .effects import ROWS
from .graphics import BUFFER, SAMPLE, Graphics
from .peepholes import keep_scalars_out_of_selects
from .uniformity import CONTROL, intrinsic


class GcnLowering(Graphics):
    def call(self, call: ir.Call) -> None:
        name = intrinsic(call)
        simple = {
            "": self.call_function,
            **dict.fromkeys(CONTROL, self.control),
            "alloca": self.allocate,
            "stacksave": self.save_stack,
            "get.rounding": self.rounding_mode,
            "fence": self.fence,
            "readfirstlane": self.read_first_lane,
            "exp": self.export if call.name.startswith("@llvm.amdgcn.") else None,
            "s.buffer.load": self.constant_buffer,
        }
        if lower := simple.get(name):
            lower(call)
        elif name in INPUTS or name == KERNARG:
            self.bind(call.results[0], self.input(name))
        elif name == "stackrestore":
            self.set_stack_top(self.uniform_word(call.arguments[0][0]))
        elif name in ROWS and (call.name.startswith("@llvm.amdgcn.") or name.endswith("trap")):
            self.one_instruction(name, call)
        elif found := SAMPLE.fullmatch(name):
            self.sample(found, call)
        elif found := BUFFER.fullmatch(name):
            self.buffer(found, call)
        elif name != "unreachable":  # The structurizer's mark of an end that no lane reaches.
            raise Unsupported(f"the operation `{call.name.removeprefix('@')}`")

    def finish(self) -> None:
        super().finish()
        code, layout = self.code, self.layout
        lines = [line for block in code.blocks for line in block.lines]
        used = {id(value) for line in lines for value in flattened(line.operands)}
        for line in code.instructions:
            if line.instruction.accesses and id(line.results[0]) not in used:
                line.instruction = without_result(line.instruction)
        self._check_modes()
        self._reserve_stack_buffer()
        if not self.chip.is_rdna:
            keep_scalars_out_of_selects(code)
        info = header.function_info(self.chip, self.function, layout, self.surroundings.lds_bytes)
        frame = {
            "hasCalls": self.has_calls,
            "adjustsStack": self.has_calls,
            "hasTailCall": self.has_tail_calls,
        }
        code.header += [
            f"frameInfo: {json.dumps(frame)}",
            f"machineFunctionInfo: {json.dumps(info)}",
        ]
        code.header.append("noPhis: false")  # llc expands some lines into loops.
        if layout.kind == "kernel":
            code.attributes |= header.denials(layout)

    def _check_modes(self) -> None:
        if self.layout.kind == "shader" and self.uniformity.has_stack:
            raise Unsupported("a shader with a stack")
        if self.function.attributes.get("amdgpu-dx10-clamp") == "false":
            meanings = (
                term for line in self.code.instructions for term in line.instruction.meanings
            )
            if any(term.op.operation is CLAMP for term in postorder(meanings)):
                raise Unsupported("a clamp with amdgpu-dx10-clamp off")

    def _reserve_stack_buffer(self) -> None:
        """llc sets up a kernel's buffer only for a stack object, and a pointer may reach others."""
        if self.layout.kind != "function" and not self.chip.has_flat_scratch:
            operands = (o for line in self.code.instructions for o in line.instruction.operands)
            if not self.uniformity.has_stack and any(o.type is PRIVATE for o in operands):
                self.code.slots.append(ir.Slot(4, 4))
