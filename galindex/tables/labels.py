"""The one spelling of each label."""

import re
import unicodedata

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


def label_key(label: str) -> str:
    """The spelling under which a label is compared, stored and shown.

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
