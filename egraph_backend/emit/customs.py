"""The forms in which a custom instruction is selected. All of them run the one instruction.

Besides its meaning as written, it serves:

- where a sum or a shift by one of its immediates is missing, since that immediate may be 0;
- a narrower type, if the low bits of its result need only the low bits of its operands;
- the sign extension of a narrow result, which its register holds;
- two steps of a sequence that the target selects as one. See `StandIn.sequences`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

from ..errors import UsageError
from ..frontend.llvm.layout import Layout
from ..ir.core import ADD, AND, MUL, OR, SELECT, SUB, XOR
from ..ir.function import State
from ..ir.integers import SHL, SRA, SRL
from ..ir.memory import LOAD
from ..ir.term import Term, Variable, const, const_bits, postorder, substitute
from ..ir.types import Type, i32
from ..machine import Bank, Immediate, Instruction, Operand, Target
from ..machine.assembly import RegisterClass, operand_flag
from ..machine.code import Apply, Copy, Literal, MachineInstr, Register, Value, plain
from ..machine.custom import Custom
from ..machine.model import Timing

PREFIX = "egsel.custom."
"""The symbols of stubs and routines start so."""
_KEEPS_LOW_BITS = (ADD, SUB, MUL, AND, OR, XOR, SELECT)
_UNCHANGED_BY_ZERO = (ADD, SUB, OR, XOR, SHL, SRL, SRA)
_MAY_LOAD = 8
"""A property of inline assembly, as LLVM numbers them."""


class _Form(NamedTuple):
    pattern: Term
    arguments: Sequence[Term]
    """For each operand of the custom instruction: a variable of the pattern, or a constant."""
    kinds: Sequence[Immediate | None]
    """Likewise, its kind if it is an immediate."""


def with_custom(target: Target, customs: Sequence[Custom]) -> Target:
    """The target with these instructions too."""
    added = [each for n, custom in enumerate(customs) for each in forms(target, n, custom)]
    return replace(target, instructions=[*target.instructions, *added]) if added else target


def register_class(target: Target, custom: Custom, t: Type) -> RegisterClass:
    table, stand_in = target.lowering.constraints, target.stand_in
    if not (table and stand_in):
        raise UsageError(f"{custom.location}: {target.name} cannot run custom instructions")
    kind = table.register_class(stand_in.letters[t.is_float], t)
    if not kind or not kind.bank.takes(t) or kind.type not in stand_in.moves:
        raise UsageError(f"{custom.location}: {target.name} has no register for a value of {t}")
    return kind


def forms(target: Target, number: int, custom: Custom) -> list[Instruction]:
    """`number` is its place among the custom instructions."""
    result = register_class(target, custom, custom.term.type)
    state = Layout(target.dialect, {}).state_type(0)
    variables = [
        Variable(f"x{i}", bool(kind)).of(state if t.is_memory else t)
        for i, (t, kind) in enumerate(custom.operands)
    ]
    whole = _Form(custom.meaning(*variables), variables, [kind for _, kind in custom.operands])
    found, t = [whole, *_with_zeros(whole)], whole.pattern.type
    if t.is_int and t.width > i32.width and result.bank.takes(i32):
        found += [narrow for form in found if (narrow := _narrowed(form, i32))]
    elif t.is_int and t.width < result.type.width:
        found += [form._replace(pattern=form.pattern.sext(result.type)) for form in found]
    make = partial(_instruction, target, number, custom)

    def step(term: Term, *registers: Term) -> Instruction | None:
        bound = _matched(whole.pattern, term, {}) if custom.latency == 1 else None
        if bound is None:
            return None
        arguments = [bound[variable] for variable in variables]
        for argument, kind in zip(arguments, whole.kinds, strict=True):
            is_constant = argument.value is not None
            if not (
                is_constant and kind.fits(argument.data, argument.type)
                if kind
                else argument in registers
            ):
                return None
        return make(_Form(term, arguments, whole.kinds), registers)

    assert target.stand_in
    return [*map(make, found), *target.stand_in.sequences(step)]


def _with_zeros(form: _Form) -> Iterator[_Form]:
    """What is left where some immediates are 0, if that is more than one operation."""
    pairs = zip(form.arguments, form.kinds, strict=True)
    free = [a for a, kind in pairs if kind and a.type.is_int and kind.fits(0, a.type)]
    for zeros in (each for count in (1, 2) for each in combinations(free, count)):
        new: dict[Term, Term] = {}
        for t in postorder([form.pattern]):
            args = [new[a] for a in t.args]
            if args and t.op.commutes and args[0] in zeros:
                args.reverse()
            is_idle = t.op.operation in _UNCHANGED_BY_ZERO and args[1] in zeros
            new[t] = args[0] if is_idle else Term(t.op, tuple(args)) if args else t
        left = postorder([new[form.pattern]])
        if not set(zeros) & set(left) and sum(bool(t.args) for t in left) > 1:
            arguments = [const(0, a.type) if a in zeros else a for a in form.arguments]
            yield _Form(new[form.pattern], arguments, form.kinds)


def keeps_low_bits(root: Term) -> bool:
    """Whether the low bits of a term depend only on the low bits of its variables."""

    def keeps(t: Term) -> bool:
        if t.op.operation is SHL:
            amount = t.args[1]
            is_immediate = isinstance(amount.data, Variable) and amount.data.constant
            return is_immediate or amount.value is not None and amount.value < i32.width
        return t.op.operation in _KEEPS_LOW_BITS

    return all(t.type is root.type and keeps(t) for t in postorder([root]) if t.args)


def retyped(root: Term, to: Type) -> dict[Term, Term]:
    """Each part of a term that `keeps_low_bits`, at another width."""
    new: dict[Term, Term] = {}
    for t in postorder([root]):
        if t.args:
            new[t] = t.op.operation(*(new[a] for a in t.args))
        elif t.type is not root.type:  # The condition of a select.
            new[t] = t
        else:
            new[t] = t.data.of(to) if t.value is None else const_bits(t.type.signed(t.data), to)
    return new


def _narrowed(form: _Form, to: Type) -> _Form | None:
    if not keeps_low_bits(form.pattern):
        return None
    new, wide = retyped(form.pattern, to), form.pattern.type
    amounts = {t.args[1] for t in new if t.op.operation is SHL}

    def fits(kind: Immediate, is_amount: bool, bits: int, t: Type) -> object:
        return kind.fits(t.signed(bits) & wide.mask, wide) and not (is_amount and bits >= t.width)

    kinds = [
        kind and Immediate(kind.name, partial(fits, kind, a in amounts), size=kind.size)
        for a, kind in zip(form.arguments, form.kinds, strict=True)
    ]
    return _Form(new[form.pattern], [new.get(a, a) for a in form.arguments], kinds)


def _matched(pattern: Term, term: Term, bound: Mapping[Term, Term]) -> Mapping[Term, Term] | None:
    """`bound` and the part of the term for each further variable of the pattern, if it matches."""
    if isinstance(pattern.data, Variable):
        is_same = pattern.type is term.type and bound.get(pattern, term) is term
        return {**bound, pattern: term} if is_same else None
    if pattern.op is not term.op or pattern.value != term.value:
        return None
    for args in (term.args, term.args[::-1]) if term.op.commutes else (term.args,):
        found: Mapping[Term, Term] | None = bound
        for a, b in zip(pattern.args, args, strict=True):
            found = None if found is None else _matched(a, b, found)
        if found is not None:
            return found
    return None


def _is_ordinary(mem_flags: State) -> bool:
    return mem_flags.is_plain and mem_flags.align is None


def _instruction(
    target: Target, number: int, custom: Custom, form: _Form, order: Sequence[Term] = ()
) -> Instruction:
    """`order` is that of its operands, if not the custom instruction's own."""
    own = order or [a for a in form.arguments if a.value is None]
    kind, kinds = (
        partial(register_class, target, custom),
        dict(zip(form.arguments, form.kinds, strict=True)),
    )
    result = kind(custom.term.type)
    loads = any(t.op.operation is LOAD for t in postorder([form.pattern]))

    def expand(instr: Apply) -> Iterator[MachineInstr]:
        assert target.stand_in
        given, words = dict(zip(own, instr.operands, strict=True)), ["$0"]
        inputs: list[tuple[Value, RegisterClass]] = []
        for argument, (t, immediate) in zip(form.arguments, custom.operands, strict=True):
            if immediate:
                value = given.get(argument)
                bits = value.bits if isinstance(value, Literal) else argument.data
                words.append(str(argument.type.signed(bits) & t.mask))
            elif t.is_memory:
                words.append("memory")
            else:
                inputs.append((given[argument], kind(t)))
                words.append(f"${len(inputs)}")
        text = target.stand_in.jump.format(label=f"\\22{PREFIX}{number} {' '.join(words)}\\22")
        return _inline_assembly(text, _MAY_LOAD * loads, (instr.results[0], result), inputs)

    return Instruction(
        custom.name,
        lambda *terms: substitute(form.pattern, dict(zip(own, terms, strict=True))),
        [
            Operand(a.type) if a.type.is_memory else Operand(a.type, kinds[a] or kind(a.type).bank)
            for a in own
        ],
        result.bank,
        accepts=_is_ordinary if loads else None,
        expand=expand,
        latency=custom.latency,
        stall=target.model.stall(Timing("", custom.latency)) if target.model else 0,
    )


def _inline_assembly(
    text: str,
    properties: int,
    result: tuple[Value, RegisterClass],
    inputs: Sequence[tuple[Value, RegisterClass]],
) -> Iterator[MachineInstr]:
    """It has no side effect, so llc may move it like any instruction."""
    out, *held = (Register(Bank(kind.name, kind.type)) for _, kind in (result, *inputs))
    parts = [f'&"{text}"', str(properties), str(operand_flag(result[1], is_output=True))]
    parts.append(f"def {{0}}:{result[1].name}")
    for i, (register, (value, kind)) in enumerate(zip(held, inputs, strict=True), 1):
        yield Copy((register,), (value,))
        parts += [str(operand_flag(kind, is_output=False)), f"{{{i}}}"]
    yield plain("INLINEASM", None, ", ".join(parts), out, *held)
    assert isinstance(result[0], Register)
    yield Copy((result[0],), (out,))
