"""What `ingest` returns."""

from dataclasses import dataclass, field

from galindex.inputs.skipped import Skipped


@dataclass
class IngestReport:
    """What an ingest did, in numbers of galaxies.

    Attributes:
        added: New to the index.
        replaced: Indexed before, with a picture that has changed.
        moved: Indexed before, and now found in another place.
        unchanged: Indexed before, just as they are.
        updated: Those whose label or catalogue values changed.
        skipped: Each image that could not be used, as an (item, reason) pair.
        left_out: Those that stay out because you have removed them.
    """

    added: int = 0
    replaced: int = 0
    moved: int = 0
    unchanged: int = 0
    updated: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    left_out: int = 0

    @property
    def usable(self) -> int:
        """How many of the images are now in the index."""
        return self.added + self.replaced + self.moved + self.unchanged

    def __str__(self) -> str:
        counts = vars(self) | {"skipped": len(self.skipped)}
        return (
            ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)
            or "nothing to do"
        )
