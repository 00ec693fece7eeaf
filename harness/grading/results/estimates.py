"""pass@k, and 95% confidence intervals for its mean over tasks."""

import math
from collections.abc import Sequence

# 95% of a normal distribution lies within this many standard deviations of its mean.
_Z = 1.959963984540054


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of the samples, drawn without replacement, hold one that passed.

    This is the unbiased estimator of Chen et al. (2021), in exact arithmetic.
    """
    draws = math.comb(samples, k)
    return (draws - math.comb(samples - passed, k)) / draws


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def rate_interval(rates: Sequence[float]) -> list[float]:
    """For the mean of the tasks' rates. If each is 0 or 1, it is Agresti and Coull's interval."""
    return _interval(rates, 0.0, 1.0, _Z**2 / 2)


def difference_interval(differences: Sequence[float]) -> list[float]:
    """For the mean of paired differences. If each is -1, 0 or 1, it is Bonett and Price's."""
    return _interval(differences, -1.0, 1.0, 1.0)


def _interval(values: Sequence[float], least: float, most: float, weight: float) -> list[float]:
    """The normal interval, after adding `weight` imagined tasks at each end of the range.

    Without them it would be too narrow for few tasks, and have no width if all tasks agreed.
    """
    weighted = [(least, weight), (most, weight), *((value, 1.0) for value in values)]
    count = len(values) + 2 * weight
    centre = math.fsum(value * times for value, times in weighted) / count
    variance = math.fsum((value - centre) ** 2 * times for value, times in weighted) / count
    margin = _Z * math.sqrt(variance / count)
    return [max(centre - margin, least), min(centre + margin, most)]
