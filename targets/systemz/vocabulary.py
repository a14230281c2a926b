"""What becomes of the marks in IR that are particular to SystemZ."""

from egraph_backend.frontend.vocabulary import (
    DROPPED,
    FEATURE,
    FLAG,
    FUNCTION,
    KEPT,
    READ,
    REFUSED,
    Row,
)

# fmt: off
VOCABULARY = (
    Row(FUNCTION, REFUSED, "integers and memory may be moved through vector registers",
        "noimplicitfloat"),
    Row(FEATURE, REFUSED, "it changes how floats are passed or how symbols are reached",
        "+soft-float +unaligned-symbols"),
    Row(FEATURE, REFUSED, "egsel uses what the CPU of `-t` has",
        "-vector -vector-enhancements-[12] -miscellaneous-extensions* -distinct-ops -fp-extension "
        "-high-word -interlocked-access1 -load-* -population-count -fast-serialization"),
    Row(FEATURE, READ, "it is the attribute of the same name", "+backchain"),
    Row(FEATURE, DROPPED, "it allows more instructions, or forbids some that egsel never chooses",
        "*"),
    Row(FLAG, KEPT, "it shapes the object's attributes", "s390x-visible-vector-ABI"),
)
# fmt: on
