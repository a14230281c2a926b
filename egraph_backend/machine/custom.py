"""Instructions that a CPU lacks, which a file of rules defines by their meaning."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_args, overload

from ..errors import RuleError
from ..ir.memory import LOAD
from ..ir.term import Term, Variable, const, postorder
from ..ir.types import Type, memory
from ..rewrite import Rewrite, Rule
from .instruction import Immediate, Instruction

MOST_OPERANDS = 8
_USUAL = Immediate.signed(12)

Memory = Annotated[Term, memory(64)]
"""The annotation of the operand through which a custom instruction loads."""


class Custom(Rule):
    """An instruction that `custom` has defined.

    It is a `Rule`, so that it can be passed wherever rules are. As a rule it only rewrites its
    meaning to itself.
    """

    acts_beyond_matches = True  # It has other forms, which depend on the target.

    def __init__(
        self, meaning: Callable[..., Term], latency: float, immediates: Mapping[str, Immediate]
    ) -> None:
        super().__init__(lambda: Rewrite(self.term, self.term), {}, name=meaning.__name__)
        self.meaning, self.latency, self.doc = meaning, latency, inspect.getdoc(meaning) or ""
        self.group, self.is_installed = meaning.__module__, False
        self.location = f"{meaning.__code__.co_filename}:{meaning.__code__.co_firstlineno}"
        try:
            self.operands = _operands(meaning, immediates)
            """The type of each operand, and its `Immediate` if it is a constant."""
            names = inspect.signature(meaning).parameters
            pairs = zip(names, self.operands, strict=True)
            self.term = meaning(*(Variable(name, bool(kind)).of(t) for name, (t, kind) in pairs))
            _vet(self.term, len(names), latency)
        except TypeError as error:
            raise RuleError(f"{self.location}: in the instruction {self.name}: {error}") from error

    def __call__(self, *operands: Term | int) -> Term:
        """Its meaning, so that a rule can name the instruction that it aims at."""
        pairs = zip(operands, self.operands, strict=True)
        return self.meaning(*(a if isinstance(a, Term) else const(a, t) for a, (t, _) in pairs))


def _operands(
    meaning: Callable[..., Term], immediates: Mapping[str, Immediate]
) -> list[tuple[Type, Immediate | None]]:
    notes, found = inspect.get_annotations(meaning, eval_str=True), []
    names = inspect.signature(meaning).parameters
    for name, kind in immediates.items():
        if name not in names or not isinstance(kind, Immediate):
            raise TypeError(f"expected `{name}` to name an operand, and to be an Immediate")
    for name in names:
        marks = get_args(notes.get(name))
        t = next((mark for mark in marks if isinstance(mark, Type)), None)
        if t is None or not t.is_memory and (t.lanes or t.bits > 64):
            raise TypeError(f"expected `{name}` to have a scalar type such as I64 or F32")
        found.append((t, immediates.get(name, _USUAL if "const" in marks else None)))
    return found


def _vet(term: object, operands: int, latency: float) -> None:
    if not isinstance(term, Term) or not term.args or term.type.lanes or term.type.bits > 64:
        raise TypeError("expected it to return an operation on its operands, of at most 64 bits")
    reading = (t for t in postorder([term]) if any(a.type.is_memory for a in (t, *t.args[:1])))
    if any(t.args and t.op.operation is not LOAD for t in reading):
        raise TypeError("expected it to do nothing with memory but LOAD")
    if operands > MOST_OPERANDS:
        raise TypeError(f"expected at most {MOST_OPERANDS} operands")
    if sum(isinstance(t.data, Variable) for t in postorder([term])) != operands:
        raise TypeError("expected its meaning to use each operand")
    if not (isinstance(latency, int) and 1 <= latency <= 1000):
        raise TypeError(f"expected a latency of 1 to 1000 cycles, not {latency!r}")


@overload
def custom(meaning: Callable[..., Term], /) -> Custom: ...
@overload
def custom(*, latency: int = 1, **immediates: Immediate) -> Callable[..., Custom]: ...
def custom(meaning: Any = None, /, *, latency: int = 1, **immediates: Immediate) -> Any:
    """Make an instruction of a function from its operands to its result.

    Operands are annotated as a rule's variables are. One that is `Const[...]` is an immediate of 12
    signed bits, unless a keyword of its name gives another `Immediate`.
    """
    if meaning:
        return Custom(meaning, latency, immediates)
    return lambda function: Custom(function, latency, immediates)


Step = Callable[..., Instruction | None]
"""From a term and its variables, the form of a custom instruction that computes it in one cycle."""


@dataclass(frozen=True, kw_only=True)
class StandIn:
    """The assembly with which a target runs a custom instruction. See `emit/stand_ins.py`.

    Each text is a format, and may hold several instructions with `;` between them.
    """

    letters: tuple[str, str] = ("r", "f")
    """The constraints of inline assembly for an integer register and for a float register."""
    jump: str
    """Jumps to `{label}`, and changes no register."""
    open: str
    """Allocates a frame with 8 bytes for each of `MOST_OPERANDS` operands. `close` frees it."""
    close: str
    first_slot: int
    """The offset of the first operand from the stack pointer."""
    call: str
    """Calls `{routine}` with the address of the first slot, and keeps every register and flag."""
    moves: Mapping[Type, Sequence[str]]
    """By the type of a register: its store and its load, with `{register}` and `{offset}`."""
    combine: tuple[str, str]
    """A quick instruction from `{a}` and `{b}` to `{d}`, for integers and for floats. llvm-mca gets
    these in place of the custom instruction, for their dependences."""
    whole: Callable[[str], str] = str
    """The name that `combine` takes for a register, if its parts have names of their own."""
    sequences: Callable[[Step], Iterable[Instruction]] = lambda step: ()
    """The target's instructions that stand for several, where a custom one can shorten them."""
