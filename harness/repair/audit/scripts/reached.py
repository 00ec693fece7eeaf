"""Lies beside a source that has marks put in it, and keeps the marks that were reached."""

import os

marks: set[int] = set()
# A program cannot be asked for its marks when it has ended, so they are also written here.
_FILE = os.path.splitext(os.path.abspath(__file__))[0] + ".txt"


def reach(mark: int) -> None:
    if mark not in marks:
        marks.add(mark)
        with open(_FILE, "a") as file:
            file.write(f"{mark} ")


def branch(test: object, if_true: int, if_false: int) -> bool:
    is_true = bool(test)
    reach(if_true if is_true else if_false)
    return is_true
