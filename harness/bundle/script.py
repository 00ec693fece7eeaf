"""A stage as one script that needs only the standard library.

Its values and its comparison are the harness's own modules, joined into the file.
"""

import json
import re
from dataclasses import asdict
from functools import cache
from pathlib import Path

from harness.model.case import Case, Implementation, Limits
from harness.model.record import check_data

_PACKAGE = Path(__file__).parents[1]
_JOINED = (
    "values/codec.py",
    "values/compare.py",
    "bundle/worker.py",
    "bundle/driver.py",
)
_NEEDLESS_ONCE_JOINED = re.compile(r"^from (?:harness|__future__)\b.*\n", re.MULTILINE)
_TEMPLATE = '''\
"""One stage of a case. Python 3.11 or later, standard library only.

    python {name} [VARIANT]

Prints the observations as JSON, and exits 0 if every check passes and 1 if not.
SOURCE runs with your own rights, so read it first. Edit it to try a repair.
"""

from __future__ import annotations

N = {variant}

SOURCE = {source}

{data}

# The rest is the same in every script: the harness's values and comparison, and a driver.

{machinery}

if __name__ == "__main__":
    raise SystemExit(main(N, [{name!r}, SOURCE], CHECKS, SETTINGS))
'''


def stage_scripts(case: Case) -> dict[Implementation, str]:
    checks = ",\n".join(json.dumps(check_data(check)) for check in case.checks)
    checks, settings = _literal(f"[\n{checks}\n]"), _literal(json.dumps(_settings(case)))
    return {
        each: _TEMPLATE.format(
            name=f"{each.name}.py",
            variant=case.variants[0].number,
            source=_literal(each.source.text),
            data=f"CHECKS = {checks}\n\nSETTINGS = {settings}",
            machinery=machinery(),
        )
        for each in case.implementations
    }


@cache
def _own_source(name: str) -> str:
    return (_PACKAGE / name).read_text("utf-8")


@cache
def machinery() -> str:
    return "\n\n".join(_NEEDLESS_ONCE_JOINED.sub("", _own_source(name)) for name in _JOINED)


def _settings(case: Case) -> dict[str, object]:
    hooks = None
    if case.hooks and "accepts" in case.hooks.text:
        calls = _own_source("judging/scripts/hook_calls.py")
        sources = [[case.hooks.name, case.hooks.text], ["<hook_calls>", calls]]
        hooks = {"sources": sources, "limits": _limits(case.limits.for_hooks)}
    prelude = [["<prelude>", case.prelude]] if case.prelude else []
    return {"limits": _limits(case.limits), "prelude": prelude, "hooks": hooks}


def _limits(limits: Limits) -> dict[str, object]:
    return asdict(limits) | {"wall_seconds": limits.wall_limit}


def _literal(text: str) -> str:
    """A string literal that reads as the text does, wherever a raw one can hold it."""
    printable = text.replace("\n", "").replace("\t", "").isprintable()
    for quotes in ("'''", '"""'):
        if printable and quotes not in text and not text.endswith(("\\", quotes[0])):
            return f"r{quotes}{text}{quotes}"
    lines = "".join(f"    {line!a}\n" for line in text.splitlines(keepends=True))
    return f"(\n{lines})"
