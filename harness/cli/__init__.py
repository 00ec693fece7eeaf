"""The `harness` command. A subcommand's module is imported only when it is used."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from harness.cli.console import complain, program
from harness.cli.lazy import LazyGroup
from harness.errors import HarnessError, HarnessFault, Problem
from harness.support.writing import error_kind
from harness.version import __version__

SECTIONS = {
    "Start": {
        "init": ("init", "Start an archive that holds the example cases."),
        "run": ("run", "Run every implementation and print the tables."),
        "doctor": ("doctor", "Show what this machine can guard and import."),
    },
    "Make cases": {
        "new": ("new", "Start a case: empty, from a solution, or from a repository's fix."),
        "import": ("imports", "Bring in tests, inputs and answers, benchmarks or pages."),
        "validate": ("validate", "Check the fixture files; run nothing."),
        "audit": ("audit", "Find wrong programs that the fixtures let through."),
        "schema": ("schema", "Print the JSON Schema of a file or a record."),
    },
    "Check a repair": {
        "regress": ("regress", "Judge a patch by a whole project's tests; needs no case."),
        "check": ("check", "Judge a candidate: a file, a folder or a patch."),
    },
    "Publish cases": {
        "report": ("report", "Write the case pages, as Markdown and as a static site."),
        "mint": ("mint", "Make new verified cases from a case's repair."),
        "split": ("split", "Divide the cases into evaluation splits."),
    },
    "Grade students or model samples": {
        "kit": ("kit", "Write what students get: open checks and a starter file."),
        "grade": ("grade", "Grade a folder, a zip or a JSON Lines file of submissions."),
        "compare": ("compare", "Compare two gradings of samples, task by task."),
    },
}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _drop_unwritten_output() -> None:
    """Python would try to write it again at exit, fail, and change the exit status to 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@contextmanager
def _own_exit_status() -> Iterator[None]:
    """click would exit with 1 on Ctrl-C or a closed pipe, but our status 1 is a verdict."""
    try:
        yield
    except KeyboardInterrupt:
        complain("Interrupted.")
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        _drop_unwritten_output()
        sys.exit(_PIPE_CLOSED)


class _MainGroup(LazyGroup):
    parse_args = _own_exit_status()(LazyGroup.parse_args)
    invoke = _own_exit_status()(LazyGroup.invoke)


@click.group(
    cls=_MainGroup,
    sections=SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=f"""\b
Exit status: 0 all holds, 1 the verdict is no, 2 bad usage or input,
3 the harness failed, 130 interrupted.

\b
To begin: {program()} init demo && cd demo && {program()} run""",
)
@click.version_option(__version__, prog_name=program(), message="%(prog)s %(version)s")
def harness() -> None:
    """Judge code by YAML fixtures or by a project's tests, in a sandbox.

    Check a candidate repair, publish case reports, or grade submissions.
    """


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # As it ends, Python would search all objects for cycles, only to free them.
    atexit.register(gc.freeze)
    try:
        harness.main(prog_name=program())
    except HarnessError as error:
        fatal = error
    except OSError as error:
        cure = "Check the path, its permissions and the free space."
        problem = Problem(str(error.filename or ""), error.strerror or str(error), cure)
        fatal = error_kind(error)(problem)
        _drop_unwritten_output()
    except Exception as error:
        if os.environ.get("HARNESS_DEBUG"):
            raise
        cure = "This is a bug in the harness. Set HARNESS_DEBUG=1 to see where, and report it."
        fatal = HarnessFault(Problem("", f"internal error: {error!r}", cure))
    complain(*fatal.problems)
    sys.exit(fatal.exit_status)
