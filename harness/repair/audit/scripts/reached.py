"""Runs before a source that has marks put in it, and keeps the marks that were reached."""

_harness_marks: set[int] = set()


def _harness_reach(mark: int) -> None:
    _harness_marks.add(mark)


def _harness_branch(test: object, if_true: int, if_false: int) -> bool:
    is_true = bool(test)
    _harness_marks.add(if_true if is_true else if_false)
    return is_true


def _harness_reached() -> list[int]:
    return sorted(_harness_marks)
