"""A stored model, ready to apply, with its geometry and the kinds of image that it knows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from galindex.model.geometry import Geometry
from galindex.model.model import Model
from galindex.model.scaling import MISSING_SHARE
from galindex.neighbours.sketches import Boxes

SCALES = {"flux": "linear flux", "display": "display values"}


@dataclass(frozen=True)
class Fitted:
    """`kinds` counts the images it was fitted on by kind, such as "flux g,r,z" or "display grey"."""

    model: Model
    geometry: Geometry
    boxes: Boxes
    kinds: Mapping[str, int]

    def searched_form(self, features: np.ndarray, first_row: int) -> dict[str, np.ndarray]:
        """What to append to each vector file for newly ingested rows."""
        vectors, rows = self.model.transform(features), first_row + np.arange(len(features))
        return {"vectors": vectors, "sketches": self.geometry.sketch(vectors), "rows": rows}

    @property
    def uses_colour(self) -> bool:
        one_band = sum(count for kind, count in self.kinds.items() if "," not in kind)
        return one_band <= MISSING_SHARE * sum(self.kinds.values())

    def refusal(self, kind: str) -> str | None:
        """Why an image of this kind cannot be compared with the indexed ones, or None if it can."""
        if self.model.uses_traits:
            return None
        scale, _, bands = kind.partition(" ")
        known = [known.partition(" ") for known in sorted(self.kinds)]
        if all(scale != known_scale for known_scale, _, _ in known):
            return (
                f"it holds {SCALES[scale]} and the index holds {SCALES[known[0][0]]}, whose stretch differs; "
                "use the same kind of file as the index, or build an index of this kind"
            )
        if self.uses_colour and kind not in self.kinds:
            found = f"the bands {bands}" if "," in bands else "one band"
            expected = " or ".join(known_bands for _, _, known_bands in known)
            return f"it has {found} and the index compares colours in {expected}; use an image in those bands"
        return None

    def to_arrays(self) -> dict[str, np.ndarray]:
        kinds = {"kinds": np.array([*self.kinds], dtype=str), "kind_counts": np.array([*self.kinds.values()])}
        boxes = {f"box_{name}": values for name, values in self.boxes._asdict().items()}
        return self.model.to_arrays() | self.geometry.to_arrays() | boxes | kinds

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Fitted":
        kinds = dict(zip(arrays["kinds"].tolist(), arrays["kind_counts"].tolist(), strict=True))
        boxes = Boxes(*(arrays[f"box_{name}"] for name in Boxes._fields))
        return cls(Model.from_arrays(arrays), Geometry.from_arrays(arrays), boxes, kinds)
