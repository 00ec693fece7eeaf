"""The function that the harness calls in the sandbox."""

import ast
import random
from typing import Any

from harness.python.names import reads

from .claims import Claims
from .collecting import Owner, owner_named
from .examples import Session
from .fixtures import TestRun, share_values
from .grouping import entry_of, groups_of, is_circular
from .known import Knowledge
from .model import (
    CannotDivideError,
    DivisionJob,
    Example,
    LeftOutError,
    NameBinding,
    Scope,
    Test,
    TestForm,
)
from .modules import ModuleReader
from .reasons import Reason, Why
from .rewording import Answers
from .syntax import DEFINITIONS, assigns, is_assertion
from .tables import parameter_tables
from .walker import Walker
from .whole import whole_doctest, whole_test
from .writing import Writer

Result = dict[str, Any]


def divide(job: dict[str, Any], wanted: list[tuple[dict[str, Any], int]]) -> list[Result]:
    """A result for each test, in the form that is wanted of it.

    It has one of: `checks`, each with its `setup`, `steps` and the reason why it is `exposed`;
    `left_out`, with a reason; or `obstacle`, which says why this form does not fit.
    """
    file = _File(DivisionJob(**job))
    return [_result(file, Test(**test), TestForm(form)) for test, form in wanted]


def _result(file: "_File", test: Test, form: TestForm) -> Result:
    try:
        if form is TestForm.WHOLE:
            return {"checks": [file.whole(test) | {"exposed": (Why.WHOLE.name, "")}]}
        walker = file.follow(test, form)
        checks = _checks(walker.writer, test)
        return {"checks": checks, "has_guessed": walker.claims.has_guessed}
    except LeftOutError as error:
        return {"left_out": (error.reason.why.name, error.reason.detail)}
    except CannotDivideError as error:
        return {"obstacle": str(error)}
    except Exception as error:
        # The test's own code runs here, and may raise anything.
        return {"obstacle": f"following it raised {error!r}"}


class _File:
    def __init__(self, job: DivisionJob) -> None:
        self.job = job
        self._body = ModuleReader(job).test_file()
        self._answers = Answers(self._body)
        self._unbound = _unbound_in(self._body)
        self._imported = _imported_in(self._body)
        self._owners: dict[tuple[str, ...], Owner] = {}
        # A test function or a class that nothing names cannot matter to another test. To run its
        # definition for each of them would take quadratic time.
        named = {e.id for each in self._body for e in ast.walk(each) if isinstance(e, ast.Name)}
        classes = {each.name for each in self._body if isinstance(each, ast.ClassDef)}
        idle = {*job.test_names, *classes} - named
        self._before_a_test = [
            each
            for each in self._body
            if not (is_assertion(each) or (isinstance(each, DEFINITIONS) and each.name in idle))
        ]
        self._tables = parameter_tables(self._body)

    def whole(self, test: Test) -> Result:
        if test.examples:
            return whole_doctest(self.job, test)
        return whole_test(self.job, self._body, test)

    def follow(self, test: Test, form: TestForm) -> Walker:
        """The module runs afresh for each test, so that none sees what another has computed."""
        random.seed(0)
        scope = Scope()
        if self.job.shares_names:
            scope.names["__name__"] = NameBinding(self.job.module)
        if test.examples:
            return self._follow_examples(test, form, scope)
        scope.names["__file__"] = NameBinding(self.job.name)
        walker = self._walker(test, form, self._imported, self._answers)
        if not test.path:
            walker.splits_assertions = True
            walker.run(self._body, scope)
            return self._finished(walker, scope)
        classes = tuple(test.path[:-1])
        if classes not in self._owners:
            self._owners[classes] = owner_named(list(classes), self._body, self.job.test_names)
        # What the file computes as it loads has to succeed, even if no test uses it.
        walker.is_lazy = not test.is_last_of_file
        members = [(name, self._owners[classes].members) for name in classes]
        module = self._without_tables(scope) if walker.is_lazy else self._before_a_test
        for name, body in [("module", module), *members]:
            walker.writer.shared_by = name
            walker.run(body, scope)
            share_values(walker.writer, scope.names)
        walker.is_lazy = False
        walker.writer.shared_by = ""
        TestRun(walker, test, self._owners[classes], scope).follow()
        return self._finished(walker, scope)

    def _without_tables(self, scope: Scope) -> list[ast.stmt]:
        """What is left to run once each table of parameters is known by its source alone."""
        for name, statement in self._tables.items():
            scope.names[name] = NameBinding(origin=(statement.value, scope))
        tables = set(self._tables.values())
        return [each for each in self._before_a_test if each not in tables]

    def _finished(self, walker: Walker, scope: Scope) -> Walker:
        walker.claims.add_unused(scope)
        if not self.job.shares_names:
            walker.writer.guard(walker.knowledge.open_to_solution & self._unbound, scope)
        return walker

    def _follow_examples(self, test: Test, form: TestForm, scope: Scope) -> Walker:
        examples = [Example(*each) for each in test.examples]
        texts = [test.before, *(each.source for each in examples)]
        before, *bodies = map(ModuleReader(self.job).read, texts)
        statements = [each for body in (before, *bodies) for each in body]
        walker = self._walker(test, form, _imported_in(statements), Answers(statements))
        walker.knowledge.import_all(self.job.module, scope)
        walker.is_lazy = True
        walker.run([each for each in before if not is_assertion(each)], scope)
        walker.is_lazy = False
        if test.is_in_solution:
            sources = [ast.parse(each.source) for each in examples]
            walker.writer.guard(_unbound_in([e for tree in sources for e in tree.body]), scope)
        keeps_last_value = any("_" in reads(each) for each in statements)
        session = Session(walker, scope, keeps_last_value, test.is_otters)
        for example, body in zip(examples, bodies, strict=True):
            if body:
                session.follow(example, body)
        return walker

    def _walker(self, test: Test, form: TestForm, imported: set[str], answers: Answers) -> Walker:
        reserved = {*self.job.defined, *imported}
        writer = Writer(Knowledge(self.job), form, reserved)
        return Walker(Claims(writer, test, answers))


def _imported_in(body: list[ast.stmt]) -> set[str]:
    imports = (each for each in body if isinstance(each, ast.Import | ast.ImportFrom | ast.Try))
    return assigns(*imports)


def _unbound_in(body: list[ast.stmt]) -> set[str]:
    return reads(*body) - assigns(*body)


def _checks(writer: Writer, test: Test) -> list[Result]:
    may_split = writer.form <= TestForm.DIVIDED and test.may_split
    groups = groups_of(writer.drafts, may_split)
    if not groups:
        raise LeftOutError(Reason(Why.NOT_ABOUT_THE_SOLUTION))
    checks = []
    for group in groups:
        reason = next((each.exposed for each in group if each.exposed), None)
        if not reason and writer.read_by_steps & writer.answers.keys():
            reason = Reason(Why.READS_ANSWERS)
        if not reason and not any(each.keys for each in group):
            reason = Reason(Why.ASSERTS_NOTHING)
        if not reason and is_circular(group):
            reason = Reason(Why.CIRCULAR)
        exposed = reason and (reason.why.name, reason.detail)
        checks.append(entry_of([*writer.guards, *group], writer) | {"exposed": exposed})
    return checks
