"""Whole functions: blocks of statements over terms.

Pointers are integers, and an aggregate is the tuple of its scalar and vector members. A term may
use the terms of any block that dominates its own. A load reads memory as it is where the statement
that defines it stands: the `Effect` and `Call` statements of a block, in their order, change it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Protocol

from .operation import Operator
from .term import Term
from .types import Type, i64

Metadata = Mapping[str, tuple[Any, ...]]
"""By kind, the numbers, strings and inner tuples of a node: `{"fpmath": (2.5,)}`."""
NO_METADATA: Metadata = MappingProxyType({})
NO_ADDRESS = i64
"""The type of a callee that is an intrinsic, whose address is never computed."""


@dataclass(frozen=True, eq=False)
class Named:
    """A leaf that stands for an argument, a phi, or the result of a call or of `freeze`."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Undefined:
    """One use of `undef` or `poison`."""

    poison: bool = False

    def __str__(self) -> str:
        return "poison" if self.poison else "undef"


@dataclass(frozen=True)
class Symbol:
    """The address of a global variable or of a function."""

    name: str
    """As IR writes it, with the @ and any quotes."""
    local: bool = False
    """Whether it is known to bind within the linked unit, and so near to the code."""
    align: int = 1
    space: int = 0
    size: int = 0
    is_function: bool = False
    defined: bool = False
    weak: bool = False
    """Whether the address may be null."""
    thread_local: str | None = None
    """The TLS model that the IR states: `generaldynamic` if it states none."""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Slot:
    """The address of stack memory: an `alloca`, or an argument's place at `offset`."""

    size: int
    align: int
    offset: int | None = None
    name: str = ""
    array: int = 0
    """The bytes of the largest array in it, which a program might overrun."""

    def __str__(self) -> str:
        return self.name or f"stack+{self.offset}"


@dataclass(frozen=True)
class State:
    """Memory between two effects of a block, with the flags of the accesses made to it."""

    epoch: int
    """Counts the `Effect` and `Call` statements before it, in the block where it was written."""
    align: int | None = None
    """None if each access is aligned to its own size."""
    volatile: bool = False
    ordering: str | None = None
    scope: str | None = None
    invariant: bool = False
    """Whether no effect changes what is read."""
    nontemporal: bool = False
    """Whether the data is not worth a place in the cache."""

    @property
    def is_plain(self) -> bool:
        return not self.volatile and self.ordering is None

    @property
    def for_load(self) -> State:
        """The flags of the load within an atomic update: the same, without any release ordering."""
        weaker = {"release": "monotonic", "acq_rel": "acquire"}
        return replace(self, ordering=weaker.get(str(self.ordering), self.ordering))

    @property
    def words(self) -> list[str]:
        """The flags that differ from the defaults, as words for printing."""
        marks = {"volatile": self.volatile, "invariant": self.invariant}
        marks["non-temporal"] = self.nontemporal
        stated = [self.ordering, self.scope, self.align and f"align {self.align}"]
        return [*(word for word in marks if marks[word]), *(word for word in stated if word)]

    def __str__(self) -> str:
        return f"memory{self.epoch}"


def alignment_at(offset: int, align: int) -> int:
    """What is known of the alignment at an offset from an aligned address."""
    return min(align, offset & -offset or align)


@dataclass(eq=False)
class Statement:
    position: int
    """The index of the IR instruction in its function."""
    metadata: Metadata = field(default_factory=lambda: NO_METADATA, kw_only=True)


@dataclass(eq=False)
class Define(Statement):
    """A value without side effects. `flags` holds `nsw` and its kin, which selection ignores."""

    term: Term
    flags: frozenset[str] = frozenset()


@dataclass(eq=False)
class Effect(Statement):
    """Something that happens exactly once and in order: a store, or a volatile or atomic access."""

    term: Term
    state: State


@dataclass(eq=False)
class Freeze(Statement):
    result: Term
    operand: Term


@dataclass(frozen=True)
class Parameter:
    """An argument or a result, as the calling convention sees it."""

    types: tuple[Type, ...]
    attributes: frozenset[str] = frozenset()
    """`zeroext`, `signext`, `inreg`, `byval`, `sret` and so on."""
    size: int = 0
    align: int = 1
    """Size and alignment in memory; of the pointee for `byval` and `byref`."""
    offsets: tuple[int, ...] = (0,)
    """Where each member lies in memory."""
    space: int | None = None
    """The address space, if this is a pointer."""
    range: tuple[int, int] | None = None
    """The least and greatest value, if the IR states them."""
    pointee_align: int = 1
    """For a pointer, the alignment that the IR states."""


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    result: Parameter
    convention: str = "ccc"
    fixed: int | None = None
    """For a variadic function, the number of named parameters."""


@dataclass(eq=False)
class Call(Statement):
    """A call, or an intrinsic that is no term.

    `fence`, `frem`, `va_arg`, `resume` and a dynamic `alloca` are calls too, to that name with
    no @.
    """

    callee: Term
    signature: Signature
    arguments: list[tuple[Term, ...]]
    results: tuple[Term, ...]
    tail: str | None = None
    state: State | None = None
    """The ordering and scope of a `fence`, or the alignment of an `alloca`."""
    attributes: frozenset[str] = frozenset()
    """Those of the call site and of the callee, such as `nobuiltin`, and its fast-math flags."""

    @property
    def name(self) -> str:
        return str(self.callee.data) if isinstance(self.callee.data, Symbol) else "a pointer"

    @property
    def is_intrinsic(self) -> bool:
        return self.name.startswith("@llvm.") or self.name.isidentifier()


