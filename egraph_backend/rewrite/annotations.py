"""Annotations that give a rule's variables and a node's operands their types."""

from typing import Annotated, TypeVar

from ..ir import types
from ..ir.term import Term

I1 = Annotated[Term, types.i1]
I8 = Annotated[Term, types.i8]
I16 = Annotated[Term, types.i16]
I32 = Annotated[Term, types.i32]
I64 = Annotated[Term, types.i64]
I128 = Annotated[Term, types.i128]
F16 = Annotated[Term, types.f16]
F32 = Annotated[Term, types.f32]
F64 = Annotated[Term, types.f64]

T = Annotated[Term, "t"]
"""Of the family's type `t`, or else of the result type of its `op`."""
U = Annotated[Term, "u"]
"""Of the family's type `u`, or else of the first operand type of its `op`."""

_Variable = TypeVar("_Variable")
Const = Annotated[_Variable, "const"]
"""`Const[I32]` matches constants only."""
