"""Functions built in Python select, are right, and print as dumps that read back."""

import pytest
from support import opcodes

from egraph_backend import Dag, EgselError, check, parse, select
from egraph_backend.emit import assembly, listing
from egraph_backend.ir import floats, integers, vectors
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.types import f32, i8, i16, i32, i64
from egraph_backend.rewrite import I32, const
from egraph_backend.targets.amd.nodes import BFE_U32
from egraph_backend.targets.systemz.nodes import ICMP, SELECT_CCMASK


def summing():
    dag = Dag("sum", "z15")
    p, n = dag.argument("p", i64), dag.argument("n", i64)
    loop, done = dag.block("loop", i64, i32), dag.block("done", i32)
    dag.branch(n.eq(0), done(0), loop(0, 0))
    i, total = dag.enter(loop)
    total, following = total + dag.load(p + (i << 2), i32), i + 1
    dag.branch(following.ult(n & 7), loop(following, total), done(total))
    return dag.ret(*dag.enter(done))


def mixed():
    dag = Dag("mixed", "z15")
    p, q, a = dag.argument("p", i64), dag.argument("q", i64), dag.argument("a", i32, bits=9)
    old = dag.load(p, i32)
    dag.store(q, a.trunc(i16), align=1)
    new, flag = dag.load(p, i32), dag.load(q, i8, volatile=True)
    least = SELECT_CCMASK(ICMP(old, new, "u"), 0xE4, old, new)
    x = floats.FADD(a.bitcast(f32), floats.fconst(0.1, f32))
    lane = vectors.SPLAT_VECTOR(dag.freeze(least), 4).lane(2)
    is_small = floats.FSETCC(x, floats.fconst(1, f32), "ult")
    return dag.ret(SELECT(is_small, lane, flag.sext(i32)) + integers.UADDO(old, a).zext(i32))


def test_a_target_node_and_operators():
    @Dag.of
    def green(pixel: I32, bias: I32):
        return BFE_U32(pixel, 8, 8) * 3 + bias

    assert opcodes(green.select("gfx900")["green"]) == ["V_BFE_U32_e64", "V_MAD_U32_U24_e64"]
    assert "no instruction for bfe_u32" in str(green.select("z15").refused[0])


def test_a_loop_is_right():
    selection = summing().select("z15")
    assert [checked.verdict for checked in check(selection)] == ["proved"]
    again = select(parse(repr(summing()), "z15"), "z15")
    assert [function.name for function in again.functions] == ["sum", "sum.bb1", "sum.bb2"]


@pytest.mark.needs("llc-22")
def test_a_loop_assembles():
    assert "sum:" in assembly(summing().select("z15"))


def test_a_dump_reads_back():
    dag = mixed()
    again = Dag.parse(repr(dag), "z15")
    assert repr(again) == repr(dag)
    assert listing(again.select("z15")) == listing(dag.select("z15"))


def test_a_division_stays_behind_its_guard():
    dag = Dag("guarded")
    a, b = dag.argument("a", i32), dag.argument("b", i32)
    quotient, divide, skip = integers.UDIV(a, b), dag.block("divide"), dag.block("skip")
    dag.branch(b.ne(0), divide, skip)
    for label, result in ((divide, quotient), (skip, a)):
        dag.enter(label)
        dag.ret(result)
    homes = [b.name for b in dag.blocks if any(s.term is quotient for s in b.body)]
    assert homes == ["%divide"]


def test_mistakes_are_named():
    dag, other = Dag("f"), Dag("g")
    with pytest.raises(EgselError, match="needs a ret"):
        dag.select("z15")
    with pytest.raises(EgselError, match="depends on the target"):
        dag.load(const(0, i64), i32)
    with pytest.raises(TypeError, match="expects values of types"):
        dag.jump(other.block("next", i32)())
    with pytest.raises(EgselError, match="uses %x, which is not defined"):
        dag.ret(other.argument("x", i32) + 1).select("z15")
