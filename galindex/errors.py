"""The errors that galindex raises on purpose. Each message names the item, the cause and the next step."""


class GalindexError(Exception):
    """Something the user can put right; the command line prints it without a traceback."""


class BadImageError(GalindexError):
    """One image cannot be used. A batch skips it and reports the reason."""

    def __init__(self, item: str, reason: str) -> None:
        super().__init__(item, reason)
        self.item = item
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


class DamagedIndexError(GalindexError):
    """A file of an index is missing, truncated or altered."""
