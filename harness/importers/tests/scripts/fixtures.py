"""Follows one test with all that surrounds it: decorators, parameters, fixtures and `setUp`."""

import ast
import math
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from .collecting import Owner
from .known import definition_of
from .literals import MUTABLE
from .model import UNKNOWN, CannotDivideError, NameBinding, Scope, Test
from .syntax import arguments, brief, has
from .tables import Rows
from .walker import Walker
from .writing import Writer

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
# The functions around a test: for whom they run, and their names.
_AROUND = (
    ("module", "setUpModule", "tearDownModule"),
    ("module", "setup_module", "teardown_module"),
    ("class", "self.setUpClass", "self.tearDownClass"),
    ("class", "self.setup_class", "self.teardown_class"),
    ("function", "setup_function", "teardown_function"),
    ("function", "self.setup_method", "self.teardown_method"),
    ("function", "self.setUp", "self.tearDown"),
)
_HOOKS = ("pytest_runtest", "pytest_pyfunc", "pytest_plugins")


class _ParameterRow(NamedTuple):
    """One row of one `parametrize`."""

    number: int
    names: list[str]
    values: ast.expr
    scope: Scope


class TestRun:
    """`scope` has the names of the module and of the test's class."""

    def __init__(self, walker: Walker, test: Test, owner: Owner, scope: Scope) -> None:
        self._walker = walker
        self._knowledge = walker.knowledge
        self._writer = walker.writer
        self._test = test
        self._function = owner.function_of(test)
        self._scope = scope
        marks = [scope.find(name) for name in ("self.pytestmark", "pytestmark")]
        trees = [each.origin[0] for each in marks if each and each.origin]
        self._decorators = [
            *reversed(self._function.decorator_list),
            *reversed(owner.decorators),
            *(each for tree in trees for each in getattr(tree, "elts", [tree])),
        ]
        self._given: dict[str, NameBinding] = {}
        self._rows: tuple[_ParameterRow, ...] = ()
        # By its name, each fixture's definition and the arguments of its decorator.
        self._fixtures: dict[str, tuple[Any, dict[str, ast.expr]]] = {}
        for binding in scope.names.values():
            if found := definition_of(binding):
                self._note_if_fixture(found[0])

    def _named(self, decorator: ast.expr) -> tuple[str, ast.Call]:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        return self._knowledge.dotted(call.func, self._scope), call

    def _note_if_fixture(self, tree: Any) -> None:
        for name, call in map(self._named, tree.decorator_list):
            if name == "pytest.fixture":
                options = arguments(call)
                own = getattr(options.get("name"), "value", tree.name.rpartition(".")[2])
                self._fixtures[own] = tree, options
                return

    def _wanted(self) -> list[str]:
        """The fixtures and parameters that the test needs, each after those that it needs."""
        names = [name for name in self._test.fixtures if name in self._fixtures]
        ordered: dict[str, None] = {}

        def add(name: str, path: tuple[str, ...]) -> None:
            if name in self._fixtures and name not in path:
                for each in _parameters(self._fixtures[name][0]):
                    add(each, (*path, name))
            ordered[name] = None

        for name in [*names, *_parameters(self._function)]:
            add(name, ())
        return list(ordered)

    def _known(self, node: ast.expr) -> Any:
        if (value := self._knowledge.known(node, self._scope)) is UNKNOWN:
            raise CannotDivideError(f"`{brief(node)}` is not known before it runs")
        return value

    def _own_rows(self) -> tuple[_ParameterRow, ...]:
        """The test's row of each table. A value may use the solution, so its source is needed."""
        tables = []
        for name in self._wanted():
            if name in self._fixtures and "params" in (options := self._fixtures[name][1]):
                tables.append(([f"{name}.param"], self._table(options["params"])))
        for name, call in map(self._named, self._decorators):
            if name == "pytest.mark.parametrize":
                given = arguments(call, "argnames", "argvalues", "indirect")
                names = self._known(given["argnames"])
                names = names.replace(",", " ").split() if isinstance(names, str) else list(names)
                if "indirect" in given:
                    raise CannotDivideError("its parameters are indirect")
                tables.append((names, self._table(given["argvalues"])))
        if math.prod(len(rows) for _, rows in tables) != self._test.count:
            raise CannotDivideError("pytest gives it other parameters than its source shows")
        # pytest goes through the last table fastest.
        own = []
        index = self._test.index
        for names, rows in reversed(tables):
            index, number = divmod(index, len(rows))
            own.append(self._row(number, names, *rows[number]))
        return tuple(reversed(own))

    def _table(self, node: ast.expr) -> Rows:
        if (rows := self._walker.rows(node, self._scope)) is None:
            raise CannotDivideError("its parameters are not known before it runs")
        return rows

    def _row(self, number: int, names: list[str], row: ast.expr, home: Scope) -> _ParameterRow:
        if isinstance(row, ast.Call) and self._named(row)[0] == "pytest.param":
            row = ast.Tuple(row.args, ast.Load()) if len(names) > 1 else row.args[0]
        return _ParameterRow(number, names, row, home)

    def follow(self) -> None:
        walker = self._walker
        is_method = len(self._test.path) > 1
        if hook := next((name for name in self._scope.names if name.startswith(_HOOKS)), None):
            raise CannotDivideError(f"the project has `{hook}`")
        patches = self._patches()
        self._rows = self._own_rows()
        values = Scope(self._scope, self._function)
        for row in self._rows:
            names: list[ast.expr] = [ast.Name(name, ast.Store()) for name in row.names]
            target = ast.Tuple(names, ast.Store()) if len(names) > 1 else names[0]
            walker.assign(target, row.values, values, row.scope)
        self._given = values.names
        if self._test.warning_filters:
            self._writer.add(ast.parse(self._test.warning_filters).body)
        around = [each for each in _AROUND if not (is_method and each[1] == "setup_function")]
        for extent, name, _ in around:
            self._writer.shared_by = self._sharing(extent, name)
            self._call_if_defined(name)
        mocked = [each for each in patches if _gives_mock(*self._named(each))]
        mocks = _parameters(self._function)[: len(mocked)]
        self._with_fixtures(
            [each for each in self._wanted() if each not in mocks],
            partial(self._with_patches, patches, dict(zip(mocked, mocks, strict=False))),
        )
        for extent, _, name in reversed(around):
            if self._is_last_of(extent):
                self._call_if_defined(name)
        for statement, scope in reversed(walker.cleanups):
            walker.run([statement], scope)
        if self._test.warning_filters:
            self._writer.add(ast.parse("filters.__exit__(None, None, None)").body)

    def _sharing(self, extent: str, name: str) -> str:
        """The name under which several tests share what is set up, or "" if they do not."""
        if extent == "function":
            return ""
        classes = self._test.path[:-1] if extent == "class" else []
        rows = [str(each.number) for each in self._rows if each.names == [f"{name}.param"]]
        return ".".join([*classes, name.removeprefix("self."), *rows])

    def _is_last_of(self, extent: str) -> bool:
        if extent == "class":
            return self._test.is_last_of_class
        return extent == "function" or self._test.is_last_of_file

    def _patches(self) -> list[ast.expr]:
        """The decorators that patch something. pytest has dealt with its own marks."""
        patches = []
        for decorator in self._decorators:
            name, call = self._named(decorator)
            if "mock.patch" in name and not name.endswith(".multiple"):
                patches.append(decorator)
            elif not name.startswith(("pytest.mark.", "unittest.skip")):
                raise CannotDivideError(f"it has the decorator `{ast.unparse(call.func)}`")
        return patches

    def _call_if_defined(self, name: str) -> None:
        if (binding := self._scope.find(name)) and (function := definition_of(binding)):
            self._walker.call(function, dict.fromkeys(_parameters(function[0]), NameBinding(None)))
            share_values(self._writer, self._scope.names)

    def _with_fixtures(self, names: list[str], then: Callable[[], None]) -> None:
        writer = self._writer
        if not names:
            then()
            return
        name = names[0]
        rest = partial(self._with_fixtures, names[1:], then)
        if name in self._given or name == "request":
            rest()
            return
        tree, options = self._fixtures.get(name) or (_FIXTURES.get(name), {})
        if not isinstance(tree, ast.FunctionDef):
            raise CannotDivideError(f"it uses the fixture `{name}`")
        extent = self._known(options["scope"]) if "scope" in options else "function"
        ends: list[int] = []

        def use(binding: NameBinding) -> None:
            share_values(writer, {name: binding})
            writer.shared_by = ""
            self._given[name] = binding
            rest()
            ends.append(len(writer.drafts))

        given = {each: self._argument(each, name) for each in _parameters(tree)}
        writer.shared_by = self._sharing(extent, name)
        if has(tree, ast.Yield):
            self._walker.call((tree, self._scope), given, use)
        else:
            use(self._walker.call((tree, self._scope), given))
        if not self._is_last_of(extent):
            # What follows the `yield` is left to the last test.
            del writer.drafts[ends[0] :]

    def _argument(self, name: str, fixture: str = "") -> NameBinding:
        if name in self._given:
            return self._given[name]
        parameter = self._given.get(f"{fixture}.param")
        if name != "request" or not parameter or parameter.value is UNKNOWN:
            raise CannotDivideError(f"it uses the fixture `{name}`")
        return NameBinding(SimpleNamespace(param=parameter.value))

    def _with_patches(self, patches: list[ast.expr], names: dict[ast.expr, str]) -> None:
        walker = self._walker
        endings = []
        for each in patches:
            name = names.get(each, "")
            self._given[name], ending = walker.blocks.enter(each, self._scope, name)
            endings.append(ending)
        function = self._function
        walker.call((function, self._scope), {n: self._argument(n) for n in _parameters(function)})
        for ending in reversed(endings):
            walker.writer.add(ending)


def share_values(writer: Writer, names: dict[str, NameBinding]) -> None:
    """If the code under test changes one of these lists or dicts, later tests must see that."""
    for name, binding in names.items():
        if writer.shared_by and isinstance(binding.value, MUTABLE):
            writer.shared_values.setdefault(id(binding.value), f"{writer.shared_by}.{name}")


def _parameters(function: Any) -> list[str]:
    """Those without a default."""
    names = [each.arg for each in function.args.args]
    return names[: len(names) - len(function.args.defaults)]


def _gives_mock(name: str, call: ast.Call) -> bool:
    first = ("target", "attribute", "new") if name.endswith(".object") else ("target", "new")
    return not name.endswith(".dict") and "new" not in arguments(call, *first)
