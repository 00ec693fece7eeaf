"""Calls the hooks of a case's `contract.py`.

They run in the sandbox, and never in the same process as an implementation, because `accepts` is
given the expected value.
"""

import marshal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from harness.errors import InputError, Problem, did_you_mean
from harness.judging.comparing import HOOK_CHANNELS, expected_value
from harness.judging.programs.building import Builder
from harness.model import stand_in
from harness.model.case import VALIDATOR_SETTING, Case, Limits
from harness.model.check import Check
from harness.model.entries import data_files
from harness.model.results import Failure
from harness.model.source import Source
from harness.model.steps import (
    Call,
    Channel,
    Code,
    Criterion,
    Program,
    bytes_of,
    text_of,
    text_or_bytes,
)
from harness.sandbox.jobs import Launcher
from harness.sandbox.python.execute import Batch, Execution, call_step
from harness.sandbox.python.module import Module, load_script
from harness.sandbox.python.preloading import may_import
from harness.sandbox.python.reply import StepResult
from harness.support.files import as_typed
from harness.values.codec import encode

if TYPE_CHECKING:
    from harness.judging.validator import Validator
    from harness.sandbox.python.inside.protocol import StepData

# These must say yes to the case's own checks.
_VERIFIED = ("admits", "accepts")
HOOK_NAMES = (*_VERIFIED, "inputs")
_SETTINGS = ("EXPECTED_IS_VALID", "HOOK_CPU_SECONDS")
_MAX_HOOK_SECONDS = 3600
_SEED_RANDOM = Source("<seed>", "__import__('random').seed(0)")


class HookQuestion(NamedTuple):
    """What `accepts` is asked. `actual_json` replaces an `actual` that was too large to decode."""

    check: Check
    step: int
    channel: Channel
    file: str
    actual: Any
    expected: Any
    actual_json: bytes = b""


class _HookTrial(NamedTuple):
    """A step that asks a hook about one of the case's own checks. The hook must say yes."""

    check: Check
    step: "StepData"


class HookFacts(NamedTuple):
    """What verifying a case's hooks has shown. `Hooks` has the same attributes."""

    defined: frozenset[str]
    accepts_expected: bool
    limits: Limits


