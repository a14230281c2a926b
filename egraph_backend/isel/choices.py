"""An e-graph as goals, and the choices that reach each. `places` then gives them their blocks.

Legality is a matter of which choices exist. In particular no choice waits for a later step than its
class must, so a value can be computed wherever the input has it.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, starmap
from math import inf
from typing import Any, NamedTuple

from ..extract import Choice
from ..ir import core, integers
from ..ir.function import Undefined
from ..ir.memory import LOAD
from ..ir.operation import Operator
from ..ir.promises import EITHER
from ..ir.types import Type, integer
from ..lower.region import Region
from ..machine.costs import TIE_BREAK, is_by_frequency
from ..machine.instruction import BRANCH, EFFECT, Bank, Instruction, Kind
from ..machine.plan import Epoch, Held
from ..machine.target import Target
from ..rewrite.egraph.graph import Graph
from .matching import Form
from .operands import OperandClass, OperandForm, OperandTable
from .recurrences import latency_prices

_FREE = (core.TRUNCATE, integers.ANY_EXTEND, core.BITCAST)
"""Within one bank these leave the register as it is."""

_EXTENSIONS = (core.ZERO_EXTEND, core.SIGN_EXTEND)

_SLACK = TIE_BREAK / 4
"""The bytes that a longer immediate adds are not worth a register."""

record = tuple.__new__
"""Makes a named tuple from its fields, in half the time of its constructor."""

Key = tuple[Any, ...]
"""What names a goal: a class and a bank, or an instruction with its kinds and operands."""
Option = tuple[float, tuple[Key, ...], Any]
"""A choice whose goals have no numbers yet."""
Source = tuple[Kind, int]
"""How an operand is supplied, and its class."""


class Use(NamedTuple):
    """A choice's action: an instruction. Its operands in banks are the choice's goals, in order."""

    instruction: Instruction
    kinds: tuple[Kind, ...]
    classes: tuple[int, ...]
    result: int

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(zip(self.kinds, self.classes, strict=True))


class Result(NamedTuple):
    """A choice's action: one result of the instruction that its only operand stands for."""

    index_: int


class Same:
    """A choice's action: the register of its only operand, which may be of another class."""


class Given(NamedTuple):
    """A choice's action: a leaf that is there already, or the constant condition of a branch."""

    data: Any


_SAME = Same()


def label(action: Any) -> str:
    """A choice's action, in a word."""
    if isinstance(action, Use):
        return action.instruction.opcode
    return str(action.data) if isinstance(action, Given) else type(action).__name__.lower()


class _Numbers(dict[Any, int]):
    """The goal for a class and a bank, or for an instruction's results. Asking makes it."""

    def __init__(self) -> None:
        self.goals: list[tuple[int, Bank | None]] = []

    def __missing__(self, key: tuple[int, Bank]) -> int:
        goal = self[key] = len(self.goals)
        self.goals.append(key)
        return goal


