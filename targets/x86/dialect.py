"""The IR of x86-64, with the intrinsics of `<immintrin.h>` that are no plain IR."""

from collections.abc import Callable, Iterator

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.dialect import Dialect, Intrinsic
from egraph_backend.frontend.llvm.intrinsics import plain
from egraph_backend.ir import floats, integers
from egraph_backend.ir.floats import FSETCC, bits_of
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const, const_bits
from egraph_backend.ir.types import Type, f16, f32, i8, i32, i64
from egraph_backend.ir.vectors import CONCAT_VECTORS, INSERT_LANE, VECTOR_SHUFFLE

from . import nodes
from .dumps import DUMPS
from .instructions.floats import PREDICATES
from .nodes import CVTTP2SI, Code, holds
from .nodes import vectors as v
from .nodes.vectors import viewed
from .vocabulary import VOCABULARY

_ON_INTEGERS: tuple[tuple[str, Operation, str], ...] = (
    # The names without their prefix, the node, and the full name at 128 bits. At 256 bits the
    # prefix is `avx2`.
    ("pmadd.wd", v.PMADDWD, "sse2.{}"),
    ("pmulh.w", integers.MULHS, "sse2.{}"),
    ("pmulhu.w", integers.MULHU, "sse2.{}"),
    ("pavg.b pavg.w", v.PAVG, "sse2.{}"),
    ("psad.bw", v.PSADBW, "sse2.{}"),
    ("packsswb packssdw", v.PACKSS, "sse2.{}.128"),
    ("packuswb", v.PACKUS, "sse2.{}.128"),
    ("packusdw", v.PACKUS, "sse41.{}"),
    ("pblendvb", v.BLENDV, "sse41.{}"),
    ("pshuf.b", v.PSHUFB, "ssse3.{}.128"),
    ("pmadd.ub.sw", v.PMADDUBSW, "ssse3.{}.128"),
    ("pmul.hr.sw", v.PMULHRS, "ssse3.{}.128"),
    ("psign.b psign.w psign.d", v.PSIGN, "ssse3.{}.128"),
    ("phadd.w phadd.d", v.HADD, "ssse3.{}.128"),
    ("phsub.w phsub.d", v.HSUB, "ssse3.{}.128"),
)
_ROUNDINGS = (floats.FROUNDEVEN, floats.FFLOOR, floats.FCEIL, floats.FTRUNC)


def _compare(t: Type, a: Term, b: Term, predicate: Term) -> Term:
    """The fifth bit only says whether a quiet NaN raises an exception."""
    condition = PREDICATES[predicate.data & 15]
    if condition not in floats.FLOAT_CONDITIONS:
        return const(-(condition == "true"), t.as_int).bitcast(t)
    return FSETCC(a, b, condition).sext(t.width).bitcast(t)


def _round(_: Type, a: Term, mode: Term) -> Term:
    return _ROUNDINGS[0 if mode.data & 4 else mode.data & 3](a)


def _to_words(t: Type, a: Term) -> Term:
    """Convert to i32 lanes. For two doubles, the upper lanes of the result are zeros."""
    return _padded(t, CVTTP2SI(a, i32.with_lanes(a.type.lanes)))


def _on_first(build: Intrinsic) -> Intrinsic:
    """The scalar form of an intrinsic. The other lanes are those of its first operand."""

    def scalar(t: Type, a: Term, *rest: Term) -> Term:
        whole = build(t, *rest) if build is _round else build(t, a, *rest)
        assert isinstance(whole, Term)
        return INSERT_LANE(a, whole.lane(0), 0)

    return scalar


def _ordered(condition: str) -> Intrinsic:
    return lambda t, a, b: FSETCC(a.lane(0), b.lane(0), condition).zext(t)


def _alternate(t: Type, a: Term, b: Term) -> Term:
    mask = tuple(i + t.lanes * (i % 2) for i in range(t.lanes))
    return VECTOR_SHUFFLE(floats.FSUB(a, b), floats.FADD(a, b), mask)


