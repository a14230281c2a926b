"""Why a rule left no trace in the code: how far it got, from its feature to its cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from ..extract import Choice
from ..ir.analysis import known
from ..ir.core import FACTS
from ..ir.term import Term, postorder
from ..rewrite import Refine, Rule
from ..rewrite.egraph.catalog import Catalog
from ..rewrite.egraph.encoded import Encoded
from ..rewrite.egraph.search import Binding, Miss, Search
from .formulas import bit_ranges, formula, rewrite_text
from .history import History
from .reasons import best, facts_text, step

OUTCOMES = (
    *("feature off", "no match", "guard false", "budget spent"),
    *("no instruction", "lost on cost", "redundant", "chosen"),
)
"""In the order of how far the rule got."""

_MOST_MATCHES, _MOST_TRIED = 2000, 8


@dataclass(frozen=True)
class Obstacle:
    rule: str
    outcome: str
    detail: Sequence[str]

    def __repr__(self) -> str:
        return "\n  ".join([f"{self.rule}: {self.outcome}", *self.detail])


def after_firing(rule: Rule, histories: Sequence[History], total: float) -> Obstacle | None:
    """What stopped a rule that fired from reaching the code. None if it never fired."""
    found = [
        _in_block(rule, h, total) for h in histories if any(f.rule == rule.name for f in h.firings)
    ]
    return max(found, key=lambda obstacle: OUTCOMES.index(obstacle.outcome), default=None)


def _in_block(rule: Rule, history: History, total: float) -> Obstacle:
    own = [firing for firing in history.firings if firing.rule == rule.name]
    if used := [firing for firing in own if firing in history.chosen]:
        return Obstacle(rule.name, "chosen", step(history, used[0]).lines())
    cover, goals = history.cover, history.cover.choices.goals
    picks = cover.extraction.picks
    in_use = {n for goal, choice in picks.items() for n in history.covered(goal, choice)}
    in_use |= {n for firing in history.chosen for n in firing.matched}
    for firing in own:
        if firing.built and firing.built[-1] in in_use:
            maker = history.makers.get(firing.built[-1])
            first = f"the rule {maker.rule} builds" if maker else "the input holds"
            lines = [*step(history, firing).lines(), f"that is used, but {first} it too"]
            return Obstacle(rule.name, "redundant", lines)
    # A choice uses a firing if it covers the replacement's root, or else if it depends on it.
    roots = {firing.built[-1]: firing for firing in own if firing.built}
    ways = []
    for goal, choices in enumerate(cover.choices.problem.choices):
        for choice in choices:
            direct = [roots[n] for n in history.covered(goal, choice) if n in roots]
            direct = direct or [f for f in history.chain({goal: choice}) if f.rule == rule.name]
            if direct:
                distance = (goal not in picks, goals[goal][0] != direct[0].subject)
                ways.append(((*distance, choice.cost), goal, choice, direct[0]))
    ways.sort(key=lambda way: way[0])
    tried = ((best(history, partial(_is_kept, g, c), [g]), f) for _, g, c, f in ways)
    priced = list(islice(((found.cost, f) for found, f in tried if found), _MOST_TRIED))
    if not priced:
        lines = [*step(history, own[0]).lines(), "it fired, but no selection can use its result"]
        is_offer = isinstance(own[0].encoded.instance.rewrite, Refine)
        return Obstacle(rule.name, "no instruction" if roots or is_offer else "redundant", lines)
    cost, firing = min(priced, key=lambda pair: pair[0])
    cost += total - cover.extraction.cost
    verdict = f"a selection that uses it costs {cost:.3f}, against {total:.3f}"
    hint = ["the strategy missed that one; try ilp"] if cost < total - 1e-9 else []
    return Obstacle(rule.name, "lost on cost", [*step(history, firing).lines(), verdict, *hint])


def _is_kept(forced_goal: int, forced: Choice, goal: int, choice: Choice) -> bool:
    return goal != forced_goal or choice is forced


def before_firing(rule: Rule, histories: Sequence[History], catalog: Catalog) -> Obstacle:
    """For a rule that never fired: its best match, or else its nearest miss."""
    members = [encoded for encoded in catalog.encoded if encoded.instance.rule is rule]
    guarded: list[tuple[int, Obstacle]] = []
    misses: list[tuple[int, History, Encoded, Miss]] = []
    for history in histories:
        for encoded in members:
            rewrite = encoded.instance.rewrite
            search = Search(history.graph, rewrite.lhs)
            for binding in islice(search.everywhere(), _MOST_MATCHES):
                head = [rewrite_text(rewrite), f"matches with {history.binding_text(binding)}"]
                failed = encoded.obstacle(
                    [history.graph.facts[binding[t]] for t in encoded.subjects]
                )
                if failed is None and history.graph.stop == "saturated":
                    gone = "but other rules simplify its pattern away before it can fire"
                    return Obstacle(rule.name, "no match", [*head, gone])
                if failed is None:
                    limit = f"but rewriting stopped at its limit of {history.graph.stop}"
                    return Obstacle(rule.name, "budget spent", [*head, limit])
                passed = rewrite.when.index(failed) if failed in rewrite.when else -1
                if all(passed > before for before, _ in guarded):
                    if passed < 0:
                        outcome, why = (
                            "no match",
                            [_mismatch(history, binding, failed, binding[failed])],
                        )
                    else:
                        outcome, why = (
                            "guard false",
                            list(_guard(history, encoded, binding, failed)),
                        )
                    guarded.append((passed, Obstacle(rule.name, outcome, [*head, *why])))
            if search.nearest:
                misses.append((search.nearest.score, history, encoded, search.nearest))
    if guarded:
        return guarded[-1][1]
    if not misses:
        return Obstacle(rule.name, "no match", _absent(members, histories))
    _, history, encoded, miss = max(misses, key=lambda entry: entry[0])
    lhs = encoded.instance.rewrite.lhs
    lines = [f"{formula(lhs)} comes nearest at {history.text(miss.binding[lhs], 4)}"]
    lines.append(_mismatch(history, miss.binding, miss.term, miss.found))
    return Obstacle(rule.name, "no match", lines)


def _mismatch(history: History, binding: Binding, term: Term, c: int) -> str:
    wanted = formula(term)
    if binding.get(term, c) != c:
        wanted += f", which is already {history.text(binding[term])}"
    elif getattr(term.data, "constant", False):
        wanted = f"a constant for {wanted}"
    return f"but where it needs {wanted}, there is {history.text(c)}"


def _absent(members: Sequence[Encoded], histories: Sequence[History]) -> list[str]:
    if not members:
        return ["the family has no member at the operators and types that are here"]
    root = members[0].instance.rewrite.lhs.op
    present = {op for history in histories for nodes in history.graph.nodes for op in nodes}
    alike = sorted(op.name for op in present if op.operation is root.operation)
    return [f"no node is {root.name}", *([f"nearest: {', '.join(alike)}"] if alike else [])]


def _guard(history: History, encoded: Encoded, binding: Binding, guard: Term) -> Iterator[str]:
    yield f"but not {formula(guard)}"
    facts = {term: history.graph.facts[binding[term]] for term in encoded.subjects}

    def fails(term: Term, more: int) -> bool:
        return encoded.obstacle([k | more * (t is term) for t, k in facts.items()]) is guard

    for term, have in facts.items():
        if binding[term] in history.graph.constants or term not in _read_by(guard):
            continue
        t = term.type
        yield f"{formula(term)} {facts_text(have, t)}"
        zeros, ones, signs = known.unpack(have, t)
        unknown = [t.mask & ~(zeros | ones)] * 2 + [t.mask & ~signs]
        for i, what in enumerate(("0", "1", "the sign") if t.is_int else ()):
            if not fails(term, needed := unknown[i] << i * t.bits):
                for bit in range(i * t.bits, needed.bit_length()):
                    needed = needed if fails(term, needed & ~(1 << bit)) else needed & ~(1 << bit)
                yield f"unknown: {bit_ranges(needed >> i * t.bits)}, which would have to be {what}"
                break


def _read_by(guard: Term) -> list[Term]:
    return [term.args[0] for term in postorder([guard]) if term.op.operation in FACTS]
