"""The hunts of an index, in an SQLite file of their own, so that no verdict waits for an ingest."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from galindex.errors import DamagedIndexError, UnwritableError
from galindex.store import environment, layout

PATIENCE_SECONDS = 20
SCHEMA = """
CREATE TABLE IF NOT EXISTS hunts (name TEXT PRIMARY KEY, traits TEXT NOT NULL DEFAULT '');
CREATE TABLE IF NOT EXISTS verdicts (
    hunt TEXT NOT NULL, step INTEGER NOT NULL, id TEXT NOT NULL, is_wanted INTEGER, time TEXT NOT NULL,
    features TEXT, preview BLOB);
CREATE INDEX IF NOT EXISTS verdicts_by_hunt ON verdicts (hunt, step);
CREATE TABLE IF NOT EXISTS offers (
    hunt TEXT NOT NULL, id TEXT NOT NULL, batch INTEGER NOT NULL, chance REAL, depth REAL,
    PRIMARY KEY (hunt, id));
"""


class Verdict(NamedTuple):
    """`is_wanted` is None where one is taken back.

    An example keeps its `features`, as JSON by name, to go on teaching once its galaxy is removed. Only an
    image that is not in the index has a `preview`.
    """

    id: str
    is_wanted: bool | None
    time: str = ""
    features: str | None = None
    preview: bytes | None = None


class Offer(NamedTuple):
    """A galaxy that the hunt put forward.

    One drawn at random has the `chance` that it had, and the share of the unjudged that outranked it.
    """

    id: str
    batch: int
    chance: float | None
    depth: float | None


class HuntRecord(NamedTuple):
    """The verdicts that stand, the oldest first."""

    traits: list[str]
    verdicts: list[Verdict]
    offers: dict[str, Offer]


class HuntFile:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / layout.HUNT_FILE

    def names(self) -> list[str]:
        with self._reading() as database:
            return [name for (name,) in database.execute("SELECT name FROM hunts ORDER BY name")]

    def read(self, hunt: str) -> HuntRecord:
        with self._reading() as database:
            [traits] = database.execute("SELECT traits FROM hunts WHERE name = ?", [hunt]).fetchone() or [""]
            offers = database.execute(
                "SELECT id, batch, chance, depth FROM offers WHERE hunt = ? ORDER BY rowid", [hunt]
            )
            verdicts = database.execute(
                "SELECT id, is_wanted, time, features, preview FROM verdicts WHERE is_wanted IS NOT NULL AND "
                "rowid IN (SELECT max(rowid) FROM verdicts WHERE hunt = ? GROUP BY id) ORDER BY rowid",
                [hunt],
            )
            return HuntRecord(
                traits.split(), [*map(Verdict._make, verdicts)], {row[0]: Offer(*row) for row in offers}
            )

    def add(self, hunt: str, verdicts: Iterable[Verdict], traits: Sequence[str] | None = None) -> None:
        """As one step, which `undo` takes back. The verdicts that it overrules stay beneath it."""
        time = datetime.now(UTC).isoformat(timespec="seconds")
        with self._writing() as database:
            database.execute("INSERT OR IGNORE INTO hunts (name) VALUES (?)", [hunt])
            if traits is not None:
                database.execute("UPDATE hunts SET traits = ? WHERE name = ?", [" ".join(traits), hunt])
            step = _last_step(database, hunt) + 1
            rows = ((hunt, step, *verdict._replace(time=time)) for verdict in verdicts)
            database.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def undo(self, hunt: str) -> list[str]:
        with self._writing() as database:
            last = " FROM verdicts WHERE hunt = ? AND step = ?", [hunt, _last_step(database, hunt)]
            ids = [name for (name,) in database.execute("SELECT id" + last[0], last[1])]
            database.execute("DELETE" + last[0], last[1])
            return ids

    def offer(self, hunt: str, offers: Iterable[Offer]) -> None:
        with self._writing() as database:
            database.executemany(
                "INSERT OR REPLACE INTO offers VALUES (?, ?, ?, ?, ?)", ((hunt, *offer) for offer in offers)
            )

    def delete(self, hunt: str) -> None:
        with self._writing() as database:
            for table, column in (("hunts", "name"), ("verdicts", "hunt"), ("offers", "hunt")):
                database.execute(f"DELETE FROM {table} WHERE {column} = ?", [hunt])

    def check(self) -> None:
        with self._reading() as database:
            if (found := database.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(found)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """A file that is missing, or whose first write was cut short, holds no hunts."""
        with self._connected(self._file if self._file.exists() else ":memory:") as database:
            database.execute("BEGIN")
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                yield database
                return
        with self._connected(":memory:") as database:
            database.executescript(SCHEMA)
            yield database

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        environment.check_writable(self._folder)
        with self._connected(self._file) as database, database:
            database.executescript(f"BEGIN IMMEDIATE; {SCHEMA}")
            yield database

    @contextmanager
    def _connected(self, file: Path | str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(file, PATIENCE_SECONDS, isolation_level=None)) as database:
                yield database
        except sqlite3.OperationalError as error:
            raise UnwritableError(f"cannot use {file}: {error}. Nothing was changed") from error
        except sqlite3.DatabaseError as error:
            raise DamagedIndexError(f"{file} is damaged ({error}); restore it from a copy") from error


def _last_step(database: sqlite3.Connection, hunt: str) -> int:
    return database.execute("SELECT max(step) FROM verdicts WHERE hunt = ?", [hunt]).fetchone()[0] or 0
