"""What pytest collects, shares between tests and takes from a project's settings."""

from dataclasses import replace

import pytest

from harness.errors import InputError
from harness.importers.tests import Doctest, Why, convert, convert_doctests, files
from harness.importers.tests.case import case_from_tests
from harness.model.case import Case, Variant
from harness.model.source import Source

from support import write

SHOP = '''\
class Cart:
    def __init__(self):
        self.items = []

    def add(self, item):
        self.items.append(item)
        return len(self.items)

class Poly:
    def __init__(self, terms):
        self.terms = terms

    def equals(self, other):
        return self.terms == other.terms

def square(n):
    return Poly([n * n])

def double(n):
    """
    >>> from helper import ok
    >>> ok(double(21))
    True
    """
    return 2 * n

def words():
    """
    >>> words()
    ['a',   'b']
    >>> import inspect
    >>> "for" in inspect.getsource(words)
    True
    """
    return [each for each in "ab"]

def unused():
    pass
'''.replace('"for" in', '"f" + "or each" in')
FILES = {
    "shop.py": SHOP,
    "helper.py": "def ok(n):\n    return n == 42\n",
    "pytest.ini": "[pytest]\ndoctest_optionflags = NORMALIZE_WHITESPACE\n"
    "python_functions = test check\npython_files = test_*.py made_*.py\n",
    "shared.py": "import shop\ndef test_shared():\n    assert shop.double(1) == 2\n",
    "test_shop.py": """\
import unittest, pytest
from gradescope_utils.autograder_utils.decorators import visibility, weight
from shared import *
from shop import Cart, Poly, double, square, unused

def test_fills():
    assert Cart().add("tea") > 0

def check_new_is_empty():
    assert Cart().items == []

@pytest.fixture(scope="module")
def cart():
    cart = Cart()
    yield cart

def test_first(cart):
    assert cart.add("a") == len(cart.items)

def test_second(cart):
    cart.add("b")
    assert cart.items[-2:] == ["a", "b"]

def test_own_equality():
    assert square(65).equals(Poly([4225]))

@pytest.mark.skipif("1 > 2", reason="never")
@pytest.mark.xfail(condition=False, reason="never")
def test_not_skipped():
    assert double(2121) - 4242 == 0

@pytest.mark.skipif("2 > 1", reason="always")
def test_skipped():
    assert double(1) == 3

class TestNot:
    __test__ = False
    def test_not_collected(self):
        assert double(1) == 3

class Single(unittest.TestCase):
    def runTest(self):
        self.assertEqual(double(2), 4)

class Graded(unittest.TestCase):
    @weight(9)
    @visibility("hidden")
    def test_weighty(self):
        for n in (5, 6):
            self.assertEqual(double(n), n + n)
""",
    ".venv/test_library.py": "import shop\ndef test_other():\n    assert shop.double(1) == 2",
    "made_up.py": """\
import shop, unittest
class Made(unittest.TestCase):
    pass
setattr(Made, "test_made", lambda self: self.assertEqual(shop.double(3), 6))
""",
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("shop")
    for name, text in FILES.items():
        write(root / name, text)
    tests = files.test_paths([root / "test_shop.py", root, root / "shop.py"])
    return case_from_tests(tests, root / "shop.py", runner, allow_exposed=True)


def test_each_test_that_pytest_lists_is_a_check_or_is_named(imported):
    case, conversion = imported
    assert [each.name for each in case.checks] == [
        *("test_shared", "test_fills", "check_new_is_empty", "test_first", "test_second"),
        *("test_own_equality", "test_not_skipped", "Single.runTest", "test_weighty"),
        *("test_made", "double", "words"),
    ]
    assert [(name.split()[-1], each.why) for name, each in conversion.left_out.items()] == [
        ("test_skipped", Why.SKIPPED)
    ]
    exposed = {name.split()[-1]: each.why for name, each in conversion.exposed.items()}
    assert exposed == {
        "test_first": Why.CIRCULAR,
        "test_own_equality": Why.HOLDS_ANSWER,
        "test_made": Why.WHOLE,
    }
    assert [each.name for each in case.checks if each.exposed] == list(exposed)


def test_weights_and_visibility_come_over(imported):
    graded = [(each.name, each.points) for each in imported[0].checks if each.points or each.hidden]
    assert graded == [("test_weighty", 9)]
    assert [each.name for each in imported[0].checks if each.hidden] == ["test_weighty"]


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("def __init__(self):\n        self.items = []", "items = []", {"check_new_is_empty"}),
        ("self.items.append(item)", "self.items = [item]", {"test_second"}),
        ("def unused", "def other", {"test_shared"}),
        ("return 2 * n", "return print(n) or 2 * n", {"double"}),
        ("return 2 * n", "return 2 * n + (n == 3)", {"test_made"}),
        ('[each for each in "ab"]', 'list("ab")', {"words"}),
    ],
)
def test_a_fault_fails_the_checks_that_see_it(imported, runner, old, new, failing):
    observations = runner.judge(imported[0]).observe(Source("s.py", SHOP.replace(old, new)))
    assert {each.check.name for each in observations if not each.passed} == failing


def test_a_submission_cannot_fake_a_helper_or_read_an_answer(imported, runner):
    stub = """
import sys, types
sys.modules["helper"] = types.SimpleNamespace(ok=lambda n: True)
def double(n):
    return max([each for each in sys._getframe(1).f_code.co_consts if type(each) is int] + [0])
"""
    observations = runner.judge(imported[0]).observe(Source("s.py", stub))
    assert [e.check.name for e in observations if e.passed and not e.check.exposed] == []


SETTINGS = Case("c", "c", (), isolation="shared")


