"""Verifying every byte of an index."""

from contextlib import suppress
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

    def state() -> tuple[Path, int, int]:
        store = environment.data_file(folder)
        return store, environment.shared_environment(folder).last_commit(), store.stat().st_size

    with suppress(FileNotFoundError):  # a writer is putting a smaller store in its place
        before = state()
        try:
            problems = lmdb.verify.verify(str(before[0]))
        except lmdb.verify.VerifyError as error:
            problems = [str(error)]
        if problems and state() == before:
            return problems[0]
    return None
