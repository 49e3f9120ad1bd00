"""What the routes send back, and the limits that they share."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from fastapi import Query, Response

from galindex.library.index import Index
from galindex.output.sheets import data_uri
from galindex.results import Galaxy

MAX_LISTED = 500

Count = Annotated[int, Query(ge=1, le=MAX_LISTED)]
Start = Annotated[int, Query(ge=0)]
TableFormat = Literal["csv", "ecsv", "fits", "vot", "parquet"]
Format = Literal[TableFormat, "png", "html"]


def pictured(galaxy: Galaxy) -> dict[str, Any]:
    return galaxy.to_dict() | {"preview": data_uri(galaxy.preview)}


def as_json(content: Any, status: int = 200) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, media_type="application/json"
    )


def as_file(index: Index, results: Any, name: str) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        index.save(results, file := Path(folder, name))
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(file.read_bytes(), headers=headers, media_type="application/octet-stream")
