"""Turns the sandbox's facts into outcomes. Expected values never leave this side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from harness.judging.forbid import forbidden_use
from harness.judging.hooks import Hooks
from harness.model.case import Case, Check, Limits, Source
from harness.model.results import Failure, FailureKind, Observation, Outcome
from harness.sandbox.dispatch import Scales
from harness.sandbox.execute import Batch, Errand, Module
from harness.sandbox.pool import Sandbox
from harness.sandbox.reply import Fact, StepResult, answer_of, returning
from harness.values.compare import equal, raised_as

PRELUDE_NAME = "<prelude>"
_REPLIES_KEPT = 8
_SHORT_REPLY = 256
_OUTCOMES = {
    FailureKind.TIMEOUT: Outcome.TIMEOUT,
    FailureKind.MEMORY: Outcome.MEMORY,
    FailureKind.CRASH: Outcome.CRASHED,
    FailureKind.SKIPPED: Outcome.SKIPPED,
}


def module_for(case: Case, source: Source) -> Module:
    return Module(source, before=(Source(PRELUDE_NAME, case.prelude),) if case.prelude else ())


class Judge:
    """Judges any number of sources on one list of checks, which it encodes once. Thread-safe."""

    def __init__(self, sandbox: Sandbox, case: Case, hooks: Hooks, checks: Sequence[Check]) -> None:
        self.case, self.hooks, self.checks = case, hooks, tuple(checks)
        self.sandbox = sandbox
        self._has_accepts = "accepts" in hooks.defined
        self._batches = [_batch([c for c in checks if c.hidden is side]) for side in (False, True)]
        running_order = sorted(range(len(checks)), key=lambda index: checks[index].hidden)
        self._fact_index = sorted(range(len(checks)), key=running_order.__getitem__)
        self._known = [self._sure_pass(check) for check in checks]

    def on(self, checks: Sequence[Check]) -> "Judge":
        """A judge of the same case on other checks."""
        return Judge(self.sandbox, self.case, self.hooks, checks)

    def _sure_pass(self, check: Check) -> dict[Fact, Observation]:
        """The reply that passes under any rules: the expected value itself, to the byte."""
        if self._has_accepts or check.raises or '"$type":"object"' in check.expected_json:
            return {}
        return {returning(check.expected_json): Observation(check, Outcome.PASSED, check.expected)}

    def observe(self, source: Source, limits: Limits | None = None) -> tuple[Observation, ...]:
        """Run a source, and return an observation per check, in the order of `checks`."""
        return observe_all([(self, source)], limits)[0]

    def refusal(self, reason: Failure) -> tuple[Observation, ...]:
        """What stands for the observations of a source that is not run."""
        return tuple(Observation(check, Outcome.ERROR, error=reason) for check in self.checks)

    def errand(self, source: Source, limits: Limits | None) -> Errand:
        return Errand(module_for(self.case, source), self._batches, limits or self.case.limits)

    def observations(self, facts: list[Fact]) -> tuple[Observation, ...]:
        """Judge the facts that came of an `errand`."""
        observations = [
            known.get(facts[index]) or _learn(check, facts[index], known)
            for index, check, known in zip(self._fact_index, self.checks, self._known, strict=True)
        ]
        return self._ask_hook(observations) if self._has_accepts else tuple(observations)

    def _ask_hook(self, observations: list[Observation]) -> tuple[Observation, ...]:
        # Hidden checks go apart here too: a hook's state or notes must not carry them over.
        for hidden in (False, True):
            offers = {
                index: (each.check, each.actual)
                for index, each in enumerate(observations)
                if not each.error and not each.check.raises and each.check.hidden is hidden
            }
            for index, answer in zip(offers, self.hooks.accepts([*offers.values()]), strict=True):
                observations[index] = _by_hook(observations[index], answer)
        return tuple(observations)


def observe_all(
    work: Sequence[tuple[Judge, Source]], limits: Limits | None = None, scales: Scales | None = None
) -> list[tuple[Observation, ...]]:
    """As `Judge.observe`, side by side, which costs less. The judges share one sandbox."""
    if not work:
        return []
    errands = (judge.errand(source, limits) for judge, source in work)
    facts = work[0][0].sandbox.run_all(errands, scales)
    return [judge.observations(each) for (judge, _), each in zip(work, facts, strict=True)]


def observe_submissions(
    work: Sequence[tuple[Judge, Source]], scales: Scales | None = None
) -> list[tuple[Observation, ...]]:
    """As `observe_all`, for code that a case's `forbid` binds; its implementations are free."""
    refusals = [forbidden_use(source, judge.case.forbid) for judge, source in work]
    allowed = [each for each, refusal in zip(work, refusals, strict=True) if not refusal]
    observed = iter(observe_all(allowed, scales=scales))
    return [
        judge.refusal(refusal) if refusal else next(observed)
        for (judge, _), refusal in zip(work, refusals, strict=True)
    ]


def _by_hook(observation: Observation, answer: StepResult) -> Observation:
    outcome = Outcome.PASSED if answer.value is True else Outcome.FAILED
    if not answer.failure:
        return replace(observation, outcome=outcome)
    outcome = Outcome.SKIPPED if answer.failure.kind is FailureKind.SKIPPED else outcome
    return replace(observation, outcome=outcome, note=f"`accepts`: {answer.failure.summary}")


def _batch(checks: Sequence[Check]) -> Batch:
    return Batch.of(
        [(check.call, check.compare.any_sequence) for check in group]
        for _, group in groupby(checks, key=lambda check: check.variant)
    )


def _learn(check: Check, fact: Fact, known: dict[Fact, Observation]) -> Observation:
    """Wrong answers repeat too, so a few short ones are decoded and compared only once."""
    observation = _judge(check, answer_of(fact))
    if isinstance(fact, bytes) and len(fact) <= _SHORT_REPLY and len(known) < _REPLIES_KEPT:
        known[fact] = observation
    return observation


def _judge(check: Check, answer: StepResult) -> Observation:
    failure = answer.failure
    if failure is None:
        right = not check.raises and equal(answer.value, check.expected, check.compare)
        outcome = Outcome.PASSED if right else Outcome.FAILED
    elif failure.kind is FailureKind.EXCEPTION and raised_as(answer.classes, check.raises):
        outcome = Outcome.PASSED
    else:
        outcome = _OUTCOMES.get(failure.kind, Outcome.ERROR)
    return Observation(check, outcome, answer.value, failure, answer.output)
