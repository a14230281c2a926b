"""Pairs as Python rules, generalised over their constants and widths."""

from collections.abc import Iterable
from typing import NamedTuple

from tqdm import tqdm

from ..errors import Unsupported, UsageError
from ..ir.term import postorder
from ..rewrite import Legality, Rule, RuleSet
from ..verify.pairs.rule import Pair
from .arrays import is_supported
from .proofs import Prover
from .source import Source, imports


class Generalised(NamedTuple):
    """The outcome of `generalise`."""

    sources: list[Source]
    refused: list[str]

    @property
    def rules(self) -> RuleSet:
        return RuleSet(source.rule() for source in self.sources)

    @property
    def text(self) -> str:
        """A file for `--rules`."""
        return "\n\n".join([imports(self.sources), *(source.text() for source in self.sources)])

    def __repr__(self) -> str:
        return self.text


def _source(pair: Pair, prover: Prover) -> Source:
    if not (verdict := pair.verdict()).is_accepted:
        raise Unsupported(f"it is {verdict.verdict}: {verdict.reason}")
    rewrite = pair.rewrite()
    exact = Source(pair.name, rewrite, type(rewrite).__name__)
    ops = (term.op for term in postorder([rewrite.lhs, rewrite.rhs]) if term.args)
    if found := prover.generalise(exact, {}, varies=all(map(is_supported, ops))):
        return found
    raise Unsupported("it is not proved as it would be written")


def generalise(pairs: Iterable[Rule]) -> Generalised:
    """Each pair of `RuleSet.read` or `RuleSet.parse` as the most general rule that is proved."""
    found, prover = Generalised([], []), Prover(Legality((32, 64)), (), lambda: True)
    for pair in tqdm(list(pairs), unit="pair", disable=None, leave=False):
        if not isinstance(pair, Pair):
            raise UsageError(f"{pair.location}: {pair.name} is a Python rule already")
        try:
            found.sources.append(_source(pair, prover))
        except Unsupported as error:
            found.refused.append(f"{pair.location}: {pair.name} is left out: {error}")
    return found
