"""The gate that each member of a rule family passes before it first changes an e-graph.

Most members are in the ledger. Only the others load the prover, and what it proves is cached.
"""

import logging
from collections.abc import Collection

from ..errors import RuleError
from ..ir.types import Type
from ..rewrite.equation import Rewrite
from ..rewrite.rule import Instance, Rule
from . import store
from .alignment import alignment_claims
from .commuting import relied_on, swapped
from .content import content, digest

SECONDS = 30
"""Of processor time, for the proof of one member."""

_PROVED: set[str] = set()


def tested_entry(key: str, rule: Rule) -> str:
    """How the ledger lists a member that is only tested. It serves no other rule."""
    return digest(f"{key} tested as {rule.group}.{rule.name}")


def _decide(rewrite: Rewrite, key: str, rule: Rule, title: str) -> tuple[str, list[str]]:
    """The verdict depends on nothing that was decided before, so the cache cannot change it."""
    # An installed member that the ledger lacks gets all that it would have had there.
    standing = "unproved" if rule.unproved else "installed" if rule.is_installed else "added"
    if store.recall(entry := f"{key} {standing}") == "proved":
        return "proved", []
    from ..smt import solver
    from ..smt.decide import EFFORT, GLANCE, Ladder
    from .claim import Claim
    from .counterexample import describe, shrink
    from .limit import OutOfTime, limited
    from .prove import judge

    seconds, effort = (20 * SECONDS, EFFORT) if rule.is_installed else (SECONDS, EFFORT // 4)
    effort = GLANCE if rule.unproved else effort
    try:
        with limited(seconds, f"proving {title}"):
            if not Claim(rewrite).goals():
                store.remember(entry, "proved")
                return "proved", []
            solver.restart()
            claim, outcome = judge(rewrite, Ladder(effort))
            if outcome.model is not None:
                return "refuted", [str(rewrite), *describe(claim, shrink(claim, outcome.model))]
    except OutOfTime:
        return f"not decided within {seconds} seconds", []
    if outcome.verdict == "proved":
        store.remember(entry, "proved")
    return outcome.verdict, []


def _passes(rewrite: Rewrite, instance: Instance, title: str) -> bool:
    rule, key, listed = instance.rule, content(rewrite), store.ledger()
    may_be_tested = bool(rule.unproved) and rewrite is instance.rewrite
    if key in listed or rule.is_installed and not rule.unproved and key in _PROVED:
        return True
    if may_be_tested and rule.is_installed and tested_entry(key, rule) in listed:
        return True
    verdict, lines = _decide(rewrite, key, rule, title)
    if verdict == "proved" and rule.is_installed and not rule.unproved:
        _PROVED.add(key)
    if verdict == "proved" or verdict == "tested" and may_be_tested:
        return True
    if verdict == "refuted" and not rule.is_installed:
        way_round = "to insist, pass --trust-rules or trust_rules=True"
        raise RuleError("\n    ".join([f"{rule.location}: {title} is wrong; {way_round}", *lines]))
    why = {
        "tested": "only tested, since the solver gave up; declare that with rule(unproved=...)",
        "unknown": "neither proved nor tested",
    }
    logging.getLogger("egsel").warning(
        f"{rule.location}: {title} is not used: it is {why.get(verdict, verdict)}"
    )
    return False


def admits(instance: Instance, aligned: Collection[Type] = ()) -> bool:
    """Whether it is proved, or tested and declared so. A user's wrong rule raises `RuleError`.

    `aligned` is `Target.needs_alignment`.
    """
    claims: list[tuple[Rewrite, str]] = [
        (swapped(op), f"the claim that {op} commutes") for op in relied_on(instance.rewrite)
    ]
    own = (instance.rewrite, *alignment_claims(instance.rewrite, aligned))
    claims += [(claim, f"the rule {instance}") for claim in own]
    return all(_passes(rewrite, instance, title) for rewrite, title in claims)
