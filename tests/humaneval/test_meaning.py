"""Each imported case must give the verdict of the test that it came from, on any submission."""

import pytest

from harness.archive.install import case_files, install
from harness.archive.store import Archive
from harness.errors import InputError
from harness.importers.humaneval.convert import convert
from harness.model.check import Check
from harness.model.results import all_passed
from harness.model.source import Source
from harness.model.steps import Call

from humaneval_support import PROMPT, task

# What submissions return in place of `x`. Where it makes no sense, they raise.
RESULTS = [
    *("x", "None", "not x", "bool(x)", "int(x)", "float(x)", "str(x)", "object()", "[]", "[x]"),
    *("x + 1", "x + 1e-7", "x + 0.25", "x - 0.25", "math.nan", "abs(x)", "x and 'yes'"),
    *("__import__('decimal').Decimal(x)", "tuple(x)", "set(x)", "iter(x)", "x[::-1]", "x + x"),
    *("x[1:]", "dict.fromkeys(x)", "[float(each) for each in x]", "x.clear() or []"),
]
PLAIN = {
    "equal": "assert candidate(1) == 1\nassert [1, 2] == candidate([1, 2])",
    "equal to True": "assert candidate(True) == True",
    "is True": "assert candidate(True) is True\nassert candidate(False) is False",
    "is None": "assert candidate(None) is None",
    "computed": "assert candidate(x=3 * 5) == doubled(7) + 1, 'no: ' + str(candidate(0))",
    "the same call twice": "assert candidate(1) == 1\nassert candidate(1) == True",
    "named result": "actual = candidate([1])\nexpected = [1]\nassert actual == expected",
    "conjunction": "assert candidate(1) == 1 and candidate(2) == 2",
    "all": "assert all(candidate(n) == n for n in range(5) if n % 2)",
    "guarded": "for n in (-1, 1):\n    assert n < 0 or candidate(n) == n",
    "indexed table": """
        cases = [{"in": [1], "out": [1]}, {"in": [2, 3], "out": [2, 3]}]
        for i in range(len(cases)):
            assert candidate(cases[i]["in"]) == cases[i]["out"]""",
    "copied argument": "xs = [2, 1]\nassert candidate(list(xs)) == xs",
    "control flow": """
        n = -3
        while True:
            n += 1
            if n < 0:
                continue
            if n > 2:
                break
            assert candidate(n) == n
        else:
            assert False
        return
        assert False""",
    "inner helper": "def same(g, n=4):\n    assert g(n) == n\nsame(candidate)\nsame(f, n=-1)",
    "closure": "def same(n):\n    assert candidate(n) == n\nsame(-2)",
    "alias": "g = candidate\nassert g(2) == 2",
    "random": "import random\nfor _ in range(9):\n    n = random.randint(1, 9)\n"
    "    assert candidate(n) == n",
}
BY_HOOK = {
    "truthy": "assert candidate(2)",
    "falsy": "assert not candidate(0)",
    "truth and equality": "assert candidate(True)\nassert candidate(1) == 1",
    "truth and identity": "assert candidate(2)\nassert candidate(False) is False",
    "one call, two claims": "assert candidate(True)\nassert candidate(True) == 1",
    "1 is not 1.0": "assert candidate(1) > 0\nassert candidate(1.0) < 1.1",
    "open tolerance": "assert abs(candidate(0.5) - 0.5) < 0.25",
    "closed tolerance": "assert abs(0.5 - candidate(0.5)) <= 0.25",
    "off centre": "assert math.fabs(candidate(0.5) - 0.7) < 0.25",
    "far from": "assert abs(candidate(0.5) - 0.75) > 0.1",
    "isclose": "assert math.isclose(candidate(0.5), 0.5, rel_tol=1e-6)",
    "rounded": "assert round(candidate(0.5), 3) == 0.5",
    "between": "assert 0.25 < candidate(0.5) <= 0.75",
    "nan": "assert candidate(math.inf) != math.nan\nassert math.isnan(candidate(math.nan))",
    "approx": "from pytest import approx\nassert candidate(0.5) == approx(1 / 2)",
    "as a tuple": "assert tuple(candidate([1, 2])) == (1, 2)",
    "as a set": "assert set(candidate([1, 2])) == {2, 1}",
    "sorted": "assert sorted(candidate([2, 1])) == [1, 2]",
    "compared with itself": "assert tuple(candidate([1, 2])) == tuple(f([1, 2]))",
    "one of": "assert candidate(1) in (1, 2)",
    "either": "assert candidate(1) == 1 or candidate(1) == 0.75",
    "not None": "assert candidate(1) is not None",
    "type": "assert type(candidate(1)) is int",
    "the prompt's helper": "for n in (1, 2):\n    assert doubled(candidate(n)) == 2 * n",
    "unpacked": "expected, b = candidate([1, 2])\nassert expected < b",
    "rebound": "r = candidate([2, 1])\nr = r + [0]\nr.sort()\nassert r == [0, 1, 2]",
    "augmented": "r = candidate(1)\nr += 1\nassert r >= 2",
    "each item": "assert all(type(x) is int for x in candidate([1, 2]))",
    "items in a loop": """
        for xs in ([1, 2], [3, 4, 5]):
            seen, total = set(), 0
            for item in candidate(list(xs)):
                assert item not in seen
                seen.add(item)
                total += item
            assert total == sum(xs)""",
    "a flag": """
        ok = True
        r = candidate(1)
        if r != 1:
            ok = False
        assert ok""",
    "a judging helper": """
        def near(out, want, room):
            if out != want:
                assert abs(out - want) < room
        for n in (1, 2.5):
            near(candidate(n), n, 1e-3)""",
    "collected": "rs = [[]]\nassert not rs[0].append(candidate(1))\nassert all(rs[0])",
    "looked up": "names = {1: 'a', 2: 'a'}\nfor n in names:\n    assert names[candidate(n)] == 'a'",
    "only called": "candidate([1])\nassert candidate(1) == 1",
}


