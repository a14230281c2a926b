"""The most general form of a find that the prover accepts."""

import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial, reduce
from operator import or_

from ..errors import RuleError
from ..ir import promises
from ..ir.core import UNSPECIFIED
from ..ir.lint import LintWarning
from ..ir.operation import Operation, Operator
from ..ir.term import OPERATIONS, Term, postorder, substitute
from ..ir.types import i1, i8, i16, i32, i64, i128
from ..rewrite import Legality, Refine, Rewrite
from ..rewrite.egraph.encoded import check_loadable
from ..smt import solver
from ..smt.decide import EFFORT, Ladder
from ..verify.limit import OutOfTime, limited
from ..verify.prove import Outcome, judge
from .general import generalised, is_generic
from .source import Source
from .windows import Range

_TYPES = (i8, i16, i32, i64, i128)
_SECONDS, _EFFORT = 3, EFFORT // 20
"""For one proof. Selection and `egsel verify` try harder, so they will prove it too."""
_PLAIN: dict[Operation, tuple[tuple[str, ...], Operator]] = {}
"""What each result of `_flagged` was made from."""


def _outcome(rewrite: Rewrite) -> Outcome:
    with suppress(OutOfTime), limited(_SECONDS, "proving"):
        solver.restart()
        return judge(rewrite, Ladder(_EFFORT), 0)[1]
    return Outcome("unknown")


def _is_proved(rewrite: Rewrite) -> bool:
    return _outcome(rewrite).verdict == "proved"


@cache
def _flagged(flags: tuple[str, ...], op: Operator) -> Operation:
    """An operator under promises. It is open where one is broken, so tests pass over that input."""

    def meaning(*operands: Term) -> Term:
        whole = op(*operands)
        broken = reduce(or_, (~promises.condition(flag, whole) for flag in flags))
        return UNSPECIFIED(broken, whole)

    made = Operation(f"{' '.join(flags)} {op}", len(op.operands), meaning=meaning)
    del OPERATIONS[made.name]
    _PLAIN[made] = flags, op
    return made


def _marked(rewrite: Rewrite) -> Term:
    """The pattern with its promises inside, so that they follow as its constants change."""
    new, asked = dict[Term, Term](), list(filter(promises.is_promise, rewrite.when))
    for term in postorder([rewrite.lhs]):
        flags = tuple(guard.op.attrs[0] for guard in asked if guard.args[1] is term)
        operands = [new[a] for a in term.args]
        new[term] = _flagged(flags, term.op)(*operands) if flags else substitute(term, new)
    return new[rewrite.lhs]


def _unmarked(kind: type[Rewrite], rewrite: Rewrite) -> Rewrite:
    new, asked = dict[Term, Term](), list[Term]()
    for term in postorder([rewrite.lhs]):
        flags, op = _PLAIN.get(term.op.operation, ((), term.op))
        new[term] = Term(op, tuple(new[a] for a in term.args)) if term.args else term
        asked += [promises.promise(flag, new[term]) for flag in flags]
    return kind(new[rewrite.lhs], rewrite.rhs, [*asked, *rewrite.when])


def _counterexample(kind: type[Rewrite], rewrite: Rewrite) -> dict[str, int] | None:
    model = _outcome(_unmarked(kind, rewrite)).model
    return None if model is None else {str(v.data): value for v, value in model.items()}


class Prover:
    def __init__(
        self, legal: Legality, covered: Collection[Operator], has_time: Callable[[], bool]
    ) -> None:
        """A rule may build those of the target's nodes that are `covered` by an instruction."""
        self._legal, self._covered, self._has_time = legal, covered, has_time

    def rule(self, name: str, lhs: Term, rhs: Term, ranges: Mapping[Term, Range]) -> Source | None:
        """None if not even the equality as it stands is proved."""
        fits = [known.guard(v) for v, known in ranges.items()]
        varying = (t for t in postorder([lhs]) if t.args and t.args[-1].value is None)
        kinds = (Rewrite, Refine) if any(t.op.is_open for t in varying) else (Rewrite,)
        kind = next((kind for kind in kinds if _is_proved(kind(lhs, rhs, fits))), None)
        if kind is None:
            return None
        return self.generalise(Source(name, Rewrite(lhs, rhs, fits), kind.__name__), ranges)

    def generalise(
        self, exact: Source, ranges: Mapping[Term, Range], *, varies: bool = True
    ) -> Source | None:
        """Over the constants, if it `varies`, and over the widths."""
        refute = partial(_counterexample, Refine if exact.kind == "Refine" else Rewrite)
        found = generalised(_marked(exact.rewrite), exact.rewrite.rhs, ranges, refute)
        for rewrite in found if varies else ():
            if not self._has_time():
                break
            if self._holds(source := replace(exact, rewrite=_unmarked(Rewrite, rewrite))):
                return self._at_other_widths(source)
        return self._at_other_widths(exact) if self._holds(exact) else None

    def _holds(self, source: Source) -> bool:
        try:
            with warnings.catch_warnings(action="error", category=LintWarning):
                (instance,) = source.rule().instances(self._legal)
            check_loadable(instance)
        except (RuleError, LintWarning):  # An operation or a constant does not exist at this type.
            return False
        built = (t.op for t in postorder([instance.rewrite.rhs]) if t.args)
        is_covered = all(is_generic(op) or op in self._covered for op in built)
        return is_covered and _is_proved(instance.rewrite)

    def _at_other_widths(self, source: Source) -> Source:
        own = {t.type for t in postorder([source.rewrite.lhs, source.rewrite.rhs])} - {i1}
        if len(own) != 1 or not own <= set(_TYPES):
            return source
        family = replace(source, family=own.pop())
        types = [t for t in _TYPES if self._has_time() and self._holds(replace(family, types=[t]))]
        return replace(family, types=types) if len(types) > 1 and family.family in types else source
