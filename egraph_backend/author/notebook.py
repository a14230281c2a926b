"""What objects offer as methods for notebooks. See `conveniences`.

Most imports wait for their first use, since they are too slow for every command.
"""

from typing import Any

from .. import api
from ..emit.listing import function_listing
from ..frontend.builder.dag import Dag
from ..frontend.dialect import Dialect
from ..isel.results import Selected, Selection
from ..machine.target import Target, find
from ..rewrite import Rule, RuleSet
from ..rewrite.egraph import encoded
from ..rewrite.rule import Instance


def text(subject: object) -> str:
    """A selected function as a listing, or a `Dag` as a dump."""
    from ..frontend.dumps.writer import dump

    if isinstance(subject, Dag):
        return dump(subject)
    assert isinstance(subject, Selected)
    return function_listing(subject).rstrip()


def html(subject: object) -> str:
    """Code, rules or verdicts as a table."""
    from . import display

    match subject:
        case Selected():
            return display.function_html(subject)
        case Selection():
            return display.selection_html(subject)
        case Rule() | RuleSet():
            return display.rules_html(list(RuleSet() + subject))
    return display.verdicts_html(subject if isinstance(subject, list) else [subject])


def report(study: Any) -> str:
    from ..study import report

    return report.report(study)


def picture(dag: Dag) -> dict[str, str]:
    from ..explain.pictures import dag_picture

    return dict(dag_picture(dag)._repr_mimebundle_())


def verify(rule: Rule, target: str | Target | None, *, quick: bool) -> Any:
    return api.verify(rule, target, quick=quick)[0]


def cases(rule: Rule, target: str | None) -> Any:
    from ..verify import testing

    return testing.cases(rule, target)


def check_loadable(instance: Instance) -> None:
    encoded.check_loadable(instance)


def read_pairs(data: bytes, name: str) -> RuleSet:
    from ..verify.pairs import rule

    return rule.read_pairs(data, name)


def dialect(target: str | Target) -> Dialect:
    return find(target).dialect


def read_dags(text: str, target: str | Target) -> dict[str, Any]:
    from ..frontend.dumps import reader

    return reader.read_dags(text, "<string>", dialect(target))


def select(dag: Dag, target: str | Target, **options: Any) -> Selection:
    return api.select(dag, target, **options)
