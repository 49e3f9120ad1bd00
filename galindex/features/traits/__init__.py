"""The trained model that ships with galindex, and the `trait_*` columns that it gives."""

MODEL_NAME = "traits-1"  # its values never change; a better model gets a new name
TRAITS_ORIGIN = f"model-labelled by {MODEL_NAME}"

FAMILIES = (  # the descriptors that it is given
    *("morphology", "light-profile", "colour-profile", "isophotes", "bars", "rings", "arms", "clumps"),
    *("ridges", "dust", "companions"),
)
STAGES = range(-5, 11)  # the first answers: "is T at least this?"
KINDS = {
    "galaxy": "an optical galaxy",
    "star": "a star",
    "radio": "a radio map",
    "photograph": "a photograph",
    "noise": "noise",
}
# Directions in which galaxies differ most, and copies of one galaxy least.
LIKENESS = [f"likeness_{number}" for number in range(1, 65)]
