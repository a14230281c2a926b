"""Applying the rules whose guards are promises of the IR. See `ir.promises`."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import count

from ...ir.analysis import known
from ...ir.core import FACTS
from ...ir.evaluate import evaluate
from ...ir.function import Define, Function
from ...ir.promises import FLAGS, is_promise
from ...ir.term import Term, Variable, const_bits, postorder, substitute
from ..rule import Instance
from .catalog import Catalog

Binding = dict[Term, Term]


def promising(catalog: Catalog, function: Function) -> set[Term]:
    """The terms of a function at or under which a rule finds a flag that it needs."""
    defines = [statement for statement in function.statements if isinstance(statement, Define)]
    flags = {define.term: own for define in defines if (own := define.flags & FLAGS)}
    found = set()
    for term in (define.term for define in defines if flags and define.term.args):
        for encoded in (each for each in catalog.about(term.op) if each.promises):
            for guard in encoded.promises:
                near = _within(term, _depth(guard.args[1], encoded.instance.rewrite.lhs))
                alike = (t for t in near if t.op is guard.args[1].op)
                if any(guard.op.attrs[0] in flags.get(t, ()) for t in alike):
                    found.add(term)
    return found


def _within(root: Term, depth: int) -> set[Term]:
    return {root}.union(*(_within(a, depth - 1) for a in root.args if depth))


@lru_cache(4096)
def _depth(part: Term, root: Term) -> int:
    return next(depth for depth in count() if part in _within(root, depth))


def replacements(
    catalog: Catalog,
    term: Term,
    flags: Mapping[Term, frozenset[str]],
    facts: Callable[[Term], int],
) -> Iterator[tuple[Term, Instance]]:
    """What each such rule that matches makes of a term. The required ones come last."""
    found = (each for each in catalog.about(term.op) if each.promises)
    for encoded in sorted(found, key=lambda each: each.instance.rule.required):
        instance, rewrite = encoded.instance, encoded.instance.rewrite
        for binding in _matches(rewrite.lhs, term, {}):
            is_met = all(_holds(guard, binding, flags, facts) for guard in rewrite.when)
            if is_met and catalog.admits(encoded):
                yield _filled(rewrite.rhs, binding, facts), instance
                break


def _matches(pattern: Term, term: Term, binding: Binding) -> Iterator[Binding]:
    if pattern in binding or pattern.value is not None:
        given = binding.get(pattern, pattern)
        if given is term or term.value is not None and given.value == term.value:
            yield binding
    elif isinstance(pattern.data, Variable):
        if term.value is not None or not pattern.data.constant:
            yield {**binding, pattern: term}
    elif pattern.op is term.op:
        swapped = [(term.args[1], term.args[0], *term.args[2:])] if term.op.commutes else []
        for operands in (term.args, *swapped):
            found = [{**binding, pattern: term}]
            for inner, operand in zip(pattern.args, operands, strict=True):
                found = [more for each in found for more in _matches(inner, operand, each)]
            yield from found


def _holds(
    guard: Term,
    binding: Binding,
    flags: Mapping[Term, frozenset[str]],
    facts: Callable[[Term], int],
) -> bool:
    if is_promise(guard):
        return guard.op.attrs[0] in flags.get(binding[guard.args[1]], ())
    return bool(evaluate(_filled(guard, binding, facts)))


def _filled(term: Term, binding: Binding, facts: Callable[[Term], int]) -> Term:
    given = dict(binding)
    for asked in postorder([term], stop=binding):
        if asked.op.operation in FACTS:
            masks = known.unpack(facts(binding[asked.args[0]]), asked.type)
            given[asked] = const_bits(masks[FACTS.index(asked.op.operation)], asked.type)
    return substitute(term, given)
