"""What becomes of the marks in IR that are particular to x86."""

from egraph_backend.frontend.vocabulary import (
    DROPPED,
    FEATURE,
    FLAG,
    FUNCTION,
    KEPT,
    REFUSED,
    STRING,
    Row,
)

from .features import FEATURES

# fmt: off
VOCABULARY = (
    Row(FUNCTION, REFUSED, "integers and memory may be moved through vector registers",
        "noimplicitfloat"),
    Row(FUNCTION, REFUSED, "it hardens code in ways that selection must heed",
        "speculative_load_hardening"),
    Row(FUNCTION, KEPT, "llc rewrites the returns", "fn_ret_thunk_extern"),
    Row(STRING, REFUSED, "it changes which registers a call keeps",
        "no_caller_saved_registers no_callee_saved_registers"),
    Row(FEATURE, REFUSED, "it changes the convention, the registers or the indirect jumps",
        "+soft-float +avx512* +avx10* +egpr +retpoline* +lvi-* +seses +tagged-globals"),
    Row(FEATURE, REFUSED, "egsel uses all that x86-64-v3 has",
        " ".join(f"-{name}" for name in sorted({*FEATURES, "x87"}))),
    Row(FEATURE, KEPT, "llc acts on it after selection", "[+-]harden-sls-* [+-]vzeroupper"),
    Row(FEATURE, DROPPED, "it allows more instructions, or forbids some that egsel never chooses",
        "*"),
    Row(FLAG, KEPT, "it shapes the frame or the object's notes",
        "override-stack-alignment cf-protection-return function_return_thunk_extern"),
)
# fmt: on
