"""Verifying every byte of an index."""

from pathlib import Path

from galindex.errors import DamagedIndexError
from galindex.progress import progress
from galindex.storage import environment, layout, vector_files
from galindex.storage.reader import Reader

RESTORE = "restore the index from a copy, or build it again in a new folder"


def check_index(folder: Path, reader: Reader) -> None:
    """Raise `DamagedIndexError` at the first fault."""
    import lmdb.verify

    with reader.snapshot() as snapshot:
        store = environment.data_file(folder)
        # In pure Python, so that a broken tree cannot crash the checksums below. It needs a file at rest.
        before = store.stat().st_mtime_ns
        try:
            problems = lmdb.verify.verify(str(store))
        except lmdb.verify.VerifyError as error:
            problems = [str(error)]
        if problems and store.stat().st_mtime_ns == before:
            raise DamagedIndexError(f"{store} is damaged ({problems[0]}); {RESTORE}")
        manifest = snapshot.manifest
        with progress("Checking", len(layout.TABLES)) as advance:
            for table in layout.TABLES:
                checksum = 0
                for key, value in snapshot.entries(table):
                    checksum ^= layout.entry_checksum(key, value)
                if checksum != manifest.checksums.get(table, 0):
                    raise DamagedIndexError(f"{store} has been altered, in its {table}; {RESTORE}")
                advance(1)
        vector_files.verify(folder, manifest.searched_files, manifest.rows)
