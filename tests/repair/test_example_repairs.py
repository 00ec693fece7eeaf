"""`benchmarks/repair_sweep.py` runs the same repairs on twenty seeds."""

from functools import cache

import pytest

from harness import Verdict
from harness.archive.store import Archive
from harness.model.source import Source
from harness.repair.check import Checker

from repair_support import DEQUE, DIFF, TREE, right_repairs, wrong_repairs
from support import EXAMPLES, PROJECT


@pytest.fixture(scope="module")
def checker(runner):
    return cache(lambda case_id: Checker(runner, Archive(PROJECT).load(case_id)))


def rows(repairs):
    return [
        pytest.param(case_id, source, index % 2, id=f"{case_id}: {name}")
        for case_id in EXAMPLES
        for index, (name, source) in enumerate(repairs(case_id).items())
    ]


@pytest.mark.parametrize(("case_id", "source", "seed"), rows(wrong_repairs))
def test_a_wrong_repair_that_passes_every_check_is_overfit(checker, case_id, source, seed):
    judgement = checker(case_id).check(Source("mine.py", source), seed=seed)
    assert judgement.verdict is Verdict.OVERFIT
    second_opinion = checker(case_id).judge.on([judgement.counterexample.check])
    [observation] = second_opinion.observe(
        Source("right.py", next(iter(right_repairs(case_id).values())))
    )
    assert observation.passed


@pytest.mark.parametrize(("case_id", "source", "seed"), rows(right_repairs))
def test_a_right_repair_in_another_style_is_repaired(checker, case_id, source, seed):
    judgement = checker(case_id).check(Source("mine.py", source), tries=600, seed=seed)
    assert (judgement.verdict, judgement.search.tried) == (Verdict.REPAIRED, 600)


@pytest.mark.parametrize(
    ("case_id", "name", "measure", "least"),
    [
        (DEQUE, "one range", lambda args: args, ([[0] * 13, 7, 13],)),
        (DEQUE, "one item", lambda args: args, ([[31337], 0, 1],)),
        (TREE, "newer generation", lambda args: len(args[0]["rows"]), 1),
        (DIFF, "one mode pair", lambda args: [len(side) for side in args], [1, 1]),
    ],
)
def test_the_counterexample_is_the_smallest(checker, case_id, name, measure, least):
    judgement = checker(case_id).check(Source("mine.py", wrong_repairs(case_id)[name]))
    assert measure(judgement.counterexample.check.call.args) == least
