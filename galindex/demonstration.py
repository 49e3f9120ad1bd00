"""The demo: the whole job on a small simulated survey."""

from dataclasses import dataclass
from pathlib import Path

from galindex.errors import GalindexError
from galindex.evaluating.scores import Evaluation
from galindex.index import build
from galindex.inputs import PathLike
from galindex.progress import log
from galindex.results import SearchResult
from galindex.simulation import write_survey

GALAXIES = 400
NEW_GALAXIES = 8
SURVEY_FOLDER = "simulated"


@dataclass(frozen=True)
class Demo:
    count: int
    query: Path
    result: SearchResult
    picture: Path
    evaluation: Evaluation


def demo(*, index: PathLike = "indices/demo") -> Demo:
    """Simulate galaxies inside the folder `index`, then index, search and evaluate them there."""
    folder = Path(index).expanduser()
    survey = folder / SURVEY_FOLDER
    if folder.exists() and not survey.is_dir() and (folder.is_file() or any(folder.iterdir())):
        raise GalindexError(f"{folder} is in use and is not the demo's; choose another --index")
    log.info(f"Simulating {GALAXIES} galaxies in {survey} ...")
    try:
        write_survey(survey, GALAXIES)
        new = write_survey(survey / "new", NEW_GALAXIES, seed=1, prefix="new") / "images"
    except OSError as error:
        raise GalindexError(f"cannot write to {survey}: {error.strerror}; choose another --index") from error
    query, picture = sorted(new.iterdir())[1], survey / "neighbours.png"
    with build(survey / "images", index=folder, labels=survey / "labels.csv") as built:
        result = built.search(query, k=10)
        built.save(result, picture)
        return Demo(len(built), query, result, picture, built.evaluate())
