"""Finds for each test the best form that the solution passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from harness.importers.describing import NAME_LENGTH
from harness.importers.tests.dividing import divide
from harness.importers.tests.entries import check_of
from harness.importers.tests.listing import Listed
from harness.importers.tests.scripts.model import DivisionJob, TestForm
from harness.importers.tests.scripts.reasons import Reason, Why
from harness.judging.hooks import Hooks
from harness.judging.judge import Judge
from harness.judging.recording import asking, record_now
from harness.judging.runner import Runner
from harness.model.case import Case, Variant
from harness.model.check import Check
from harness.model.results import Observation, Outcome
from harness.model.source import Source
from harness.model.steps import Call, Channel, Code, Condition, Content, Step
from harness.sandbox.python.module import load_script
from harness.values.show import shorten, show


@dataclass
class Attempt:
    """A test in its present form. It has checks, or it is left out, or it awaits its next form."""

    listed: Listed
    left_out: Reason | None
    form: TestForm
    # Each with the reason why it is exposed.
    checks: list[tuple[Check, Reason | None]] = field(default_factory=list)
    # The steps of each of those checks, as they came from the sandbox.
    divided: list[dict[str, Any]] = field(default_factory=list)
    # What stood in the way of dividing it, and how the solution failed a divided form.
    obstacle: str = ""
    failure: str = ""

    def give_up_form(self) -> None:
        self.checks = []
        if self.form is TestForm.WHOLE:
            self.left_out = Reason(Why.SOLUTION_FAILS, self.failure or f": {self.obstacle}")
        else:
            self.form = TestForm(self.form + 1)


@dataclass
class Trial:
    job: DivisionJob
    data: Mapping[str, Content]
    solution: Source | None
    settings: Case
    runner: Runner

    def best_forms(self, tests: list[Listed]) -> list[Attempt]:
        first = TestForm.PINNED if self.solution else TestForm.DIVIDED
        attempts = [Attempt(each, each.left_out, first) for each in tests]
        while waiting := [each for each in attempts if not (each.checks or each.left_out)]:
            self._write(waiting)
            # A test may need what an earlier one leaves behind, so they are all tried together.
            if self.solution and all(each.checks or each.left_out for each in attempts):
                self._try(attempts, self.solution)
        return attempts

    def expose(self, attempt: Attempt, index: int, reason: Reason) -> None:
        """Make one of its checks anew, as a check that is only a call cannot be `exposed`."""
        divided = attempt.divided[index] | {"exposed": True}
        check = check_of("check", divided, self.settings, self.data)
        attempt.checks[index] = replace(check, checkpoint=attempt.listed.checkpoint), reason

    def _write(self, attempts: list[Attempt]) -> None:
        wanted = [(each.listed.test, each.form) for each in attempts]
        results = divide(self.job, self.data, wanted, self.runner)
        unsure = []
        for attempt, result in zip(attempts, results, strict=True):
            if "left_out" in result:
                attempt.left_out = _reason(*result["left_out"])
            elif "obstacle" in result:
                attempt.obstacle = attempt.obstacle or result["obstacle"]
                attempt.give_up_form()
            elif result.get("has_guessed") and self.solution:
                unsure.append(attempt)
            else:
                self._take(attempt, result["checks"])
        if unsure and self.solution:
            self._probe(unsure, self.solution)

    def _take(self, attempt: Attempt, divided: list[dict[str, Any]]) -> None:
        try:
            checks = [check_of("check", each, self.settings, self.data) for each in divided]
        except ValueError as error:
            attempt.obstacle = attempt.obstacle or str(error)
            attempt.give_up_form()
            return
        attempt.divided = divided
        for check, each in zip(checks, divided, strict=True):
            reason = _reason(*each["exposed"]) if each["exposed"] else None
            if attempt.form is TestForm.WHOLE:
                reason = Reason(Why.WHOLE, attempt.obstacle or "the solution fails it in parts")
            attempt.checks.append((replace(check, checkpoint=attempt.listed.checkpoint), reason))

    def _probe(self, attempts: list[Attempt], solution: Source) -> None:
        """Find out which expressions of these tests give objects. They are then divided again."""
        wanted = [(each.listed.test, TestForm.PROBE) for each in attempts]
        setup = load_script("importers/tests", "probing").text
        checks = []
        results = divide(self.job, self.data, wanted, self.runner)
        for attempt, result in zip(attempts, results, strict=True):
            [divided] = result.get("checks") or [{"setup": [], "steps": []}]
            steps = [Step(Code(each["run"])) for each in divided["steps"]]
            steps.append(Step(Code("sorted(_objects)"), asking(Channel.VALUE)))
            own_setup = "\n".join([setup, *divided["setup"]])
            probe = Check.of_steps(1, "probe", steps, setup=own_setup, files=dict(self.data))
            checks.append(replace(probe, checkpoint=attempt.listed.checkpoint))
        seen = record_now(self.runner.sandbox, self._case_of(checks), solution, checks)
        for attempt, steps_seen in zip(attempts, seen, strict=True):
            attempt.listed.test.objects = steps_seen[-1].get(Channel.VALUE) or []

    def _try(self, attempts: list[Attempt], solution: Source) -> None:
        pairs = [(attempt, check) for attempt in attempts for check, _ in attempt.checks]
        if not pairs:
            return
        case = self._case_of([check for _, check in pairs])
        sandbox = self.runner.sandbox
        observations = Judge(sandbox, case, Hooks(sandbox, case), case.checks).observe(solution)
        for (attempt, _), observation in zip(pairs, observations, strict=True):
            if observation.passed or not attempt.checks:
                continue
            if (
                attempt.form is TestForm.WHOLE
                and attempt.listed.test.examples
                and observation.error
            ):
                # doctest's own report shows the example as its author wrote it.
                attempt.failure = f": {_one_line(observation.error.summary)}"
            elif attempt.form <= TestForm.DIVIDED or not attempt.failure:
                attempt.failure = _failure(observation)
            attempt.give_up_form()
            if observation.error and observation.error.ends_process:
                # No other form of the test would be any faster.
                is_slow = observation.outcome is Outcome.TIMEOUT
                why = Why.TOO_SLOW if is_slow else Why.SOLUTION_FAILS
                attempt.left_out = Reason(why, _failure(observation))

    def _case_of(self, checks: list[Check]) -> Case:
        limits = replace(self.settings.limits, max_deaths=len(checks))
        variants = (Variant(1, tuple(checks)),)
        return replace(self.settings, variants=variants, hooks=None, limits=limits)


def _reason(name: str, detail: str) -> Reason:
    return Reason(Why[name], detail)


def _failure(observation: Observation) -> str:
    action = observation.check.steps[observation.step].action
    result = f"it gives {show(observation.actual, 60)}"
    if observation.error:
        result = _one_line(observation.error.summary)
    elif not isinstance(observation.expected, Condition):
        result += f", not {observation.raises or show(observation.expected, 60)}"
    return f" at `{action_text(action)}`: {result}"


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 200)


def action_text(action: object) -> str:
    if isinstance(action, Call):
        return action.text(NAME_LENGTH)
    assert isinstance(action, Code)
    return shorten(" ".join(action.source.split()), NAME_LENGTH)
