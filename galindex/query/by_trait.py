"""Ranking a collection by its traits, with no example."""

import re
from typing import Any

import numpy as np

from galindex.catalogues.own_columns import EVENTS, TRAIT_PREFIX
from galindex.errors import GalindexError
from galindex.inputs.options import refuse_given
from galindex.query.queries import galaxy_at
from galindex.query.search import Request, passing_rows
from galindex.results import Galaxies, Neighbour, Quality, TraitResult
from galindex.store.reader import Snapshot

OBEYED = ("trait", "k", "count", "where", "workers", "like", "unlike")  # an empty list of examples is none


def ranked_by_traits(snapshot: Snapshot, request: Request, *, has_query: bool) -> TraitResult:
    """By the product of the probabilities: the chance of having them all, if they were independent."""
    options = request.options
    names = trait_names(options["trait"])
    if has_query or request.like or request.unlike:
        raise GalindexError(
            "`trait=` ranks the collection with no query or example. To keep look-alikes that have a trait, "
            f"filter by `where=`, such as {TRAIT_PREFIX}{names[0]} > 0.5"
        )
    refuse_given(options, "needs a query, and a search by `trait=` has none; leave one out", besides=OBEYED)
    rows = passing_rows(snapshot, options.get("where"))
    scores = chance_of_all(snapshot, names)[rows]
    rows, scores = rows[np.isfinite(scores)], scores[np.isfinite(scores)]
    count = min(request.depth, len(rows))
    best = np.flatnonzero(scores >= np.partition(scores, -count)[-count]) if count else rows
    best = best[np.argsort(-scores[best], kind="stable")[:count]]
    listed = [
        Neighbour(**vars(galaxy_at(snapshot, rows[place])), distance=None, score=float(scores[place]))
        for place in best
    ]
    return TraitResult(" and ".join(names), None, None, {}, False, None, Quality(), Galaxies(listed))


def chance_of_all(snapshot: Snapshot, traits: list[str]) -> np.ndarray:
    """For each row number; NaN where the traits are withheld."""
    if not (pipeline := snapshot.manifest.pipeline).measures_all:
        raise GalindexError(
            "an index of release 0.1 has no traits until `build()` reads its images again"
            if pipeline.is_galaxy
            else "traits are for images of galaxies, and this index holds none"
        )
    return np.prod([snapshot.column(TRAIT_PREFIX + name) for name in traits], axis=0)


def trait_names(given: Any) -> list[str]:
    """`edge_on` may be written `Edge-on` or `trait_edge_on`, and several may be joined by commas."""
    names = []
    for text in (given if isinstance(given, str) else ",".join(map(str, given))).split(","):
        name = re.sub("[- ]", "_", text.strip().casefold()).removeprefix(TRAIT_PREFIX)
        if name not in EVENTS:
            raise GalindexError(
                f"{text!r} is no trait to rank by; choose from {', '.join(EVENTS)}. "
                "For a class or a T type, filter by `where=`"
            )
        names.append(name)
    return [*dict.fromkeys(names)]
