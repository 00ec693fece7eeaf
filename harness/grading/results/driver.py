"""The coordinator: order, reuse and the results file. Only `Marking.map` runs any code."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from harness.grading.marking import Marking
from harness.grading.model import Marked, NotRun, Submission, Task
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.lines import Lines, read_stored

# Results that need no work wait in memory for the tasks before them, but only this many.
_MOST_READY = 1000
# A large result counts as several.
_USUAL_BYTES = 32 << 10


class Finished(NamedTuple):
    submission: Submission
    marked: Marked
    reused: bool


def grade_into(
    folder: ResultsFolder, submissions: Iterable[Submission], lines: Lines, marking: Marking
) -> Iterator[Finished]:
    """Yield each result in input order, once it is in the folder."""
    rest = yield from _already_there(folder, iter(submissions), lines)
    queue = _Queue(folder, rest, lines)
    while not queue.exhausted:
        for marked in marking.map(queue.tasks()):
            yield from queue.write_ready()
            yield queue.write_first(marked)
        yield from queue.write_ready()
    folder.complete()


def _not_run(work: NotRun) -> Marked:
    return Marked(work.lack.value, 0, "[]", work.problem)


def _already_there(
    folder: ResultsFolder, submissions: Iterator[Submission], lines: Lines
) -> Generator[Finished, None, Iterator[Submission]]:
    """Pass over the lines that this run would write again, and return the other submissions."""
    size = 0
    marked: Marked | None = None
    for line, submission in zip(folder.lines(), submissions, strict=False):
        work = submission.work
        if isinstance(work, NotRun):
            fingerprint, marked = "", _not_run(work)
        else:
            fingerprint = lines.fingerprint(work)
        # A line often holds the same result as the one before, and then needs no parsing.
        if not (marked and line == lines.line(submission, fingerprint, marked)):
            stored = read_stored(line) if fingerprint else None
            if not stored or line != lines.line(submission, fingerprint, stored.marked):
                submissions = chain([submission], submissions)
                break
            marked = stored.marked
        size += len(line)
        yield Finished(submission, marked, bool(fingerprint))
    folder.keep_first(size)
    return submissions


class _Queue:
    """Submissions that have been read and not yet written."""

    def __init__(self, folder: ResultsFolder, rest: Iterator[Submission], lines: Lines) -> None:
        self._folder, self._rest, self._lines = folder, rest, lines
        self._waiting: deque[tuple[Submission, str, Marked | None]] = deque()
        self._ready = 0
        self.exhausted = False

    def tasks(self) -> Iterator[Task]:
        for submission in self._rest:
            work = submission.work
            marked: Marked | None
            if isinstance(work, NotRun):
                self._waiting.append((submission, "", marked := _not_run(work)))
            else:
                fingerprint = self._lines.fingerprint(work)
                marked = self._folder.earlier_result(fingerprint)
                self._waiting.append((submission, fingerprint, marked))
                if not marked:
                    yield work
                    continue
            self._ready += 1 + len(marked.observations) // _USUAL_BYTES
            if self._ready >= _MOST_READY:
                return
        self.exhausted = True

    def write_ready(self) -> Iterator[Finished]:
        while self._waiting and (marked := self._waiting[0][2]):
            self._ready -= 1 + len(marked.observations) // _USUAL_BYTES
            yield self.write_first(marked)

    def write_first(self, marked: Marked) -> Finished:
        submission, fingerprint, known = self._waiting.popleft()
        self._folder.append(self._lines.line(submission, fingerprint, marked))
        return Finished(submission, marked, bool(fingerprint and known))
