"""The labelled images, and which galaxies are set aside."""

import csv
import zlib
from pathlib import Path
from typing import NamedTuple

TEST_SHARE = 0.15
TUNING_SHARE = 0.15


class Image(NamedTuple):
    """One picture of a galaxy, with the row that each catalogue has for that galaxy, or an empty one."""

    path: Path
    survey: str
    galaxy: str
    efigi: dict[str, str]
    ngc: dict[str, str]
    zoo: dict[str, str]


def part_of(galaxy: str) -> str:
    """ "test" is never trained or tuned on. "tuning" chose the settings, and is then trained on too."""
    draw = zlib.crc32(galaxy.encode()) % 1000 / 1000
    return "test" if draw < TEST_SHARE else "tuning" if draw < TEST_SHARE + TUNING_SHARE else "training"


def labelled_images(data: Path) -> list[Image]:
    """A galaxy has one name in all the sets. A row whose image is not in its own set is never used."""
    efigi, ngc, zoo, gz2 = (_rows(data / survey) for survey in ("efigi", "ngc", "zoo", "gz2"))
    twin = {name: f"PGC{row['pgc']:0>7}" if row["pgc"] else name for name, row in ngc.items()}
    by_twin = {twin[name]: row for name, row in ngc.items()}
    images = []
    for survey, rows in (("efigi", efigi), ("ngc", ngc), ("zoo", zoo), ("gz2", gz2)):
        for name in rows:
            galaxy = twin[name] if survey == "ngc" else name
            known = (table.get(galaxy, {}) for table in (efigi, by_twin, zoo))
            images.append(Image(data / survey / "images" / f"{name}.jpg", survey, galaxy, *known))
    return images


def _rows(survey: Path) -> dict[str, dict[str, str]]:
    present = {path.stem for path in (survey / "images").iterdir()}
    with open(survey / "labels.csv", newline="", encoding="utf-8") as stream:
        return {row["id"]: row for row in csv.DictReader(stream) if row["id"] in present}
