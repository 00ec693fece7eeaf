"""The part of a stage's script that starts workers, judges their answers and prints the table."""

import argparse
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from harness.bundle.worker import serve
from harness.values.codec import decode
from harness.values.compare import Compare, Tolerance, equal, raised_as

_Data = dict[str, Any]
_WORKER = "--worker"
_WORKER_SETTINGS = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_DEATHS = ("timeout", "memory", "crashed")
# This script cannot tell waiting for a core from sleeping, so it allows some more time.
_GRACE_SECONDS = 2
# Only `inputs` needs Hypothesis, and only `accepts` is called here.
_WITHOUT_HYPOTHESIS = """
import sys as _sys, unittest.mock as _mock
for _name in ("", ".strategies", ".errors", ".extra", ".extra.numpy"):
    _sys.modules["hypothesis" + _name] = _mock.MagicMock()
"""


@contextmanager
def _worker(job: _Data) -> Iterator[Iterator[_Data]]:
    """A new process in an empty folder, and its replies. The last says how it ended."""
    lines: queue.Queue[bytes] = queue.Queue()

    def listen() -> None:
        for line in process.stdout or ():
            lines.put(line)
        lines.put(b"")

    def replies() -> Iterator[_Data]:
        patience = job["limits"]["wall_seconds"] + _GRACE_SECONDS
        try:
            while line := lines.get(timeout=patience):
                yield json.loads(line)
            late = -process.wait(patience) == getattr(signal, "SIGPROF", None)
        except (queue.Empty, subprocess.TimeoutExpired):
            late = True
        except ValueError:
            late = False
        if late:
            yield {"outcome": "timeout", "error": "took longer than the limit"}
        yield {"outcome": "crashed", "error": "the process ended before it answered"}

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as request:
        request.write(json.dumps(job).encode())
        request.seek(0)
        with subprocess.Popen(
            [sys.executable, "-B", "-P", os.path.abspath(__file__), _WORKER],
            stdin=request,
            stdout=subprocess.PIPE,
            cwd=scratch,
            env=os.environ | _WORKER_SETTINGS,
        ) as process:
            listener = threading.Thread(target=listen, daemon=True)
            listener.start()
            try:
                yield replies()
            finally:
                process.kill()
                listener.join(_GRACE_SECONDS)


def _attempt(sources: list[Any], calls: list[_Data], limits: _Data) -> Iterator[_Data]:
    """Answers from one process, until it dies. Each variant gets a fresh module."""
    groups = [list(group) for _, group in groupby(calls, lambda call: call.get("variant"))]
    with _worker({"sources": sources, "groups": groups, "limits": limits}) as replies:
        for group in groups:
            load_failure = next(replies)
            for _ in group:
                answer = load_failure or next(replies)
                yield answer
                if answer.get("outcome") in _DEATHS:
                    return


def _ask(sources: list[Any], batches: list[list[_Data]], limits: _Data) -> Iterator[_Data]:
    """An answer for each call, in order. Each batch starts in a new process."""
    deaths = 0
    for calls in batches:
        while calls and deaths < limits["max_deaths"]:
            answers = list(_attempt(sources, calls, limits))
            deaths += answers[-1].get("outcome") in _DEATHS
            calls = calls[len(answers) :]
            yield from answers
        for _ in calls:
            yield {"outcome": "skipped", "error": "not run, as earlier checks ended the process"}


def _accepted(trials: list[tuple[_Data, _Data]], hooks: _Data | None) -> dict[str, bool]:
    """By a check's name, what the case's `accepts` says of its answer. Empty if there is none."""
    if not hooks:
        return {}
    offers = {
        check["check"]: {
            "function": "_harness_accepts",
            "args": [answer["actual"], check["expected"], check["function"], *check["args"]],
            "kwargs": check.get("kwargs", {}),
        }
        for check, answer in trials
        if "actual" in answer and "expected" in check
    }
    calls = [{"function": "_harness_functions", "args": []}, *offers.values()]
    sources = [["<setup>", _WITHOUT_HYPOTHESIS], *hooks["sources"]]
    defined, *replies = _ask(sources, [calls], hooks["limits"])
    if "actual" not in defined:
        print(f"contract.py does not load: {defined['error']}", file=sys.stderr)
        raise SystemExit(2)
    if "accepts" not in defined["actual"]:
        return {}
    return {name: reply.get("actual") is True for name, reply in zip(offers, replies, strict=True)}


def _passes(check: _Data, answer: _Data) -> bool:
    if "raises" in check or "actual" not in answer:
        return raised_as(answer.get("classes", ()), check.get("raises"))
    rules = dict(check.get("compare", {}))
    if "tolerance" in rules:
        rules["tolerance"] = Tolerance(**rules["tolerance"])
    return equal(decode(answer["actual"]), decode(check["expected"]), Compare(**rules))


def _observation(check: _Data, answer: _Data, accepted: bool | None) -> _Data:
    passed = _passes(check, answer) if accepted is None else accepted
    return {
        "check": check["check"],
        "actual": answer.get("actual"),
        "expected": check.get("expected"),
        "passed": passed,
        "outcome": "passed" if passed else answer.get("outcome", "failed"),
        **({"raises": check["raises"]} if "raises" in check else {}),
        **({"error": answer["error"]} if "error" in answer else {}),
    }


def main(variant: int, source: list[str], checks_json: str, settings_json: str) -> int:
    if sys.argv[1:] == [_WORKER]:
        serve()
    checks, settings = json.loads(checks_json), json.loads(settings_json)
    parser = argparse.ArgumentParser(description="Print the observations of one variant as JSON.")
    numbers = sorted({check["variant"] for check in checks})
    parser.add_argument("variant", nargs="?", type=int, default=variant, choices=numbers)
    variant = parser.parse_args().variant

    # Other variants run too, as in the harness: a check that ends the process counts in them all.
    shown, hidden = ([c for c in checks if c.get("hidden", False) is h] for h in (False, True))
    hidden = [check for check in hidden if check["variant"] <= variant]
    shown = [check for check in shown if hidden or check["variant"] <= variant]
    answers = _ask([*settings["prelude"], source], [shown, hidden], settings["limits"])
    answer_to = dict(zip(map(id, shown + hidden), answers, strict=True))
    trials = [(check, answer_to[id(check)]) for check in checks if check["variant"] == variant]
    accepted = _accepted(trials, settings["hooks"])
    observations = [_observation(c, answer, accepted.get(c["check"])) for c, answer in trials]
    passed = bool(observations) and all(each["passed"] for each in observations)
    print(json.dumps({"variant": variant, "observations": observations, "passed": passed}))
    return 0 if passed else 1
