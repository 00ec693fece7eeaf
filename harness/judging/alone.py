"""Finds out whether a student's wrong answer comes from what earlier calls left behind."""

from dataclasses import replace

from harness.judging.judge import Judge
from harness.model.results import Observation, Outcome
from harness.model.source import Source
from harness.model.steps import Call
from harness.python.lasting import lasting_names

_MOST_TRIED = 5


async def with_checks_tried_alone(
    judge: Judge, source: Source, observations: tuple[Observation, ...]
) -> tuple[Observation, ...]:
    """Set `passes_alone` where it holds. No outcome changes.

    Only a source with a variable that lasts from call to call is run again, so few are.
    """
    has_wrong_call = any(map(_is_wrong_call, observations))
    if not (judge.case.isolation == "variant" and has_wrong_call and lasting_names(source.text)):
        return observations
    suspects = _wrong_after_other_calls(observations)
    tried = list(observations)
    # Open checks go first, so that what is said of them does not depend on the hidden ones.
    suspects.sort(key=lambda index: tried[index].check.hidden)
    for index in suspects[:_MOST_TRIED]:
        [alone] = await judge.on([tried[index].check]).observe_async(source)
        if alone.passed:
            tried[index] = replace(tried[index], passes_alone=True)
    return tuple(tried)


def _is_wrong_call(observation: Observation) -> bool:
    if observation.outcome is not Outcome.FAILED:
        return False
    return isinstance(observation.check.steps[0].action, Call)


def _wrong_after_other_calls(observations: tuple[Observation, ...]) -> list[int]:
    """The calls of a variant share a module. Hidden and open ones never do."""
    used_modules = set()
    indexes = []
    for index, observation in enumerate(observations):
        check = observation.check
        if not isinstance(check.steps[0].action, Call):
            continue
        module = check.variant, check.hidden
        if module in used_modules and observation.outcome is Outcome.FAILED:
            indexes.append(index)
        used_modules.add(module)
    return indexes
