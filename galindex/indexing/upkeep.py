"""Keeping an index as fast and as small as a fresh one. No image is read, and no vector changes."""

import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import lmdb
import numpy as np

from galindex.images.index_folders import DATA_FILE, NEXT_STORE, STORE_FOLDER
from galindex.neighbours.sketches import BOX_ROWS
from galindex.progress import log, progress
from galindex.store import environment, layout, vector_files
from galindex.store.check import verify_tables
from galindex.store.columns import CHUNK_ROWS
from galindex.store.edit import Edit
from galindex.store.view import View
from galindex.store.writer import Writer

# Each job waits for a share of the rows, so that its cost for each row stays the same as the index grows.
UNSORTED_SHARE, FEWEST_UNSORTED = 1 / 20, 2 * BOX_ROWS
REMOVED_SHARE, FEWEST_REMOVED = 1 / 5, 100
COPIED_ROWS = 5 * CHUNK_ROWS


def keep_up(writer: Writer) -> None:
    """The last step of a command that writes. What that did is already safe, so a failure is only a note."""
    with writer.view() as view:
        manifest, sorted_rows = view.manifest, view.stored_model().boxes.starts[-1]
    removed = manifest.rows - manifest.count
    try:
        if (
            manifest.count
            and removed >= max(FEWEST_REMOVED, REMOVED_SHARE * manifest.rows)
            and not writer.has_draft
        ):
            _close_gaps(writer)
        elif manifest.rows - sorted_rows >= max(FEWEST_UNSORTED, UNSORTED_SHARE * manifest.rows):
            _sort_again(writer)
    except (OSError, lmdb.Error) as error:
        log.warning(f"The index is whole, but could not be tidied ({error}). The next ingest will try again.")


def _sort_again(writer: Writer) -> None:
    with writer.view() as view:
        files, fitted, rows = view.manifest.searched_files, view.stored_model(), view.manifest.rows
    parts = vector_files.mapped(writer.folder, files, rows).parts
    vector_files.verify(writer.folder, files, {name: parts[name] for name in ("sketches", "rows")})
    files, boxes = vector_files.with_sketches(writer.folder, files, parts["sketches"], parts["rows"][:, 0])

    def install(edit: Edit) -> None:
        edit.set_model(replace(fitted, boxes=boxes), is_trained=False)
        edit.manifest.vectors = files

    writer.edit(install)


def _close_gaps(writer: Writer) -> None:
    """Copy the galaxies that are present to a new store, which the writer puts in place as it ends.

    LMDB never gives pages back, so nothing less would shrink the file.
    """
    folder, scrap = writer.folder, writer.folder / layout.SCRAP_FOLDER
    scrap.mkdir(mode=0o700)
    environment.create_store(scrap)
    with writer.view() as old:
        _copy(old, Writer(scrap), folder)
    for path in (Path(STORE_FOLDER), Path(STORE_FOLDER, DATA_FILE), Path(STORE_FOLDER, "lock.mdb")):
        shutil.copymode(folder / path, scrap / path)
        if hasattr(os, "chown") and (group := (folder / path).stat().st_gid) != (scrap / path).stat().st_gid:
            os.chown(scrap / path, -1, group)
    vector_files.sync_folder(scrap / STORE_FOLDER)
    (scrap / STORE_FOLDER).rename(folder / NEXT_STORE)


def _copy(old: View, writer: Writer, folder: Path) -> None:
    manifest, present, fitted = old.manifest, old.present(), old.stored_model()
    verify_tables(old, folder)  # or the copy would give damage a good checksum
    parts = vector_files.mapped(folder, manifest.searched_files, manifest.rows).parts
    vector_files.verify(folder, manifest.searched_files, parts)
    files, kept = vector_files.create(folder, parts["vectors"].shape[1]), np.flatnonzero(present)
    writer.start_as(replace(manifest, rows=0, count=0, classes={}, kinds={}, checksums={}))

    def copy_rows(rows: np.ndarray, edit: Edit) -> None:
        for row, descriptor in zip(rows.tolist(), old.descriptors(rows), strict=True):
            edit.add(old.record(row), descriptor, old.preview(row))

    with progress("Reclaiming space", len(kept)) as advance:
        for first in range(0, len(kept), COPIED_ROWS):
            writer.edit(partial(copy_rows, rows := kept[first : first + COPIED_ROWS]))
            vector_files.append(folder, files, first, {"vectors": parts["vectors"][rows]})
            advance(len(rows))
    is_kept = present[rows := parts["rows"][:, 0]]
    files, boxes = vector_files.with_sketches(
        folder, files, parts["sketches"][is_kept], present.cumsum()[rows[is_kept]] - 1
    )

    def finish(edit: Edit) -> None:
        for table in ("skipped", "blobs"):
            edit.copy_from(old, table)
        edit.set_model(replace(fitted, boxes=boxes))
        edit.manifest.vectors, edit.manifest.run, edit.manifest.is_relabelled = (
            files,
            manifest.run,
            manifest.is_relabelled,
        )

    writer.edit(finish)
    writer.trim()
