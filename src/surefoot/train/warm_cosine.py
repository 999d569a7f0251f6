"""The learning-rate schedule of SimCLR and the prompt tuners."""

import math


def warm_cosine(step: int, steps: int, *, warm_up: float) -> float:
    """The share of the peak rate: a linear rise over `warm_up` of the steps, under a cosine."""
    return min((step + 1) / (warm_up * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2
