"""RISC-V's IR."""

from egraph_backend.frontend.dialect import Dialect
from egraph_backend.ir.floats import FMINNUM

from .dumps import DUMPS
from .vocabulary import VOCABULARY

DIALECT = Dialect(
    triple="riscv64-unknown-linux-gnu",
    vocabulary=VOCABULARY,
    dumps=DUMPS,
    layout="e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
    intrinsics={"canonicalize": lambda t, a: FMINNUM(a, a)},
    is_hosted=True,
)
