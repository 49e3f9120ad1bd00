"""Why the vote says nothing about a query, if it does not."""

import numpy as np

from galindex.catalogues.abbreviation import abbreviated
from galindex.neighbours.exact import Ranking
from galindex.query.queries import Query
from galindex.store.layout import Record
from galindex.store.reader import Snapshot

ALIKE_SHARE = 0.25  # of the voters
GALAXY_FEATURE, SURELY_GALAXY = "traits.galaxy", 0.99
OTHER_KIND = "it looks like an optical galaxy, and the labelled images do not"
# Smoother than nearly all of a class that is mostly featured, a galaxy is of another sample.
SMOOTH_QUANTILE, SMOOTH_GAP, FEWEST_IN_CLASS = 0.98, 0.5, 30
ROUND = 0.75  # the axis ratio below which a tilt may hide the features


def doubt(
    snapshot: Snapshot, query: Query, winner: str | None, closest: Ranking, voters: Ranking
) -> str | None:
    fitted, manifest, kind = snapshot.fitted, snapshot.manifest, query.record.kind
    reason = no_galaxy(query.record)
    if winner is None:
        return reason
    # The index may have classes for what is no optical galaxy, as a radio survey has.
    if reason or (not fitted.model.uses_traits and are_surely_galaxies(snapshot, query.features[None])[0]):
        alike = sum(bool(no_galaxy(snapshot.record(row))) == bool(reason) for row in voters.rows)
        if alike < ALIKE_SHARE * len(voters.rows):
            return reason or OTHER_KIND
    if kind and "," not in kind and fitted.uses_colour and not fitted.model.uses_traits:
        return "it has one band, and the index's types rest on colour"
    if closest.distances[0] == 0 and snapshot.record(closest.rows[0]).label is not None:
        return None
    if fitted.geometry.is_remote(voters.distances[0], manifest.labelled):
        return "no labelled galaxy in the index is like it"
    smooth = (query.record.traits or {}).get("trait_smooth") or 0
    is_plain = smooth > SMOOTH_GAP and (query.record.measured or {}).get("axis_ratio", 0) > ROUND
    if is_plain and smooth > snapshot.cached(("smoothest", winner), lambda: _smoothest(snapshot, winner)):
        return (
            f"it is round, and smoother than nearly every galaxy labelled {winner}; "
            "it may be too small or distant to type"
        )
    return None


def no_galaxy(record: Record) -> str | None:
    """Why it has no traits, if it has none."""
    return (record.traits or {}).get("withheld")


def are_surely_galaxies(snapshot: Snapshot, features: np.ndarray) -> np.ndarray:
    names = snapshot.manifest.features
    return (
        features[:, names.index(GALAXY_FEATURE)] > SURELY_GALAXY
        if GALAXY_FEATURE in names
        else np.zeros(len(features), bool)
    )


def _smoothest(snapshot: Snapshot, label: str) -> float:
    values = snapshot.column("trait_smooth")[snapshot.column("label") == abbreviated(label.encode())]
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_IN_CLASS:
        return np.inf
    return float(max(np.quantile(values, SMOOTH_QUANTILE), np.median(values) + SMOOTH_GAP))
