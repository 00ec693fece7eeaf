from hypothesis import given
from hypothesis import strategies as st

from harness.model.case import Limits
from harness.sandbox.jobs import Reply
from harness.sandbox.python import reply
from harness.sandbox.python.failures import FailureReader

from fuzz_support import GROUPS, MODULE

HONEST = [b"loaded\n", b"returned 1\n", b"returned 2\n", b"loaded\n", b"returned 3\n"]
PIECES = [b"loaded\n", b"returned 4\n", b"returned loaded\n", b"printed 61\n", b"returned ", b"\n"]


def line_by_line(data):
    whole = Reply(data, 0)
    lines = reply._step_lines(whole)
    failures = FailureReader(whole, MODULE, Limits())
    results = [each for group in GROUPS for each in reply._read_group(group, lines, failures)]
    return [(each.value_json, each.output, each.reported_failure) for each in results]


def test_the_values_of_a_running_child_are_read_in_one_go():
    for lines, values in ((2, [b"1"]), (3, [b"1", b"2"]), (5, [b"1", b"2", b"3"])):
        results = reply.only_values(b"".join(HONEST[:lines]), GROUPS)
        assert [each.value_json for each in results] == values


@given(
    st.integers(0, len(HONEST)),
    st.lists(st.sampled_from(PIECES), max_size=3),
    st.integers(0, len(HONEST)),
)
def test_what_is_read_in_one_go_is_what_the_lines_say(start, forged, end):
    data = b"".join([*HONEST[:start], *forged, *HONEST[end:]])
    quick = [(each.value_json, "", None) for each in reply.only_values(data, GROUPS)]
    assert quick == line_by_line(data)[: len(quick)]
