"""A study as one HTML page."""

from __future__ import annotations

import base64
import io
import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from .results import Study

_TITLES = {
    "executed": "Instructions executed",
    "instructions": "Instructions in the code",
    "weighted": "Instructions weighted by block frequency",
    "cycles": "Modelled cycles",
    "nanoseconds": "Nanoseconds by the clock",
    "bytes": "Bytes",
}
_MARKERS = "osD^v"
"""The colours repeat after ten cells."""


def _plain(label: str) -> str:
    return label.replace("$", r"\$")  # Matplotlib would read it as mathematics.


def _sorted_ratios(study: Study, axes: Axes) -> None:
    metric, per = study.headline
    for i, (name, column) in enumerate(study.ratios(metric, per).items()):
        values = sorted(column.dropna())
        edges = [100 * i / max(len(values), 1) for i in range(len(values) + 1)]
        style = ("-", "--", ":")[i // 10 % 3]
        axes.stairs(values, edges, baseline=None, color=f"C{i}", ls=style, label=_plain(str(name)))
    axes.set(xlabel=f"{per}s, sorted (%)", ylabel=f"{metric}, as a ratio")


def _quality_against_time(study: Study, axes: Axes) -> None:
    summary, front = study.summary(*study.headline), study.front(*study.headline)
    summary["seconds"] = summary.seconds.clip(lower=1e-3)
    for cpu in dict.fromkeys(study.axes[name]["cpu"] for name in front):
        own = summary.loc[[name for name in front if study.axes[name]["cpu"] == cpu]]
        axes.scatter(own.seconds, own.ratio, s=160, facecolors="none", edgecolors="#888")
        axes.step(own.seconds, own.ratio, where="post", color="#888", ls="--", lw=1)
    for i, (name, row) in enumerate(summary.iterrows()):
        interval = [[max(row.ratio - row.low, 0)], [max(row.high - row.ratio, 0)]]
        style: dict[str, Any] = {"fmt": _MARKERS[i // 10 % 5], "color": f"C{i}", "capsize": 3}
        axes.errorbar(row.seconds, row.ratio, interval, label=_plain(str(name)), **style)
    axes.set(xlabel="seconds in all", xscale="log", ylabel=f"{study.headline[0]}, as a ratio")
    axes.xaxis.set_major_formatter("{x:g}")
    if summary.seconds.max() < 20 * summary.seconds.min():
        axes.set(xscale="linear")


def _cost_against_code(study: Study, axes: Axes) -> None:
    for model, own in study.frame.dropna(subset="cost").groupby("cost_model"):
        figures = own[_foretold(study, str(model))].astype(float).clip(lower=0.1)
        label = _plain(f"{model}, against {figures.name}")
        axes.scatter(own.cost.clip(lower=0.1), figures, s=10, alpha=0.5, lw=0, label=label)
    axes.set(xlabel="cost by the model", ylabel="final code", xscale="log", yscale="log")


def _foretold(study: Study, model: str) -> str:
    """The figure that a cost model tries to predict."""
    return "weighted" if model == "speed" and "weighted" in study.metrics else "instructions"


def _pictures(study: Study) -> dict[str, str]:
    drawings = {
        "Quality against time. Rings mark the Pareto front": _quality_against_time,
        f"Each {study.headline[1]}'s ratio": _sorted_ratios,
    }
    if study.frame.cost.notna().any():
        drawings["The cost model against the final code"] = _cost_against_code
    pictures = {}
    for title, draw in drawings.items() if "instructions" in study.metrics else ():
        figure, data = Figure((6.5, 4), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot()
        axes.spines[["top", "right"]].set_visible(False)
        draw(study, axes)
        figure.legend(frameon=False, fontsize=8, loc="outside right upper")
        figure.savefig(data, format="svg", metadata={"Date": None})
        pictures[title] = base64.b64encode(data.getvalue()).decode()
    return pictures


def _functions(
    study: Study, metric: str
) -> tuple[dict[tuple[str, str], dict[str, Any]], list[str]]:
    """For each function and cell its figure, a remark and the number of its code; and the codes."""
    found: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    codes: dict[str, int] = {}
    for row in study.rows:
        remarks = [row.get("check"), row.get("run"), row.get("note")]
        remarks += [row.get("limit") and f"stopped by {row['limit']}"]
        found[row["file"], row["function"]][row.get("cell") or row["strategy"]] = {
            "figure": row.get(metric),
            "failed": row["status"] != "ok",
            "remark": ", ".join(filter(None, remarks)),
            "code": codes.setdefault(row.get("code") or row["status"], len(codes)),
        }
    return found, list(codes)


def _shown(number: float | None, style: str = ".3f") -> str:
    return "–" if number is None or math.isnan(number) else format(number, style)


def report(study: Study) -> str:
    metric, per = study.headline
    views = [
        *((m, "program") for m in study.program_metrics),
        *((m, "function") for m in study.metrics),
    ]
    views.sort(key=lambda view: view != (metric, per))
    listed = "executed" if per == "program" else metric
    functions, codes = _functions(study, listed)
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.filters["shown"] = _shown
    finals = [name for name in ("instructions", "weighted") if name in study.metrics]
    return environment.get_template("report.html").render(
        study=study,
        headline=f"{_TITLES[metric]}, per {per}",
        listed=_TITLES[listed].lower(),
        measure=_TITLES[metric].lower(),
        summaries={
            f"{_TITLES[m]}, per {p}": (m, study.summary(m, p).to_dict("index")) for m, p in views
        },
        effects=study.effects(metric, per).to_dict("records"),
        front=study.front(metric, per),
        predictions={name: study.prediction(name).to_dict("index") for name in finals},
        failures=study.failures,
        pictures=_pictures(study),
        functions=functions,
        data={"functions": list(functions.values()), "codes": codes},
    )