class Hooks:
    """A case's hooks, once they are verified. `defined` is empty without a `contract.py`."""

    def __init__(
        self,
        launcher: Launcher,
        case: Case,
        builder: Builder | None = None,
        known: HookFacts | None = None,
    ) -> None:
        """`known` are the `facts` of just these hooks, if they have been verified before."""
        self._launcher = launcher
        self._builder = builder
        self._validator: Validator | None = None
        self._case = case
        self.limits = case.limits.for_hooks
        # Whether `accepts` says yes to each expected value of the case's own checks.
        self.accepts_expected = True
        self.defined = frozenset[str]()
        if not case.hooks:
            return
        # A validator, which is what other files are for, has to be built in every run.
        if known and not case.hooks.files:
            self.defined, self.accepts_expected, self.limits = known
        else:
            self.defined = launcher.run(self._verify(case.hooks))

    @property
    def facts(self) -> HookFacts:
        return HookFacts(self.defined, self.accepts_expected, self.limits)

    async def _verify(self, source: Source) -> frozenset[str]:
        # This runs only once, so it does not preload, and has to seed `random` by itself.
        before = (_SEED_RANDOM,) if may_import(source.data, b"random") else ()
        module = replace(self._module(), before=before, preload=False)

        # The process that says what is defined also tries one hook, which mostly saves a second.
        likely = _likely_hook(source)
        first_trials = self._trials(likely) if likely else []
        questions = ("_harness_functions", "_harness_variables", "_harness_settings")
        steps = [_step(name, Call("")) for name in questions]
        steps += [trial.step for trial in first_trials]
        functions, variables, settings, *first_results = await self._run_once(steps, module)
        defined = self._defined(functions, variables)
        self._take(settings)

        to_try = defined if self.accepts_expected else defined - {"accepts"}
        for hook in _VERIFIED:
            if hook not in to_try:
                continue
            if hook == likely:
                self._require_yes(hook, first_trials, first_results)
            else:
                await self._try(hook, self._trials(hook), module)
        if "accepts" in to_try:
            # These are tried one at a time, so that the case's data is never all in memory.
            for check in self._case.checks:
                if data_files([check]):
                    await self._try("accepts", self._accepts_trials(check), module)
        if source.files:
            await self._start_validator(defined, module)
            return defined | {"accepts"}
        return defined

    async def _start_validator(self, defined: frozenset[str], module: Module) -> None:
        # Imported here, so that it costs other cases nothing.
        from harness.judging.validator import Validator

        if "accepts" in defined:
            raise self.fault(f"has both `accepts` and `{VALIDATOR_SETTING}`", cure="Keep one.")
        step = _step("_harness_validator_arguments", Call(""))
        [arguments] = await self._run_once([step], module)
        if arguments.failure:
            raise self.fault(f"`{VALIDATOR_SETTING}` cannot be read", arguments.failure)
        # A validator may use an answer file in any way, so that need not be a right output.
        self.accepts_expected = False
        builder = self._builder or Builder(self._launcher)
        self._validator = await Validator.of(self._case, builder, arguments.value, self.limits)

    async def _run_once(self, steps: list["StepData"], module: Module) -> list[StepResult]:
        """A hook that always hangs should cost one timeout."""
        return await self._run(steps, module, replace(self.limits, max_deaths=1))

    def _take(self, settings: StepResult) -> None:
        if settings.failure or not 0 <= settings.value[1] <= _MAX_HOOK_SECONDS:
            cure = f"Write a number of seconds, up to {_MAX_HOOK_SECONDS}."
            raise self.fault("`HOOK_CPU_SECONDS` is no time limit", cure=cure)
        self.accepts_expected, seconds = settings.value
        self.limits = replace(self.limits, cpu_seconds=max(seconds, self.limits.cpu_seconds))

    def _trials(self, hook: str) -> list[_HookTrial]:
        """`admits` may reject a call that `raises`. A check with a `!file` is tried by itself."""
        trials = []
        for check in self._case.checks:
            if hook == "admits":
                if check.call.function and not check.raises:
                    trials.append(_HookTrial(check, _admits_step(check.call)))
            elif not data_files([check]):
                trials += self._accepts_trials(check)
        return trials

    def _accepts_trials(self, check: Check) -> list[_HookTrial]:
        return [_HookTrial(check, self._accepts_step(each)) for each in _own_answers(check)]

    async def _try(self, hook: str, trials: list[_HookTrial], module: Module) -> None:
        results = await self._run_once([trial.step for trial in trials], module)
        self._require_yes(hook, trials, results)

    def _require_yes(self, hook: str, trials: list[_HookTrial], results: list[StepResult]) -> None:
        for trial, result in zip(trials, results, strict=True):
            if result.value_json == b"true":
                continue
            if result.failure or result.value not in (True, None):
                raise self._disagreement(hook, trial.check, result.failure)

    def _defined(self, functions: StepResult, variables: StepResult) -> frozenset[str]:
        if failure := functions.failure or variables.failure:
            raise self.fault("does not load", failure)
        for name in HOOK_NAMES:
            if name in variables.value:
                cure = f"Define it with `def {name}(...)`, or give it another name."
                raise self.fault(f"`{name}` is the name of a hook, and is no function", cure=cure)
        defined = frozenset(HOOK_NAMES).intersection(functions.value)
        if defined or VALIDATOR_SETTING in variables.value:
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
        for result in results:
            failure = result.reported_failure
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

    async def accepts(self, questions: Sequence[HookQuestion]) -> list[StepResult]:
        """Only a result of True is a yes. None leaves the decision to the usual comparison."""
        if self._validator:
            return [await self._validator.accepts(each) for each in questions]
        steps = list(map(self._accepts_step, questions))
        return await self._run(steps, self._for_accepts, self.limits)

    @cached_property
    def _for_accepts(self) -> Module:
        return replace(self._module(), precompile=True)

    def _accepts_step(self, question: HookQuestion) -> "StepData":
        check = question.check
        details = {}
        if self._case.files or not check.is_plain_call:
            details = self._details(question)
            details["files"] = {name: _plain(each) for name, each in details["files"].items()}
        leading = [_plain(question.actual), _plain(question.expected), check.call.function, details]
        step = _step("_harness_accepts", check.call, leading)
        if question.actual_json:
            step["first_json"] = question.actual_json
            step["has_tags"] = True
        return step

    def fingerprint(self, question: HookQuestion) -> str:
        """The mark by which a bundle's stand-in for `accepts` knows this answer."""
        call = question.check.call
        seen = SimpleNamespace(
            function=call.function, args=call.args, kwargs=call.kwargs, **self._details(question)
        )
        return stand_in.fingerprint(seen, question.actual, question.expected)

    def _details(self, question: HookQuestion) -> dict[str, Any]:
        """The attributes of the hook's `call` that a plain call has no use for."""
        step = question.check.steps[question.step]
        files = self._case.files | question.check.files
        return {
            "channel": question.channel.value,
            "file": question.file,
            "run": step.action.source if isinstance(step.action, Code) else "",
            "argv": list(step.action.argv) if isinstance(step.action, Program) else [],
            "stdin": text_of(step.stdin or ""),
            "files": {name: text_or_bytes(bytes_of(each)) for name, each in files.items()},
        }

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
        place = as_typed(self._case.folder / self._case.hooks.name)
        line = _line_of_definition(self._case.hooks, hook)
        if failure:
            cause += f": {failure.summary}"
            line = failure.line or line
        if line:
            place += f":{line}"
        return InputError(Problem(place, cause, cure))


