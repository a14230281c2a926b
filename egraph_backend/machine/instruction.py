"""Machine instructions. Each has one meaning, which is also the pattern that selects it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

from ..ir.function import State
from ..ir.operation import may_trap
from ..ir.term import Term, Variable, const, postorder, shared
from ..ir.types import Type, i1
from ..rewrite import Refine, Rule


@dataclass(frozen=True, eq=False, repr=False)
class Bank:
    """A kind of place for values: a register class, a flag, or an inline operand such as an
    address.

    A value narrower than the bank's `type` sits in the low bits, and the other bits are arbitrary.
    """

    name: str
    """For registers, LLVM's name of the class."""
    type: Type
    holds: Callable[[Type], bool] | None = None
    """Which types it takes, if not only its own."""
    _: KW_ONLY
    uniform: bool = False
    """Whether it takes only values that all lanes agree on."""
    fixed: str | None = None
    """For a flag, its one physical register.

    A flag is never copied: if clobbered, it is set again.
    """
    inline: bool = False
    """Whether its instructions are written into their users, as addressing modes are."""

    def takes(self, t: Type) -> bool:
        return t is self.type or (self.holds is not None and self.holds(t))

    @cached_property
    def is_register(self) -> bool:
        return not (self.inline or self.fixed or self is BRANCH)

    def __repr__(self) -> str:
        return self.name


EFFECT = Bank("memory", i1, lambda t: t.is_memory)
"""The bank of memory states. A store has its result here."""
BRANCH = Bank("branch", i1)
"""A conditional branch has its result here, and its meaning says when it is taken."""


@dataclass(frozen=True, eq=False, repr=False)
class Immediate:
    """A set of constants that an operand can encode. Both functions get the bits and the type."""

    name: str
    fits: Callable[[int, Type], object] = lambda value, t: True
    encode: Callable[[int, Type], object] = lambda value, t: t.signed(value)
    """The text in MIR, which may be several operands."""
    size: int = 0
    """The bytes that it adds to the instruction."""

    @classmethod
    def signed(cls, bits: int) -> Immediate:
        return cls(f"s{bits}", lambda value, t: -(1 << bits - 1) <= t.signed(value) < 1 << bits - 1)

    @classmethod
    def unsigned(cls, bits: int) -> Immediate:
        return cls(f"u{bits}", lambda value, t: value < 1 << bits, lambda value, t: value)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False, repr=False)
class Leaf:
    """A set of symbols or stack slots that an operand can name."""

    name: str
    accepts: Callable[[Any], object]
    size: int = 0

    def __repr__(self) -> str:
        return self.name


Kind = Bank | Immediate | Leaf


class Operand:
    """A type, and each kind of place that a value of it may come from."""

    def __init__(self, t: Type, *kinds: Kind, register_class: str | None = None) -> None:
        """`register_class` is a subclass of the bank's that this operand needs."""
        self.type, self.register_class = t, register_class
        self.kinds = kinds or (EFFECT,)

    @property
    def is_constant(self) -> bool:
        return all(isinstance(kind, Immediate) for kind in self.kinds)


class Access(NamedTuple):
    """A read or write of memory.

    `operand` is the index of its state, and `verb` is as MIR has it.
    """

    operand: int
    verb: str
    bits: int


Meaning = Callable[..., Term | tuple[Term, ...]]


