"""SelectionDAG dumps as functions.

Registers that a block reads, addresses, and operands that no line defines become arguments.
Registers that it writes become results.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import networkx as nx

from ...errors import InputError, Unsupported
from ...ir import function as ir
from ...ir import vectors
from ...ir.floats import fconst
from ...ir.term import Term, const, const_bits, leaf, postorder
from ...ir.types import Kind, Type, i1, integer
from ..builder.dag import Argument, Dag, Unread
from ..dialect import Dialect
from . import nodes
from .nodes import value_type
from .syntax import Dump, Node, dumps

_ORDER = ("ch", "glue")
"""The types of results that only order nodes."""
_ONLY_ORDER = frozenset(
    "ret entrytoken tokenfactor br lifetime.start lifetime.end callseq_start callseq_end".split()
)
_CALLS = ("call", "tail call")
_CHAINED = ("load", "store", "copytoreg", "copyfromreg", "brcond", "br_cc")
_ALIKE = nodes.PLAIN | nodes.SHIFTS | {"ptradd", "sign_extend_inreg", "freeze"}
_SPECIAL = ("bitcast", "freeze", "vector_shuffle", "merge_values", "addrspacecast")
_GENERIC = _ALIKE.union(nodes.CASTS, nodes.TWO_RESULTS, nodes.IRREGULAR, _SPECIAL, _CHAINED)


def read_dags(text: str, name: str, dialect: Dialect) -> dict[str, Dag | Unread]:
    """The first dump of each block. A block other than the entry is named `FUNCTION.bbN`."""
    found: dict[str, Dag | Unread] = {}
    for dump in dumps(text, name):
        title = dump.function + (f".bb{dump.block}" if dump.block != "0" else "")
        while dump.root and title in found:
            title += ".error"
        if title not in found:
            reader = _Reader(dump, Dag(title, dialect), name)
            try:
                found[title] = reader.read()
            except (TypeError, ValueError, SyntaxError, Unsupported) as error:
                found[title] = Unread(str(error), reader.node.line, reader.node.text)
    return found


class _Reader:
    def __init__(self, dump: Dump, dag: Dag, file: str) -> None:
        assert dag.layout
        self.dump, self.dag, self.file, self.layout = dump, dag, file, dag.layout
        self._table = table = self.layout.dialect.dumps
        self._own = {f"{table.namespace}::{name}": node for name, node in table.values.items()}
        self.node = next(iter(dump.nodes.values()))
        """The one that is being read."""
        self._keys = {node: key for key, node in dump.nodes.items()}
        self._values: dict[tuple[str, int], Any] = {}
        self._inputs: dict[str, Argument] = {}
        self._written: dict[str, Term] = {}
        self._condition: Term | None = None
        self._returned: dict[str, Term] = {}
        """What calls have given, by the id of the node that reads it."""
        # Since release 7 a divergent node is marked. Without any mark, nothing is known.
        self._has_marks = any(node.divergent is not None for node in dump.nodes.values())

    def _name(self, node: Node) -> str:
        """A target's node keeps its namespace, since a generic one may have the same name."""
        table, (owner, _, name) = self._table, node.opcode.lower().rpartition("::")
        if name in nodes.RETURNS | table.returns:
            return "ret"
        if name == "call" or name in table.tail_calls:
            return _CALLS[name != "call"]
        is_own = name in table.values or name in table.branches or name in table.accesses
        if is_own and (owner == table.namespace or not owner and name not in _GENERIC):
            return f"{table.namespace}::{name}"
        return name if owner in ("", "isd") else node.opcode

    def read(self) -> Dag:
        order = self._in_order()
        self._declare_inputs()
        for key in order:
            self.node = self.dump.nodes[key]
            for index, value in enumerate(self._results(self.node)):
                self._values[key, index] = value
                if isinstance(value, Term):
                    new = postorder([value], stop=self.dag.notes)
                    self.dag.notes |= dict.fromkeys(new, (self.node.line, self.node.text))
        results = [*self._written.values(), *self._loose_ends()]
        if self._condition is None:
            return self.dag.ret(*results)
        exits = self.dag.block("taken"), self.dag.block("otherwise")
        self.dag.branch(self._condition, *exits)
        for label in exits:
            self.dag.enter(label)
            self.dag.ret(*results)
        return self.dag

    def _in_order(self) -> list[str]:
        """Chains and glue are operands too, so any such order keeps that of the effects."""
        every = self.dump.nodes
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(every)
        for key, node in every.items():
            used = (o[0] for o in node.operands if isinstance(o, tuple) and o[0] in every)
            graph.add_edges_from((operand, key) for operand in used)
        try:
            return list(nx.lexicographical_topological_sort(graph, lambda key: every[key].line))
        except nx.NetworkXUnfeasible:
            key = nx.find_cycle(graph)[0][0]
            raise InputError(f"{self.file}:{every[key].line}: {key} depends on itself") from None

    def _loose_ends(self) -> list[Term]:
        """The values that nothing uses are the results of a fragment, and dead in a whole dump."""
        every = self.dump.nodes
        names = set(map(self._name, every.values()))
        if (
            names & {"ret", "tail call"}
            or self.dump.is_whole
            and names & {"copytoreg", "store", "br", "call"}
        ):
            return []
        used = {operand for node in every.values() for operand in node.operands}
        return [
            value
            for key, value in self._values.items()
            if key not in used and isinstance(value, Term) and not value.type.is_memory
            if value.args or self._name(every[key[0]]) == "freeze" or key[0] in self._returned
            if self.dump.root in (None, key[0])
            if key[0] == self.dump.root or value.type.kind is not Kind.FLAGS
        ]

    # Arguments.

    def _input(self, name: str, t: Type, *, uniform: bool = False) -> Term:
        if name not in self._inputs:
            self.dag.argument(re.sub(r"[^\w.]+", "_", name.lstrip("%$")), t, uniform=uniform)
            self._inputs[name] = self.dag.arguments[-1]
        return self._inputs[name].term

    def _register(self, node: Node) -> str:
        operand = node.operands[1] if len(node.operands) > 1 else ("", 0)
        register = operand if isinstance(operand, Node) else self.dump.nodes.get(operand[0])
        if register is None or register.opcode != "Register":
            raise TypeError(f"expected a chain and then a register as operands of {node.opcode}")
        return register.detail

    def _is_zero(self, register: str) -> bool:
        return register.lower() in self._table.zero_registers

    def _declare_inputs(self) -> None:
        """Virtual registers are numbered in the order of the arguments."""
        reads = []
        for self.node in self.dump.nodes.values():  # noqa: B020
            if self._name(self.node) == "copyfromreg" and not self._call_before(self.node):
                reads.append((self._register(self.node), self.node))
        reads = [read for read in reads if not self._is_zero(read[0])]
        numbers = [re.fullmatch(r"%(?:vreg)?(\d+)", name) for name, _ in reads]
        if all(numbers):
            reads.sort(key=lambda read: int(re.sub(r"\D", "", read[0])))
        for name, self.node in reads:
            uniform = self._has_marks and not self.node.divergent
            self._input(name, value_type(self.node.types[0]), uniform=uniform)
        for self.node in self.dump.nodes.values():  # noqa: B020
            for i, operand in enumerate(self.node.operands):
                is_free = isinstance(operand, tuple) and operand[0] not in self.dump.nodes
                if isinstance(operand, tuple) and is_free and (t := self._free_type(self.node, i)):
                    name = operand[0] + (f".{operand[1]}" if operand[1] else "")
                    self._values[operand] = self._input(name, t)

    def _free_type(self, node: Node, i: int) -> Type | None:
        """The type of an undefined operand, where its user leaves no doubt."""
        name = self._name(node)
        own = self._own.get(name)
        if (name in ("setcc", "select_cc") or own and own.compares) and i < 2:
            return self._stated_type(node, 1 - i)
        if name == "copytoreg" and i == 2:
            return self._stated_type(node, 1)
        if (name, i) in (("load", 1), ("store", 2)):
            return integer(self.layout.state_type(_space(node.detail)).width)
        if (name, i) == ("store", 1) and "trunc to" not in node.detail:
            size = re.search(r"\(s(\d+)\)", node.detail)
            return integer(int(size[1])) if size else None
        if (name, i) in (("select", 0), ("brcond", 1)):
            return i1
        if name == "build_pair":
            return integer(value_type(node.types[0]).width // 2)
        if name == "concat_vectors":
            whole = value_type(node.types[0])
            return whole.with_lanes(whole.lanes // len(node.operands))
        if name in ("vector_shuffle", "vselect", "insert_vector_elt", "fldexp"):
            is_whole = name == "vector_shuffle" or (i > 0) == (name == "vselect")
            return value_type(node.types[0]) if is_whole else None
        if name in ("build_vector", "splat_vector"):
            stated = (self._stated_type(node, j) for j in range(len(node.operands)))
            return next(filter(None, stated), value_type(node.types[0]).element)
        if name in _CALLS and i == 1:
            return integer(self.layout.state_type(0).width)
        count = own.alike if own else 2 * (name in nodes.TWO_RESULTS)
        is_alike = i < count or name in _ALIKE or name.startswith(("select", "assert"))
        return value_type(node.types[0]) if is_alike else None

    def _stated_type(self, node: Node, i: int) -> Type | None:
        for operand in node.operands[i : i + 1]:
            if isinstance(operand, Node):
                return value_type(operand.types[0])
            if operand[0] in self.dump.nodes:
                return value_type(self.dump.nodes[operand[0]].types[: operand[1] + 1][-1])
            if operand in self._values:
                t: Type = self._values[operand].type
                return t
        return None

    # Nodes.

    def _operand(self, operand: Node | tuple[str, int]) -> Any:
        if isinstance(operand, Node):
            return self._leaf(operand)
        if operand not in self._values:
            key, index = operand
            if key in self.dump.nodes:
                raise TypeError(f"{key} has no value as its result {index}")
            raise TypeError(f"the type of {key} is unknown; add a line `{key}: TYPE = Argument`")
        return self._values[operand]

    def _leaf(self, node: Node) -> Any:
        """A term, or else a type or a name."""
        name, detail = self._name(node).removeprefix("target"), node.detail
        if not node.is_leaf:
            raise TypeError(f"the node {node.opcode} is unknown")
        if name == "valuetype":
            return value_type(detail)
        if name == "register" and self._is_zero(detail):
            return const(0, value_type(node.types[0]))
        if name in ("register", "registermask", "basicblock") or name.startswith("set"):
            return name
        t = value_type(node.types[0])
        if name in ("undef", "poison"):
            return leaf(ir.Undefined(name == "poison"), t)
        if name == "constant":
            return const_bits(int(detail, 0), t)
        if name == "constantfp":
            bits = re.fullmatch(r"APFloat\((\d+)\)", detail)
            return const_bits(int(bits[1]), t) if bits else fconst(float(detail), t)
        return self._input(f"{name} {detail.removesuffix('> 0')}", t, uniform=True)

    def _results(self, node: Node) -> Sequence[Any]:
        name = self._name(node)
        if node.is_leaf:
            return [self._leaf(node)]
        if name in _ONLY_ORDER:
            return []
        if name == "argument":
            return [self._input(self._keys[node], value_type(node.types[0]))]
        if name in _CALLS:
            self._call(node)
            return []
        if self._keys[node] in self._returned:
            return [self._returned[self._keys[node]]]
        bare = name.partition(f"{self._table.namespace}::")[2]
        if reorder := self._table.accesses.get(bare):
            made = [self._reordered(reorder, node)]
        elif taken := self._table.branches.get(bare):
            made = self._branch(taken(*map(self._operand, node.operands[1:])))
        else:
            made = self._chained(name, node) if name in _CHAINED else self._computed(name, node)
        return [self._as_stated(term, t) for term, t in zip(made, node.types, strict=False)]

    def _as_stated(self, term: Term, stated: str) -> Term:
        if term.type.kind is Kind.FLAGS or term.type.is_memory:
            return term  # LLVM keeps a condition code in an i32, or in glue.
        t = value_type(stated)
        if term.width == 1 and t.kind is Kind.INT and t.lanes == term.type.lanes:
            is_wide = t.lanes or self._table.true_is_all_ones
            return term.sext(t) if is_wide else term.zext(t)
        if term.type is not t:
            raise TypeError(f"its operands give {term.type}, but the line says {t}")
        return term

    def _take(self, node: Node, first: int, count: int) -> list[Any]:
        if len(node.operands) < first + count:
            raise TypeError(f"{node.opcode} needs {first + count} operands")
        return list(map(self._operand, node.operands[first : first + count]))

    def _chained(self, name: str, node: Node) -> list[Term]:
        if name == "copyfromreg":
            if self._is_zero(register := self._register(node)):
                return [const(0, value_type(node.types[0]))]
            return [self._written.get(register, self._inputs[register].term)]
        if name in ("load", "store"):
            return [self._access(name, node)]
        if name == "copytoreg":
            self._written[self._register(node)] = self._take(node, 2, 1)[0]
            return []
        if name == "brcond":
            return self._branch(nodes.condition(*self._take(node, 1, 1)))
        code, a, b = self._take(node, 1, 3)
        return self._branch(nodes.compare(a, b, code))

    def _branch(self, condition: Term) -> list[Term]:
        if self._condition is not None:
            raise TypeError("a second conditional branch")
        self._condition = condition
        return []

    def _call_before(self, node: Node) -> Node | None:
        """The call whose result a `CopyFromReg` reads, to which it is glued."""
        for _ in self.dump.nodes:
            glue = node.operands[-1] if node.operands else None
            before = self.dump.nodes.get(glue[0]) if isinstance(glue, tuple) else None
            if before is None or before.types[-1] != "glue":
                return None
            if self._name(before) == "call":
                return before
            if self._name(before) not in ("copyfromreg", "callseq_end"):
                return None
            node = before
        return None

    def _call(self, node: Node) -> None:
        """Its arguments are in the registers that it names."""
        (callee,) = self._take(node, 1, 1)
        named = (o if isinstance(o, Node) else self.dump.nodes.get(o[0]) for o in node.operands[2:])
        registers = [o.detail for o in named if o and o.opcode == "Register"]
        arguments = [self._written.pop(r) for r in registers if r in self._written]
        reads = (read for read in self.dump.nodes.values() if self._name(read) == "copyfromreg")
        own = [read for read in reads if self._call_before(read) is node]
        results = self.dag.call(callee, arguments, [value_type(read.types[0]) for read in own])
        self._returned.update(zip(map(self._keys.__getitem__, own), results, strict=True))

    def _access(self, name: str, node: Node) -> Term:
        detail, options = _access_options(name, node)
        narrow = re.search(r"(sext|zext|anyext|trunc) (?:from|to) (\w+)", detail)
        if name == "store":
            value, address = self._take(node, 1, 2)
            value = _resized(value, value_type(narrow[2]), "trunc") if narrow else value
            return self.dag.store(address, value.zext(8) if value.type is i1 else value, **options)
        t = value_type(node.types[0])
        stored = value_type(narrow[2]) if narrow else t
        (address,) = self._take(node, 1, 1)
        value = self.dag.load(address, integer(8) if stored is i1 else stored, **options)
        value = value.trunc(i1) if stored is i1 else value
        return _resized(value, t, narrow[1]) if narrow else value

    def _reordered(self, reorder: Callable[[Term], Term], node: Node) -> Term:
        """A target's load or store. An integer's register may be wider than its memory."""
        detail, options = _access_options("load or store", node)
        if not (size := re.search(r"\(s(\d+)\)", detail)):
            raise TypeError(f"{node.opcode} does not state the size of its access")
        if node.types[0] in _ORDER:
            value, address = self._take(node, 1, 2)
            value = value.trunc(int(size[1])) if value.type.is_int else value
            return self.dag.store(address, reorder(value), **options)
        t, (address,) = value_type(node.types[0]), self._take(node, 1, 1)
        value = reorder(self.dag.load(address, integer(int(size[1])) if t.is_int else t, **options))
        return value.anyext(t) if t.is_int else value

    def _computed(self, name: str, node: Node) -> list[Term]:
        if not (name in _GENERIC or name in self._own or name.startswith((nodes.OWN, "assert"))):
            raise TypeError(f"the node {node.opcode} is unknown")
        operands = list(map(self._operand, node.operands))
        try:
            return self._apply(name, node, operands)
        except (AttributeError, IndexError, TypeError) as error:
            if isinstance(error, TypeError) and "positional argument" not in str(error):
                raise
            raise TypeError(f"{node.opcode} cannot take these {len(operands)} operands") from None

    def _apply(self, name: str, node: Node, operands: list[Any]) -> list[Term]:
        if name.startswith(nodes.OWN):
            operation = nodes.named(name.removeprefix(nodes.OWN))
            return [operation(*operands, *nodes.attributes(node.detail))]
        if name == "merge_values":
            return operands
        t = i1 if node.types[0] in _ORDER else value_type(node.types[0])
        if name in self._own:
            made = self._own[name].make(t, *operands)
            return list(made) if isinstance(made, tuple) else [made]
        if name in nodes.IRREGULAR:
            return [nodes.IRREGULAR[name](t, *operands)]
        if name in nodes.TWO_RESULTS:
            operands[2:] = map(nodes.condition, operands[2:])
            return [operation(*operands) for operation in nodes.TWO_RESULTS[name]]
        if name == "addrspacecast":
            source, space = map(int, re.findall(r"\d+", node.detail))
            return [self.layout.dialect.cast_address(operands[0], source, space)]
        if name in nodes.CASTS:
            return [nodes.named(name)(operands[0], t)]
        if name == "bitcast":
            return [vectors.bitcast(operands[0], t, big_endian=self.layout.big_endian)]
        if name == "vector_shuffle":
            mask = (-1 if "u" in lane else int(lane) for lane in node.detail.split(","))
            return [vectors.VECTOR_SHUFFLE(*operands, tuple(mask))]
        if name == "freeze":
            return [self.dag.freeze(*operands)]
        if name.startswith("assert"):
            self._assume(name, *operands)
            return operands[:1]
        if name in nodes.SHIFTS and (operands[-1].width < t.width or t.width.bit_count() == 1):
            operands[-1] = operands[-1].zext(t)
        operation = nodes.named(name)
        if len(operands) != operation.arity:
            raise TypeError(f"{node.opcode} takes {operation.arity} operands, not {len(operands)}")
        return [operation(*operands)]

    def _assume(self, name: str, value: Term, narrow: Type | None = None) -> None:
        """Only of an argument does such a fact hold everywhere."""
        for argument in self._inputs.values():
            is_about = argument.term is value and value.type.is_int
            if is_about and narrow and name in ("assertzext", "assertsext"):
                argument.bits, argument.signed = min(narrow.width, value.width), name[6] == "s"


def _access_options(name: str, node: Node) -> tuple[str, dict[str, Any]]:
    """What the node says of its access, and that as arguments for the builder."""
    # The pointer's name is the user's, and may be any of the words that are looked for.
    detail = re.sub(r'[%@](?:ir\.)?(?:"[^"]*"|[-\w.$]+)|`[^`]*`', "", node.detail).lower()
    if odd := re.search(
        r"(pre|post)-(inc|dec)|unordered|monotonic|acquire|release|seq_cst", detail
    ):
        raise TypeError(f"a {name} that is {odd[0]}")
    align = re.search(r"\balign[ =](\d+)", detail)
    options: dict[str, Any] = {"space": _space(detail), "align": align and int(align[1])}
    options |= {word: word in detail for word in ("volatile", "invariant")}
    return detail, options


def _space(detail: str) -> int:
    found = re.search(r"\baddrspace[ =](\d+)", detail)
    return int(found[1]) if found else 0


def _resized(value: Term, t: Type, how: str) -> Term:
    if t.element.is_float:
        return nodes.named("fp_round" if how == "trunc" else "fp_extend")(value, t)
    resized: Term = getattr(value, how)(t)
    return resized
