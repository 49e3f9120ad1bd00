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

    def filled(self, **words: str) -> "Meaning":
        """One feature's meaning, from a template whose text has fields such as `{part}`."""
        sentence, less, more = (text.format(**words) for text in (self.sentence, self.less, self.more))
        return self._replace(sentence=sentence, less=less, more=more)

    def __str__(self) -> str:
        return f"{self.sentence} Unit: {self.unit}. Range: {self.low:g} to {self.high:g}."