class Choices:
    def __init__(
        self,
        region: Region,
        graph: Graph,
        target: Target,
        operand_table: OperandTable,
        *,
        every: bool = False,
    ) -> None:
        """With `every`, it keeps even the choices that another is always cheaper than."""
        self._every, graph = every, graph.copy_for(graph.class_of)  # Constants are added to it.
        self.region, self.graph, self.target = region, graph, target
        self._table, self._matcher = operand_table, operand_table.matcher
        self._numbers = _Numbers()
        self.goals = self._numbers.goals
        """The class and bank of each. The bank is None for an instruction with several results."""
        self._matched: dict[
            tuple[int, Bank], list[tuple[Form, tuple[int, ...], list[OperandForm]]]
        ] = {}
        self._wholes: dict[int, Option] = {}
        self._inlined: dict[Key, list[Option]] = {}
        self._constants = {(graph.types[c], bits): c for c, bits in graph.constants.items()}
        self._classes = list(map(self._operand_class, range(len(graph.types))))
        self.level = _levels(graph, region)
        self._latency_prices: dict[int, float] = {}
        if target.model and is_by_frequency(operand_table.cost):
            self._latency_prices = latency_prices(region, graph, target.model, self._matcher)
        self.roots = [
            self._numbers[graph.class_of[term], need.register.bank]
            for need, term in region.needs.items()
        ]
        number, choices = self._numbers.__getitem__, []
        for goal, (c, bank) in enumerate(self.goals):
            if bank is None:
                options = [self._wholes[goal]]
            else:
                options = self._inline(c, bank) if bank.inline else self._options(c, bank)
            choices.append(
                [record(Choice, (x, tuple(map(number, keys)), act)) for x, keys, act in options]
            )
        self._order(choices)
        self.choices, self.sharing = choices, self._sharing()

    def _order(self, choices: list[list[Choice]]) -> None:
        """Ties go to the first choice, which keeps the input's grouping and its few registers."""
        inputs, constants = len(set(self.graph.class_of.values())), self.graph.constants
        is_new = [c >= inputs and c not in constants for c, _ in self.goals].__getitem__
        for own in choices:
            if len(own) > 1:
                own.sort(key=lambda choice: sum(map(is_new, choice.operands)))

    def _sharing(self) -> dict[int, int]:
        """The users to expect for each goal: its uses in the input, its lanes, or 2 for a pair."""
        class_of = self.graph.class_of
        uses = Counter(class_of[a] for term in class_of for a in term.args)
        uses.update(class_of[term] for term in self.region.needs.values())
        types = self.graph.types
        for c, nodes in enumerate(self.graph.nodes):  # A load that extends serves all its users.
            casts = (
                args[0]
                for op, rows in nodes.items()
                if op.operation in _EXTENSIONS
                for args in rows
            )
            for narrow in (
                x for x in casts if any(op.operation is LOAD for op in self.graph.nodes[x])
            ):
                uses[c] = max(uses[c], uses[narrow])
            for op, rows in nodes.items() if types[c].lanes else ():
                for (word,) in rows if op.operation is core.BITCAST else ():  # It has every lane.
                    uses[word] = max(uses[word], types[c].lanes)
        counts = (max(uses[c], types[c].lanes) if bank else 2 for c, bank in self.goals)
        return {
            goal: n
            for goal, n in enumerate(counts)
            if n > 1 and self.goals[goal][0] not in self.graph.leaves
        }

    def _constant(self, bits: int, t: Type) -> int:
        if (t, bits) not in self._constants:
            c = self._constants[t, bits] = self.graph.add_class(t)
            self.graph.constants[c] = bits
            self.level.append(0)
            self._classes.append(self._operand_class(c))
        return self._constants[t, bits]

    @cached_property
    def _divergent(self) -> set[int]:
        """The classes that may differ between lanes. One uniform node makes a class uniform."""
        graph, is_divergent = self.graph, self.target.is_divergent
        fixed = {
            c for c, data in graph.leaves.items() if isinstance(data, Held) and not data.uniform
        }
        divergent = fixed | {
            c for c, nodes in enumerate(graph.nodes) if nodes and c not in graph.leaves
        }
        while True:
            before = len(divergent)
            for c in sorted(divergent):
                nodes = (rows for op, rows in graph.nodes[c].items() if not is_divergent(op))
                if any(divergent.isdisjoint(args) for rows in nodes for args in rows):
                    divergent.remove(c)
            if len(divergent) == before:
                return divergent

    def fits(self, c: int, bank: Bank) -> bool:
        return self._classes[c].fits(bank)

    def _operand_class(self, c: int) -> OperandClass:
        t, graph = self.graph.types[c], self.graph
        if c in graph.constants:
            return self._table.constant(t, graph.constants[c])
        is_divergent = self._table.has_lanes and c in self._divergent
        return self._table.value(t, is_divergent, graph.leaves.get(c))

    def _options(self, c: int, bank: Bank) -> list[Option]:
        found: list[Option] = []
        if bank.takes(self.graph.types[c]):
            (self._build_constant if c in self.graph.constants else self._expand)(found, c, bank)
        return self._undominated(found, (c, bank)) if len(found) > 1 else found

    def _inline(self, c: int, bank: Bank) -> list[Option]:
        """The options for an inline operand, such as an address. Its users prune by them."""
        if (c, bank) not in self._inlined:
            self._inlined[c, bank] = []  # Offers may lead back here.
            self._inlined[c, bank] = self._options(c, bank)
        return self._inlined[c, bank]

    def _undominated(self, options: list[Option], goal: Key) -> list[Option]:
        """Of the options that need the same goals, only the cheapest can ever be wanted.

        Nor can one that needs all that another does, and more, for as many instructions. An address
        counts as what it is made of, so a long displacement goes where a short one will do.
        """
        best: dict[tuple[frozenset[Key], int | None], tuple[float, int, int]] = {}
        ranks, has_no_inline = self._matcher.rank, self._inlined.keys().isdisjoint
        for i, (cost, operands, action) in enumerate(options):
            rank, tied = -1, None
            if type(action) is Use:
                instruction, _, classes, _ = action
                rank, tied = ranks[instruction], instruction.tied
                tied = None if tied is None else classes[tied]
            plain = [(0, frozenset(operands))]
            for more, needs in plain if has_no_inline(operands) else self._unfolded(operands):
                entry = cost + more, rank, i
                if goal not in needs and entry < best.setdefault((needs, tied), entry):
                    best[needs, tied] = entry
        free = {n: x[0] for (n, tied), x in best.items() if tied is None and not self._every}
        kept = {
            i: options[i]
            for (needs, _), (cost, _, i) in best.items()
            if len(needs) < 2 or not _has_part_below(needs, free, cost + _SLACK)
        }
        return list(kept.values())

    def _unfolded(self, operands: tuple[Key, ...]) -> list[tuple[float, frozenset[Key]]]:
        """What an option needs, for each way to write its only inline operand."""
        parts = [key for key in operands if key in self._inlined]
        needs = frozenset(operands)
        if len(parts) != 1:
            return [(0, needs)]
        rest = needs.difference(parts)
        return [(cost, rest.union(inner)) for cost, inner, _ in self._inlined[parts[0]]]

    def _alias(self, found: list[Option], c: int, other: int, bank: Bank) -> None:
        fits = other != c and self.level[other] <= self.level[c] and self._classes[other].fits(bank)
        if fits and (not bank.inline or self._inline(other, bank)):
            found.append((0, ((other, bank),), _SAME))

    def _expand(self, found: list[Option], c: int, bank: Bank) -> None:
        graph = self.graph
        if (data := graph.leaves.get(c)) is not None and _is_given(data, bank):
            return found.append((0, (), Given(data)))
        for move, ways in self._table.moves(bank, self._classes[c]):
            for way in ways:
                if not way.banks or self._adds(c, way.banks[0][1], bank):
                    self._use(found, c, move, 0, (c,), [way])
        for other in graph.offers.get(c, ()):
            self._alias(found, c, other, bank)
        for op, rows in graph.nodes[c].items() if bank.holds and bank is not EFFECT else ():
            if op.operation in _FREE and (not op.lanes or op.operation is core.BITCAST):
                for (other,) in rows:
                    self._alias(found, c, other, bank)
        for form, operands, ways in self._forms(c, bank):
            self._use(found, c, form.instruction, form.result, operands, ways)
        return None

    def _adds(self, c: int, source: Bank, bank: Bank) -> bool:
        """Whether a class can come into `source` other than from the bank that it is wanted in."""
        return self._table.enters(self._classes[c], source, bank) or bool(self._forms(c, source))

    def _forms(self, c: int, bank: Bank) -> list[tuple[Form, tuple[int, ...], list[OperandForm]]]:
        """The instructions whose patterns give a class in a bank, each with its operands."""
        if (found := self._matched.get((c, bank))) is None:
            graph, at, forms = self.graph, self._classes.__getitem__, self._table.forms
            found = self._matched[c, bank] = []
            for shape, slots in self._matcher.matches(graph, c, bank):
                for form, ways in forms(shape, tuple(map(at, slots))):
                    if not form.derived or form.agrees(graph, slots):
                        found.append((form, form.operands(slots), ways))
        return found

    def _build_constant(self, found: list[Option], c: int, bank: Bank) -> None:
        t, bits = self.graph.types[c], self.graph.constants[c]
        if bank is BRANCH:
            return found.append((0, (), Given(bits)))
        moves, builds = self._table.recipes(bank, t, bits)
        for move, ways in moves:
            self._use(found, c, move, 0, (c,), ways)
        if t is not bank.type and t.bits <= bank.type.bits:
            for wide in (bits, integer(t.bits).signed(bits) & bank.type.mask):
                self._alias(found, c, self._constant(wide, bank.type), bank)
        for instruction, parts, ways in builds:
            self._use(found, c, instruction, 0, tuple(starmap(self._constant, parts)), ways)
        return None

    def _use(
        self,
        found: list[Option],
        c: int,
        instruction: Instruction,
        result: int,
        classes: tuple[int, ...],
        ways: list[OperandForm],
    ) -> None:
        levels, numbers, level = self.level, self._numbers, self.level[c]
        for x in classes:
            if levels[x] > level:
                return
        if instruction.accesses and not self._may_access(instruction, classes):
            return
        is_shared = len(instruction.banks) > 1 and self._has_other(instruction, result, classes)
        delay = self._delay(c, instruction, classes) if c in self._latency_prices else 0
        for cost, kinds, banks, inline in ways:
            if inline and not all(self._inline(classes[i], bank) for i, bank in inline):
                continue
            cost += delay
            goals = tuple([(classes[i], bank) for i, bank in banks])
            key = instruction, kinds, classes
            if result and instruction.stores:
                if key in numbers:
                    found.append((0, (key,), Result(result)))
                continue
            use = record(Use, (instruction, kinds, classes, result))
            if is_shared:
                whole = numbers.setdefault(key, len(self.goals))
                if whole == len(self.goals):
                    self.goals.append((c, None))
                self._wholes[whole] = (cost, goals, use)
                found.append((0, (key,), Result(result)))
            if not is_shared or instruction.stores:
                found.append((cost, goals, use))

    def _delay(self, c: int, instruction: Instruction, classes: tuple[int, ...]) -> float:
        """The cost of latency on a recurrence. A load counts if its address does."""
        prices, model = self._latency_prices, self.target.model
        if not (model and instruction.count):
            return 0
        cycles, addresses = instruction.latency, instruction.address_operands
        if addresses and not any(classes[i] in prices for i in addresses):
            cycles = max(cycles - model.load_latency, 0)
        return cycles * prices[c]

    def _has_other(self, instruction: Instruction, result: int, classes: tuple[int, ...]) -> bool:
        """Whether the block may want another result of the instruction as well."""
        other = instruction.meanings[0 if result else 1]
        if other.op not in self._rows or instruction.stores and not instruction.stores_with_flag:
            return False
        return other.args != instruction.parameters or classes in self._rows[other.op]

    @cached_property
    def _rows(self) -> dict[Operator, set[tuple[int, ...]]]:
        found: dict[Operator, set[tuple[int, ...]]] = defaultdict(set)
        for nodes in self.graph.nodes:
            for op, rows in nodes.items():
                found[op].update(rows)
        return found

    def epoch(self, c: int) -> Epoch:
        """The state that a class of memory is, or is a write to."""
        if isinstance(data := self.graph.leaves.get(c), Epoch):
            return data
        seen = [c]
        for state in seen:
            if isinstance(data := self.graph.leaves.get(state), Epoch):
                return data
            seen += [args[0] for rows in self.graph.nodes[state].values() for args in rows]
        raise AssertionError("every state of memory stems from a leaf")

    def _may_access(self, instruction: Instruction, classes: Sequence[int]) -> bool:
        for access in instruction.accesses:
            state = classes[access.operand]
            epoch = self.epoch(state)
            if not (instruction.stores or state in self.graph.leaves):
                return False
            if instruction.accepts and not instruction.accepts(epoch.mem_flags):
                return False
            if instruction.needs_aligned and access.bits > 8:
                sizes = (self._aligned.get(classes[i], 0) for i in instruction.address_operands)
                if min(sizes) < access.bits:
                    return False
        return True

    @cached_property
    def _aligned(self) -> dict[int, int]:
        """For each address, the bits of the widest aligned access that the input makes there."""
        class_of, found = self.graph.class_of, dict[int, int]()
        for term in (t for t in class_of if len(t.args) > 1 and t.args[0].type.is_memory):
            if self.epoch(class_of[term.args[0]]).mem_flags.align is None:
                c, value = class_of[term.args[1]], term.args[-1] if term.type.is_memory else term
                found[c] = max(found.get(c, 0), value.type.bits)
        return found

    def is_open(self, c: int) -> bool:
        """Whether two ways to compute this class may give different bits."""
        if c in self.graph.constants:
            return False
        nodes: Sequence[Operator] = list(self.graph.nodes[c])
        chosen = c in self.graph.offers or any(op.operation is integers.ANY_EXTEND for op in nodes)
        return chosen and all(op.is_open and op.operation is not EITHER for op in nodes)


