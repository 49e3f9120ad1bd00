"""From the model's outputs to the `trait_*` columns, or to the reason why an image has none."""

from typing import Any

import numpy as np

from galindex.catalogues.own_columns import EVENTS, TRAIT_PREFIX
from galindex.features.families.traits import MEANINGS
from galindex.features.traits import KINDS

NO_GALAXY = {"empty": "there is no object in it, or none at its position", "star": "it looks like a star"}
PRECISION = 1e4


def trait_columns(outputs: np.ndarray, flags: str) -> dict[str, Any]:
    """`outputs` are the features of the family `traits`."""
    found = dict(
        zip(MEANINGS, (np.rint(outputs.astype(float) * PRECISION) / PRECISION).tolist(), strict=True)
    )
    reason = _reason(found, flags.split(","))
    columns = {"class": _likeliest_class(found), "t_type": round(found["t_type"], 2)}
    columns |= {name: found[name] for name in EVENTS}
    return {TRAIT_PREFIX + name: None if reason else value for name, value in columns.items()} | {
        "withheld": reason
    }


def _reason(found: dict[str, float], flags: list[str]) -> str | None:
    kind = None if found["galaxy"] >= 0.5 else max([*KINDS][1:], key=found.__getitem__)
    flagged = [reason for flag, reason in NO_GALAXY.items() if flag in flags]
    return flagged[0] if flagged and kind != "photograph" else kind and f"it looks like {KINDS[kind]}"


def _likeliest_class(found: dict[str, float]) -> str:
    chances = {name: found[name] for name in ("elliptical", "lenticular", "irregular")}
    chances["edge-on spiral" if found["inclined"] > 0.5 else "spiral"] = 1 - sum(chances.values())
    return max(chances, key=chances.__getitem__)
