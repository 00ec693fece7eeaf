"""A candidate's verdict, for a terminal. Hidden checks are only counted."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from click import style

from harness.archive.writer import check_text
from harness.errors import counted
from harness.model.case import Role
from harness.model.check import Check
from harness.model.results import Observation, Outcome
from harness.repair.results import Doubt, Findings, Judgement, Verdict
from harness.reports import terminal, wording
from harness.values.show import visible

_MEANINGS = {
    Verdict.REPAIRED: "It passes every check",
    Verdict.OVERFIT: "It passes every check, but is wrong on another admitted input",
    Verdict.REGRESSED: "It fails a check that the buggy code passes",
    Verdict.INCOMPLETE: "It breaks nothing, and fixes some checks but not all",
    Verdict.UNFIXED: "It breaks nothing, and fixes nothing",
    Verdict.FAILING: "It fails a check, and the case has no buggy code to compare it with",
    Verdict.INVALID: "It cannot be run as a repair",
}
DOUBTS = {
    Doubt.CONTRACT: "The input of a lead may lie outside the contract. "
    "Define `admits` in the case's contract.py to have such inputs judged.",
    Doubt.RESOURCES: "Right code too can run out of time, memory or stack on a large input. "
    "Add the input as a check if the contract covers it.",
    Doubt.STATE: "The wrong answer came only after other calls, and not in a fresh process. "
    "Look for state that is kept between calls.",
}
_VALUE_LINES = 3
_LONGEST_CHECK_SHOWN = 20_000


def judgement_report(judgement: Judgement, width: int) -> str:
    findings, sections = judgement.search, [terminal.case_title(judgement.case, width)]
    if judgement.verdict is Verdict.INVALID:
        sections.append(_why_invalid(judgement, width))
    else:
        sections += [*_failing_table(judgement, width), _changes(judgement, width)]
    if findings and findings.counterexample:
        sections += _counterexample(judgement, findings.counterexample, width)
    elif findings and findings.lead and findings.doubt:
        lines = difference(findings.lead, judgement.candidate.name, width)
        doubt = terminal.wrap(DOUBTS[findings.doubt], width, "  ")
        sections.append(
            "\n".join([style("A lead, which proves nothing", bold=True), *lines, doubt])
        )
    return "\n\n".join([*sections, _conclusion(judgement, width)])


def difference(observation: Observation, file_name: str, width: int) -> list[str]:
    """The call, both answers, and where they differ."""
    limit = _VALUE_LINES * width
    row = wording.row(observation, limit)
    notes = wording.explanation(observation, file_name)[1 if observation.error else 0 :]
    return [
        f"  Call      {wording.call_text(observation.check, limit)}",
        f"  Actual    {row.actual}",
        f"  Expected  {row.expected}",
        *(f"  {note}" for note in notes),
    ]


def check_names(checks: Sequence[Check]) -> str:
    """Names with their variants, like `stale cut (variants 1, 2)`."""
    variants: dict[str, list[str]] = {}
    for check in checks:
        if not check.hidden:
            variants.setdefault(check.name, []).append(str(check.variant))
    names = [
        f"`{visible(name)}` (variant{'s' * (len(numbers) > 1)} {', '.join(numbers)})"
        for name, numbers in variants.items()
    ]
    hidden = sum(check.hidden for check in checks)
    return ", ".join(names + [counted(hidden, "hidden check")] * bool(hidden))


def _why_invalid(judgement: Judgement, width: int) -> str:
    unusable = [each for each in judgement.observations if each.error and each.error.unusable]
    shown = next((each for each in unusable if not each.check.hidden), None)
    if shown is None:
        return "It does not load, lacks a function or uses a forbidden name, in a hidden check."
    cause, *place = wording.explanation(shown, judgement.candidate.name)
    return "\n".join([terminal.wrap(cause, width), *(f"  {line}" for line in place)])


def _failing_table(judgement: Judgement, width: int) -> Iterator[str]:
    """The table of the first variant with a broken check, or else with a failing one."""
    failing = [each.check for each in judgement.observations if not each.passed]
    first = next((each for each in (*judgement.broken, *failing) if not each.hidden), None)
    for number, group in groupby(judgement.observations, key=lambda each: each.check.variant):
        if first and number == first.variant:
            name = judgement.candidate.name
            table = terminal.table(list(group), name, width)
            yield f"{style(visible(name), bold=True)} · Variant {number}\n{table}"


def _changes(judgement: Judgement, width: int) -> str:
    observations = judgement.observations
    skipped = [each.check for each in observations if each.outcome is Outcome.SKIPPED]
    failing = [o.check for o in observations if o.outcome not in (Outcome.PASSED, Outcome.SKIPPED)]
    lists: dict[str, Sequence[Check]] = {"Failing": failing} if failing else {}
    if judgement.case.first(Role.BUGGY):
        lists = {
            "Fixed": judgement.fixed,
            "Still failing": judgement.still_failing,
            "Broken": judgement.broken,
        }
    if skipped:
        lists["Skipped"] = skipped
    passes = sum(each.passed for each in observations)
    passed = f"{passes:,} of {counted(len(observations), 'check')} passed"
    lines = [f"{label}: {check_names(checks) or 'none'}" for label, checks in lists.items()]
    return "\n".join(terminal.wrap(line, width) for line in (passed, *lines))


def _counterexample(judgement: Judgement, proof: Observation, width: int) -> Iterator[str]:
    lines = difference(proof, judgement.candidate.name, width)
    yield "\n".join([style("Counterexample", bold=True), *lines])
    text = check_text(proof.check, judgement.case).rstrip("\n")
    if len(text) > _LONGEST_CHECK_SHOWN:
        yield "As a check it is too long to print. `--json` has it, under counterexample.yaml."
    else:
        yield f"To keep it, add this to the `checks` of a variant:\n\n{text}"


def _conclusion(judgement: Judgement, width: int) -> str:
    colour = "green" if judgement.repaired else "red"
    lines = [f"{_MEANINGS[judgement.verdict]}."]
    if judgement.resembles:
        files = " and ".join(f"{name}.py" for name in judgement.resembles)
        lines += [f"On every check it behaves just like {files}, a known unsuccessful fix."]
        lines += filter(None, [visible(" ".join(judgement.case.unsuccessful_approach.split()))])
    if judgement.search and judgement.search.not_covered:
        lines += [f"The search did not cover {check_names(judgement.search.not_covered)}."]
    if judgement.search:
        lines += [_search_summary(judgement.search)]
    elif judgement.repaired:
        has_reference = judgement.case.first(Role.REPAIRED)
        reason = "the search is off" if has_reference else "the case has no repaired code"
        lines += [f"No other input was tried, as {reason}."]
    verdict = f"Verdict: {style(judgement.verdict, fg=colour, bold=True)}"
    return "\n".join([verdict, *(terminal.wrap(line, width, "  ") for line in lines)])


def _search_summary(findings: Findings) -> str:
    if not findings.tried:
        return (
            "The search had no input to try. It varies the open checks' arguments within `admits`, "
            "and draws from `inputs` in the case's contract.py."
        )
    result = "a" if findings.counterexample else "no"
    tried = counted(findings.tried, "input")
    return f"The search tried {tried} with seed {findings.seed}, and found {result} counterexample."
