"""The runs of bits that the rotate-and-insert instructions select."""

_ALL = (1 << 64) - 1


def bit_range(mask: int) -> tuple[int, int] | None:
    """The first and last bit of a mask that is one run, which may wrap. Bit 0 is the highest."""
    if mask == _ALL:
        return 0, 63
    starts = mask & ~(mask >> 1 | mask << 63)
    ends = mask & ~(mask << 1 | mask >> 63)
    return (64 - starts.bit_length(), 64 - ends.bit_length()) if starts.bit_count() == 1 else None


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
