"""APPS, TACO and LiveCodeBench: inputs with answers, for a program or for a function."""

import base64
import json
import pickletools
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from harness.importers.batch import Imported
from harness.importers.problems.records import Record
from harness.judging.runner import Runner
from harness.model.case import Case, Limits, Variant
from harness.model.check import Check
from harness.model.steps import Call, Channel, Code, Expectation, Program, Step
from harness.support.files import MEGABYTE
from harness.values.compare import Compare, Tolerance
from harness.values.show import shorten

_MAX_UNPACKED_BYTES = 1024 * MEGABYTE
# Longer arguments would make the YAML slow to read. They stay JSON, and are read from `stdin`.
_MAX_INLINE_ARGUMENTS = 20_000
_CALL_RULES = Compare(any_sequence=True)
_ADAPTER = '''\
import solution

def {name}(*args):
    """A submission may define the function, or a class `Solution` with that method."""
    owner = solution.Solution() if hasattr(solution, "Solution") else solution
    return owner.{name}(*args)
'''
_CALL_FROM_STDIN = "import json, sys\n{name}(*map(json.loads, sys.stdin))"


class _Rules(NamedTuple):
    """What a benchmark's own runner does. It puts the `prelude` before each submission."""

    prelude: str
    text: Compare
    limits: Limits


_APPS = _Rules(
    '''\
import collections, fractions, heapq, itertools, math, random, sys, time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import *
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from sys import stdin, stdout
from typing import List, Tuple

class _NumPy:
    """NumPy is slow to import, so only code that uses it does that."""

    def __getattr__(self, name):
        return getattr(__import__("numpy"), name)

np = _NumPy()
''',
    Compare(text="tokens", tolerance=Tolerance(abs=1e-6, rel=1e-5)),
    Limits(cpu_seconds=4, memory_mb=4096, max_deaths=1),
)
# A later module's names replace an earlier one's, so the order matters.
_OPENED_MODULES = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
_LIVE_CODE_BENCH = _Rules(
    "".join(f"from {name} import *\n" for name in (*_OPENED_MODULES, "builtins", "typing"))
    + "".join(f"import {name}\n" for name in _OPENED_MODULES)
    + "sys.setrecursionlimit(50_000)\n",
    # With a tolerance of zero, `1.50` equals `1.5`.
    Compare(text="lines", tolerance=Tolerance()),
    Limits(cpu_seconds=6, memory_mb=4096, max_deaths=1),
)


class _Test(NamedTuple):
    """For a function, `input` is the list of its arguments."""

    input: Any
    output: Any
    hidden: bool = False


