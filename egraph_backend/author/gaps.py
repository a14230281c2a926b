"""What a target still lacks, found by selecting one small function for each thing."""

from collections.abc import Iterator
from typing import NamedTuple

from ..api import Selector, parse
from ..machine.target import Target, find

_INTEGERS = ("i1", "i8", "i16", "i32", "i64", "i128")
_FLOATS = ("float", "double")
_ARITHMETIC = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr".split()
_COMPARISONS = {"icmp": ("eq", "ne", "ult", "sle"), "fcmp": ("oeq", "olt", "ule", "uno")}
_INTRINSICS = {
    _INTEGERS[2:]: {1: "ctpop bswap bitreverse", 2: "smin umax uadd.sat ssub.sat", 3: "fshl"},
    _FLOATS: {1: "fabs sqrt floor", 2: "copysign minnum", 3: "fma"},
}
"""By their types, and their number of operands."""


class Probe(NamedTuple):
    group: str
    """`operation` or `convention`."""
    what: str
    type: str
    function: str
    """Its IR, with `@f` as its name."""


class Gap(NamedTuple):
    probe: Probe
    reason: str


def _function(result: str, parameters: list[str], *body: str) -> str:
    named = ", ".join(f"{t} %{name}" for t, name in zip(parameters, "abcdefghijkl", strict=False))
    ending = "ret void" if result == "void" else f"ret {result} %r"
    return "\n".join([f"define {result} @f({named}) {{", *body, ending, "}"])


def _computing(what: str, t: str, result: str, parameters: list[str], text: str) -> Probe:
    return Probe("operation", what, t, _function(result, parameters, f"%r = {text}"))


def _on(t: str) -> Iterator[Probe]:
    is_float = t in _FLOATS
    for name in ("fadd", "fsub", "fmul", "fdiv") if is_float else _ARITHMETIC:
        yield _computing(name, t, t, [t, t], f"{name} {t} %a, %b")
    compare = "fcmp" if is_float else "icmp"
    for condition in _COMPARISONS[compare]:
        test = f"{compare} {condition}"
        yield _computing(test, t, "i1", [t, t], f"{test} {t} %a, %b")
    yield _computing("select", t, t, ["i1", t, t], f"select i1 %a, {t} %b, {t} %c")
    number = "1.5" if is_float else "1" if t == "i1" else "-77"
    yield _computing("a constant", t, t, [], f"bitcast {t} {number} to {t}")
    yield _computing("load", t, t, ["ptr"], f"load {t}, ptr %a")
    yield Probe("operation", "store", t, _function("void", [t, "ptr"], f"store {t} %a, ptr %b"))
    branch = f"%c = {compare} {_COMPARISONS[compare][0]} {t} %a, %b", "br i1 %c, label %y, label %z"
    joined = "y:", "br label %z", "z:", f"%r = phi {t} [%a, %0], [%b, %y]"
    yield Probe("operation", "br and phi", t, _function(t, [t, t], *branch, *joined))
    for types, by_arity in _INTRINSICS.items():
        for arity, names in by_arity.items() if t in types else ():
            operands = ", ".join(f"{t} %{name}" for name in "abc"[:arity])
            for name in names.split():
                yield _computing(name, t, t, [t] * arity, f"call {t} @llvm.{name}({operands})")


def _casts() -> Iterator[tuple[str, str, str]]:
    for narrow, wide in zip(_INTEGERS, _INTEGERS[1:], strict=False):
        yield from (("zext", narrow, wide), ("sext", narrow, wide), ("trunc", wide, narrow))
    yield from (("fpext", *_FLOATS), ("fptrunc", *_FLOATS[::-1]))
    for f, bits in zip(_FLOATS, ("i32", "i64"), strict=True):
        yield from (("bitcast", f, bits), ("bitcast", bits, f))
        for i in ("i32", "i64"):
            yield from (("fptosi", f, i), ("fptoui", f, i), ("sitofp", i, f), ("uitofp", i, f))


def _conventions() -> Iterator[Probe]:
    for t in (*_INTEGERS, *_FLOATS, "ptr", "<4 x i32>", "{ i64, i64, i64 }"):
        last = f"%r = select i1 true, {t} %l, {t} %l"
        yield Probe("convention", "12 arguments", t, _function(t, [t] * 12, last))
        yield Probe("convention", "a call", t, _function(t, [t], f"%r = call {t} @callee({t} %a)"))
    for what, *body in (
        ("an indirect call", "%r = call ptr %a()"),
        ("a variadic call", "%r = call ptr (ptr, ...) @callee(ptr %a, i32 1, double 1.5)"),
        ("the address of a global", "%r = getelementptr i8, ptr @variable, i32 4"),
        ("a stack slot", "%s = alloca ptr", "%r = load volatile ptr, ptr %s"),
        ("memcpy", "call void @llvm.memcpy(ptr %a, ptr %b, i32 999, i1 0)", "%r = freeze ptr %a"),
    ):
        yield Probe("convention", what, "ptr", _function("ptr", ["ptr", "ptr"], *body))


def probes() -> list[Probe]:
    found = [probe for t in (*_INTEGERS, *_FLOATS) for probe in _on(t)]
    for name, source, to in _casts():
        found.append(
            _computing(name, f"{source} to {to}", to, [source], f"{name} {source} %a to {to}")
        )
    return [*found, *_conventions()]


def gaps(target: str | Target) -> list[Gap]:
    """The probes that a target refuses, each with the reason."""
    every, selector = probes(), Selector(find(target))
    selector.run.contains_faults = True
    lines = ["@variable = external global i32", "declare void @callee()"]
    lines += [probe.function.replace("@f(", f"@f{i}(") for i, probe in enumerate(every)]
    (selection,) = selector.select([parse("\n".join(lines), selector.target)])
    return [Gap(every[int(each.name[1:])], each.reason) for each in selection.refused]
