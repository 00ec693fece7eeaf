"""A fixture-driven conformance harness.

The sandbox's forking parent imports this module, so each public name is imported only when it is
first used. It holds no assertions: PYTEST_DONT_REWRITE.
"""

from harness.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.api import Harness, explain
    from harness.errors import HarnessError, HarnessFault, InputError
    from harness.grader import Grader
    from harness.grading.model import Grade
    from harness.model.case import Case
    from harness.model.check import Check
    from harness.model.results import CaseRun, Observation, Outcome, Run, Status
    from harness.repair.results import Audit, Judgement, Verdict
    from harness.reward import Reward, compute_score
else:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(__import__(f"harness.{module}", fromlist=[name]), name)
        raise AttributeError(f"module 'harness' has no attribute {name!r}")

    def __dir__():
        return __all__


# `pytest -p harness` loads the plugin where plugins are not loaded automatically.
pytest_plugins = ["failure_map_pytest"]

_HOMES = {
    "api": ("Harness", "explain"),
    "errors": ("HarnessError", "HarnessFault", "InputError"),
    "grader": ("Grader",),
    "grading.model": ("Grade",),
    "model.case": ("Case",),
    "model.check": ("Check",),
    "model.results": ("CaseRun", "Observation", "Outcome", "Run", "Status"),
    "repair.results": ("Audit", "Judgement", "Verdict"),
    "reward": ("Reward", "compute_score"),
}

__all__ = [
    "Audit",
    "Case",
    "CaseRun",
    "Check",
    "Grade",
    "Grader",
    "Harness",
    "HarnessError",
    "HarnessFault",
    "InputError",
    "Judgement",
    "Observation",
    "Outcome",
    "Reward",
    "Run",
    "Status",
    "Verdict",
    "__version__",
    "compute_score",
    "explain",
]
