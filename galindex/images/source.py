"""Where one image is, in a form that can be stored and sent to a worker."""

from dataclasses import dataclass, field
from typing import Any

from galindex.images.reading import Reading

AIM_KEYS = ("position", "pixel_scale", "usual_scale")


def aim_of(part: dict[str, Any] | None) -> dict[str, Any]:
    """What changes the measurements of a picture, though not its pixels."""
    return {key: part[key] for key in AIM_KEYS if key in part} if part else {}


@dataclass(frozen=True, slots=True)
class Source:
    """One image. Every field is a JSON value.

    Attributes:
        id: The galaxy's id.
        path: The absolute path of the file, or of the first band's file.
        signature: The files' sizes and times, which change when they do.
        part: Empty for a plain file. Otherwise any of `hdu` (name or number), `bands` (names), `files`
            (the paths of the bands after the first), `row` (of a stack) and `box` (`x`, `y` and `size`
            in a field, in pixels from the top left; a size of None follows the object's extent); and for
            measuring, `position` (a table's RA and Dec for a whole file) and `pixel_scale`, or the index's
            `usual_scale`, which yields to a WCS.
        label: What the file itself calls the galaxy, as a stack may.
        folder: The name of the folder that would serve as a label.
        stem: For a row of a stack that has no ids, what stands before the row's number in `id`.
    """

    id: str
    path: str
    signature: str
    part: dict[str, Any] = field(default_factory=dict, hash=False)
    label: str | None = None
    folder: str = ""
    stem: str = ""

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.part.get("files", ()))

    @property
    def reading(self) -> Reading:
        return Reading(self.part.get("hdu"), tuple(self.part.get("bands", ())))

    @property
    def is_whole_file(self) -> bool:
        return "row" not in self.part and "box" not in self.part

    @property
    def location(self) -> str:
        """Where a galaxy is. In a stack or field it goes by id: rows shift, and positions get corrected."""
        return self.path if self.is_whole_file else f"{self.path}[{self.id}]"

    def __str__(self) -> str:
        name = f"{self.path}[row {self.part['row']}]" if "row" in self.part else self.path
        if box := self.part.get("box"):
            name += f"[x={box['x']}, y={box['y']}]"
        return f"{name}[hdu {self.part['hdu']}]" if "hdu" in self.part else name
