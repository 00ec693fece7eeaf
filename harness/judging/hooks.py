"""Calls the hooks of a case's `contract.py`.

They run in the sandbox, and never in the same process as an implementation, because `accepts` is
given the expected value.
"""

import marshal
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from harness.errors import InputError, Problem, did_you_mean
from harness.model.case import Call, Case, Check, Limits, Source
from harness.model.results import Failure
from harness.sandbox.execute import Batch, Execution, Launcher, Module, call_step, load_script
from harness.sandbox.reply import StepResult
from harness.support.files import as_typed
from harness.values.codec import encode

if TYPE_CHECKING:
    from harness.sandbox.inside.protocol import StepData

# These must say yes to the case's own checks.
_VERIFIED = ("admits", "accepts")
HOOK_NAMES = (*_VERIFIED, "inputs")
_SEED_RANDOM = Source("<seed>", "__import__('random').seed(0)")


class Hooks:
    """A case's hooks, once they are verified. `defined` is empty without a `contract.py`."""

    def __init__(self, launcher: Launcher, case: Case) -> None:
        self._launcher, self._case = launcher, case
        self.limits = case.limits.for_hooks
        self.defined = launcher.run(self._verify(case.hooks)) if case.hooks else frozenset[str]()

    async def _verify(self, source: Source) -> frozenset[str]:
        # A check that `raises` may lie outside the contract.
        checks = [check for check in self._case.checks if not check.raises]
        # A hook that always hangs should cost one timeout.
        limits = replace(self.limits, max_deaths=1)
        # This runs only once, so it does not preload, and has to seed `random` by itself.
        before = (_SEED_RANDOM,) if b"random" in source.data else ()
        module = replace(self._module(), before=before, preload=False)
        # The process that says what is defined also tries one hook, which mostly saves a second.
        likely = next((hook for hook in _VERIFIED if f"def {hook}(" in source.text), None)
        steps = [_step("_harness_functions", Call("")), _step("_harness_variables", Call(""))]
        steps += [_trial(likely, check) for check in checks] if likely else []
        functions, variables, *tried = await self._run(steps, module, limits)
        defined = self._defined(functions, variables)
        for hook in filter(defined.__contains__, _VERIFIED):
            trials = (_trial(hook, check) for check in checks)
            results = tried if hook == likely else await self._run([*trials], module, limits)
            for check, result in zip(checks, results, strict=True):
                if result.value is not True:
                    raise self._disagreement(hook, check, result.failure)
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

    def _module(self, *scripts: Source) -> Module:
        assert self._case.hooks
        return Module(self._case.hooks, after=(load_script("judging", "hook_calls"), *scripts))

    async def _run(
        self, steps: list["StepData"], module: Module, limits: Limits
    ) -> list[StepResult]:
        results = await Execution(module, limits).run(Batch([steps]))
        # Loading comes before any argument is decoded, so no submission's value can cause this.
        for failure in (result.failure for result in results):
            if failure and failure.while_loading:
                raise self.fault("does not load", failure)
        return results

    def call(self, script: Source, call: Call, limits: Limits) -> StepResult:
        """Call a function of one of our scripts, which runs in the hooks' namespace."""
        steps = [_step(call.function, call)]
        return self._launcher.run(self._run(steps, self._module(script), limits))[0]

    def admits(self, calls: Sequence[Call]) -> list[StepResult]:
        steps = list(map(_admits_step, calls))
        return self._launcher.run(self._run(steps, self._module(), self.limits))

    async def accepts(self, values: Sequence[tuple[Check, Any]]) -> list[StepResult]:
        """Ask about each check's actual value. Only a result of True is a yes."""
        steps = [_accepts_step(check, actual) for check, actual in values]
        return await self._run(steps, self._module(), self.limits)

    def _disagreement(self, hook: str, check: Check, failure: Failure | None) -> InputError:
        part = "input" if hook == "admits" else "expected value"
        verb = "fails on" if failure else "rejects"
        cause = f"`{hook}` {verb} the {part} of the case's own check at {check.place}"
        cure = "Fix the hook, or the check. The input is in `call.args` and `call.kwargs`."
        return self.fault(cause, failure, hook, cure)

    def fault(
        self,
        cause: str,
        failure: Failure | None = None,
        hook: str = "",
        cure: str = "Fix the file. No code was judged.",
    ) -> InputError:
        """An error in `contract.py`, at the line that failed or else where `hook` is defined."""
        assert self._case.hooks
        lines = enumerate(self._case.hooks.text.split("\n"), 1)
        definition = next((n for n, text in lines if text.startswith(f"def {hook}(")), None)
        line = (failure and failure.line) or definition
        place = as_typed(self._case.folder / self._case.hooks.name) + (f":{line}" if line else "")
        return InputError(Problem(place, f"{cause}: {failure.summary}" if failure else cause, cure))


def _step(function: str, call: Call, *first: object) -> "StepData":
    """Call a function with `first`, followed by the arguments of `call`."""
    args, kwargs = call.encoded
    return call_step(function, marshal.dumps(([*map(encode, first), *args], kwargs)))


def _trial(hook: str, check: Check) -> "StepData":
    """The step to which a hook must say yes."""
    return _admits_step(check.call) if hook == "admits" else _accepts_step(check, check.expected)


def _admits_step(call: Call) -> "StepData":
    return _step("_harness_admits", call, call.function)


def _accepts_step(check: Check, actual: object) -> "StepData":
    return _step("_harness_accepts", check.call, actual, check.expected, check.call.function)
