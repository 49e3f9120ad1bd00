"""The keywords that several verbs share. Each group's docstring ends the help of the verbs that take it."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

from galindex.errors import GalindexError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Sources = PathLike | Iterable[Any]  # paths and arrays of pixels, or a stack

Verb = TypeVar("Verb", bound=Callable[..., Any])

DEFAULT_INDEX = "indices/default"


class InputOptions(TypedDict, total=False):
    """How to read images and their table. What is left out, or None, is as the index remembers it.

    Keyword Args:
        labels: A table of ids, with any of labels, positions and other columns: a file, or a pandas,
            astropy or pyarrow table. For arrays of pixels it has one row for each, in order.
        id_column, label_column, ra_column, dec_column: The table's columns of ids, labels and positions,
            if their names do not show it.
        labels_from_folders: Label each image with the name of its folder.
        hdu: The FITS extension that holds the image, by name or number; in other formats, the dataset or
            column.
        bands: Such as "g,r,z": join one file for each band, or choose among a cube's.
        cut: For wide fields: cut galaxies out at the table's positions ("catalogue"), at the sources that
            are found in them ("detect"), or not at all ("none").
        cutout_size: The side of each cut in pixels; 0 suits it to the galaxy.
        pixel_scale: The side of a pixel in arcseconds, in place of what the file's header says.
        workers: How many processes read images, or fit the folds of `evaluate`; by default one for each core.
        scheduler: The address of a Dask scheduler on which to read them instead.
    """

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
    """What to list for each query.

    Keyword Args:
        k: How many neighbours to list and to let vote. By default 20, and fewer vote if labels are few.
        count: How many to list, with no effect on the vote.
        max_distance: List only neighbours this near; without `k`, all of them.
        where: A filter on columns, such as "redshift < 0.1". It limits the list, not the vote.
        exclude_within: Leave out galaxies within so many arcseconds of the query.
        class_first: List the galaxies of the predicted type before the others.
        like, unlike: Examples and counter-examples: ids, galaxies or images. They rank the list and are
            left out of it. With no other query, the first example is the query.
        trait: In place of a query: rank the collection by these traits, such as ["ring", "bar"].
        explain: Name the quantities in which each neighbour is like and unlike the query.
    """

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


def explaining(*groups: type) -> Callable[[Verb], Verb]:
    """End a verb's docstring with those of the groups that its `**options` take, so `help` shows them."""

    def extend(verb: Verb) -> Verb:
        verb.__doc__ = "\n\n".join([inspect.cleandoc(part.__doc__ or "") for part in (verb, *groups)])
        return verb

    return extend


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
