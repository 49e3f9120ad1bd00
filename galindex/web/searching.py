"""The routes that search."""

import itertools
import secrets
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from galindex.library.index import Index
from galindex.output.sheets import data_uri
from galindex.results import Galaxy, SearchResult
from galindex.web.kept import Kept
from galindex.web.replies import MAX_LISTED, Format, as_file, as_json, pictured
from galindex.web.uploads import Uploads, limited_body

MAX_MARKS, MAX_FILES, KEPT_RESULTS = 300, 20, 50


class Search(BaseModel):
    """The options of `Index.search`. An image is named by the token of its upload, never by a path."""

    model_config = ConfigDict(extra="forbid")

    id: str | None = None
    upload: str | None = None
    ra: str | None = None
    dec: str | None = None
    radius: float | None = None
    k: int | None = Field(None, ge=1, le=MAX_LISTED)
    count: int | None = Field(None, ge=1, le=MAX_LISTED)
    max_distance: float | None = None
    where: str | None = None
    exclude_within: float | None = None
    class_first: bool = False
    like: list[str] = Field([], max_length=MAX_MARKS)
    unlike: list[str] = Field([], max_length=MAX_MARKS)
    trait: list[str] = []
    explain: bool = False


class Download(Search):
    format: Format = "csv"


def add_routes(app: FastAPI, index: Index) -> Uploads:
    uploads = Uploads()
    results = Kept[SearchResult]("this result; reload the page", lambda kept: len(kept) > KEPT_RESULTS)

    def run(asked: Search) -> tuple[SearchResult, dict[str, list[Galaxy]]]:
        # As galaxies, marks cannot be taken for paths.
        marks: dict[str, Any] = {
            name: [*map(index.galaxy, getattr(asked, name))] for name in ("like", "unlike")
        }
        image = None if asked.upload is None else uploads.get(asked.upload)
        return index.search(
            image, **marks, **asked.model_dump(exclude={"upload", "format", *marks}, exclude_none=True)
        ), marks

    @app.post("/api/uploads")
    def upload(
        data: Annotated[bytes, Depends(limited_body)],
        name: Annotated[tuple[Annotated[str, Field(max_length=255)], ...], Query(max_length=MAX_FILES)] = (
            "upload",
        ),
        size: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Query()] = (),
    ) -> Response:
        """Take an image file as the body; or one file for each band, end to end, with their sizes."""
        if (size or len(name) > 1) and (len(size), sum(size)) != (len({*name}), len(data)):
            raise HTTPException(422, "size: give one for each of the differently named files in the body")
        ends = itertools.pairwise(itertools.accumulate(size, initial=0))
        files = {one: data[first:last] for one, (first, last) in zip(name, ends, strict=False)}
        return as_json({"upload": uploads.add(data, index.read(files if len(files) > 1 else data, name[0]))})

    @app.get("/api/search")
    def search(asked: Annotated[Search, Query()]) -> Response:
        """The neighbours and the vote, with pictures."""
        result, marks = run(asked)
        is_indexed = asked.upload is None and not asked.trait
        return as_json(
            result.to_dict()
            | {name: [*map(pictured, galaxies)] for name, galaxies in marks.items()}
            | {
                "result": results.put(secrets.token_hex(12), result),
                "preview": data_uri(result.preview),
                "galaxy": index.galaxy(result.query).to_dict() if is_indexed else None,
                "neighbours": [*map(pictured, result.neighbours)],
            }
        )

    @app.get("/api/download")
    def download(asked: Annotated[Download, Query()]) -> Response:
        """A new search, as a table or a contact sheet."""
        return as_file(index, run(asked)[0], f"neighbours.{asked.format}")

    @app.get("/api/result")
    def result(result: str, format: Format = "csv") -> Response:
        """The same for a search that was made lately, exactly as it was shown."""
        return as_file(index, results.get(result), f"neighbours.{format}")

    @app.get("/api/find")
    def find(text: str) -> Response:
        """The galaxy that a typed name or position means."""
        return as_json(pictured(index.find(text)))

    return uploads
