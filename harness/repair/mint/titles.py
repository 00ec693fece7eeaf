"""Chooses a minted case's title, which says what goes wrong for a caller, and its first example."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness.model.case import Case
from harness.model.check import Check
from harness.model.results import Observation
from harness.model.steps import Call, Code
from harness.python.syntax import tree_of
from harness.repair.mint.faults import Fault
from harness.repair.mint.pool import READABLE_SIZE
from harness.repair.mint.symptoms import best_symptom, shared_symptom, symptoms, vaguely
from harness.repair.mint.triggers import trigger_of
from harness.values.show import show

_LONGEST_TITLE = 90
_LONGEST_CALL = 48
# At least two words, and no code. A name that ends in a number, like "example 3", says nothing.
_DESCRIPTION = re.compile(r"[^\W\d][\w' ,-]* [\w',-]*[^\W\d]")


class Headline(NamedTuple):
    """`example` is a failed check's index in the pool. `trigger` may be empty."""

    title: str
    example: int
    trigger: str


def headline_of(
    fault: Fault, source: Case, sizes: Sequence[int], taken: Collection[str]
) -> Headline:
    """The best title that no other case of the family has, and that is not too long."""
    observations = fault.before.observations
    trigger = trigger_of(observations, fault.failure.whole)

    def preference(index: int) -> tuple[int, bool, int, int]:
        is_described = bool(description_of(observations[index].check))
        return sizes[index] // READABLE_SIZE, not is_described, sizes[index], index

    failed = {index: observations[index] for index in sorted(fault.before.failed, key=preference)}
    options = [Headline(*each, trigger) for each in _titles(failed, trigger, _topic(source))]
    return min(options, key=lambda each: (each.title in taken, len(each.title) > _LONGEST_TITLE))


def _titles(failed: dict[int, Observation], trigger: str, topic: str) -> Iterator[tuple[str, int]]:
    """From the best to the worst, each with the check that shows it."""
    best, example = next(iter(failed.items()))
    subject = subject_of(example)
    shared = ""
    if all(subject_of(each) == subject for each in failed.values()):
        shared = shared_symptom(list(failed.values()))
    if trigger:
        vague = {vaguely(each) for each in failed.values()}
        symptom = shared or (vague.pop() if len(vague) == 1 else "goes wrong")
        yield _titled(topic, f"{subject} {symptom} when {trigger}"), best
    for index, each in failed.items():
        if description := description_of(each.check):
            yield _titled(description, f"{subject_of(each)} {best_symptom(each)}"), index
    if shared:
        yield _titled(topic, f"{subject} {shared} for some inputs"), best
    for index, each in failed.items():
        if told := _with_input(each):
            yield _titled(topic, told), index
    for index, each in failed.items():
        for symptom in [*symptoms(each), vaguely(each)]:
            yield _titled(topic, f"{subject_of(each)} {symptom} for some inputs"), index


def _titled(topic: str, statement: str) -> str:
    """A statement mostly starts with code, whose letters must keep their case."""
    if topic:
        return f"{topic[0].upper()}{topic[1:]}: {statement}"
    return re.sub("^the ", "The ", statement)


def _topic(source: Case) -> str:
    """What the code does, where its function has the default name, which does not tell."""
    words = re.sub("[-_]", " ", source.mechanism)
    return words if source.function == Case.function and _DESCRIPTION.fullmatch(words) else ""


def description_of(check: Check) -> str:
    """The check's name as words, if its author said in it what the check is about."""
    name = re.sub(r"^(?:\S+(?:::|\.))?test_?", "", check.name).replace("_", " ")
    return name if _DESCRIPTION.fullmatch(name) else ""


def _with_input(observation: Observation) -> str:
    """What happens for this very input, or "" if the input is too long to write out."""
    check = observation.check
    symptom = best_symptom(observation)
    stdin = check.steps[0].stdin
    if check.is_plain_call:
        call = check.call.text(_LONGEST_CALL + 1)
        return f"{call} {symptom}" if len(call) <= _LONGEST_CALL else ""
    if check.is_program and isinstance(stdin, str) and len(stdin) <= _LONGEST_CALL:
        return f"the program {symptom} for the input {show(stdin.strip())}"
    return ""


def subject_of(observation: Observation) -> str:
    """What it is that goes wrong: a function's name, a short expression, or words."""
    match observation.check.steps[observation.step].action:
        case Call(function):
            return function
        case Code(source):
            return _subject_of_code(source)
    return "the program"


def _subject_of_code(source: str) -> str:
    tree = tree_of(source)
    # An error may come from any of several statements.
    if not tree or len(tree.body) != 1:
        return "the code"
    statement = tree.body[0]
    if isinstance(statement, ast.For) and len(statement.body) == 1:
        statement = statement.body[0]
    if not isinstance(statement, ast.Expr | ast.Assign):
        return "the code"
    expression = statement.value
    if isinstance(tree.body[0], ast.Expr) and len(ast.unparse(expression)) <= _LONGEST_CALL // 2:
        return ast.unparse(expression)
    return _name_in(expression) or "the code"


def _name_in(expression: ast.expr) -> str:
    """The function or attribute that gives an expression its value, apart from built-in ones."""
    match expression:
        case ast.Call(ast.Name(name), arguments) if hasattr(builtins, name):
            return _name_in(arguments[0]) if arguments else ""
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) | ast.Attribute(attr=name):
            return name
    return ""
