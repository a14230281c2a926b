"""Structured control flow for GPUs: LLVM's structurizer, with the repairs that it needs.

The structurizer turns a control-flow graph into nested conditions and loops. LLVM 22 gets three
shapes wrong on the way, so they are taken out of the text before its passes see them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ...ir.analysis.cfg import Cfg
from ..dialect import Dialect
from ..names import NAME
from . import binding
from .reader import split_blocks, targets
from .tokens import Tokens, spans

_PHI = re.compile(rf"(%{NAME}) = phi ")
_RESULT = re.compile(rf"(%{NAME}) = ")
_LABEL = re.compile(rf'label (%{NAME})|"[^"]*"')
_SPACER = "%egsel.spacer"


def structurize(cpu: str, module: Any, dialect: Dialect, first: str = "structurizecfg") -> Any:
    """Takes and gives a module of llvmlite with no `switch`. LLVM's passes run from `first` on."""
    module = _edited(module, dialect, _make_reducible, _add_spacers)
    binding.run_stretch(cpu, module, first, "structurizecfg")
    return _edited(module, dialect, _drop_spacers, _split_shared_headers)


@dataclass
class _Phi:
    result: str
    type: str
    incoming: list[tuple[str, str]]
    """Each value, and the block that it comes from."""

    def __str__(self) -> str:
        pairs = ", ".join(f"[ {value}, {block} ]" for value, block in self.incoming)
        return f"{self.result} = phi {self.type} {pairs}"


@dataclass
class _Block:
    phis: list[_Phi] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """Its other instructions. The last is the terminator."""


def _read_phi(result: str, line: str) -> _Phi:
    """A type may have brackets too, but an incoming pair ends in a comma and a block."""
    tokens, places = Tokens(line), list(spans(line))
    starts, incoming = [], []
    while tokens.peek():
        start = tokens.at
        if tokens.peek() not in ("[", "{", "<", "<{", "("):
            tokens.take()
        elif (inside := tokens.group())[-2:-1] == [","] and places[start][0] == "[":
            starts.append(places[start].start())
            value = line[places[start].end() : places[tokens.at - 3].start()]
            incoming.append((value.strip(), inside[-1]))
    return _Phi(result, line[places[2].end() : starts[0]].strip(), incoming)


class _Body:
    """The text of a function, as blocks whose edges can be moved."""

    def __init__(self, text: str) -> None:
        self._header, *lines, _ = text.split("\n")
        self._text, self._numbers = text, count()
        self.is_changed = False
        tokens = Tokens(self._header)
        while not tokens.take().startswith("@"):
            pass
        parameters = [*tokens.group(), ","]
        unnamed = re.findall(r" %\d+ ,", " ".join(_outermost(parameters)))
        self.blocks: dict[str, _Block] = {}
        for name, own in split_blocks(lines, f"%{len(unnamed)}").items():
            block = self.blocks[name] = _Block()
            for _, line in own:
                if phi := _PHI.match(line):
                    block.phis.append(_read_phi(phi[1], line))
                else:
                    block.lines.append(line)

    def __str__(self) -> str:
        lines = [self._header]
        for name, block in self.blocks.items():
            lines += [f"{name[1:]}:", *(f"  {line}" for line in (*block.phis, *block.lines))]
        return "\n".join([*lines, "}"])

    def successors(self, name: str) -> list[str]:
        return targets(self.blocks[name].lines[-1])

    def cfg(self) -> Cfg[str]:
        return Cfg(next(iter(self.blocks)), self.successors)

    def fresh(self, stem: str) -> str:
        self.is_changed = True
        return next(name for n in self._numbers if (name := f"{stem}{n}") not in self._text)

    def funnel(self, sources: Iterable[str], target: str, stem: str) -> str:
        """Lead the edges from some blocks to `target` through a new block, and give its name."""
        name, moved = self.fresh(stem), set(sources)
        block = self.blocks[name] = _Block(lines=[f"br label {target}"])
        for source in moved:
            lines = self.blocks[source].lines
            lines[-1] = _LABEL.sub(lambda x: f"label {name}" if x[1] == target else x[0], lines[-1])
        for phi in self.blocks[target].phis:
            own = [pair for pair in phi.incoming if pair[1] in moved]
            value = own[0][0]
            if len(moved) > 1:
                block.phis.append(_Phi(value := self.fresh("%egsel.phi"), phi.type, own))
            phi.incoming = [*(pair for pair in phi.incoming if pair[1] not in moved), (value, name)]
        return name


def _outermost(tokens: list[str]) -> Iterator[str]:
    """The tokens that stand in no bracket, after an empty one."""
    depth = 0
    yield ""
    for token in tokens:
        depth += (token in ("(", "[", "{", "<", "<{")) - (token in (")", "]", "}", ">", "}>"))
        if not depth:
            yield token


