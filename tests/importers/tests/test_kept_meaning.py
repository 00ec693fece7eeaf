"""An imported test gives the verdict that the test itself gives, and keeps its answers outside."""

import textwrap
import types
import unittest

import pytest

from harness.importers.tests import Why, convert
from harness.model.case import Case, Variant
from harness.model.source import Source
from harness.model.steps import Code

from support import harness, write

SETTINGS = Case("c", "c", (), function="f", isolation="shared")
START = "def f(x):\n    return "
# What implementations return in place of `x`. Where it makes no sense, they raise.
RESULTS = [
    *("x", "None", "float(x)", "str(x)", "x + 1", "x + 1e-8", "x + 0.25", "tuple(x)", "x[::-1]"),
    *("x.clear() or []", "x * 1.11", "iter(x)", "[x]", "type(x)(reversed(x.items()))"),
    *("x.subtract(b=0) or x", "__import__('numpy').array(x) if x == [1, 2] else x"),
    "x.append(type('Unshowable', (), {'__repr__': None})()) if x == [9] else x",
]
SEALED = {
    "equal": "assert f(1) == 1\nassert [1, 2] == f([1, 2])",
    "list and tuple": "self.assertEqual(f([1]), [1], f'not {f}')",
    "identity": "self.assertIs(f(True), True)\nself.assertIsNone(f(None))",
    "the same object": "xs = [1]\nself.assertIs(f(xs), xs)",
    "truth": "self.assertTrue(f(2))\nself.assertFalse(f(0))",
    "places": "self.assertAlmostEqual(f(0.5), 0.5)",
    "delta": "self.assertAlmostEqual(f(5), 5, delta=1)",
    "open tolerance": "assert abs(f(0.5) - 0.5) < 0.25",
    "isclose": "assert math.isclose(f(0.5), 0.5, rel_tol=1e-6)",
    "approx": "assert f([0.5, 2]) == pytest.approx([1 / 2, 2], abs=0.1)",
    "approx by default": "assert f(1) == pytest.approx(1)",
    "any order": "self.assertCountEqual(f([1, 2, 2]), [2, 1, 2])",
    "any sequence": "self.assertSequenceEqual(f([1, 2])[:], (1, 2))",
    "text inside": "self.assertIn('b.', f('ab.c'))",
    "regex": "self.assertRegex(f('ab'), '^ab$')",
    "type": "self.assertIsInstance(f(1), int)\nassert type(f(2)) is int",
    "not among": "assert f(1) not in [f(2), f(3)]",
    "differs": "self.assertNotEqual(f(1), 2)",
    "all": "assert all(f(n) == n for n in range(5) if n % 2)",
    "guarded": "for n in (-1, 1):\n    assert n < 0 or f(n) == n",
    "table": """
        cases = [{"in": [1], "out": [1]}, {"in": [2, 3], "out": [2, 3]}]
        for i in range(len(cases)):
            with self.subTest(i):
                self.assertEqual(f(cases[i]["in"]), cases[i]["out"])""",
    "control flow": """
        n = -3
        while True:
            n += 1
            if n < 0:
                continue
            if n > 2:
                break
            assert f(n) == n
        return
        assert False""",
    "helper": "def same(g, n=4):\n    assert g(n) == n\nsame(f)\nsame(f, n=-1)",
    "argument afterwards": "xs = [1]\nf(xs)\nassert len(xs) == 1",
    "spread arguments": "args = ([1],)\n(xs,) = args\nf(*args)\nassert xs == [1]",
    "changed result": "r = f([2, 1])\nr = r + [0]\nr.sort()\nassert r == [0, 1, 2]",
    "collected": "rs = []\nfor n in (1, 2):\n    rs.append(f(n))\nassert rs == [1, 2]",
    "callback": "seen = []\ndef note(x):\n    seen.append(x)\nnote(f(3))\nassert seen == [3]",
    "two results": "assert f(f(1)) == 1\nassert f(2) == f(2)",
    "raises": "with self.assertRaisesRegex(TypeError, 'int.*str'):\n    f(1) + ''",
    "exception": """
        with self.assertRaises(LookupError) as caught:
            f({1: 2})[3]
        self.assertEqual(caught.exception.args[0], 3)""",
    "try": "try:\n    1 / f(0)\n    assert False\nexcept ArithmeticError:\n    pass",
    "mock": "m = mock.Mock()\nm(f(7), k=1)\nm.assert_called_once_with(7, k=1)",
    "bound": "self.assertLess(f(0.5), 0.75)\nassert 0 < f(1) < 1.1",
    "one of": "assert f(1) in (1, 2)",
    "either": "assert f(1) == 1 or f(1) == 0.75",
    "a flag": "ok = f(1) == 1\nassert ok",
    "a difference": "assert f(2121) - 2121 == 0\ngap = f(77) - 77\nassert not gap",
    "a result as an input": "n = f(3) + 10\nassert f(n) == 13",
    "a comparing helper": "def near(a, b):\n    return abs(a - b) < 0.1\nassert near(f(1), 1)",
    "a helper that returns": """
        def check(xs):
            if xs is None:
                return
            assert xs == [1, 2]
        check(f([1, 2]))""",
    "own equality": "assert collections.UserList(f([1])) == [1]",
    "loop over a result": """
        seen = set()
        for item in f([1, 2]):
            self.assertNotIn(item, seen)
            seen.add(item)
        assert seen == {1, 2}""",
    "each of a result": "assert all(a < b for a, b in zip(f([1, 2]), [2, 3]))",
    "the input afterwards": "xs = [2, 1]\nassert f(xs) == xs",
    "relative": "assert f(10) == pytest.approx(10, rel=0.0999)",
    "approx of a dict": "assert {'a': f(100)} == pytest.approx({'a': 100}, abs=5)",
    "approx of a list": "assert f([0.5]) == pytest.approx([0.5])",
    "ordered": "make = collections.OrderedDict\nassert f(make(a=1, b=2)) == make(a=1, b=2)",
    "counted": "assert f(collections.Counter('a')) == collections.Counter(a=1)",
    "in a text": "assert 'cat' in f('cat')",
    "order of a set": "assert tuple(f({12, 13, 14, 15, 16})) == tuple({12, 13, 14, 15, 16})",
    "checked exception": """
        with pytest.raises(KeyError, check=lambda error: error.args[0] == 3):
            f({1: 2})[3]""",
    "a message": "r = f(1)\nself.assertTrue(r, msg=f'{r:d} is not 4242')",
    "a call in a message": "self.assertTrue(f(1), 'not 4242: ' + f('a'))",
    "a message with %": "r = f(1)\nself.assertTrue(r, '%x is not %d' % (r, 4242))",
    "a message with format": "r = f(1)\nself.assertTrue(r, '{.real} {n}'.format(r, n=4242))",
    "a message ahead": "r = f([1])\nm = f'{r[0]} is not 4242'\nassert r is not None, m",
    "a list in a message ahead": """
        wanted = [1, 4242]
        r = f([1])
        m = f'{r} is not {wanted}'
        self.assertEqual(r + [4242], wanted, msg=m)""",
    "a gap in a message": "r = f(1)\nself.assertTrue(r, f'off by {r - 4242}')",
    "a gap ahead": "r = f(1)\ngap = r - 4242\nassert r, gap",
    "an input in a message": "xs = [1]\nself.assertIsNot(f(xs), 5, f'{xs} {xs[0]}')",
    "a whole input in a message": "xs = [9]\nself.assertIsNot(f(xs), 5, f'{xs}')",
    "a message in a loop": "for n in f([1, 2]):\n    self.assertTrue(n, f'{n:d}')",
    "a label": "r = f(1)\nwith self.subTest(r.real):\n    assert r",
    "a remark": "r = f(1)\nprint(r.real, 4242)\nassert r",
    "a text as an input": "xs = f([1, 2])\ntext = f'{xs.pop()}'\nassert f(text) == '2'",
    "several exceptions": "with pytest.raises((KeyError, IndexError)):\n    f({1: 2})[3]",
}
EXPOSED = {
    "an object as the answer": "assert types.SimpleNamespace(x=f(1)) == types.SimpleNamespace(x=1)",
    "calls in a loop over a result": "for item in f([1, 2]):\n    self.assertEqual(f(item), item)",
    "results alone": "self.assertCountEqual(f([1, 2]), f([2, 1]))",
    "identity of results": "self.assertIs(f(f), f(f))",
    "an answer that is no input": """
        xs = [1]
        with mock.patch("os.listdir", return_value=xs):
            assert f([1]) == xs""",
    "early return": "if f(1) == 1:\n    return\nself.fail()",
}
SHAPES = SEALED | EXPOSED
# An iterator cannot leave the process of the code, unless the test reads it out by itself.
STRICTER = {"iter(x)": {"each of a result", "own equality"}}
# To empty the input from which a test takes its answer is no way to pass it.
STRICTER["x.clear() or []"] = {"the input afterwards"}
SUITE = (
    "import collections, math, pytest, types, unittest\nfrom unittest import mock\n"
    "from solution import f\nclass Suite(unittest.TestCase):\n"
) + "".join(
    f"    def test_{number}(self):\n{textwrap.indent(textwrap.dedent(body), ' ' * 8)}\n"
    for number, body in enumerate(SHAPES.values())
)


