"""A page's JSON: a run's record with the case beside it. See `schemas/report.schema.json`."""

import json

from harness.model import record
from harness.model.case import PROSE_FIELDS
from harness.model.entries import entry_to_json
from harness.model.results import Conditions
from harness.model.source import Files
from harness.reports.listing import listed_file
from harness.reports.site.tiers import Published

_TEXT_FIELDS = ("title", *PROSE_FIELDS, "mechanism", "evaluation_group", "prelude", "setup")


def case_record(published: Published, conditions: Conditions, mark: str) -> str:
    case, run = published.case, published.run
    members = {
        "id": record.json_text(case.id),
        "digest": published.digest,
        "status": published.status.value,
        "problems": list(map(record.json_text, run.problems)),
        **record.exposed_member(case),
        "repair_access": published.access,
        **{name: record.json_text(text) for name in _TEXT_FIELDS if (text := getattr(case, name))},
        "sources": {each.name: record.json_text(each.source.text) for each in case.implementations},
        "checks": list(map(record.check_data, case.checks)),
    }
    others = {
        "folders": {
            each.name: _texts(((each.source.path, each.source.data), *each.source.files))
            for each in case.implementations
            if each.source.path
        },
        "common": _texts(case.common) if run.results else {},
        "variant_setups": {
            str(each.number): record.json_text(each.setup) for each in case.variants if each.setup
        },
        **entry_to_json({"files": case.files}),
    }
    members |= {key: value for key, value in others.items() if value}
    results = ",".join(map(record.result_json, run.results))
    whole_case = record.with_member(members, "results", f"[{results}]")
    head = {"generator": mark, **record.conditions_data(conditions), "tier": published.tier.value}
    return record.with_member(head, "cases", f"[{whole_case}]") + "\n"


def readable(text: str) -> str:
    return json.dumps(json.loads(text), indent=2) + "\n"


def _texts(files: Files) -> dict[str, str | None]:
    return {record.json_text(path): listed_file(path, data).text for path, data in files}