def _has_part_below(
    needs: frozenset[Key], prices: dict[frozenset[Key], float], limit: float
) -> bool:
    """Whether a proper subset costs less. It looks through the subsets, or the prices if fewer."""
    if len(prices) > 8 << len(needs):
        parts = (part for size in range(len(needs)) for part in combinations(needs, size))
        return any(prices.get(frozenset(part), inf) < limit for part in parts)
    return min(map(prices.__getitem__, filter(needs.__gt__, prices)), default=inf) < limit


def _is_given(data: object, bank: Bank) -> bool:
    if isinstance(data, Held):
        return data.register.bank is bank
    return isinstance(data, Epoch) or isinstance(data, Undefined) and bank.is_register


def _levels(graph: Graph, region: Region) -> list[int]:
    """For each class, the first point of the region at which it can be computed."""
    level = [sys.maxsize if nodes else 0 for nodes in graph.nodes]
    for c, data in graph.leaves.items():
        level[c] = region.since(data)
    at = level.__getitem__
    changed = True
    while changed:
        changed = False
        for c, nodes in enumerate(graph.nodes):
            for rows in nodes.values() if level[c] > 0 else ():
                for args in rows:
                    if level[args[0]] < level[c] and (latest := max(map(at, args))) < level[c]:
                        level[c], changed = latest, True
    return level
