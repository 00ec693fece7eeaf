"""A page's JSON: a run's record with the case beside it. See `schemas/report.schema.json`."""

import json
from typing import Any

from harness.model import record
from harness.model.case import PROSE_FIELDS
from harness.model.entries import entry_to_json
from harness.model.results import Conditions
from harness.model.source import Files
from harness.reports.listing import listed_file
from harness.reports.site.tiers import Published
from harness.values.codec import to_json

_ROWS = ("checks", "observations")
_TEXT_FIELDS = (
    "title",
    *PROSE_FIELDS,
    "mechanism",
    "evaluation_group",
    "minted_from",
    "prelude",
    "setup",
)


def case_record(published: Published, conditions: Conditions) -> dict[str, Any]:
    """All but the mark, which each of the record's two files has of its own."""
    return {
        **record.conditions_data(conditions),
        "tier": published.tier.value,
        "cases": [_case_data(published)],
    }


def compact(data: dict[str, Any], mark: str) -> str:
    return to_json({"generator": mark, **data}) + "\n"


def readable(data: dict[str, Any], mark: str) -> str:
    """Indented, with each check and each observation on one line, like a row of a table."""
    return _indented({"generator": mark, **data}, "") + "\n"


def _indented(value: object, indent: str, has_rows: bool = False) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value:
        opening, closing = "{", "}"
        items = [
            f"{json.dumps(key)}: {_indented(each, inner, key in _ROWS)}"
            for key, each in value.items()
        ]
    elif isinstance(value, list) and value:
        opening, closing = "[", "]"
        items = [json.dumps(each) if has_rows else _indented(each, inner) for each in value]
    else:
        return json.dumps(value)
    lines = ",\n".join(inner + item for item in items)
    return f"{opening}\n{lines}\n{indent}{closing}"


def _case_data(published: Published) -> dict[str, Any]:
    case, run = published.case, published.run
    texts = {name: getattr(case, name) for name in _TEXT_FIELDS}
    members = {
        "id": record.json_text(case.id),
        "digest": published.digest,
        "status": published.status.value,
        "problems": list(map(record.json_text, run.problems)),
        **record.exposed_member(case),
        "repair_access": published.access,
        **{name: record.json_text(text) for name, text in texts.items() if text},
        "sources": {each.name: record.json_text(each.source.text) for each in case.implementations},
        "checks": list(map(record.check_data, case.checks)),
    }
    optional = {
        "folders": {
            each.name: _texts(((each.source.path, each.source.data), *each.source.files))
            for each in case.implementations
            if each.source.path
        },
        "showing_bug": list(map(record.json_text, case.suite.showing_bug)) if case.suite else [],
        "common": _texts(case.common) if run.results else {},
        "variant_setups": {
            str(each.number): record.json_text(each.setup) for each in case.variants if each.setup
        },
        **entry_to_json({"files": case.files}),
    }
    members |= {key: value for key, value in optional.items() if value}
    members["results"] = list(map(record.result_data, run.results))
    return members


def _texts(files: Files) -> dict[str, str | None]:
    return {record.json_text(path): listed_file(path, data).text for path, data in files}
