"""Why an instruction was chosen, and why a rule was not."""

from .difference import Difference, diff
from .explanation import Explanation
from .statistics import rule_statistics

__all__ = ["Difference", "Explanation", "diff", "rule_statistics"]
