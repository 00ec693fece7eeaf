"""The report as Markdown, for a comment on a pull request or the summary of a CI job."""

from collections.abc import Iterator, Sequence
from textwrap import dedent, indent

from harness.repair.projects.results import Assessment
from harness.reports.markdown import code, fenced, table, text, with_code
from harness.reports.regress.sections import (
    OVERVIEW_HEADERS,
    Item,
    against,
    conclusion,
    overview_counts,
    sections,
)


def markdown_report(assessments: Sequence[Assessment]) -> str:
    blocks = []
    if len(assessments) > 1:
        rows = [[code(each.name), each.verdict, *overview_counts(each)] for each in assessments]
        blocks.append(table(OVERVIEW_HEADERS, rows))
    for assessment in assessments:
        blocks += _blocks(assessment)
    return "\n\n".join(blocks) + "\n"


def _blocks(assessment: Assessment) -> Iterator[str]:
    yield f"## {assessment.verdict.capitalize()}: {text(assessment.name)}"
    yield with_code(" ".join([*conclusion(assessment), f"It was run {against(assessment)}."]))
    for section in sections(assessment):
        yield f"### {text(section.title)}"
        lines = list(map(_list_item, section.items[: section.most]))
        if len(section.items) > section.most:
            lines.append(f"- … and {len(section.items) - section.most:,} more")
        if lines:
            yield "\n".join(lines)
        if section.note:
            yield with_code(section.note)


def _list_item(item: Item) -> str:
    line = f"- {code(item.name)}"
    if item.remark:
        line += f": {text(item.remark)}"
    if item.details:
        block = fenced(dedent(item.details), "python" if item.is_code else "text")
        line += "\n" + indent(block, "  ")
    return line
