"""Stacks that have no ids and share a file name, as `a/images.npy` and `b/images.npy` do."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath

from galindex.errors import BadImageError
from galindex.images.source import Source
from galindex.store.layout import Record

ROWS_SOUGHT = 100  # a stack's first rows may have been refused


def told_apart(
    found: Iterable[Source | BadImageError], known: Callable[[str], Record | None]
) -> Iterator[Source | BadImageError]:
    """The first keeps its name, and later ones get their folders' too. `known` looks up an indexed id."""
    stems: dict[str, str] = {}
    for source in found:
        if isinstance(source, Source) and source.stem:
            if source.path not in stems:
                stems[source.path] = _stem(source, {*stems.values()}, known)
            if (stem := stems[source.path]) != source.stem:
                source = replace(source, id=f"{stem}_{source.part['row']}", stem=stem)
        yield source


def _stem(first_row: Source, taken: set[str], known: Callable[[str], Record | None]) -> str:
    folders = PurePath(first_row.path).parent.parts[1:]
    stems = [
        "_".join([*folders[len(folders) - depth :], first_row.stem]) for depth in range(len(folders) + 1)
    ]
    owners = {
        stem: next(filter(None, (known(f"{stem}_{row}") for row in range(ROWS_SOUGHT))), None)
        for stem in stems
    }
    own = (stem for stem, owner in owners.items() if owner and owner.path == first_row.path)
    free = (
        stem
        for stem, owner in owners.items()
        if stem not in taken and (not owner or _has_moved(owner, first_row))
    )
    return next(own, None) or next(free, stems[-1])


def _has_moved(galaxy: Record, first_row: Source) -> bool:
    """Whether this stack shows the galaxy in the row where the index has it."""
    from galindex.features.description import content_hash
    from galindex.images.loading import read

    row = replace(first_row, part=first_row.part | {"row": (galaxy.part or {}).get("row", 0)})
    try:
        return content_hash(read(row, screen=False)) == galaxy.content
    except BadImageError:
        return False
