"""The application: its routes, guard and errors, and the page's files. `docs/web.md` lists the routes."""

import os
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from xxhash import xxh3_64_hexdigest

from galindex import __version__
from galindex.errors import DamagedIndexError, GalindexError, NearMissError, UnwritableError
from galindex.library.index import Index
from galindex.web import exploring, guard, judging, searching, tabulating
from galindex.web.replies import as_json
from galindex.web.turns import Turns

STATUSES = {DamagedIndexError: 500, UnwritableError: 409}


def create_app(index: Index, *, host: str = "127.0.0.1") -> FastAPI:
    """For one open index, and the address that it will be bound to. `state.token` is its new token."""
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(
        title="galindex", version=__version__, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json"
    )
    app.state.token = secrets.token_hex(24)
    app.state.key = xxh3_64_hexdigest(
        os.fsencode(index.folder.resolve())
    )  # tells a browser whose notes it keeps
    _add_guard(app, host)
    _add_error_replies(app)
    uploads, turns = searching.add_routes(app, index), Turns()
    exploring.add_routes(app, index, turns)
    tabulating.add_routes(app, index, turns)
    judging.add_hunts(app, index, uploads)
    judging.add_labels(app, index, turns)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _add_guard(app: FastAPI, host: str) -> None:
    @app.middleware("http")
    async def guarded(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        path, parameters = request.scope["path"], request.query_params
        given = parameters.get("token") or request.headers.get("authorization", "").partition(" ")[2]
        request.state.has_token = secrets.compare_digest(given.encode(), app.state.token.encode())
        if "token" in parameters:
            others = [pair for pair in parameters.multi_items() if pair[0] != "token"]
            request.scope["query_string"] = urlencode(others).encode()
        if refusal := guard.refusal(request.headers, path, host):
            response = as_json({"error": refusal}, 403)
        elif guard.needs_token(request.method, path, host) and not request.state.has_token:
            response = as_json({"error": guard.NO_TOKEN}, 401)
        elif request.headers.get("galindex-key", app.state.key) != app.state.key:
            response = as_json({"error": "another index is now served at this address"}, 409)
        else:
            response = await proceed(request)
        response.headers.update(guard.HEADERS)
        return response


def _add_error_replies(app: FastAPI) -> None:
    @app.exception_handler(GalindexError)
    def refused(_: Request, error: GalindexError) -> Response:
        nearest = {"nearest": error.nearest} if isinstance(error, NearMissError) else {}
        return as_json({"error": str(error)} | nearest, STATUSES.get(type(error), 400))

    @app.exception_handler(HTTPException)
    def failed(_: Request, error: HTTPException) -> Response:
        return as_json({"error": error.detail}, error.status_code)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return as_json({"error": "; ".join(faults)}, 422)
