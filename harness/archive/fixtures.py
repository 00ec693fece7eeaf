"""Turns `case.yaml` and the variant files into the model's objects."""

import re
from collections.abc import Iterable
from typing import Any

from harness.archive import rules
from harness.archive.data import DataFolder
from harness.archive.document import Document
from harness.archive.languages import languages_taken
from harness.archive.layout import SUITE_FILE
from harness.archive.reader import read_document
from harness.archive.scalars import YamlError
from harness.archive.schema import validate
from harness.languages.table import SHIPPED, LanguageTable
from harness.model.case import Limits, Suite, Variant
from harness.model.entries import check_from_entry, flag, with_rules
from harness.python.constructs import why_it_never_matches
from harness.values.compare import Compare
from harness.values.show import show

# Release 0.2.0 wrote no `from_commit`. Its cases from commits are known by either of these texts.
_PROSE_OF_A_COMMIT = {
    "scope": re.compile(r"(at commit|the repair at) [0-9a-f]{12}\b"),
    "summary": re.compile(r"A bug in `\S+` of `\S+`, and its real fix"),
}
# Each check's mapping, with its index in the file's list.
_Entries = list[tuple[int, dict[Any, Any]]]


def read_settings(
    data: bytes, name: str, folder: DataFolder | None = None, table: LanguageTable = SHIPPED
) -> dict[str, Any]:
    """The keys of a `case.yaml`, as keyword arguments for `Case`."""
    document = read_document(data, name, folder)
    validate(document, "case")
    document.raise_problems()
    _add(document, (), rules.in_shared_keys(document.data))
    if "admits" in document.data:
        _add(document, ("admits",), rules.in_admits(document.data["admits"]))
    for index, word in enumerate(document.data.get("require", ())):
        if word in document.data.get("forbid", ()):
            document.add_problem(("require", index), f"`{word}` is also in `forbid`", "Keep one.")
        elif mistake := why_it_never_matches(word):
            document.add_problem(("require", index), *mistake)
    if document.data.get("module", "").endswith(".py"):
        cure = f"Write `module: {document.data['module'].removesuffix('.py')}`."
        document.add_problem(("module",), "`module` is a module's name, and not a file's", cure)
    languages = languages_taken(document, table)
    suite = _read_suite(document, folder)
    document.raise_problems()
    settings = {
        key: value
        for key, value in document.data.items()
        if key != "format" and not key.startswith(("x-", "$"))
    }
    limits = settings.get("limits", {})
    whole = {key: int(limits[key]) for key in ("memory_mb", "max_deaths") if key in limits}
    # Cases are matched by these labels, so spacing must not count. Otherwise the line end of a
    # block scalar could separate a case from its mechanism, and publish a held repair.
    for key in settings.keys() & {"mechanism", "evaluation_group", "minted_from"}:
        settings[key] = " ".join(settings[key].split())
    if any(text.search(settings.get(key, "")) for key, text in _PROSE_OF_A_COMMIT.items()):
        settings.setdefault("from_commit", True)
    return settings | {
        "forbid": tuple(settings.get("forbid", ())),
        "require": tuple(settings.get("require", ())),
        "compare": with_rules(Compare(), settings.get("compare")),
        "limits": Limits(**(limits | whole)),
        "program": flag(settings.get("program")),
        "top_level_return": flag(settings.get("top_level_return")),
        "from_commit": flag(settings.get("from_commit")),
        "languages": languages,
        "suite": suite,
    }


def _read_suite(document: Document, folder: DataFolder | None) -> Suite | None:
    if "suite" not in document.data or not folder:
        return None
    try:
        zipped = folder.file(SUITE_FILE)
    except YamlError:
        cure = "Put the file back, or make the case again with `harness new --repo`."
        document.add_problem(("suite",), f"`suite` needs {SUITE_FILE} beside this file", cure)
        return None
    keys = document.data["suite"]
    arguments = tuple(keys.get("pytest_args", ()))
    return Suite(zipped, tuple(keys["showing_bug"]), arguments, keys.get("folder", ""))


def read_variant(
    data: bytes,
    name: str,
    number: int,
    function: str,
    compare: Compare,
    program: bool = False,
    folder: DataFolder | None = None,
) -> Variant:
    """`function`, `compare` and `program` are the case's, which a check may override."""
    document = read_document(data, name, folder)
    entries = _entries(document)
    _report_split_steps(document, entries)
    validate(document, "variant")
    _check_names_are_unique(document, entries)
    document.raise_problems()
    _add(document, (), rules.in_shared_keys(document.data))
    checks = []
    for index, entry in enumerate(document.data["checks"]):
        path = ("checks", index)
        if _add(document, path, rules.in_entry(entry, program)):
            continue
        place = f"{name}:{document.line(path)}"
        check = check_from_entry(entry, number, function, compare, program, place)
        checks.append(check)
        for position, step in enumerate(check.steps):
            step_path = (*path, "steps", position) if "steps" in entry else path
            _add(document, step_path, rules.in_step(step))
    document.raise_problems()
    return Variant(number, tuple(checks), document.data.get("setup", ""))


def _add(document: Document, path: tuple[object, ...], breaches: Iterable[rules.Breach]) -> bool:
    has_any = False
    for breach in breaches:
        document.add_problem((*path, *breach.path), breach.cause, breach.cure)
        has_any = True
    return has_any


def _entries(document: Document) -> _Entries:
    """The checks of a document that may not fit the schema."""
    entries = document.data.get("checks") if type(document.data) is dict else None
    numbered = enumerate(entries if type(entries) is list else ())
    return [(index, entry) for index, entry in numbered if type(entry) is dict]


def _report_split_steps(document: Document, entries: _Entries) -> None:
    """YAML reads `d = {"a": 1}` as a key and a value. The schema would call that an unknown key."""
    for index, entry in entries:
        steps = entry.get("steps")
        if type(steps) is not list:
            continue
        for position, step in enumerate(steps):
            if type(step) is dict and any(map(rules.looks_split, step)):
                cause = "YAML cuts this step in two, at a `: ` or at a comma"
                document.add_problem(
                    ("checks", index, "steps", position), cause, rules.QUOTE_THE_STEP
                )
                steps[position] = "pass"


def _check_names_are_unique(document: Document, entries: _Entries) -> None:
    first_use: dict[str, int] = {}
    for index, entry in entries:
        name = entry.get("name")
        if type(name) is str and first_use.setdefault(name, index) != index:
            line = document.line(("checks", first_use[name], "name"))
            cause = f"the name {show(name, 60)} is already used on line {line}"
            document.add_problem(("checks", index, "name"), cause, "Give each check its own name.")
