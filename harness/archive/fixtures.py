"""Turns `case.yaml` and the variant files into the model's objects."""

from dataclasses import replace
from typing import Any

from harness.archive.reader import Document, read_document
from harness.archive.schema import validate
from harness.model.case import Call, Check, Limits, Variant
from harness.values.codec import MAX_VALUE_BYTES, ValueLimitError
from harness.values.compare import Compare, Tolerance
from harness.values.show import show


def read_settings(data: bytes, name: str) -> dict[str, Any]:
    """The keys of a `case.yaml`, as keyword arguments for `Case`."""
    document = read_document(data, name)
    validate(document, "case")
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
    for key in settings.keys() & {"mechanism", "evaluation_group"}:
        settings[key] = " ".join(settings[key].split())
    return settings | {
        "forbid": tuple(settings.get("forbid", ())),
        "compare": _with_rules(Compare(), settings.get("compare")),
        "limits": Limits(**(limits | whole)),
    }


def read_variant(data: bytes, name: str, number: int, function: str, compare: Compare) -> Variant:
    """`function` and `compare` are the case's, which a check may override."""
    document = read_document(data, name)
    validate(document, "variant")
    _check_names_are_unique(document)
    document.raise_problems()
    checks = []
    for index, entry in enumerate(document.data["checks"]):
        call = Call(
            entry.get("function", function), tuple(entry.get("args", ())), entry.get("kwargs", {})
        )
        check = Check(
            number,
            entry["name"],
            call,
            entry.get("expected"),
            entry.get("raises"),
            _with_rules(compare, entry.get("compare")),
            _flag(entry.get("hidden", False)),
            entry.get("points", 1),
            f"{name}:{document.line(('checks', index))}",
        )
        if check.raises == "MemoryError":
            cause = "a check cannot expect MemoryError, which is the outcome `memory`"
            document.add_problem(("checks", index, "raises"), cause, "Expect another exception.")
        _check_values_can_be_sent(check, document, ("checks", index))
        checks.append(check)
    document.raise_problems()
    return Variant(number, tuple(checks))


def _flag(value: object) -> bool:
    return value is True or str(value).lower() == "yes"


def _with_rules(base: Compare, rules: dict[str, Any] | None) -> Compare:
    if not rules:
        return base
    changes: dict[str, Any] = {key: _flag(value) for key, value in rules.items()}
    if "tolerance" in rules:
        changes["tolerance"] = Tolerance(**{k: float(v) for k, v in rules["tolerance"].items()})
    return replace(base, **changes)


def _check_names_are_unique(document: Document) -> None:
    entries = document.data.get("checks") if type(document.data) is dict else None
    first_use: dict[str, int] = {}
    for index, entry in enumerate(entries if type(entries) is list else ()):
        name = entry.get("name") if type(entry) is dict else None
        if type(name) is str and first_use.setdefault(name, index) != index:
            line = document.line(("checks", first_use[name], "name"))
            cause = f"the name {show(name, 60)} is already used on line {line}"
            document.add_problem(("checks", index, "name"), cause, "Give each check its own name.")


def _check_values_can_be_sent(check: Check, document: Document, path: tuple[object, ...]) -> None:
    if not all(type(name) is str for name in check.call.kwargs):
        cure = "Use the parameters' names as keys."
        document.add_problem((*path, "kwargs"), "`kwargs` has a key that is not text", cure)
        return
    try:
        _ = check.call.encoded
        if len(check.expected_json) > MAX_VALUE_BYTES:
            raise ValueLimitError(f"is over the limit of {MAX_VALUE_BYTES >> 20} MB")
    except ValueLimitError as error:
        document.add_problem(path, f"a value of this check {error}", "Use a smaller value.")
