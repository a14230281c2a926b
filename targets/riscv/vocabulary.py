"""What becomes of the marks in IR that are particular to RISC-V."""

from egraph_backend.frontend.vocabulary import (
    DROPPED,
    FEATURE,
    FLAG,
    FUNCTION,
    KEPT,
    READ,
    REFUSED,
    STRING,
    Row,
)

# fmt: off
VOCABULARY = (
    Row(FUNCTION, DROPPED, "no integer is moved through a float register", "noimplicitfloat"),
    Row(FEATURE, REFUSED, "it changes the convention, the indirect jumps or the atomic accesses",
        "+e +v +zve* +z[fdh]inx* +experimental-zicfi* +tagged-globals +forced-atomics "
        "+reserve-x1 +reserve-x1[0-7]"),
    Row(FEATURE, REFUSED, "egsel uses all of RV64G",
        "-64bit -[imafd] -zmmul -zaamo -zalrsc -zicsr"),
    Row(FEATURE, READ, "it is refused if the CPU of `-t` has the feature",
        "-zb[abs] -zfhmin -zicbop -unaligned-scalar-mem"),
    Row(FEATURE, KEPT, "it shapes encodings, frames or the choice of registers",
        "[+-]c [+-]zc* [+-]relax [+-]save-restore [+-]reserve-x* +zimop"),
    Row(STRING, KEPT, "it asks for the shadow stack of the hardware", "hw-shadow-stack"),
    Row(FEATURE, DROPPED, "it allows more instructions, or forbids some that egsel never chooses",
        "*"),
    Row(FLAG, KEPT, "it shapes sections or attributes", "target-abi riscv-isa SmallDataLimit"),
)
# fmt: on
