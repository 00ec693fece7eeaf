"""An audit, for a terminal. Hidden checks are only counted."""

from collections.abc import Iterator

from click import style

from harness.errors import counted
from harness.repair.results import Audit, Survivor
from harness.reports import terminal
from harness.reports.verdict import DOUBTS, check_names, difference
from harness.support.files import as_typed
from harness.values.show import visible

_DIFF_COLOURS = {"-": "red", "+": "green"}
_DIFF_HEADER_LINES = 2


def audit_report(audit: Audit, width: int) -> str:
    unsteady = [f"{name}.py: {check_names(checks)}" for name, checks in audit.unsteady.items()]
    sections = [
        terminal.case_title(audit.case, width),
        *(_survivor(each, audit, width) for each in sorted(audit.survivors, key=_rank)),
        *_gaps(audit, width),
        *_listed("Checks that repeat across variants", _repeats(audit), width),
        *_listed("Results that changed between two runs", unsteady, width),
        _conclusion(audit, width),
    ]
    return "\n\n".join(sections)


def _rank(survivor: Survivor) -> int:
    return 0 if survivor.is_hole else 1 if survivor.search.lead else 2


def _survivor(survivor: Survivor, audit: Audit, width: int) -> str:
    name, findings = audit.reference.name, survivor.search
    label = ("Hole", "Lead", "No difference found")[_rank(survivor)]
    title = visible(f"{label} · {name}:{survivor.line} · {survivor.change}")
    lines = [style(terminal.wrap(title, width), bold=True)]
    for line in survivor.diff.rstrip("\n").split("\n")[_DIFF_HEADER_LINES:]:
        if colour := _DIFF_COLOURS.get(line[:1]):
            lines += [style(f"  {line[0]} {visible(line[1:].expandtabs(4))}", fg=colour)]
    if shown := findings.counterexample or findings.lead:
        lines += difference(shown, name, width)
    return "\n".join(lines)


def _listed(title: str, lines: list[str], width: int) -> Iterator[str]:
    if lines:
        yield "\n".join([style(title, bold=True), *(terminal.wrap(e, width, "  ") for e in lines)])


def _gaps(audit: Audit, width: int) -> Iterator[str]:
    name = audit.reference.name
    if audit.gaps is None:
        yield f"Lines and branches were not measured: {name} could not be run with marks in it."
    elif not audit.gaps:
        yield f"The checks reach every line and branch of {name}."
    lines = [visible(f"{name}:{g.line} {g.missed}: {g.code}") for g in audit.gaps or ()]
    yield from _listed("What no check reaches", lines, width)


def _repeats(audit: Audit) -> list[str]:
    hidden = [check for group in audit.repeats if group[0].hidden for check in group]
    groups = [*(group for group in audit.repeats if not group[0].hidden), hidden]
    return [check_names(group) for group in groups if group]


def _conclusion(audit: Audit, width: int) -> str:
    holes, leads, unclear = ([s for s in audit.survivors if _rank(s) == rank] for rank in range(3))
    parts = [f"{audit.mutants - len(audit.survivors):,} caught", counted(len(holes), "hole")]
    parts += [counted(len(leads), "lead")] * bool(leads)
    if unclear:
        tried = counted(min(each.search.tried for each in unclear), "input")
        parts += [f"{len(unclear):,} with no difference found in {tried}"]
    lines = [DOUBTS[doubt] for doubt in dict.fromkeys(each.search.doubt for each in leads) if doubt]
    if audit.survivors and (others := audit.survivors[0].search.not_covered):
        lines += [f"The search did not cover {check_names(others)}."]
    checks = counted(len(audit.closing), "check")
    if audit.written:
        lines += [f"Wrote {checks} to {visible(as_typed(audit.written))}, closing every hole."]
    elif holes:
        lines += [f"{checks} would close every hole. `--write` adds a variant for that."]
    summary = terminal.wrap(f"{counted(audit.mutants, 'mutant')}: {', '.join(parts)}.", width)
    summary = style(summary, fg="green" if audit.holds else "red", bold=True)
    return "\n".join([summary, *(terminal.wrap(line, width, "  ") for line in lines)])
