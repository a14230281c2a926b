"""Circuits as SMT-LIB, and z3. Effort is counted in z3's own steps, so no verdict needs a clock."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from ..errors import ToolError
from ..ir.ieee import FRACTION_BITS, quiet_nan
from ..ir.operation import Operator
from ..ir.types import Type
from .gates import Gate

Model = dict[Gate, int]

_ROUNDINGS = {"floor": "RTN", "ceil": "RTP", "trunc": "RTZ", "even": "RNE", "away": "RNA"}
INTEGERS = "(then simplify propagate-values solve-eqs smt)"
_BITS = "(then simplify propagate-values solve-eqs simplify max-bv-sharing bit-blast sat)"
_FLOATS = "(then simplify fpa2bv simplify propagate-values max-bv-sharing bit-blast smt)"


def literal(value: int, width: int) -> str:
    return f"(_ bv{value} {width})"


def _bit(name: str, index: int) -> str:
    return f"((_ extract {index} {index}) {name})"


def _widen(text: str, bits: int) -> str:
    return f"((_ zero_extend {bits}) {text})" if bits else text


def _population(name: str, low: int, count: int) -> tuple[str, int]:
    """A balanced sum of some bits, and its width."""
    if count == 1:
        return _bit(name, low), 1
    width, half = count.bit_length(), count // 2
    parts = _population(name, low, half), _population(name, low + half, count - half)
    return f"(bvadd {' '.join(_widen(text, width - bits) for text, bits in parts)})", width


def _leading_zeros(name: str, width: int) -> str:
    bits = width.bit_length()
    text = literal(width, bits)
    for i in range(width):
        text = f"(ite (= {_bit(name, i)} #b1) {literal(width - 1 - i, bits)} {text})"
    return _widen(text, width - bits)


def _format(t: Type) -> str:
    return f"(_ to_fp {t.width - FRACTION_BITS[t.width] - 1} {FRACTION_BITS[t.width] + 1})"


def _scaled(x: str, n: str, t: Type, exponent: Type) -> str:
    """The product is exact in a format with 15 bits of exponent, and is then rounded once."""
    bits, places = exponent.width + 15, FRACTION_BITS[t.width]
    n, most = f"((_ sign_extend 15) {n})", literal(4096, bits)
    n = f"(ite (bvsgt {n} {most}) {most} (ite (bvslt {n} (bvneg {most})) (bvneg {most}) {n}))"
    power = f"(fp #b0 (bvadd ((_ extract 14 0) {n}) {literal(16383, 15)}) {literal(0, places)})"
    return f"({_format(t)} RNE (fp.mul RNE ((_ to_fp 15 {places + 1}) RNE {x}) {power}))"


def _ieee(op: Operator, names: Sequence[str]) -> str:
    """A float, or the bits of an integer."""
    name, t, source = op.operation.name.removeprefix("ieee_"), op.type, op.operands[0]
    pairs = zip(names, op.operands, strict=True)
    xs = [f"({_format(u)} {x})" if u.is_float else x for x, u in pairs]
    if name == "to_int":
        wide = f"(_ to_fp 15 {FRACTION_BITS[source.width] + 1})"
        x, limit = f"({wide} RNE {xs[0]})", f"({wide} RNE {t.sign_bit}.0)"
        inside = f"(and (fp.leq (fp.neg {limit}) {x}) (fp.lt {x} {limit}))"
        return f"(ite {inside} ((_ fp.to_sbv {t.width}) RTZ {xs[0]}) {literal(0, t.width)})"
    if name == "round":
        value = f"(fp.roundToIntegral {_ROUNDINGS[op.attrs[0]]} {xs[0]})"
    elif name == "convert":
        value = f"({_format(t)} RNE {xs[0]})"
    elif name == "scale":
        value = _scaled(xs[0], xs[1], t, op.operands[1])
    else:
        value = f"(fp.{name} RNE {' '.join(xs)})"
    return value


def _bits(value: str, t: Type, encoder: str) -> str:
    nan = literal(quiet_nan(t), t.width)
    return f"(let ((r {value})) (ite (fp.isNaN r) {nan} ({encoder} r)))"


def _encoder(t: Type) -> str:
    sort = _format(t).replace("to_fp", "FloatingPoint")
    return f"(declare-fun bits{t.width} ({sort}) (_ BitVec {t.width}))\n"


def _expression(gate: Gate, xs: list[str]) -> str:
    kind, width = gate.kind, gate.width
    if kind == "slice":
        return f"((_ extract {gate.data + width - 1} {gate.data}) {xs[0]})"
    if kind == "concat":
        return f"(concat {' '.join(reversed(xs))})"
    if kind == "fill":
        return f"((_ repeat {width}) {xs[0]})"
    if kind == "ite":
        return f"(ite (= {xs[0]} #b1) {xs[1]} {xs[2]})"
    if kind in ("eq", "ult"):
        return f"(ite ({'=' if kind == 'eq' else 'bvult'} {xs[0]} {xs[1]}) #b1 #b0)"
    if kind == "ctlz":
        return _leading_zeros(xs[0], width)
    if kind == "ctpop":
        text, bits = _population(xs[0], 0, width)
        return _widen(text, width - bits)
    if kind == "ieee":
        op = gate.data.op
        return _bits(_ieee(op, xs), op.type, "fp.to_ieee_bv") if op.type.is_float else _ieee(op, xs)
    return f"(bv{kind} {xs[0]} {xs[1]})"


class Query:
    """Whether a bit can be 1, for some values of the variables and all values of `every`.

    Names follow the shape of the circuit, so queries that differ in their variables read alike.
    A `call` has no formula, and stands for any value. A `standard` query does without z3's
    `fp.to_ieee_bv`: the bits of a float are any that read as it.
    """

    def __init__(self, root: Gate, every: Collection[Gate] = (), *, standard: bool = False) -> None:
        self.root, self.every = root, every
        encoded: dict[str, Type] = {}
        self.variables: list[Gate] = []
        names: dict[Gate, str] = {}
        lets, stack = [], [root]
        while stack:
            gate = stack.pop()
            if gate in names:
                continue
            if gate.value is not None:
                names[gate] = literal(gate.value, gate.width)
            elif gate.kind in ("var", "call"):
                names[gate] = f"{'e' if gate in every else 'v'}{len(names)}"
                if gate not in every:
                    self.variables.append(gate)
            elif missing := [a for a in gate.args if a not in names]:
                stack += [gate, *reversed(missing)]
            else:
                names[gate] = f"g{len(names)}"
                text = _expression(gate, [names[a] for a in gate.args])
                if standard and gate.kind == "ieee" and (t := gate.data.op.type).is_float:
                    name = f"f{names[gate]}"
                    lets.append(
                        f"(let (({name} {_ieee(gate.data.op, [names[a] for a in gate.args])}))"
                    )
                    text = _bits(name, t, f"bits{t.width}")
                    encoded[f"(= ({_format(t)} {names[gate]}) {name})"] = t
                lets.append(f"(let (({names[gate]} {text}))")
        goal = f"(= {names[root]} #b1)"
        goal = f"(and {goal} {' '.join(encoded)})" if encoded else goal
        body = "\n".join([*lets, goal + ")" * len(lets)])
        if bound := "".join(f"({names[v]} (_ BitVec {v.width}))" for v in every if v in names):
            body = f"(forall ({bound}) {body})"
        self.names = tuple(names[v] for v in self.variables)
        declared = (f"(declare-const {names[v]} (_ BitVec {v.width}))\n" for v in self.variables)
        encoders = map(_encoder, dict.fromkeys(encoded.values()))
        self.text = f"{''.join([*encoders, *declared])}(assert {body})\n"
        self.has_calls = any(gate.kind == "call" for gate in names)
        floats = any(gate.kind == "ieee" for gate in names)
        self._tactic = (
            "smt" if bound and floats else "bv" if bound else _FLOATS if floats else _BITS
        )

    def solve(self, effort: int) -> Model | bool | None:
        """A model, False if there is none, or None if z3 gave up."""
        found = run(self.text, self._tactic, self.names, effort)
        return dict(zip(self.variables, found, strict=True)) if isinstance(found, tuple) else found


@cache
def _context() -> Any:
    import z3  # It is slow to load, and most claims are proved without it.

    return z3.Context()


def restart() -> None:
    """Forget all earlier queries, whose traces could sway the solver's search."""
    _context.cache_clear()
    run.cache_clear()


def _say(text: str) -> str:
    import z3

    try:
        return str(z3.Z3_eval_smtlib2_string(_context().ref(), text))
    except z3.Z3Exception as error:
        _context.cache_clear()
        if re.search("canceled|resource limit|memory", str(error)):
            return "unknown"
        raise ToolError(f"z3 failed: {error}") from None


@lru_cache(maxsize=4096)
def run(
    text: str, tactic: str, names: tuple[str, ...], effort: int
) -> tuple[int, ...] | bool | None:
    """The values of `names` in a model, False if there is none, or None if z3 gave up."""
    limit = "(set-option :rlimit {})"
    answer = _say(f"(push){text}{limit.format(effort)}(check-sat-using {tactic}){limit.format(0)}")
    found: tuple[int, ...] | bool | None = False if answer.startswith("unsat") else None
    if answer.startswith("sat"):
        values = re.findall(
            r"#([xb]\w+)", _say(f"(get-value ({' '.join(names)}))") if names else ""
        )
        found = tuple(int(f"0{value}", 0) for value in values)
    _say("(reset-assertions)(reset)" if found is None else "(pop)")
    return found
