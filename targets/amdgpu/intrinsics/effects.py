"""Intrinsics that no term can stand for, since they work across lanes or on the wave's state."""

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_VECTOR, SELECT
from egraph_backend.ir.floats import FLOAT_CONDITIONS, FSETCC
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i1, i32, integer
from egraph_backend.ir.vectors import lanes
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Pseudo, Register
from egraph_backend.machine.convention import join, split

from ..builder import GcnBuilder
from ..instructions.operands import S32, scalar_bank, vector_bank
from ..passes.peepholes import BALLOT
from ..types import REGION, words
from .rows import HINTS, Row, rows

SCOPES = (
    *("singlethread", "", "agent", "workgroup", "wavefront", "one-as"),
    *("agent-one-as", "workgroup-one-as", "wavefront-one-as", "singlethread-one-as"),
)
"""The scopes of fences.

MIR names one by a number, in the order in which the IR first mentions them.
"""
_ROUNDING_FIELD = 1 | 3 << 11
"""The low four bits of the mode register."""
_ROUNDING_CODES = 0x0C96_F385_EB24_DA71
"""For each value of that field, a hexadecimal digit from which `rounding_mode` gets its result."""
_ORDERINGS = {"acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
_NUMBERED_SCOPES = " ".join(
    [
        "define available_externally void @egsel.scopes() {",
        *(f'fence syncscope("{scope}") acquire' for scope in SCOPES),
        "ret void }",
    ]
)


_CYCLES_FIELD = 29 | 19 << 11
_FROM_HIGH_HALF = 4
_INVISIBLE = frozenset(row.opcode for row in HINTS.values())
_PREDICATES = dict(enumerate("eq ne ugt uge ult ule sgt sge slt sle".split(), 32))
_FLOAT_PREDICATES = {number: name for name, number in FLOAT_CONDITIONS.items()}


def words_of(value: Term) -> list[Term]:
    """A value as 32-bit words. Spare bits of the last word are arbitrary."""
    t = value.type
    if t.lanes and t.bits > 32 and t.bits % 32 == 0:
        return lanes(value.bitcast(i32.with_lanes(t.bits // 32)))
    return split(value.bitcast(integer(t.bits)), [i32] * -(-t.bits // 32))


def from_words(words: list[Term], t: Type) -> Term:
    if t.lanes and t.bits > 32 and t.bits % 32 == 0:
        return BUILD_VECTOR(*words).bitcast(t)
    return join(words, integer(t.bits)).bitcast(t)


def read_first_lane(builder: GcnBuilder, call: ir.Call) -> None:
    ((source,),), (result,) = call.arguments, call.results
    value = builder.value(source)
    if not builder.hooks.is_uniform(source):
        value = from_words([builder.first_lane(word) for word in words_of(value)], result.type)
    builder.bind(result, value)


def _active_part(builder: GcnBuilder, condition: Term) -> Term:
    wave, mask = integer(builder.chip.wave), builder.plan.need(condition, builder.mask)
    syntax = f"{{0}}, {builder.chip.exec}, implicit-def dead $scc"
    bits, opcode = Register(scalar_bank(wave)), f"S_AND_B{wave.width}"
    builder.plan.add(Pseudo((bits,), (mask,), opcode=opcode, syntax=syntax, detail=BALLOT))
    return builder.plan.given(bits, wave)


def ballot(builder: GcnBuilder, call: ir.Call) -> None:
    """The result may have fewer bits than the wave has lanes, or more."""
    ((condition,),), (result,) = call.arguments, call.results
    builder.bind(result, _active_part(builder, builder.value(condition)).zext(result.type))


def compare_lanes(builder: GcnBuilder, call: ir.Call) -> None:
    """`llvm.amdgcn.icmp` and `fcmp`, whose last argument is LLVM's number for a predicate."""
    a, b, predicate = (builder.value(term) for (term,) in call.arguments)
    if a.type.is_float and predicate.value in _FLOAT_PREDICATES:
        condition = FSETCC(a, b, _FLOAT_PREDICATES[predicate.value])
    elif a.type.is_int and predicate.value in _PREDICATES:
        condition = getattr(a, _PREDICATES[predicate.value])(b)
    else:
        raise Unsupported(f"{call.name[1:]} with the predicate {predicate.value}")
    builder.bind(call.results[0], _active_part(builder, condition).zext(call.results[0].type))


def read_register(builder: GcnBuilder, call: ir.Call) -> None:
    """OpenCL's sub-groups read the set of active lanes."""
    (name,), (result,) = call.signature.parameters[0].attributes, call.results
    if (name, result.width) not in (("exec", 64), ("exec_lo", 32), ("exec_hi", 32)):
        raise Unsupported(f"a read of the register {name}")
    active = _active_part(builder, const(1, i1)).zext(64)
    builder.bind(result, active.hi if name == "exec_hi" else active.trunc(result.type))


def cycles(builder: GcnBuilder, call: ir.Call) -> None:
    """`llvm.readcyclecounter`. RDNA's counter has only 20 bits."""
    if not builder.chip.is_rdna:
        return one_instruction(builder, "readcyclecounter", call)
    count = builder.emit(S32, "S_GETREG_B32", f"{_CYCLES_FIELD}, implicit $mode")
    return builder.bind(call.results[0], builder.plan.given(count, i32).zext(64))


def trap(builder: GcnBuilder, call: ir.Call) -> None:
    """Only HSA has a trap handler. Elsewhere a trap ends the wave, and a debugger's does nothing.

    gfx1100 ignores S_TRAP in a privileged wave, so it also signals the queue and halts.
    """
    if "trap-func-name" in call.attributes:
        raise Unsupported('a trap with "trap-func-name"')
    if call.name == "@llvm.debugtrap":
        if builder.surroundings.is_hsa:
            opaque(builder, call, "S_TRAP", "3", [], [])
    elif not builder.surroundings.is_hsa:
        opaque(builder, call, "ENDPGM_TRAP", "", [], [])
    elif builder.chip.generation == 11:
        opaque(builder, call, "SIMULATED_TRAP", "", [], [])
    else:
        opaque(builder, call, "S_TRAP", "2", [], [])


def rounding_mode(builder: GcnBuilder, call: ir.Call) -> None:
    """`llvm.get.rounding`.

    Floats and doubles each have a mode. If they agree the result is C's number, and otherwise one
    of LLVM's own.
    """
    modes = builder.emit(S32, "S_GETREG_B32", f"{_ROUNDING_FIELD}, implicit $mode")
    index = builder.plan.given(modes, i32).low(4).zext(64)
    number = (const(_ROUNDING_CODES, 64) >> (index << 2)).lo.low(4)
    builder.bind(call.results[0], SELECT(number.ult(4), number, number + 4))


def fence(builder: GcnBuilder, call: ir.Call) -> None:
    assert call.state and call.state.ordering
    scope = (call.state.scope or "").strip('"')
    if scope not in SCOPES:
        raise Unsupported(f"the scope {scope}")
    builder.code.data.append(_NUMBERED_SCOPES)
    builder.plan.barrier()
    syntax = f"{_ORDERINGS[call.state.ordering]}, {SCOPES.index(scope)}"
    builder.plan.add(Pseudo(opcode="ATOMIC_FENCE", syntax=syntax))


def _instr(builder: GcnBuilder, row: Row, arguments: list[Term], results: list[Type]) -> list[Term]:
    """Emit a row's instruction. The arguments and the results are values of the plan."""
    operands: list[Register] = []
    texts = []
    for letter, value in zip(row.arguments, arguments, strict=True):
        if letter in "io":
            texts.append(str((value.value or 0) * (_FROM_HIGH_HALF if letter == "o" else 1)))
            continue
        texts.append(f"{{{len(operands)}}}")
        if letter == "v" and value.type.bits > 32:
            value = from_words(words_of(value), words(value.type.bits // 32))
        if letter in "vs":
            bank_of = vector_bank if letter == "v" else scalar_bank
            operands.append(builder.plan.need(value, bank_of(value.type)))
        elif letter in "mr":
            builder.set_m0(value << (16 if letter == "r" else 0))
    banks = [(scalar_bank if row.result == "s" else vector_bank)(t) for t in results]
    syntax = row.syntax.format(*texts)
    registers = emit_instr(builder, row.opcode, syntax, operands, banks, is_ordered=row.is_ordered)
    return [
        read_result(builder, register, t) for register, t in zip(registers, results, strict=True)
    ]


def one_instruction(builder: GcnBuilder, name: str, call: ir.Call) -> None:
    if name in ("ds.append", "ds.consume") and call.signature.parameters[0].space == REGION.space:
        name = f"g{name}"
    elif name == "s.barrier" and builder.surroundings.group_size <= builder.chip.wave:
        name = "wave.barrier"  # There is no other wave to wait for.
    elif name.startswith("wmma") and ".bf16." in call.name:
        name += ".bf16"
    row, sources = rows(builder.chip)[name], [term for (term,) in call.arguments]
    letters, types = row.arguments, [result.type for result in call.results]
    if not row.by_words:
        held = [t.type for letter, t in zip(letters, sources, strict=True) if letter in "vs"]
        if odd := [t for t in (*held, *types) if t.bits not in row.bits]:
            raise Unsupported(f"{call.name[1:]} at type {odd[0]}")
    # With `by_words`, the first argument and those in vector registers are split into words. The
    # others are the same for each word.
    columns = []
    for index, (letter, source) in enumerate(zip(letters, sources, strict=True)):
        is_moved = row.by_words and (letter == "v" or not index)
        parts = words_of(builder.value(source)) if is_moved else [builder.value(source)]
        if letter in "smr" and not builder.hooks.is_uniform(source):
            parts = [builder.first_lane(part) for part in parts]
        columns.append(parts)
    if row.by_words:
        instrs = ([c[i % len(c)] for c in columns] for i in range(len(columns[0])))
        results = [
            from_words([_instr(builder, row, instr, [i32])[0] for instr in instrs], types[0])
        ]
    else:
        results = _instr(builder, row, [part for (part,) in columns], types)
    for term, value in zip(call.results, results, strict=True):
        builder.bind(term, value)


def emit_instr(
    builder: GcnBuilder,
    opcode: str,
    syntax: str,
    operands: list[Register],
    banks: list[Bank],
    *,
    is_ordered: bool,
) -> tuple[Register, ...]:
    if is_ordered:
        builder.plan.barrier()
    results, detail = tuple(map(Register, banks)), None if opcode in _INVISIBLE else opcode
    builder.plan.add(Pseudo(results, tuple(operands), opcode=opcode, syntax=syntax, detail=detail))
    return results


def read_result(builder: GcnBuilder, register: Register, t: Type) -> Term:
    if t.bits <= 32:
        return builder.plan.given(register, t)
    whole = builder.plan.given(register, register.bank.type)
    return whole.bitcast(t) if not t.lanes else from_words(words_of(whole), t)


def opaque(
    builder: GcnBuilder,
    call: ir.Call,
    opcode: str,
    syntax: str,
    operands: list[Register],
    banks: list[Bank],
    *,
    is_ordered: bool = True,
) -> None:
    """The one instruction for a call, whose results come in these banks."""
    results = emit_instr(builder, opcode, syntax, operands, banks, is_ordered=is_ordered)
    for term, register in zip(call.results, results, strict=True):
        builder.bind(term, read_result(builder, register, term.type))
