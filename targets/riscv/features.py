"""The CPUs, as sets of features with LLVM's names. Both have RV64GC."""

ZBA, ZBB, ZBS, ZFHMIN, ZICBOP = "zba", "zbb", "zbs", "zfhmin", "zicbop"
MISALIGNED = "unaligned-scalar-mem"
"""Without it a misaligned access traps, and the kernel does it slowly."""
FUSED_MOVES = "conditional-cmv-fusion"
"""A branch around one compressed move runs as a conditional move."""

FEATURES = {
    "sifive-u54": frozenset[str](),
    "sifive-p450": frozenset((ZBA, ZBB, ZBS, ZFHMIN, ZICBOP, MISALIGNED, FUSED_MOVES)),
}
