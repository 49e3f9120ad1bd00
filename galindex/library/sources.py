"""From the sources that a program names, which may be arrays, to paths."""

import shutil
import tempfile
import weakref
from pathlib import Path

from galindex.errors import GalindexError
from galindex.images.reading import Reading
from galindex.inputs import arrays
from galindex.inputs.inputs import Inputs
from galindex.inputs.options import InputOptions, Sources
from galindex.store.layout import ARRAY_FOLDER, Manifest


class Paths(list[str]):
    """Arrays are saved in the index `kept_in`, which may need them again, or else while this lives."""

    def __init__(
        self,
        sources: Sources | None,
        options: InputOptions,
        remembered: Manifest | None,
        kept_in: Path | None = None,
    ) -> None:
        self._folder = kept_in and kept_in.absolute() / ARRAY_FOLDER
        reading = (remembered.pipeline.reading if remembered else Reading()).overridden(options)
        items, ids = arrays.listed(sources, reading), None
        if count := sum(not isinstance(one, str) for one in items):
            if options.get("labels_from_folders"):
                raise GalindexError("arrays are in no folders; give their labels in a table, with `labels=`")
            table = Inputs(
                [], options, remembered, remembered.recipe["classes"] if remembered else None
            ).catalogue
            if table is None or options.get("cut") not in (None, "none"):
                ids = arrays.content_ids(items) if kept_in else None
            elif len(ids := table.ids) != count or count != len(items):
                raise GalindexError(
                    f"{table.name} has {len(table):,} rows for {count:,} arrays; give it a row for each, "
                    "in their order, and no files beside them"
                )
        super().__init__(arrays.saved(items, self._made_folder, reading, ids))

    def is_array(self, path: str) -> bool:
        return Path(path).parent == self._folder

    def _made_folder(self) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="galindex-"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return self._folder
