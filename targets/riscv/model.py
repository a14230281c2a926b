"""The machine models of the two CPUs, with the figures of LLVM's scheduling models."""

from egraph_backend.machine import MachineModel, Timing, support

_FUSED = "FN?M(ADD|SUB)"

_P450 = MachineModel(
    width=3,
    units=dict.fromkeys(("load", "store", "product", "float", "divider", "float-divider"), 1),
    timings=(
        Timing("(DIV|REM)U?W", 20, "divider:19"),
        Timing("(DIV|REM)U?", 35, "divider:34"),
        Timing("FSQRT_S", 18, "float-divider:17"),
        Timing("FDIV_S", 19, "float-divider:18"),
        Timing("F(DIV|SQRT)_D", 33, "float-divider:32"),
        Timing("MUL(W|HU?)? CPOPW? FCVT_[SD]_[WL]U? FMV_[HWD]_X", 2, "product"),
        Timing("L[BHWD]U? PseudoLGA", 4, "load"),
        Timing("FL[HWD] CONSTANT", 5, "load"),
        Timing("F?S[BHWD]", 1, "store"),
        Timing(r"AMO\w+ PseudoCmpXchg\d+", 3, "load:10"),
        Timing(f"F(ADD|SUB|MUL)_[SD] {_FUSED}_[SD]", 4, "float"),
        Timing(r"F\w+", 2, "float"),
        Timing("PseudoCCMOVGPRNoX0", 2),
        Timing(r"Select_\w+", 2, branches=True),
        *support.timings(division=35),
    ),
    load_latency=4,
    misprediction=9,
    exposed=1 / 32,
)
_U54 = MachineModel(
    width=1,
    units={"divider": 1, "float-divider": 1, "memory": 1},
    timings=(
        Timing("(DIV|REM)U?W", 34, "divider:34"),
        Timing("(DIV|REM)U?", 33, "divider:33"),
        Timing("FSQRT_D", 25, "float-divider:25"),
        Timing("F(DIV|SQRT)_[SD]", 20, "float-divider:20"),
        Timing("L[BH]U? CONSTANT PseudoLGA", 3),
        Timing("F?L[WD]U?", 2),
        Timing("F?S[BHWD]", 1),
        Timing(r"AMO\w+ PseudoCmpXchg\d+", 2, "memory:10"),
        Timing("LOAD_IN_PARTS", 6),
        Timing(r"F(EQ|LT|LE|CVT|MV)_\w+", 2),
        Timing(f"FMUL_S {_FUSED}_S", 5),
        Timing(f"FMUL_D {_FUSED}_D", 7),
        Timing(r"MUL(W|HU?)? F\w+_S", 4),
        Timing(r"F\w+_D", 6),
        Timing(r"Select_\w+", 2, branches=True),
        *support.timings(division=33),
    ),
    load_latency=2,
    misprediction=3,
    exposed=1 / 4,  # It runs in order, so only llc's scheduler can hide a latency.
)

MODELS = {"sifive-p450": _P450, "sifive-u54": _U54}
