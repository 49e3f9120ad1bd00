"""A morphology catalogue and a searchable index from your own galaxy cutouts.

Example:
    import galindex

    catalogue = galindex.describe("cutouts/").to_table()
    with galindex.build("cutouts/", labels="labels.csv") as index:
        print(index.search("new.jpg", k=20).to_table())

`help(galindex.Index)` lists what an index can do: `search`, `hunt`, `label`, `classify`, `predict` and more.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from galindex.errors import BadImageError, DamagedIndexError, GalindexError, UnwritableError

if TYPE_CHECKING:
    from galindex.evaluation.column_scores import ColumnEvaluation
    from galindex.evaluation.scores import Evaluation
    from galindex.indexing.report import IngestReport
    from galindex.library.demo import demo
    from galindex.library.fetching import Fetched, FetchStoppedError, fetch
    from galindex.library.hunts import Hunt
    from galindex.library.index import Index, build, open
    from galindex.library.measurements import Measurements, describe
    from galindex.library.transformer import ImageFeatures
    from galindex.prediction.predictions import Predictions
    from galindex.results import Classification, Neighbour, SearchResult
    from galindex.web.server import serve

__version__ = "0.2.0"
__all__ = [
    "BadImageError",
    "Classification",
    "ColumnEvaluation",
    "DamagedIndexError",
    "Evaluation",
    "FetchStoppedError",
    "Fetched",
    "GalindexError",
    "Hunt",
    "ImageFeatures",
    "Index",
    "IngestReport",
    "Measurements",
    "Neighbour",
    "Predictions",
    "SearchResult",
    "UnwritableError",
    "build",
    "demo",
    "describe",
    "fetch",
    "open",
    "serve",
]

_HOMES = {
    **dict.fromkeys(("Index", "build", "open"), "library.index"),
    **dict.fromkeys(("Classification", "Neighbour", "SearchResult"), "results"),
    **dict.fromkeys(("Measurements", "describe"), "library.measurements"),
    **dict.fromkeys(("FetchStoppedError", "Fetched", "fetch"), "library.fetching"),
    "Evaluation": "evaluation.scores",
    "ColumnEvaluation": "evaluation.column_scores",
    "IngestReport": "indexing.report",
    "ImageFeatures": "library.transformer",
    "Predictions": "prediction.predictions",
    "Hunt": "library.hunts",
    "demo": "library.demo",
    "serve": "web.server",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `galindex --help` does not wait for FAISS."""
    if name not in _HOMES:
        raise AttributeError(f"module 'galindex' has no attribute {name!r}")
    return getattr(import_module(f"galindex.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
