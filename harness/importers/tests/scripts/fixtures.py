"""Follows one test with all that surrounds it: decorators, parameters, fixtures and `setUp`."""

import ast
from collections.abc import Callable
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any

from .collecting import Test
from .known import definition_of
from .model import UNKNOWN, Binding, CannotDivideError, Form, LeftOutError, Scope
from .syntax import arguments, has, load
from .walker import Walker

# pytest's own fixtures, in a form that can be followed as the test's are.
_BUILT_IN = """
def tmp_path():
    tmp_path = std_pathlib.Path(std_tempfile.mkdtemp(dir=std_os.getcwd()))
    return tmp_path

def monkeypatch():
    monkeypatch = std_pytest.MonkeyPatch()
    yield monkeypatch
    monkeypatch.undo()

def capsys():
    class Capture:
        def __init__(self):
            self.streams = std_sys.stdout, std_sys.stderr
            std_sys.stdout, std_sys.stderr = std_io.StringIO(), std_io.StringIO()

        def readouterr(self):
            texts = std_sys.stdout.getvalue(), std_sys.stderr.getvalue()
            for stream in std_sys.stdout, std_sys.stderr:
                stream.truncate(stream.seek(0))
            return std_collections.namedtuple("Captured", "out err")(*texts)

    capsys = Capture()
    yield capsys
    std_sys.stdout, std_sys.stderr = capsys.streams
"""
_FIXTURES = {each.name: each for each in ast.parse(_BUILT_IN).body}  # type: ignore[attr-defined]
_AROUND = (
    ("setUpModule", "tearDownModule"),
    ("setup_module", "teardown_module"),
    ("setup_function", "teardown_function"),
    ("self.setUpClass", "self.tearDownClass"),
    ("self.setup_class", "self.teardown_class"),
    ("self.setup_method", "self.teardown_method"),
    ("self.setUp", "self.tearDown"),
)
_SKIPS = {"skip": "it is skipped", "expectedFailure": "it is expected to fail"}
_SKIPS["xfail"] = _SKIPS["expectedFailure"]

# One row of one `parametrize`: its id, the names that it binds, their values, and its marks.
Row = tuple[str, list[str], ast.expr, Scope, list[ast.expr]]


