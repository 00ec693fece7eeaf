"""HumanEval+ and MBPP+: lists of inputs, whose answers come from the canonical solution."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

from harness.errors import InputError
from harness.importers.batch import Imported
from harness.importers.labels import implementation, try_role
from harness.importers.problems.evalplus_hooks import contract_file
from harness.importers.problems.evalplus_tasks import ONLY_FOUND, own_rule, restored
from harness.importers.problems.importer import Importer
from harness.importers.problems.prompts import described
from harness.importers.problems.records import Record
from harness.judging.recording import asking, record_now
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Limits, Role, Variant
from harness.model.check import Check
from harness.model.steps import Call, Channel, Step
from harness.values.compare import Compare, Tolerance
from harness.values.plain import object_in

_PARTS = ("base", "plus")
_LIMITS = Limits(cpu_seconds=1, memory_mb=4096, max_deaths=1)
_RECORDING_LIMITS = replace(_LIMITS, cpu_seconds=60)
_TIME_FACTOR = 4
_FLOAT_TOLERANCE = 1e-6
_RELATIVE_TOLERANCE = 1e-7
# Some answers take hundreds of megabytes. Past this size, a check expects the answer's digest.
_MAX_ANSWER_BYTES = 50_000
_DIGEST_FUNCTION = "_digest_of_answer"
_DIGEST = '''\
def _digest_of_answer(*args):
    """Stands for an answer that is too large to store. Equal answers have equal digests."""
    return _digest({function}(*args))

def _digest(answer):
    import hashlib, itertools, marshal

    def plain(value):
        if isinstance(value, (list, tuple)):
            kinds = set(map(type, value))
            if kinds == {{tuple}}:
                kinds = set(map(type, itertools.chain.from_iterable(value)))
            items = value if kinds <= {{int, str}} else map(plain, value)
            return list(items) if isinstance(value, list) else tuple(items)
        if isinstance(value, (set, frozenset, dict)):
            items = value.items() if isinstance(value, dict) else value
            return {{isinstance(value, dict): sorted(map(_digest, items))}}
        is_whole = isinstance(value, int) or isinstance(value, float) and value.is_integer()
        return int(value) if is_whole else value

    return hashlib.sha256(marshal.dumps(plain(answer), 2)).hexdigest()
'''
_RECORDER = """
def _answer(*args):
    import marshal, time

    start = time.process_time()
    value = {function}(*args){ending}
    try:
        is_large = {may_digest} and len(marshal.dumps(value, 2)) > {most}
    except ValueError:
        is_large = False
    return _digest(value) if is_large else value, is_large, time.process_time() - start
"""


def convert(record: Record, importer: Importer) -> Imported:
    runner = importer.runner
    function = record.name("entry_point")
    atol = record.data.get("atol") or 0
    if type(atol) not in (int, float) or not 0 <= atol < math.inf:
        raise record.refusal("`atol` is not a number of zero or more")
    repaired = implementation(
        Role.REPAIRED, record.text("prompt") + record.text("canonical_solution")
    )
    case = replace(described(record, function), implementations=(repaired,))
    rule = own_rule(record.task_id, function, atol)
    checks, slowest = _recorded(record, case, repaired, atol, rule, runner)
    variants = [
        Variant(number, tuple(check for check in checks if check.variant == number))
        for number in sorted({check.variant for check in checks})
    ]
    has_digests = any(check.call.function != function for check in checks)
    case = replace(
        case,
        variants=tuple(variants),
        prelude=_DIGEST.format(function=function) if has_digests else "",
        compare=Counter(check.compare for check in checks).most_common(1)[0][0],
        limits=replace(_LIMITS, cpu_seconds=max(1, math.ceil(_TIME_FACTOR * slowest))),
        scores={"base": [1], "plus": [each.number for each in variants]},
        hooks=contract_file(repaired.source.text, function, record, rule),
    )
    notes = []
    try:
        judge = runner.judge(case)
    except InputError as error:
        notes.append(f"its `contract` is left out, as {error.problems[0].cause}")
        case = replace(case, hooks=contract_file("", function, record, rule))
        try:
            judge = runner.judge(case)
        except InputError as error:
            raise record.refusal(error.problems[0].cause) from None
    if reason := try_role(judge, repaired)[0]:
        raise record.refusal(f"its canonical solution does not repeat its answers: {reason}")
    return Imported(case, tuple(notes), is_limit_measured=True)


def _recorded(
    record: Record, case: Case, repaired: Implementation, atol: float, rule: str, runner: Runner
) -> tuple[list[Check], float]:
    """The checks, and the CPU time of the canonical solution's slowest answer."""
    function = case.function
    questions = [
        Check.of_steps(
            variant, f"{part} {number}", [Step(Call("_answer", args), asking(Channel.VALUE))]
        )
        for variant, part in enumerate(_PARTS, 1)
        for number, args in enumerate(_inputs(record, f"{part}_input"), 1)
    ]
    if not questions or questions[0].variant != 1:
        raise record.refusal("`base_input` is empty")
    recorder = _RECORDER.format(
        function=function,
        ending=" is not None" if rule == ONLY_FOUND else "",
        may_digest=not (atol or rule),
        most=_MAX_ANSWER_BYTES,
    )
    prelude = _DIGEST.format(function=function) + recorder
    recording = replace(case, prelude=prelude, limits=_RECORDING_LIMITS)
    answers = record_now(runner.sandbox, recording, repaired.source, questions)
    checks = []
    slowest = 0.0
    for question, [seen] in zip(questions, answers, strict=True):
        name = question.name
        if seen.failure:
            raise record.refusal(f"its canonical solution fails `{name}`: {seen.failure.summary}")
        value, is_digest, seconds = seen.get(Channel.VALUE)
        if kind := object_in(value):
            raise record.refusal(f"its answer to `{name}` holds a `{kind}`, not a plain value")
        call = Call(_DIGEST_FUNCTION if is_digest else function, question.call.args)
        rules = _rules(value, atol)
        checks.append(
            Check.of_call(question.variant, name, call, value, compare=rules, place=f"`{name}`")
        )
        slowest = max(slowest, seconds)
    return checks, slowest


def _inputs(record: Record, key: str) -> list[tuple[Any, ...]]:
    inputs = record.decoded(key) or []
    if not (isinstance(inputs, list) and all(isinstance(each, list | tuple) for each in inputs)):
        raise record.refusal(f"`{key}` is not a list of lists of arguments")
    try:
        return [restored(record.task_id, each) for each in inputs]
    except (TypeError, ValueError, AttributeError):
        raise record.refusal(
            f"`{key}` does not have the form that this task has in MBPP+"
        ) from None


def _rules(expected: object, atol: float) -> Compare:
    """With no `atol`, only a float, or a flat sequence of floats, gets a tolerance."""
    items = expected if isinstance(expected, list | tuple) and expected else [expected]
    if atol or all(isinstance(each, float) for each in items):
        return Compare(tolerance=Tolerance(float(atol or _FLOAT_TOLERANCE), _RELATIVE_TOLERANCE))
    return Compare()
