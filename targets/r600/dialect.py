"""Address spaces, and the intrinsics that are plain values."""

from dataclasses import replace

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.dialect import Dialect, Intrinsic
from egraph_backend.frontend.dumps.table import alike
from egraph_backend.frontend.llvm.intrinsics import plain
from egraph_backend.ir.function import State
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term, const, leaf
from egraph_backend.ir.types import i32, memory
from egraph_backend.ir.vectors import lanes

from ..amd.dumps import SHARED
from ..amd.nodes import RSQ, RSQ_CLAMPED
from ..amd.vocabulary import VOCABULARY
from .nodes import DOT4, FFBH_U32, FFBL_B32, FMAX_LEGACY, FMIN_LEGACY

GLOBAL, LOCAL, CONSTANT, PRIVATE, ARGUMENTS = (memory(32, space) for space in (1, 3, 4, 5, 7))
BUFFERS = tuple(memory(32, space) for space in range(8, 24))
EXPORTS, TEXTURES = memory(32, 100), memory(32, 101)
"""Address spaces that the IR lacks: one for what a shader exports, and one for its textures."""

_GRID = [f"{what}.{axis}" for what in ("ngroups", "global.size", "local.size") for axis in "xyz"]
FIRST_ARGUMENT = 4 * len(_GRID)
"""A kernel's own arguments follow the words that describe the grid."""

_DUMPED = {node.name: alike(node) for node in (FFBH_U32, FFBL_B32, FMIN_LEGACY, FMAX_LEGACY, DOT4)}


def _grid_word(index: int) -> Intrinsic:
    return lambda t: LOAD(leaf(State(0, invariant=True), ARGUMENTS), const(4 * index, i32), t)


def _cast_address(pointer: Term, source: int, space: int) -> Term:
    """Only null can be cast. In LDS and on the stack, 0 is an address and -1 stands for null."""
    if pointer.value != 0 or source:
        raise Unsupported(f"addrspacecast from address space {source} to {space}")
    return const(-1 if space in (LOCAL.space, PRIVATE.space) else 0, i32)


DIALECT = Dialect(
    triple="r600--",
    vocabulary=VOCABULARY,
    cast_address=_cast_address,
    dumps=replace(SHARED, values={**SHARED.values, **_DUMPED}, true_is_all_ones=True),
    layout="e-m:e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512"
    "-v1024:1024-v2048:2048-n32:64-S32-A5-G1",
    intrinsics={
        **{f"r600.read.{name}": _grid_word(i) for i, name in enumerate(_GRID)},
        "r600.recipsqrt.ieee": plain(RSQ),
        "r600.recipsqrt.clamped": plain(RSQ_CLAMPED),
        "r600.dot4": lambda _, a, b: DOT4(*lanes(a), *lanes(b)),
    },
    constant_spaces=frozenset(state.space for state in (CONSTANT, ARGUMENTS, *BUFFERS)),
)
