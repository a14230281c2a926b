"""The outcome of a study, as tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..conveniences import Top
from ..errors import UsageError
from .cells import AXES
from .clock import CLOCK_COLUMNS
from .journal import read_rows
from .trial import Row

COLUMNS = (
    *("file", "function", "strategy", "status", "cost", "instructions", "optimal", "seconds"),
    *("bytes", "selected", "critical_path", "pressure", "cycles", "nodes", "stop", "gap", "check"),
    *("seconds_rewrite", "seconds_match", "seconds_extract"),
    *("cell", *AXES[1:], "rules_hash", "weighted", "limit", "note"),
)
RUN_COLUMNS = ("run", "executed", "program_executed", "program_cycles", *CLOCK_COLUMNS)
_COUNTS = (
    *("instructions", "bytes", "selected", "critical_path", "pressure", "cycles", "nodes"),
    *RUN_COLUMNS[1:],
)
_HEADLINES = {
    "nanoseconds": "Nanoseconds taken",
    "cycles": "Modelled cycles taken",
    "executed": "Instructions executed",
}
"""What is measured of a whole program as it runs, the most telling first."""
_BEFORE_LLC = ("cost", "selected", "critical_path", "pressure", "nodes", "seconds")
_RESAMPLES = 2000
_QUESTIONS = {
    "phase order": ("strategy", "phased-greedy", "greedy"),
    "greedy extraction": ("strategy", "greedy", "ilp"),
    "block boundaries": ("scope", "block", "function"),
}
"""What is lost by a setting of one axis, against another setting."""


def paired(ours: pd.Series[float], theirs: pd.Series[float]) -> dict[str, Any]:
    """Over the cases that both have: the geometric mean with its 95% interval, and the totals."""
    both = pd.concat([ours, theirs], axis=1).dropna().to_numpy(float)
    ratios = np.divide(*both.clip(min=1).T)
    logs, rng = np.log(ratios), np.random.default_rng(0)
    means = [rng.choice(logs, len(logs)).mean() for _ in range(_RESAMPLES) if len(logs)]
    low, high = np.exp(np.percentile(means, [2.5, 97.5])) if means else (np.nan, np.nan)
    return {
        "total_ratio": both[:, 0].sum() / max(both[:, 1].sum(), 1) if means else np.nan,
        "ratio": np.exp(logs.mean()) if means else np.nan,
        "low": low,
        "high": high,
        "wins": (ratios < 1).sum(),
        "ties": (ratios == 1).sum(),
        "losses": (ratios > 1).sum(),
    }


@dataclass
class Study:
    rows: list[Row]
    """One for each function and cell. `code` holds the text that was measured."""
    about: dict[str, str]
    """The axes, the stage of measurement, versions, and a hash of the rules."""
    strategies: list[str]
    """The names of the cells. Where only the strategy varies, they are those of the strategies."""
    chosen_reference: str | None = None

    @classmethod
    def from_journal(cls, path: str | Path) -> Study:
        """The latest row that a journal of any release has for each function and setting."""
        if not (rows := list(read_rows(Path(path)).values())):
            raise UsageError(f"{path} has no rows")
        varying = [axis for axis in AXES[1:] if len({row.get(axis) for row in rows}) > 1]
        for row in rows:
            row["cell"] = ", ".join(row[axis] for axis in ("strategy", *varying) if axis in row)
        latest = {(row["file"], row["function"], row["cell"]): row for row in rows}
        about = {"cpu": "; ".join({row.get("cpu", "unknown"): 0 for row in rows})}
        names = list(dict.fromkeys(row["cell"] for row in rows))
        return cls(list(latest.values()), about | {"stage": "the journal"}, names)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Tidy: a row for each function and cell, failures too."""
        columns = [*COLUMNS, *(RUN_COLUMNS if any("run" in row for row in self.rows) else ())]
        columns += ["reused"] if any("reused" in row for row in self.rows) else []
        shared = {key: value for key, value in self.about.items() if key in columns}
        rows = [
            {**dict.fromkeys(AXES, ""), **shared, "cell": row["strategy"], **row}
            for row in self.rows
        ]
        frame = pd.DataFrame(rows, columns=columns)
        frame = frame.astype({name: "Int64" for name in _COUNTS if name in columns})
        return frame.assign(**{k: v for k, v in self.about.items() if k not in shared})

    @cached_property
    def axes(self) -> dict[str, dict[str, str]]:
        """For each cell, its setting of each axis."""
        firsts = self.frame.drop_duplicates("cell").to_dict("records")
        found = {row["cell"]: {axis: row[axis] for axis in AXES} for row in firsts}
        return {name: found[name] for name in self.strategies}

    @property
    def metrics(self) -> list[str]:
        """The main figures that were measured, the most telling first."""
        main = ("executed", "instructions", "weighted", "cycles", "bytes")
        return [name for name in main if name in self.frame and self.frame[name].notna().any()]

    @property
    def program_metrics(self) -> list[str]:
        """What was measured of whole programs, the most telling first.

        One that a cell lacks comes last, as the clock does beside custom instructions.
        """
        ran = {row["cell"] for row in self.rows if row.get("program_executed")}
        cells = {m: {r["cell"] for r in self.rows if r.get(f"program_{m}")} for m in _HEADLINES}
        return sorted((m for m in _HEADLINES if cells[m]), key=lambda m: not cells[m] >= ran)

    @property
    def headline(self) -> tuple[str, str]:
        """The metric that the report leads with, and what it is per: time, if that was measured."""
        return (*self.program_metrics, "instructions")[0], (
            "program" if self.program_metrics else "function"
        )

    @property
    def reference(self) -> str:
        """What ratios are taken to: the cell that was named, or llc, or else the first cell."""
        return self.reference_of(self.strategies[0])

    def reference_of(self, cell: str) -> str:
        """Unless one was named, each CPU has its own, which it shares with its variants."""
        if self.chosen_reference:
            return self.chosen_reference
        cpu = self.axes[cell]["cpu"].partition(" (")[0]
        own = [name for name, axes in self.axes.items() if axes["cpu"].partition(" (")[0] == cpu]
        return next((name for name in own if self.axes[name]["strategy"] == "llc"), own[0])

    def table(self, metric: str = "instructions", per: str = "function") -> pd.DataFrame:
        """A column for each cell, and a row for each `function` or `program`.

        With `run`, a program's `executed` and `cycles` are those of its run, with its libraries.
        Functions that never run are left out of `executed`.
        """
        is_whole = per == "program" and metric in self.program_metrics
        values = f"program_{metric}" if is_whole else metric
        if per not in ("function", "program") or values not in self.frame:
            raise UsageError(f"the study has no {metric} per {per}")
        table = self.frame.pivot(index=["file", "function"], columns="cell", values=values)
        table = table[self.strategies].astype(float).rename_axis(columns="strategy")
        if per == "function":
            return table.loc[(table > 0).any(axis=1), :] if metric == "executed" else table
        files = table.groupby(level="file")
        totals: pd.DataFrame = files.sum().mask(table.isna().groupby(level="file").any())
        return files.max() if is_whole else totals

    def ratios(self, metric: str = "instructions", per: str = "function") -> pd.DataFrame:
        """The `table` over each cell's reference, empty where either one failed."""
        table = self.table(metric, per).clip(lower=1)
        return table.div(table[list(map(self.reference_of, self.strategies))].to_numpy())

    def summary(self, metric: str = "instructions", per: str = "function") -> pd.DataFrame:
        """Totals, and geometric means of the ratios with 95% intervals from resampling the rows.

        The totals are over the cases that all cells have. A function without final code has failed.
        """
        table, lines = self.table(metric, per), {}
        common = table.dropna(axis=1, how="all").dropna().reindex(columns=table.columns)
        for name in self.strategies:
            own, total = self.frame[self.frame.cell == name], common[name].sum()
            is_ok = (own.status == "ok") & (own.instructions.notna() | (metric in _BEFORE_LLC))
            lines[name] = {
                "ok": is_ok.sum(),
                "failed": (~is_ok).sum(),
                metric: round(total) if metric in (*_COUNTS, "weighted") else total,
                **paired(table[name], table[self.reference_of(name)]),
                "optimal": own.optimal.eq(True).sum(),
                "saturated": own.stop.eq("saturated").sum(),
                "seconds": own.seconds.astype(float).sum(),
            }
            if self.frame.limit.notna().any():
                lines[name]["limited"] = own.limit.notna().sum()
            if "reused" in own:
                lines[name]["reused"] = own.reused.notna().sum()
            if self.frame.check.notna().any():
                lines[name]["wrong"] = (own.check == "wrong").sum()
        return pd.DataFrame.from_dict(lines, orient="index")

    def _contrasts(self) -> Iterator[tuple[str, str, str]]:
        for question, (axis, ours, theirs) in _QUESTIONS.items():
            for name, axes in self.axes.items():
                for other, others in self.axes.items():
                    is_pair = (axes[axis], others[axis].split(":")[0]) == (ours, theirs)
                    if is_pair and others | {axis: ours} == axes:
                        yield question, name, other

    def effects(self, metric: str = "instructions", per: str = "function") -> pd.DataFrame:
        """What phases, greed and blocks each cost, from the pairs of cells that differ only so."""
        table = self.table(metric, per)
        lines = [
            {"effect": question, "cell": a, "against": b, **paired(table[a], table[b])}
            for question, a, b in self._contrasts()
        ]
        return pd.DataFrame(lines)

    def front(self, metric: str = "instructions", per: str = "function") -> list[str]:
        """The cells that no other on their CPU beats in both ratio and time, quickest first."""
        best: dict[str, float] = {}
        found = []
        for name, row in self.summary(metric, per).sort_values(["seconds", "ratio"]).iterrows():
            if row.ratio < best.get(cpu := self.axes[str(name)]["cpu"], np.inf):
                best[cpu] = row.ratio
                found.append(str(name))
        return found

    def prediction(self, metric: str = "weighted") -> pd.DataFrame:
        """How well each cost model foretells a figure of the final code.

        `rank_correlation` is Spearman's, over all rows. `agreement` is the harder test: of the
        pairs of strategies that differ on one function in both, the share that differ the same way.
        """
        frame = self.frame.assign(final=self.frame[metric].astype(float))
        frame = frame.dropna(subset=["cost", "final"])
        lines = {}
        for key, own in frame.groupby(["cpu", "cost_model"]):
            same = ["file", "function", *AXES[3:]]
            pairs = own[[*same, "cost", "final"]].merge(own[[*same, "cost", "final"]], on=same)
            pairs = pairs[(pairs.cost_x < pairs.cost_y - 1e-9) & (pairs.final_x != pairs.final_y)]
            varies = own.cost.nunique() > 1 and own.final.nunique() > 1
            lines[", ".join(map(str, key))] = {
                "rank_correlation": own.cost.rank().corr(own.final.rank()) if varies else np.nan,
                "pairs": len(pairs),
                "agreement": (pairs.final_x < pairs.final_y).mean(),
            }
        return pd.DataFrame.from_dict(lines, orient="index")

    @property
    def failures(self) -> list[str]:
        """A line for each row that failed, and for each program that did not run right."""
        lines = []
        for row in self.rows:
            file, cell = row["file"], row.get("cell", row["strategy"])
            if row["status"] != "ok" or row.get("check") == "wrong":
                cause = row["status"] if row["status"] != "ok" else "the code is wrong"
                lines.append(f"{file}: {row['function']}: {cell}: {cause}")
            elif "instructions" not in row and "note" in row:
                lines.append(f"{file}: {row['function']}: {cell}: {row['note']}")
            if row.get("run", "").startswith(("wrong", "failed")):
                lines.append(f"{file}: {cell}: {row['run']}")
        return list(dict.fromkeys(lines))

    @property
    def references(self) -> str:
        return " or ".join(dict.fromkeys(map(self.reference_of, self.strategies)))

    @property
    def caption(self) -> str:
        cpu, stage = self.about["cpu"], self.about["stage"]
        return f"{cpu}: instructions at the stage of {stage}, as a ratio to {self.references}"

    def __str__(self) -> str:
        style: dict[str, Any] = {"float_format": "{:.3f}".format}
        parts, headline = [], self.headline
        for metric in self.program_metrics:
            summary = self.summary(metric, "program").loc[:, metric:"losses"]
            parts += [f"{_HEADLINES[metric]} by whole programs, as a ratio to {self.references}"]
            parts += [summary.to_string(**style), ""]
        parts += [self.caption, self.summary().to_string(**style)]
        if len(effects := self.effects(*headline)):
            parts += ["\nWhat each costs: {} per {}".format(*headline)]
            parts += [effects.to_string(index=False, **style)]
        return "\n".join(parts)

    def _repr_html_(self) -> str:
        return self.summary().to_html(float_format="{:.3f}".format)

    def to_csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
        safe = self.frame.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
        return safe.to_csv(index=False, lineterminator="\n", float_format="%.9g")

    def to_html(self) -> str:
        """One page that needs no network."""
        return Top.conveniences.report(self)
