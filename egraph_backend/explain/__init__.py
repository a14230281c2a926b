"""Why an instruction was chosen, and why a rule was not."""

from .explanation import Explanation
from .statistics import rule_statistics

__all__ = ["Explanation", "rule_statistics"]
