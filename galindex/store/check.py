"""Verifying every byte of an index."""

from pathlib import Path

from galindex.errors import DamagedIndexError
from galindex.progress import progress
from galindex.store import environment, layout, vector_files
from galindex.store.hunts import HuntFile
from galindex.store.reader import Reader
from galindex.store.view import View

RESTORE = "restore the index from a copy, or build it again in a new folder"


def check_index(folder: Path, reader: Reader) -> None:
    """Raise `DamagedIndexError` at the first fault."""
    with reader.snapshot() as snapshot:
        store = environment.data_file(folder)
        if (problem := _broken_page(folder)) and problem == _broken_page(folder):
            raise DamagedIndexError(f"{store} is damaged ({problem}); {RESTORE}")
        verify_tables(snapshot, folder)
        vector_files.verify(folder, snapshot.manifest.searched_files, snapshot.mapped.parts)
    HuntFile(folder).check()


def verify_tables(view: View, folder: Path) -> None:
    with progress("Checking", len(layout.TABLES)) as advance:
        for table in layout.TABLES:
            checksum = 0
            for key, value in view.entries(table):
                checksum ^= layout.entry_checksum(key, value)
            if checksum != view.manifest.checksums.get(table, 0):
                raise DamagedIndexError(
                    f"{environment.data_file(folder)} has been altered, in its {table}; {RESTORE}"
                )
            advance(1)


def _broken_page(folder: Path) -> str | None:
    """In pure Python, so that a broken tree cannot crash the checksums. It judges only a store at rest."""
    import lmdb.verify

    store, shared = environment.data_file(folder), environment.shared_environment(folder)
    before = shared.last_commit(), store.stat().st_size
    try:
        problems = lmdb.verify.verify(str(store))
    except lmdb.verify.VerifyError as error:
        problems = [str(error)]
    return problems[0] if problems and (shared.last_commit(), store.stat().st_size) == before else None
