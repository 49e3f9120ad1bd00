"""The folder of fetched cutouts, and its record of which request made each file."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal

import orjson
from xxhash import xxh3_64_hexdigest

from galindex.errors import BadImageError, GalindexError
from galindex.fetching.client import RefusedError
from galindex.images.formats import split_name, stem_for
from galindex.images.loading import read_bytes
from galindex.output.atomic import replacing

RECORD = ".galindex-fetched.jsonl"
LONGEST_STEM = 240  # bytes; a file's name has room for 255

State = Literal["lacking", "refused", "present", "different", "foreign"]


class Folder:
    """A line of the record has an id, a hash of the address, and a hash of the file or, for a refusal, none.

    The line is written before its file appears, so a file is known by its content wherever a run was killed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files, self._made = (
            defaultdict[str, list[Path]](list),
            defaultdict[str, set[tuple[str, str]]](set),
        )
        if not os.path.lexists(path):
            return
        for file in path.iterdir():
            stem, format = split_name(file.name)
            if format:
                self._files[stem].append(file)
        for line in (path / RECORD).read_bytes().splitlines() if (path / RECORD).exists() else ():
            with suppress(ValueError, TypeError):  # a line that was cut short
                galaxy, request, content = orjson.loads(line)
                self._made[galaxy].add((request, content))

    def file_of(self, galaxy: str) -> Path | None:
        return next(iter(self._files.get(stem_for(galaxy), ())), None)

    def state(self, galaxy: str, address: str) -> State:
        made, request = self._made.get(galaxy, set()), _hash(address.encode())
        if not (files := self._files.get(stem_for(galaxy))):
            return "refused" if (request, "") in made else "lacking"
        if len(files) > 1 and all(self._is_own(galaxy, file) for file in files):
            return "different"
        if len(files) > 1 or not files[0].is_file():
            return "foreign"
        content = files[0].read_bytes()
        if (request, _hash(content)) in made:
            return "present"
        if self._is_own(galaxy, files[0]):
            return "different"
        return "lacking" if any(own for _, own in made) and _is_cut_short(content) else "foreign"

    def keep(self, galaxy: str, address: str, content: bytes, suffix: str) -> None:
        stem = stem_for(galaxy)
        target, earlier = self.path / f"{stem}{suffix}", self._files[stem]
        if target not in earlier and os.path.lexists(target):
            raise RefusedError(f"another file is called {target.name}, perhaps in another letter case")
        self.note(galaxy, address, _hash(content))
        with replacing(target) as draft:
            draft.write_bytes(content)
        for file in {*earlier} - {target}:
            file.unlink()
        self._files[stem] = [target]

    def note(self, galaxy: str, address: str, content: str = "") -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with open(self.path / RECORD, "ab") as record:
            record.write(b"\n" + orjson.dumps([galaxy, _hash(address.encode()), content]))
            record.flush()
            os.fsync(record.fileno())

    def has_other(self, settings: str) -> bool:
        """Whether it holds cutouts from a run with other settings, which are noted under an empty id."""
        return bool(self._files) and any(
            request != _hash(settings.encode()) for request, _ in self._made.get("", ())
        )

    def check_writable(self) -> None:
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise GalindexError(f"cannot write in {nearest}; choose another `output=`")

    def _is_own(self, galaxy: str, file: Path) -> bool:
        return file.is_file() and _hash(file.read_bytes()) in {own for _, own in self._made.get(galaxy, ())}


def _hash(data: bytes) -> str:
    return xxh3_64_hexdigest(data)


def _is_cut_short(content: bytes) -> bool:
    """As a full disk or a broken copy leaves a file. Any other change may be the user's work."""
    try:
        read_bytes(content, "", screen=False)
    except BadImageError as error:
        return not content or "truncated" in error.reason
    return False
