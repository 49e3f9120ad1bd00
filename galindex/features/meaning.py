"""What a number means. It is written once, beside the code, for exports, explanations and the manual."""

from typing import NamedTuple


class Meaning(NamedTuple):
    """
    Attributes:
        sentence: One plain sentence.
        unit: In words, such as "ratio" or "log of a share".
        low, high: The range that holds nearly all galaxies.
        less, more: What a galaxy with a low or a high value has, to follow "both have".
    """

    sentence: str
    unit: str
    low: float
    high: float
    less: str
    more: str

    def __str__(self) -> str:
        return f"{self.sentence} Unit: {self.unit}. Range: {self.low:g} to {self.high:g}."
