"""What `egsel check` must know of SystemZ."""

from egraph_backend.verify.check.machine import Machine

from .instructions.operands import memory_type


class Simulator(Machine):
    stack = memory_type
