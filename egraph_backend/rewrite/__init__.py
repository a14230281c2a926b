"""The rule language, and the engine that runs it on egglog. Rule files import from here."""

from ..ir.promises import bounded, disjoint, exact, nneg, nsw, nuw, samesign
from ..ir.term import const, const_var, var
from .annotations import F16, F32, F64, I1, I8, I16, I32, I64, I128, Const, T, U
from .domains import any_lanes, each, types
from .equation import Refine, Rewrite, computed
from .legality import Legality
from .rule import Rule, RuleSet, rule

__all__ = [
    "F16", "F32", "F64", "I1", "I8", "I16", "I32", "I64", "I128", "Const", "Legality", "Refine",
    "Rewrite", "Rule", "RuleSet", "T", "U", "any_lanes", "bounded", "computed", "const",
    "const_var", "disjoint", "each", "exact", "nneg", "nsw", "nuw", "rule", "samesign", "types",
    "var",
]  # fmt: skip
