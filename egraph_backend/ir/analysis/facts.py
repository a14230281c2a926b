"""What is known of the bits of each value of a function, through its phis too.

A phi starts with the facts of its first input, and loses those that another input lacks, until
nothing changes. That finds what holds on every turn of a loop, such as an even counter.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from heapq import heappop, heappush

from ..function import Function, Slot, Symbol, operands_of
from ..term import Term, postorder
from ..types import Type
from . import known

_DEPTH = 8
_MOST_CHANGES = 2
"""After so many changes a phi keeps only its low bits.

Otherwise a counter would take one iteration of the analysis for each high bit that it loses.
"""


def of_leaf(term: Term) -> int:
    match term.data:
        case int(value):
            return known.of_constant(value, term.type)
        case Symbol(align=align, is_function=False) | Slot(align=align):
            return known.pack(align - 1 & term.type.mask, 0, 0, term.type)
    return 0


def facts_of(root: Term, unknown: Collection[Term] = ()) -> int:
    """The facts that follow from the last few operations that compute a value."""
    layers = [[root]]
    for _ in range(_DEPTH):
        layers.append(list(dict.fromkeys(a for term in layers[-1] for a in term.args)))
    facts = {term: of_leaf(term) for term in layers.pop()}
    for term in (term for layer in reversed(layers) for term in layer):
        is_computed = term.args and term not in unknown
        facts[term] = (_computed(facts, term) or 0) if is_computed else of_leaf(term)
    return facts[root]


def phi_facts(function: Function, unknown: Collection[Term] = ()) -> dict[Term, int]:
    """The facts of each integer phi, in the packed form of `known`.

    Nothing is assumed of the terms in `unknown`.
    """
    phis = {p.result: p for block in function.blocks for p in block.phis if p.result.type.is_int}
    if not phis:
        return {}
    order = postorder(t for phi in phis.values() for t in (phi.result, *operands_of(phi)))
    users: dict[Term, list[int]] = defaultdict(list)
    for i, term in enumerate(order):
        for operand in phis[term].incoming.values() if term in phis else term.args:
            users[operand].append(i)
    facts = {t: of_leaf(t) for t in order if not t.args and t not in phis} | _arguments(function)
    pending = [i for i, term in enumerate(order) if term not in facts]
    waiting, changes = set(pending), dict.fromkeys(phis, 0)
    while pending:
        waiting.remove(i := heappop(pending))
        term = order[i]
        if term in phis:
            new = _met(facts, term, list(phis[term].incoming.values()), changes[term], unknown)
        else:
            new = 0 if term in unknown else _computed(facts, term)
        if new is not None and new != facts.get(term):
            facts[term] = new
            changes[term] = changes.get(term, 0) + 1
            for user in set(users[term]) - waiting:
                waiting.add(user)
                heappush(pending, user)
    return {result: facts.get(result, 0) for result in phis}


def _arguments(function: Function) -> dict[Term, int]:
    pairs = zip(function.arguments, function.signature.parameters, strict=True)
    return {
        terms[0]: known.of_range(*parameter.range, terms[0].type)
        for terms, parameter in pairs
        if parameter.range and terms[0].type.is_int
    }


def _computed(facts: Mapping[Term, int], term: Term) -> int | None:
    if not term.type.is_int or term.args[0].type.is_memory:
        return 0
    if any(operand not in facts for operand in term.args):
        return None
    return known.sound(term.op, tuple([facts[operand] for operand in term.args]))


def _met(
    facts: Mapping[Term, int],
    phi: Term,
    incoming: list[Term],
    changes: int,
    unknown: Collection[Term],
) -> int | None:
    reached = [facts[term] for term in (phi, *incoming) if term in facts]
    if not reached:
        return None
    common = reached[0]
    for each in reached:
        common &= each
    is_restless = changes >= _MOST_CHANGES + len(incoming) and common != facts[phi]
    if not is_restless:
        return common
    # Keep what holds of the inputs whatever the phis are, such as the zeros of an extension.
    lasting = common
    for term in (term for term in incoming if term.args):
        lasting &= facts_of(term, unknown)
    return _low_bits(common, phi.type) | lasting


def _low_bits(facts: int, t: Type) -> int:
    zeros, ones, _ = known.unpack(facts, t)
    low = (zeros | ones) & ~((zeros | ones) + 1)
    return known.pack(zeros & low, ones & low, 0, t)
