"""The keywords that several verbs share. `docs/library.md` explains them."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from galindex.errors import GalindexError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Sources = PathLike | Iterable[Any]  # paths and arrays of pixels, or a stack

DEFAULT_INDEX = "indices/default"


class InputOptions(TypedDict, total=False):
    """How to read images and their table. What is left out, or None, is as the index remembers it."""

    labels: Any
    id_column: str | None
    label_column: str | None
    ra_column: str | None
    dec_column: str | None
    labels_from_folders: bool
    hdu: str | int | None
    bands: str | Sequence[str] | None
    cut: Literal["catalogue", "detect", "none"] | None
    cutout_size: int | None
    pixel_scale: float | None
    workers: int | None
    scheduler: str | None


class SearchOptions(InputOptions, total=False):
    """What to list for each query. `Index.search` explains them."""

    k: int | None
    count: int | None
    max_distance: float | None
    where: str | None
    exclude_within: float | None
    class_first: bool
    like: Any
    unlike: Any
    trait: str | Sequence[str] | None
    explain: bool


def check_keywords(options: Mapping[str, Any], known: Any) -> None:
    if unknown := options.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def refuse_given(options: Mapping[str, Any], reason: str, *, besides: Collection[str] = ()) -> None:
    """Name the first option that was given and would have no effect. None and False are not given; 0 is."""
    for name, value in options.items():
        if value is not None and value is not False and name not in besides:
            raise GalindexError(f"`{name}=` {reason}")


def id_text(galaxy_id: object) -> str:
    """Ids come out of tables as numbers too, and out of FITS tables as bytes."""
    return galaxy_id.decode() if isinstance(galaxy_id, bytes) else str(galaxy_id)


def id_list(ids: object) -> list[str]:
    """From one or several ids, or galaxies."""
    named = ids if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    return [id_text(getattr(one, "id", one)) for one in named]


def absolute_paths(paths: Paths | None) -> list[str]:
    if paths is None:
        return []
    named = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    for path in named:
        if not isinstance(path, str | bytes | os.PathLike):
            raise GalindexError(f"sources must be paths or NumPy arrays, not {type(path).__name__}")
    return [os.path.abspath(os.path.expanduser(os.fsdecode(path))) for path in named]
