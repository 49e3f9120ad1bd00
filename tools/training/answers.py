"""What the networks are taught: yes-or-no questions, answered from 0 to 1, or NaN where no one was asked."""

import math
import re

from galindex.features.traits import KINDS, STAGES
from tools.training.galaxies import Image

ATTRIBUTES = (
    *("Bulge_to_Total", "Arm_Strength", "Arm_Curvature", "Bar_Length", "Inner_Ring", "Outer_Ring", "Ring"),
    *("Perturbation", "Visible_Dust", "Dust_Dispersion", "Flocculence", "Hot_Spots", "Inclination"),
    *("Contamination", "Multiplicity"),
)
GRADES = (0.25, 0.5, 0.75, 1.0)
VOTES = [
    f"Class{question}.{answer}"
    for question, count in enumerate((3, 2, 2, 2, 4, 2, 3, 7, 3, 3, 6), 1)
    for answer in range(1, count + 1)
]
# The vote that makes each event, and the share that it must pass.
VOTED = {
    "smooth": ("Class1.1", 0.5),
    "edge_on": ("Class2.1", 0.5),
    "voted_bar": ("Class3.1", 0.3),
    "spiral": ("Class4.1", 0.5),
    "voted_ring": ("Class8.1", 0.3),
    "merger": ("Class8.6", 0.3),
}
ZOO_CLASSES = ("round", "in-between", "cigar", "edge-on", "spiral")
VOTE_DOUBT, GRADE_DOUBT, STAGE_DOUBT = 0.05, 0.07, 0.35  # the width of a soft step in each scale
HUBBLE_STAGES = {"E": -5, "E-S0": -3, "S0": -2, "S0-a": 0, "I": 10}
HUBBLE_STAGES |= {
    f"S{name}": stage for stage, name in enumerate(["a", "ab", "b", "bc", "c", "cd", "d", "dm", "m"], 1)
}

# Each question's weight in the loss.
WEIGHTS = {
    **{f"T>={stage}": 0.5 for stage in STAGES},
    **{f"{name}>={grade}": 0.12 for name in ATTRIBUTES for grade in GRADES},
    **{f"{name}>={grade}": 0.5 for name in ("Bar_Length", "Ring", "Visible_Dust") for grade in GRADES[:3]},
    **{f"leda>={stage}": 0.15 for stage in STAGES[1::2]},
    "leda_bar": 0.3,
    **dict.fromkeys(VOTES, 0.5),
    **dict.fromkeys(("Class1.1", "Class2.1", "Class3.1", "Class4.1", "Class8.1", "Class8.6"), 2.0),
    **dict.fromkeys(VOTED, 1.0),
    **{f"zoo_{name}": 0.7 for name in ZOO_CLASSES},
    "pair": 0.3,
    **dict.fromkeys(KINDS, 0.5),
}
QUESTIONS = [*WEIGHTS]


def answers(image: Image) -> dict[str, float]:
    return {
        **dict.fromkeys(KINDS, 0),
        "galaxy": 1,
        **_of_volunteers(image.zoo),
        **_of_leda(image.ngc),
        **_of_experts(image.efigi),
    }


def grade_of(row: dict[str, str], name: str) -> float:
    """An EFIGI attribute, or NaN if it is undetermined. `Ring` is the stronger of the inner and the outer."""
    grade = max(float(row[part]) for part in (("Inner_Ring", "Outer_Ring") if name == "Ring" else (name,)))
    return grade if grade >= 0 else math.nan


def _of_experts(row: dict[str, str]) -> dict[str, float]:
    if not row:
        return {}
    found = {
        f"{name}>={grade}": _step(grade_of(row, name) - grade + 0.125, GRADE_DOUBT / 2)
        for name in ATTRIBUTES
        for grade in GRADES
    }
    if (stage := float(row["T"])) <= STAGES[-1]:  # 11 is for dwarf spheroidals, and is no stage
        found |= {f"T>={least}": _step(stage - least + 0.5, STAGE_DOUBT / 2) for least in STAGES}
    return found


def _of_leda(row: dict[str, str]) -> dict[str, float]:
    """HyperLEDA's types are rougher than EFIGI's, so they answer questions of their own."""
    stage = HUBBLE_STAGES.get(re.sub("AB|B", "", row.get("hubble", "")))
    if stage is None:
        return {}
    found = {f"leda>={least}": float(stage >= least) for least in STAGES[1::2]}
    return found | ({"leda_bar": ("B" in row["hubble"]) - 0.4 * ("AB" in row["hubble"])} if stage > 0 else {})


def _of_volunteers(row: dict[str, str]) -> dict[str, float]:
    if not row:
        return {}
    found = {vote: float(row[vote]) for vote in VOTES if row[vote]}
    for name, (vote, share) in VOTED.items():
        found[name] = _step(found.get(vote, math.nan) - share, VOTE_DOUBT / 2)
    if row["label"]:
        found |= {f"zoo_{name}": float(row["label"] == name) for name in ZOO_CLASSES}
    if found.get("Class8.6") == 0:
        found["pair"] = 0
    return found


def _step(excess: float, width: float) -> float:
    return 0.5 + math.tanh(excess / width / 2) / 2
