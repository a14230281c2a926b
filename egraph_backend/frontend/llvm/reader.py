"""One function's text, read into blocks of statements."""

import re
from dataclasses import replace

from ...errors import Unsupported
from ...ir import function as ir
from ...ir.analysis.cfg import Cfg
from ...ir.term import Term
from ..names import addressed
from ..vocabulary import FEATURE, FLAG, GLOBAL, METADATA, vet
from .calls import Calls
from .declarations import convention, read_prototype
from .expressions import FLAGS
from .layout import VOID, IrType
from .outline import Outline
from .tokens import Tokens

_LABEL = re.compile(r'("[^"]*"|[-\w.$]+):')
_TARGET = re.compile(r'label (%"[^"]*"|%[-\w.$]+)|"[^"]*"')
_FUNCLETS = ("catchswitch", "catchpad", "cleanuppad", "catchret", "cleanupret")
_HOSTED = {
    **dict.fromkeys(("invoke", "landingpad", "resume"), "exception handling"),
    "callbr": "inline assembly",
    "indirectbr": "a computed jump",
}
_RARELY = 1 << 20
"""A call is taken to return this many times for each time that it leaves another way."""

_Lines = list[tuple[int, str]]


class FunctionReader(Calls):
    """Raises `Unsupported`, with the position of the instruction, for what it cannot model."""

    def __init__(self, outline: Outline, *, literal: bool = False) -> None:
        super().__init__(outline, literal=literal)
        self._blocks: dict[str, ir.Block] = {}
        self._sources: dict[tuple[ir.Block, ir.Block], list[ir.Block]] = {}
        """For an edge of the text, the blocks that it leaves, if one is of our making."""
        self._pending: list[tuple[ir.Block, list[ir.Phi], IrType, Tokens]] = []

    def read(self, symbol: str) -> ir.Function:
        lines = self._outline.bodies[symbol]
        function = self._header(symbol)
        entry = f"%{sum(name[1:].isdigit() for name in self.locals)}"
        texts = reachable(split_blocks(lines, entry))
        taken = self._outline.addressed_blocks(symbol)
        self._blocks = {
            name: ir.Block(addressed(name) if addressed(name) in taken else name) for name in texts
        }
        try:
            for name, text in texts.items():
                self._enter(self._blocks[name])
                function.blocks.append(self._block)
                for self._position, line in text:
                    self._instruction(line, in_entry=self._block is function.blocks[0])
                if self._block is not function.blocks[-1]:
                    function.blocks.append(self._block)
            for self._block, phis, t, self.tokens in self._pending:  # noqa: B020
                self._incoming(phis, t)
        except Unsupported as error:
            error.position = self._position
            raise
        return replace(function, caught=tuple(self._caught))

    def _header(self, symbol: str) -> ir.Function:
        outline, own = self._outline, self._outline.dialect.vocabulary
        line, metadata = outline.nodes.attached(outline.headers[symbol])
        tokens = self.tokens = Tokens(line)
        result, parameters, is_variadic = read_prototype(tokens, self.layout)
        for t, _, self._name in parameters:
            self.locals[self._name] = self._fresh(t)
        signature = ir.Signature(
            tuple(self._parameter(t, attributes) for t, attributes, _ in parameters),
            self._parameter(result.type, result.attributes),
            convention(result.attributes.words),
            len(parameters) if is_variadic else None,
        )
        arguments = [self.locals[parameter.name] for parameter in parameters]
        function = ir.Function(self._symbol(symbol), signature, arguments, [], module=outline)
        function.personality = tokens.after("personality", 1)
        for token in tokens.rest():
            if token in outline.groups:
                outline.vet_group(token, is_own=True)
                function.attributes |= outline.groups[token]
        vet(GLOBAL, (word for word in tokens.rest() if word in ("gc", "prefix", "prologue")), own)
        vet(METADATA, metadata, own)
        vet(FLAG, (flag for flag, value in outline.flags.items() if value != 0), own)
        vet(FEATURE, sorted(function.features), own)
        return function

    def _instruction(self, line: str, *, in_entry: bool) -> None:
        line, self._metadata = self._outline.nodes.attached(line)
        vet(METADATA, self._metadata, self._outline.dialect.vocabulary)
        tokens = self.tokens = Tokens(line)
        self._name = tokens.take() if line.startswith("%") else ""
        tokens.accept("=")
        opcode = tokens.take()
        tail = opcode if opcode in ("tail", "musttail", "notail") else None
        opcode = tokens.take() if tail else opcode
        flags = tokens.take_while(FLAGS) | (self._metadata.keys() & {"fpmath"})
        if opcode in _FUNCLETS:
            raise Unsupported(f"exception handling in the manner of Windows (`{opcode}`)")
        if opcode in _HOSTED and not self.layout.dialect.is_hosted:
            raise Unsupported(f"{_HOSTED[opcode]} (`{opcode}`)")
        if opcode in ("ret", "br", "switch", "indirectbr", "unreachable"):
            self._terminator(opcode, line)
        elif opcode in ("invoke", "callbr"):
            self._invoke(line, flags)
        elif opcode == "call":
            self.locals[self._name] = self._call(tail, flags)
        elif opcode == "alloca":
            self.locals[self._name] = self._alloca(in_entry=in_entry)
        elif statement := getattr(self, f"_do_{opcode}", None):
            self.locals[self._name] = statement()
        else:
            terms = self.compute(opcode)
            if opcode in ("shl", "lshr", "ashr") and terms[0].args[1].value is None:
                flags |= {"bounded"}
            self.locals[self._name] = self._define(terms, flags)

    def _successors(self, line: str) -> tuple[ir.Block, ...]:
        return tuple(self._blocks[name] for name in targets(line))

    def _terminator(self, opcode: str, line: str) -> None:
        operands: list[Term] = []
        skipped = ("[", ",") if opcode in ("switch", "indirectbr") else ("void", ",")
        while self.tokens.peek() not in ("", "]"):
            if self.tokens.accept("label") or self.tokens.peek() in skipped:
                self.tokens.take()
            else:
                operands += self.typed().terms
        self._block.terminator = ir.Terminator(
            self._position, opcode, tuple(operands), self._successors(line), metadata=self._metadata
        )

    def _invoke(self, line: str, flags: frozenset[str]) -> None:
        """The call gets a block of its own, so that all which the other ways need comes first."""
        before, calling = self._block, ir.Block(self._block.name)
        normal, *others = self._successors(line)
        weights = ir.weighted([_RARELY, *(1 for _ in others)])
        before.terminator = ir.Terminator(
            self._position, "invoke", (), (calling, *others), metadata=weights
        )
        self._enter(calling)
        self.locals[self._name] = self._call(None, flags | {"invoke", "nobuiltin"})
        calling.terminator = ir.Terminator(self._position, "br", (), (normal,))
        self._sources[before, normal] = [before, calling] if normal in others else [calling]

    def _do_resume(self) -> tuple[Term, ...]:
        self._builtin("resume", [self.typed()], VOID)
        self._block.terminator = ir.Terminator(self._position, "unreachable")
        return ()

    def _do_phi(self) -> tuple[Term, ...]:
        t = self.type()
        results = self._fresh(t)
        phis = [ir.Phi(self._position, result, {}) for result in results]
        self._block.phis += phis
        self._pending.append((self._block, phis, t, self.tokens))
        return results

    def _incoming(self, phis: list[ir.Phi], t: IrType) -> None:
        tokens = self.tokens
        self._position = phis[0].position if phis else 0
        while tokens.peek() == "[":
            start, name = tokens.at, tokens.group()[-1]
            if source := self._blocks.get(name):
                sources = self._sources.get((source, self._block), [source])
                end, tokens.at = tokens.at, start + 1
                for phi, term in zip(phis, self.operand(t), strict=True):
                    phi.incoming |= dict.fromkeys(sources, term)
                tokens.at = end
            tokens.accept(",")


def targets(line: str) -> list[str]:
    return list(filter(None, _TARGET.findall(line)))


def instructions(lines: list[str]) -> list[str]:
    """The labels and instructions of a body, each on one line."""
    joined: list[str] = []
    for line in lines:
        if line.startswith("    #dbg_"):
            continue
        if line.startswith(("    ", "  ]")):
            joined[-1] += line
        elif line.strip() and not line.lstrip().startswith(";"):
            joined.append(line)
    return joined


def split_blocks(lines: list[str], entry: str = "%0") -> dict[str, _Lines]:
    blocks: dict[str, _Lines] = {}
    name, position = entry, 0
    for line in instructions(lines):
        if label := _LABEL.match(line):
            name = f"%{label[1]}"
        else:
            blocks.setdefault(name, []).append((position, line.strip()))
            position += 1
    return blocks


def reachable(blocks: dict[str, _Lines]) -> dict[str, _Lines]:
    """In reverse postorder, so that a value is read before all of its uses but phis."""
    cfg = Cfg(next(iter(blocks)), lambda name: targets(blocks[name][-1][1]))
    return {name: blocks[name] for name in cfg.order}
