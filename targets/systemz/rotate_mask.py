"""The runs of bits that the rotate-and-insert instructions select."""

from egraph_backend.ir.core import CTPOP
from egraph_backend.ir.integers import ROTL
from egraph_backend.ir.term import Term

_ALL = (1 << 64) - 1


def is_run(mask: Term) -> Term:
    """For a guard: whether a constant is one run of ones, which may wrap."""
    return CTPOP(mask ^ ROTL(mask, 1)).eq(2)


def bit_range(mask: int, width: int = 64) -> tuple[int, int] | None:
    """The first and last bit of a mask that is one run, which may wrap. Bit 0 is the highest."""
    if mask == (1 << width) - 1:
        return 0, width - 1
    starts = mask & ~(mask >> 1 | mask << width - 1)
    ends = mask & ~(mask << 1 | mask >> width - 1)
    if starts.bit_count() != 1:
        return None
    return width - starts.bit_length(), width - ends.bit_length()


def run_within(needed: int, allowed: int) -> int:
    """One run with all the needed bits and only allowed ones, if there is one."""
    for turn in range(64):
        turned = (needed >> turn | needed << 64 - turn) & _ALL
        if turned & 1:
            run = (1 << turned.bit_length()) - 1
            run = (run << turn | run >> 64 - turn) & _ALL
            if not run & ~allowed:
                return run
    return needed
