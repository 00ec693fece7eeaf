"""The reader's quick ways give what its general ones do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.archive.fixtures import read_settings, read_variant
from harness.archive.reader import read_document
from harness.errors import InputError
from harness.values.compare import Compare

SCALARS = ["1", "a", "'a'", "1.5", "null", "None", "007", "(1", "2)", "(1, 2)", "name", "x" * 40]
OTHERS = ["{a: [1]}", "{a}", "!tuple [1]", "!decimal 1", "!nothing 1", "*gone", "\n    b", "]"]
VALUES = st.recursive(
    st.sampled_from(SCALARS + OTHERS),
    lambda inner: st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]"),
)


def outcome_of(text):
    try:
        document = read_document(text.encode(), "file")
        document.raise_problems()
    except InputError as error:
        return error.problems
    return repr(document.data), document.lines


@given(VALUES, st.sampled_from([0, 1, 9, 10, 11, 199, 205]))
def test_simple_lists_are_read_as_any_other_value(value, depth):
    text = f"checks:\n- name: a\n  args: {'[' * depth}{value}{']' * depth}\n  expected: {value}\n"
    # A file in which there may be an anchor is read in the general way.
    assert outcome_of(f"{text}# and\n") == outcome_of(f"{text}# &\n")


@pytest.mark.parametrize("expected", ["[2]", "null", "!pattern a"])
def test_a_bare_call_is_the_check_that_its_defaults_give(expected):
    def fields_of(more):
        text = f"checks: [{{name: a, args: [1], expected: {expected}{more}}}]".encode()
        [check] = read_variant(text, "file", 1, "solve", Compare(ignore_order=True)).checks
        return {name: getattr(check, name) for name in check.__dataclass_fields__}

    assert fields_of("") == fields_of(", hidden: false")


@pytest.mark.parametrize("title", ['""', "[a]"])
def test_a_valid_case_file_does_not_vouch_for_the_next(title):
    read_settings(b"title: A title\n", "file")
    with pytest.raises(InputError, match="`title`"):
        read_settings(f"title: {title}\n".encode(), "file")
