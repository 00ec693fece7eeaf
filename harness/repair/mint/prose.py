"""Writes a minted case's prose, from its code and from what its own run showed.

Counts are of distinct checks: one that several variants share counts once.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from harness.errors import counted
from harness.model.case import Case
from harness.model.results import CaseRun, Observation
from harness.model.steps import Call, Channel, Code, Condition, Pattern
from harness.repair.audit.mutants import Mutant
from harness.repair.check import behaves_alike, observations_of
from harness.repair.mint.faults import Fault
from harness.repair.mint.mistakes import mistake_of
from harness.repair.mint.places import STATEMENT, Place, place_of
from harness.repair.mint.symptoms import best_symptom, shared_symptom, verb_of
from harness.repair.mint.titles import Headline, description_of, subject_of
from harness.values.compare import first_difference
from harness.values.show import shorten, show, show_pair

_LONGEST_CODE = 160
_LONGEST_CALL = 90
_LONGEST_VALUE = 60
_LONGEST_FRAGMENT = 4
_TOKEN = re.compile(r"""\w+|"[^"]*"|'[^']*'|[-+*/%<>=!&|^]+|\S""")
_ORIGIN = "This case was generated from"
_VERBS = {
    Channel.MESSAGE: "has the error message",
    Channel.STDOUT: "prints",
    Channel.STDERR: "writes to standard error",
    Channel.ARGS_AFTER: "leaves its arguments as",
    Channel.FILES_AFTER: "leaves a file holding",
    Channel.EXIT: "exits with",
}


def described(run: CaseRun, fault: Fault, headline: Headline) -> Case:
    case = run.case
    failure = fault.failure
    place = place_of(failure)
    before = _distinct(observations_of(run, "buggy"))
    after = _distinct(observations_of(run, "partial"))
    where = f"line {failure.line}"
    if file := failure.file or failure.whole.path:
        where += f" of {file}"
    if place.owner:
        where += f", in `{place.owner}`"
    attempt = _code(_text_at(failure, fault.fix))
    return replace(
        case,
        title=headline.title,
        summary=_summary(before, headline.trigger),
        root_cause=f"On {where}, {_cause(failure, place)}",
        repair=f"{_repair(failure)} All {len(before)} distinct checks then pass.",
        unsuccessful_approach=f"Writing {attempt} there {_effect(before, after)}",
        scope=_scope(case),
    )


def _distinct(observations: Sequence[Observation]) -> list[Observation]:
    """In a minted case, checks of one name are the same check."""
    by_name: dict[str, Observation] = {}
    for each in observations:
        by_name.setdefault(each.check.name, each)
    return list(by_name.values())


def _summary(observations: Sequence[Observation], trigger: str) -> str:
    failed = [each for each in observations if not each.passed]
    example = _example(failed[0])
    count = f"The code fails {len(failed)} of {len(observations)} distinct checks"
    if trigger:
        count += f": {'the one' if len(failed) == 1 else 'those'} in which {trigger}"
    elif len(failed) > 1 and (symptom := shared_symptom(failed)):
        is_told = symptom == best_symptom(failed[0])
        count += ", all in this way" if is_told else f", and each time it {symptom}"
    return f"{example[0].upper()}{example[1:]}. {count}."


def _cause(failure: Mutant, place: Place) -> str:
    if failure.new == "pass":
        return "a step is missing: `pass` stands in its place."
    if place.role == STATEMENT and failure.is_expression and "(" not in failure.new:
        return f"the statement {_code(failure.new)} gives a value, and does nothing with it."
    if place.role == STATEMENT:
        return f"the statement {_code(failure.new)} is wrong."
    if failure.new in ("True", "False") and place.is_test:
        holds = "always" if failure.new == "True" else "never"
        return f"{place.role} is `{failure.new}`, so it {holds} holds, whatever the input."
    role = place.role + _surroundings(failure)
    wrong = _code(failure.new)
    if mistake := mistake_of(failure):
        return f"{role} is {wrong}. {mistake}"
    return f"{role} is wrong: it is {wrong}."


def _surroundings(failure: Mutant) -> str:
    """The failure's line, where the wrong code is too short to be recognised alone."""
    line = failure.written.split("\n")[failure.line - 1].strip().removesuffix(":")
    is_needed = len(failure.new) <= _LONGEST_FRAGMENT and line != failure.new
    return f" in {_code(line)}" if is_needed and len(line) <= _LONGEST_CALL else ""


def _repair(failure: Mutant) -> str:
    right = _code(failure.old)
    if failure.new == "pass":
        return f"Write {right} in place of `pass`."
    return _small_change(failure) or f"Write {right} in place of {_code(failure.new)}."


def _scope(case: Case) -> str:
    """The scope of a commit's case names the commits of a real bug, which this one is not."""
    inherited = "" if case.from_commit else case.scope.partition(_ORIGIN)[0].strip()
    own = (
        f"{_ORIGIN} {case.minted_from} by changing its repaired code at one "
        "place. The fault is artificial, and the expected values are those of that code."
    )
    return f"{inherited}\n\n{own}".strip()


def _text_at(place: Mutant, fix: Mutant) -> str:
    """What the fix has at the failure's place, which may be wider than its own."""
    data = fix.written.encode()
    bytes_after = len(place.original.text.encode()) - place.stop
    return data[place.start : len(data) - bytes_after].decode()


