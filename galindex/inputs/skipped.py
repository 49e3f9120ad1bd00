"""The images that a batch could not use."""

from typing import NamedTuple

from galindex.errors import GalindexError


class Skipped(NamedTuple):
    """An image that was passed over.

    Attributes:
        item: Its file, and for a part of one, which part.
        reason: What is wrong with it, and what to do.
    """

    item: str
    reason: str


class NothingUsableError(GalindexError):
    """Every image of a batch of queries was skipped."""


def nothing_usable(skipped: list[Skipped]) -> str:
    if len(skipped) == 1:
        return f"no usable image: {skipped[0].item}: {skipped[0].reason}"
    examples = "; ".join(f"{item}: {reason}" for item, reason in skipped[:2])
    return f"none of the {len(skipped):,} images is usable, for example {examples}"