def apps(record: Record, runner: Runner) -> Imported:
    given = record.decoded("input_output") if record.has("input_output") else record.data
    given = given if isinstance(given, Mapping) else {}
    inputs, outputs = given.get("inputs"), given.get("outputs")
    if not (isinstance(inputs, list) and isinstance(outputs, list) and inputs):
        raise record.refusal("it has no tests", "It needs the lists `inputs` and `outputs`.")
    if len(inputs) != len(outputs):
        raise record.refusal(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
    function, rules = given.get("fn_name"), _APPS
    if not function:
        inputs, outputs = ([_joined(record, each) for each in side] for side in (inputs, outputs))
    elif all(isinstance(each, str) for each in (*inputs, *outputs)):
        # This is how LiveCodeBench hands its tests to a runner in the manner of APPS.
        inputs, rules = [_arguments(record, each) for each in inputs], _LIVE_CODE_BENCH
        outputs = [record.from_json(each, "an output") for each in outputs]
    else:
        if not all(isinstance(each, list) for each in inputs):
            raise record.refusal("an input is not a list of arguments")
        # The problems from Codewars wrap each answer in a list. Those with a class do not.
        is_wrapped = all(isinstance(each, list) and len(each) == 1 for each in outputs)
        if is_wrapped and "class Solution" not in record.text("starter_code"):
            outputs = [each[0] for each in outputs]
        inputs = [[*map(_with_number_keys, each[:1]), *each[1:]] for each in inputs]
        outputs = list(map(_with_number_keys, outputs))
    tests = list(map(_Test, inputs, outputs))
    return _case(record, record.text("name"), record.text("question"), function, tests, rules)


def _joined(record: Record, text: object) -> str:
    lines: list[Any] = text if isinstance(text, list) else [text]
    if not all(isinstance(line, str) for line in lines):
        raise record.refusal("it has no `fn_name`, and an input or an output is not text")
    return "\n".join(lines)


def _with_number_keys(value: object) -> object:
    """JSON has turned the keys of a dict into text. The official runner turns them back."""
    if isinstance(value, dict) and all(re.fullmatch("-?[0-9]{1,99}", str(key)) for key in value):
        return {int(key): item for key, item in value.items()}
    return value


def live_code_bench(record: Record, runner: Runner) -> Imported:
    metadata = record.decoded("metadata") or {}
    if not isinstance(metadata, Mapping):
        raise record.refusal("`metadata` is not a mapping")
    function, tests = metadata.get("func_name"), []
    for key, hidden in (("public_test_cases", False), ("private_test_cases", True)):
        for each in _listed_tests(record, key):
            text, answer = each["input"], each["output"]
            if function:
                text, answer = _arguments(record, text), record.from_json(answer, "an output")
            elif each.get("testtype") == "functional":
                raise record.refusal("its tests call a function, and `metadata` has no `func_name`")
            tests.append(_Test(text, answer, hidden))
    if not tests:
        raise record.refusal("it has no tests")
    title, question = record.text("question_title"), record.text("question_content")
    return _case(record, title, question, function, tests, _LIVE_CODE_BENCH)


def _listed_tests(record: Record, key: str) -> list[Any]:
    value = record.data.get(key)
    if isinstance(value, str) and value and not value.lstrip().startswith("["):
        tests = record.from_json(_pickled_text(record, key, value), f"`{key}`")
    else:
        tests = record.decoded(key) or []
    if not isinstance(tests, list) or not all(
        isinstance(each, Mapping) and all(isinstance(each.get(k), str) for k in ("input", "output"))
        for each in tests
    ):
        raise record.refusal(f"`{key}` is not a list of tests with an `input` and an `output`")
    return tests


def _pickled_text(record: Record, key: str, packed: str) -> str:
    """The one text in a compressed pickle. The pickle is only listed: loading it could run code."""
    framing = ("PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP")
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(packed), _MAX_UNPACKED_BYTES)
        parts = ((op.name, arg) for op, arg, _ in pickletools.genops(data))
        content = (part for part in parts if part[0] not in framing)
        (name, text), more = next(content, ("", None)), next(content, None)
    except (ValueError, zlib.error):
        raise record.refusal(f"`{key}` is neither JSON nor a compressed pickle") from None
    if more or "UNICODE" not in name:
        raise record.refusal(f"`{key}` is a pickle of something other than one text")
    return str(text)


def _arguments(record: Record, lines: str) -> list[Any]:
    return [record.from_json(line, "an argument") for line in lines.strip().split("\n")]


def _case(
    record: Record, title: str, question: str, function: Any, tests: Sequence[_Test], rules: _Rules
) -> Imported:
    if function and not (isinstance(function, str) and function.isidentifier()):
        raise record.refusal(f"`{function}` is not the name of a function")
    compare = _CALL_RULES if function else rules.text
    checks = tuple(
        Check.of_steps(
            1,
            f"test {number}",
            [_step(function, test, compare)],
            compare=compare,
            hidden=test.hidden,
        )
        for number, test in enumerate(tests, 1)
    )
    starter = record.text("starter_code").strip()
    case = Case(
        record.case_id,
        shorten(" ".join(title.split()), 100) or record.task_id,
        (Variant(1, checks),),
        contract=f"{question.strip()}\n\n{starter}".strip(),
        function=function or Case.function,
        task_id=record.task_id,
        prelude=rules.prelude,
        compare=compare,
        limits=rules.limits,
        program=not function,
        setup=_ADAPTER.format(name=function) if function else "",
    )
    return Imported(case)


def _step(function: str | None, test: _Test, compare: Compare) -> Step:
    if not function:
        printed = Expectation(Channel.STDOUT, test.output)
        return Step(Program(), (printed,), compare=compare, stdin=test.input)
    returned = (Expectation(Channel.VALUE, test.output),)
    call = Call(function, tuple(test.input))
    # Other data has tags that plain JSON would lose.
    if len(call.packed) > _MAX_INLINE_ARGUMENTS and b"$type" not in call.packed:
        lines = "".join(json.dumps(each) + "\n" for each in test.input)
        code = Code(_CALL_FROM_STDIN.format(name=function))
        return Step(code, returned, compare=compare, stdin=lines)
    return Step(call, returned, compare=compare)
