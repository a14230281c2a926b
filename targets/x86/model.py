"""The machine model. Many CPUs implement x86-64-v3, and the figures are those of AMD's Zen 3."""

from collections.abc import Iterator

from egraph_backend.machine import MachineModel, Timing, support

_LOAD, _VECTOR_LOAD = 4, 7
_FOLDED = 1 / 2
"""The issue slots of a load that is folded into another instruction: half a plain load's."""


def _both(opcodes: str, latency: float, units: str = "", slots: float = 1) -> Iterator[Timing]:
    """A `?` stands for `r` in the form with registers, and for `m` in the one that loads."""
    load = _VECTOR_LOAD if opcodes[0] == "V" else _LOAD
    yield Timing(opcodes.replace("?", "r"), latency, units, slots)
    yield Timing(opcodes.replace("?", "m"), latency + load, f"{units} load", slots + _FOLDED)


MODEL = MachineModel(
    width=4,
    units={"load": 3, "store": 2, "product": 1, "divider": 1, "shift": 2}
    | {"float": 2, "float-divider": 1, "shuffle": 2, "crossing": 1, "transfer": 1},
    timings=(
        Timing("I?DIV32r", 13, "divider:8"),
        Timing("I?DIV64r", 17, "divider:10"),
        *_both("VDIV[SP]SY*r?", 11, "float-divider:3"),
        *_both("VDIV[SP]DY*r?", 13, "float-divider:5"),
        Timing("VSQRT[SP]SY*r", 15, "float-divider:5"),
        Timing("VSQRT[SP]DY*r", 21, "float-divider:9"),
        Timing(r"(XCHG|LXADD|LCMPXCHG)\w+", 8, "store:16"),
        Timing(r"CMOV_\w+ TEST_CMOV_\w+", 1, branches=True),
        Timing(r"MULX64\w+ I?MUL\d+r", 4, "product", 1.5),
        *_both(r"IMUL\d+r?\w* (PDEP|PEXT)\d+r? CRC32r\d+?\d+", 3, "product"),
        Timing(r"SH[LR]D\w+", 2, "shift:2", 2),
        *_both(r"(BLS[RI]|BLSMSK|TZCNT|BT[SRC])\d+r?", 2, slots=1.5),
        Timing(r"(ADD|SUB|AND|OR|XOR|INC|DEC|NEG|NOT)\d+m\w*", 6, "load store", 1 + _FOLDED),
        Timing(r"V*MOV\w+m[ri]\d* VPEXTR.mri ST_\w+", 1, "store"),
        Timing(r"V(MOV|P*BROADCAST)\w+rm(_alt)* LD_\w+", 1 + _VECTOR_LOAD, "load"),
        Timing(r"MOV\w+rm\d* TLS_\w+", 1 + _LOAD, "load"),
        *_both("VH(ADD|SUB)P[SD]Y*r?", 6, "shuffle:4", 3),
        *_both("VPH(ADD|SUB)[WD]Y*r?", 2, "shuffle:4", 3),
        *_both(r"VF\w+213[SP][SD]Y*?", 4, "float"),
        *_both(r"VCVT(SI|TS[SD]2SI)\w*r? VUCOMIS[SD]r?", 4, "transfer", 2),
        Timing("VCVTT*PD2(PS|DQ)Yrr", 6, "crossing", 2),
        *_both(
            r"V(ADD|SUB|MUL)[SP][SD]Y*r? VCVT\w+r? VROUND\w+?i VP(MUL|MADD|SAD)\w+r?", 3, "float"
        ),
        *_both(r"VPMOV[SZ]X..Yr? VPERM[DQ]Yr*?i* VEXTRACTI128r?i", 4, "crossing", 1.5),
        *_both("VPERM2I128r?i VINSERTI128r?i", 3, "crossing"),
        *_both("VPINSR.r?i VPEXTR.r?i VPTESTY*r?", 2, "transfer", 2),
        Timing(r"VMOV(DI2|64to|PDI2|PQIto|SS2|SDto)\w+rr VP*MOVMSK\w+", 2, "transfer"),
        *_both(r"VP(SHUF|UNPCK|ALIGN|ACK|MOV|BROADCAST)\w+?i* V(SHUF|INSERT)PS\w+?i", 1, "shuffle"),
        Timing(r"V\w+m[ir]*", 1 + _VECTOR_LOAD, "load", 1 + _FOLDED),
        Timing(r"[A-Z]+\d+r*m[ri]*\d*", 1 + _LOAD, "load", 1 + _FOLDED),
        *support.timings(division=17),
    ),
    load_latency=_LOAD,
    misprediction=14,
)