def _line_of_definition(source: Source, hook: str) -> int | None:
    for number, text in enumerate(source.text.split("\n"), 1):
        if text.startswith(f"def {hook}("):
            return number
    return None


def _likely_hook(source: Source) -> str:
    """A hook that can be tried before the file has been loaded, or "" if there is none."""
    # A trial has to wait for the file's settings, if it has any.
    if any(name in source.text for name in _SETTINGS):
        return ""
    return next((hook for hook in _VERIFIED if f"def {hook}(" in source.text), "")


def _step(function: str, call: Call, leading: Sequence[object] = ()) -> "StepData":
    """Call a function with `leading`, which are encoded, and then the arguments of `call`."""
    args, kwargs = call.encoded
    return _hook_step(function, marshal.dumps(([*leading, *args], kwargs)))


def _hook_step(function: str, arguments: bytes) -> "StepData":
    step = call_step(function, arguments)
    # A hook gets a table in its plain form, and so needs no pandas.
    step.pop("has_tables", None)
    return step


def _plain(value: object) -> object:
    """Encode a value. Text needs no encoding, and a `!file` may be longer than a value can be."""
    if isinstance(value, bytes):
        return {"$type": "bytes", "value": value.hex()}
    return value if isinstance(value, str) else encode(value)


def _admits_step(call: Call) -> "StepData":
    step = _hook_step("_harness_admits", call.packed)
    step["leading"] = call.function
    return step


def _own_answers(check: Check) -> Iterator[HookQuestion]:
    """Each expected value of a check that `accepts` decides, offered as the actual one."""
    for index, step in enumerate(check.steps):
        for each in step.expectations:
            if each.channel in HOOK_CHANNELS and not isinstance(each.value, Criterion):
                value = expected_value(each, step)
                yield HookQuestion(check, index, each.channel, each.file, value, value)
