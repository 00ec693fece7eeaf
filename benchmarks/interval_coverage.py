"""Simulates benchmarks, and counts how often the 95% intervals hold the true value.

    python benchmarks/interval_coverage.py

A task's chance of a pass is drawn from a beta distribution. The second model's chance on the same
task is 0.9 times that.
"""

import math
import random
from itertools import product

from harness.grading.results.estimates import difference_interval, pass_at_k, rate_interval

TRIALS = 1000
WEAKER = 0.9
# Tasks that are mostly solved always or never; a hard benchmark; and an easy one.
SHAPES = [(0.3, 0.3), (0.2, 4.0), (4.0, 0.2)]
SAMPLES_AND_KS = [(1, 1), (10, 1), (10, 5)]


def truth(a: float, b: float, k: int, scale: float) -> float:
    """The mean of 1 - (1 - scale * chance)^k, from the distribution's moments."""
    moments = [math.prod((a + i) / (a + b + i) for i in range(power)) for power in range(k + 1)]
    return 1 - sum(math.comb(k, n) * (-scale) ** n * moment for n, moment in enumerate(moments))


def coverage(tasks: int, a: float, b: float, samples: int, k: int) -> tuple[float, float]:
    rng = random.Random(0)
    rates = [pass_at_k(samples, passed, k) for passed in range(samples + 1)]

    def rate(chance: float) -> float:
        return rates[sum(rng.random() < chance for _ in range(samples))]

    first, second = truth(a, b, k, 1), truth(a, b, k, WEAKER)
    rates_held = differences_held = 0
    for _ in range(TRIALS):
        chances = [rng.betavariate(a, b) for _ in range(tasks)]
        pairs = [(rate(chance), rate(WEAKER * chance)) for chance in chances]
        low, high = rate_interval([x for x, _ in pairs])
        rates_held += low <= first <= high
        low, high = difference_interval([y - x for x, y in pairs])
        differences_held += low <= second - first <= high
    return rates_held / TRIALS, differences_held / TRIALS


if __name__ == "__main__":
    print("tasks  beta        n  k  pass@k  difference")
    for tasks, shape, (samples, k) in product((20, 164), SHAPES, SAMPLES_AND_KS):
        held = coverage(tasks, *shape, samples, k)
        print(f"{tasks:5}  {shape} {samples:2} {k:2}  {held[0]:6.1%}  {held[1]:10.1%}")
