"""A module's text, taken apart: its symbols, types, attributes, metadata and function bodies."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ...ir.function import Global, Symbol
from ...ir.types import Type
from ..dialect import Dialect
from ..names import BLOCK_ADDRESS, NAME, addressed, block_address, symbol_in
from ..vocabulary import FUNCTION, STRING, vet
from .declarations import Prototype, convention, read_prototype, read_symbol
from .layout import Layout
from .metadata import Nodes
from .tokens import Tokens

LINKAGES = frozenset(
    "private internal linkonce linkonce_odr weak weak_odr available_externally common appending "
    "extern_weak".split()
)
HIDDEN = "egsel-"
"""Before the name of an attribute, it keeps LLVM from seeing it."""
_MEDIUM_CODE_MODEL = 3
_TYPE = re.compile(rf"(%{NAME}) = type (.*)")
_VARIABLE = re.compile(
    rf"@{NAME} = .*?(?:addrspace\((\d+)\) )?(?:\w+_initialized )?(?:global|constant) "
)
_ATTRIBUTE = re.compile(r'"([^"]*)"(?:="([^"]*)")?|(\w+)(?:\(([^)]*)\)|=\d+)?')
_SYMBOL = re.compile(f"@{NAME}")
_CALLEE = re.compile(
    rf"  (?:%{NAME} = )?(?:\w*tail )?(?:call|invoke) (?:.*? (?:(@{NAME})|%{NAME})\()?"
)


class Outline:
    """The text must be as LLVM prints it. It serves as an `ir.function.Outline`."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.lines: list[str] = []
        """Every line outside a function's body, less the numbered metadata and the comments."""
        self.headers: dict[str, str] = {}
        """The line that introduces each symbol."""
        self.bodies: dict[str, list[str]] = {}
        self.groups: dict[str, dict[str, str]] = {}
        """The attributes that `#0` and so on stand for."""
        self._keywords: dict[str, list[str]] = {}
        """Those of each group that are not strings."""
        self.nodes = Nodes()
        self._entities: dict[str, Global] = {}
        self._prototypes: dict[str, Prototype] = {}
        self._symbols: dict[str, Symbol] = {}
        types: dict[str, str] = {}
        lines = iter(text.split("\n"))
        for line in lines:
            if line.startswith("!"):
                name, _, node = line.partition(" = ")
                self.nodes.texts[name] = node
                if name[1:].isdigit():
                    continue
            elif not line or line.startswith(";"):
                continue
            self.lines.append(line)
            if line.startswith(("@", "define ", "declare ")):
                self.headers[symbol_in(line)] = line.removesuffix(" {")
            if line.startswith("define "):
                body = list(iter(lines.__next__, "}"))
                if " available_externally " not in line.partition("@")[0]:
                    self.bodies[symbol_in(line)] = body
            elif named := _TYPE.match(line):
                types[named[1]] = named[2]
            elif line.startswith("attributes "):
                found = _ATTRIBUTE.findall(line.partition("{")[2])
                group = line.split()[1]
                self.groups[group] = {a.removeprefix(HIDDEN) or c: b or d for a, b, c, d in found}
                self._keywords[group] = [keyword for _, _, keyword, _ in found if keyword]
        self.layout = Layout(dialect, types)

    @cached_property
    def triple(self) -> str:
        return next(x for x in self.lines if x.startswith("target triple")).split('"')[1]

    @property
    def functions(self) -> list[str]:
        """The symbols of the functions that are defined here, in order."""
        return list(self.bodies)

    def variables_in(self, space: int) -> list[str]:
        found = ((name, _VARIABLE.match(line)) for name, line in self.headers.items())
        return [name for name, variable in found if variable and int(variable[1] or 0) == space]

    @cached_property
    def flags(self) -> Mapping[str, Any]:
        name = "!llvm.module.flags"
        return (
            {key: value for _, key, value in self.nodes[name]} if name in self.nodes.texts else {}
        )

    def symbol(self, name: str) -> Symbol:
        if name not in self._symbols:
            is_far = self.flags.get("Code Model", 0) >= _MEDIUM_CODE_MODEL
            self._symbols[name] = read_symbol(self.headers[name], self.layout, is_far=is_far)
        return self._symbols[name]

    def prototype(self, name: str) -> Prototype | None:
        """That of a function; an alias has none."""
        if name not in self._prototypes and not self.headers[name].startswith("@"):
            self._prototypes[name] = read_prototype(Tokens(self.headers[name]), self.layout)
        return self._prototypes.get(name)

    def vet_group(self, group: str, *, is_own: bool) -> None:
        """Strings on a call matter only where the reader of calls looks for them."""
        keywords, own = self._keywords[group], self.groups[group]
        vet(FUNCTION, keywords, self.dialect.vocabulary)
        if is_own:
            vet(STRING, (key for key in own if own[key] != "false"), self.dialect.vocabulary)

    @cached_property
    def _addressed(self) -> dict[str, dict[str, Symbol]]:
        found: dict[str, dict[str, Symbol]] = {}
        for lines in (self.lines, *self.bodies.values()):
            for function, block in BLOCK_ADDRESS.findall("\n".join(lines)):
                found.setdefault(function, {})[addressed(block)] = block_address(function, block)
        return found

    def addressed_blocks(self, name: str) -> Mapping[str, Symbol]:
        return self._addressed.get(name, {})

    def entity(self, name: str) -> Global:
        if name not in self._entities:
            self._entities[name] = self._entity(name)
        return self._entities[name]

    def _entity(self, name: str) -> Global:
        line, metadata = self.nodes.attached(self.headers[name])
        symbol, words = self.symbol(name), Tokens(line).rest()
        groups = [self.groups[word] for word in words if word in self.groups]
        return Global(
            symbol,
            linkage=next((word for word in words if word in LINKAGES), "external"),
            convention=convention(set(words[: words.index(name)])),
            attributes={key: value for group in groups for key, value in group.items()},
            metadata=metadata,
            has_value=symbol.defined and not symbol.is_function and self._has_value(line),
        )

    def _has_value(self, line: str) -> bool:
        tokens = Tokens(line)
        while tokens.take() not in ("global", "constant", "alias", "ifunc"):
            pass
        self.layout.parse(tokens)
        return tokens.peek() not in ("undef", "poison")

    def callees(self, name: str) -> list[str | None]:
        calls = filter(None, map(_CALLEE.match, self.bodies[name]))
        return list(dict.fromkeys(call[1] for call in calls))

    def mentions(self, name: str) -> frozenset[str]:
        return frozenset(_SYMBOL.findall("\n".join(self.bodies[name])))

    def state_type(self, space: int) -> Type:
        return self.layout.state_type(space)

    def is_constant(self, space: int) -> bool:
        return space in self.dialect.constant_spaces
