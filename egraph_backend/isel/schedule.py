"""The chosen instructions of a region, put in an order that respects memory and flags.

Each is emitted where the input has it, if that ends the life of a value. Otherwise it
waits until it is needed, or until the memory that it reads changes. A flag is
set as late as it can be, and again if something has clobbered it. What only other blocks need comes
last, before the branches.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ..extract import Choice
from ..ir.core import EXTRACT_LANE, TRUNCATE
from ..ir.function import Undefined
from ..ir.integers import EXTRACT_ELEMENT
from ..machine.code import (
    Apply,
    Jump,
    Literal,
    MachineBlock,
    MachineInstr,
    Pseudo,
    Register,
    Undefine,
    Value,
)
from ..machine.instruction import BRANCH, EFFECT, Bank, Immediate
from ..machine.plan import Barrier, Epoch, Held, Need, Plan
from .choices import Given, Result, Same, Use
from .places import Above, Placed

_PARTS = (EXTRACT_LANE, EXTRACT_ELEMENT, TRUNCATE)
_LOOKAHEAD = 16
"""How many instructions may be pulled forward to use a flag before it is lost."""


class CannotRepeat(Exception):
    """A flag comes from an instruction that cannot run again, or not yet."""

    def __init__(self, goal: int, *users: int) -> None:
        self.goals = (goal, *users)
        """Another choice for any of these may mend it."""


class Schedule:
    """A `node` here is a goal whose choice is an instruction or a leaf, not a name for another."""

    def __init__(self, choices: Placed, picks: Mapping[int, Choice]) -> None:
        self._keeps_order = choices.target.keeps_order
        self.choices, self.picks = choices, picks
        self.blocks: dict[Plan, list[MachineInstr]] = {}
        self._instrs: list[MachineInstr] = []
        self._exports: dict[Plan, list[int]] = defaultdict(list)
        self.registers: dict[Register, Register] = {}
        """The register that each `Need` turned out to be."""
        self.origins: dict[Apply, int] = {}
        """The goal that each instruction was chosen for."""
        self._source: dict[int, tuple[int, int]] = {}
        self._operands: dict[int, list[int]] = {}
        self._values: dict[int, tuple[Value, ...]] = {}
        self._holder: dict[Bank, int] = {}
        self._flag_users: dict[int, list[int]] = defaultdict(list)
        self._due: dict[int, list[int]] = defaultdict(list)
        self._step = 0
        self._target: MachineBlock | None = None
        self._store: int | None = None
        """The node of the store whose step this is."""
        for goal, choice in picks.items():
            self._index(goal, choice)
        self._waiting = Counter(n for own in self._operands.values() for n in set(own))
        """For each node, how many users are still to come."""
        self._waiting.update(self._source[root][0] for root in choices.problem.roots)
        self._queues = self._in_input_order()
        roots = iter(choices.problem.roots)
        for plan in choices.region.plans:
            self._add_block(plan, roots)

    def _add_block(self, plan: Plan, roots: Iterator[int]) -> None:
        self._instrs = self.blocks[plan] = []
        self._holder, start = {}, self.choices.region.start[plan]
        for self._step, step in enumerate(plan.steps, start):
            if (
                not isinstance(step, MachineInstr)
                and plan.closing is not None
                and plan.opening <= self._step - start <= plan.closing
            ):
                self._catch_up(plan, self._step - start)
            if isinstance(step, Barrier):
                for node in self._due[self._step]:
                    self._emit(node)
                self._keep_last_flags()
            elif isinstance(step, MachineInstr):
                self._holder = {} if isinstance(step, Pseudo) else self._holder
                self._instrs.append(step)
            else:
                self._target = self._store = None
                for node in self._exports[plan] if self._step - start == plan.closing else ():
                    self._emit(node)
                for need in step:
                    self._satisfy(need, next(roots))

    def _keep_last_flags(self) -> None:
        """Use a flag before memory changes, if there is no other way to set it."""
        for bank, node in list(self._holder.items()):
            if node in self._due[self._step] and len(self.choices.problem.choices[node]) == 1:
                self._use_up(bank, node)

    def _index(self, goal: int, choice: Choice) -> None:
        action = choice.action
        if isinstance(action, Same):
            node, _ = self._source[goal] = self._source[choice.operands[0]]
            if isinstance(action, Above):
                self._exports[self.choices.blocks[node]].append(node)
        elif isinstance(action, Result):
            self._source[goal] = (choice.operands[0], action.index_)
        else:
            self._source[goal] = (goal, action.result if isinstance(action, Use) else 0)
            flags = [node for _, node in self._flags_read(goal)]
            nodes = [self._source[o][0] for o in choice.operands]
            self._operands[goal] = [n for n in nodes if n not in flags] + flags
            for node in flags:
                self._flag_users[node].append(goal)
            if (epochs := self._epochs(goal)) and not self._is_ordered(goal):
                self._due[self._deadline(goal, epochs)].append(goal)

    def _deadline(self, node: int, epochs: list[Epoch]) -> int:
        region, plan = self.choices.region, self.choices.blocks[node]
        return min(region.until(epoch, plan) or 0 for epoch in epochs)

    def _flags_read(self, node: int) -> list[tuple[Bank, int]]:
        banks = ((self.choices.goals[o][1], o) for o in self.picks[node].operands)
        return [(bank, self._source[o][0]) for bank, o in banks if bank and bank.fixed]

    def _epochs(self, node: int) -> list[Epoch]:
        use = self.picks[node].action
        sources = use.sources if isinstance(use, Use) else ()
        return [self.choices.epoch(c) for kind, c in sources if kind is EFFECT]

    def _is_ordered(self, node: int) -> bool:
        """Whether it may run only at its own step, and once."""
        use = self.picks[node].action
        if isinstance(use, Use) and (use.instruction.stores or BRANCH in use.instruction.banks):
            return True
        return any(not epoch.mem_flags.is_plain for epoch in self._epochs(node))

    def _satisfy(self, need: Need, goal: int) -> None:
        node, index = self._source[goal]
        self._target, self._store = need.target, node if need.register.bank is EFFECT else None
        self._emit(node)
        if need.register.bank not in (EFFECT, BRANCH):
            register = self._values[node][index]
            assert isinstance(register, Register)
            self.registers[need.register] = register

    def _in_input_order(self) -> dict[Plan, list[tuple[int, int]]]:
        """By block, the nodes that stand for an IR instruction, with its position; last first."""
        class_of, goals, blocks = (
            self.choices.graph.class_of,
            self.choices.goals,
            self.choices.blocks,
        )
        positions = {
            (class_of[term], plan): position
            for plan in self.choices.region.plans
            for term, position in plan.positions.items()
            if term in class_of and class_of[term] not in self.choices.graph.constants
        }
        for goal in self._source:  # A lane or a half is computed where the whole is.
            (c, _), plan = goals[goal], blocks[goal]
            nodes = self.choices.graph.nodes[c].items()
            wholes = (args[0] for op, rows in nodes if op.operation in _PARTS for args in rows)
            if places := [positions[w, plan] for w in wholes if (w, plan) in positions]:
                positions.setdefault((c, plan), min(places))
        found: dict[Plan, list[tuple[int, int]]] = defaultdict(list)
        for goal, (node, _) in self._source.items():
            use, key = self.picks[node].action, (goals[goal][0], blocks[node])
            is_value = isinstance(use, Use) and use.instruction.banks[0].is_register
            # A load, or a name for a part of it, only takes registers until its first use.
            is_early = is_value and (use.instruction.accesses or not use.instruction.count)
            if (
                key in positions
                and is_value
                and not (self._keeps_order and is_early)
                and not self._is_ordered(node)
            ):
                found[blocks[node]].append((positions[key], node))
        return {plan: sorted(queue, reverse=True) for plan, queue in found.items()}

    def _catch_up(self, plan: Plan, index: int) -> None:
        """Emit what the input computes before this step, unless that raises register pressure."""
        queue, limit = self._queues.get(plan), math.inf
        if index != plan.closing:
            needs = (
                n for step in plan.steps[index : index + 2] if isinstance(step, list) for n in step
            )
            limit = max((need.position or 0 for need in needs), default=0)
            if isinstance(barrier := plan.steps[index], Barrier):
                limit = max(limit, barrier.position or 0)
        while queue and queue[-1][0] < limit:
            node = queue[-1][1]
            if self.choices.level[self.choices.goals[node][0]] > self._step:
                break
            queue.pop()
            if node in self._flag_users:  # It waits for the user of its flag.
                continue
            if node not in self._values and (self._keeps_order or self._frees(node, plan)):
                self._emit(node)

    def _frees(self, root: int, plan: Plan) -> bool:
        """Whether emitting a node now frees a register, and raises pressure by one at most."""
        cone, used = [root], Counter[int]()
        for node in cone:
            for n in set(self._operands[node]):
                used[n] += 1
                if used[n] == 1 and n not in self._values and isinstance(self.picks[n].action, Use):
                    cone.append(n)
            if len(cone) > _LOOKAHEAD:
                return True
        last = (
            self.choices.goals[n] for n in used if n not in cone and self._waiting[n] == used[n]
        )
        ended = sum(
            bank is not EFFECT and not self.choices.liveness.is_out(c, plan) for c, bank in last
        )
        started = sum(self._waiting[n] > used[n] for n in cone)
        return ended >= max(started - 1, 1)

    def _emit(self, root: int) -> None:
        stack = [root]
        while stack:
            node = stack[-1]
            if node in self._values:
                stack.pop()
            elif pending := [n for n in self._operands[node] if n not in self._values]:
                stack += reversed(pending)
            else:
                self._values[node] = self._run(node)
                self._waiting.subtract(set(self._operands[node]))

    def _run(self, node: int) -> tuple[Value, ...]:
        action = self.picks[node].action
        if isinstance(action, Given):
            return self._given(action.data, self.choices.goals[node][1])
        instruction = action.instruction
        if self.choices.goals[node][1] is None and instruction.stores and node != self._store:
            raise CannotRepeat(node)
        for bank, producer in self._flags_read(node):
            if self._holder.get(bank) != producer:
                self._repeat(producer, node)
        for bank in instruction.flags:
            self._use_up(bank, node)
        goals = iter(self.picks[node].operands)
        operands = tuple(
            self._operand(kind, c, next(goals) if isinstance(kind, Bank) else 0)
            for kind, c in action.sources
        )
        instr = Apply((), operands, instruction=instruction)
        if instruction.is_inline:
            return (instr,)
        results = tuple(Register(bank) for bank in instruction.banks)
        instr.results, instr.target = results, self._target if BRANCH in instruction.banks else None
        self._holder.update(dict.fromkeys(instruction.flags, node))
        self._instrs.append(instr)
        self.origins[instr] = node
        return results

    def _given(self, data: object, bank: Bank | None) -> tuple[Value, ...]:
        match data:
            case Held(register=register):
                return (register,)
            case Undefined() if bank:
                self._instrs.append(Undefine((register := Register(bank),)))
                return (register,)
            case 1:
                self._instrs.append(Jump(target=self._target))
        return ()

    def _operand(self, kind: object, c: int, goal: int) -> Value:
        if kind is EFFECT:
            return self.choices.epoch(c).mem_flags
        if isinstance(kind, Bank):
            node, index = self._source[goal]
            return self._values[node][index]
        if isinstance(kind, Immediate):
            return Literal(self.choices.graph.constants[c], kind)
        place: Value = self.choices.graph.leaves[c]
        return place

    def _repeat(self, node: int, user: int) -> None:
        """Run an instruction again for its flags. Its other results stay those of the first run."""
        epochs = self._epochs(node)
        if self._is_ordered(node) or epochs and self._deadline(node, epochs) < self._step:
            raise CannotRepeat(node, user)
        pairs = zip(self._values[node], self._run(node), strict=True)
        fresh = ((old, new, isinstance(new, Register) and new.bank.fixed) for old, new in pairs)
        self._values[node] = tuple(new if is_flag else old for old, new, is_flag in fresh)

    def _use_up(self, bank: Bank, clobberer: int) -> None:
        """Before a flag is lost, emit those of its users that need nothing which would lose it."""
        holder = self._holder.get(bank)
        for user in self._flag_users.get(holder, ()) if holder is not None else ():
            if user not in self._values and self._is_harmless(user, clobberer):
                self._emit(user)

    def _is_harmless(self, root: int, clobberer: int) -> bool:
        nodes, since = [root], self.choices.region.since
        for node in nodes:
            action = self.picks[node].action
            if node == clobberer or len(nodes) > _LOOKAHEAD or self._is_ordered(node):
                return False
            if isinstance(action, Given):
                if since(action.data) > self._step:
                    return False
            elif action.instruction.flags or any(
                self._holder.get(bank) != producer for bank, producer in self._flags_read(node)
            ):
                return False
            nodes += [n for n in self._operands[node] if n not in self._values]
        return all(since(e) <= self._step for node in nodes for e in self._epochs(node))
