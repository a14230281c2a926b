"""Loads and stores."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.function import State
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.machine import EFFECT, Immediate, Instruction, Operand
from egraph_backend.machine.tables import is_plain_and_aligned

from ..features import Chip
from ..types import CONSTANT, FLAT, GLOBAL, LOCAL, PACKED, PRIVATE, words
from .addresses import addressed
from .operands import V32, scalar_bank, scalar_register, vector, vector_bank

_NARROW_LOADS: tuple[tuple[str, str, Type, Callable[[Term, int], Term]], ...] = (
    # The name in most kinds of memory, that in LDS, the type and the extension.
    ("UBYTE", "U8", i8, Term.zext),
    ("SBYTE", "I8", i8, Term.sext),
    ("USHORT", "U16", i16, Term.zext),
    ("SSHORT", "I16", i16, Term.sext),
)
_NARROW_STORES = {i8: "BYTE", i16: "SHORT"}


def _dwords(count: int) -> str:
    return "DWORD" + (f"X{count}" if count > 1 else "")


def _load(t: Type, extend: Callable[[Term, int], Term] | None, m: Term, p: Term) -> Term:
    return extend(LOAD(m, p, t), 32) if extend else LOAD(m, p, t)


def _load_half(lane: int, m: Term, p: Term, old: Term) -> Term:
    return BUILD_VECTOR(
        *(LOAD(m, p, old.type.element) if i == lane else old.lane(i) for i in (0, 1))
    )


def _store_high(t: Type, m: Term, p: Term, a: Term) -> Term:
    return STORE(m, p, a.field(16, t.width))


def _is_fast_in_lds(size: int, mem_flags: State) -> bool:
    """Whether one wide LDS access is best.

    With word alignment, separate words are better, since llc pairs them. With less, every form is
    slow.
    """
    return not 4 <= (mem_flags.align or size) < size


def _accesses(chip: Chip, space: Type) -> Iterator[Instruction]:
    is_lds = space is LOCAL
    load, store = ("READ", "WRITE") if is_lds else ("LOAD", "STORE")
    form = partial(addressed, chip, space, ending="_gfx9" if is_lds else "")
    for name, in_lds, t, extend in _NARROW_LOADS:
        yield from form(f"{load}_{in_lds if is_lds else name}", partial(_load, t, extend), [], V32)
    for t, name in _NARROW_STORES.items() if space is not CONSTANT else ():
        name = f"{store}_B{t.width}" if is_lds else f"{store}_{name}"
        yield from form(name, STORE, [vector(t)], EFFECT)
        yield from form(f"{name}_D16_HI", partial(_store_high, t), [vector(i32)], EFFECT, ending="")
    for t, lane in product(PACKED, range(2)):
        name = f"{load}_{'U16' if is_lds else 'SHORT'}_D16{'_HI' * lane}"
        yield from form(name, partial(_load_half, lane), [vector(t)], V32, ending="", merges=True)
    # In the stack's buffer, the words of one lane are not adjacent.
    for count in (1,) if space is PRIVATE and not chip.has_flat_scratch else (1, 2, 3, 4):
        t, name = words(count), f"B{32 * count}" if is_lds else _dwords(count)
        accepts = partial(_is_fast_in_lds, t.bytes) if is_lds and count > 1 else None
        yield from form(
            f"{load}_{name}", partial(_load, t, None), [], vector_bank(t), accepts=accepts
        )
        if space is not CONSTANT:
            yield from form(f"{store}_{name}", STORE, [vector(t)], EFFECT, accepts=accepts)


def _is_on_words(mem_flags: State) -> bool:
    return mem_flags.is_plain and (mem_flags.align or 4) >= 4


def _scalar_loads(chip: Chip) -> Iterator[Instruction]:
    """Scalar loads use a cache that stores do not update, and ignore the low two bits of base and
    offset."""
    state, base = Operand(CONSTANT), scalar_register(i64)
    offset = Operand(i64, Immediate("words", lambda value, _: value < 1 << 20 and not value & 3))
    for count in (1, 2, 4, 8, 16):
        t, name = words(count), f"S_LOAD_{_dwords(count)}_IMM"
        # On GFX9 a load that crosses a page may run again, so it must not overwrite its base.
        may_repeat = count > 1 and not chip.is_rdna
        endings = (
            {"": is_plain_and_aligned, "_ec": _is_on_words} if may_repeat else {"": _is_on_words}
        )
        for ending, accepts in endings.items():
            form = partial(Instruction, results=scalar_bank(t), accepts=accepts, size=8, latency=20)
            at = partial(_load, t, None)
            yield form(name + ending, at, [state, base], syntax="{1}, 0, 0")
            after = partial(lambda at, m, p, c: at(m, p + c), at)
            yield form(name + ending, after, [state, base, offset], syntax="{1}, {2}, 0")


def instructions(chip: Chip) -> Iterator[Instruction]:
    yield from _scalar_loads(chip)
    for space in (FLAT, GLOBAL, CONSTANT, LOCAL, PRIVATE):
        yield from _accesses(chip, space)