def _masked(a: Term, bits: int) -> Term:
    """Clear the lanes whose bit in `bits` is 0. The same bits serve each 128-bit half."""
    count = 128 // a.width
    mask = sum(
        (bits >> i % count & 1) * a.type.element.mask << i * a.width for i in range(a.type.lanes)
    )
    return (bits_of(a) & const_bits(mask, a.type.as_int)).bitcast(a.type)


def _dot_product(_: Type, a: Term, b: Term, control: Term) -> Term:
    total = _masked(floats.FMUL(a, b), control.data >> 4)
    for _step in range(64 // a.width):
        total = v.FHADD(total, total)
    return _masked(total, control.data)


def _insert(_: Type, a: Term, b: Term, control: Term) -> Term:
    return _masked(INSERT_LANE(a, b.lane(control.data >> 6), control.data >> 4 & 3), ~control.data)


def _permute(t: Type, a: Term, indices: Term) -> Term:
    """As a shuffle of bytes. The index of a double is in the second bit."""
    size = a.width // 8
    first = (indices & 3) << 2 if size == 4 else (indices & 2) << 2
    offsets = int.from_bytes(range(size), "little")
    picks = first * (t.element.mask // 0xFF) + offsets
    return v.PSHUFB(viewed(a, i8), viewed(picks, i8)).bitcast(t)


def _padded(t: Type, a: Term) -> Term:
    return (a if a.type.bits == t.bits else CONCAT_VECTORS(a, const(0, a.type))).bitcast(t)


def _to_halves(t: Type, a: Term, mode: Term) -> Term:
    if not mode.data & 4 and mode.data & 3:
        raise Unsupported("`vcvtps2ph` that rounds other than to nearest")
    return _padded(
        t, floats.FP_ROUND(a, f16.with_lanes(a.type.lanes)).bitcast(a.type.as_int.with_width(16))
    )


def _test(code: Code) -> Intrinsic:
    return lambda t, a, b: holds(v.PTEST_FLAGS(viewed(a, i32), viewed(b, i32)), code).zext(t)


def _with_carry(value: Operation, carry: Operation) -> Intrinsic:
    return lambda _, c, a, b: (carry(a, b, c.ne(0)).zext(i8), value(a, b, c.ne(0)))


def _by_count(node: Operation, count: Callable[[Term], Term]) -> Intrinsic:
    return lambda _, a, n: node(a, count(n))


def _canonical(t: Type, a: Term) -> Term:
    if t.width not in (32, 64):
        raise Unsupported(f"`canonicalize` of {t}")
    return floats.FMUL(a, floats.fconst(1.0, t))


def _on_floats(kind: str, sse: str) -> Iterator[tuple[str, Intrinsic]]:
    table: list[tuple[str, str, Intrinsic]] = [
        (sse, "min", plain(v.X86_FMIN)),
        (sse, "max", plain(v.X86_FMAX)),
        (sse, "cmp", _compare),
        (sse, "movmsk", lambda _, a: v.MOVMSK(bits_of(a))),
        ("sse3", "hadd", plain(v.FHADD)),
        ("sse3", "hsub", plain(v.FHSUB)),
        ("sse3", "addsub", _alternate),
        ("sse41", "round", _round),
    ]
    for prefix, name, build in table:
        yield from ((f"{prefix}.{name}.p{kind}", build), (f"avx.{name}.p{kind}.256", build))
        if name in ("min", "max", "cmp", "round"):
            yield f"{prefix}.{name}.s{kind}", _on_first(build)
    for name in (f"sse41.blendvp{kind}", f"avx.blendv.p{kind}.256"):
        yield name, lambda t, *operands: v.BLENDV(*map(bits_of, operands)).bitcast(t)
    yield from ((name, _dot_product) for name in (f"sse41.dpp{kind}", f"avx.dp.p{kind}.256"))
    yield from ((f"avx.vpermilvar.p{kind}{size}", _permute) for size in ("", ".256"))
    for name in ("eq", "lt", "le", "gt", "ge", "neq"):
        condition = "une" if name == "neq" else f"o{name}"
        yield from (
            (f"{sse}.{stem}{name}.s{kind}", _ordered(condition)) for stem in ("comi", "ucomi")
        )
    for name in (f"sse2.cvttp{kind}2dq", f"avx.cvtt.p{kind}2dq.256"):
        yield name, _to_words
    for name in (f"sse2.cvtp{kind}2dq", f"avx.cvt.p{kind}2dq.256"):
        yield name, lambda t, a: _to_words(t, floats.FROUNDEVEN(a))
    for wide in ("", "64"):
        yield f"{sse}.cvtts{kind}2si{wide}", lambda t, a: CVTTP2SI(a.lane(0), t)
        yield f"{sse}.cvts{kind}2si{wide}", lambda t, a: CVTTP2SI(floats.FROUNDEVEN(a.lane(0)), t)


def _intrinsics() -> Iterator[tuple[str, Intrinsic]]:
    for names, node, narrow in _ON_INTEGERS:
        for name in names.split():
            yield from ((narrow.format(name), plain(node)), (f"avx2.{name}", plain(node)))
    for stem, total, by_count in v.SHIFTS.values():
        for name, lane in ((f"p{stem.lower()}", lane) for lane in "wdq"):
            for prefix in ("sse2", "avx2"):
                yield f"{prefix}.{name}i.{lane}", _by_count(by_count, lambda n: n.zext(i64))
                yield (
                    f"{prefix}.{name}.{lane}",
                    _by_count(by_count, lambda n: viewed(n, i64).lane(0)),
                )
            yield from ((f"avx2.{name}v.{lane}{size}", plain(total)) for size in ("", ".256"))
    yield from ((name, plain(v.MOVMSK)) for name in ("sse2.pmovmskb.128", "avx2.pmovmskb"))
    for name in ("avx2.permd", "avx2.permps"):
        yield name, lambda t, a, indices: v.VPERMD(indices, viewed(a, i32)).bitcast(t)
    for name, code in (("z", Code.E), ("c", Code.B), ("nzc", Code.A)):
        yield from ((f"sse41.ptest{name}", _test(code)), (f"avx.ptest{name}.256", _test(code)))
    yield from _on_floats("s", "sse")
    yield from _on_floats("d", "sse2")
    yield "sse41.insertps", _insert
    yield from ((f"vcvtps2ph.{bits}", _to_halves) for bits in (128, 256))
    for name in ("sse2.cvtpd2ps", "avx.cvt.pd2.ps.256"):
        yield name, lambda t, a: _padded(t, floats.FP_ROUND(a, f32.with_lanes(a.type.lanes)))
    yield "sse2.cvtsd2ss", lambda _, a, b: INSERT_LANE(a, floats.FP_ROUND(b.lane(0), f32), 0)
    for bits in (32, 64):
        for node in (nodes.BEXTR, nodes.BZHI, nodes.PDEP, nodes.PEXT):
            yield f"bmi.{node.name}.{bits}", plain(node)
        yield f"addcarry.{bits}", _with_carry(integers.ADDCARRY, integers.UADDO_CARRY)
        yield f"subborrow.{bits}", _with_carry(integers.SUBCARRY, integers.USUBO_CARRY)
    for sizes in ("32.8", "32.16", "32.32", "64.64"):
        yield f"sse42.crc32.{sizes}", lambda t, crc, data: nodes.CRC32(crc.trunc(32), data).zext(t)


DIALECT = Dialect(
    triple="x86_64-unknown-linux-gnu",
    vocabulary=VOCABULARY,
    layout="e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    intrinsics={
        "canonicalize": _canonical,
        **{f"x86.{name}": build for name, build in _intrinsics()},
    },
    dumps=DUMPS,
    is_hosted=True,
    long_double="x86_fp80",
)
