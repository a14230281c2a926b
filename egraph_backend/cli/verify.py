"""`egsel verify`."""

import json
import shlex
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click
from tqdm import tqdm

from ..errors import UsageError
from ..rewrite import Refine
from ..verify.family import VERDICTS
from ..verify.members import members
from ..verify.pairs.rule import Pair
from ..verify.stated import queries
from ..verify.suite import Suite
from . import options


@click.command("verify")
@click.argument("file", required=False, metavar="[FILE.py|PAIRS.ll]")
@click.option("-t", "--target", "cpu", metavar="CPU", help="Only for this CPU.")
@click.option("--rule", "globs", multiple=True, metavar="GLOB", help="Only these names or groups.")
@click.option("--quick", is_flag=True, help="At a few types only.")
@click.option("--no-cache", is_flag=True, help="Prove again what was proved before.")
@click.option("--solver", type=click.Choice(["z3", "cvc5"]), default="z3", show_default=True)
@click.option("--smtlib", type=Path, metavar="FILE", help="Write the queries, and solve nothing.")
@options.as_json
@options.jobs
def command(
    *,
    file: str | None,
    cpu: str | None,
    globs: tuple[str, ...],
    quick: bool,
    no_cache: bool,
    solver: str,
    smtlib: Path | None,
    as_json: bool,
    jobs: int,
) -> None:
    """Prove the rules or pairs of a file, or else the installed rules and analyses."""
    suite = Suite(file, cpu, globs, quick, not no_cache, solver)
    if smtlib:
        if any(isinstance(rule, Pair) for rule in suite.rules()):
            raise UsageError("--smtlib takes rules, and not pairs")
        options.protect(smtlib)
        options.write_whole(smtlib, _queries(suite))
        return
    counts, failed = Counter[str](), False
    for verdict in tqdm(suite.run(jobs), total=len(suite.rules()), disable=None, leave=False):
        counts[verdict.verdict] += 1
        failed |= not verdict.is_accepted
        tqdm.write(json.dumps(asdict(verdict)) if as_json else str(verdict))
        if verdict.counterexample and not as_json:
            words = [file] if file else []
            if cpu:
                words += ["-t", cpu]
            if quick:
                words.append("--quick")
            replay = shlex.join(map(str, [*words, "--rule", verdict.rule.replace("[", "[[]")]))
            tqdm.write(f"    replay: egsel verify {replay}")
        sys.stdout.flush()
    click.echo(", ".join(f"{counts[name]} {name}" for name in VERDICTS if counts[name]), err=True)
    sys.exit(failed)


def _queries(suite: Suite) -> str:
    """A script in which each `check-sat` answers `unsat` if its member is right."""
    scripts = []
    for rule in suite.rules():
        for instance in members(rule, suite.scope()).values():
            title = " ".join(f"{instance}: {instance.rewrite}".split())
            for query in queries(instance.rewrite, apart=isinstance(instance.rewrite, Refine)):
                scripts.append(f"; {title}\n(set-logic ALL)\n{query.text}(check-sat)\n(reset)\n")
    return "".join(scripts)
