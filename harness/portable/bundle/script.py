"""Writes a stage as one script that needs only the standard library.

The script carries the harness's own modules as text: the judge, the executor and all that they
import. It unpacks them into a temporary folder and runs them, so it cannot disagree with the page.
"""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path

from harness.model.case import Case, Implementation
from harness.model.entries import entry_to_json
from harness.model.record import check_data
from harness.model.source import Files, Source
from harness.python.imports import imports_in

_ROOT = Path(__file__).parents[3]
# These are not imported, but started or sent as source.
_ENTRY_POINTS = (
    "harness.portable.bundle.worker",
    "harness.judging.scripts.conditions",
    "harness.judging.scripts.hook_calls",
    "harness.judging.scripts.search_text",
    "harness.sandbox.python.notebook.session",
)
_BEGINNING = '''\
"""One stage of a case. Python 3.11 or later, standard library only.{needs}

    python {name} [VARIANT]

Prints the observations as JSON, and exits 0 if every check passes and 1 if not.
SOURCE runs with your own rights, so read it first. Edit it to try a repair.
"""

N = {variant}

NAME = {source_name!r}

SOURCE = {source}

CHECKS = {checks}

SETTINGS = {settings}

'''
_ENDING = """\
# The rest is the same in every script: the modules of the harness that run and judge a check.

MODULES = {modules}

if __name__ == "__main__":
    import pathlib, sys, tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name, text in MODULES.items():
            pathlib.Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            pathlib.Path(folder, name).write_text(text, "utf-8")
        sys.path[0:0] = [folder]
        from harness.portable.bundle.main import main

        sys.exit(main(N, (NAME, SOURCE), CHECKS, SETTINGS, __file__))
"""


def script_beginnings(case: Case) -> dict[Implementation, str]:
    """Each stage's script, up to where `script_ending` follows."""
    # With one check on each line, a reader of the script can find and edit one.
    rows = ",\n".join(json.dumps(check_data(check)) for check in case.checks)
    checks = string_literal(f"[\n{rows}\n]")
    return {
        each: _BEGINNING.format(
            name=f"{each.name}.py",
            source_name=f"{each.name}.py" if each.source.is_python else each.source.name,
            needs=_needs(case, each.source),
            variant=case.variants[0].number,
            source=string_literal(each.source.text),
            checks=checks,
            settings=string_literal(json.dumps(settings_of(case, each.source))),
        )
        for each in case.implementations
    }


def script_ending() -> str:
    return _ENDING.format(modules=modules_literal("harness.portable.bundle.main"))


def _needs(case: Case, source: Source) -> str:
    if source.is_python:
        return ""
    # A title is the archive's own text, and stands in a docstring here.
    title = re.sub(r"[^\w+# .-]", "", case.language_table.title(source.language))
    return f"\nSOURCE is in {title}, so its tools must be installed too."


def settings_of(case: Case, source: Source) -> dict[str, object]:
    hooks = case.hooks if case.may_have_accepts else None
    return {
        "id": case.id,
        "prelude": case.prelude,
        "setup": case.setup,
        "module": case.module,
        "isolation": case.isolation,
        **entry_to_json({"files": case.files}),
        "top_level_return": case.top_level_return,
        "is_for_notebooks": case.is_for_notebooks,
        "limits": asdict(case.limits),
        "variant_setups": [[each.number, each.setup] for each in case.variants if each.setup],
        "common": _texts(case.common),
        "other_files": _texts(source.files),
        "path": source.path,
        "language": source.language,
        "languages": case.languages,
        "language_rows": case.language_rows,
        "hooks": [hooks.name, hooks.text, _texts(hooks.files)] if hooks else None,
    }


def _texts(files: Files) -> dict[str, str]:
    return {path: data.decode(errors="surrogateescape") for path, data in files}


@cache
def modules_literal(main: str) -> str:
    """A dict display of the module `main` and all that it needs, by their paths."""
    # Without an `__init__.py`, an installed package of the same name would be imported instead.
    texts = {"harness/__init__.py": ""}
    pending = [main, *_ENTRY_POINTS]
    while pending:
        path = pending.pop().replace(".", "/") + ".py"
        if path.startswith("harness/") and path not in texts and (_ROOT / path).is_file():
            texts[path] = (_ROOT / path).read_text("utf-8")
            pending += _imported_by(texts[path])
    entries = "".join(f"{path!r}: {string_literal(texts[path])},\n" for path in sorted(texts))
    return "{\n" + entries + "}"


def _imported_by(text: str) -> Iterator[str]:
    """The harness's modules import one another only by `from harness... import`."""
    # Most modules import only at their top, and what follows the last import need not be parsed.
    end = text.find("\n\n\n", max(text.rfind("from harness"), 0))
    lines = text.split("\n")
    for statement in ast.parse(text[:end] if end > 0 else text).body:
        # Most statements import nothing, and to search them all would double a small report's time.
        may_import = "from harness" in "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
        if may_import and not _is_only_for_types(statement):
            yield from imports_in(statement)


def _is_only_for_types(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"


def string_literal(text: str) -> str:
    """A string literal that reads as the text does, wherever a raw one can hold it."""
    printable = text.replace("\n", "").replace("\t", "").isprintable()
    for quotes in ("'''", '"""'):
        if printable and quotes not in text and not text.endswith(("\\", quotes[0])):
            return f"r{quotes}{text}{quotes}"
    lines = "".join(f"    {line!a}\n" for line in text.splitlines(keepends=True))
    return f"(\n{lines})"
