"""A rewrite as Python source. The rule is made by running that text, so that is what is proved."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import Any

from ..explain.formulas import CASTS, INFIX, fact_test, inverted
from ..ir import core, integers
from ..ir.operation import Operation
from ..ir.promises import is_promise
from ..ir.term import Term, postorder, shared
from ..ir.types import Type, i1
from ..rewrite import Rewrite, Rule, annotations

_RULES, _TYPES = "egraph_backend.rewrite", "egraph_backend.ir.types"
_MIRRORED = {"ult": "ugt", "ule": "uge", "slt": "sgt", "sle": "sge"}
_WORDS = {"truncate": "trunc", "zero_extend": "zext", "sign_extend": "sext", "setcc": "compare"}
_LINE = 100

Import = tuple[str, str]


@cache
def _home(operation: Operation) -> Import | None:
    """An installed module that has the operation under a name: if it can be, its definition's."""
    own = getattr(operation.meaning, "__module__", None)
    found = [
        (name != own, ".ir" not in name, "nodes" not in name, len(name), name, k)
        for name in list(sys.modules)
        if name.startswith("egraph_backend.")
        for k, value in vars(sys.modules[name]).items()
        if value is operation and k.isupper() and k[0] != "_"
    ]
    return min(found)[-2:] if found else None


def _names(letters: str) -> Iterator[str]:
    return (f"{letter}{number or ''}" for number in count() for letter in letters)


class Writer:
    def __init__(self, rewrite: Rewrite, family: Type | None) -> None:
        """`family` is the type that is written as `t`."""
        self.imports: set[Import] = {(_RULES, "rule")}
        self._family = family
        leaves = [t for t in postorder([rewrite.lhs]) if not t.args and t.value is None]
        leaves.sort(key=lambda t: t.type.is_memory)
        values, constants = _names("abxyzuvw"), _names("cdekmnpq")
        self.names = {t: next(constants if t.data.constant else values) for t in leaves}

    def use(self, module: str, name: str) -> str:
        self.imports.add((module, name))
        return name

    def type(self, t: Type) -> str:
        if t is self._family:
            return "t"
        if hasattr(sys.modules[_TYPES], str(t)):
            return self.use(_TYPES, str(t))
        return f"{self.use(_TYPES, 'integer')}({t.width})"

    def parameter(self, v: Term) -> str:
        name = "T" if v.type is self._family else str(v.type).upper()
        if hasattr(annotations, name):
            note = self.use(_RULES, name)
        else:
            term = self.use("egraph_backend.ir.term", "Term")
            note = f"{self.use('typing', 'Annotated')}[{term}, {self.type(v.type)}]"
        note = f"{self.use(_RULES, 'Const')}[{note}]" if v.data.constant else note
        return f"{self.names[v]}: {note}"

    def _number(self, c: Term) -> str:
        t = c.type
        if t is self._family:
            named = {t.width: "t.width", t.width - 1: "(t.width - 1)", t.sign_bit: "t.sign_bit"}
            if text := (named | {t.sign_bit - 1: "(t.sign_bit - 1)"}).get(c.data):
                return text
        value = c.data if t is i1 else t.signed(c.data)
        return str(value) if -128 < value < 255 else f"0x{c.data:X}"

    def _typed(self, t: Term) -> str:
        """As an operand that no other tells the type of."""
        if t.value is None:
            return self._operand(t)
        return f"{self.use(_RULES, 'const')}({self.text(t)}, {self.type(t.type)})"

    def _operand(self, t: Term) -> str:
        if not t.args:
            return self.names.get(t) or self._number(t)
        text, is_infix = self._spelled(t)
        return f"({text})" if is_infix else text

    def _receiver(self, t: Term) -> str:
        text = self._typed(t)
        return f"({text})" if text[0] in "~-" else text

    def text(self, t: Term) -> str:
        return self._spelled(t)[0] if t.args else self._operand(t).strip("()")

    def _spelled(self, t: Term) -> tuple[str, bool]:
        """With whether it needs brackets as an operand."""
        operation, name, first, last = t.op.operation, t.op.operation.name, t.args[0], t.args[-1]
        if is_promise(t):
            return f"{self.use(_RULES, t.op.attrs[0])}({self.text(last)})", False
        if test := fact_test(t):
            subject, method, given = test
            argument = given if isinstance(given, int) else self.text(given)
            return f"{self._receiver(subject)}.{method}({argument})", False
        if inverted(t) is not None:
            return f"~{self._typed(first)}", False
        if operation is core.SUB and first.value == 0:
            return f"-{self._typed(last)}", False
        if operation is core.AND and (power := _power_of_two(t)) is not None:
            return f"{self._receiver(power)}.is_power_of_two()", False
        if name in INFIX:
            left = self._operand(first) if last.value is None else self._typed(first)
            return f"{left} {INFIX[name]} {self._operand(last)}", True
        if name in CASTS:
            to = "t" if t.type is self._family else t.width
            return f"{self._receiver(first)}.{CASTS[name]}({to})", False
        if operation in (core.SETCC, integers.SRA):
            method = t.op.attrs[0] if t.op.attrs else "ashr"
            if t.op.attrs and first.value is not None:
                first, last, method = last, first, _MIRRORED.get(method, method)
            return f"{self._receiver(first)}.{method}({self.text(last)})", False
        return self._call(t), False

    def _call(self, t: Term) -> str:
        operation = t.op.operation
        if home := _home(operation):
            head = self.use(*home)
        else:
            head = f'{self.use("egraph_backend.ir.term", "OPERATIONS")}["{operation.name}"]'
        pairs = list(zip(t.args, (*operation.operand_types, *[None] * len(t.args)), strict=False))
        told = [a.type for a, fixed in pairs if a.value is None and not fixed][-1:]
        texts = [
            self.text(a) if a.value is None or fixed or told == [a.type] else self._typed(a)
            for a, fixed in pairs
        ]
        texts += [self.type(a) if isinstance(a, Type) else repr(a) for a in t.op.attrs]
        return f"{head}({', '.join(texts)})"


