"""What tells the three CPUs apart."""

TRANS_SLOT, CAYMAN, FMA = "trans-slot", "cayman", "fma"

FEATURES = {
    "cypress": frozenset((TRANS_SLOT, FMA)),
    "redwood": frozenset((TRANS_SLOT,)),
    "cayman": frozenset((CAYMAN, FMA)),
}
