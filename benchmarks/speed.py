"""`harness grade` beside its peers, on the work that people bring. `make bench` runs this."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from statistics import mean, median

from language_workloads import LANGUAGE_WORKLOADS
from release_workloads import RELEASE_WORKLOADS
from runners import Round
from tabulate import tabulate
from workloads import PYTHON_WORKLOADS, Race

from harness.support.workers import available_cores

WORKLOADS = PYTHON_WORKLOADS | LANGUAGE_WORKLOADS | RELEASE_WORKLOADS
HEADERS = ("Work", "Against", "Ours a second", "Our rate over theirs", "Must", "Other verdicts")


def timed(grade: Callable[[], Round], by_cpu: bool) -> Round:
    before = os.times()
    done = grade()
    if not by_cpu:
        return done
    # User and system time, of this process and of those that it has waited for.
    return done._replace(seconds=sum(os.times()[:4]) - sum(before[:4]))


def run(races: list[Race], rounds: int, by_cpu: bool) -> Iterator[tuple[list[str], list[str]]]:
    """For each race of one command, a row of the table and what does not hold.

    A machine's speed drifts, so the harness runs just before and just after its peers' round.
    """
    ours, by_round = [timed(races[0].ours, by_cpu)], []
    for _ in range(rounds):
        by_round.append([timed(race.theirs, by_cpu) for race in races])
        ours.append(timed(races[0].ours, by_cpu))
    for race, theirs in zip(races, zip(*by_round, strict=True), strict=True):
        yield compared(race, ours, theirs)


def compared(race: Race, ours: list[Round], theirs: Sequence[Round]) -> tuple[list[str], list[str]]:
    ratios, differing = [], set[int]()
    for (before, after), peer in zip(pairwise(ours), theirs, strict=True):
        ratios.append(mean((before.rate, after.rate)) / peer.rate)
        # A slow peer gets only the first submissions.
        pairs = enumerate(zip(after.verdicts, peer.verdicts, strict=False), 1)
        differing |= {line for line, (our, their) in pairs if our != their}
    shortfalls = [f"other verdicts on lines {sorted(differing)[:20]}"] if differing else []
    if median(ratios) < race.must:
        shortfalls.append(f"the ratio is below {race.must:.2g}")
    verdicts = ours[0].verdicts
    row = [
        f"{race.work} ({len(verdicts):,}, of which {sum(verdicts):,} pass)"
        if verdicts
        else race.work,
        race.against,
        f"{median(each.rate for each in ours):.0f}",
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{race.must:.2g}" if race.must else "",
        str(len(differing)) if verdicts and theirs[0].verdicts else "",
    ]
    return row, [f"{race.work}, against {race.against}: {each}" for each in shortfalls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--data", type=Path, help="a folder with the benchmarks' files")
    parser.add_argument("--exercism", type=Path, help="a checkout of exercism/python")
    parser.add_argument("--every", type=int, default=8, help="take one task in this many")
    parser.add_argument("--samples", type=int, default=30, help="for each task that is taken")
    parser.add_argument("--share", type=float, default=1, help="of the `release-` rows' sizes")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=available_cores())
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}; choose from {', '.join(WORKLOADS)}")
    rows, shortfalls = [], []
    for name in options.names or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                races = WORKLOADS[name](Path(folder), options)
            except FileNotFoundError as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
                if options.names:
                    shortfalls.append(f"{name} was not run")
                continue
            for _, group in groupby(races, key=lambda race: race.ours):
                for row, missed in run(list(group), options.rounds, options.cpu):
                    print(*row, sep=" | ", file=sys.stderr)
                    rows.append(row)
                    shortfalls += missed
    print(tabulate(rows, HEADERS, "github", disable_numparse=True))
    sys.exit("\n".join(shortfalls) or None)


if __name__ == "__main__":
    main()
