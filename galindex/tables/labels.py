"""When two labels are one class, and how that class is spelled."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:e[+-]\d\d?)?", re.ASCII)
_DISC_TYPE = re.compile(
    # The lazy family makes "sb" the stage Sb, and "sbb" the barred SBb.
    r"(?P<family>s(?:ab|a|b)??|i(?:ab|a|b)?)"
    r"(?P<stage>(?:\((?:r|s|rs)\))?(?:0(?:[/-]?a)?|ab|bc|cd|dm|[abcdm])?[+-]?[?:]?)"
)
_OTHER_TYPES = {
    name.casefold(): name
    for name in ("E", "E+", "E?", "E-S0", "E/S0", "cD", "cE", "dE", "dS0", "dSph", "dIrr", "Irr")
} | {f"e{flattening}": f"E{flattening}" for flattening in range(8)}
# Only case tells these from Sbc and Sab, which are other types.
_CASE_SENSITIVE_TYPE = re.compile(r"(?:SBc|SAb)[+-]?[?:]?")
_LONG_WORD = re.compile(r"[^\W\d_]{6,}")


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """The form in which labels are compared.

    Labels are trimmed and put in lower case, except that Hubble types take their usual capitals (`sbb`
    gives `SBb`) and numbers their shortest form (`1.0` gives `1`). `SBc` and `SAb`, written exactly so,
    stay apart from `Sbc` and `Sab`.
    """
    written = " ".join(unicodedata.normalize("NFKC", label).replace("−", "-").split())
    if _CASE_SENSITIVE_TYPE.fullmatch(written):
        return written
    folded = unicodedata.normalize("NFKC", written.casefold())
    if _NUMBER.fullmatch(folded):
        return f"{float(folded) + 0.0:.15g}"  # Adding zero turns -0 into 0.
    if disc := _DISC_TYPE.fullmatch(folded):
        return disc["family"].upper() + disc["stage"]
    return _OTHER_TYPES.get(folded, folded)


def chosen_spellings(labels: Iterable[str]) -> dict[str, str]:
    """One spelling for each key: the user's own, or where the user's differ, the key itself."""
    chosen: dict[str, str] = {}
    for label in labels:
        key, written = label_key(label), " ".join(unicodedata.normalize("NFC", label).split())
        # Capitals belong to an abbreviation such as FRII, but not to SPIRAL.
        is_shouted = written.isupper() and _LONG_WORD.search(written)
        is_hubble_type = key != key.lower() and written not in ("SA", "SAB", "SB")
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
