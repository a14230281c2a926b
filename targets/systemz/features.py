"""The CPUs, as sets of features. All have the vector facility."""

Z14, Z14_VECTORS = "miscellaneous-extensions-2", "vector-enhancements-1"
Z15, Z15_VECTORS = "miscellaneous-extensions-3", "vector-enhancements-2"

FEATURES = {
    "z13": frozenset[str](),
    "z14": frozenset((Z14, Z14_VECTORS)),
    "z15": frozenset((Z14, Z14_VECTORS, Z15, Z15_VECTORS)),
}
