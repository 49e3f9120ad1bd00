"""The demo: the whole job on a small simulated survey."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from galindex.errors import GalindexError
from galindex.evaluation.scores import Evaluation
from galindex.inputs.options import PathLike
from galindex.library.index import build
from galindex.library.measurements import Measurements, describe
from galindex.output.saving import save
from galindex.progress import log
from galindex.results import Classification, SearchResult
from galindex.simulation import write_survey

GALAXIES = 400
NEW_GALAXIES, NEW_SEED = 8, 3
SURVEY_FOLDER = "simulated"


@dataclass(frozen=True)
class Demo:
    """What the demo found.

    Attributes:
        count: How many galaxies it indexed.
        query, result, picture: The file of a new galaxy, its look-alikes, and a picture of them.
        evaluation: The cross-validated scores of the index.
        described, classified: All the new galaxies, as `describe` and `classify` give them.
    """

    count: int
    query: Path
    result: SearchResult
    picture: Path
    evaluation: Evaluation
    described: Measurements
    classified: Sequence[Classification]


def demo(*, index: PathLike = "indices/demo") -> Demo:
    """Simulate galaxies, then describe, index, search and evaluate them.

    Args:
        index: The folder for the galaxies and their index.

    Returns:
        A `Demo`, with what each step found.
    """
    folder = Path(index).expanduser()
    survey = folder / SURVEY_FOLDER
    in_use = GalindexError(f"{folder} is in use and is not the demo's; choose another `index=`")
    if folder.exists() and not survey.is_dir() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise in_use
    log.info(f"Simulating {GALAXIES} galaxies in {survey} ...")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier demo's galaxies are kept as they are, and anything else is refused.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            fresh = write_survey(Path(scratch, SURVEY_FOLDER), GALAXIES, borderline=True)
            write_survey(fresh / "new", NEW_GALAXIES, seed=NEW_SEED, prefix="new", borderline=True)
            if not survey.exists():
                fresh.rename(survey)
            elif _ids_and_labels(survey) != _ids_and_labels(fresh):
                raise in_use
    except OSError as error:
        raise GalindexError(f"cannot write to {survey}: {error.strerror}; choose another `index=`") from error
    new = survey / "new" / "images"
    query, picture = new / "new0001.jpg", survey / "neighbours.png"
    with build(survey / "images", index=folder, labels=survey / "labels.csv") as built:
        result = built.search(query, k=10)
        save([result], picture, {})
        return Demo(len(built), query, result, picture, built.evaluate(), describe(new), built.classify(new))


def _ids_and_labels(survey: Path) -> list[list[bytes]]:
    table = survey / "labels.csv"
    return [line.split(b",")[:2] for line in table.read_bytes().splitlines()] if table.is_file() else []
