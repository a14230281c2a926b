"""Rules, verdicts and selected code as HTML. Every piece of text is escaped on its way in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from ..emit.listing import function_listing
from ..errors import RuleError
from ..explain.formulas import arrow, formula
from ..ir.types import f32, i1, i8, i16, i32, i64, i128, integer
from ..machine.target import cpus, find
from ..rewrite import Rewrite, Rule

if TYPE_CHECKING:
    from ..isel.results import Selected, Selection

_GOOD, _FAIR, _BAD = "#1a7f37", "#9a6700", "#cf222e"
_COLOURS = {"proved": _GOOD, "tested": _FAIR, "skipped": _FAIR}
_CELL = Markup('<{0} style="text-align:left;vertical-align:top{2}" colspan="{3}">{1}</{0}>')
_SLOTS = "xyzwt"
_PRE = Markup('<pre style="font-family:monospace">{}</pre>')
_MOST_MEMBERS, _MOST_RULES = 4, 12


def _cell(content: object, tag: str = "td", style: str = "", span: int = 1) -> Markup:
    return _CELL.format(tag, content, style, span)


def _table(head: Sequence[str], rows: Iterable[Iterable[Markup]]) -> Markup:
    every = [[_cell(title, "th") for title in head], *rows]
    body = Markup().join(Markup("<tr>{}</tr>").format(Markup().join(row)) for row in every)
    return Markup("<table>{}</table>").format(body)


def _code(text: str) -> Markup:
    return Markup("<code>{}</code>").format(text)


def _coloured(text: str, colour: str) -> Markup:
    return Markup('<b style="color:{}">{}</b>').format(colour, text)


def sample_members(rule: Rule) -> list[Rewrite]:
    """A family's members at a few usual types, for the first target that has any."""
    from ..verify.members import Scope, members

    vectors = (i32.with_lanes(4), i8.with_lanes(16), i32.with_lanes(8), f32.with_lanes(4))
    usual = (i32, i64, integer(24), f32, i128, i1, i8, i16, *vectors)
    for types in ((i32,), usual, Scope.of([], []).types):
        for cpu in cpus() if rule.reads_legality else cpus()[:1]:
            if found := members(rule, Scope(types, (find(cpu).legal,), True, ())):
                return [instance.rewrite for instance in found.values()]
    return []


def _rule_html(rule: Rule) -> Markup:
    head = Markup("<p><b>{}</b> {}</p>").format(rule.name, rule.doc)
    try:
        members = sample_members(rule)
    except RuleError as error:
        return head + Markup("<p>{}</p>").format(_coloured(str(error), _BAD))
    rows = [
        [
            *map(_cell, [str(m.lhs.type), _code(formula(m.lhs)), arrow(m), _code(formula(m.rhs))]),
            _cell(Markup("<br>").join(_code(formula(guard)) for guard in m.when)),
        ]
        for m in members[:_MOST_MEMBERS]
    ]
    if len(members) > _MOST_MEMBERS or rule.triggers:
        rows.append([_cell("The family has further members.", span=5)])
    return head + _table(["type", "pattern", "", "replacement", "when"], rows)


def rules_html(rules: Sequence[Rule]) -> str:
    if len(rules) <= _MOST_RULES:
        return str(Markup().join(map(_rule_html, rules)))
    groups = groupby(rules, lambda rule: rule.group)
    rows = ([_cell(group), _cell(", ".join(rule.name for rule in own))] for group, own in groups)
    return str(_table(["group", "rules"], rows))


def _counterexample(lines: Sequence[str]) -> Markup:
    """Indented lines belong under a title, and the titles are set side by side."""
    notes, columns = [], dict[str, list[str]]()
    for line, after in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith(" ") and columns:
            columns[next(reversed(columns))].append(line.strip())
        elif after.startswith(" "):
            columns[line] = []
        else:
            notes.append(_code(line))
    cells = [_cell(Markup("<br>").join(map(_code, own))) for own in columns.values()]
    return Markup("<br>").join(notes) + (_table(list(columns), [cells]) if cells else "")


def verdicts_html(verdicts: Sequence[Any]) -> str:
    """Those of `verify`, or of `check`."""
    rows = []
    for v in verdicts:
        name = v.rule if hasattr(v, "rule") else v.function
        inputs = f"{v.inputs} inputs" if getattr(v, "inputs", 0) else ""
        place = f"at {v.location}" if not getattr(v, "is_accepted", True) else ""
        reason = v.reason * (v.reason != name)
        detail = "; ".join(filter(None, [getattr(v, "types", ""), reason, inputs, place]))
        verdict = _coloured(v.verdict, _COLOURS.get(v.verdict, _BAD))
        rows.append([_cell(verdict), _cell(name), _cell(detail)])
        if v.counterexample:
            rows.append([_cell(_counterexample(v.counterexample), span=3)])
    return str(_table(["verdict", "name", "detail"], rows))


def _grid(function: Selected, texts: Sequence[str]) -> Markup:
    """A row for each group of instructions that issue together, and a column for each slot."""
    lines = (line for block in function.code.blocks for line in block.instrs)
    entries = [(next(lines).slot if text[0] == " " else None, text.strip()) for text in texts]
    rows = []
    for group, run in groupby(entries, lambda entry: entry[0] and entry[0][0]):
        own = [(slot[1].lower() if slot else "", text) for slot, text in run]
        if group is None:
            listed = Markup("<br>").join(_code(text) for _, text in own)
            rows.append([_cell(""), _cell(listed, span=len(_SLOTS))])
            continue
        row = [_cell(group)]
        held = {slot: text for slots, text in own for slot in slots}
        for text, slots in groupby(held.get(slot, "") for slot in _SLOTS):
            style = ";border:1px solid #bbb" + (";background:#c7e9c066" if text else "")
            shown = text.partition(" ; group")[0].strip()
            row.append(_cell(_code(shown) if text else "", style=style, span=len([*slots])))
        rows.append(row)
    return _table(["group", *_SLOTS], rows)


def function_html(function: Selected) -> str:
    title, *texts = function_listing(function).splitlines()
    name, _, note = title.rpartition(":  ; ")
    head = Markup("<p><b>{}</b>: {}</p>").format(name, note)
    if any(line.slot for block in function.code.blocks for line in block.instrs):
        return str(head + _grid(function, texts))
    return str(head + _PRE.format("\n".join(texts)))


def selection_html(selection: Selection) -> str:
    refusals = (_PRE.format(_coloured(str(r), _BAD)) for r in selection.refused)
    return "".join([*map(function_html, selection.functions), *refusals])
