"""The commands that take the user's verdicts and labels."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import galindex
from galindex.catalogues.names import OWN_SOURCE
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.printing import print_table, printable, report
from galindex.errors import GalindexError
from galindex.inputs.options import refuse_given
from galindex.progress import counted, log

if TYPE_CHECKING:
    from galindex.results import Galaxies

Count = Annotated[int | None, Option(metavar="N", help="How many to list. [default: 20]")]
Where = Annotated[str | None, Option(metavar="FILTER", help="Only galaxies that pass.")]
LISTED = 20


def hunt(
    name: Annotated[str | None, Argument(metavar="NAME", help="With none, the hunts are listed.")] = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    like: Annotated[
        list[str] | None, Option(metavar="ID-or-IMAGE", help="Wanted; repeat it, or put commas between ids.")
    ] = None,
    unlike: Annotated[list[str] | None, Option(metavar="ID-or-IMAGE", help="Not wanted; the same.")] = None,
    reject_rest: Annotated[
        bool, Option("--reject-rest", help="The rest of the last list are not wanted.")
    ] = False,
    trait: Annotated[list[str] | None, Option(metavar="NAME", help="Start from ring, bar, merger...")] = None,
    verdicts: Annotated[
        Path | None, Option(metavar="TABLE", help="Columns id and verdict (yes, no).")
    ] = None,
    unmark: Annotated[list[str] | None, Option(metavar="ID", help="Take back its verdict.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take back the last verdicts given.")] = False,
    count: Count = None,
    where: Where = None,
    random: Annotated[bool, Option("--random", help="Draw all at random, to learn what remains.")] = False,
    found: Annotated[bool, Option("--found", help="List the finds, and no candidates.")] = False,
    remaining: Annotated[bool, Option("--remaining", help="Estimate how many are unfound.")] = False,
    delete: Annotated[bool, Option("--delete", help="Forget the hunt and its verdicts.")] = False,
    format: options.Format = "table",
    output: options.SheetOutput = None,
) -> None:
    """Find all the galaxies of one kind: save verdicts, and list what to look at next.

    \b
    Examples:
      galindex hunt rings --like ring1.jpg --like PGC0002331 --output next.png
      galindex hunt rings --like PGC0000212,PGC0000218 --reject-rest --output next.png
      galindex hunt rings --found --output rings.fits
    """
    marks = {"like": like, "unlike": unlike, "trait": trait, "verdicts": verdicts}
    changes, listing = (
        {**marks, "unmark": unmark, "undo": undo, "reject_rest": reject_rest},
        {"count": count, "random": random},
    )
    modes = {"found": found, "remaining": remaining, "delete": delete}
    if name is None:
        refuse_given({**changes, **listing, **modes, "where": where}, "needs the name of a hunt")
    for mode in (mode for mode, is_on in modes.items() if is_on):
        idle = {**changes, "where": where, "output": output} if delete else {}
        refuse_given({**listing, **modes, **idle}, f"does not go with --{mode}", besides=[mode])
    with galindex.open(index) as opened:
        options.check_output(opened, output, verdicts, pictured=not (name is None or remaining))
        if name is None:
            return _show_rows(opened, opened.hunts(), format, output, "There are no hunts yet.")
        chosen = opened.hunt(name)
        if delete:
            return chosen.delete()
        if where is not None:
            opened.browse(count=1, where=where)  # a mistyped filter fails before anything is saved
        if not any(marks.values()) and chosen.name not in (known := opened.hunt_names()):
            raise GalindexError(
                f"there is no hunt called {chosen.name!r}; start it with --like, --trait or --verdicts"
                + (f", or choose from {', '.join(known)}" if known else "")
            )
        like, unlike, unmark = (_split_ids(opened, given) for given in (like, unlike, unmark))
        if undo:
            log.info(f"Took back {counted(len(chosen.undo()), 'verdict', 'verdicts')}.")
        chosen.unmark(unmark)
        chosen.mark(like, unlike, trait=trait or None, verdicts=verdicts, reject_rest=reject_rest)
        if remaining:
            return _show_rows(opened, chosen.remaining(where=where), format, output)
        progress = chosen.progress()
        if not (found or progress.seen or progress.traits or progress.images) and (undo or unmark):
            return log.info("The hunt is now empty.")
        listed: Galaxies[Any] = (
            chosen.found(where=where)
            if found
            else chosen.next(LISTED if count is None else count, where=where, random=random)
        )
        images = f", and {counted(len(progress.images), 'image', 'images')} from outside the index" * bool(
            progress.images
        )
        log.info(f"{printable(chosen.name)}: {progress.found:,} found among {progress.seen:,} seen{images}.")
        _show_galaxies(opened, listed, format, output)
        if listed and not found:
            log.info("Next, judge them all: run it again with --like ID,ID,... --reject-rest.")


def _split_ids(index: "galindex.Index", given: list[str] | None) -> list[str]:
    """An id or a file's name may itself hold a comma."""
    return [
        name
        for text in given or ()
        for name in ([text] if text in index or os.path.exists(os.path.expanduser(text)) else text.split(","))
    ]


