"""DAGs and e-graphs drawn by Graphviz. Without it, each picture falls back on text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import graphviz  # type: ignore[import-untyped]

from ..errors import ToolError
from ..frontend.builder.placing import leaving
from ..ir import function as ir
from ..ir.term import Term, postorder
from ..isel.choices import Use
from .formulas import formula

if TYPE_CHECKING:
    from ..frontend.builder.dag import Dag
    from .history import History, Node

_INSTALL = (
    "To see this as a picture, install Graphviz: apt install graphviz, or brew install graphviz."
)
_CHOSEN, _PLAIN, _MOST_BOXES = "#c7e9c0", "#ffffff", 60


@dataclass(frozen=True)
class Picture:
    dot: str
    text: str

    def svg(self) -> str:
        try:
            drawn: str = graphviz.pipe_string("dot", "svg", self.dot, encoding="utf-8", quiet=True)
        except graphviz.ExecutableNotFound:
            raise ToolError(_INSTALL) from None
        return re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", drawn[drawn.index("<svg") :])

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        try:
            return {"image/svg+xml": self.svg(), "text/plain": self.text}
        except ToolError as error:
            return {"text/plain": f"{self.text}\n{error}"}


def _canvas(caption: str) -> graphviz.Digraph:
    font = {"fontname": "Helvetica", "fontsize": "11"}
    layout = {"rankdir": "BT", "ranksep": "0.3", "nodesep": "0.25", "label": _label(caption)}
    return graphviz.Digraph(
        graph_attr=font | layout,
        node_attr=font | {"shape": "plain"},
        edge_attr=font | {"dir": "back", "arrowsize": "0.6"},
    )


def _label(text: str) -> str:
    """Labels are Graphviz's HTML, in which only a backslash needs more than HTML's escapes."""
    return f"<{_escaped(text)}>" if text else ""


def _escaped(text: str) -> str:
    return escape(text).replace("\\", "\\\\")


def _box(rows: list[tuple[str, str]]) -> str:
    cells = (f'<TR><TD BGCOLOR="{c}">{text}</TD></TR>' for text, c in rows)
    style = 'BORDER="0" CELLBORDER="1" CELLSPACING="0" CELLPADDING="4"'
    return f"<<TABLE {style}>{''.join(cells)}</TABLE>>"


def dag_picture(dag: Dag) -> Picture:
    """Values flow downwards. Constants are written into their users."""
    blocks = dag.blocks
    roots = [
        t for b in blocks for t in (*(r for s in b.body for r in ir.operands_of(s)), *leaving(b))
    ]
    terms = [t for t in postorder(roots) if t.value is None and (t.args or not t.type.is_memory)]
    if len(blocks) > 1 or len(terms) > _MOST_BOXES:
        return _blocks_picture(dag)
    names, canvas = {term: f"t{i}" for i, term in enumerate(terms, 1)}, _canvas("")
    frozen = {s.result: s.operand for s in blocks[0].body if isinstance(s, ir.Freeze)}
    for term, name in names.items():
        shown = {a: names[a] if a.args else str(a.data) for a in term.args if a in names}
        text = (f"{name} = " if term.args else "") + formula(term, shown)
        if not term.type.is_memory:
            text += f" : {term.type}"
        canvas.node(name, _box([(_escaped(text), _PLAIN if term.args else "#eeeeee")]))
        operands: list[Term] = [*term.args, *([frozen[term]] if term in frozen else [])]
        canvas.edges((name, names[a]) for a in dict.fromkeys(operands) if a in names)
    if results := blocks[0].terminator.operands:
        canvas.node("ret", _box([("ret", _CHOSEN)]))
        canvas.edges(("ret", names[term]) for term in results if term in names)
    return Picture(canvas.source, repr(dag))


def _blocks_picture(dag: Dag) -> Picture:
    """A box for each block, with its dump."""
    canvas, blocks = _canvas(""), dag.blocks
    for i, (block, text) in enumerate(zip(blocks, repr(dag).split("\n\n"), strict=True)):
        lines = text.splitlines()[3:]
        if len(lines) > _MOST_BOXES:
            lines[_MOST_BOXES:] = [f"{len(lines) - _MOST_BOXES} more"]
        body = "".join(f'{_escaped(line.strip())}<BR ALIGN="LEFT"/>' for line in lines)
        canvas.node(str(i), _box([(_escaped(block.name), "#eeeeee"), (body, _PLAIN)]))
        canvas.edges((str(blocks.index(s)), str(i)) for s in block.terminator.successors)
    return Picture(canvas.source, repr(dag))


def egraph_picture(history: History, focus: int | None, depth: int, most: int) -> Picture:
    """A box for each class.

    The picture follows the operands only of chosen nodes and input nodes.
    """
    graph, goals = history.graph, history.cover.choices.goals
    chosen: dict[Node, str] = {}
    for goal, choice in history.cover.extraction.picks.items():
        is_line = isinstance(choice.action, Use) and not choice.action.instruction.is_inline
        for covered in history.covered(goal, choice):
            chosen[covered] = chosen.get(covered) or (
                choice.action.instruction.opcode if is_line else ""
            )
    picked = {goals[goal][0] for goal in history.cover.extraction.picks}
    roots = [goals[root][0] for root in history.cover.choices.problem.roots]
    levels = dict.fromkeys(roots if focus is None else [focus], 0)
    shown: dict[int, list[Node]] = {}
    for c in (queue := list(levels)):
        ranked = sorted(
            history.members(c), key=lambda n: (n not in chosen, n not in history.inputs)
        )
        shown[c] = ranked[: max(most, sum(n in chosen for n in ranked))]
        leading = [n for n in shown[c] if focus is not None or n in chosen or n in history.inputs]
        offered = [other for other in graph.offers.get(c, ()) if other in picked]
        for x in [*offered, *(x for _, args in leading for x in args)]:
            is_near = focus is None or levels[c] + 1 < depth
            is_value = x not in graph.constants and not (
                x in graph.leaves and graph.types[x].is_memory
            )
            if is_near and is_value and x not in levels and len(levels) < _MOST_BOXES:
                levels[x] = levels[c] + 1
                queue.append(x)
    sizes = {
        c: len(list(history.members(c)))
        for c in range(len(graph.nodes))
        if c not in graph.constants
    }
    hidden = sum(sizes.values()) - sum(map(len, shown.values()))
    caption = (
        f"Green nodes are chosen. Hidden: {len(sizes.keys() - shown.keys())} of {len(sizes)}"
        f" classes and {hidden} of {sum(sizes.values())} nodes."
    )
    canvas, lines = _canvas(caption), []

    def name(c: int) -> str:
        return history.text(c) if c in graph.constants or c in graph.leaves else f"c{c}"

    for c, members in shown.items():
        rows = [(f"<B>{_escaped(f'{name(c)} : {graph.types[c]}')}</B>", "#eeeeee")]
        lines.append(f"{name(c)} : {graph.types[c]}")
        targets: dict[int, bool] = {}
        for op, args in members:
            operands = tuple(history.terms[x] for x in args)
            text = formula(Term(op, operands), dict(zip(operands, map(name, args), strict=True)))
            opcode, maker = chosen.get((op, args)), history.makers.get((op, args))
            note = ", ".join(filter(None, [opcode, f"by {maker.rule}" if maker else ""]))
            small = (
                f'<BR/><FONT POINT-SIZE="9" COLOR="#555555">{_escaped(note)}</FONT>' if note else ""
            )
            rows.append((_escaped(text) + small, _PLAIN if opcode is None else _CHOSEN))
            line = f"  {' ' if opcode is None else '*'} {text}"
            lines.append(f"{line}  ({note})" if note else line)
            for x in args:
                targets[x] = targets.get(x) or opcode is not None
        if more := sizes.get(c, 0) - len(members):
            rows.append((f"<I>{more} more</I>", _PLAIN))
        canvas.node(f"c{c}", _box(rows))
        for x, is_chosen in targets.items():
            if x in shown and x != c:
                style = {"color": "#238b45", "penwidth": "2"} if is_chosen else {"color": "#aaaaaa"}
                canvas.edge(
                    f"c{c}",
                    f"c{x}",
                    constraint=str(levels[x] >= levels[c] or is_chosen).lower(),
                    **style,
                )
        for x in graph.offers.get(c, ()):
            if x in shown:
                canvas.edge(f"c{c}", f"c{x}", "offer", style="dashed")
    return Picture(canvas.source, "\n".join([*lines, caption.replace("Green", "Starred")]))
