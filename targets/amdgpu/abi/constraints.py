"""The constraints of inline assembly: `v` and `s` for registers, and the letters for constants."""

import re
from typing import NoReturn

from egraph_backend.errors import Unsupported
from egraph_backend.ir.types import Type
from egraph_backend.machine.assembly import AssemblyTable, RegisterClass

from ..instructions.operands import scalar_bank, vector_bank
from ..types import words

_NUMBERS = {
    "v": {1: 18, 2: 42, 3: 76, 4: 106, 8: 282, 16: 596},
    "s": {1: 27, 2: 70, 3: 99, 4: 148, 8: 326, 16: 671},
}
"""LLVM's number for each register class, by its size in words."""
_NAMED = re.compile(r"([vs])(?:(\d+)|\[(\d+):(\d+)\])")
_SPECIAL = ("vcc", "vcc_lo", "vcc_hi", "scc", "m0", "exec", "exec_lo", "exec_hi")


def _register_class(letter: str, t: Type) -> RegisterClass | None:
    count = -(-t.bits // 32)
    if count not in _NUMBERS.get(letter, ()) or t.bits == 1:
        return None
    bank = (vector_bank if letter == "v" else scalar_bank)(t)
    name = "sreg_32" if (letter, count) == ("s", 1) else bank.name
    return RegisterClass(name, _NUMBERS[letter][count], words(count), bank)


def _in_mir(name: str) -> list[str]:
    if not (found := _NAMED.fullmatch(name)):
        return []
    first, last = int(found[2] or found[3]), int(found[2] or found[4])
    return [f"{found[1]}gpr{number}" for number in range(first, last + 1)]


def _register(name: str, t: Type) -> tuple[str, RegisterClass] | None:
    parts, kind = _in_mir(name), _register_class(name[0], t)
    return ("$" + "_".join(parts), kind) if kind and len(parts) == kind.type.bits // 32 else None


def _clobbered(name: str) -> str:
    if name not in _SPECIAL and not _in_mir(name):
        raise Unsupported(f"inline assembly that clobbers {name}")
    return "$" + ("_".join(_in_mir(name)) or name)


def _no_memory(*_: object) -> NoReturn:
    raise Unsupported("inline assembly with an operand in memory")


CONSTRAINTS = AssemblyTable(
    register_class=_register_class,
    register=_register,
    clobbered=_clobbered,
    constants={
        "I": lambda n: -16 <= n <= 64,
        "J": lambda n: -(1 << 15) <= n < 1 << 15,
        "B": lambda n: -(1 << 31) <= n < 1 << 31,
    },
    memory=frozenset(),
    address=_no_memory,
    flags={},
)
