"""The fitted model, as plain arrays. Applying it needs only NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from galindex.model.classifier import VOTE, Classifier
from galindex.model.membership import Membership
from galindex.model.scaling import Scaling
from galindex.model.svm import Svm


@dataclass(frozen=True)
class Model:
    """Turns stored features into searched vectors.

    Attributes:
        selected: For each stored feature, True if it is kept.
        scaling: For the kept features.
        matrix: The linear map of the scaled features, followed by their class `membership`, if any.
        history: The selector's best fitness after each iteration.
        notes: What the user should know about the fit.
    """

    selected: np.ndarray
    scaling: Scaling
    matrix: np.ndarray | None = None
    unit_length: bool = False
    classifier: Classifier = VOTE
    history: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    membership: Membership | None = None

    @property
    def uses_traits(self) -> bool:
        """Whether the trained model's outputs outweigh the descriptors, which vary with the kind of image."""
        return self.scaling.weights is not None

    def scaled(self, features: np.ndarray) -> np.ndarray:
        """The kept features in units of their spread, times their weights."""
        return self.scaling(features[:, self.selected])

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Work in float64 and round once, so that a row's vector does not depend on its batch."""
        vectors = self.scaled(features)
        if self.membership is not None:
            vectors = np.hstack([vectors, self.membership(vectors)])
        if self.matrix is not None:
            vectors = vectors @ self.matrix
        if self.unit_length:
            vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        return np.ascontiguousarray(vectors, dtype=np.float32)

    def types(self, features: np.ndarray, voters: np.ndarray, names: np.ndarray) -> np.ndarray:
        """The classifier's answer for rows of stored features."""
        return self.classifier.types(self.scaled(features), voters, names)

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {
            "selected": self.selected,
            "centre": self.scaling.centre,
            "spread": self.scaling.spread,
            "limit": self.scaling.limit,
            "weights": self.scaling.weights,
            "matrix": self.matrix,
            "unit_length": self.unit_length,
            "history": self.history,
            "notes": np.array(self.notes, dtype=str),
            **self.classifier.to_arrays(),
            **(self.membership.to_arrays() if self.membership else {}),
        }
        return {name: np.asarray(value) for name, value in values.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Model":
        return cls(
            selected=arrays["selected"],
            scaling=Scaling(
                arrays["centre"], arrays["spread"], float(arrays["limit"]), arrays.get("weights")
            ),
            matrix=arrays.get("matrix"),
            unit_length=bool(arrays["unit_length"]),
            classifier=Svm.from_arrays(arrays) if "svm_names" in arrays else VOTE,
            history=tuple(arrays["history"].tolist()),
            notes=tuple(arrays["notes"].tolist()),
            membership=Membership.from_arrays(arrays),
        )
