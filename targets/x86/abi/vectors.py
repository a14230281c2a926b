"""The vector intrinsics that have no meaning as a term. Each becomes one fixed instruction.

They are masked accesses, gathers, and the reciprocal estimates, whose bits differ between makes of
CPU.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

from egraph_backend.ir.term import Term
from egraph_backend.ir.types import floating, i8
from egraph_backend.ir.vectors import INSERT_LANE
from egraph_backend.machine.code import Register, plain
from egraph_backend.machine.hosted import Builtin, HostedBuilder

from ..instructions.operands import bank_of
from ..instructions.vectors import LETTERS, ymm

_AT = "{0}, 1, $noreg, 0, $noreg"


def _held(builder: HostedBuilder, *values: Term) -> list[Register]:
    return [builder.plan.need(value, bank_of(value.type)) for value in values]


def _give(
    builder: HostedBuilder, like: Term, opcode: str, syntax: str, *operands: Register
) -> Term:
    builder.plan.add(plain(opcode, result := Register(bank_of(like.type)), syntax, *operands))
    return builder.plan.given(result, like.type)


def _estimate(stem: str, builder: HostedBuilder, a: Term) -> Term:
    return _give(builder, a, f"V{stem}PS{ymm(a.type)}r", "{0}", *_held(builder, a))


def _estimate_first(stem: str, builder: HostedBuilder, a: Term) -> Term:
    return INSERT_LANE(a, _estimate(stem, builder, a).lane(0), 0)


def _masked_load(is_float: bool, builder: HostedBuilder, address: Term, mask: Term) -> Term:
    operands, t = _held(builder, address, mask), mask.type
    builder.plan.barrier()
    loaded = _give(
        builder, mask, f"VPMASKMOV{LETTERS[t.width]}{ymm(t)}rm", f"{{1}}, {_AT}", *operands
    )
    return loaded.bitcast(floating(t.width).with_lanes(t.lanes)) if is_float else loaded


def _masked_store(builder: HostedBuilder, address: Term, mask: Term, value: Term) -> None:
    operands, t = _held(builder, address, mask, value), mask.type
    builder.plan.barrier()
    builder.plan.add(
        plain(f"VPMASKMOV{LETTERS[t.width]}{ymm(t)}mr", None, f"{_AT}, {{1}}, {{2}}", *operands)
    )


def _gather(
    builder: HostedBuilder, old: Term, base: Term, indices: Term, mask: Term, scale: Term
) -> Term:
    operands, bank = _held(builder, old, base, indices, mask), bank_of(old.type)
    size = ymm(old.type) or ymm(indices.type)
    opcode = f"VPGATHER{LETTERS[indices.width]}{LETTERS[old.width]}{size}rm"
    results = ", ".join(f"def early-clobber {{{i}}}:{bank}" for i in (4, 5))
    syntax = f"{results}, {{0}}, {{1}}, {scale.data}, {{2}}, 0, $noreg, {{3}}"
    builder.plan.barrier()
    builder.plan.add(
        plain(opcode, None, syntax, *operands, loaded := Register(bank), Register(bank))
    )
    return _give(builder, old, "COPY", "{0}", loaded)


def _load_bytes(count: int, builder: HostedBuilder, address: Term) -> Term:
    return builder.load(address, i8.with_lanes(count), 1)


def _builtins() -> Iterator[tuple[str, Builtin]]:
    for stem in ("rcp", "rsqrt"):
        for name in (f"sse.{stem}.ps", f"avx.{stem}.ps.256"):
            yield name, partial(_estimate, stem.upper())
        yield f"sse.{stem}.ss", partial(_estimate_first, stem.upper())
    for lane, size in product(("d", "q", "ps", "pd"), ("", ".256")):
        prefix = "avx" if lane[0] == "p" else "avx2"
        yield f"{prefix}.maskload.{lane}{size}", partial(_masked_load, lane[0] == "p")
        yield f"{prefix}.maskstore.{lane}{size}", _masked_store
        yield from ((f"avx2.gather.{index}.{lane}{size}", _gather) for index in "dq")
    yield "sse3.ldu.dq", partial(_load_bytes, 16)
    yield "avx.ldu.dq.256", partial(_load_bytes, 32)


BUILTINS = {f"x86.{name}": builtin for name, builtin in _builtins()}