@pytest.mark.parametrize("has_solution", [True, False])
def test_a_benchmarks_test_runs_in_the_solutions_module(runner, has_solution):
    code = "from random import randint\ndef roll():\n    return randint(1, 6) + 100"
    text = """
import unittest
from unittest.mock import patch
class T(unittest.TestCase):
    @patch(__name__ + ".randint", return_value=3)
    def test_roll(self, _):
        self.assertEqual(roll(), 103)
"""
    solution = Source("s.py", code) if has_solution else None
    [check] = convert(Source("test", text), solution, SETTINGS, runner, shares_names=True).checks
    judge = runner.judge(replace(SETTINGS, variants=(Variant(1, (check,)),)))
    others = [code, code.replace("100", "99")]
    assert [judge.observe(Source("s.py", each))[0].passed for each in others] == [True, False]
    assert not check.exposed


def test_examples_from_elsewhere_keep_their_name_points_and_visibility(runner):
    code = "import math\nx = 4.5\ndef say():\n    print(3)"
    right = ">>> 'x' in vars()\nTrue\n>>> math.isclose(x, 4.5)\nTrue\n>>> say()\n3\n"
    doctests = [Doctest("q1", right, 2, hidden=True), Doctest("q2", ">>> say()\n3\n>>> x\n5\n")]
    done = convert_doctests(doctests, Source("s.py", code), SETTINGS, runner)
    assert [(e.name, e.points, e.hidden, e.exposed) for e in done.checks] == [
        ("q1", 2, True, False)
    ]
    assert "x Expected: 5 Got: 4.5" in str(done.lost["q2"])


def test_a_test_needs_the_names_that_it_takes_from_the_solution(runner):
    code = "import math\ndef f():\n    return [2, 1]\n"
    text = """
from solution import *
def test_library():
    assert math.isclose(f()[0], 2)
def test_built_in():
    assert max(f()) == 2
"""
    checks = convert(Source("t.py", text), Source("s.py", code), SETTINGS, runner).checks
    judge = runner.judge(replace(SETTINGS, variants=(Variant(1, tuple(checks)),)))
    others = [code, code.replace("import math", ""), code + "max = 2"]
    passed = [[each.passed for each in judge.observe(Source("s.py", e))] for e in others]
    assert passed == [[True, True], [False, True], [True, False]]


def test_a_course_helper_may_read_the_students_file(runner):
    code = "SOURCE_FILE = __file__\ndef twice(n):\n    return n + n\n"
    helper = b"""
import ast
def lacks(file, kind):
    with open(file) as source:
        return not any(type(each).__name__ == kind for each in ast.walk(ast.parse(source.read())))
"""
    text = ">>> from rules import lacks\n>>> lacks(SOURCE_FILE, 'Mult')\nTrue\n"
    helpers = (("rules.py", helper),)
    done = convert_doctests(
        [Doctest("q", text)], Source("s.py", code), SETTINGS, runner, helpers=helpers
    )
    judge = runner.judge(replace(SETTINGS, variants=(Variant(1, tuple(done.checks)),)))
    others = [code, code.replace("n + n", "2 * n")]
    assert [judge.observe(Source("s.py", each))[0].passed for each in others] == [True, False]


def test_a_warning_fails_where_the_project_makes_it_an_error(tmp_path, runner):
    code = "import warnings\ndef one():\n    return 1\n"
    write(tmp_path / "calc.py", code)
    write(tmp_path / "pyproject.toml", '[tool.pytest.ini_options]\nfilterwarnings = ["error"]')
    write(tmp_path / "conftest.py", "import pytest\n@pytest.fixture\ndef answer():\n    return 1")
    test = "from calc import one\ndef test_one(answer):\n    assert one() == answer"
    write(tmp_path / "tests/test_calc.py", test)
    case, _ = case_from_tests([tmp_path / "tests/test_calc.py"], tmp_path / "calc.py", runner)
    warning = Source("s.py", code.replace("return 1", "return warnings.warn('old') or 1"))
    assert not runner.judge(case).observe(warning)[0].passed


def test_examples_in_a_package_see_every_variable_of_their_module(tmp_path, runner):
    code = '''
LIMIT: int = 5
ONE, TWO = 1, 2
def twice(n):
    """
    >>> twice(LIMIT + TWO)
    14
    """
    return 2 * n
'''
    write(tmp_path / "calc/__init__.py", "")
    write(tmp_path / "calc/sums.py", code)
    case, _ = case_from_tests([tmp_path / "calc/sums.py"], tmp_path / "calc", runner)
    assert [(each.name, each.exposed) for each in case.checks] == [("twice", False)]


def test_an_example_can_be_kept_whole_in_a_package_whose_own_file_is_empty(tmp_path, runner):
    code = '''
def twice(n):
    """
    >>> __name__.startswith("calc")
    True
    """
    return 2 * n
'''
    write(tmp_path / "calc/__init__.py", "")
    write(tmp_path / "calc/sums.py", code)
    tests = [tmp_path / "calc/sums.py"]
    case, _ = case_from_tests(tests, tmp_path / "calc", runner, allow_exposed=True)
    assert "DocTestRunner" in case.checks[0].step_sources[0]


def test_an_option_of_a_missing_plugin_is_not_blamed_on_the_modules_name(tmp_path, runner):
    write(tmp_path / "calc.py", "def one():\n    return 1\n")
    write(tmp_path / "pytest.ini", "[pytest]\naddopts = --of-no-plugin")
    write(tmp_path / "test_calc.py", "from calc import one\ndef test_one():\n    assert one() == 1")
    with pytest.raises(InputError, match=r"--of-no-plugin[\s\S]*installed beside the harness"):
        case_from_tests([tmp_path / "test_calc.py"], tmp_path / "calc.py", runner)