def own_verdict(code, test):
    scope = {}
    try:
        exec(f"{code}\n{test}\ncheck(f)", scope)
    except Exception:
        return False
    return True


def stored(case, root):
    install(Archive(root), {case.id: case_files(case)})
    return Archive(root).load(case.id)


@pytest.mark.parametrize("shape", PLAIN | BY_HOOK)
def test_verdicts_are_those_of_the_test_itself(runner, tmp_path, shape):
    problem = task((PLAIN | BY_HOOK)[shape])
    case = stored(convert(problem, runner).case, tmp_path)
    assert bool(case.hooks) == (shape in BY_HOOK)
    judge, _ = runner.verified(case)
    codes = {result: f"{PROMPT}    return {result}\n" for result in RESULTS}
    if shape == "approx":
        # Each fork would import pytest.
        codes = {result: codes[result] for result in ("x", "x + 1e-7", "x + 0.25")}
    if shape == "unpacked":
        del codes["iter(x)"]
    own = {result: own_verdict(code, problem.test) for result, code in codes.items()}
    ours = {r: all_passed(judge.observe(Source("s.py", code))) for r, code in codes.items()}
    assert ours == own
    assert set(own.values()) == {True, False}


@pytest.mark.parametrize(
    "body",
    [
        "try:\n    candidate(0)\n    assert False\nexcept ArithmeticError:\n    pass",
        "try:\n    candidate(0)\nexcept ArithmeticError:\n    pass\nelse:\n    assert False",
        "import pytest\nwith pytest.raises(ArithmeticError):\n    candidate(0)",
    ],
)
def test_a_demanded_exception_becomes_raises(runner, body):
    [check] = convert(task(body, solution="    return 1 / x\n"), runner).case.checks
    assert (check.call.args, check.raises) == ((0,), "ArithmeticError")


