"""Write a file so that it is either complete or untouched."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from galindex.errors import GalindexError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file with the same folder and suffix, which replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))  # Write through a link instead of replacing it.
    draft = target.parent / f".galindex-{secrets.token_hex(6)}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise GalindexError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
        draft.touch(exist_ok=False)
        yield draft
        with open(draft, "r+b") as written:
            os.fsync(written.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise GalindexError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that the folder exists, is writable and has room."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