def _edited(module: Any, dialect: Dialect, *edits: Callable[[_Body], None]) -> Any:
    def edit(found: re.Match[str]) -> str:
        if "\n  br " not in found[0]:
            return found[0]
        body = _Body(found[0])
        for each in edits:
            each(body)
        return str(body) if body.is_changed else found[0]

    text = str(module)
    edited = binding.BODY.sub(edit, text)
    return module if edited == text else binding.parse(edited, "<structured>", dialect)


def _make_reducible(body: _Body) -> None:
    """Give each cycle one entry. LLVM's `fix-irreducible` misplaces phis where such cycles nest."""
    cfg = body.cfg()
    place = {name: i for i, name in enumerate(cfg.order)}
    edges = [(a, b) for a, after in cfg.successors.items() for b in after]
    if all(place[a] < place[b] or cfg.dominates(b, a) for a, b in edges):
        return
    import networkx as nx

    pending = [cfg.order]
    while pending:
        names = pending.pop()
        graph = nx.DiGraph((a, b) for a in names for b in body.successors(a)).subgraph(names)
        cycles = [c for c in nx.strongly_connected_components(graph) if len(c) > 1]
        for cycle in sorted(cycles, key=lambda cycle: min(map(place.__getitem__, cycle))):
            before, members = body.cfg().predecessors, sorted(cycle, key=place.__getitem__)
            entries = [name for name in members if not cycle.issuperset(before[name])]
            if len(entries) > 1:
                _dispatch(body, entries)
            else:
                members.remove(entries[0])
            pending.append(members)  # Without its header, only the inner cycles are left.


def _dispatch(body: _Body, entries: list[str]) -> None:
    """All edges to these blocks go to one new header, which a number tells where to go on."""
    header, number = body.fresh("%egsel.dispatch"), body.fresh("%egsel.entry")
    ways = []
    for entry in entries:
        sources = [name for name in body.blocks if entry in body.successors(name)]
        ways.append([body.funnel([source], entry, "%egsel.way") for source in sources])
    numbered = [(str(i), way) for i, own in enumerate(ways) for way in own]
    for _, way in numbered:
        body.blocks[way].lines = [f"br label {header}"]
    tests = [header, *(body.fresh("%egsel.dispatch") for _ in entries[2:])]
    for i, (test, otherwise) in enumerate(zip(tests, [*tests[1:], entries[-1]], strict=True)):
        bit = body.fresh("%egsel.test")
        branch = f"br i1 {bit}, label {entries[i]}, label {otherwise}"
        body.blocks[test] = _Block(lines=[f"{bit} = icmp eq i32 {number}, {i}", branch])
    phis = body.blocks[header].phis = [_Phi(number, "i32", numbered)]
    for entry, test in zip(entries, [*tests, tests[-1]], strict=True):
        for phi in body.blocks[entry].phis:
            given = {way: value for value, way in phi.incoming}
            incoming = [(given.get(way, "poison"), way) for _, way in numbered]
            phis.append(_Phi(body.fresh("%egsel.phi"), phi.type, incoming))
            phi.incoming = [(phis[-1].result, test)]


def _add_spacers(body: _Body) -> None:
    """Put an empty block between a block and the phi that takes a value which it computes.

    Otherwise the structurizer may hoist that instruction, and then loses its value on some paths.
    """
    for name, block in list(body.blocks.items()):
        if len(set(after := body.successors(name))) == 1:
            made = {found[1] for line in block.lines if (found := _RESULT.match(line))}
            pairs = (pair for phi in body.blocks[after[0]].phis for pair in phi.incoming)
            if any(source == name and value in made for value, source in pairs):
                body.funnel([name], after[0], _SPACER)


def _drop_spacers(body: _Body) -> None:
    before = body.cfg().predecessors
    for name in [name for name in before if name.startswith(_SPACER)]:
        spacer, (source, *others) = body.blocks[name], before[name]
        if others or spacer.phis or len(spacer.lines) > 1 or body.successors(source) != [name]:
            continue
        for after in body.successors(name):
            for phi in body.blocks[after].phis:
                phi.incoming = [
                    (v, source if block == name else block) for v, block in phi.incoming
                ]
            before[after] = [source if block == name else block for block in before[after]]
        body.blocks[source].lines[-1:] = body.blocks.pop(name).lines
        body.is_changed = True


def _split_shared_headers(body: _Body) -> None:
    """Give each of the nested loops that share a header a header of its own.

    The wave runs them as two loops. LLVM would see one, and so miss that lanes leave the inner
    loop at different times, each with values of its own.
    """
    cfg = body.cfg()
    for header in cfg.order:
        before = cfg.predecessors[header]
        latches = sorted((b for b in before if cfg.dominates(header, b)), key=cfg.order.index)
        outer = header
        for latch in latches[:-1]:
            before = [block for block in before if block != latch]
            outer = body.funnel(before, outer, "%egsel.outer")
