"""What a table's metadata say about the celestial frame of its columns, as `SkyCoord`'s keywords."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

Frames = dict[str, dict[str, Any]]  # by the column's name

_VOTABLE_SYSTEMS = {"eq_fk4": "fk4", "eq_fk5": "fk5", "ecl_fk5": "barycentricmeanecliptic"}


def in_meta(meta: Mapping[str, Any], names: Iterable[str]) -> Frames:
    """Those of astropy's `SkyCoord` columns, and for the rest what a FITS header gives."""
    system, equinox = str(meta.get("RADESYS", meta.get("RADECSYS", ""))).lower(), meta.get("EQUINOX")
    if not system and isinstance(equinox, int | float) and equinox:
        system = "fk4" if equinox < 1984 else "fk5"
    found = dict.fromkeys(names, _frame(system, equinox)) if system in ("fk4", "fk5") else {}
    for facts in meta.get("__serialized_columns__", {}).values():
        if str(facts.get("__class__")).endswith("SkyCoord"):
            frame = {key: facts[key] for key in ("frame", "equinox", "obstime") if key in facts}
            axes = (facts.get(axis) for axis in ("ra", "dec", "l", "b", "lon", "lat", "sgl", "sgb"))
            found |= {axis.get("value", axis)["name"]: frame | {"is_own": True} for axis in axes if axis}
    return found


def in_votable(document: Any) -> Frames:
    systems = {system.ID: system for system in document.iter_coosys()}
    found = {}
    for field in document.get_first_table().fields:
        if (system := systems.get(field.ref)) and system.system:
            name = system.system.lower()
            found[field.name] = _frame(_VOTABLE_SYSTEMS.get(name, name), system.equinox)
    return found


def in_name(name: str) -> dict[str, Any] | None:
    """As in RAB1950, RA1950 or ALPHA_J2000."""
    if year := re.search(r"(?i)b(19\d\d)|(1950|1900|1875|1855)", name):
        return _frame("fk4", year[1] or year[2])
    return {"frame": "icrs"} if re.search(r"(?i)2000|icrs", name) else None


def _frame(system: str, equinox: Any) -> dict[str, Any]:
    """FK5 at J2000 is within 0.03 arcseconds of ICRS, and is taken as that."""
    year = re.search(r"\d{4}(?:\.\d*)?", str(equinox))
    if system == "fk5" and (not year or float(year[0]) == 2000):
        return {"frame": "icrs"}
    return {"frame": system} | ({"equinox": ("B" if system == "fk4" else "J") + year[0]} if year else {})
