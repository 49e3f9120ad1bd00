"""The report's line charts. Only galindex's own words go into them, because matplotlib reads $ as maths."""

import io
from collections.abc import Mapping, Sequence

LINE_STYLES = ("-", "--", "-.", ":")


def line_chart(lines: Mapping[str, Sequence[float]], across: str, up: str) -> bytes:
    """An SVG of shares from 0 to 1, shown in per cent, against 1, 2, 3 and so on."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(4.8, 3.2), layout="constrained")
    axes = figure.subplots()
    for number, (name, values) in enumerate(lines.items()):
        style = LINE_STYLES[number % len(LINE_STYLES)] if len(values) > 1 else "o"
        axes.plot(range(1, len(values) + 1), values, style, label=name)
    axes.set(xlabel=across, ylabel=up)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if len(lines) > 1:
        axes.legend(frameon=False, fontsize="small")
    drawing = io.BytesIO()
    with rc_context({"svg.hashsalt": "galindex"}):  # with no date either, equal charts are equal bytes
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()
