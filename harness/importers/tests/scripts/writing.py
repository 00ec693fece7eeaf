"""Writes the unknown parts of a test as steps, with the known parts put in as literals."""

import ast
import builtins
from collections import Counter
from typing import Any

from .known import Grade, Knowledge, definition_of
from .literals import MUTABLE, literal
from .methods import as_assert
from .model import UNKNOWN, Binding, CannotDivideError, Draft, Form, Scope
from .syntax import (
    DEFINITIONS,
    FUNCTIONS,
    SCOPES,
    assignment,
    called_name,
    expression,
    free_names,
    is_assertion,
    is_lookup,
    load,
    local_names,
    outer_names,
    rebuilt,
    stored_names,
)

# A value that is longer than this reads better as the expression that made it.
_LONGEST_LITERAL = 2000
_DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred, ast.Slice, ast.FormattedValue)
_PARTS_OF_CAUGHT = {"exception": "error", "value": "error", "type": "type(error)"}
# What is inside these may run later, many times or never.
_DEFERRING = (*SCOPES, ast.For, ast.While, ast.If, ast.Try, ast.With, ast.Match)


class Writer:
    def __init__(
        self, knowledge: Knowledge, form: Form, reserved: set[str], constants: list[ast.expr]
    ) -> None:
        # The names in capitals that the test file compares something with.
        self.constants = constants
        self.knowledge, self.form = knowledge, form
        self.drafts: list[Draft] = []
        self.row = 0
        # The statement that a check needs for each imported name.
        self.imports: dict[str, set[str]] = {}
        # The ids of the tables that hold answers, and of those that a step's own logic reads.
        self.answers: dict[int, object] = {}
        self.read_by_steps: set[int] = set()
        self._variables: dict[tuple[object, str], str] = {}
        self._repeats = Counter[str]()
        self._taken = {*reserved, *dir(builtins)}

    def add(self, code: list[ast.stmt], **details: Any) -> Draft:
        draft = Draft(code, row=self.row, **details)
        if not draft.exposed and any(is_assertion(n) for each in code for n in ast.walk(each)):
            draft.exposed = (
                "it asserts inside a loop, a branch or a helper that depends on a result"
            )
        self.drafts.append(draft)
        return draft

    def note_answers(self, node: ast.expr, scope: Scope) -> None:
        """Remember the tables that an expression takes answers from."""
        for name in free_names(node):
            table = self.knowledge.binding(name, scope).value
            if isinstance(table, (*MUTABLE, tuple)):
                self.answers[id(table)] = table

    def variable(self, name: str, key: object) -> str:
        """All steps share one namespace, so names of different scopes have to differ."""
        if (key, name) not in self._variables:
            stem = unique = name.rpartition(".")[2]
            while unique in self._taken:
                self._repeats[stem] += 1
                unique = f"{stem}_{self._repeats[stem] + 1}"
            self._taken.add(unique)
            self._variables[key, name] = unique
        return self._variables[key, name]

    def make_unknown(self, name: str, scope: Scope) -> str:
        """From now on the name is a variable of the steps. Return that variable."""
        owner = scope.owner(name)
        variable = self.variable(name, owner.key)
        owner.names[name] = Binding(code=load(variable))
        return variable

    def statement(self, node: ast.stmt, scope: Scope) -> ast.stmt:
        """The statement for a step. The names that it assigns to become unknown."""
        stored = stored_names(node)
        if isinstance(node, (*_DEFERRING, ast.AugAssign, ast.Delete)):
            self._hand_over(stored, scope)
        variables = {name: self.variable(name, scope.owner(name).key) for name in sorted(stored)}
        code = self._write(node, scope, variables if isinstance(node, _DEFERRING) else {}, False)
        for name in stored:
            self.make_unknown(name, scope)
        return code  # type: ignore[no-any-return]

    def code(self, node: ast.expr, scope: Scope) -> ast.expr:
        code = self._write(node, scope, {}, False)
        for name in stored_names(node):
            self.make_unknown(name, scope)
        return code  # type: ignore[no-any-return]

    def _hand_over(self, names: set[str], scope: Scope) -> None:
        """Give the steps the present values of names that they are going to change."""
        for name in sorted(names):
            if (binding := scope.owner(name).names.get(name)) and not binding.dotted:
                try:
                    code = self.code(load(name), scope)
                except CannotDivideError:
                    continue
                variable = self.make_unknown(name, scope)
                if getattr(code, "id", "") != variable:
                    self.add([assignment(variable, code)], optional=True)

    def _write(self, node: Any, scope: Scope, inner: dict[str, str], is_deferred: bool) -> Any:
        """`inner` has the names that the code binds itself, and what a step calls them."""
        if isinstance(node, ast.Constant):
            return node
        if isinstance(node, ast.Name) and node.id in inner:
            return ast.Name(inner[node.id], node.ctx)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            return ast.Name(self.variable(node.id, scope.owner(node.id).key), node.ctx)
        node = as_assert(node) or node
        if isinstance(node, ast.With) and called_name(node.items[0].context_expr) == "subTest":
            node = ast.If(ast.Constant(True), node.body, [])
        if isinstance(node, ast.Assert):
            node = ast.Assert(node.test, None)
        if isinstance(node, ast.Nonlocal | ast.Global):
            return ast.Pass()
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            binding = None if node.value.id in inner else scope.find(node.value.id)
            if binding and binding.is_caught and binding.code and node.attr in _PARTS_OF_CAUGHT:
                return expression(_PARTS_OF_CAUGHT[node.attr], error=binding.code)
        if found := self._as_value(node, scope, inner, is_deferred):
            return found
        if isinstance(node, ast.Name):
            return self._name(node.id, scope)
        return self._write_parts(node, scope, inner, is_deferred)

    def _write_parts(
        self, node: Any, scope: Scope, inner: dict[str, str], is_deferred: bool
    ) -> Any:
        changed = {}
        if isinstance(node, FUNCTIONS):
            outer = Scope(scope)
            outer.outer_names = outer_names(node)
            self._hand_over(outer.outer_names, outer)
            changed = {name: self.make_unknown(name, outer) for name in sorted(outer.outer_names)}
        names = inner | {name: name for name in local_names(node)} | changed
        is_deferred = is_deferred or isinstance(node, _DEFERRING)

        def child(each: Any) -> Any:
            is_default = isinstance(each, ast.arguments)
            if isinstance(each, ast.arg):
                return ast.arg(each.arg)
            if isinstance(each, ast.comprehension) and each is node.generators[0]:
                rest = ast.comprehension(each.target, ast.Constant(0), each.ifs, each.is_async)
                written = self._write(rest, scope, names, is_deferred)
                written.iter = self._write(each.iter, scope, inner, is_deferred)
                return written
            return self._write(each, scope, inner if is_default else names, is_deferred)

        code = rebuilt(node, child)
        if isinstance(code, ast.Call):
            code.args = [item for each in code.args for item in _spread(each)]
        if changed:
            code.body.insert(0, ast.Global(list(changed.values())))
        if isinstance(code, (*DEFINITIONS, ast.ExceptHandler)):
            code.name = inner.get(code.name or "", code.name)
        if isinstance(code, ast.alias) and (bound := code.asname or code.name) in inner:
            code.asname = inner[bound] if inner[bound] != bound else code.asname
        return code

    def _as_value(
        self, node: Any, scope: Scope, inner: dict[str, str], is_deferred: bool
    ) -> ast.expr | None:
        """A literal or a variable for a known expression."""
        knowledge = self.knowledge
        if not isinstance(node, ast.expr) or isinstance(node, (*_DISPLAYS, ast.Lambda)):
            return None
        is_shared, names = is_lookup(node), free_names(node)
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) or names & inner.keys():
            return None
        if (is_deferred and not is_shared) or knowledge.dotted(node, scope):
            return None
        grade = knowledge.grade(node, scope)
        if grade is Grade.UNKNOWN or (grade is Grade.LENT and not is_shared):
            return None
        value = knowledge.value(node, scope)
        if id(value) in knowledge.lent:
            return load(knowledge.lent[id(value)][1])
        if grade is Grade.LENT or (code := literal(value)) is None:
            return None
        if is_shared and type(value) is tuple and any(isinstance(e, MUTABLE) for e in value):
            # The test may hold the same lists under other names.
            parts = [ast.Subscript(node, ast.Constant(n), ast.Load()) for n in range(len(value))]
            items = [self._write(each, scope, inner, is_deferred) for each in parts]
            return ast.Tuple(items, ast.Load())
        if not any(map(scope.find, names)) and len(repr(value)) > _LONGEST_LITERAL:
            return None
        code = self.code(code, scope) if "std_" in ast.dump(code) else code
        if is_deferred:
            self.read_by_steps.add(id(value))
        if is_shared and isinstance(value, MUTABLE):
            return self._lend(value, getattr(node, "id", "value"), code)
        return code

    def _lend(self, value: object, name: str, code: ast.expr) -> ast.expr:
        variable = self.variable(name, id(value))
        self.knowledge.lent[id(value)] = value, variable
        self.add([assignment(variable, code)], optional=True)
        return load(variable)

    def _name(self, name: str, scope: Scope) -> ast.expr:
        binding = self.knowledge.binding(name, scope)
        if binding.draft:
            raise CannotDivideError("it looks further into an exception or into printed text")
        if name.startswith("self.assert") and not scope.find(name):
            method = name.removeprefix("self.")
            return self.code(expression(f"std_unittest.TestCase().{method}"), scope)
        if name.partition(".")[0] in ("self", "super") and not scope.find(name):
            raise CannotDivideError(f"it uses `{name}`")
        if binding.code:
            if binding.statement:
                first = min(free_names(binding.code))
                self.imports.setdefault(first, set()).add(binding.statement)
            return binding.code
        if function := definition_of(binding):
            tree, home = function
            variable = self.variable(tree.name, tree)
            binding.code = load(variable)
            code = self._write(tree, home, {}, True)
            code.name = variable
            self.add([code], optional=True, is_definition=True)
            return binding.code
        if not binding.origin or binding.value is UNKNOWN:
            raise CannotDivideError(f"the value of `{name}` cannot be written as source")
        return self._lend(binding.value, name, self.code(*binding.origin))


def _spread(argument: ast.expr) -> list[ast.expr]:
    is_tuple = isinstance(argument, ast.Starred) and isinstance(argument.value, ast.Tuple)
    return argument.value.elts if is_tuple else [argument]  # type: ignore[attr-defined]
