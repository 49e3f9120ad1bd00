"""When two labels are one class, and how that class is spelled."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:e[+-]\d\d?)?", re.ASCII)
_RING = r"\((?:r|s|rs)\)"
_STAGE = rf"(?:{_RING})?(?:0(?:[/-]?a)?|ab|bc|cd|dm|[abcdm])?[+-]?[?:]?"
# The lazy family makes "sb" the stage Sb, and "sbb" the barred SBb.
_DISC = rf"(?P<family>s(?:ab|a|b)??|i(?:ab|a|b)?)(?P<stage>{_STAGE})"
_DISC_TYPE = re.compile(_DISC, re.IGNORECASE)
_DISC_TYPE_AS_A_WORD = re.compile(
    rf"(?<![^\W\d_])(?<!')(?!r?s\))(?P<before>[dr]?){_DISC}"
    r"(?=(?:(?<=[abcdm])(?:i{1,3}|i?v))?(?:pec|p)?(?![^\W\d_]))"  # perhaps with a luminosity class
    rf"(?!0|(?<=s[ab]){_RING}|(?<=sab){_RING})",
    re.IGNORECASE,
)
_IN_ITS_OWN_CAPITALS = re.compile(rf"S(?:AB|A|B)?{_STAGE}|S(?:ab|a|b|Ab){_RING}[+-]?[?:]?")
_OTHER_TYPES = {
    name.casefold(): name
    for name in ("E", "E+", "E?", "E-S0", "E/S0", "cD", "cE", "dE", "dS0", "dSph", "dIrr", "Irr")
} | {f"e{flattening}": f"E{flattening}" for flattening in range(8)}
_LONG_WORD = re.compile(r"[^\W\d_]{6,}")


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """The form in which labels are compared.

    Labels are trimmed and put in lower case, and numbers take their shortest form (`1.0` gives `1`). Only
    capitals tell `SBc` from `Sbc` or `SB` from `Sb`, so a Hubble type anywhere in a label keeps them if they
    spell a type, and otherwise takes the usual ones (`sbb` gives `SBb`).
    """
    written = " ".join(unicodedata.normalize("NFKC", label).replace("−", "-").split())
    folded = _folded(written)
    if _NUMBER.fullmatch(folded):
        return f"{float(folded) + 0.0:.15g}"  # Adding zero turns -0 into 0.
    if folded in _OTHER_TYPES:
        return _OTHER_TYPES[folded]
    key, done = "", 0
    for disc in _DISC_TYPE_AS_A_WORD.finditer(written):
        own = disc["family"] + disc["stage"]
        usual = disc["family"].upper() + disc["stage"].lower()
        key += _folded(written[done : disc.end("before")]) + (
            own if _IN_ITS_OWN_CAPITALS.fullmatch(own) else usual
        )
        done = disc.end()
    return key + _folded(written[done:])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.casefold())


def chosen_spellings(labels: Iterable[str]) -> dict[str, str]:
    """One spelling for each key: the user's own, or where the user's differ, the key itself."""
    chosen: dict[str, str] = {}
    for label in labels:
        key, written = label_key(label), " ".join(unicodedata.normalize("NFC", label).split())
        # Capitals belong to an abbreviation such as FRII, but not to SPIRAL.
        is_shouted = written.isupper() and _LONG_WORD.search(written)
        is_hubble_type = key.casefold() in _OTHER_TYPES or _DISC_TYPE.fullmatch(key)
        if is_shouted or is_hubble_type or _NUMBER.fullmatch(key):
            written = key
        chosen[key] = written if chosen.get(key, written) == written else key
    return chosen


def spelled_like(label: str, classes: Collection[str]) -> str:
    """The label as an index with these classes spells it."""
    if label in classes:
        return label
    key = label_key(label)
    return next((known for known in classes if label_key(known) == key), chosen_spellings([label])[key])
