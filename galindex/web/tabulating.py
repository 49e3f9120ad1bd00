"""The routes that give a row for every galaxy: the catalogue, and predictions."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from fastapi import FastAPI, Response

from galindex.library.index import Index
from galindex.results import Galaxies, Galaxy
from galindex.web.replies import Count, Start, TableFormat, as_file, as_json, pictured
from galindex.web.turns import Turns

if TYPE_CHECKING:
    from galindex.prediction.predictions import Predictions

PAGE_ROWS = 10_000


def add_routes(app: FastAPI, index: Index, turns: Turns) -> None:
    @lru_cache(maxsize=2)  # so that more rows, and the download, need no new fit
    def kept(revision: int, column: str, where: str | None, learn_from: str | None) -> "Predictions":
        return index.predict(column=column, where=where, learn_from=learn_from)

    @app.get("/api/galaxies/download")
    async def catalogue(where: str | None = None, format: TableFormat = "csv") -> Response:
        """Every galaxy that passes, with its traits, measurements and columns."""
        return await turns.take(lambda: as_file(index, _catalogue(index, where), f"catalogue.{format}"))

    @app.get("/api/predict")
    async def predict(
        column: str,
        where: str | None = None,
        learn_from: str | None = None,
        count: Count = 20,
        start: Start = 0,
    ) -> Response:
        """A page of the predictions of a column or condition, and the galaxies that they are for."""

        def page() -> Response:
            found = kept(index.revision, column, where, learn_from)
            rows = found[start : start + count]
            galaxies = [pictured(index.galaxy(row.id)) for row in rows]
            return as_json({"total": len(found), "rows": rows, "galaxies": galaxies, "notes": found.notes})

        return await turns.take(page)

    @app.get("/api/predict/download")
    async def download(
        column: str, where: str | None = None, learn_from: str | None = None, format: TableFormat = "csv"
    ) -> Response:
        """All of them, as a table."""
        return await turns.take(
            lambda: as_file(index, kept(index.revision, column, where, learn_from), f"predicted.{format}")
        )


def _catalogue(index: Index, where: str | None) -> Galaxies[Galaxy]:
    """Oldest first, as predictions are. It is read by pages, so that the previews are never all in memory."""
    galaxies, after = list[Galaxy](), None
    while True:
        page = index.browse(count=PAGE_ROWS, where=where, after=after)
        galaxies += (replace(galaxy, preview=b"") for galaxy in page.galaxies)
        if (after := page.end) is None:
            return Galaxies(reversed(galaxies))
