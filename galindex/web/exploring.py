"""The routes that look over the collection."""

from functools import lru_cache, partial
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response

from galindex.catalogues.own_columns import EVENTS
from galindex.library.index import Index
from galindex.results import Outliers
from galindex.web.replies import MAX_LISTED, Count, as_json, pictured
from galindex.web.turns import Turns

MAX_OUTLIERS = 10_000

Kind = Literal["odd", "duplicate", "mislabelled"]


def add_routes(app: FastAPI, index: Index, turns: Turns) -> None:
    # The slow answers are kept until the index changes.
    @lru_cache(maxsize=4)
    def kept_map(revision: int, where: str | None) -> dict[str, Any]:
        drawn = index.map(where=where)
        return vars(drawn) | {"x": drawn.x.round(5).tolist(), "y": drawn.y.round(5).tolist()}

    @lru_cache(maxsize=12)
    def kept_outliers(revision: int, **options: Any) -> Outliers:
        return index.outliers(**options)

    @app.get("/api/info")
    def info(request: Request) -> Response:
        """What the index holds, and whether this caller may write to it."""
        facts = index.info()
        shown = {name: facts[name] for name in ("count", "labelled", "classes", "columns", "families")}
        return as_json(
            {"name": index.folder.name, "key": request.app.state.key, "revision": index.revision, **shown}
            | {"traits": EVENTS if "trait_class" in facts["columns"] else {}}
            | {"writable": index.writable, "has_token": request.state.has_token}
        )

    @app.get("/api/columns")
    def columns() -> Response:
        """For each column, a condition that some galaxies pass."""
        return as_json(index.example_filters())

    @app.get("/api/galaxies")
    def galaxies(
        count: Count = 60,
        start: int = 0,
        where: str | None = None,
        seed: int | None = None,
        after: str | None = None,
    ) -> Response:
        """A page of the collection: the newest first, or shuffled by `seed`."""
        page = index.browse(count=count, start=start, where=where, seed=seed, after=after)
        return as_json({"total": page.total, "galaxies": [*map(pictured, page.galaxies)], "end": page.end})

    @app.get("/api/galaxy")
    def galaxy(id: str) -> Response:
        """One galaxy."""
        return as_json(pictured(index.galaxy(id)))

    @app.get("/api/picture")
    def picture(id: str, zoom: float = 1, stretch: float = 0, overlay: bool = False) -> Response:
        """A JPEG of its original cutout."""
        if (found := index.picture(id, zoom=zoom, stretch=stretch, overlay=overlay)) is None:
            raise HTTPException(404, f"the original image of {id!r} is gone or has changed")
        return Response(found, media_type="image/jpeg")

    @app.get("/api/map")
    async def map_(where: str | None = None) -> Response:
        """Places on a plane, for a sample if the collection is large."""
        return as_json(await turns.take(lambda: kept_map(index.revision, where)))

    @app.get("/api/outliers")
    async def outliers(
        kind: Kind | None = None,
        count: Count = 20,
        start: Annotated[int, Query(ge=0, lt=MAX_OUTLIERS)] = 0,
        latest: bool = False,
        where: str | None = None,
    ) -> Response:
        """Odd galaxies, near-duplicates and contradicted labels."""
        depth = -(-(start + count) // MAX_LISTED) * MAX_LISTED  # so that the next pages are at hand
        find = partial(kept_outliers, kind=kind, count=depth, latest=latest, where=where)
        found = vars(await turns.take(lambda: find(index.revision)))
        pages = {
            name: [pictured(one) | {"other": pictured(one.other)} for one in listed[start : start + count]]
            for name, listed in found.items()
        }
        return as_json(
            pages
            | {"totals": {name: {"total": one.total, "checked": one.checked} for name, one in found.items()}}
        )
