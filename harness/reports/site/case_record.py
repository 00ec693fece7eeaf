"""A page's JSON: a run's record with the case beside it. See `schemas/report.schema.json`."""

from harness.model import record
from harness.model.case import PROSE_FIELDS
from harness.model.results import Conditions
from harness.reports.site.tiers import Published

_TEXT_FIELDS = ("title", *PROSE_FIELDS, "mechanism", "evaluation_group", "prelude")


def case_record(published: Published, conditions: Conditions, mark: str) -> str:
    case, run = published.case, published.run
    members = {
        "id": record.json_text(case.id),
        "digest": published.digest,
        "status": published.status.value,
        "problems": list(map(record.json_text, run.problems)),
        "repair_access": published.access,
        **{name: record.json_text(text) for name in _TEXT_FIELDS if (text := getattr(case, name))},
        "sources": {each.name: record.json_text(each.source.text) for each in case.implementations},
        "checks": list(map(record.check_data, case.checks)),
    }
    results = ",".join(map(record.result_json, run.results))
    whole_case = record.with_member(members, "results", f"[{results}]")
    head = {"generator": mark, **record.conditions_data(conditions), "tier": published.tier.value}
    return record.with_member(head, "cases", f"[{whole_case}]") + "\n"
