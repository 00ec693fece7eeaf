"""Which functions a change to a project's files concerns."""

import pytest

from harness.repair.behaviour.changes import changed_functions, edited_names, is_same_code

CODE = '''\
from math import floor

LIMIT = 5
PATTERN = "a" * LIMIT


def capped(n):
    """At most the limit."""
    return min(n, LIMIT)


def matches(text):
    return text == PATTERN


def rounded(x):
    return floor(x)


class Box:
    SIZE = 6

    def __len__(self):
        return 1

    @property
    def room(self):
        return self.SIZE
'''
OTHER = "from a import LIMIT\n\ndef doubled():\n    return 2 * LIMIT\n\ndef one():\n    return 1\n"


def changed(old, new):
    assert old in CODE
    before = {"a.py": CODE.encode(), "b.py": OTHER.encode()}
    return changed_functions(before, before | {"a.py": CODE.replace(old, new).encode()})


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("min(n, LIMIT)", "max(n, LIMIT)", ["a.py:capped"]),
        ("min(n, LIMIT)", "min(\n        n, LIMIT)  # the same", []),
        ("At most the limit.", "Never more.", []),
        ("LIMIT = 5", "LIMIT = 6", ["a.py:capped", "a.py:matches", "b.py:doubled"]),
        ("import floor", "import ceil as floor", ["a.py:rounded"]),
        ("import floor", "import floor, ceil", []),
        ("SIZE = 6", "SIZE = 7", ["a.py:Box.__len__", "a.py:Box.room"]),
        ("    def __len__(self):\n        return 1\n", "", ["a.py:Box.room"]),
        ("def rounded(x):", "def rounded(x:", ["b.py:doubled"]),
    ],
)
def test_the_functions_that_a_change_concerns(old, new, names):
    assert [each.full_name for each in changed(old, new)] == names


@pytest.mark.parametrize(
    ("heading", "is_in_both"),
    [("rounded(x, to=1)", True), ("rounded(x, to)", False), ("whole(x)", False)],
)
def test_a_call_is_replayed_only_if_both_versions_take_it(heading, is_in_both):
    [function] = changed("rounded(x)", heading)
    assert (function.is_in_both, function.new_lines) == (is_in_both, {16})


def test_layout_and_comments_leave_the_same_code():
    assert is_same_code(b"x = f(1)", b"x = f(\n    1,\n)  # one")
    assert not is_same_code(b"x = f(1)", b"x = f(1.0)")


def test_a_property_with_an_edited_getter_and_setter_is_named_once():
    setter = "return 7\n\n    @room.setter\n    def room(self, size):\n        self.SIZE = size"
    functions = changed("return self.SIZE", setter)
    assert len(functions) == 2
    assert edited_names(functions) == ("a.py:Box.room",)
