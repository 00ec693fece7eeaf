"""The function that the harness calls in the sandbox."""

import ast
import random
from collections.abc import Iterator
from typing import Any

from .collecting import Test, find_tests, is_test
from .fixtures import Run
from .grouping import entry_of, groups_of
from .known import Knowledge
from .model import Binding, CannotDivideError, Form, Job, LeftOutError, Scope
from .modules import read_module
from .syntax import DEFINITIONS, FUNCTIONS, is_assertion, stored_names
from .walker import Walker
from .whole import whole_test
from .writing import Writer

Result = dict[str, Any]


def divide(settings: dict[str, Any], form: int, wanted: list[str] | None) -> list[Result]:
    """A result for each test, or for each of those whose ids are `wanted`.

    It has the test's `id` and `label` (the id of its parameters), and one of: `checks`; `left_out`
    with a reason; or `obstacle`, with the reason why this form does not fit. A form past the last
    one keeps each test whole.
    """
    job = Job(**settings)
    body = read_module(job)
    tests: list[Test | None] = [*find_tests(body)]
    is_script = any(
        is_assertion(node) for e in body if not isinstance(e, DEFINITIONS) for node in ast.walk(e)
    )
    if is_script or not tests:
        tests.insert(0, None)
    results: list[Result] = []
    module, wanted_ids = _Module(body), set(wanted or ())
    for test in tests:
        name = test.id if test else ""
        if wanted is not None and name not in wanted_ids:
            continue
        if form > max(Form):
            results.append({"id": name, "label": "", "checks": [whole_test(job, body, test)]})
        else:
            results += ({"id": name} | each for each in _of_test(job, module, test, Form(form)))
    return results


class _Module:
    """The statements of a test file."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.whole, self._shared = body, [each for each in body if not is_assertion(each)]
        self.constants = {False: _constants(body), True: _constants(self._shared)}
        # A test function that nothing names cannot matter to another test. To run its `def` for
        # each of them would take quadratic time.
        named = {e.id for each in body for e in ast.walk(each) if isinstance(e, ast.Name)}
        self._needed = [
            (place, each)
            for place, each in enumerate(self._shared)
            if not (isinstance(each, FUNCTIONS) and is_test(each) and each.name not in named)
        ]
        self._places = {each: place for place, each in enumerate(self._shared)}

    def before(self, test: Test | None) -> list[ast.stmt]:
        """The statements that run before a test."""
        if not test:
            return self.whole
        own = {self._places[test.function]: test.function} if test.function in self._places else {}
        return [each for _, each in sorted((dict(self._needed) | own).items())]


def _of_test(job: Job, module: _Module, test: Test | None, form: Form) -> Iterator[Result]:
    index, count = 0, 1
    while index < count:
        label = ""
        try:
            walker, scope = _start(job, module, test, form)
            if test:
                run = Run(walker, test, scope)
                if not (cases := run.cases()):
                    raise LeftOutError("it has no parameters to run with")
                count, label = len(cases), "-".join(row[0] for row in cases[index])
                run.follow(cases[index])
            result = {"checks": _checks(walker.writer)}
        except LeftOutError as error:
            result = {"left_out": str(error)}  # type: ignore[dict-item]
        except CannotDivideError as error:
            result = {"obstacle": str(error)}  # type: ignore[dict-item]
        except Exception as error:
            # The test's own code runs here, and may raise anything.
            result = {"obstacle": f"following it raised {error!r}"}  # type: ignore[dict-item]
        yield {"label": label, **result}
        index += 1


def _start(job: Job, module: _Module, test: Test | None, form: Form) -> tuple[Walker, Scope]:
    """Run the module afresh, so that no test sees what another has changed."""
    random.seed(0)
    body, constants = module.before(test), module.constants[bool(test)]
    imports = (each for each in body if isinstance(each, ast.Import | ast.ImportFrom | ast.Try))
    reserved = {*job.defined, *(name for each in imports for name in stored_names(each))}
    walker, scope = (
        Walker(Writer(Knowledge(job), form, reserved, constants), job.shares_random),
        Scope(),
    )
    scope.names["__file__"] = Binding(job.name)
    walker.is_lazy, walker.splits_assertions = bool(test), not test
    walker.run([*body, *(test.members if test else ())], scope)
    walker.is_lazy = False
    return walker, scope


def _constants(body: list[ast.stmt]) -> list[ast.expr]:
    nodes = (node for each in body for node in ast.walk(each))
    claims = (each for each in nodes if isinstance(each, ast.Compare) or is_assertion(each))
    sides = (side for each in claims for side in ast.iter_child_nodes(each))
    named = {ast.unparse(e): e for e in sides if isinstance(e, ast.Name | ast.Attribute)}
    return [node for name, node in named.items() if name.rpartition(".")[2].isupper()]


def _checks(writer: Writer) -> list[Result]:
    groups = groups_of(writer.drafts, may_split=writer.form is Form.SHORT)
    if not groups:
        raise LeftOutError("it does not use the solution")
    checks = [entry_of(each, writer.imports) for each in groups]
    for check, group in zip(checks, groups, strict=True):
        if writer.read_by_steps & writer.answers.keys():
            check["exposed"] = check["exposed"] or "its code reads a table that holds answers"
        if not (check["exposed"] or any(each.keys for each in group)):
            check["exposed"] = "it asserts nothing, and only has to finish"
    return checks
