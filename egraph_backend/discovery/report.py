"""What a search found, and the file of rules that says so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import wrap

from markupsafe import Markup

from ..rewrite import Rule, RuleSet
from .source import Source, imports

_WIDTH = 96


def _counted(count: float, noun: str) -> str:
    return f"{count:g} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Find:
    """A proved rule, and what it alone saves on the functions that it was measured on."""

    source: Source = field(repr=False)
    gain: float
    """By the cost model."""
    instructions: float
    better: int
    measured: int
    """Counts of functions."""
    place: str
    example: str
    before: Sequence[str]
    after: Sequence[str]
    """The opcodes for the example."""

    @property
    def doc(self) -> list[str]:
        saved = f"Saves {_counted(self.instructions, 'instruction')} and {self.gain:.1f} of cost"
        old, new = (", ".join(own) or "nothing" for own in (self.before, self.after))
        return [
            f"{saved}, in {self.better} of {_counted(self.measured, 'function')} tried.",
            "",
            *wrap(f"In {self.place}: {self.example}", _WIDTH),
            *wrap(f"was {old}, and is now {new}.", _WIDTH),
        ]

    @cached_property
    def rule(self) -> Rule:
        return self.source.rule(self.doc)


@dataclass
class Discovery:
    """Print it, or write its `text` to a file for `--rules`."""

    cpu: str
    finds: list[Find] = field(default_factory=list)
    """The greatest gain first."""
    functions: int = 0
    unread: int = 0
    """The functions that there was no time to select."""
    windows: int = 0
    searched: int = 0
    stop: str = "finished"
    """Or `time`, or `interrupted`."""
    refused: list[str] = field(default_factory=list)

    @property
    def rules(self) -> RuleSet:
        return RuleSet(find.rule for find in self.finds)

    @property
    def summary(self) -> str:
        where = f"{self.searched} of {_counted(self.windows, 'window')}"
        text = f"{_counted(len(self.finds), 'rule')} for {self.cpu}, from {where}"
        text += f" in {_counted(self.functions, 'function')}"
        text += f" of {self.functions + self.unread}" if self.unread else ""
        return text + {"time": "; time ran out", "interrupted": "; interrupted"}.get(self.stop, "")

    @property
    def text(self) -> str:
        head = f"# {self.summary}.\n"
        if not self.finds:
            return head
        head += "# Each is proved. The greatest measured gain comes first.\n\n"
        head += imports(find.source for find in self.finds)
        return "\n\n".join([head, *(find.source.text(find.doc) for find in self.finds)])

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        return str(Markup("<pre>{}</pre>").format(self.text))
