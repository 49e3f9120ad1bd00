"""Progress bars and notes. Both go to standard error; bars appear only on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("galindex")

_bar_showing = False


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar with rate and time left. A bar inside another stays hidden."""
    global _bar_showing
    if _bar_showing or total < 2 or not sys.stderr.isatty() or log.disabled:
        yield lambda steps: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn("{task.fields[rate]}"),
        bars.TimeRemainingColumn(),
    )
    _bar_showing = True
    try:
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(description, total=total, rate="")

            def advance(steps: int) -> None:
                speed = bar.tasks[0].speed
                rate = f"{speed:,.{0 if speed >= 10 else 2}f}/s" if speed else ""
                bar.update(task, advance=steps, rate=rate)

            yield advance
    finally:
        _bar_showing = False
