"""The report's charts. Only galindex's own words go into them, because matplotlib reads $ as maths."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from galindex.evaluation.column_scores import ColumnEvaluation

LINE_STYLES = ("-", "--", "-.", ":")
MOST_POINTS, MOST_CUT_CHARTS = 1500, 12


def line_chart(lines: Mapping[str, Sequence[float]], across: str, up: str) -> bytes:
    """An SVG of shares from 0 to 1, shown in per cent, against 1, 2, 3 and so on."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    axes = _axes(across, up)
    for number, (name, values) in enumerate(lines.items()):
        style = LINE_STYLES[number % len(LINE_STYLES)] if len(values) > 1 else "o"
        axes.plot(range(1, len(values) + 1), values, style, label=name if len(lines) > 1 else None)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _svg(axes)


def column_charts(scores: ColumnEvaluation) -> Iterator[tuple[str, bytes]]:
    """Each with its caption."""
    if scores.kind == "number":
        step = 1 + scores.count // MOST_POINTS
        axes, (value, low, high) = _axes("true value", "predicted value"), scores.predictions.T
        axes.plot(scores.truths[::step], value[::step], ".", markersize=3, alpha=0.4)
        axes.axline((value.mean(),) * 2, slope=1, color="grey", linewidth=1)
        yield "Predictions against the truth", _svg(axes)
        axes, parts = (
            _axes("width of the interval", "share that hold the truth"),
            np.array_split(np.argsort(high - low), 8),
        )
        is_held = (low <= scores.truths) & (scores.truths <= high)
        axes.plot(*([one[part].mean() for part in parts] for one in (high - low, is_held)), "o-")
        axes.axhline(0.9, color="grey", linewidth=1)
        axes.set_ylim(0, 1.02)
        yield "Coverage, in eighths from the narrowest intervals to the widest", _svg(axes)
        return
    axes = _axes("probability", "frequency")
    axes.plot((0, 1), (0, 1), color="grey", linewidth=1)
    axes.plot(*([one[key] for one in scores.calibration] for key in ("probability", "frequency")), "o-")
    yield "Calibration, in ten equally full bins", _svg(axes)
    for name in [*dict.fromkeys(cut.get("class") for cut in scores.cuts)][:MOST_CUT_CHARTS]:
        axes, cuts = (
            _axes("least probability", "share"),
            [cut for cut in scores.cuts if cut.get("class") == name],
        )
        for key, style in (("purity", "o-"), ("completeness", "s--")):
            axes.plot(
                [cut["cut"] for cut in cuts], np.array([cut[key] for cut in cuts], float), style, label=key
            )
        axes.set_ylim(0, 1.02)
        yield "Purity and completeness" + (f" of {name}" if name else ""), _svg(axes)


def _axes(across: str, up: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(4.8, 3.2), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _svg(axes: Any) -> bytes:
    from matplotlib import rc_context

    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")
    drawing = io.BytesIO()
    with rc_context({"svg.hashsalt": "galindex"}):  # with no date either, equal charts are equal bytes
        axes.figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()
