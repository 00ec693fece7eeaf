"""Runs the `admits` expression of case.yaml in the sandbox, as a function of the parameters."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from harness.errors import InputError, Problem
from harness.judging.judge import Judge
from harness.model.results import FailureKind
from harness.model.source import Source
from harness.model.steps import Call
from harness.python.syntax import parse
from harness.repair.search.signature import named, parameters_of
from harness.sandbox.python.calls import make_calls
from harness.sandbox.python.module import Module, load_script
from harness.sandbox.python.reply import StepResult
from harness.support.files import as_typed

_SOURCE = """\
import math, re, string
true = True
def _harness_expression({}):
    return _harness_yes_or_no((
{}
    ))
"""
_USE_A_HOOK = "Define `admits(call)` in the case's contract.py instead."


class AdmitsExpression:
    """It is about the case's own `function`, and must admit the inputs of the case's checks."""

    def __init__(self, judge: Judge, reference: Source) -> None:
        case = judge.case
        self._judge = judge
        self._case = case
        parameters = parameters_of(case.function, case, reference)
        if not parameters:
            raise self._error(f"needs a `def {case.function}` in the repair", _USE_A_HOOK)
        names = ", ".join(parameter.arg for parameter in named(parameters))
        self._cure = f"Fix it. The parameters are: {names}."
        source = Source("<admits>", _SOURCE.format(self._plain(parameters), case.admits))
        self._module = Module(source, after=(load_script("judging", "hook_calls"),))
        own = [
            check
            for check in case.checks
            if check.call.function == case.function and not check.raises
        ]
        results = self._run([check.call for check in own])
        for check, result in zip(own, results, strict=True):
            where = f"the input of the case's own check at {check.place}"
            if result.failure:
                raise self._error(f"fails on {where}: {result.failure.summary}", self._cure)
            if result.value is not True:
                raise self._error(f"rejects {where}", "Fix the expression, or the check.")

    def admitted(self, calls: Sequence[Call]) -> list[bool]:
        """An exception means no, unless it shows a misspelt name."""
        results = self._run(calls)
        for call, result in zip(calls, results, strict=True):
            failure = result.failure
            if not failure:
                continue
            if failure.kind is not FailureKind.EXCEPTION or failure.exception == "NameError":
                raise self._error(f"fails on {call.text(200)}: {failure.summary}", self._cure)
        return [result.value is True for result in results]

    def _run(self, calls: Sequence[Call]) -> list[StepResult]:
        renamed = [replace(call, function="_harness_expression") for call in calls]
        return make_calls(self._judge.launcher, self._module, renamed, self._judge.hooks.limits)

    def _plain(self, parameters: ast.arguments) -> str:
        """The parameters without annotations, and without defaults that need the repair's names."""
        expression = parse(f"(\n{self._case.admits}\n)")
        used = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}

        def default(parameter: ast.arg, value: ast.expr) -> ast.expr:
            if not any(isinstance(node, ast.Name) for node in ast.walk(value)):
                return value
            if parameter.arg in used:
                cause = f"uses `{parameter.arg}`, whose default is not a literal"
                raise self._error(cause, _USE_A_HOOK)
            return ast.Constant(None)

        for each in named(parameters):
            each.annotation = None
        last = [*parameters.posonlyargs, *parameters.args][-len(parameters.defaults) :]
        parameters.defaults = list(map(default, last, parameters.defaults))
        keywords = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        parameters.kw_defaults = [
            default(each, value) if value else None for each, value in keywords
        ]
        return ast.unparse(parameters)

    def _error(self, cause: str, cure: str) -> InputError:
        place = as_typed(self._case.folder / "case.yaml")
        return InputError(Problem(place, f"`admits` {cause}", cure))
