"""What lowering must know of the module around a function."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.layout import round_up
from egraph_backend.frontend.module import Module
from egraph_backend.frontend.reader import instructions
from egraph_backend.ir import ieee
from egraph_backend.ir.function import Function
from egraph_backend.ir.types import f64

from ..inputs import INPUTS, denial

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_SYMBOL = re.compile(f"@{_NAME}")
_CALLEE = re.compile(rf"^  (?:%{_NAME} = )?(?:\w*tail )?call (?:.*? ([@%]{_NAME})\()?", re.M)
_IN_LDS = re.compile(rf"@{_NAME} = [\w ]*addrspace\(3\) [\w ]*?(global|constant) ")
_REPLACEABLE = re.compile(r"define (weak|linkonce)\w* ")
_LARGEST_GROUP = 1024
_LDS_BYTES = 1 << 16


@dataclass(frozen=True)
class Surroundings:
    is_hsa: bool = True
    inputs: frozenset[str] = frozenset(INPUTS)
    """Those that the function or its callees may read."""
    inputs_of: Callable[[str], frozenset[str]] = lambda callee: frozenset(INPUTS)
    limits: tuple[int, ...] = (_LARGEST_GROUP,) * 3
    """The largest size of a work-group in each dimension."""
    locals: Mapping[str, int] = field(default_factory=dict)
    """The address of each variable in LDS."""
    lds_bytes: int = 0
    """How much of it a kernel needs, without what is added at launch."""
    unclobbered: frozenset[int] = frozenset()
    """The positions of the loads that no earlier store of the kernel can reach."""
    errors: Mapping[int, float] = field(default_factory=dict)
    """By position, the units in the last place that `!fpmath` allows."""


@dataclass(eq=False)
class Surrounded(Function):
    surroundings: Surroundings = field(default_factory=Surroundings)


def _number(text: str) -> float:
    return ieee.to_float(int(text, 16), f64) if text.startswith("0x") else float(text)


class Prepared(Module):
    def __init__(self, module: Module, text: str) -> None:
        super().__init__(text, module.name, module.dialect, module.source)
        self._inputs: dict[str, frozenset[str]] = {}

    def function(self, name: str, *, literal: bool = False) -> Function:
        function = super().function(name, literal=literal)
        lines = [line for line in instructions(self._bodies[name]) if line[0] == " "]
        addresses, size = self._lay_out(name) if self._variables else ({}, 0)
        accuracies = ((i, re.search(r"!fpmath (!\d+)", line)) for i, line in enumerate(lines))
        surroundings = Surroundings(
            is_hsa="amdhsa" in self.triple,
            inputs=self._inputs_of(name),
            inputs_of=self._inputs_of,
            limits=self._limits(name, function.attributes),
            locals=addresses,
            lds_bytes=size,
            unclobbered=frozenset(i for i, x in enumerate(lines) if "!amdgpu.noclobber" in x),
            errors={i: self._numbers(found[1])[0] for i, found in accuracies if found},
        )
        return Surrounded(**vars(function), surroundings=surroundings)

    def _numbers(self, node: str) -> list[float]:
        line = next(line for line in self.outline if line.startswith(f"{node} = "))
        return [_number(text) for text in re.findall(r"(?:i\d+|float) ([^,}]+)", line)]

    def _limits(self, name: str, attributes: Mapping[str, str]) -> tuple[int, ...]:
        required = re.search(r"!reqd_work_group_size (!\d+)", self._declarations[name])
        if required and len(sizes := self._numbers(required[1])) == 3:
            return tuple(map(int, sizes))
        stated = re.fullmatch(r"(\d+), ?(\d+)", attributes.get("amdgpu-flat-work-group-size", ""))
        is_valid = stated and 1 <= int(stated[1]) <= int(stated[2]) <= _LARGEST_GROUP
        return (int(stated[2]) if stated and is_valid else _LARGEST_GROUP,) * 3

    def _callees(self, name: str) -> list[str]:
        """A name with no @ stands for a call through a pointer."""
        return list(dict.fromkeys(_CALLEE.findall("\n".join(self._bodies[name]))))

    def _inputs_of(self, name: str) -> frozenset[str]:
        """A function whose code is not known here may read any that it does not deny."""
        if name not in self._inputs:
            reached, found = [name], set[str]()
            for each in reached:
                line = self._declarations.get(each, "")
                if each.startswith("@llvm."):
                    found |= {each.removeprefix("@llvm.amdgcn.")} & INPUTS.keys()
                    continue
                if each in self._bodies:
                    reached += [callee for callee in self._callees(each) if callee not in reached]
                if each not in self._bodies or _REPLACEABLE.match(line):
                    groups = [self._groups.get(group, {}) for group in re.findall(r"#\d+", line)]
                    found |= {key for key in INPUTS if not any(denial(key) in g for g in groups)}
            self._inputs[name] = frozenset(found)
        return self._inputs[name]

    @cached_property
    def _variables(self) -> list[str]:
        """Those in LDS, the most aligned first, so that little is lost between them."""
        names = [name for name, line in self._declarations.items() if _IN_LDS.match(line)]
        return sorted(names, key=lambda name: -self.symbol(name).align)

    def _used_by(self, functions: Iterable[str]) -> list[str]:
        named = {s for f in functions for line in self._bodies[f] for s in _SYMBOL.findall(line)}
        return [name for name in self._variables if name in named]

    @cached_property
    def _kernels(self) -> list[str]:
        return [f for f in self._bodies if " amdgpu_kernel " in self._declarations[f]]

    @cached_property
    def _shared(self) -> list[str]:
        return self._used_by(f for f in self._bodies if f not in self._kernels)

    def _static(self, name: str) -> tuple[dict[str, int], int]:
        """What functions use lies first, at the same place in every kernel that makes calls."""
        calls = any(not callee.startswith("@llvm.") for callee in self._callees(name))
        shared = self._shared if calls or name not in self._kernels else []
        addresses, end = {}, 0
        for symbol in map(self.symbol, dict.fromkeys([*shared, *self._used_by([name])])):
            if symbol.size:
                addresses[symbol.name] = round_up(end, symbol.align)
                end = addresses[symbol.name] + symbol.size
        return addresses, end

    def _lay_out(self, name: str) -> tuple[dict[str, int], int]:
        """A variable of no size gets one at launch, and so must lie after all the others."""
        (addresses, end), used = self._static(name), self._used_by([name])
        for variable in used:
            line = self._declarations[variable]
            if self.symbol(variable).defined and not re.search(r" (undef|poison)(,|$| #)", line):
                raise Unsupported(f"{variable}, which is in LDS and has an initial value")
        dynamic = [s for s in map(self.symbol, self._variables) if not s.size]
        if any(symbol.name in self._shared for symbol in dynamic):
            end = max([end, *(self._static(kernel)[1] for kernel in self._kernels)])
        else:
            dynamic = [symbol for symbol in dynamic if symbol.name in used]
        end = round_up(end, max((symbol.align for symbol in dynamic), default=1))
        if end > _LDS_BYTES:
            raise Unsupported(f"{end} bytes of LDS, past the limit of {_LDS_BYTES}")
        return addresses | {symbol.name: end for symbol in dynamic}, end