def own_verdicts(code):
    scope = {"__name__": "suite"}
    exec(code + "\n" + SUITE.replace("from solution import f", ""), scope)
    verdicts = {}
    for number, shape in enumerate(SHAPES):
        scope["Suite"](f"test_{number}").run(result := unittest.TestResult())
        verdicts[shape] = result.wasSuccessful()
    return verdicts


def shape_of(check):
    return list(SHAPES)[int(check.name.split()[0].removeprefix("test_"))]


@pytest.fixture(scope="module")
def suite(runner):
    done = convert(Source("t.py", SUITE), Source("s.py", START + "x"), SETTINGS, runner)
    judge = runner.judge(Case("c", "c", (Variant(1, tuple(done.checks)),)))
    return types.SimpleNamespace(done=done, judge=judge)


def test_only_what_holds_an_answer_is_exposed(suite):
    assert suite.done.left_out == {}
    assert {shape_of(each) for each in suite.done.checks if each.exposed} == set(EXPOSED)
    actions = [step.action for each in suite.done.checks for step in each.steps]
    assert [each for each in actions if isinstance(each, Code) and "4242" in each.source] == []


@pytest.mark.parametrize("result", RESULTS)
def test_verdicts_are_those_of_the_test_itself(suite, result):
    ours = dict.fromkeys(SHAPES, True)
    for each in suite.judge.observe(Source("s.py", START + result)):
        ours[shape_of(each.check)] &= each.passed
    theirs = own_verdicts(START + result)
    assert {shape for shape in SHAPES if ours[shape] != theirs[shape]} == STRICTER.get(
        result, set()
    )
    assert not any(ours[shape] for shape in STRICTER.get(result, ()))


