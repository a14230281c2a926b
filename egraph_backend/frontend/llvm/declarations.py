"""Signatures, attributes and global symbols, as they stand in `define`, `declare` and `call`."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir.function import Parameter, Symbol
from ..vocabulary import GLOBAL, VALUE, row_of, vet
from .layout import IrType, Layout, Pointer, is_bfloat, starts_type
from .tokens import Tokens

_CONSTANT_WORDS = frozenset(
    "true false null undef poison zeroinitializer none splat getelementptr bitcast "
    "addrspacecast inttoptr ptrtoint ptrtoaddr trunc add sub xor blockaddress "
    "dso_local_equivalent no_cfi extractelement insertelement shufflevector".split()
)
_POINTEE = ("byval", "byref", "sret", "elementtype")
_LOCAL = {"dso_local", "internal", "private", "hidden", "protected"}


@dataclass
class Attributes:
    words: set[str] = field(default_factory=set)
    pointee: IrType | None = None
    align: int | None = None
    range: tuple[int, int] | None = None
    groups: dict[str, list[str]] = field(default_factory=dict)
    """The tokens in the brackets after a word."""

    def beside(self, other: "Attributes") -> "Attributes":
        """With those that only `other` states."""
        return Attributes(
            self.words | other.words,
            self.pointee or other.pointee,
            self.align or other.align,
            self.range or other.range,
        )


class Typed(NamedTuple):
    type: IrType
    attributes: Attributes
    name: str = ""


class Prototype(NamedTuple):
    """The first line of a function, up to the end of its parameters."""

    result: Typed
    parameters: list[Typed]
    is_variadic: bool


def read_attributes(tokens: Tokens, layout: Layout) -> Attributes:
    """Every word up to the next type, value or punctuation."""
    found = Attributes()
    while True:
        word = tokens.peek()
        if word.startswith('"'):
            tokens.take()
            if tokens.accept("="):
                tokens.take()
            continue
        if not word[:1].isalpha() or starts_type(word) or word in _CONSTANT_WORDS or '"' in word:
            return found
        found.words.add(tokens.take())
        if word in ("align", "cc"):
            number = int(tokens.take())
            found.align = number if word == "align" else found.align
        elif word in _POINTEE:
            tokens.expect("(")
            found.pointee = layout.parse(tokens)
            tokens.expect(")")
        elif tokens.peek() == "(":
            inside = found.groups[word] = tokens.group()
            if word == "range" and inside[1].lstrip("-").isdigit():
                found.range = closed_range(int(inside[1]), int(inside[3]), int(inside[0][1:]))


def closed_range(start: int, end: int, width: int) -> tuple[int, int] | None:
    """The least and greatest value of a half-open range, as signed numbers or else as unsigned.

    A range may wrap around in both readings, as "anything but 5" does. It then has no such bounds.
    One of a single value is given none either: the analysis would fold it to a constant, and so
    take the unused bits of its register to be known.
    """
    size, half = (end - start) % (1 << width), 1 << width - 1
    signed, unsigned = (start + half) % (2 * half) - half, start % (2 * half)
    for low, limit in ((signed, half), (unsigned, 2 * half)):
        if size > 1 and low + size <= limit:
            return low, low + size - 1
    return None


def read_prototype(tokens: Tokens, layout: Layout) -> Prototype:
    while tokens.items[tokens.at + 1].startswith("!"):  # A declaration has its metadata first.
        tokens.at += 2
    tokens.take()
    before = read_attributes(tokens, layout)
    result, parameters = Typed(layout.parse(tokens), before, tokens.take()), []
    tokens.expect("(")
    while tokens.peek() not in (")", "..."):
        t, attributes = layout.parse(tokens), read_attributes(tokens, layout)
        parameters.append(Typed(t, attributes, tokens.take() if tokens.peek()[0] == "%" else ""))
        tokens.accept(",")
    is_variadic = tokens.accept("...")
    tokens.expect(")")
    return Prototype(result, parameters, is_variadic)


def parameter(t: IrType, attributes: Attributes, layout: Layout) -> Parameter:
    """The attributes of a result stand among the properties of its function."""
    vet(
        VALUE,
        (word for word in sorted(attributes.words) if not row_of(GLOBAL, word)),
        layout.dialect.vocabulary,
    )
    members, stored = layout.members(t), attributes.pointee or t
    return Parameter(
        types=tuple(member for _, member in members),
        attributes=frozenset(attributes.words | {"bfloat"} if is_bfloat(t) else attributes.words),
        size=layout.size(stored),
        align=(attributes.pointee and attributes.align) or layout.align(stored),
        offsets=tuple(offset for offset, _ in members),
        space=t.space if isinstance(t, Pointer) else None,
        range=attributes.range,
        pointee_align=attributes.align or 1,
    )


def convention(words: set[str]) -> str:
    named = (w for w in words if w.endswith("cc") or w.startswith(("amdgpu_", "spir_")))
    return next(named, "ccc")


def read_symbol(line: str, layout: Layout, *, is_far: bool = False) -> Symbol:
    """The symbol that a global variable, an alias, a `define` or a `declare` introduces."""
    tokens = Tokens(line)
    is_function = not line.startswith("@")
    kinds = ("global", "constant", "alias", "ifunc")
    end = next(
        i for i, t in enumerate(tokens.items) if (t[0] == "@" if is_function else t in kinds)
    )
    words = tokens.items[:end]
    name = tokens.items[end] if is_function else words[0]
    space, size, align, model = 0, 0, 2 if is_function else 1, None
    if tokens.items[end] == "ifunc":
        return Symbol(name, is_function=True, defined=True)  # Only the loader knows its address.
    if not is_function:
        space = int(words[words.index("addrspace") + 2]) if "addrspace" in words else 0
        if "thread_local" in words:
            stated = words[words.index("thread_local") + 1 :]
            model = stated[1] if stated[:1] == ["("] else "generaldynamic"
        tokens.at = end + 1
        t = layout.parse(tokens)
        if "sanitize_memtag" in tokens.rest():
            vet(GLOBAL, ["sanitize_memtag"], layout.dialect.vocabulary)
        is_far = is_far or "!absolute_symbol" in tokens.rest() and not space
        is_far = is_far or tokens.after("code_model") in ('"medium"', '"large"')
        size = layout.size(t)
        if tokens.items[end] != "alias":
            align = int(tokens.after("align") or layout.align(t))
    return Symbol(
        name,
        local=not _LOCAL.isdisjoint(words) and (model is not None or not is_far),
        align=align,
        space=space,
        size=size,
        is_function=is_function,
        defined={"declare", "external", "extern_weak", "available_externally"}.isdisjoint(words),
        weak="extern_weak" in words,
        thread_local=model,
    )
