"""Terms and rules spelled much as their authors write them."""

from collections.abc import Mapping

from ..ir import core
from ..ir.ieee import to_float
from ..ir.term import Term, show, takes_masks
from ..rewrite import Refine, Rewrite

INFIX = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
INFIX |= {"shl": "<<", "srl": ">>"}
_RELATIONS = {"eq": "==", "ne": "!=", "ult": "<u", "ule": "<=u", "slt": "<s", "sle": "<=s"}
CASTS = {"truncate": "trunc", "zero_extend": "zext", "sign_extend": "sext", "any_extend": "anyext"}


def inverted(term: Term) -> Term | None:
    is_not = term.op.operation is core.XOR and term.args[1].value == term.type.mask
    return term.args[0] if is_not else None


def fact_test(term: Term) -> tuple[Term, str, Term | int] | None:
    """Recognize a guard such as `a.is_zero_in(m)`. Gives `a`, the method's name and `m`."""
    if term.op.operation is not core.SETCC:
        return None
    a, b = term.args
    fact = inverted(a)
    if term.op.attrs == ("ult",) and fact is not None and fact.op.operation is core.KNOWN_ZEROS:
        return fact.args[0], "is_below", b
    if term.op.attrs != ("eq",) or b.value != 0 or a.op.operation is not core.AND:
        return None
    fact, mask = inverted(a.args[0]), a.args[1]
    if fact is None or fact.op.operation not in (core.KNOWN_ZEROS, core.KNOWN_SIGNS):
        return None
    is_signed, low = fact.op.operation is core.KNOWN_SIGNS, ~(mask.value or 0) & mask.type.mask
    if mask.value and not low & low + 1:
        method = "fits_signed" if is_signed else "fits_unsigned"
        return fact.args[0], method, low.bit_length() + is_signed
    return None if is_signed else (fact.args[0], "is_zero_in", mask)


def _is_mask(term: Term) -> bool:
    """Whether a constant operand looks like a mask: a run of ones, then two or more zeros."""
    low = ~(term.value or 0) & term.type.mask
    return low > 1 and not low & low + 1


def formula(term: Term, names: Mapping[Term, str] | None = None, depth: int = 8) -> str:
    """A term as Python. A term in `names` is shown by its name, and one below `depth` is elided."""

    def text(t: Term, depth: int, *, nested: bool = False, is_mask: bool = False) -> str:
        if names and t in names:
            return names[t]
        if not t.args:
            is_float = t.value is not None and t.type.is_float
            return repr(to_float(t.data, t.type)) if is_float else show(t, is_mask=is_mask)
        if not depth:
            return "(...)" if nested else "..."

        def inner(a: Term) -> str:
            return text(a, depth - 1, nested=True, is_mask=takes_masks(t.op))

        name, first = t.op.operation.name, t.args[0]
        if test := fact_test(t):
            subject, method, given = test
            argument = given if isinstance(given, int) else text(given, depth - 1, is_mask=True)
            return f"{inner(subject)}.{method}({argument})"
        if inverted(t) is not None:
            return f"~{inner(first)}"
        if t.op.operation in core.FACTS[:3]:
            return f"{inner(first)}.{name.removeprefix('known_')}"
        if name in CASTS:
            cast = inner(first)
            cast = f"({cast})" if cast[0] == "~" else cast
            return f"{cast}.{CASTS[name]}({t.width})"
        if sign := _RELATIONS[t.op.attrs[0]] if name == "setcc" else INFIX.get(name):
            joined = f"{inner(first)} {sign} {inner(t.args[1])}"
            return f"({joined})" if nested else joined
        operands = [text(a, depth - 1, is_mask=_is_mask(a)) for a in t.args]
        attributes = [getattr(a, "__name__", str(a)) for a in t.op.attrs]
        return f"{name.upper()}({', '.join(operands + attributes)})"

    return text(term, depth)


def arrow(rewrite: Rewrite) -> str:
    return "~>" if isinstance(rewrite, Refine) else "=>"


def rewrite_text(rewrite: Rewrite, names: Mapping[Term, str] | None = None) -> str:
    return f"{formula(rewrite.lhs, names)} {arrow(rewrite)} {formula(rewrite.rhs, names)}"


def bit_ranges(mask: int) -> str:
    """Such as `bits 3, 24-31`."""
    runs = []
    while mask:
        low = (mask & -mask).bit_length() - 1
        high = ((rest := mask + (1 << low)) & -rest).bit_length() - 2
        runs.append(f"{low}-{high}" if high > low else str(low))
        mask &= rest
    return f"bit{'s' if len(runs) > 1 or '-' in runs[0] else ''} {', '.join(runs)}"
