"""The routes of hunts and of labelling. Those that write need the token."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Response
from pydantic import BaseModel, ConfigDict, Field

from galindex.errors import GalindexError
from galindex.library.index import Index
from galindex.output.sheets import data_uri
from galindex.web.replies import MAX_LISTED, Count, Format, Start, TableFormat, as_file, as_json, pictured
from galindex.web.turns import Turns
from galindex.web.uploads import Uploads, limited_body


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Marks(Body):
    like: list[str] = []
    unlike: list[str] = []
    unmark: list[str] = []
    trait: list[str] = []
    upload: str | None = None


class Labels(Body):
    labels: dict[str, str | None]


class ToLabel(Body):
    count: int = Field(20, ge=1, le=MAX_LISTED)
    where: str | None = None
    skip: list[str] = []


def add_hunts(app: FastAPI, index: Index, uploads: Uploads) -> None:
    @app.get("/api/hunts")
    def hunts() -> Response:
        """How far each hunt has come."""
        return as_json(index.hunts().to_rows())

    @app.get("/api/hunt")
    def progress(name: str) -> Response:
        """The finds against the galaxies seen."""
        found = index.hunt(name).progress()
        return as_json(vars(found) | {"images": {id: data_uri(one) for id, one in found.images.items()}})

    @app.get("/api/hunt/verdicts")
    def verdicts(name: str) -> Response:
        """Whether each judged galaxy is wanted, by id."""
        return as_json(index.hunt(name).verdicts())

    @app.get("/api/hunt/remaining")
    def remaining(name: str, where: str | None = None) -> Response:
        """How many are still unfound."""
        return as_json(index.hunt(name).remaining(where=where).to_dict())

    @app.get("/api/hunt/judged")
    def judged(
        name: str, verdict: bool = True, where: str | None = None, count: Count = 60, start: Start = 0
    ) -> Response:
        """A page of the finds, or of the rejected, the latest first."""
        hunt = index.hunt(name)
        listed = (hunt.found if verdict else hunt.rejected)(where=where)[::-1]
        return as_json({"total": len(listed), "galaxies": [*map(pictured, listed[start : start + count])]})

    @app.get("/api/hunt/download")
    def download(name: str, where: str | None = None, format: Format = "csv") -> Response:
        """The finds, as a table or a contact sheet."""
        return as_file(index, index.hunt(name).found(where=where), f"finds.{format}")

    @app.post("/api/hunt/next")
    def next_(name: str, count: Count = 24, where: str | None = None, random: bool = False) -> Response:
        """What to judge next. The hunt notes what it has offered."""
        return as_json([*map(pictured, index.hunt(name).next(count, where=where, random=random))])

    @app.post("/api/hunt/marks")
    def mark(name: str, marks: Marks) -> Response:
        """Save verdicts, but for those on galaxies that are `gone`. Sending them twice does no harm."""
        hunt, gone = (
            index.hunt(name),
            {id for id in (*marks.like, *marks.unlike, *marks.unmark) if id not in index},
        )
        # As galaxies, marks cannot be taken for paths.
        like, unlike = (
            [index.galaxy(id) for id in ids if id not in gone] for ids in (marks.like, marks.unlike)
        )
        hunt.unmark([id for id in marks.unmark if id not in gone])
        hunt.mark([*like, *map(uploads.get, filter(None, [marks.upload]))], unlike, trait=marks.trait or None)
        return as_json({"gone": sorted(gone)})

    @app.post("/api/hunt/table")
    def table(
        name: str,
        data: Annotated[bytes, Depends(limited_body)],
        format: Literal["csv", "tsv", "txt", "ecsv", "fits", "vot", "xml", "parquet"] = "csv",
    ) -> Response:
        """Save the verdicts of the table in the body, and say how far the hunt has come."""
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, f"table.{format}")).write_bytes(data)
            try:
                index.hunt(name).mark(verdicts=file)
            except GalindexError as error:
                raise type(error)(str(error).replace(str(file), "the table")) from error
        return progress(name)

    @app.delete("/api/hunt")
    def delete(name: str) -> Response:
        """Forget a hunt."""
        index.hunt(name).delete()
        return as_json({})


def add_labels(app: FastAPI, index: Index, turns: Turns) -> None:
    @app.post("/api/labels")
    def label(given: Labels) -> Response:
        """Store labels by id; null withdraws one. The revisions let a page tell this change from others."""
        before, changed = index.revision, index.label(given.labels)
        return as_json({"changed": changed, "revisions": [before, index.revision]})

    @app.post("/api/labels/next")
    def to_label(asked: ToLabel) -> Response:
        """The galaxies most worth a label."""
        return as_json([*map(pictured, index.to_label(**vars(asked)))])

    @app.get("/api/labels/accuracy")
    def accuracy(where: str | None = None) -> Response:
        """How often the vote is right so far."""
        return as_json(index.label_accuracy(where=where).to_dict())

    @app.get("/api/labels/download")
    async def download(where: str | None = None, format: TableFormat = "csv") -> Response:
        """A type and probabilities for each galaxy that has no label."""
        unlabelled = "label is None" if where is None else f"({where}) and label is None"

        def types() -> Response:
            ids = index.descriptors(where=unlabelled).ids
            return as_file(index, index.classify(ids=ids), f"types.{format}")

        return await turns.take(types)
