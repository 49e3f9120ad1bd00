"""The names of the user's columns that an index remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

COLUMN_OPTIONS = ("id_column", "label_column", "ra_column", "dec_column")
OWN_SOURCE = "the user"  # the `label_source` of a label that was given with `label`


@dataclass
class LabelChoices:
    """Where the user has said that ids, labels and positions are, the latest choice first."""

    id_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    ra_columns: list[str] = field(default_factory=list)
    dec_columns: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # sources whose subfolders are named after classes
    tables: list[str] = field(default_factory=list)  # their paths and fingerprints, to keep outputs off them

    @classmethod
    def named_in(cls, options: Mapping[str, Any]) -> "LabelChoices":
        return cls(**{f"{name}s": [options[name]] for name in COLUMN_OPTIONS if options.get(name)})

    def preceded_by(self, later: "LabelChoices") -> "LabelChoices":
        pairs = zip(vars(later).values(), vars(self).values(), strict=True)
        return LabelChoices(*([*dict.fromkeys(new + old)] for new, old in pairs))
