"""Which values all lanes of a wave agree on, in a function whose control flow is structured."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from egraph_backend.frontend.llvm.intrinsics import base_name
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BITCAST, BUILD_VECTOR, EXTRACT_LANE, SELECT
from egraph_backend.ir.floats import FABS, FNEG
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, postorder
from egraph_backend.ir.types import Kind

from ..abi.convention import KERNELS
from ..abi.inputs import INPUTS, ITEM_IDS, KERNARG
from ..intrinsics.rows import SCALAR_RESULTS
from ..types import FLAT, PRIVATE

BRANCHES = ("if", "else", "loop")
"""The intrinsics whose first result a branch takes, where lanes may go different ways."""
CONTROL = (*BRANCHES, "if.break", "end.cf")
_UNIFORM = (
    *(KERNARG, *(name for name in INPUTS if name not in ITEM_IDS)),
    *("readfirstlane", "ballot", "icmp", "fcmp", "s.buffer.load", "alloca", "stacksave"),
    *("get.rounding", "wavefrontsize", "groupstaticsize", "read_register", *SCALAR_RESULTS),
)
_ON_BITS = (BITCAST, BUILD_VECTOR, EXTRACT_LANE, SELECT, FABS, FNEG)


def intrinsic(call: ir.Call) -> str:
    """The name less `llvm.`, `amdgcn.` and type suffixes, or nothing for a real call."""
    if call.name.startswith("@llvm."):
        return base_name(call.name).removeprefix("amdgcn.")
    return call.name if call.name.isidentifier() else ""


def is_divergent(op: Operator) -> bool:
    """Whether equal operands may give lanes different results.

    Each lane has its own stack, which flat addresses can reach, and gets its own result from an
    atomic update.
    """
    return op.operands[0] in (FLAT, PRIVATE) or op.operation.writes is not None


class Uniformity:
    """Finds the divergent values: those on which the lanes of a wave may disagree.

    A value leaves a loop only through a phi, which is divergent if lanes may leave at different
    times.
    """

    def __init__(self, function: ir.Function) -> None:
        self.users: dict[Term, list[Term | None]] = defaultdict(list)
        """The values that use each value.

        None stands for a statement that uses it and has no result.
        """
        self._incoming = {phi.result: phi.incoming for b in function.blocks for phi in b.phis}
        statements = list(function.statements)
        self._terms = postorder(term for s in statements for term in ir.operands_of(s))
        for term in self._terms:
            for operand in term.args:
                self.users[operand].append(term)
        for statement in statements:
            if isinstance(statement, ir.Phi | ir.Freeze | ir.Call | ir.Terminator):
                user = getattr(statement, "result", None)
                for operand in ir.operands_of(statement):
                    self.users[operand].append(user)
        calls = [statement for statement in statements if isinstance(statement, ir.Call)]
        self.has_stack = any(isinstance(term.data, ir.Slot) for term in self._terms) or any(
            intrinsic(call) == "alloca" for call in calls
        )
        self._saved = set(self._saved_masks(calls))
        others = (call for call in calls if intrinsic(call) not in _UNIFORM)
        results = (result for call in others for result in call.results)
        reads = (term for term in self._terms if term.args and is_divergent(term.op))
        self.joins = set(_joins(function, calls))
        self.divergent = self._spread([*_varying(function), *results, *reads, *self.joins])

    def _saved_masks(self, calls: list[ir.Call]) -> Iterator[Term]:
        """The saved masks of waiting lanes.

        They belong to the wave, so they are uniform however lanes branch.
        """
        controls = [call for call in calls if intrinsic(call) in CONTROL]
        found = [
            t for call in controls for t in (*call.results, *call.arguments[-1]) if t.width > 1
        ]
        seen = set(found)
        for term in found:
            found += [t for t in self._incoming.get(term, {}).values() if t not in seen]
            seen.update(self._incoming.get(term, {}).values())
        return iter(found)

    def _spread(self, sources: Iterable[Term]) -> set[Term]:
        found, pending = set[Term](), list(sources)
        while pending:
            if (term := pending.pop()) not in found and term not in self._saved:
                found.add(term)
                pending += [user for user in self.users.get(term, ()) if user is not None]
        return found

    def in_vector_unit(self, is_scalar_load: Callable[[Term], bool]) -> set[Term]:
        """The divergent values, and the uniform ones that only the vector unit can compute."""

        def is_made_there(term: Term) -> bool:
            if term.op.operands[0].is_memory:
                return not is_scalar_load(term)
            on_floats = any(t.kind is Kind.FLOAT for t in (term.type, *term.op.operands))
            return on_floats and term.op.operation not in _ON_BITS

        made = (term for term in self._terms if term.args and is_made_there(term))
        return self._spread([*self.divergent, *made])


def _varying(function: ir.Function) -> list[Term]:
    """The arguments that come in vector registers."""
    if function.signature.convention in KERNELS:
        return []
    pairs = zip(function.arguments, function.signature.parameters, strict=True)
    return [term for terms, p in pairs if "inreg" not in p.attributes for term in terms]


def _joins(function: ir.Function, calls: list[ir.Call]) -> Iterator[Term]:
    """The phis at which lanes that went different ways meet again."""
    branches = {call.results[0]: name for call in calls if (name := intrinsic(call)) in BRANCHES}
    for block in function.blocks:
        end = block.terminator
        if end.opcode == "br" and end.operands and end.operands[0] in branches:
            join = end.successors[branches[end.operands[0]] != "loop"]
            yield from (phi.result for phi in join.phis)