def script(runner, text, solution="def f(x):\n    return x"):
    solution = solution and Source("s.py", solution)
    return convert(Source("t.py", text), solution, SETTINGS, runner, shares_names=True)


@pytest.mark.parametrize("solution", ["def f(x):\n    return x", None])
def test_a_script_gives_a_call_for_each_assertion(runner, solution):
    text = "def check(g):\n assert g(1) == 1\n for n in (2, 3):\n  assert g([n]) == [n]\ncheck(f)"
    checks = script(runner, text, solution).checks
    assert all(each.is_plain_call for each in checks)
    assert [(e.name, e.expected) for e in checks] == [("f(1)", 1), ("f([2])", [2]), ("f([3])", [3])]


def test_random_inputs_are_the_same_in_every_import(runner):
    text = "import random\nfor _ in range(9):\n    n = random.randint(1, 99)\n    assert f(n) == n"
    first, second = (script(runner, text).checks for _ in range(2))
    assert first == second
    assert len({each.call.args for each in first}) > 1


def test_no_sealed_step_holds_an_answer(runner):
    text = """
ROWS = [(1, 4242)]
def run(i):
    for row in ROWS[i:]:
        return f(row[0])
def test_table():
    for i, (_, answer) in enumerate(ROWS):
        assert run(i) == answer
def test_message():
    answer = 4242
    actual = f(1)
    message = f"{actual} is not {answer}"
    print(answer)
    assert actual == answer, message
def test_object():
    wanted = Box(4242)
    assert f(1) == wanted.size
"""
    solution = "f = lambda x: 4242\nclass Box:\n    def __init__(self, size): self.size = size"
    checks = script(runner, text, solution).checks
    steps = {
        e.name: [s.action.source for s in e.steps if isinstance(s.action, Code)] for e in checks
    }
    assert [e.name for e in checks if not e.exposed] == ["test_message"]
    assert "4242" not in str(steps["test_message"])


