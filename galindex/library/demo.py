"""The demo: the whole job on a small simulated survey."""

import filecmp
import tempfile
from dataclasses import dataclass
from pathlib import Path

from galindex.errors import GalindexError
from galindex.evaluation.scores import Evaluation
from galindex.inputs.options import PathLike
from galindex.library.index import build
from galindex.output.saving import save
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
    in_use = GalindexError(f"{folder} is in use and is not the demo's; choose another `index=`")
    if folder.exists() and not survey.is_dir() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise in_use
    log.info(f"Simulating {GALAXIES} galaxies in {survey} ...")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier demo's galaxies are kept as they are, and anything else is refused.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            fresh = write_survey(Path(scratch, SURVEY_FOLDER), GALAXIES)
            write_survey(fresh / "new", NEW_GALAXIES, seed=1, prefix="new")
            if not survey.exists():
                fresh.rename(survey)
            elif filecmp.cmpfiles(fresh, survey, ["labels.csv"], shallow=False)[0] == []:
                raise in_use
    except OSError as error:
        raise GalindexError(f"cannot write to {survey}: {error.strerror}; choose another `index=`") from error
    query, picture = survey / "new" / "images" / "new0001.jpg", survey / "neighbours.png"
    with build(survey / "images", index=folder, labels=survey / "labels.csv") as built:
        result = built.search(query, k=10)
        save([result], picture, {})
        return Demo(len(built), query, result, picture, built.evaluate())
