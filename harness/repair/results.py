"""What `check` and `audit` find, as frozen values."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from harness.model.case import Case
from harness.model.check import Check
from harness.model.results import Conditions, Observation
from harness.model.source import Source
from harness.repair.behaviour.results import BehaviourFindings
from harness.repair.projects.results import Assessment


class Verdict(StrEnum):
    REPAIRED = "repaired"
    INCONCLUSIVE = "inconclusive"
    OVERFIT = "overfit"
    REGRESSED = "regressed"
    INCOMPLETE = "incomplete"
    UNFIXED = "unfixed"
    FAILING = "failing"
    INVALID = "invalid"


class Doubt(StrEnum):
    """Why a difference is only a lead."""

    CONTRACT = "contract"
    RESOURCES = "resources"
    STATE = "state"
    ARGUMENTS = "arguments"

    @property
    def is_about_the_answer(self) -> bool:
        """If not, no answer of the candidate is known to differ from the reference's."""
        return self in (Doubt.CONTRACT, Doubt.STATE)


@dataclass(frozen=True)
class Findings:
    """What a search found. In each observation, the check holds the reference's answer.

    If no answer differs, `not_covered` are the case's checks like which it tried no input.
    `exclusion` is an `admits` expression that the checks meet and the lead does not, or "".
    `earlier` are the calls that must come before a lead about state.
    """

    tried: int
    seed: int
    counterexample: Observation | None = None
    lead: Observation | None = None
    doubt: Doubt | None = None
    not_covered: tuple[Check, ...] = ()
    exclusion: str = ""
    earlier: tuple[Check, ...] = ()

    @property
    def is_undecided(self) -> bool:
        """Does an answer differ, on an input of which only the user can say whether it counts?"""
        return self.doubt is not None and self.doubt.is_about_the_answer


@dataclass(frozen=True)
class Judgement:
    """One candidate against one case. `search` is None if none was made.

    `fixed`, `still_failing` and `broken` are relative to `buggy`, and empty without one. A check
    that was skipped for the candidate is in none of them.
    `resembles` names the unsuccessful fixes that answer every check as the candidate does.
    `passed_over` are the files that it changes or brings, and that were left out.
    """

    case: Case
    candidate: Source
    conditions: Conditions
    verdict: Verdict
    observations: tuple[Observation, ...]
    fixed: tuple[Check, ...] = ()
    still_failing: tuple[Check, ...] = ()
    broken: tuple[Check, ...] = ()
    resembles: tuple[str, ...] = ()
    search: Findings | None = None
    passed_over: tuple[str, ...] = ()
    label: str = ""
    # What failed or was passed over as a notebook ran.
    cell_notes: str = ""
    # For a case with a suite: what its tests gave, and the search that starts from them.
    suite: Assessment | None = None
    behaviour: BehaviourFindings | None = None
    # That search was not needed, as the code is the repair's in all but its layout and comments.
    is_the_repair: bool = False

    @property
    def repaired(self) -> bool:
        return self.verdict is Verdict.REPAIRED

    @property
    def name(self) -> str:
        """The file, folder, patch or revision, as it was named."""
        return self.label or self.candidate.name

    @property
    def lead(self) -> Observation | None:
        return self.search.lead if self.search else None

    @property
    def counterexample(self) -> Observation | None:
        return self.search.counterexample if self.search else None

    def __bool__(self) -> bool:
        """So that a bare `assert judgement` cannot pass for a wrong repair."""
        return self.repaired

    def __repr__(self) -> str:
        return f"<Judgement of {self.name!r} on {self.case.id!r}: {self.verdict}>"


@dataclass(frozen=True)
class Survivor:
    """A mutant of the reference that passes every check. `file` is "" for the main file."""

    line: int
    change: str
    diff: str
    search: Findings
    file: str = ""

    @property
    def is_hole(self) -> bool:
        return self.search.counterexample is not None


class Missed(StrEnum):
    """What no check makes the reference do."""

    RUN = "never run"
    TRUE = "never true"
    FALSE = "never false"


@dataclass(frozen=True)
class Gap:
    line: int
    missed: Missed
    code: str
    file: str = ""


@dataclass(frozen=True)
class Audit:
    """How well a case's checks tell its reference from wrong programs.

    `gaps` is None if they could not be measured.
    `closing` are new checks that every hole fails, and `written` the file that they went to.
    `unsteady` maps an implementation's name to the checks that it answered in two ways.
    `functions` are those that the case is about, and `left_out` counts the others.
    """

    case: Case
    reference: Source
    conditions: Conditions
    mutants: int
    survivors: tuple[Survivor, ...]
    gaps: tuple[Gap, ...] | None
    repeats: tuple[tuple[Check, ...], ...]
    unsteady: dict[str, tuple[Check, ...]]
    closing: tuple[Check, ...]
    written: Path | None = None
    functions: tuple[str, ...] = ()
    left_out: int = 0

    @property
    def holes(self) -> tuple[Survivor, ...]:
        return tuple(each for each in self.survivors if each.is_hole)

    @property
    def unsearched(self) -> tuple[Survivor, ...]:
        """The survivors for which the search had no input to try. Any of them may be a hole."""
        return tuple(each for each in self.survivors if not (each.search.tried or each.search.lead))

    @property
    def holds(self) -> bool:
        """True if mutants were made, none may still be a hole, and no result changed."""
        if self.unsteady or not self.mutants:
            return False
        if self.holes and not self.written:
            return False
        return not self.unsearched and not any(each.search.is_undecided for each in self.survivors)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"<Audit of {self.case.id!r}: {len(self.holes)} of {self.mutants} mutants are holes>"