@pytest.mark.parametrize("sealed_only", [False, True])
def test_a_table_that_a_whole_test_carries_seals_nothing(runner, sealed_only):
    text = """
import pytest
from solution import f
ROWS = [(0, 0), (4242, 4242)]
LIMIT = 99
@pytest.mark.parametrize("n, answer", ROWS)
def test_rows(n, answer):
    if n % LIMIT == 0:
        if f(n) == answer:
            return
    assert f(n) == answer
def test_same_table():
    assert f(4242) == ROWS[1][1]
def test_same_value():
    assert f(99) == LIMIT
def test_own_table():
    assert f([7]) == [7]
"""
    solution = Source("s.py", START + "x")
    done = convert(Source("t.py", text), solution, SETTINGS, runner, sealed_only=sealed_only)
    sharing = ["test_rows[4242-4242]", "test_same_table", "test_same_value"] if sealed_only else []
    assert [each.name for each in done.checks if not each.exposed] == [*sharing, "test_own_table"]


def test_no_check_is_sealed_whose_answer_another_carries(runner):
    text = """
import pathlib, pytest
from solution import f
ROWS = [(n, 7 * n) for n in (600, 601)]
@pytest.fixture
def answer():
    return 6 * 7
def test_whole(caplog, answer):
    assert f(6) == answer
def test_same_fixture(answer):
    assert f(6) == answer
def test_exposed():
    for n in range(f(1)):
        assert f(ROWS[n % 2][0]) == ROWS[n % 2][1]
def test_same_table():
    assert f(600) == ROWS[0][1]
def test_gets_file():
    assert f(1) == 7 and pathlib.Path("seven.txt").exists()
def test_same_file():
    assert f(11) == int(open("seven.txt").read())
def test_same_answer_by_chance():
    assert f(300 + 300) == 4200
"""
    test = Source("t.py", text, (("seven.txt", b"77"),))
    done = convert(test, Source("s.py", START + "7 * x"), SETTINGS, runner)
    carried = [name for name, reason in done.exposed.items() if reason.why is Why.CARRIED]
    assert carried == ["test_same_fixture", "test_same_table", "test_same_file"]
    sealed = [each.name for each in done.checks if not each.exposed]
    assert sealed == ["test_gets_file", "test_same_answer_by_chance"]


@pytest.mark.parametrize("annotation", ["", ": list"])
def test_a_whole_test_leaves_other_tests_tables_behind(runner, annotation):
    text = f"""
import pytest
from solution import f
ROWS{annotation} = [(4242, 4242), (4343, 4343)]
@pytest.mark.parametrize("n, answer", ROWS)
def test_rows(n, answer):
    assert f(n) == answer
def test_whole(caplog):
    assert f(1) == 1
"""
    done = convert(Source("t.py", text), Source("s.py", START + "x"), SETTINGS, runner)
    assert list(done.exposed) == ["test_whole"]
    assert "4242" not in str(done.checks[-1].files)


def test_a_call_whose_answer_is_carried_can_be_kept(tmp_path):
    write(tmp_path / "s.py", START + "7 * x")
    text = """
from s import f
ANSWER = 42
def test_whole(caplog):
    assert f(6) == ANSWER
def test_call():
    assert f(6) == ANSWER
"""
    write(tmp_path / "test_s.py", text)
    arguments = ["test_s.py", "--solution", "s.py", "--root", ".", "--allow-exposed"]
    harness("import", "tests", *arguments, cwd=tmp_path, status=0)
    assert "test_call (exposed)" in harness("run", cwd=tmp_path, status=0).stdout


@pytest.mark.parametrize(
    ("start", "table", "rows"),
    [
        ("", "[5, pytest.param(6, id='six'), 2 * 4]", [5, 6, 8]),
        ("", "[5, 6]\nROWS.append(7)", [5, 6, 7]),
        ("K = 2", "[K, K + 1]", [2, 3]),
        ("K = 2", "[K, K + 1]\nK = 7", [2, 3]),
        ("xs = [5]", "[len(xs), 7]\nxs.append(6)", [1, 7]),
        ("from random import randint as r, seed\nseed(1)", "[r(0, 99), r(0, 99)]", [17, 72]),
    ],
)
def test_each_row_of_a_named_table_is_what_the_file_makes_of_it(runner, start, table, rows):
    text = f"""
import pytest
from solution import f
{start}
ROWS = {table}
@pytest.mark.parametrize("n", ROWS, ids=[str(each) for each in ROWS])
def test_rows(n):
    assert f(n) == n
def test_last():
    assert f(0) == 0
"""
    done = convert(Source("t.py", text), Source("s.py", START + "x"), SETTINGS, runner)
    assert not done.exposed
    assert [each.expected for each in done.checks[:-1]] == rows


