"""The known-bits and sign-bits analysis, on packed facts.

All that is known of a value is one integer: the masks of zeros, ones and sign copies, side by side.
Knowing more only sets bits, so two facts about one value merge by OR. Of a vector of integers no
sign copies are known, and of floats only a constant value.
Facts hold in any context: none comes from a branch or a flag.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

from ..core import BITCAST, BUILD_VECTOR, KNOWN_MISALIGNED, KNOWN_PLAIN
from ..evaluate import compile_terms, evaluator
from ..function import State
from ..operation import Operator
from ..term import Term, postorder, var
from ..types import Type
from ..vectors import CONCAT_VECTORS, EXTRACT_SUBVECTOR, SPLAT_VECTOR, VECTOR_SHUFFLE
from .transfer import TRANSFERS, Bits, tighten

_LONGEST_MEANING = 48
"""Meanings with more terms are not worth analysing."""
_MOVES = (BITCAST, BUILD_VECTOR, SPLAT_VECTOR, CONCAT_VECTORS, EXTRACT_SUBVECTOR, VECTOR_SHUFFLE)


def pack(zeros: int, ones: int, signs: int, t: Type) -> int:
    """Pack the three masks. The sign bit is left out of the third, so that 0 means no facts."""
    return zeros | (ones | (signs & ~t.sign_bit) << t.bits) << t.bits


def unpack(known: int, t: Type) -> tuple[int, int, int]:
    bits, mask = t.bits, t.mask
    return known & mask, known >> bits & mask, known >> 2 * bits | t.sign_bit * t.is_int


def of_constant(value: int, t: Type) -> int:
    signs = 0
    if t.is_int:
        signed = t.signed(value)
        signs = -1 << (~signed if signed < 0 else signed).bit_length() & t.mask
    return pack(~value & t.mask, value, signs, t)


def of_range(low: int, high: int, t: Type) -> int:
    """What holds for all values from `low` to `high`, which are signed or unsigned alike."""
    common = of_constant(low & t.mask, t) & of_constant(high & t.mask, t)
    zeros, ones, signs = unpack(common, t)
    prefix = -1 << ((low ^ high) & t.mask).bit_length()
    crosses_sign = low < t.sign_bit <= high
    return pack(zeros & prefix, ones & prefix, 0 if crosses_sign else signs, t)


def of_state(mem_flags: State) -> int:
    """The facts of a memory state, which are the flags of its accesses."""
    return mem_flags.is_plain | (not mem_flags.ordering) << 1 | (mem_flags.align or 0) << 2


def state_fact(op: Operator, known: int) -> int:
    if op.operation is KNOWN_MISALIGNED:
        return int(0 < known >> 2 < op.attrs[0])
    return known >> (op.operation is not KNOWN_PLAIN) & 1


def constant(known: int, t: Type) -> int | None:
    """The value, if every bit is known."""
    if t.is_memory:
        return None
    zeros, ones, _ = unpack(known, t)
    return ones if zeros ^ ones == t.mask else None


def is_contradictory(known: int, t: Type) -> bool:
    return not t.is_memory and bool(known & known >> t.bits & t.mask)


def symbolic_bits(name: str, t: Type) -> Bits:
    return Bits(*(var(f"{name}_{part}", t) for part in Bits._fields))


def has_lane_facts(op: Operator) -> bool:
    """Whether it takes or gives a vector of integers, whose bits the analysis follows."""
    types = (op.type, *op.operands)
    is_integral = all(t.element.is_int and t.width >= 8 for t in types)
    return is_integral and any(t.lanes for t in types) and bool(op.lanes or op.operation in _MOVES)


def _lane_by_lane(op: Operator, facts: Sequence[int]) -> int:
    masks = [(*unpack(k, t)[:2], t.element) for k, t in zip(facts, op.operands, strict=True)]
    zeros = ones = 0
    for i in range(op.lanes):
        own = (
            pack(z >> i * t.width & t.mask, o >> i * t.width & t.mask, 0, t) for z, o, t in masks
        )
        found = unpack(sound(op.scalar, tuple(own)), op.scalar.type)
        zeros, ones = zeros | found[0] << i * op.type.width, ones | found[1] << i * op.type.width
    return pack(zeros, ones, 0, op.type)


def _moved(op: Operator, facts: Sequence[int]) -> int:
    """Facts through an operation that only moves bits. Unspecified lanes get none."""
    masks = [unpack(k, t) for k, t in zip(facts, op.operands, strict=True)]
    closed = op.type.mask
    for i, pick in enumerate(op.attrs[0] if op.operation is VECTOR_SHUFFLE else ()):
        closed ^= (pick < 0) * op.type.element.mask << i * op.type.width
    zeros, ones = (evaluator(op)(*(mask[side] for mask in masks)) & closed for side in (0, 1))
    return pack(zeros, ones, 0, op.type)


@cache
def _analysis(op: Operator) -> Callable[[Sequence[int]], int] | None:
    if has_lane_facts(op):
        return partial(_lane_by_lane if op.lanes else _moved, op)
    if not op.type.is_int:
        return None
    if op.operation in TRANSFERS and all(t.is_int for t in op.operands):
        operands = [symbolic_bits(f"x{i}", t) for i, t in enumerate(op.operands)]
        result = tighten(TRANSFERS[op.operation](op, *operands))
        run = compile_terms([mask for bits in operands for mask in bits], result)

        def direct(facts: Sequence[int]) -> int:
            masks = [m for k, t in zip(facts, op.operands, strict=True) for m in unpack(k, t)]
            zeros, ones, signs = run(masks)
            return pack(zeros, ones, signs, op.type)

        return direct
    if not all(t.is_int for t in op.operands) or op.meaning is None:
        return None
    meaning, order = op.meaning, postorder([op.meaning], stop=op.parameters)

    def through_meaning(facts: Sequence[int]) -> int:
        found = dict(zip(op.parameters, facts, strict=True))
        for term in order:
            found[term] = _of_term(term, found)
        return found[meaning]

    return through_meaning if len(order) <= _LONGEST_MEANING else None


def _of_term(term: Term, found: dict[Term, int]) -> int:
    if not term.args:
        return of_constant(term.data, term.type)
    return sound(term.op, tuple([found[a] for a in term.args]))


def _folded(op: Operator, facts: tuple[int, ...]) -> int | None:
    values = [constant(k, t) for k, t in zip(facts, op.operands, strict=True)]
    return None if None in values else of_constant(evaluator(op)(*values), op.type)


@lru_cache(maxsize=1 << 17)
def sound(op: Operator, facts: tuple[int, ...]) -> int:
    """What holds for every result that `op` may give."""
    if not op.is_open and (folded := _folded(op, facts)) is not None:
        return folded
    analysis = _analysis(op)
    known = analysis(facts) if analysis else 0
    value = constant(known, op.type)
    return known if value is None else of_constant(value, op.type)


@lru_cache(maxsize=1 << 17)
def transfer(op: Operator, facts: tuple[int, ...]) -> int:
    """The facts of a node's value.

    An operation on constants whose result is unspecified is fixed here to its default result.
    """
    if op.type.is_memory:
        return facts[0]
    folded = _folded(op, facts)
    return sound(op, facts) if folded is None else folded
