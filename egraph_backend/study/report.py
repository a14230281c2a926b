"""A study as one HTML page."""

from __future__ import annotations

import base64
import io
from collections import defaultdict
from typing import TYPE_CHECKING

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from .results import Study
    from .trial import Row


def _plain(label: str) -> str:
    return label.replace("$", r"\$")  # Matplotlib would read it as mathematics.


def _sorted_ratios(study: Study, axes: Axes) -> None:
    for strategy, column in study.ratios().items():
        values = sorted(column.dropna())
        places = [100 * (i + 0.5) / len(values) for i in range(len(values))]
        axes.step(places, values, where="mid", label=_plain(str(strategy)))
    axes.set(xlabel="functions, sorted (%)", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("{x:g}")
    axes.legend(frameon=False)


def _quality_against_time(study: Study, axes: Axes) -> None:
    for strategy, row in study.summary().iterrows():
        interval = [[max(row.ratio - row.low, 0)], [max(row.high - row.ratio, 0)]]
        seconds = max(row.seconds, 1e-3)
        axes.errorbar(seconds, row.ratio, interval, fmt="o", capsize=3, label=_plain(str(strategy)))
    axes.set(xlabel="seconds in all", xscale="log")
    axes.legend(frameon=False)


def _pictures(study: Study) -> dict[str, str]:
    pictures = {}
    for title, draw in {
        "Sorted ratios": _sorted_ratios,
        "Quality against time": _quality_against_time,
    }.items():
        figure, data = Figure((6, 4), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(ylabel=_plain(f"instructions, as a ratio to {study.reference}"))
        axes.spines[["top", "right"]].set_visible(False)
        draw(study, axes)
        figure.savefig(data, format="svg", metadata={"Date": None})
        pictures[title] = base64.b64encode(data.getvalue()).decode()
    return pictures


def report(study: Study) -> str:
    functions: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in study.rows:
        functions[row["file"], row["function"]].append(row)
    loader = jinja2.PackageLoader(__package__, ".")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    summary = study.summary().to_dict("index")
    return template.render(
        study=study, summary=summary, pictures=_pictures(study), functions=functions
    )
