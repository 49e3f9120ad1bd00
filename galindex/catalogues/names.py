"""The names of columns: those that an index remembers, and those that galindex keeps for itself."""

from dataclasses import dataclass, field

# Results, filters and exports have columns of their own under these names.
RESERVED = {
    *("id", "label", "ra", "dec", "query", "rank", "distance", "type", "confidence", "source"),
    *("label_source", "ingest_run", "cutout_radius", "cutout_snr", "cutout_flags"),
}
RESERVED_SUFFIX = "_catalogue"


@dataclass
class LabelChoices:
    """Where the user has said that ids and labels are, the latest choice first."""

    id_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # sources whose subfolders are named after classes

    def preceded_by(self, later: "LabelChoices") -> "LabelChoices":
        pairs = zip(vars(later).values(), vars(self).values(), strict=True)
        return LabelChoices(*([*dict.fromkeys(new + old)] for new, old in pairs))
