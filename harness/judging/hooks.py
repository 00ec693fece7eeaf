"""A case's `contract.py`, which runs in the sandbox and never beside an implementation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from harness.errors import InputError, Problem, did_you_mean
from harness.model.case import Call, Case, Check, Limits, Source
from harness.model.results import Failure
from harness.sandbox.execute import Module, load_script
from harness.sandbox.pool import Sandbox
from harness.sandbox.reply import StepResult
from harness.support.files import as_typed

_VERIFIED = ("admits", "accepts")
HOOK_NAMES = (*_VERIFIED, "inputs")


class Hooks:
    """Verified against the case's own checks. Without a `contract.py` it defines nothing."""

    def __init__(self, sandbox: Sandbox, case: Case) -> None:
        self._sandbox, self._case = sandbox, case
        self.limits = case.limits.for_hooks
        self.defined = self._verified(case.hooks) if case.hooks else frozenset[str]()

    def _verified(self, source: Source) -> frozenset[str]:
        # A check that `raises` may lie outside the contract.
        checks = [check for check in self._case.checks if not check.raises]
        # A hook that always hangs should cost one timeout.
        limits = replace(self.limits, max_deaths=1)
        # The process that says what is defined also tries one hook, which mostly saves a second.
        likely = next((hook for hook in _VERIFIED if f"def {hook}(" in source.text), None)
        calls = [Call("_harness_functions"), Call("_harness_variables")]
        calls += [_trial(likely, check) for check in checks] if likely else []
        functions, variables, *tried = self.ask(calls, limits=limits)
        defined = self._defined(functions, variables)
        for hook in filter(defined.__contains__, _VERIFIED):
            trials = (_trial(hook, check) for check in checks)
            answers = tried if hook == likely else self.ask([*trials], limits=limits)
            for check, answer in zip(checks, answers, strict=True):
                if answer.value is not True:
                    raise self._disagreement(hook, check, answer.failure)
        return defined

    def _defined(self, functions: StepResult, variables: StepResult) -> frozenset[str]:
        if failure := functions.failure or variables.failure:
            raise self.fault("does not load", failure)
        for name in HOOK_NAMES:
            if name in variables.value:
                cure = f"Define it with `def {name}(...)`, or give it another name."
                raise self.fault(f"`{name}` is the name of a hook, and is no function", cure=cure)
        if defined := frozenset(HOOK_NAMES).intersection(functions.value):
            return defined
        hints = (did_you_mean(name, HOOK_NAMES) for name in functions.value)
        cure = next(filter(None, hints), "Define one, or remove the file.")
        raise self.fault("defines none of `admits`, `accepts` and `inputs`", cure=cure)

    def ask(
        self, calls: Sequence[Call], extra: Source | None = None, limits: Limits | None = None
    ) -> list[StepResult]:
        """Call functions in the hooks' namespace, where `extra` has run too."""
        assert self._case.hooks
        after = (load_script("judging", "hook_calls"), *filter(None, [extra]))
        answers = self._sandbox.call(
            Module(self._case.hooks, after=after, occasional=True), calls, limits or self.limits
        )
        # Loading comes before any argument is decoded, so no submission's value can cause this.
        for failure in (answer.failure for answer in answers):
            if failure and failure.while_loading:
                raise self.fault("does not load", failure)
        return answers

    def admits(self, calls: Sequence[Call]) -> list[StepResult]:
        return self.ask(list(map(_admits, calls)))

    def accepts(self, offers: Sequence[tuple[Check, Any]]) -> list[StepResult]:
        """Ask about each check's actual value. Only a value of True is a yes."""
        return self.ask([_accepts(check, actual) for check, actual in offers])

    def _disagreement(self, hook: str, check: Check, failure: Failure | None) -> InputError:
        part = "input" if hook == "admits" else "expected value"
        deed = "fails on" if failure else "rejects"
        cause = f"`{hook}` {deed} the {part} of the case's own check at {check.place}"
        cure = "Mend the hook, or the check. The input is in `call.args` and `call.kwargs`."
        return self.fault(cause, failure, hook, cure)

    def fault(
        self,
        cause: str,
        failure: Failure | None = None,
        hook: str = "",
        cure: str = "Mend the file. No code was judged.",
    ) -> InputError:
        """Blame `contract.py`, at the line that failed or else where `hook` is defined."""
        assert self._case.hooks
        lines = enumerate(self._case.hooks.text.split("\n"), 1)
        definition = next((n for n, text in lines if text.startswith(f"def {hook}(")), None)
        line = (failure and failure.line) or definition
        place = as_typed(self._case.folder / self._case.hooks.name) + (f":{line}" if line else "")
        return InputError(Problem(place, f"{cause}: {failure.summary}" if failure else cause, cure))


def _trial(hook: str, check: Check) -> Call:
    """The call to which a hook must say yes."""
    return _admits(check.call) if hook == "admits" else _accepts(check, check.expected)


def _admits(call: Call) -> Call:
    return call.passed_to("_harness_admits", call.function)


def _accepts(check: Check, actual: object) -> Call:
    return check.call.passed_to("_harness_accepts", actual, check.expected, check.call.function)
