"""One statement of a rule: a pattern, its replacement, and the guards under which it holds."""

from collections.abc import Callable, Sequence
from itertools import islice

from ..ir.core import COMPUTED
from ..ir.lint import lint
from ..ir.term import Term, const, shared
from ..ir.theorems import Citation
from ..ir.types import Type, i1


class Rewrite:
    """Where every guard holds, both sides are equal, however open operations are resolved.

    The replacement must also be as safe as the pattern: it traps no sooner, touches no other byte,
    and keeps a volatile or atomic access. `by_words` declares that the hardware reaches this memory
    only by aligned words, so that an access may be cut, or widened to the words that it lies in.
    `because` cites theorems about whole numbers that the proof needs.
    """

    def __init__(
        self,
        lhs: Term,
        rhs: Term | float,
        when: Sequence[Term] = (),
        *,
        by_words: bool = False,
        because: Sequence[Citation] = (),
    ) -> None:
        self.by_words = by_words
        if not isinstance(lhs, Term) or not isinstance(rhs, Term | int | float):
            raise TypeError(f"expected a term on each side, not {lhs!r} and {rhs!r}")
        if isinstance(rhs, bool) and lhs.type is not i1:
            lint(f"the replacement is Python's {rhs}: write a.eq(b), and not `==`")
        rhs = rhs if isinstance(rhs, Term) else const(rhs, lhs.type)
        when = [when] if isinstance(when, Term | bool) else list(when)
        if any(isinstance(guard, bool) for guard in when):
            raise TypeError("expected each guard to be a term of type i1: write a.eq(b), not `==`")
        if rhs.type is not lhs.type:
            raise TypeError(f"the pattern has type {lhs.type}, but the replacement {rhs.type}")
        if any(not isinstance(guard, Term) or guard.type is not i1 for guard in when):
            raise TypeError("expected each guard to be a term of type i1")
        if not lhs.args:
            raise TypeError("expected an operation as the pattern, not a lone variable or constant")
        terms = iter(shared([lhs, rhs, *when, *(t for each in because for t in each.terms)]))
        self.lhs, self.rhs, *self.when = islice(terms, 2 + len(when))
        self.because = [each.theorem(*islice(terms, len(each.terms))) for each in because]

    def __repr__(self) -> str:
        guard = f" when {' and '.join(map(str, self.when))}" if self.when else ""
        return f"{self.lhs} {'~>' if isinstance(self, Refine) else '=>'} {self.rhs}{guard}"


class Refine(Rewrite):
    """Where every guard holds, the replacement gives a result that the pattern allows.

    The two are never united: the replacement is only offered to extraction.
    """


def computed(function: Callable[..., int], t: Type, *constants: Term) -> Term:
    """A constant from any Python code. Nothing is assumed of it, so a guard must check it."""
    return COMPUTED[len(constants)](*constants, function, t)
