"""What the user pointed a command at: images, how to read them, and a table to join them to."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from galindex.errors import BadImageError, GalindexError

if TYPE_CHECKING:
    from galindex.reading import Source
    from galindex.tables.catalogue import Catalogue

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


class InputOptions(TypedDict, total=False):
    """The keywords shared by every verb that reads images. `docs/library.md` explains them."""

    labels: Any
    id_column: str | None
    label_column: str | None
    labels_from_folders: bool
    hdu: str | int | None
    bands: str | Sequence[str] | None
    cut: Literal["catalogue", "detect"] | None
    cutout_size: int | None
    workers: int | None
    scheduler: str | None


def id_text(galaxy_id: object) -> str:
    """Ids come out of tables as numbers too, and out of FITS tables as bytes."""
    return galaxy_id.decode() if isinstance(galaxy_id, bytes) else str(galaxy_id)


def absolute_paths(paths: Paths | None) -> list[str]:
    if paths is None:
        return []
    named = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    for path in named:
        if not isinstance(path, str | bytes | os.PathLike):
            raise GalindexError(
                f"sources must be paths, not {type(path).__name__}; give one array of pixels to `search`, "
                "or save several as a .npy stack"
            )
    return [os.path.abspath(os.path.expanduser(os.fsdecode(path))) for path in named]


@dataclass(frozen=True)
class Inputs:
    paths: list[str]
    options: InputOptions
    classes: Mapping[str, tuple[float, float]] | None = None

    def __post_init__(self) -> None:
        if unknown := self.options.keys() - InputOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        if self.options.get("cut") not in (None, "catalogue", "detect"):
            raise GalindexError(f"cut is {self.options['cut']!r}; choose catalogue or detect")
        if (workers := self.options.get("workers")) is not None and workers < 1:
            raise GalindexError(f"workers is {workers}; it must be 1 or more")
        if self.options.get("labels") is None:
            if self.options.get("cut") == "catalogue":
                raise GalindexError("cutting at a catalogue's positions needs the table: give --labels")
            if self.options.get("id_column") or self.options.get("label_column"):
                raise GalindexError("--id-column and --label-column name columns of a table: give --labels")

    @cached_property
    def catalogue(self) -> "Catalogue | None":
        if self.options.get("labels") is None:
            return None
        from galindex.tables.catalogue import read_catalogue

        return read_catalogue(
            self.options["labels"],
            id_column=self.options.get("id_column"),
            label_column=self.options.get("label_column"),
            classes=self.classes,
        )

    def sources(self) -> "Iterator[Source | BadImageError]":
        """A path that holds no image fails at once, before the first source is asked for."""
        from galindex.reading import discover

        cut = self.options.get("cut")
        try:
            return discover(
                self.paths,
                hdu=self.options.get("hdu"),
                bands=self.options.get("bands"),
                labels_from_folders=self.options.get("labels_from_folders", False),
                positions=self.catalogue.positions() if self.catalogue and cut == "catalogue" else None,
                detect=cut == "detect",
                cutout_size=self.options.get("cutout_size"),
            )
        except OSError as error:
            raise GalindexError(f"cannot read {error.filename}: {error.strerror}; check the path") from error