def _small_change(failure: Mutant) -> str:
    """Points out a small change in a long expression. For any other change it gives ""."""
    old = list(_TOKEN.finditer(failure.old))
    new = list(_TOKEN.finditer(failure.new))
    matcher = SequenceMatcher(None, [each[0] for each in old], [each[0] for each in new])
    changes = [each for each in matcher.get_opcodes() if each[0] != "equal"]
    if len(changes) != 1 or min(len(old), len(new)) < 3:
        return ""
    _, old_start, old_stop, new_start, new_stop = changes[0]
    right = _code_of_tokens(old[old_start:old_stop])
    wrong = _code_of_tokens(new[new_start:new_stop])
    if right and wrong:
        change = f"Change {wrong} to {right}"
    elif right:
        change = f"Add the missing {right}"
    else:
        change = f"Remove the extra {wrong}"
    return f"{change}, so that it reads {_code(failure.old)}."


def _code_of_tokens(tokens: list[re.Match[str]]) -> str:
    if not tokens:
        return ""
    first, last = tokens[0], tokens[-1]
    return _code(first.string[first.start() : last.end()])


def _effect(before: Sequence[Observation], after: Sequence[Observation]) -> str:
    pairs = list(zip(before, after, strict=True))
    cured = sum(new.passed and not old.passed for old, new in pairs)
    left = [new for old, new in pairs if not (old.passed or new.passed)]
    broken = [new for old, new in pairs if old.passed and not new.passed]
    failing = cured + len(left)
    if failing == 1:
        text = f"{'cures' if cured else 'does not cure'} the failing check"
    elif cured == failing:
        share = "both" if failing == 2 else f"all {failing}"
        text = f"cures {share} failing checks"
    else:
        share = f"only {cured}" if cured else "none"
        text = f"cures {share} of the {failing} failing checks"
    if broken:
        conjunction = "but" if cured == failing else "and"
        text += f", {conjunction} breaks {counted(len(broken), 'check')} that passed"
    # An example in which the attempt does just what the failure does says nothing new.
    changed = [new for old, new in pairs if not (new.passed or behaves_alike(old, new))]
    return f"{text}. With it, {min(map(_example, changed or left), key=len)}."


def _example(observation: Observation) -> str:
    return f"{_subject(observation)} {_outcome(observation)}"


def _subject(observation: Observation) -> str:
    """The call itself if it is short and is all that the check does. Otherwise, name the check."""
    check = observation.check
    step = check.steps[observation.step]
    if isinstance(step.action, Call):
        code = check.call.text(_LONGEST_CALL + 1)
    elif isinstance(step.action, Code):
        code = step.action.source.strip()
    else:
        code = ""
    is_short = 0 < len(code) <= _LONGEST_CALL and "\n" not in code
    if is_short and len(check.steps) == 1 and not (check.setup or check.files or step.stdin):
        return _quoted(code)
    subject = code if is_short else subject_of(observation)
    if not subject.startswith("the "):
        subject = _quoted(subject)
    return f"in the check “{description_of(check) or check.name}”, {subject}"


def _outcome(observation: Observation) -> str:
    actual, expected = observation.actual, observation.expected
    error = observation.error
    verb = _VERBS.get(observation.channel, verb_of(observation))
    if observation.raises and error:
        return f"raises {error.exception} instead of {observation.raises}"
    if observation.raises:
        return f"should raise {observation.raises}, but does not"
    if error:
        if not observation.check.steps[0].is_plain_call:
            return best_symptom(observation)
        answer = _quoted(show(expected, _LONGEST_VALUE))
        return f"raises {error.exception} instead of returning {answer}"
    if isinstance(expected, Pattern):
        return f"{verb} {_quoted(show(actual, _LONGEST_VALUE))}, which does not match the pattern"
    if isinstance(expected, Condition):
        return f"{verb} {_quoted(show(actual, _LONGEST_VALUE))}, {_unmet(expected)}"
    part = ""
    rules = observation.check.steps[observation.step].compare
    is_printed = observation.channel is Channel.STDOUT and type(actual) is type(expected) is str
    if is_printed and rules.text != "exact":
        # The line end after printed text does not count, so it must not look like a difference.
        actual, expected = actual.rstrip(), expected.rstrip()
    is_long = any(
        len(show(each, _LONGEST_VALUE + 1)) > _LONGEST_VALUE for each in (actual, expected)
    )
    found = first_difference(actual, expected, rules) if is_long else None
    if found and found.path:
        actual, expected = found.actual, found.expected
        part = " at " + _quoted("".join(f"[{show(step, _LONGEST_VALUE)}]" for step in found.path))
    got, wanted = map(_quoted, show_pair(actual, expected, _LONGEST_VALUE))
    if is_printed and not actual:
        got = "nothing"
    return f"{verb} {got}{part} instead of {wanted}"


def _unmet(condition: Condition) -> str:
    lines = [each for each in condition.source.strip().split("\n") if each not in condition.imports]
    if len(lines) == 1 and len(lines[0]) <= _LONGEST_CALL:
        return f"which fails {_code(lines[0])}"
    return "which does not meet the check's condition"


def _code(text: str) -> str:
    return _quoted(shorten(" ".join(line.strip() for line in text.split("\n")), _LONGEST_CODE))


def _quoted(text: str) -> str:
    """A backtick can stand only in a string or a comment, and would end the quotation."""
    return "`" + text.replace("`", r"\x60") + "`"
