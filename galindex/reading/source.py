"""Where one image is, in a form that can be stored and sent to a worker."""

import os
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Source:
    """The place of one image. Every field is a JSON value.

    Attributes:
        id: The galaxy's id.
        path: The absolute path of the file, or of the first band's file.
        stamp: Changes when the files change, or the options that alter the pixels.
        part: Empty for a plain file. Otherwise any of `hdu` (name or number), `bands` (names), `files`
            (the paths of the bands after the first), `row` (of a stack) and `box` (`x`, `y` and `size`
            in a field, in pixels from the top left; a size of None follows the object's extent).
        label: From the folder's name or the stack's labels.
    """

    id: str
    path: str
    stamp: str
    part: dict[str, Any] = field(default_factory=dict, hash=False)
    label: str | None = None

    @property
    def key(self) -> str:
        """Identifies the place, whichever extension or box size is read there."""
        if "row" in self.part:
            return f"{self.path}[row {self.part['row']}]"
        if box := self.part.get("box"):
            return f"{self.path}[x={box['x']}, y={box['y']}]"
        return self.path

    def __str__(self) -> str:
        return f"{self.key}[hdu {self.part['hdu']}]" if "hdu" in self.part else self.key


def file_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"