def label(
    labels: Annotated[
        list[str] | None,
        Argument(metavar="ID=CLASS...", help="Labels to store, or one table with the columns id and label."),
    ] = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    withdraw: Annotated[list[str] | None, Option(metavar="ID", help="Take back your label.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="ID", help="Do not list it; may be repeated.")] = None,
    count: Count = None,
    where: Where = None,
    format: options.Format = "table",
    output: options.SheetOutput = None,
) -> None:
    """Store your labels, and list the galaxies most worth the next ones.

    `galindex classify` then types the rest. `galindex serve` does the same with one key for each galaxy.

    \b
    Examples:
      galindex label --output next.png
      galindex label PGC0000212=spiral "PGC0000218=edge-on spiral"
      galindex label filled-in.csv
    """
    with galindex.open(index) as opened:
        table = labels[0] if labels and len(labels) == 1 and os.path.isfile(labels[0]) else None
        options.check_output(opened, output, table)
        given = table or [_id_and_class(opened, text) for text in labels or ()]
        if other := next((id for id in withdraw or () if opened.galaxy(id).label_source != OWN_SOURCE), None):
            raise GalindexError(
                f"{other!r} has no label of your own; a table's is changed by `ingest(labels=)`"
            )
        if given or withdraw:
            before, changed = opened.info()["classes"], opened.label(given, withdraw=withdraw or ())
            classes = ", ".join(
                f"{count:,} {name}{' (a new class)' * (name not in before)}"
                for name, count in opened.info()["classes"].items()
            )
            log.info(printable(f"Changed {counted(changed, 'label', 'labels')}. Now: {classes or 'none'}."))
        listed = opened.to_label(LISTED if count is None else count, where=where, skip=skip or ())
        log.info(f"{opened.label_accuracy(where=where)}.")
        _show_galaxies(opened, listed, format, output)
        if listed and not given:
            log.info("Next, store their labels: `galindex label ID=CLASS ID=CLASS ...`.")


def _id_and_class(index: "galindex.Index", text: str) -> tuple[str, str]:
    """Either may hold an equals sign."""
    splits = [(text[:place], text[place + 1 :]) for place, sign in enumerate(text) if sign == "="]
    if not splits:
        raise GalindexError(f"{text!r} is not ID=CLASS; give such pairs, or one table")
    return next((split for split in splits if split[0] in index), splits[0])


def _show_rows(
    index: "galindex.Index", result: Any, format: str, output: Path | None, empty: str = ""
) -> None:
    if output:
        index.save([result], output)
    rows = result.to_rows()

    def show() -> None:
        if empty and rows:
            print_table([*rows[0]], ([*row.values()] for row in rows))
        else:
            print(empty or f"{str(result).capitalize()}.")

    report(format, lambda: rows, lambda: rows, show)


def _show_galaxies(
    index: "galindex.Index", listed: "Galaxies[Any]", format: str, output: Path | None
) -> None:
    from galindex.output.sheets import drawn_remark
    from galindex.results import ToLabel

    if output:
        index.save(listed, output)
    rows = (
        (
            one.id,
            getattr(one, "score", None),
            one.label,
            None if isinstance(listed, ToLabel) else one.trait_class,
            drawn_remark(one),
        )
        for one in listed
    )
    report(
        format,
        lambda: [one.to_dict() for one in listed],
        listed.to_rows,
        lambda: (
            print_table(("id", "score", "label", "trait_class", "remark"), rows)
            if listed
            else print("There is none to list.")
        ),
    )
