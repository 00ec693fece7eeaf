"""Rewards one answer to each of many distinct problems, and prints this process's memory.

python benchmarks/reward_memory.py [PROBLEMS]
"""

import resource
import sys
import time

from harness import Reward

BATCH = 50
REPORTS = 8


def problem(number: int) -> dict[str, object]:
    inputs = [[number + offset] for offset in range(5)]
    return {"fn_name": f"f{number}", "inputs": inputs, "outputs": [n + number for [n] in inputs]}


def main(count: int) -> None:
    reward, started = Reward(), time.monotonic()
    for done in range(BATCH, count + 1, BATCH):
        numbers = range(done - BATCH, done)
        replies = [f"Here:\n```python\ndef f{n}(x):\n    return x + {n}\n```" for n in numbers]
        assert reward(replies, problem=list(map(problem, numbers))) == [1.0] * BATCH
        if done % (count // REPORTS) < BATCH:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{done:>9,} problems  {peak:6.1f} MB at most  {time.monotonic() - started:.0f} s"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 8000)
