"""Keeps the ledger: `python -m egraph_backend.verify.ledger [--audit]`.

It lists the members of the installed rules that have a verdict, at the types that programs use.
Selection then needs no solver. An update proves what is new; an audit proves everything again.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import click
from tqdm import tqdm

from ..driver.workers import in_workers
from ..errors import RuleError
from ..ir.types import f16, f32, f64, i1, i8, i16, i32, i64, integer
from ..rewrite import Rule, RuleSet
from ..rewrite.equation import Rewrite
from ..smt import solver
from ..smt.decide import EFFORT, GLANCE, Ladder
from . import store
from .commuting import relied_on, swapped
from .content import content
from .gate import tested_entry
from .members import Scope, members
from .prove import judge
from .suite import chosen_targets, scope_of

_TYPES = (
    *map(integer, (1, 8, 16, 24, 32, 48, 64, 96, 128)),
    *(f16, f32, f64),
    *(t.with_lanes(n) for t in (i1, i8, i16, i32, i64, f16, f32, f64) for n in (2, 4)),
    *(t.with_lanes(n) for t in (i1, i8, i16, i32, f32) for n in (8, 16)),
    *(t.with_lanes(3) for t in (i32, f32)),
)
_TRIES = 300
_DECIDED: set[str] = set()


@cache
def _rules() -> list[Rule]:
    targets = chosen_targets(None)
    return list({rule: None for t in targets for rule in t.rules if t.has(rule.needs)})


@cache
def _scope() -> Scope:
    legalities = [target.legal for target in chosen_targets(None)]
    scope = scope_of(None, quick=True)
    own = tuple(legal for legal in scope.legalities if legal in legalities)
    return replace(scope, types=_TYPES, legalities=own, variations=0)


def _entries(rule: Rule, known: frozenset[str]) -> tuple[list[str], list[str]]:
    """The entries of a family, and its members that have no verdict."""
    solver.restart()
    entries, failures = [], []
    ladder = Ladder(GLANCE if rule.unproved else EFFORT)
    instances = sorted(members(rule, _scope()).values(), key=lambda i: i.rewrite.lhs.type.bits)
    operators = {op: None for instance in instances for op in relied_on(instance.rewrite)}
    claims: dict[Rewrite, str] = {swapped(op): op.name for op in operators}
    for rewrite, title in {**claims, **{i.rewrite: str(i) for i in instances}}.items():
        key, may_be_tested = content(rewrite), rule.unproved and rewrite not in claims
        names = [key, tested_entry(key, rule)] if may_be_tested else [key]
        if listed := [name for name in names if name in known or name in _DECIDED]:
            entries.append(listed[0])
        else:
            verdict = judge(rewrite, Ladder() if rewrite in claims else ladder, _TRIES)[1].verdict
            if verdict == "proved" or verdict == "tested" and may_be_tested:
                entries.append(names[verdict == "tested"])
                _DECIDED.add(entries[-1])
            else:
                failures.append(f"{verdict:8} {title}")
            if verdict != "proved":
                ladder.give_up()
    return entries, failures


def _work(audit: bool, indices: Sequence[int]) -> list[tuple[list[str], list[str]]]:
    try:
        return [_entries(_rules()[i], frozenset() if audit else store.ledger()) for i in indices]
    except RuleError as error:
        return [([], [str(error)])]


@click.command(help=__doc__)
@click.option("--audit", is_flag=True, help="Prove each entry again, and write nothing.")
@click.option("--rule", "glob", help="Only add the entries of these rules.")
@click.option("-j", "--jobs", type=click.IntRange(1), default=os.cpu_count() or 1)
def main(*, audit: bool, glob: str | None, jobs: int) -> None:
    batches = [[i] for i, rule in enumerate(_rules()) if RuleSet([rule]).matching(glob or "*")]
    results = in_workers(
        partial(_work, audit), batches, jobs, lambda i: ([], [f"{_rules()[i]} aborted"])
    )
    before = store.ledger()
    found, failed = set(store.ledger() if glob else ()), False
    for entries, failures in tqdm(results, total=len(batches), disable=None, leave=False):
        found.update(entries)
        if not audit and not store.ledger().issuperset(entries):
            store.write_ledger([*store.ledger(), *entries])  # An interrupted run loses nothing.
        for failure in failures[:3]:
            tqdm.write(failure)
        failed |= bool(failures)
    new, stale = found - before, before - found
    click.echo(
        f"{len(found)} entries: {len(new)} new, {len(stale)} without a proof today", err=True
    )
    if not audit:
        store.write_ledger(found)
    sys.exit(failed or audit and bool(stale))


if __name__ == "__main__":
    main()
