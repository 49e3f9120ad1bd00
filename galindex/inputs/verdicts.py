"""A user's table of verdicts."""

from typing import Any

from galindex.errors import GalindexError

ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "+", "good", "like"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "-1", "-", "bad", "unlike"), False),
}


def read_verdicts(table: Any) -> list[tuple[str, bool]]:
    """Each id, and whether it is wanted. A row with an empty verdict is passed over."""
    from galindex.catalogues.catalogue import read_catalogue

    catalogue = read_catalogue(table, needed="verdict")
    given = [(entry.id, entry.label) for entry in catalogue.entries(range(len(catalogue))) if entry.label]
    for id, answer in given:
        if answer.casefold() not in ANSWERS:
            raise GalindexError(f"{catalogue.name}: the verdict on {id!r} is {answer!r}; write yes or no")
    if not given:
        raise GalindexError(f"{catalogue.name}: its column of verdicts is empty; write yes or no")
    return [(id, ANSWERS[answer.casefold()]) for id, answer in given]