class Run:
    """`scope` has the names of the module and of the test's class."""

    def __init__(self, walker: Walker, test: Test, scope: Scope) -> None:
        self._walker, self._knowledge, self._test, self._scope = (
            walker,
            walker.knowledge,
            test,
            scope,
        )
        marks = [scope.find(name) for name in ("pytestmark", "self.pytestmark")]
        trees = [each.origin[0] for each in marks if each and each.origin]
        self._decorators = [
            *reversed(test.function.decorator_list),
            *reversed(test.decorators),
            *(each for tree in trees for each in getattr(tree, "elts", [tree])),
        ]
        self._given: dict[str, Binding] = {}
        self._parameters: dict[str, Binding] = {}
        self._fixtures = {
            name: found
            for binding in scope.names.values()
            for name, found in self._as_fixture(binding)
        }

    def _named(self, decorator: ast.expr) -> tuple[str, ast.Call]:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        return self._knowledge.dotted(call.func, self._scope), call

    def _as_fixture(self, binding: Binding) -> list[tuple[str, tuple[Any, dict[str, ast.expr]]]]:
        found = definition_of(binding)
        for name, call in map(self._named, found[0].decorator_list if found else ()):
            if found and name == "pytest.fixture":
                options = arguments(call)
                own = getattr(options.get("name"), "value", found[0].name.rpartition(".")[2])
                return [(own, (found[0], options))]
        return []

    def _wanted(self) -> list[str]:
        """The fixtures and parameters that the test needs, each after those that it needs."""
        names = [name for name, (_, options) in self._fixtures.items() if "autouse" in options]
        for name, call in map(self._named, self._decorators):
            if name == "pytest.mark.usefixtures":
                names += [self._known(each) for each in call.args]
        ordered: dict[str, None] = {}

        def add(name: str, path: tuple[str, ...]) -> None:
            if name in self._fixtures and name not in path:
                for each in _parameters(self._fixtures[name][0]):
                    add(each, (*path, name))
            ordered[name] = None

        for name in [*names, *_parameters(self._test.function)]:
            add(name, ())
        return list(ordered)

    def _known(self, node: ast.expr, scope: Scope | None = None) -> Any:
        if (value := self._knowledge.known(node, scope or self._scope)) is UNKNOWN:
            raise CannotDivideError(f"`{ast.unparse(node)[:60]}` is not known before it runs")
        return value

    def cases(self) -> list[tuple[Row, ...]]:
        """Each combination of the test's parameters."""
        tables = []
        for name in self._wanted():
            if name in self._fixtures and "params" in (options := self._fixtures[name][1]):
                tables.append(self._table([f"{name}.param"], options["params"], options))
        for name, call in map(self._named, self._decorators):
            if name == "pytest.mark.parametrize":
                given = arguments(call, "argnames", "argvalues", "indirect", "ids")
                names = self._known(given["argnames"])
                names = names.replace(",", " ").split() if isinstance(names, str) else list(names)
                if "indirect" in given:
                    raise CannotDivideError("its parameters are indirect")
                tables.append(self._table(names, given["argvalues"], given))
        return list(product(*tables))

    def _table(self, names: list[str], node: ast.expr, options: dict[str, ast.expr]) -> list[Row]:
        if (rows := self._walker.rows(node, self._scope)) is None:
            raise CannotDivideError("its parameters are not known before it runs")
        ids = self._knowledge.known(options.get("ids", ast.Constant(None)), self._scope)
        table = []
        for index, (row, home) in enumerate(rows):
            label = ids[index] if isinstance(ids, list | tuple) else None
            marks: list[ast.expr] = []
            if isinstance(row, ast.Call) and self._named(row)[0] == "pytest.param":
                given = arguments(row)
                label = self._known(given["id"], home) if "id" in given else label
                marks = (
                    getattr(given["marks"], "elts", [given["marks"]]) if "marks" in given else []
                )
                row = ast.Tuple(row.args, ast.Load()) if names[1:] else row.args[0]
            table.append(
                (str(label or self._label(names, row, home, index)), names, row, home, marks)
            )
        return table

    def _label(self, names: list[str], row: ast.expr, home: Scope, index: int) -> str:
        if names[1:] and isinstance(row, ast.Tuple | ast.List):
            values = [self._knowledge.known(each, home) for each in row.elts]
        else:
            value = self._knowledge.known(row, home)
            values = list(value) if names[1:] and value is not UNKNOWN else [value] * len(names)
        return "-".join(
            ascii(value)[1:-1]
            if isinstance(value, str)
            else str(value)
            if isinstance(value, int | float | None)
            else f"{name.removesuffix('.param')}{index}"
            for name, value in zip(names, values, strict=False)
        )

    def follow(self, case: tuple[Row, ...]) -> None:
        walker, test = self._walker, self._test
        patches = self._apply([*self._decorators, *(mark for row in case for mark in row[4])])
        if test.obstacle or isinstance(test.function, ast.AsyncFunctionDef):
            raise CannotDivideError(test.obstacle or "it is a coroutine")
        values = Scope(self._scope, test.function)
        for _, names, row, home, _ in case:
            targets: list[ast.expr] = [ast.Name(name, ast.Store()) for name in names]
            walker.assign(
                ast.Tuple(targets, ast.Store()) if names[1:] else targets[0], row, values, home
            )
        self._given = values.names
        around = [pair for pair in _AROUND if pair[0] != "setup_function" or not test.class_name]
        for name, _ in around:
            self._call_if_defined(name)
        mocked = [each for each in patches if _gives_mock(*self._named(each))]
        names = _parameters(test.function)[: len(mocked)]
        self._with_fixtures(
            [each for each in self._wanted() if each not in names],
            partial(self._with_patches, patches, dict(zip(mocked, names, strict=False))),
        )
        for _, name in reversed(around):
            self._call_if_defined(name)
        for statement, scope in reversed(walker.cleanups):
            walker.run([statement], scope)

    def _apply(self, decorators: list[ast.expr]) -> list[ast.expr]:
        """Raise if the test does not count. Return the decorators that patch something."""
        patches = []
        for decorator in decorators:
            name, call = self._named(decorator)
            last = name.rpartition(".")[2]
            if "mock.patch" in name and last != "multiple":
                patches.append(decorator)
            elif not name.startswith(("pytest.mark.", "unittest.")) or last == "multiple":
                raise CannotDivideError(f"it has the decorator `{ast.unparse(call.func)}`")
            elif last in ("skipIf", "skipif", "skipUnless") or (last == "xfail" and call.args):
                condition = arguments(call, "condition")["condition"]
                if bool(self._known(condition)) != (last == "skipUnless"):
                    raise LeftOutError(_SKIPS.get(last, _SKIPS["skip"]))
            elif last in _SKIPS:
                raise LeftOutError(_SKIPS[last])
            elif last == "filterwarnings":
                raise CannotDivideError("it filters warnings")
        return patches

    def _call_if_defined(self, name: str) -> None:
        if (binding := self._scope.find(name)) and (function := definition_of(binding)):
            self._walker.call(function, dict.fromkeys(_parameters(function[0]), Binding(None)))

    def _with_fixtures(self, names: list[str], then: Callable[[], None]) -> None:
        if not names:
            then()
            return
        name, rest = names[0], partial(self._with_fixtures, names[1:], then)
        if name in self._given or name == "request":
            rest()
            return
        if name == "capsys" and self._walker.writer.form is Form.SHORT:
            self._walker.unread_output = len(self._walker.writer.drafts)
            self._given[name] = Binding(code=load(name))
            rest()
            return
        tree = self._fixtures[name][0] if name in self._fixtures else _FIXTURES.get(name)
        if not isinstance(tree, ast.FunctionDef):
            raise CannotDivideError(f"it uses the fixture `{name}`")

        def use(binding: Binding) -> None:
            self._given[name] = binding
            rest()

        given = {each: self._argument(each, name) for each in _parameters(tree)}
        if has(tree, ast.Yield):
            self._walker.call((tree, self._scope), given, use)
        else:
            use(self._walker.call((tree, self._scope), given))

    def _argument(self, name: str, fixture: str = "") -> Binding:
        if name in self._given:
            return self._given[name]
        parameter = self._given.get(f"{fixture}.param")
        if name != "request" or not parameter or parameter.value is UNKNOWN:
            raise CannotDivideError(f"it uses the fixture `{name}`")
        return Binding(SimpleNamespace(param=parameter.value))

    def _with_patches(self, patches: list[ast.expr], names: dict[ast.expr, str]) -> None:
        walker, endings = self._walker, []
        for each in patches:
            name = names.get(each, "")
            self._given[name], ending = walker.blocks.enter(each, self._scope, name)
            endings.append(ending)
        function = self._test.function
        walker.call((function, self._scope), {n: self._argument(n) for n in _parameters(function)})
        for ending in reversed(endings):
            walker.writer.add(ending)


def _parameters(function: Any) -> list[str]:
    """Those without a default."""
    names = [each.arg for each in function.args.args]
    return names[: len(names) - len(function.args.defaults)]


def _gives_mock(name: str, call: ast.Call) -> bool:
    first = ("target", "attribute", "new") if name.endswith(".object") else ("target", "new")
    return not name.endswith(".dict") and "new" not in arguments(call, *first)