@dataclass(eq=False, repr=False)
class Instruction:
    """One form of a machine instruction. Several forms may share an opcode."""

    opcode: str
    meaning: Meaning
    """Takes a term for each operand, and gives a term for each result."""
    operands: Sequence[Operand]
    results: Bank | Sequence[Bank]
    _: KW_ONLY
    syntax: str | None = None
    """The MIR operands, if not simply in order: with `{0}`, `{1}`, `{undef}` and `{target}`."""
    covers: Sequence[Callable[..., Term]] = ()
    """Looser patterns that the first result also implements. Each is proved as a `Refine`."""
    builds: Callable[[int], Iterable[tuple[int, ...]]] | None = None
    """Proposes operands that give a wanted constant. Each proposal is checked by evaluation."""
    clobbers: Sequence[Bank] = ()
    implicit: str = ""
    """Further MIR operands, such as `implicit $exec`."""
    prefix: str = ""
    """MIR flags before the opcode, each followed by a space."""
    legal: Callable[[Sequence[Kind]], object] | None = None
    """Whether this combination of operand kinds can be encoded.

    An immediate of size 0 must always be allowed.
    """
    accepts: Callable[[State], object] | None = None
    """Whether it may access memory with these flags."""
    needs_aligned: bool = False
    """Whether it may only use addresses that the input itself accesses with this size and
    alignment.

    The flags of a state are not enough: where misaligned accesses are allowed, a rule may have made
    one under any flags.
    """
    reads: bool = True
    """False if LLVM does not count it as a load, though its meaning loads: a conditional store."""
    expand: Callable[[Any], Iterable[Any]] | None = None
    """Takes its `Apply`, and gives the instructions that MIR has in its place."""
    calls: bool = False
    """Whether that expansion calls a function, so that the frame must allow for it."""
    traits: Collection[object] = ()
    """Properties that only the target's own costs and passes read."""
    needs: str | None = None
    """A CPU feature."""
    tied: int | None = None
    """The operand whose register the result takes. If that value lives on, it costs a copy."""
    count: float = 1
    """How many instructions it becomes in the final code. A subregister copy counts as 0."""
    size: int = 4
    latency: float = 1
    """In cycles. A CPU's `MachineModel` sets this and `stall`, unless either is given."""
    stall: float = 0
    """How many other instructions could run in the extra time that a slow one takes."""

    def __post_init__(self) -> None:
        self.banks = (self.results,) if isinstance(self.results, Bank) else tuple(self.results)

    def __repr__(self) -> str:
        forms = ("|".join(map(str, operand.kinds)) for operand in self.operands)
        return f"{self.opcode}({', '.join(forms)})"

    def __call__(self, *operands: Term | int) -> Term:
        """The meaning of the first result, so that a rule can name the instruction it aims at."""
        pairs = zip(operands, self.operands, strict=True)
        made = self.meaning(*(a if isinstance(a, Term) else const(a, o.type) for a, o in pairs))
        return made[0] if isinstance(made, tuple) else made

    @cached_property
    def parameters(self) -> tuple[Term, ...]:
        return tuple(
            Variable(f"x{i}", o.is_constant).of(o.type) for i, o in enumerate(self.operands)
        )

    @cached_property
    def meanings(self) -> tuple[Term, ...]:
        """The term of each result, with `parameters` as its variables."""
        made = self.meaning(*self.parameters)
        terms = tuple(shared(made if isinstance(made, tuple) else [made]))
        if not all(b.takes(t.type) for b, t in zip(self.banks, terms, strict=True)):
            raise TypeError(
                f"{self} gives {[t.type for t in terms]}, which {self.banks} cannot hold"
            )
        return terms

    @cached_property
    def patterns(self) -> list[tuple[int, Term]]:
        """The terms that it can be selected for, each with the index of the result.

        An instruction that writes memory must run exactly once. So it is selected only for its
        store, and for a flag that it sets beside it.
        """
        is_offered = (
            bank is EFFECT or not self.stores or self.stores_with_flag for bank in self.banks
        )
        own = list(compress(enumerate(self.meanings), is_offered))
        return own + [(0, shared([cover(*self.parameters)])[0]) for cover in self.covers]

    @cached_property
    def stores(self) -> bool:
        return EFFECT in self.banks

    @property
    def stores_with_flag(self) -> bool:
        return len(self.banks) == 2 and self.banks[0] is EFFECT and bool(self.banks[1].fixed)

    @cached_property
    def is_move(self) -> bool:
        """Whether its result is its only operand, unchanged."""
        return len(self.parameters) == 1 and self.meanings[0] is self.parameters[0]

    @property
    def is_inline(self) -> bool:
        return self.banks[0].inline

    @cached_property
    def gives_condition(self) -> bool:
        return bool(self.banks[0].fixed) or self.banks[0] is BRANCH

    @cached_property
    def is_particular(self) -> bool:
        """Whether only some blocks may run it, or its cost depends on what is live there."""
        return bool(self.accesses or self.may_trap or self.gives_condition) or self.tied is not None

    @cached_property
    def flags(self) -> tuple[Bank, ...]:
        """The flags that it sets or clobbers."""
        return (*(bank for bank in self.banks if bank.fixed), *self.clobbers)

    @cached_property
    def may_trap(self) -> bool:
        """Whether it may trap. If so, it never runs earlier than in the input."""
        return may_trap(self.meanings)

    @cached_property
    def accesses(self) -> list[Access]:
        found = []
        for term in postorder(self.meanings):
            if term.args and term.args[0].type.is_memory:
                state = term.args[0]
                while state.args:
                    state = state.args[0]
                writes = term.type.is_memory
                verb = "load store" if term.op.operation.writes else "store" if writes else "load"
                bits = (term.args[-1] if writes else term).type.bits
                found.append(Access(self.parameters.index(state), verb, bits))
        return [access for access in found if self.reads or access.verb != "load"]

    @cached_property
    def address_operands(self) -> list[int]:
        """The operands from which the addresses of its accesses are made."""
        accesses = (t for t in postorder(self.meanings) if t.args and t.args[0].type.is_memory)
        parts = set(postorder(access.args[1] for access in accesses if self.accesses))
        return [i for i, parameter in enumerate(self.parameters) if parameter in parts]

    def obligation(self) -> Rule | None:
        """The claim that each of `covers` allows what the instruction gives."""
        if not self.covers:
            return None

        def covers() -> list[Refine]:
            return [Refine(cover(*self.parameters), self.meanings[0]) for cover in self.covers]

        return Rule(covers, {}, name=f"{self}.covers", needs=self.needs)
