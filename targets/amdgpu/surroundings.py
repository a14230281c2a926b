"""What lowering must know of the module around a function: its callees' inputs, and LDS."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.llvm.layout import round_up
from egraph_backend.ir.function import Function, Outline, Symbol

from .abi.convention import KERNELS
from .abi.inputs import INPUTS, denial
from .types import LOCAL

_LARGEST_GROUP = 1024
_LDS_BYTES = 1 << 16
_WIDEST_ACCESS = 16


@dataclass(frozen=True)
class Surroundings:
    is_hsa: bool
    is_absolute: bool
    """Whether the loader writes the addresses of globals into the code, as PAL's and Mesa's do."""
    inputs: frozenset[str]
    """The inputs that the function or its callees may read. See `abi/inputs.py`."""
    limits: tuple[int, ...]
    """The largest size of a work-group in each dimension."""
    group_size: int
    """The most work-items in a group."""
    locals: Mapping[str, int]
    """The address of each variable in LDS."""
    lds_bytes: int
    """The bytes of LDS that a kernel needs, without those added at launch."""
    grows_lds: bool
    """Whether it names a variable whose size is given at launch."""


def surroundings_of(function: Function) -> Surroundings:
    module, name = function.module, function.symbol.name
    addresses, size = _survey(module).lay_out(name)
    inputs = inputs_of(module, name)
    is_hsa, limits = "amdhsa" in module.triple, _limits(function)
    group_size = min(math.prod(limits), _group_size(function))
    is_absolute = "amdpal" in module.triple or "mesa3d" in module.triple
    grows = any(not module.entity(variable).symbol.size for variable in addresses)
    return Surroundings(is_hsa, is_absolute, inputs, limits, group_size, addresses, size, grows)


def inputs_of(module: Outline, name: str | None) -> frozenset[str]:
    """The inputs that a function may read. The name None stands for an indirect callee."""
    return _survey(module).inputs_of(name)


def _limits(function: Function) -> tuple[int, ...]:
    required = function.module.entity(function.symbol.name).metadata.get("reqd_work_group_size", ())
    return required if len(required) == 3 else (_group_size(function),) * 3


def _group_size(function: Function) -> int:
    sizes = function.attributes.get("amdgpu-flat-work-group-size", "")
    stated = re.fullmatch(r"(\d+), ?(\d+)", sizes)
    is_valid = stated and 1 <= int(stated[1]) <= int(stated[2]) <= _LARGEST_GROUP
    return int(stated[2]) if stated and is_valid else _LARGEST_GROUP


def _raised(symbol: Symbol) -> Symbol:
    """The symbol, aligned for the widest access that fits into it."""
    widest = min(1 << max(symbol.size.bit_length() - 1, 0), _WIDEST_ACCESS)
    return replace(symbol, align=max(symbol.align, widest))


class _Survey:
    def __init__(self, module: Outline) -> None:
        self._module, self._defined = module, set(module.functions)
        self._inputs: dict[str | None, frozenset[str]] = {None: frozenset(INPUTS)}

    def inputs_of(self, name: str | None) -> frozenset[str]:
        """A function whose code is not known here may read any that it does not deny."""
        if name not in self._inputs:
            reached, found = [name], set[str]()
            for each in reached:
                if each in self._defined:
                    reached += [c for c in self._module.callees(each) if c not in reached]
                found |= self._own_inputs(each)
            self._inputs[name] = frozenset(found)
        return self._inputs[name]

    def _own_inputs(self, name: str | None) -> set[str]:
        if name is None:
            return set(INPUTS)
        if name.startswith("@llvm."):
            return {name.removeprefix("@llvm.amdgcn.")} & INPUTS.keys()
        callee = self._module.entity(name)
        if name in self._defined and not callee.linkage.startswith(("weak", "linkonce")):
            return set()
        return {key for key in INPUTS if denial(key) not in callee.attributes}

    @cached_property
    def _variables(self) -> list[Symbol]:
        """The variables in LDS, the most aligned first, so that there is little padding."""
        names = self._module.variables_in(LOCAL.space)
        symbols = (self._module.entity(name).symbol for name in names)
        return sorted(map(_raised, symbols), key=lambda s: -s.align)

    def _fixed(self, symbol: Symbol) -> int | None:
        """The address that `!absolute_symbol` states."""
        stated = self._module.entity(symbol.name).metadata.get("absolute_symbol")
        if stated and stated[1] != stated[0] + 1:
            raise Unsupported(f"{symbol}, whose !absolute_symbol is more than one address")
        return stated[0] if stated else None

    def _reserved(self, name: str) -> int:
        """The end of the LDS that earlier tools have already laid out.

        For a function that is no kernel, this covers every kernel.
        """
        users = [name] if name in self._kernels and not self._shared else [*self._defined]
        attributes = (self._module.entity(user).attributes for user in users)
        stated = [int(a.get("amdgpu-lds-size", "0").partition(",")[0]) for a in attributes]
        fixed = ((self._fixed(symbol), symbol.size) for symbol in self._used_by(users))
        return max([*stated, *(start + size for start, size in fixed if start is not None)])

    def _used_by(self, functions: Iterable[str]) -> list[Symbol]:
        named = {name for function in functions for name in self._module.mentions(function)}
        return [symbol for symbol in self._variables if symbol.name in named]

    @cached_property
    def _kernels(self) -> set[str]:
        return {f for f in self._defined if self._module.entity(f).convention in KERNELS}

    @cached_property
    def _shared(self) -> list[Symbol]:
        return self._used_by(self._defined - self._kernels)

    def _static(self, name: str) -> tuple[dict[str, int], int]:
        """The addresses of the variables of fixed size, and their end.

        Those that functions use come first, at the same address in every kernel that makes calls.
        """
        calls = any(not (c or "").startswith("@llvm.") for c in self._module.callees(name))
        shared = self._shared if calls or name not in self._kernels else []
        addresses, end = {}, self._reserved(name)
        for symbol in dict.fromkeys([*shared, *self._used_by([name])]):
            if (fixed := self._fixed(symbol)) is not None:
                addresses[symbol.name] = fixed
            elif symbol.size:
                addresses[symbol.name] = round_up(end, symbol.align)
                end = addresses[symbol.name] + symbol.size
        return addresses, end

    def lay_out(self, name: str) -> tuple[dict[str, int], int]:
        """The address of each variable, and the static size.

        A variable of size 0 is sized at launch, so it lies after all the others.
        """
        if not self._variables and "amdgpu-lds-size" not in self._module.entity(name).attributes:
            return {}, 0
        (addresses, end), used = self._static(name), self._used_by([name])
        for symbol in used:
            is_linked = not any(system in self._module.triple for system in ("amdhsa", "amdpal"))
            if is_linked and self._module.entity(symbol.name).linkage == "external":
                raise Unsupported(f"{symbol}, which is in LDS and is placed by the linker")
            if self._module.entity(symbol.name).has_value:
                raise Unsupported(f"{symbol}, which is in LDS and has an initial value")
        dynamic = [
            symbol for symbol in self._variables if not symbol.size and self._fixed(symbol) is None
        ]
        if any(symbol in self._shared for symbol in dynamic):
            end = max([end, *(self._static(kernel)[1] for kernel in self._kernels)])
        else:
            dynamic = [symbol for symbol in dynamic if symbol in used]
        end = round_up(end, max((symbol.align for symbol in dynamic), default=1))
        if end > _LDS_BYTES:
            raise Unsupported(f"{end} bytes of LDS, past the limit of {_LDS_BYTES}")
        return addresses | {symbol.name: end for symbol in dynamic}, end


_survey = lru_cache(maxsize=4)(_Survey)
