"""Everything that decides how an image becomes features. An index stores it, and all its commands use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from galindex.errors import GalindexError
from galindex.images.reading import Reading

STEPS_VERSION = 2


@dataclass(frozen=True)
class Pipeline:
    """Features can be compared only if one pipeline made them.

    Attributes:
        families: What is measured. An index of the user's own vectors has none.
        is_galaxy: Off for ordinary photographs, in which no object is sought and nothing is screened.
        stretch: The name of the rule for linear flux.
        steps: The version of the steps that the families share: locating, the stamp and the polar grid.
            Version 1 leaves out those of `Scene.is_careful`.
    """

    families: tuple[str, ...]
    is_galaxy: bool = True
    reading: Reading = Reading()  # noqa: RUF009 (frozen)
    stretch: str = "asinh-25"
    steps: int = STEPS_VERSION

    @property
    def measures_all(self) -> bool:
        """Whether it has the steps that came with version 2, and so every `cutout_*` and `trait_*` column."""
        return self.steps > 1 and self.is_galaxy

    def covers(self, other: "Pipeline") -> bool:
        """Whether this one's features include the other's, so that no image need be read again."""
        ours, theirs = ((one.is_galaxy, one.stretch, one.steps) for one in (self, other))
        return {*other.families} <= {*self.families} and ours == theirs

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Pipeline":
        if values["steps"] > STEPS_VERSION:
            raise GalindexError("the index was described by a newer galindex; upgrade galindex to open it")
        reading = Reading(
            **values["reading"] | {name: tuple(values["reading"][name]) for name in ("bands", "usual_bands")}
        )
        return cls(**{**values, "families": tuple(values["families"]), "reading": reading})
