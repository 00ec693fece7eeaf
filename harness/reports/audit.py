"""An audit, for a terminal. Hidden checks are only counted."""

from collections.abc import Iterator

from click import style

from harness.errors import counted
from harness.repair.results import Audit, Survivor
from harness.reports import terminal
from harness.reports.verdict import NO_INPUT, check_names, difference, doubt_text, not_covered_note
from harness.support.files import as_typed
from harness.values.show import visible

_DIFF_COLOURS = {"-": "red", "+": "green"}
_DIFF_HEADER_LINES = 2


def audit_report(audit: Audit, width: int) -> str:
    unsteady = [f"{name}.py: {check_names(checks)}" for name, checks in audit.unsteady.items()]
    sections = [
        terminal.case_title(audit.case, width),
        *_scope(audit, width),
        *(_survivor(each, audit, width) for each in sorted(audit.survivors, key=_rank)),
        *_gaps(audit, width),
        *_listed("Checks that repeat across variants", _repeats(audit), width),
        *_listed("Results that changed between two runs", unsteady, width),
        _conclusion(audit, width),
    ]
    return "\n\n".join(sections)


def _scope(audit: Audit, width: int) -> Iterator[str]:
    if audit.left_out:
        audited = ", ".join(audit.functions) or "no function"
        others = counted(audit.left_out, "other function")
        yield terminal.wrap(visible(f"Audited: {audited}. The checks do not use {others}."), width)


def _rank(survivor: Survivor) -> int:
    findings = survivor.search
    return 0 if survivor.is_hole else 1 if findings.lead else 2 if findings.tried else 3


def _file_name(audit: Audit, file: str) -> str:
    name = audit.reference.name
    return name.removesuffix(audit.reference.path) + file if file else name


def _survivor(survivor: Survivor, audit: Audit, width: int) -> str:
    name, findings = audit.reference.name, survivor.search
    label = ("Hole", "Lead", "No difference found", "Not searched")[_rank(survivor)]
    title = visible(
        f"{label} · {_file_name(audit, survivor.file)}:{survivor.line} · {survivor.change}"
    )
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
        is_one_file = not (audit.left_out or audit.reference.files)
        code = name if is_one_file else "the audited code"
        yield f"The checks reach every line and branch of {code}."
    lines = [
        visible(f"{_file_name(audit, g.file)}:{g.line} {g.missed}: {g.code}")
        for g in audit.gaps or ()
    ]
    yield from _listed("What no check reaches", lines, width)


def _repeats(audit: Audit) -> list[str]:
    hidden = [check for group in audit.repeats if group[0].hidden for check in group]
    groups = [*(group for group in audit.repeats if not group[0].hidden), hidden]
    return [check_names(group) for group in groups if group]


def _conclusion(audit: Audit, width: int) -> str:
    if not audit.mutants:
        cause = "No mutant could be made, so the audit shows nothing about the checks."
        return style(terminal.wrap(cause, width), fg="yellow", bold=True)
    holes, leads, unclear = ([s for s in audit.survivors if _rank(s) == rank] for rank in range(3))
    parts = [f"{audit.mutants - len(audit.survivors):,} caught"]
    parts += [counted(len(holes), "hole")] * bool(holes or not (audit.unsearched or leads))
    parts += [counted(len(leads), "lead")] * bool(leads)
    lines = list(dict.fromkeys(doubt_text(each.search) for each in leads))
    if unclear:
        tried = counted(min(each.search.tried for each in unclear), "input")
        parts += [f"{len(unclear):,} with no difference found in {tried}"]
        lines += filter(None, [not_covered_note(unclear[0].search.not_covered)])
    if audit.unsearched:
        parts += [f"{len(audit.unsearched):,} that pass every check and could not be searched"]
        lines += [NO_INPUT]
    checks = counted(len(audit.closing), "check")
    if audit.written:
        lines += [f"Wrote {checks} to {visible(as_typed(audit.written))}, closing every hole."]
    elif holes:
        lines += [f"{checks} would close every hole. `--write` adds a variant for that."]
    summary = terminal.wrap(f"{counted(audit.mutants, 'mutant')}: {', '.join(parts)}.", width)
    colour = "red" if not audit.holds else "yellow" if leads or audit.unsearched else "green"
    summary = style(summary, fg=colour, bold=True)
    return "\n".join([summary, *(terminal.wrap(line, width, "  ") for line in lines)])
