"""Finds which of the supported CPUs the host is."""

import platform
from functools import cache

from ..frontend.llvm.binding import llvmlite
from .target import cpus, find


@cache
def host_cpu() -> str | None:
    """The host's CPU, or else an architecture level such as `x86-64-v3` whose features it has."""
    if platform.system() != "Linux":
        return None
    if (name := str(llvmlite().get_host_cpu_name())) in cpus():
        return name
    features = {name for name, is_there in llvmlite().get_host_cpu_features().items() if is_there}
    levels = (cpu for cpu in cpus() if cpu.replace("-", "_").startswith(platform.machine()))
    return next((cpu for cpu in levels if find(cpu).features <= features), None)
