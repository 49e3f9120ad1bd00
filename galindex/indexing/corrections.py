"""Whose word counts for a label, a position or a catalogue value, so that a correction is never undone.

A record keeps, for each value that was changed, the latest values that it had, each with the authority that
overruled it. An older authority that repeats such a value has no news. Nor has any other where the change
was firm: of a label, or by a table given alone. Other values may swing back with each night's table.
A label that the user gave with `label` yields to none: the others' word waits until it is taken back.
"""

from collections.abc import Collection, Mapping
from typing import Any

from galindex.catalogues.labels import spelled_like
from galindex.store.layout import Manifest, Record, text_bytes

KEPT_VALUES = 8
OWN_FILE, OWN_FOLDER = "its file", "its folder"
IN_MEMORY = "a table in memory"  # no two of them are known to be one


class Authority:
    """A table, a folder's name or a file, within one edit. One that `insists` is always obeyed."""

    def __init__(self, name: str, manifest: Manifest, *, insists: bool = False) -> None:
        self._name, self._manifest, self._insists = text_bytes(name).decode(), manifest, insists
        self._number: int | None = None
        self.corrections_kept = self.own_labels_kept = 0

    @property
    def number(self) -> int:
        if self._number is None:
            known = self._manifest.authorities
            known += [] if self._name in known else [self._name]
            self._number = known.index(self._name)
        return self._number

    def tell(
        self, record: Record, values: Mapping[str, Any], *, is_new: bool, new_columns: Collection[str] = ()
    ) -> Record:
        """The record with `values`: by column name, "label", and "ra" for the position as a pair.

        Nothing can have been said before of a galaxy that `is_new`, or of the index's `new_columns`.
        """
        columns, overruled, number = dict(record.columns or {}), dict(record.overruled or {}), self.number
        stored = {"label": record.label, "ra": [record.ra, record.dec]}
        changes: dict[str, Any] = {}
        for name, told in values.items():
            value: Any = spelled_like(told, self._manifest.classes) if told and name == "label" else told
            if name == "label" and record.displaced:
                self.own_labels_kept += value not in (None, record.label)
                changes["displaced"] = [value, number if value else None]
                continue
            if name == "label" and value is None and not (self._insists or self._is_me(record.label_source)):
                continue  # beside images, an empty cell only says that this table does not know
            old, history = stored.get(name, columns.get(name)), overruled.get(name, [])
            if value == old:
                continue
            if history and not self._insists and self._repeats(history, value):
                self.corrections_kept += 1
                continue
            if not is_new and name not in new_columns:
                if history and self._is_me(history[-1][1]):
                    *history, (old, *_) = history
                is_firm = self._insists or name == "label"
                overruled[name] = [*history, [old, number, is_firm]][-KEPT_VALUES:]
            if name == "label":
                changes |= {"label": value, "label_source": number if value else None}
            elif name == "ra":
                changes["ra"], changes["dec"] = value
            else:
                columns[name] = value
        columns = {name: value for name, value in columns.items() if value is not None}
        return record._replace(**changes, columns=columns or None, overruled=overruled or None)

    def _repeats(self, history: list[Any], value: Any) -> bool:
        is_overruled = any(old == value and not self._is_me(by) for old, by, _ in history)
        _, latest, is_firm = history[-1]
        return is_overruled and not self._is_me(latest) and (is_firm or self.number < latest)

    def _is_me(self, number: int | None) -> bool:
        return number == self.number and self._name != IN_MEMORY
