from itertools import product

import pytest

from harness.judging.comparing import Comparer, of_plain_value
from harness.model.check import Check
from harness.model.steps import Call
from harness.sandbox.python.reply import StepResult
from harness.values import codec
from harness.values.compare import Compare

VALUES = [None, True, 1, 1.0, 2, "a", "A", "a \n", b"a", [1, 2], [2, 1], (1, 2), {1: 2}, {1, 2}]
RULES = [
    Compare(),
    Compare(strict_types=True),
    Compare(any_sequence=True, ignore_order=True),
    Compare(text="lines"),
    Compare(ignore_case=True),
]


@pytest.mark.parametrize("has_accepts", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_the_quick_way_to_compare_a_value_agrees_with_the_general_one(rules, has_accepts):
    for actual, expected in product(VALUES, VALUES):
        check = Check.of_call(1, "one", Call("f"), expected, compare=rules)
        result = StepResult(codec.to_json(codec.encode(actual)).encode())
        comparer = Comparer(check, [result], has_accepts, output_bytes=1000, longest_whole=1000)
        assert of_plain_value(check, result)
        assert comparer.comparisons() == list(comparer._all())
