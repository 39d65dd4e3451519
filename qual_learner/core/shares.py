"""How well a share of successes is known."""

import math

_Z_95 = 1.96


def wilson_interval(share: float, trials: int) -> tuple[float, float]:
    """The 95% interval, from independent trials. Rounding never puts the share outside it."""
    prior = _Z_95**2 / trials
    centre = (share + prior / 2) / (1 + prior)
    half = math.sqrt(prior * (share * (1 - share) + prior / 4)) / (1 + prior)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)
