"""Fetching what a folder lacks, a few at a time, and stopping when that is hopeless."""

import itertools
import random
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass

from galindex.fetching.client import CONNECTIONS, Client, LongWaitError, OutageError, RefusedError
from galindex.fetching.folder import Folder
from galindex.fetching.replies import checked
from galindex.progress import progress

MOST_OUTAGES = CONNECTIONS  # in a row, each after all its tries
# So many failures in a row, for each request that a success has taken, are no chance.
HOPELESS_RUN = 20


@dataclass(eq=False)
class Wanted:
    """One galaxy's request, and then what came of it."""

    id: str
    address: str
    pixels: int
    was_refused: bool = False
    is_fetched: bool = False
    reason: str | None = None


def fetch_all(wanted: Sequence[Wanted], folder: Folder, present: int) -> str | None:
    """Why it stopped early, if it did. `present` counts the cutouts that earlier runs fetched."""
    # A table sorted by position may start off the footprint, so only in a random order does a run tell.
    order = sorted(random.Random(0).sample(wanted, len(wanted)), key=lambda one: one.was_refused)
    tried, fetched = present + sum(one.was_refused for one in wanted), present
    outages = failures = 0
    with progress("Fetching", len(order)) as advance, closing(_replies(order)) as replies:
        for one, reply in replies:
            advance(1)
            try:
                content = reply.result()
                folder.keep(one.id, one.address, content, checked(content, one.id)[1])
            except RefusedError as error:
                one.reason, is_outage = str(error), isinstance(error, OutageError)
                outages, failures = (outages + 1) * is_outage, failures + (not (one.was_refused and fetched))
                if not one.was_refused:  # so that the next run tries the others first
                    folder.note(one.id, one.address)
                if isinstance(error, LongWaitError) or outages >= MOST_OUTAGES:
                    return one.reason
                if failures >= HOPELESS_RUN * (tried / fetched if fetched else 1):
                    return f"{failures} positions in a row gave no cutout. For the last, {error}"
            else:
                one.is_fetched, tried, fetched = True, tried + failures + 1, fetched + 1
                outages = failures = 0
    return None


def _replies(wanted: Sequence[Wanted]) -> Generator[tuple[Wanted, Future[bytes]], None, None]:
    """As they come. A request starts only when an earlier reply has been dealt with, so few are in memory."""
    waiting, running = iter(wanted), dict[Future[bytes], Wanted]()
    with closing(Client()) as client:
        while True:
            for one in itertools.islice(waiting, CONNECTIONS - len(running)):
                running[_started(client, one)] = one
            if not running:
                return
            for reply in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(reply), reply


def _started(client: Client, one: Wanted) -> Future[bytes]:
    """A pool's threads would keep Python from ending on Ctrl-C until a silent service timed out."""
    reply = Future[bytes]()

    def ask() -> None:
        try:
            reply.set_result(client.get(one.address, one.pixels))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return reply
