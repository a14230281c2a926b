"""The machine models of z13, z14 and z15, with the figures of LLVM's scheduling models.

Instructions are dispatched in groups of three. A *cracked* one has two micro-operations and must
begin a group, which leaves one slot of the group before empty on average. One with three takes a
group for itself.
"""

from egraph_backend.machine import MachineModel, Timing, support

_CRACKED, _ALONE = 3, 4
_FLOATS = (
    r"[WV]FN?(A|S|M|MA|MS|I)[SD]B (A|S|ME)EBR FI[ED]BRA [WV]L(DE|ED)B VC[DE]L?[GF]B VCL?[GF][DE]B"
)
_FROM_INTEGERS, _TO_INTEGERS = "C[ED]L?[FG]BR", "CL?[FG][ED]BR"
_LANES = "(B|H|HW|F|G)"

_Z15 = (
    # The divider is not pipelined, though LLVM's model has no unit for it.
    Timing("DSGF?R DLGR", 30, "divider:20", _ALONE),
    Timing("DLR", 20, "divider:14", _ALONE),
    Timing("DSGF? DLG?", 30, "divider:20", 2 * _ALONE),
    Timing("[WV]F(D|SQ)[SDX]B (D|SQ)[ED]BR?", 30, "float-divider:30"),
    Timing("(D|SQ)XBR", 30, "float-divider:30", _ALONE),
    # Products of integers.
    Timing("MG?HI", 4),
    Timing("MSR MSGFR MSG?FI", 5),
    Timing("MSRKC", 6),
    Timing("MSGR", 7),
    Timing("MSGRKC MHY? MGH", 8),
    Timing("MSY? MSGF", 9),
    Timing("MSC", 10),
    Timing("MSG", 11),
    Timing("MSGC", 12),
    Timing("MLGR MGRK", 8, slots=_ALONE),
    Timing("ML?G", 12, slots=_ALONE),
    # Other work on general registers.
    Timing("[ASC]GFR SELG?R LOCG?(R|HI) R[ONX]SBG", 2),
    Timing("L[CPN]GFR", 2, slots=_CRACKED),
    Timing("(ALC|SLB)G?R", 2, slots=_ALONE),
    Timing("POPCNT(Opt)? IPM LGDR LFER(_16)? VLGV[BHFG] VLVGP(_128)? VLGVG_128", 3),
    Timing("FLOGR", 5, slots=_ALONE),
    Timing("RLLG?", 6),
    # Loads, and what takes an operand from memory.
    Timing("L(Y|RL|G|GRL)? LLG?[CHF](RL)? LLGT LL?ZR[FG]+ LDY GOT_ENTRY", 4),
    Timing(r"VL(16|32|64|L)? VL(BR)?REP\w VLLE(BR)?Z\w+ VL[BE]R[HFGQ]", 4),
    Timing("LG?[BHF](Y|RL)? LRV[HG]? [AS]L?[YG]? [AS]LGF [NOX][YG]? IC(32)?Y? CONSTANT", 5),
    Timing("CL?(Y|RL|G|GRL)? CLG?[HF](RL)? CLIY? CL[HFG]HSI CG?HSI TMY? TC[ED]B", 5),
    Timing("[AS]G?HY? [AS]GF LOCG? AL?G?SI [NOX]IY? CG?[HF](Y|RL)? LEY VLE(BR)?[BHFG]", 6),
    Timing("LA[ANOX]G?", 6, "load:20"),
    Timing("CHHSI CLC", 6, slots=_CRACKED),
    Timing("[NOX]C", 7, slots=_CRACKED),
    Timing("(ALC|SLB)G?", 6, slots=_ALONE),
    Timing("CS[YG]?", 7, "load:20", _ALONE),
    Timing("LPQ", 8, slots=_ALONE),
    Timing("CDSG", 15, "load:20", 3 * _ALONE),
    Timing("MVC STPQ", 1, slots=_ALONE),
    Timing("VSTE[BH] VSTEBRH VST16", 1, slots=_CRACKED),
    # Floats.
    Timing(_FLOATS, 6),
    Timing("M[AS]EBR", 6, slots=_ALONE),
    Timing("[AS][ED]B MEEB MDB LDEB WF[AS]XB", 10),
    Timing("M[AS][ED]B [AS]XBR", 10, slots=_ALONE),
    Timing("WFC[SDX]B C[ED]BR LT[ED]BRCompare_Pseudo", 3),
    Timing("C[ED]B", 7),
    Timing(_FROM_INTEGERS, 7, slots=_CRACKED),
    Timing("CLFEBR CXBR", 9, slots=_ALONE),
    Timing(_TO_INTEGERS, 9, slots=_CRACKED),
    Timing("LX[ED]BR", 7, slots=_ALONE),
    Timing("L[ED]XBR", 9),
    Timing("CXL?[FG]BR", 11, slots=2 * _ALONE),
    Timing("CL?[FG]XBR", 12, slots=_CRACKED),
    Timing("MXBR", 15, slots=_ALONE),
    Timing("WFMXB", 20),
    Timing("WFMAXB MXBR_AXBR", 30),
    # Vectors.
    Timing(r"VST(16|32|64|(E?BR|ER?)[HFGQ])? VLVG[BHFG]", 1),
    Timing(r"V(ISTR|F[A-Z]*EZ?|STRCZ?)[BHF]S VSUM\w+ VTM", 4),
    Timing(f"VMA?(L|L?[HEO]){_LANES}", 4),
    Timing(r"V(ISTR|F(E|EN|A)EZ?|STRCZ?)[BHF] V(PK|C|FC)\w+S VFTCI[SD]B", 3),
    Timing(r"[VW]\w+ CPSDR\w+", 2),
    Timing(r"Select\w+ CondStore\w+", 2, branches=True),
    *support.timings(division=30),
)
_Z14 = (
    Timing("VFN?(A|S|M|MA|MS|I)SB", 8),
    Timing(_FLOATS, 7),
    Timing("M[AS]EBR", 7, slots=_ALONE),
    Timing("[AS][ED]B MEEB MDB LDEB", 11),
    Timing("M[AS][ED]B", 11, slots=_ALONE),
    Timing(_FROM_INTEGERS, 8, slots=_CRACKED),
    Timing("CLFEBR", 10, slots=_ALONE),
    Timing(_TO_INTEGERS, 10, slots=_CRACKED),
    Timing("LX[ED]BR", 8, slots=_ALONE),
    Timing("MXBR", 20, slots=_ALONE),
    *_Z15,
)
_Z13 = (
    Timing("L[PN]G?R", 2),
    Timing("L[PN]GFR", 3, slots=_CRACKED),
    Timing("VS(L|RL|RA)B", 3),
    Timing("VLGV[BHFG]", 4),
    Timing("MG?HI", 5),
    Timing("MSR MSGFR MSG?FI", 6),
    Timing("MSGR VF(A|S|M|MA|MS|I)DB VL(DE|ED)B VCDL?GB VCL?GDB", 8),
    Timing("MHY?", 9),
    Timing("MSY? MSGF", 10),
    Timing("MSG", 12),
    Timing("FLOGR", 7, slots=_ALONE),
    Timing("MLGR", 9, slots=_ALONE),
    Timing("MLG", 15, slots=_ALONE),
    *_Z14,
)

MODELS = {
    cpu: MachineModel(
        width=3,  # It dispatches two groups in a cycle, but has only two units of each kind.
        units={"divider": 1, "float-divider": 2, "load": 2},
        timings=timings,
        load_latency=4,
        misprediction=20,
        exposed=1 / 32,
    )
    for cpu, timings in {"z13": _Z13, "z14": _Z14, "z15": _Z15}.items()
}
