"""The outcome of `evaluate` or `compare` as one HTML page that needs no other file and runs no script."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from galindex.errors import GalindexError
from galindex.evaluation.column_scores import ColumnEvaluation
from galindex.evaluation.scores import Evaluation
from galindex.output.atomic import replacing
from galindex.output.export import provenance
from galindex.output.report_charts import column_charts, line_chart
from galindex.papers import comparison_text
from galindex.store.reader import Snapshot

if TYPE_CHECKING:
    from galindex.papers.compare_results import Comparison, Outcome

MATRIX_CLASSES = 40
TEMPLATES = {Evaluation: "evaluation.html", ColumnEvaluation: "column.html"}


def check_report_path(output: Path) -> None:
    """Fail now, and not after the long work, if the page could not be written. Nothing is left behind."""

    class RehearsedError(Exception):
        pass

    if output.suffix.lower() not in (".html", ".htm"):
        raise GalindexError(f"the report {output} is a web page; give a name that ends in .html")
    with suppress(RehearsedError), replacing(output):
        raise RehearsedError


def write_report(
    scores: "Evaluation | ColumnEvaluation | Comparison", snapshot: Snapshot, output: Path
) -> None:
    import jinja2

    check_report_path(output)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("galindex.output", "report_templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["percent"] = "{:.1%}".format
    pages.globals |= {
        "previews": _previews(scores, snapshot),
        "inline": _inline,
        "chart": lambda *chart: _inline(line_chart(*chart), "image/svg+xml"),
        "column_charts": lambda scores: {
            title: _inline(chart, "image/svg+xml") for title, chart in column_charts(scores)
        },
        "by_family": _by_family,
        "by_method": _by_method,
        "text": comparison_text,
        "origin": provenance(snapshot),
        "matrix_classes": MATRIX_CLASSES,
    }
    page = pages.get_template(TEMPLATES.get(type(scores), "comparison.html"))
    html = page.render(scores=scores, model=snapshot.fitted.model, features=snapshot.manifest.features)
    with replacing(output) as draft:
        draft.write_text(html, encoding="utf-8")


def _previews(scores: "Evaluation | ColumnEvaluation | Comparison", snapshot: Snapshot) -> dict[str, bytes]:
    """The indexed pictures of every mistake and its neighbours, by id."""
    if isinstance(scores, ColumnEvaluation):
        return {}
    if isinstance(scores, Evaluation):
        mistakes = scores.mistakes
    else:
        outcomes = [outcome for table in scores.tables.values() for outcome in table.outcomes]
        mistakes = [mistake for outcome in outcomes for mistake in outcome.evaluation.mistakes]
    ids = {name for mistake in mistakes for name in (mistake["id"], *mistake["neighbours"])}
    return {name: snapshot.preview(row) for name in ids if (row := snapshot.find_id(name)) is not None}


def _inline(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _by_method(outcomes: Sequence["Outcome"], curve: str) -> dict[str, tuple[float, ...]]:
    """One line for each method; those that search the same features share theirs with the first."""
    names: dict[tuple[float, ...], list[str]] = {}
    for outcome in outcomes:
        names.setdefault(tuple(attrgetter(curve)(outcome)), []).append(outcome.method)
    return {same[0] + f" and {len(same) - 1} more" * (len(same) > 1): line for line, same in names.items()}


def _by_family(features: Sequence[str], shares: Sequence[Any]) -> dict[str, dict[str, float]]:
    families: dict[str, dict[str, float]] = {}
    for feature, share in zip(features, shares, strict=True):
        family, _, name = feature.rpartition(".")
        families.setdefault(family or "vector", {})[name] = float(share)
    return families
