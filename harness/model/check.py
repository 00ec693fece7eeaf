"""A check: one row of a table."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.model.steps import Call, Channel, Code, Content, Criterion, Expectation, Program, Step
from harness.support.cached import cached_property
from harness.values.compare import Compare

_NO_CALL = Call("")
_NO_VALUE = Expectation(Channel.VALUE, None)


@dataclass(frozen=True)
class Check:
    """A list of `steps`, which passes if each of them holds.

    It has one step that makes a call, one step that runs a program, or any number of steps of code.
    `compare` already includes the case's rules. Only a step of code can have other rules than its
    check.
    """

    variant: int
    name: str
    steps: tuple[Step, ...]
    compare: Compare = field(default_factory=Compare)
    hidden: bool = False
    points: float = 1
    place: str = field(default="", compare=False)
    setup: str = ""
    files: dict[str, Content] = field(default_factory=dict)
    hint: str = ""
    # Shown to a student who passes it.
    praise: str = ""
    # Its steps hold their own assertions, so the answers are in the process of the code.
    exposed: bool = False
    # The question at whose `grader.check` cell a notebook is held while this check runs.
    checkpoint: str = ""
    # Whether `call`, `expected` and `raises` say all that the check does.
    is_plain_call: bool = field(init=False, compare=False, repr=False)
    _expected: Expectation = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        # Not properties: they are read many times for every check.
        step = self.steps[0]
        is_plain_call = step.is_plain_call and not (self.setup or self.files or self.checkpoint)
        object.__setattr__(self, "is_plain_call", is_plain_call)
        object.__setattr__(self, "_expected", _value_expected_of(step))

    @classmethod
    def of_steps(cls, variant: int, name: str, steps: Sequence[Step], **others: Any) -> "Check":
        """A call or a program gives the check its rules. `others` are the fields after `steps`."""
        if not isinstance(steps[0].action, Code):
            others.setdefault("compare", steps[0].compare)
        return cls(variant, name, tuple(steps), **others)

    @classmethod
    def of_call(
        cls,
        variant: int,
        name: str,
        call: Call,
        expected: object = None,
        raises: str | None = None,
        **others: Any,
    ) -> "Check":
        """The commonest check: one call, which must give a value or raise an exception."""
        expectations = () if raises else (Expectation(Channel.VALUE, expected),)
        rules = others.setdefault("compare", Compare())
        return cls(variant, name, (Step(call, expectations, raises, rules),), **others)

    @property
    def call(self) -> Call:
        """The call that it makes. For code or a program, an empty one."""
        action = self.steps[0].action
        return action if isinstance(action, Call) else _NO_CALL

    @property
    def expected(self) -> Any:
        """The value that its call must give, or None if it names none."""
        return self._expected.value

    @property
    def raises(self) -> str | None:
        """The exception that its call must raise, or None."""
        step = self.steps[0]
        return step.raises if isinstance(step.action, Call) else None

    @property
    def expected_json(self) -> str:
        return self._expected.json

    @cached_property
    def likeness(self) -> bytes:
        """A hash of all that a student's feedback on a wrong answer takes from a plain call.

        It is empty for any other check, and for one that expects an exception.
        """
        if not self.is_plain_call or self.raises:
            return b""
        told = self.name, self.exposed, self.hint
        asked = self.call.key, self.expected_json, self.steps[0].compare
        return hashlib.sha256(ascii((told, asked)).encode()).digest()

    @property
    def is_program(self) -> bool:
        return isinstance(self.steps[0].action, Program)

    @property
    def step_sources(self) -> list[str]:
        """The source of each step of code. A call or a program has none."""
        return [step.action.source for step in self.steps if isinstance(step.action, Code)]


def _value_expected_of(step: Step) -> Expectation:
    if not isinstance(step.action, Call):
        return _NO_VALUE
    for each in step.expectations:
        if each.channel is Channel.VALUE and not isinstance(each.value, Criterion):
            return each
    return _NO_VALUE
