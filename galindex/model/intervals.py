"""How well a share is known from so many trials."""

import math


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """At 95%. A bootstrap of ten right answers out of ten would claim certainty, and this does not."""
    pull = 1.96**2 / count
    middle, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (middle - reach) / (1 + pull)), min(1.0, (middle + reach) / (1 + pull))
