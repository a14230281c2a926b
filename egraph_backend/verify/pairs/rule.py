"""A pair as a rule. Its rewrite is proved by our own meanings, so nothing here is trusted."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...driver.cache_files import program_digest
from ...errors import InputError, RuleError, Unsupported
from ...frontend.dialect import Dialect
from ...frontend.llvm import binding
from ...frontend.llvm.module import Module
from ...frontend.names import display_name
from ...ir import function as ir
from ...ir import promises
from ...ir.term import Term, const_bits, postorder, substitute, var
from ...rewrite import Refine, Rewrite, Rule, RuleSet
from ...rewrite.egraph.encoded import check_loadable
from ...rewrite.rule import Instance
from ...smt import solver
from ...smt.decide import EFFORT, Ladder
from .. import store
from ..family import Verdict
from ..gate import SECONDS
from ..limit import OutOfTime, limited
from ..prove import judge
from .refinement import Judgement, Refinement

_STATED = r'(?m)^\s*target\s+{}\s*=\s*"([^"]*)"'


class Pair(Rule):
    """Its verdict is that of LLVM's refinement. It has one member, or none if it is no rewrite."""

    def __init__(self, module: Module, source: str) -> None:
        self.module, self.symbols = module, (source, source.replace("src", "tgt", 1))
        stem, suffix = Path(module.name).stem, display_name(source)[3:].strip("_.")
        name = suffix if suffix[:1].isalpha() else f"{stem}_{suffix}".strip("_")
        super().__init__(lambda: self._member, {}, name=re.sub(r"\W|^(?=\d)", "_", name))
        self.group, self.is_installed = stem, False
        self.location = f"{module.name}:{module.locate(source, None)[0] or 1}"
        self.doc = "".join(map(module.definition, self.symbols))

    def _try_out(self) -> None:
        """Nothing can be mistyped in it."""

    @cached_property
    def _key(self) -> str:
        module = self.module
        rest = [*module.groups.items(), *module.nodes.texts.items(), module.dialect.layout]
        return f"{program_digest()} {self.doc} {rest} {[x for x in module.lines if x[:1] == '%']}"

    def verdict(self, *, quick: bool = False, use_cache: bool = True) -> Verdict:
        found, ladder = Judgement("proved"), Ladder(EFFORT // 50 if quick else EFFORT)
        if not (use_cache and store.recall(f"refines {self._key}")):
            try:
                with limited(SECONDS, f"proving {self.name}"):
                    solver.restart()
                    found = Refinement(self.module, *self.symbols).judge(ladder)
            except Unsupported as error:
                found = Judgement("unknown", f"refused: {error}")
            except OutOfTime:
                found = Judgement("unknown", f"no verdict within {SECONDS} seconds")
            if found.verdict == "proved":
                store.remember(f"refines {self._key}", "proved")
        return Verdict(self.name, found.verdict, 1, "", *found[1:], self.location)

    @cached_property
    def _member(self) -> Rewrite | None:
        try:
            return self.rewrite()
        except Unsupported as error:
            logging.getLogger("egsel").warning(f"{self.location}: {self.name} is no rule: {error}")
            return None

    def rewrite(self) -> Rewrite:
        """A `Rewrite` if the sides are equal, and else a `Refine`. It has only needed guards."""
        lhs, rhs, guards = _sides(*(self.module.function(s, literal=True) for s in self.symbols))
        try:
            check_loadable(Instance(self, {}, Rewrite(lhs, rhs)))
        except (RuleError, TypeError) as error:
            raise Unsupported(str(error).rpartition(f"{self.name}: ")[2]) from None
        if (text := store.recall(f"form {self._key}")) is None:
            text = json.dumps(_weakest(lhs, rhs, guards))
            store.remember(f"form {self._key}", text)
        is_equal, kept = json.loads(text)
        return (Rewrite if is_equal else Refine)(lhs, rhs, [guards[i] for i in kept])


def _weakest(lhs: Term, rhs: Term, guards: Sequence[Term]) -> tuple[bool, list[int]]:
    """Whether the sides are equal, and which guards are needed."""

    def holds(kind: type[Rewrite], kept: list[int]) -> bool:
        with suppress(OutOfTime), limited(SECONDS, "proving a pair"):
            solver.restart()
            rewrite = kind(lhs, rhs, [guards[i] for i in kept])
            return judge(rewrite, Ladder(EFFORT // 4), 0)[1].verdict == "proved"
        return False

    kept = list(range(len(guards)))
    if not holds(Refine, kept):
        raise Unsupported("it is not proved with the promises that a rule can ask for")
    for i in reversed(range(len(guards))):
        kept = fewer if holds(Refine, fewer := [k for k in kept if k != i]) else kept
    return not any(promises.is_promise(guards[i]) for i in kept) and holds(Rewrite, kept), kept


def _sides(source: ir.Function, target: ir.Function) -> tuple[Term, Term, list[Term]]:
    """The pattern, the replacement, and all that the source may assume."""
    names = [re.sub(r"\W", "_", str(x.data)[1:]) for own in source.arguments for x in own]
    types = [x.type for own in source.arguments for x in own]
    if types != [x.type for own in target.arguments for x in own]:
        raise Unsupported("its functions have different types")
    is_distinct = len(set(names)) == len(names)
    given = [var(names[i] if is_distinct else f"x{i}", t) for i, t in enumerate(types)]
    (lhs, assumed), (rhs, _) = _result(source, given), _result(target, given)
    inside = set(postorder([lhs]))
    guards = [promises.promise(flag, term) for flag, term in assumed if term in inside]
    parameters = (p for p in source.signature.parameters for _ in p.types)
    for x, (low, high) in ((x, p.range) for x, p in zip(given, parameters, strict=True) if p.range):
        guards += [x.is_below(high + 1)] if low == 0 and x in inside else []
    return lhs, rhs, guards


def _result(function: ir.Function, given: Sequence[Term]) -> tuple[Term, list[tuple[str, Term]]]:
    """With each promise in it. Our values are never poison, so `freeze` does nothing."""
    block, *others = function.blocks
    if others or len(block.terminator.operands) != 1:
        raise Unsupported("it branches, or does not return one value")
    new = dict(zip((x for own in function.arguments for x in own), given, strict=True))
    assumed: list[tuple[str, Term]] = []

    def made(term: Term) -> Term:
        for x in postorder([term], stop=new):
            if x.type.is_memory or not (x.args or isinstance(x.data, int | ir.Undefined)):
                raise Unsupported("it uses memory or a symbol")
            is_undefined = isinstance(x.data, ir.Undefined)
            new[x] = const_bits(0, x.type) if is_undefined else substitute(x, new)
        return new[term]

    for statement in block.body:
        if isinstance(statement, ir.Freeze):
            new[statement.result] = made(statement.operand)
        elif isinstance(statement, ir.Define):
            term = made(statement.term)
            assumed += [(f, term) for f in sorted(statement.flags) if promises.exists(f, term.op)]
        else:
            raise Unsupported("it has a call, or writes memory")
    return made(block.terminator.operands[0]), assumed


def read_pairs(data: bytes, name: str) -> RuleSet:
    """Each `@src` with its `@tgt`, and each `@src_NAME` with its `@tgt_NAME`."""
    text = binding.decode(data, name) or ""
    triple, layout = (re.search(_STATED.format(key), text) for key in ("triple", "datalayout"))
    dialect = Dialect(triple[1] if triple else "unknown", layout[1] if layout else "e")
    try:
        module = Module.parse(data, name, dialect)
    except InputError as error:
        raise RuleError(str(error)) from None
    return RuleSet(_paired(module))


def _paired(module: Module) -> Iterator[Pair]:
    names: set[str] = set()
    if not module.functions:
        raise RuleError(f"{module.name}: expected the functions @src and @tgt")
    for symbol in module.functions:
        side = display_name(symbol)[:3]
        other = symbol.replace(side, {"src": "tgt", "tgt": "src"}.get(side, "?"), 1)
        if other not in module.bodies:
            line = module.locate(symbol, None)[0]
            wanted = "expected @src_NAME and @tgt_NAME"
            raise RuleError(f"{module.name}:{line}: {symbol} is in no pair; {wanted}")
        if side == "src":
            pair = Pair(module, symbol)
            pair.name += f"_{len(names)}" if pair.name in names else ""
            names.add(pair.name)
            yield pair
