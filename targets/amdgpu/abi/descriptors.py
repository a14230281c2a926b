"""Mending the kernel descriptors that llc writes from MIR."""

import re

_KERNEL = re.compile(r"^\s*\.amdhsa_kernel .*?\.end_amdhsa_kernel", re.M | re.S)
_ENABLED = re.compile(r"\.amdhsa_system_sgpr_workgroup_\w+ 1")
PRELOADED = 16
"""gfx1100 starts a wave32 kernel wrongly unless at least this many scalar registers are set."""


def pad_user_registers(assembly: str) -> str:
    """Raise each kernel's count of user registers.

    MIR cannot say that unused ones precede the work-group ids.
    """

    def pad(kernel: re.Match[str]) -> str:
        count = PRELOADED - len(_ENABLED.findall(kernel[0]))
        return re.sub(r"(\.amdhsa_user_sgpr_count) \d+", rf"\1 {count}", kernel[0])

    return _KERNEL.sub(pad, assembly)
