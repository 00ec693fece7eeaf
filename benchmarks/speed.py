"""`harness grade` beside its peers, on the work that people bring. `make bench` runs this."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from tabulate import tabulate
from workloads import WORKLOADS, Race

from harness.support.workers import available_cores

HEADERS = ("Work", "Against", "Ours a second", "Our rate over theirs", "Must", "Other verdicts")


def run(race: Race, rounds: int) -> tuple[list[str], list[str]]:
    """A row of the table, and what does not hold.

    A machine's speed drifts, so the harness runs just before and just after each round of the peer.
    """
    ours, ratios, differing = [race.ours()], [], set[int]()
    for _ in range(rounds):
        theirs = race.theirs()
        ours.append(race.ours())
        ratios.append(mean(each.rate for each in ours[-2:]) / theirs.rate)
        # A slow peer gets only the first submissions.
        pairs = enumerate(zip(ours[-1].verdicts, theirs.verdicts, strict=False), 1)
        differing |= {line for line, (our, their) in pairs if our != their}
    shortfalls = [f"other verdicts on lines {sorted(differing)[:20]}"] if differing else []
    shortfalls += [f"the ratio is below {race.must:.2g}"] * (median(ratios) < race.must)
    row = [
        f"{race.work} ({len(ours[0].verdicts):,}, of which {sum(ours[0].verdicts):,} pass)",
        race.against,
        f"{median(each.rate for each in ours):.0f}",
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{race.must:.2g}" if race.must else "",
        str(len(differing)),
    ]
    return row, [f"{race.work}, against {race.against}: {each}" for each in shortfalls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--data", type=Path, help="a folder with the benchmarks' files")
    parser.add_argument("--exercism", type=Path, help="a checkout of exercism/python")
    parser.add_argument("--every", type=int, default=8, help="take one task in this many")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=available_cores())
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
                shortfalls += [f"{name} was not run"] * bool(options.names)
                continue
            for race in races:
                row, missed = run(race, options.rounds)
                print(*row, sep=" | ", file=sys.stderr)
                rows.append(row)
                shortfalls += missed
    print(tabulate(rows, HEADERS, "github", disable_numparse=True))
    sys.exit("\n".join(shortfalls) or None)


if __name__ == "__main__":
    main()
