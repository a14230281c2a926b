"""A 64-bit division takes five times as long as a 32-bit one, and most operands fit a word."""

from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.analysis.facts import facts_of
from egraph_backend.ir.builder import Builder, rebuilt
from egraph_backend.ir.integers import SDIV, SREM, UDIV, UREM
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32, i64
from egraph_backend.passes import Pass

_ON_WORDS = {UDIV: UDIV, SDIV: UDIV, UREM: UREM, SREM: UREM}
_PARTNER = {UDIV: UREM, UREM: UDIV, SDIV: SREM, SREM: SDIV}


def _is_wide(statement: ir.Statement) -> bool:
    """Whether it is a 64-bit division that needs the test.

    Rules handle a constant divisor, and operands that are known to fit a word.
    """
    if not isinstance(statement, ir.Define) or statement.term.op.operation not in _ON_WORDS:
        return False
    term = statement.term
    if term.type is not i64 or term.args[1].value is not None:
        return False
    zeros, ones, signs = zip(*(known.unpack(facts_of(a), i64) for a in term.args), strict=True)
    fit = all(x >> 32 == i32.mask for x in zeros) or all(x >> 32 == i32.mask for x in signs)
    return not (fit or any(x >> 32 for x in ones))


def _bypassed(builder: Builder, operations: list[Operation], a: Term, d: Term) -> list[Term]:
    """Every lane divides the low words.

    The 64-bit division runs only if some lane has a high word.
    """
    a, d = builder.freeze(a), builder.freeze(d)
    is_long = builder.define((a.hi | d.hi).ne(0))
    # The divisor of the 32-bit path must not be 0, which a 64-bit divisor's low word may be.
    divisor = builder.define(d.lo | is_long.zext(i32))
    short = [builder.define(_ON_WORDS[each](a.lo, divisor).zext(i64)) for each in operations]
    return builder.if_then(is_long, lambda: [builder.define(x(a, d)) for x in operations], short)


def _run(function: ir.Function) -> ir.Function:
    groups: dict[int, list[Operation]] = {}
    """By a division's position: its operation, then its partner (quotient or remainder) if the
    block also computes that."""
    for block in function.blocks:
        wide = {s.position: ir.results_of(s)[0] for s in block.body if _is_wide(s)}
        every = {(term.op.operation, term.args) for term in wide.values()}
        for position, term in wide.items():
            own = term.op.operation
            groups[position] = [own, *[_PARTNER[own]] * ((_PARTNER[own], term.args) in every)]
    if not groups or function.attributes.keys() & {"optsize", "minsize"}:
        return function
    done: dict[tuple[Operation, tuple[Term, ...]], Term] = {}

    def expand(builder: Builder, each: ir.Statement) -> list[Term] | None:
        if isinstance(each, ir.Terminator):
            done.clear()
        if not isinstance(each, ir.Define) or each.position not in groups:
            return None
        if (key := (each.term.op.operation, each.term.args))[0] is not groups[each.position][0]:
            return None
        if key not in done:
            results = _bypassed(builder, groups[each.position], *key[1])
            done.update(
                {(x, key[1]): r for x, r in zip(groups[each.position], results, strict=True)}
            )
        return [done[key]]

    return rebuilt(function, expand)


SHORT_DIVISIONS = Pass("short-divisions", _run)