def test_each_test_gets_the_rows_that_its_name_says(runner):
    text = """
import pytest
from solution import f
@pytest.mark.parametrize("ones", [1, 2, 3])
@pytest.mark.parametrize("tens", [10, 20])
def test_sum(tens, ones):
    assert f(tens + ones) == tens + ones
"""
    done = convert(Source("t.py", text), Source("s.py", START + "x"), SETTINGS, runner)
    assert {each.name: each.expected for each in done.checks} == {
        f"test_sum[{tens}-{ones}]": tens + ones for tens in (10, 20) for ones in (1, 2, 3)
    }


def test_an_assertion_without_an_answer_earns_nothing_by_itself(runner):
    text = "def check(g):\n assert g(1) == f(1)\n assert g(2) == 2\n assert g(3) == 3\ncheck(f)"
    checks = script(runner, text).checks
    judge = runner.judge(Case("c", "c", (Variant(1, tuple(checks)),)))
    assert [each.passed for each in judge.observe(Source("s.py", START + "0"))] == [False, False]
    assert not any(each.exposed for each in checks)


def test_an_object_is_told_from_the_other_answers_by_its_own_equality(runner):
    tests = (f"def test_{n}():\n    assert f(Box({n})) == Box({n * n})\n" for n in range(2, 6))
    code = """
class Box:
    def __init__(self, size): self.size = size
    def __eq__(self, other): return self.size == other.size
def f(box): return Box(box.size ** 2)
"""
    checks = script(runner, "".join(tests), code).checks
    assert not any(each.exposed for each in checks)
    # Apart from the input, each step is the same, so its code does not show the answer.
    steps = {e.step_sources[0].replace(f"f(Box({n}))", "") for n, e in enumerate(checks, 2)}
    assert len(steps) == 1
    judge = runner.judge(Case("c", "c", (Variant(1, tuple(checks)),)))
    others = [code.replace("size", "n"), code.replace("** 2", "* 2")]
    others.append(code.replace("self.size == other.size", "True"))
    passes = [sum(each.passed for each in judge.observe(Source("s.py", e))) for e in others]
    assert passes == [4, 1, 0]


def test_constants_may_have_other_values_in_another_implementation(runner):
    text = "def test_it():\n    assert f(1) == UP\n    assert f(0) == DOWN"
    code = "UP, DOWN = {}\ndef f(x):\n    return UP if x else DOWN".format
    [check] = script(runner, text, code("1, 2")).checks
    judge = runner.judge(Case("c", "c", (Variant(1, (check,)),)))
    others = [code("'u', 'd'"), code("1, 2").replace("if x", "if not x")]
    others.append("from unittest.mock import ANY\n" + code("ANY, ANY"))
    assert [judge.observe(Source("s.py", each))[0].passed for each in others] == [
        True,
        False,
        False,
    ]
    assert not check.exposed


def test_the_test_runs_in_the_sandbox(runner, tmp_path):
    done = script(runner, f"open({str(tmp_path / 'mark')!r}, 'w')\nassert f(1) == 1")
    assert "PermissionError" in str(done.lost["t.py"])
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("given", ["{12, 13, 14, 15, 16}", "numbers"])
def test_a_set_arrives_in_the_order_that_python_gives_it(runner, given):
    text = f"numbers = {{12, 13, 14, 15, 16}}\nassert f({given}) == (12, 13, 14, 15, 16)"
    checks = script(runner, text, "f = lambda numbers: tuple(sorted(numbers))").checks
    judge = runner.judge(Case("c", "c", (Variant(1, tuple(checks)),)))
    [seen] = judge.observe(Source("s.py", "f = tuple"))
    assert (seen.passed, seen.actual) == (False, tuple({12, 13, 14, 15, 16}))


def test_an_exception_whose_name_holds_memory_error_keeps_its_name(runner):
    text = "import pytest\nwith pytest.raises(OutOfMemoryError):\n    f(1)"
    code = "class OutOfMemoryError(Exception):\n    pass\ndef f(x):\n    raise OutOfMemoryError"
    [check] = script(runner, text, code).checks
    assert [step.raises for step in check.steps] == ["OutOfMemoryError"]
    assert not check.exposed
