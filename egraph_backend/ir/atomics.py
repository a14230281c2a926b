"""Atomic read-modify-write operations. Each yields the old value and also changes memory."""

from collections.abc import Callable, Iterator

from .core import ADD, AND, OR, SELECT, SUB, XOR
from .floats import FADD, FMAXIMUM, FMAXNUM, FMINIMUM, FMINNUM, FSUB
from .integers import SMAX, SMIN, UMAX, UMIN, USUBSAT
from .memory import LOAD, SAMPLE_STATES, STORE
from .operation import Signature, operation
from .term import Term
from .types import Type, integer

UPDATES: dict[str, Callable[[Term, Term], Term]] = {
    "xchg": lambda old, a: a,
    "add": ADD,
    "sub": SUB,
    "and": AND,
    "or": OR,
    "xor": XOR,
    "nand": lambda old, a: ~(old & a),
    "min": SMIN,
    "max": SMAX,
    "umin": UMIN,
    "umax": UMAX,
    "uinc_wrap": lambda old, a: SELECT(old.uge(a), 0, old + 1),
    "udec_wrap": lambda old, a: SELECT(old.eq(0) | old.ugt(a), a, old - 1),
    "usub_cond": lambda old, a: SELECT(old.uge(a), old - a, old),
    "usub_sat": USUBSAT,
    "fadd": FADD,
    "fsub": FSUB,
    "fmin": FMINNUM,
    "fmax": FMAXNUM,
    "fminimum": FMINIMUM,
    "fmaximum": FMAXIMUM,
}
"""The new value from the old one and the operand, by the name that `atomicrmw` uses."""


def _updates(t: Type) -> Iterator[Signature]:
    kinds = [kind for kind in UPDATES if kind.startswith("f") == t.element.is_float]
    return (((m, integer(m.width), t), (kind,)) for m in SAMPLE_STATES for kind in kinds)


@operation(
    signatures=_updates,
    writes=lambda m, p, a, kind: STORE(m, p, UPDATES[kind](LOAD(m, p, a.type), a)),
)
def ATOMIC_RMW(state: Term, address: Term, a: Term, kind: str) -> Term:
    return LOAD(state, address, a.type)


def _swapped(state: Term, address: Term, expected: Term, new: Term) -> Term:
    old = LOAD(state, address, new.type)
    return STORE(state, address, SELECT(old.eq(expected), new, old))


@operation(
    signatures=lambda t: [((m, integer(m.width), t, t), ()) for m in SAMPLE_STATES if t.is_int],
    writes=_swapped,
)
def ATOMIC_CMP_SWAP(state: Term, address: Term, expected: Term, new: Term) -> Term:
    return LOAD(state, address, new.type)