def _power_of_two(t: Term) -> Term | None:
    subject = t.args[0].args[0] if t.args[0].op.operation is core.SETCC else None
    if subject is None or subject.type is i1:
        return None
    return subject if len(set(shared([t, integers.is_power_of_two(subject)]))) == 1 else None


def name_for(rewrite: Rewrite) -> str:
    """Such as `or_and_sub_to_xor`: the last steps of the pattern, and that of the replacement."""

    def word(t: Term) -> str:
        name = "not" if inverted(t) is not None else t.op.operation.name
        return _WORDS.get(name, name)

    steps = list(dict.fromkeys(word(t) for t in postorder([rewrite.lhs]) if t.args))
    rhs = rewrite.rhs
    rhs = rhs.args[0] if rhs.op.operation is core.TRUNCATE and rhs.args[0].args else rhs
    result = word(rhs) if rhs.args else "operand" if rhs.value is None else "constant"
    return "_".join([*steps[-3:], "to", result])


@dataclass(frozen=True)
class Source:
    """The text of one rule."""

    name: str
    rewrite: Rewrite
    kind: str = "Rewrite"
    family: Type | None = None
    """The type of `rewrite` that stands for each of `types`."""
    types: Sequence[Type] = ()

    @cached_property
    def _written(self) -> tuple[list[str], list[str], set[Import]]:
        writer, rewrite = Writer(self.rewrite, self.family), self.rewrite
        kind, lhs, rhs = writer.use(_RULES, self.kind), rewrite.lhs, rewrite.rhs
        names = sorted(writer.names, key=lambda v: v.data.constant)
        parameters, mark = list(map(writer.parameter, names)), "@rule"
        if self.family:
            parameters.insert(0, f"t: {writer.use(_TYPES, 'Type')}")
            types = ", ".join(writer.use(_TYPES, str(t)) for t in self.types)
            mark += f"(t=[{types}])"
        parts = {"pattern": writer.text(lhs), "replacement": writer.text(rhs)}
        if rewrite.when:
            parts["guards"] = f"[{', '.join(map(writer.text, rewrite.when))}]"
        body: list[str] = []
        for long in (None, "guards", "pattern", "replacement"):
            if long in parts:
                body.append(f"    {long} = {parts[long]}")
                parts[long] = long
            when = f", when={parts['guards']}" if rewrite.when else ""
            last = f"    return {kind}({parts['pattern']}, {parts['replacement']}{when})"
            if len(last) <= _LINE:
                break
        head = [mark, f"def {self.name}({', '.join(parameters)}) -> {kind}:"]
        return head, [*body, last], writer.imports

    def text(self, doc: Sequence[str] = ()) -> str:
        head, body, _ = self._written
        escaped = (line.encode("unicode_escape").decode().replace('"', r"\"") for line in doc)
        lines = "\n".join(f"    {line}".rstrip() for line in escaped).lstrip()
        return "\n".join([*head, *([f'    """{lines}\n    """'] if doc else []), *body]) + "\n"

    def rule(self, doc: Sequence[str] = ()) -> Rule:
        names: dict[str, Any] = {"__name__": "discovered"}
        exec(compile(imports([self]) + self.text(doc), "<discovered>", "exec"), names)
        made: Rule = names[self.name]
        return made


def imports(sources: Iterable[Source]) -> str:
    return import_lines({each for source in sources for each in source._written[2]})


def import_lines(wanted: Iterable[Import]) -> str:
    names: dict[str, list[str]] = defaultdict(list)
    for module, name in wanted:
        names[module].append(name)
    order = sorted(names, key=lambda module: ("." in module, module))
    for own in names.values():
        own.sort(key=lambda n: (not n.isupper() or len(n) == 1, n[0].islower(), _padded(n)))
    return "".join(f"from {module} import {', '.join(names[module])}\n" for module in order)


def _padded(name: str) -> str:
    """So that `i8` sorts before `i16`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(4), name)
