"""The errors that galindex raises on purpose. Each message names the item, the cause and the next step.

Advice is written as Python, in backticks: `labels=`, `cut='detect'`, `ingest(labels=)`. The command line
turns it into its own flags and commands when it prints.
"""

import numbers


class GalindexError(Exception):
    """Something the user can put right; the command line prints it without a traceback."""


class BadImageError(GalindexError):
    """One image cannot be used. A batch skips it and reports the reason.

    Args:
        item: Its file, and for a part of one, which part. It is also an attribute, as is `reason`.
        reason: What is wrong with it, and what to do.
    """

    def __init__(self, item: str, reason: str) -> None:
        super().__init__(item, reason)
        self.item = item
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


class DamagedIndexError(GalindexError):
    """A file of an index is missing, truncated or altered."""


class UnwritableError(GalindexError):
    """The index is read-only, or busy. Nothing was written, and the same call may work later."""


class NearMissError(GalindexError):
    """No galaxy is at a position, and the one whose id is `nearest` is within a degree."""

    def __init__(self, message: str, nearest: str) -> None:
        super().__init__(message, nearest)
        self.nearest = nearest

    def __str__(self) -> str:
        return self.args[0]


class MissingLibraryError(GalindexError):
    """The installation's fault, which must never be blamed on a user's file."""

    def __str__(self) -> str:
        return f"a library that galindex needs cannot be loaded ({self.args[0]}); install it and try again"


def whole_number(value: int, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
        raise GalindexError(f"{name} is {value!r}; it must be a whole number, {least} or more")
    return int(value)
