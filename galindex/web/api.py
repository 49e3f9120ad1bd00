"""The JSON API and the page's files. `docs/web.md` lists the routes."""

import tempfile
import threading
from collections.abc import Awaitable, Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from galindex import __version__
from galindex.errors import DamagedIndexError, GalindexError
from galindex.library.index import Index
from galindex.results import Galaxy, GalaxyMap, Outliers, SearchResult, data_uri
from galindex.web import guard
from galindex.web.uploads import Uploads, limited_body

MAX_LISTED = 500
MAX_MARKS = 300

Count = Annotated[int, Query(ge=1, le=MAX_LISTED)]
Kind = Literal["odd", "duplicate", "mislabelled"]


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
    format: Literal["csv", "ecsv", "fits", "vot", "parquet", "png", "html"] = "csv"


def create_app(index: Index, *, host: str = "127.0.0.1") -> FastAPI:
    """The application for one open index. `host` is the address that it will be bound to."""
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(
        title="galindex", version=__version__, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json"
    )
    _add_guard(app, host)
    _add_error_replies(app)
    _add_searching(app, index)
    _add_exploring(app, index)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _add_searching(app: FastAPI, index: Index) -> None:
    uploads = Uploads()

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
        data: Annotated[bytes, Depends(limited_body)], name: Annotated[str, Query(max_length=255)] = "upload"
    ) -> Response:
        """Take an image file as the request's body, and return the token to search with."""
        return _json({"upload": uploads.add(data, index.read(data, name))})

    @app.get("/api/search")
    def search(asked: Annotated[Search, Query()]) -> Response:
        """The neighbours and the vote, with pictures."""
        result, marks = run(asked)
        return _json(
            result.to_dict()
            | {name: [*map(_pictured, galaxies)] for name, galaxies in marks.items()}
            | {
                "preview": data_uri(result.preview),
                "galaxy": index.galaxy(result.query).to_dict()
                if asked.upload is None and not asked.trait
                else None,
                "neighbours": [*map(_pictured, result.neighbours)],
            }
        )

    @app.get("/api/download")
    def download(asked: Annotated[Download, Query()]) -> Response:
        """The same search as a table or a contact sheet."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"neighbours.{asked.format}")
            index.save(run(asked)[0], file)
            headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
            return Response(file.read_bytes(), headers=headers, media_type="application/octet-stream")


def _add_exploring(app: FastAPI, index: Index) -> None:
    # The slow answers take turns, and are kept until the index changes.
    turn = threading.Lock()

    @lru_cache(maxsize=4)
    def kept_map(revision: int, where: str | None) -> GalaxyMap:
        return index.map(where=where)

    @lru_cache(maxsize=12)
    def kept_outliers(revision: int, **options: Any) -> Outliers:
        return index.outliers(**options)

    @app.get("/api/info")
    def info() -> Response:
        """What the index holds."""
        facts = index.info()
        shown = {name: facts[name] for name in ("count", "labelled", "classes", "columns", "families")}
        return _json({"name": index.folder.name, "revision": index.revision} | shown)

    @app.get("/api/galaxies")
    def galaxies(
        count: Count = 60, start: int = 0, where: str | None = None, seed: int | None = None
    ) -> Response:
        """A page of the collection: the newest first, or shuffled by `seed`."""
        page = index.browse(count=count, start=start, where=where, seed=seed)
        return _json({"total": page.total, "galaxies": [*map(_pictured, page.galaxies)]})

    @app.get("/api/galaxy")
    def galaxy(id: str) -> Response:
        """One galaxy."""
        return _json(_pictured(index.galaxy(id)))

    @app.get("/api/map")
    def map_(where: str | None = None) -> Response:
        """Places on a plane, for a sample if the collection is large."""
        with turn:
            drawn = kept_map(index.revision, where)
        return _json(vars(drawn) | {"x": drawn.x.round(5).tolist(), "y": drawn.y.round(5).tolist()})

    @app.get("/api/outliers")
    def outliers(
        kind: Kind | None = None, count: Count = 20, latest: bool = False, where: str | None = None
    ) -> Response:
        """Odd galaxies, near-duplicates and contradicted labels."""
        with turn:
            found = kept_outliers(index.revision, kind=kind, count=count, latest=latest, where=where)
        return _json(
            {
                name: [_pictured(one) | {"other": _pictured(one.other)} for one in listed]
                for name, listed in vars(found).items()
            }
        )


def _add_guard(app: FastAPI, host: str) -> None:
    @app.middleware("http")
    async def guarded(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = guard.refusal(request.headers, request.scope["path"], host)
        response = _json({"error": refusal}, 403) if refusal else await proceed(request)
        response.headers.update(guard.HEADERS)
        return response


def _add_error_replies(app: FastAPI) -> None:
    @app.exception_handler(GalindexError)
    def refused(_: Request, error: GalindexError) -> Response:
        return _json({"error": str(error)}, 500 if isinstance(error, DamagedIndexError) else 400)

    @app.exception_handler(HTTPException)
    def failed(_: Request, error: HTTPException) -> Response:
        return _json({"error": error.detail}, error.status_code)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return _json({"error": "; ".join(faults)}, 422)


def _pictured(galaxy: Galaxy) -> dict[str, Any]:
    return galaxy.to_dict() | {"preview": data_uri(galaxy.preview)}


def _json(content: Any, status: int = 200) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, media_type="application/json"
    )
