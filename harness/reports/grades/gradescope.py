"""One student's `results.json`, as a Gradescope autograder must leave it."""

from collections.abc import Sequence
from functools import lru_cache

from harness.grading.model import Row, has_score, totals
from harness.model.record import with_member
from harness.model.results import Observation
from harness.reports.account import names_the_file
from harness.reports.grades.disclosure import StudentView, praise
from harness.values.codec import to_json
from harness.values.show import visible


def results_json(rows: Sequence[Row], tests: Sequence[str]) -> str:
    """`tests` has the `GradescopeTests.json_of` each row."""
    if not has_score(rows):
        problem = next(row.problem for row in rows if not row.has_score)
        text = visible(f"No score: {problem}.")
        return to_json({"output": text, "output_format": "text", "tests": []}) + "\n"
    score, _ = totals(rows)
    document = {"score": score, "stdout_visibility": "hidden"}
    # Where nothing ran, the one test says why.
    notes = [f"{row.case.id}: {row.problem}" for row in rows if row.problem and row.observations]
    if notes:
        document |= {"output": visible("\n".join(notes), keep="\n"), "output_format": "text"}
    lines = ",\n".join(tests)
    return with_member(to_json(document), "tests", f"[\n{lines}\n]") + "\n"


class GradescopeTests:
    """Words the tests of a class. Students who pass a check mostly share its observation."""

    def __init__(self) -> None:
        # The latest pass of each test, and its JSON.
        self._passes: dict[tuple[str, str], tuple[Observation, str]] = {}

    def json_of(self, row: Row, view: StudentView) -> str:
        """A row's tests, one on each line, as they stand in the document's list."""
        if not row.observations:
            lines = [f"Nothing could be run: {view.problem}."]
            return _test(row.case.id, False, 0, row.max_score, lines)
        tests = [self._open_test(each, view) for each in view.shown]
        if view.hidden_count:
            # Hidden checks share one entry, because separate entries would show which ones failed.
            name = f"{row.case.id}: hidden checks"
            passed = view.hidden_passed == view.hidden_count
            lines = [view.hidden_line]
            if view.problem:
                lines.append(view.problem)
            tests.append(_test(name, passed, view.hidden_score, view.hidden_max_score, lines))
        return ",\n".join(tests)

    def _open_test(self, observation: Observation, view: StudentView) -> str:
        if not observation.passed or names_the_file(observation):
            return _open_test(observation, view)
        key = view.case.id, view.name_of(observation.check)
        seen, text = self._passes.get(key, (None, ""))
        if seen is not observation:
            text = _open_test(observation, view)
            self._passes[key] = observation, text
        return text


def _open_test(observation: Observation, view: StudentView) -> str:
    name = f"{view.case.id}: {view.name_of(observation.check)}"
    points = observation.check.points
    _, cause, printed, lines = view.words(observation)
    if words := praise(observation):
        lines += (words,)
    if cause:
        lines += (f"Likely cause: {cause}",)
    if printed:
        lines += ("", "Your code printed:", printed.text)
    return _test(name, observation.passed, points if observation.passed else 0, points, lines)


def _test(name: str, passed: bool, score: float, most: float, lines: Sequence[str]) -> str:
    facts = _test_without_output(name, passed, score, most)
    return with_member(facts, "output", _output_json(tuple(lines)))


@lru_cache(4096, typed=True)
def _test_without_output(name: str, passed: bool, score: float, most: float) -> str:
    return to_json(
        {
            "name": visible(name),
            "name_format": "text",
            "status": "passed" if passed else "failed",
            "score": score,
            "max_score": most,
            "visibility": "visible",
            "output_format": "text",
        }
    )


# Variants often repeat a check, and a student then reads the same for each.
@lru_cache(64)
def _output_json(lines: tuple[str, ...]) -> str:
    return to_json(visible("\n".join(lines), keep="\n\t"))
