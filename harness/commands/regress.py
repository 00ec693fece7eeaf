"""`harness regress` as one job: from what the user named to an assessment of each candidate."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.errors import InputError
from harness.judging.runner import Runner
from harness.repair.behaviour.watch import assess_with_search
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.projects.baseline import Baseline
from harness.repair.projects.judge import JudgeOptions
from harness.repair.projects.outcomes import SuiteRun
from harness.repair.projects.project import Base, GitProject, Proposal
from harness.repair.projects.results import Assessment, ProjectVerdict
from harness.repair.projects.suite import ProjectSuite, SuiteOptions, SuiteSettings

_BASE = "the base"


@dataclass(frozen=True)
class RegressOptions(SuiteOptions):
    """The flags of the command."""

    repo: Path = Path()
    base: str | None = None
    tests: str | None = None
    pytest_args: Sequence[str] = ()
    accepts_test_changes: bool = False
    tries: int = DEFAULT_TRIES
    seed: int = 0
    unconfined: bool = False


class Regression:
    """Reads and checks all that was named, before any test runs. No names mean the working tree."""

    def __init__(self, names: Sequence[str], options: RegressOptions) -> None:
        self._options = options
        self._project = project = GitProject(options.repo, options.readable_paths())
        self.settings = suite_settings(project, options)
        base = project.base(options.base) if options.base else None
        self.proposals = [project.proposal(name, base) for name in dict.fromkeys(names)]
        if not names:
            self.proposals.append(project.working_tree(base))
        bases = {each.base.commit: each.base for each in self.proposals}
        installed = self.settings.interpreter.modules
        self._trusted = {
            commit: project.with_tests(base, options.tests, installed)
            for commit, base in bases.items()
            if options.tests
        }
        self._running: dict[str, str] = {}
        self._done = 0

    def assess(self, runner: Runner) -> Iterator[Assessment]:
        """In the order of the candidates. Each base is run once."""
        suite = ProjectSuite(runner.sandbox, self.settings)
        baselines: dict[str, Baseline] = {}

        def with_baseline(proposal: Proposal) -> tuple[Proposal, Baseline]:
            if proposal.base.commit not in baselines:
                baselines[proposal.base.commit] = self._baseline(suite, proposal.base)
            return proposal, baselines[proposal.base.commit]

        pairs = map(with_baseline, self.proposals)
        return runner.map(lambda pair: self._assess(*pair), pairs, ahead=4)

    def progress(self) -> str:
        parts = [f"{name}: {state}" for name, state in list(self._running.items())]
        if len(self.proposals) > 1:
            parts.insert(0, f"{self._done} of {len(self.proposals)} candidates judged")
        return "; ".join(parts)

    def _baseline(self, suite: ProjectSuite, base: Base) -> Baseline:
        return Baseline(
            suite,
            self._project.files_of(base.commit),
            self._trusted.get(base.commit),
            self._options.seconds,
            partial(self._note_progress, _BASE),
        )

    def _assess(self, proposal: Proposal, baseline: Baseline) -> Assessment:
        try:
            snapshot = proposal.read()
        except InputError as error:
            assessment = Assessment(proposal.name, ProjectVerdict.INVALID, problems=error.problems)
        else:
            on_progress = partial(self._note_progress, proposal.name)
            options = JudgeOptions(self._options.accepts_test_changes, on_progress=on_progress)
            assessment = assess_with_search(
                baseline, proposal.name, snapshot, options, self._options.tries, self._options.seed
            )
        self._running.pop(proposal.name, None)
        self._done += 1
        return replace(
            assessment,
            base=proposal.base.name,
            base_commit=proposal.base.commit,
            base_note=proposal.base_note,
        )

    def _note_progress(self, name: str, run: SuiteRun, total: int) -> None:
        if not run.collected:
            self._running[name] = "collecting"
        elif len(run.tests) < total:
            self._running[name] = f"{len(run.tests):,} of {total:,} tests"
        elif name == _BASE:
            self._running.pop(name, None)
        else:
            self._running[name] = "rerunning and searching"


def suite_settings(project: GitProject, options: RegressOptions) -> SuiteSettings:
    interpreter = project.interpreter(options.python)
    # An editable install or the user's PYTHONPATH says where the project's code is.
    from_user = [
        Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(":") if each
    ]
    inside = [each for each in (*from_user, *interpreter.linked) if project.repository.tracks(each)]
    outside = [each for each in interpreter.linked if each not in inside]
    return SuiteSettings(
        interpreter,
        list(map(project.argument_in_the_copy, options.pytest_args)),
        project.folder,
        name=project.top.name.lstrip(".").replace(os.pathsep, "_") or "project",
        roots=[str(each.relative_to(project.top)) for each in inside if each != project.top],
        environment=options.environment,
        readable=[*options.readable_paths(), *filter(_holds_only_code, outside)],
        memory_mb=options.memory_mb,
        origin=project.top,
        is_confined=not options.unconfined,
    )


def _holds_only_code(folder: Path) -> bool:
    """An editable package is readable like any other, but not beside a `.git` or an `.env`."""
    return folder != Path.home() and not any(folder.glob(".*"))