@dataclass(eq=False, kw_only=True)
class Assembly(Call):
    """Inline assembly."""

    text: str
    """As IR writes it, without the quotes."""
    constraints: tuple[str, ...]
    """One for each output, input, label and clobber, such as `=&r` or `~{memory}`."""


@dataclass(eq=False, kw_only=True)
class Landing(Call):
    """A `landingpad`. Its results are the exception and the number of the type that matched."""

    clauses: tuple[int | tuple[int, ...], ...]
    """A type to catch, the types that alone may pass, or 0 for a cleanup. See `Function.caught`."""


@dataclass(eq=False, kw_only=True)
class Strict(Call):
    """A float operation that uses the rounding mode of the moment and raises its exceptions."""

    operator: Operator
    signals: bool = False
    """Whether a comparison raises the invalid exception for a quiet NaN too."""


@dataclass(eq=False)
class Phi(Statement):
    result: Term
    incoming: dict[Block, Term]


@dataclass(eq=False)
class Terminator(Statement):
    """`ret`, `br`, `switch`, `table`, `indirectbr`, `invoke` or `unreachable`.

    The operands are the results, the condition if any, or the value and then the cases. The first
    successor is the one taken when the condition holds, or the default.

    `invoke` goes to its first successor, which starts with a call of the same position. That call
    may leave for one of the other successors: by an exception, or as `asm goto` does.
    """

    opcode: str
    operands: tuple[Term, ...] = ()
    successors: tuple[Block, ...] = ()

    @property
    def weights(self) -> tuple[float, ...]:
        """How often each successor is taken, relative to the others, if the IR says."""
        kind, *stated = self.metadata.get("prof", (None,))
        numbers = tuple(w % (1 << 32) for w in stated if not isinstance(w, str))
        is_usable = kind == "branch_weights" and len(numbers) == len(self.successors)
        return numbers if is_usable and any(numbers) else ()


def weighted(weights: Iterable[float]) -> Metadata:
    """The metadata from which a terminator has these `weights`."""
    stated = tuple(weights)
    return {"prof": ("branch_weights", *stated)} if stated else NO_METADATA


@dataclass(eq=False)
class Block:
    name: str
    phis: list[Phi] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)
    terminator: Terminator = field(default_factory=lambda: Terminator(0, "unreachable"))


@dataclass(frozen=True)
class Global:
    """A variable or a function, as other functions see it."""

    symbol: Symbol
    linkage: str
    convention: str = "ccc"
    attributes: Mapping[str, str] = field(default_factory=dict)
    metadata: Metadata = field(default_factory=dict)
    has_value: bool = False
    """Whether a variable starts with contents other than `undef`."""


class Outline(Hashable, Protocol):
    """What a function may know of the module around it. Names have their @."""

    @property
    def triple(self) -> str: ...

    @property
    def functions(self) -> Sequence[str]:
        """Those that are defined here."""

    def variables_in(self, space: int) -> Sequence[str]:
        """The global variables of an address space."""

    @property
    def flags(self) -> Mapping[str, Any]:
        """The module flags, such as `PIC Level`."""

    def entity(self, name: str) -> Global: ...

    def addressed_blocks(self, name: str) -> Mapping[str, Symbol]:
        """The blocks of a function whose address is taken, by name, each with its address."""

    def callees(self, name: str) -> Sequence[str | None]:
        """What a function calls. None stands for a call through a pointer."""

    def mentions(self, name: str) -> frozenset[str]:
        """The symbols in a function's body."""

    def state_type(self, space: int) -> Type:
        """The type of the memory in an address space."""

    def is_constant(self, space: int) -> bool:
        """Whether nothing writes an address space."""


@dataclass(eq=False)
class Function:
    """Blocks are reachable, and each comes after those that dominate it."""

    symbol: Symbol
    signature: Signature
    arguments: list[tuple[Term, ...]]
    blocks: list[Block]
    attributes: dict[str, str] = field(default_factory=dict)
    module: Outline = field(kw_only=True, repr=False)
    personality: str | None = field(default=None, kw_only=True)
    """The function that reads this one's exception table."""
    caught: tuple[str | None, ...] = field(default=(), kw_only=True)
    """The symbols of the exception types, which are numbered from 1. None stands for any."""
    guarded: Mapping[Slot, tuple[Slot, int]] = field(default_factory=dict, kw_only=True)
    """For each slot under a stack protector, the slot that holds it, and its offset there."""

    @property
    def features(self) -> frozenset[str]:
        """Its `target-features`, such as `+vector`."""
        return frozenset(filter(None, self.attributes.get("target-features", "").split(",")))

    @property
    def statements(self) -> Iterator[Statement]:
        return (s for b in self.blocks for s in (*b.phis, *b.body, b.terminator))


def operands_of(statement: Statement) -> list[Term]:
    """The terms that a statement computes or consumes."""
    match statement:
        case Define(term=term) | Effect(term=term) | Freeze(operand=term):
            return [term]
        case Call(callee=callee, arguments=arguments):
            return [callee, *(term for argument in arguments for term in argument)]
        case Phi(incoming=incoming):
            return list(incoming.values())
        case Terminator(operands=operands):
            return list(operands)
    return []


def results_of(statement: Statement) -> list[Term]:
    """The terms that later statements may use."""
    match statement:
        case Define(term=term) | Effect(term=term) | Freeze(result=term) | Phi(result=term):
            return [term]
        case Call(results=results):
            return list(results)
    return []
