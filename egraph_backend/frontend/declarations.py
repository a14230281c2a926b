"""Signatures, attributes and global symbols, as they stand in `define`, `declare` and `call`."""

from dataclasses import dataclass, field

from ..errors import Unsupported
from ..ir.function import Parameter, Symbol
from .layout import IrType, Layout, Pointer, starts_type
from .tokens import Tokens

_CONSTANT_WORDS = frozenset(
    "true false null undef poison zeroinitializer none splat getelementptr bitcast "
    "addrspacecast inttoptr ptrtoint ptrtoaddr trunc add sub xor blockaddress "
    "dso_local_equivalent no_cfi extractelement insertelement shufflevector".split()
)
_POINTEE = ("byval", "byref", "sret")
_LOCAL = {"dso_local", "internal", "private", "hidden", "protected"}


@dataclass
class Attributes:
    words: set[str] = field(default_factory=set)
    pointee: IrType | None = None
    align: int | None = None
    range: tuple[int, int] | None = None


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
            inside = tokens.group()
            if word == "range" and inside[1].lstrip("-").isdigit():
                width = int(inside[0][1:])
                low, size = int(inside[1]), (int(inside[3]) - int(inside[1])) % (1 << width)
                found.range = (low, low + size - 1) if size else None


def parameter(t: IrType, attributes: Attributes, layout: Layout) -> Parameter:
    members, stored = layout.members(t), attributes.pointee or t
    return Parameter(
        types=tuple(member for _, member in members),
        attributes=frozenset(attributes.words),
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


def read_symbol(line: str, layout: Layout) -> Symbol:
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
    if not is_function:
        if tokens.items[end] == "ifunc":
            raise Unsupported(f"the ifunc {name}")
        space = int(words[words.index("addrspace") + 2]) if "addrspace" in words else 0
        if "thread_local" in words:
            stated = words[words.index("thread_local") + 1 :]
            model = stated[1] if stated[:1] == ["("] else "generaldynamic"
        tokens.at = end + 1
        t = layout.parse(tokens)
        size = layout.size(t)
        if tokens.items[end] != "alias":
            align = int(tokens.after("align") or layout.align(t))
    return Symbol(
        name,
        local=not _LOCAL.isdisjoint(words),
        align=align,
        space=space,
        size=size,
        is_function=is_function,
        defined={"declare", "external", "extern_weak", "available_externally"}.isdisjoint(words),
        weak="extern_weak" in words,
        thread_local=model,
    )
