"""What the benchmarks share: their arguments, timing, and printing Markdown tables."""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Part = Callable[[Path, Path], None]
LABEL_COLUMNS = {"efigi": "paper_type", "gz2": "label", "ngc": "label"}


def run_parts(description: str | None, parts: Mapping[str, Part]) -> None:
    """Call each chosen part with the data folder and a scratch folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=os.environ.get("GALINDEX_DATA"), help="the data folder")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("name the data folder with --data or GALINDEX_DATA")
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part called {min(unknown)}")
    logging.getLogger("galindex").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts or parts:
            print(f"\n## {name}\n", flush=True)
            parts[name](arguments.data.absolute(), Path(scratch))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print("| " + " | ".join(headers) + " |\n|" + "---|" * len(headers))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return sorted(times)[len(times) // 2]


def shown(duration: float) -> str:
    return f"{duration * 1e3:.3g} ms" if duration < 0.9995 else f"{duration:.3g} s"


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def cli(*arguments: object) -> None:
    python("-m", "galindex", *arguments)


def linked_copies(images: Path, folder: Path, count: int) -> Path:
    """`count` files under new names, taken from `images` in rotation."""
    files = sorted(images.iterdir())
    folder.mkdir(parents=True)
    for number in range(count):
        source = files[number % len(files)]
        (folder / f"{folder.name}-{number:07}{source.suffix}").symlink_to(source)
    return folder
