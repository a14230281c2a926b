"""The outcome of a study, as tables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..services import rendered
from .trial import Row

COLUMNS = (
    *("file", "function", "strategy", "status", "cost", "instructions", "optimal", "seconds"),
    *("bytes", "selected", "critical_path", "pressure", "cycles", "nodes", "stop", "gap", "check"),
    *("seconds_rewrite", "seconds_match", "seconds_extract"),
)
_COUNTS = ("instructions", "bytes", "selected", "critical_path", "pressure", "cycles", "nodes")
_RESAMPLES = 2000


@dataclass
class Study:
    rows: list[Row]
    """One for each function and strategy. `code` holds the text that was measured."""
    about: dict[str, str]
    """The stage of measurement, versions, and a hash of the rules."""
    strategies: list[str]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Tidy: a row for each function and strategy, failures too."""
        frame = pd.DataFrame(self.rows, columns=list(COLUMNS))
        return frame.astype(dict.fromkeys(_COUNTS, "Int64")).assign(**self.about)

    @property
    def reference(self) -> str:
        """What ratios are taken to: llc if it took part, or else the first strategy."""
        return "llc" if "llc" in self.strategies else self.strategies[0]

    def ratios(self, metric: str = "instructions") -> pd.DataFrame:
        """A column for each strategy and a row for each function, empty where either one failed."""
        table = self.frame.pivot(index=["file", "function"], columns="strategy", values=metric)
        table = table[self.strategies].astype(float).clip(lower=1)
        return table.div(table[self.reference], axis=0)

    def summary(self, metric: str = "instructions") -> pd.DataFrame:
        """Geometric means of the ratios, with 95% intervals from resampling the functions."""
        ratios, lines = self.ratios(metric), {}
        for strategy in self.strategies:
            own, known = self.frame[self.frame.strategy == strategy], ratios[strategy].dropna()
            logs, rng = np.log(known.to_numpy()), np.random.default_rng(0)
            means = [rng.choice(logs, len(logs)).mean() for _ in range(_RESAMPLES) if len(logs)]
            low, high = np.exp(np.percentile(means, [2.5, 97.5])) if means else (np.nan, np.nan)
            lines[strategy] = {
                "ok": (own.status == "ok").sum(),
                "failed": (own.status != "ok").sum(),
                metric: own[metric].sum(),
                "ratio": np.exp(logs.mean()) if means else np.nan,
                "low": low,
                "high": high,
                "wins": (known < 1).sum(),
                "ties": (known == 1).sum(),
                "losses": (known > 1).sum(),
                "optimal": own.optimal.eq(True).sum(),
                "seconds": own.seconds.astype(float).sum(),
            }
            if self.frame.check.notna().any():
                lines[strategy]["wrong"] = (own.check == "wrong").sum()
        return pd.DataFrame.from_dict(lines, orient="index")

    @property
    def caption(self) -> str:
        cpu, stage = self.about["cpu"], self.about["stage"]
        return f"{cpu}: instructions at the stage of {stage}, as a ratio to {self.reference}"

    def __str__(self) -> str:
        return f"{self.caption}\n{self.summary().to_string(float_format='{:.3f}'.format)}"

    def _repr_html_(self) -> str:
        return self.summary().to_html(float_format="{:.3f}".format)

    def to_csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
        safe = self.frame.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
        return safe.to_csv(index=False, lineterminator="\n", float_format="%.6g")

    def to_html(self) -> str:
        """One page that needs no network."""
        return rendered("report", self)