REFUSED = [
    ("assert candidate(candidate(1)) == 1", 2, "depends on the result of another call"),
    ("r = candidate(1)\nassert candidate(r) == 1", 3, "depends on the result of another call"),
    ("assert candidate(1) < candidate(2)", 2, "relates the results of different calls"),
    ("a = candidate(1)\nb = candidate(1)\nassert a == b", 4, "relates the results"),
    ("xs = [1]\ncandidate(xs)\nassert len(xs) == 1", 4, "`xs` is used after a call"),
    ("xs = [1]\nassert candidate(xs) == sorted(xs)", 3, "`xs` is used after a call"),
    ("xs = [1]\nassert xs == candidate(xs)", 3, "`xs` is used after a call"),
    ("xs = [[1]]\nrow = xs[0]\nassert candidate(xs)\nassert row", 5, "`row` is used after"),
    ("xs = [1]\nassert candidate(xs)\nassert candidate(xs)", 4, "`xs` is used after a call"),
    ("xs = [1]\nsize = lambda: len(xs)\nassert candidate(xs)\nassert size()", 5, "`size` is used"),
    ("assert candidate([[0]] * 2)", 2, "the same list, dict or set twice"),
    ("assert candidate(range(3))", 2, "holds a `range`"),
    ("rs = []\nfor n in (1, 2):\n    rs.append(candidate(n))\nassert all(rs)", 4, "relates"),
    ("rs = [[]]\nlist.append(rs[0], candidate(1))\nassert all(rs[0])", 4, "`rs` is used after"),
    ("rs = {}\nfor n in (1, 2):\n    rs[n] = candidate(n)\nassert all(rs.values())", 4, "relates"),
    (
        "ok = True\nfor n in (1, 2):\n    if candidate(n) != n:\n        ok = False\nassert ok",
        6,
        "relates",
    ),
    ("assert [candidate(n) for n in (1, 2)] == [1, 2]", 2, "in a comprehension"),
    ("assert list(map(candidate, [1])) == [1]", 2, "not a plain call"),
    ("assert candidate.__doc__", 2, "not a plain call"),
    ("def g():\n    return candidate(1)\nassert g() == 1", 4, "`g` reaches the function"),
    ("for n in (1, 2):\n    if candidate(n):\n        break", 3, "a result decides"),
    ("try:\n    candidate(0)\n    assert False\nexcept Exception:\n    pass", 2, "a `try`"),
    ("assert (r := candidate(1)) == r", 2, "`:=`"),
    ("assert candidate(1)\nassert 1 == 2", 3, "fails whatever the function returns"),
    ("assert candidate(1) == missing(1)", 2, "NameError"),
    ("assert candidate(1) ==", 2, "SyntaxError"),
    ("it = iter([1])\nassert all(x == next(it) for x in candidate([1]))", 3, "`it` is needed"),
    ("assert True", 0, "asserts nothing about `f`"),
    ("assert candidate(1) == 2", 0, "canonical solution fails its test on f(1): it returns 1"),
    ("assert candidate(1) > 2", 0, "do not hold of the canonical results"),
    (
        "x = 1\nfor _ in range(150):\n    x = frozenset([x])\n"
        "assert len(candidate(x)) == 1\nassert candidate(1) == 1",
        0,
        "cannot be written into contract.py",
    ),
    ("import os\nos._exit(0)", 0, "did not run to its end"),
    ("raise SystemExit", 0, "did not run to its end"),
]


@pytest.mark.parametrize(("body", "line", "cause"), REFUSED)
def test_what_cannot_be_kept_is_refused_by_name(runner, body, line, cause):
    with pytest.raises(InputError) as refusal:
        convert(task(body), runner)
    [problem] = refusal.value.problems
    assert problem.place == "own.jsonl:1"
    assert problem.cause.startswith("Own/1 is refused: " + (f"line {line} " if line else "its "))
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("solution", "cause"),
    [
        ("    return (\n", "does not load"),
        ("    return 1 / 0\n", "fails on f(1): ZeroDivisionError"),
        ("    return object()\n", "not a plain value"),
        ("    return {object()}\n", "not a plain value"),
        ("    return {object(): 1}\n", "not a plain value"),
    ],
)
def test_a_faulty_canonical_solution_is_refused(runner, solution, cause):
    with pytest.raises(InputError) as refusal:
        convert(task("assert candidate(1) != 0", solution=solution), runner)
    assert cause in str(refusal.value)


def test_random_inputs_are_the_same_in_every_import(runner):
    first, second = (convert(task(PLAIN["random"]), runner).case for _ in range(2))
    assert first.digest == second.digest
    assert len({check.call.args for check in first.checks}) > 1


@pytest.mark.parametrize(
    "test", ["assert f(1) == 1", "def check(f):\n    assert f(1) == 1\ncheck(f)"]
)
def test_a_test_that_calls_itself_is_recorded_once(runner, test):
    assert len(convert(task("", test=test), runner).case.checks) == 1


@pytest.mark.parametrize(
    ("shape", "argument", "right", "wrong"),
    [
        ("truthy", 0, "[]", "1"),
        ("open tolerance", 7.0, "7.1", "0.5"),
        ("as a set", [8, 9], "[9, 8]", "[1, 2]"),
        ("one of", 5, "5", "1"),
    ],
)
def test_a_new_input_is_judged_by_the_usual_rule(runner, shape, argument, right, wrong):
    judge = runner.judge(convert(task(BY_HOOK[shape]), runner).case)
    judge = judge.on([Check(1, "new", Call("f", (argument,)), argument)])
    sources = (Source("s.py", f"f = lambda x: {result}") for result in (right, wrong))
    assert [all_passed(judge.observe(source)) for source in sources] == [True, False]


def test_the_test_runs_in_the_sandbox(runner, tmp_path):
    with pytest.raises(InputError, match="PermissionError"):
        convert(task(f"open({str(tmp_path / 'mark')!r}, 'w')"), runner)
    assert not (tmp_path / "mark").exists()
