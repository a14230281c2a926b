"""What selection gives: for a function, and for a module."""

from dataclasses import dataclass, field

from ..conveniences import Top
from ..errors import Unsupported
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..machine.code import MachineFunction
from ..machine.cpu import Linking
from ..machine.target import Target
from ..rewrite.egraph.reach import Footprint
from ..rewrite.rule import Instance
from .cover import Cover


@dataclass
class Selected:
    name: str
    code: MachineFunction
    cost: float
    optimal: bool
    """Whether no cheaper selection exists in the e-graph."""
    nodes: int
    stop: str
    """Why rewriting ended: `saturated`, or the first limit of `Budget` that struck."""
    regions: list[Cover] = field(default_factory=list, repr=False)
    """Kept only if the `Selector` was asked to."""
    bound: float | None = None
    """A lower bound on the cost, if the strategy proves one."""
    seconds: dict[str, float] = field(default_factory=dict, repr=False)
    """By stage. A batch's time in rewriting is shared out by the size of each e-graph."""

    promised: list[tuple[int, Instance]] = field(default_factory=list, repr=False)
    """The rules that used a promise of the IR, each with the position of that instruction."""
    limit: str | None = None
    """The limit of the strategy that ended its search, if one did."""
    footprints: list[Footprint] = field(default_factory=list, repr=False)
    """One for each region, if they were asked for."""
    is_reused: bool = field(default=False, repr=False)
    """Whether it was selected under other rules, none of whose differences can fire in it."""

    def __repr__(self) -> str:
        return Top.conveniences.text(self)

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)


@dataclass
class Refused:
    name: str
    reason: str
    file: str
    line: int | None = None
    text: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        source = f"\n    {self.text}" if self.text else ""
        return f"{place}: cannot select {self.name}: {self.reason}{source}"


@dataclass
class Selection:
    """The outcome for one module."""

    source: Module
    module: Module
    """As the target has prepared it."""
    target: Target
    linking: Linking
    outcomes: dict[str, Selected | Refused] = field(default_factory=dict)
    """By symbol, in the module's order."""
    printed: dict[str, str] = field(default_factory=dict)
    """If selection was stopped after a stage, what that made of each function, by name."""

    @property
    def functions(self) -> list[Selected]:
        return [o for o in self.outcomes.values() if isinstance(o, Selected)]

    @property
    def refused(self) -> list[Refused]:
        return [o for o in self.outcomes.values() if isinstance(o, Refused)]

    def __getitem__(self, name: str) -> Selected:
        """The function of this name. Raises `Unsupported` if it was refused."""
        outcome = {outcome.name: outcome for outcome in self.outcomes.values()}[name]
        if isinstance(outcome, Refused):
            raise Unsupported(str(outcome))
        return outcome

    def refuse(self, symbol: str, error: Unsupported) -> None:
        module = self.module if symbol in self.module.functions else self.source
        line, text = module.locate(symbol, error.position)
        name, file = display_name(symbol), self.source.name
        self.outcomes[symbol] = Refused(name, str(error), file, line, text)

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.outcomes.values()))

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)
