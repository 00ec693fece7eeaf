"""Writes the unknown parts of a test as steps, with the known parts put in as literals."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Sized
from typing import Any

from harness.python.names import reads

from .known import Certainty, Knowledge, definition_of
from .literals import MUTABLE, literal
from .methods import simplified
from .model import UNKNOWN, CannotDivideError, Draft, NameBinding, Scope, TestForm
from .reasons import Reason, Why
from .syntax import (
    DEFERRING,
    DEFINITIONS,
    FUNCTIONS,
    assignment,
    assigns,
    brief,
    expression,
    is_assertion,
    is_lookup,
    load,
    local_names,
    outer_names,
    parts_of,
    rebuilt,
    statements,
)

# A value with more items than this reads better as the expression that made it.
_LONGEST_LITERAL = 500
_DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred, ast.Slice, ast.FormattedValue)
_PARTS_OF_CAUGHT = {"exception": "error", "value": "error", "type": "type(error)"}
_PROBED = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.ListComp)
_PROBE_FUNCTION = "_probed"
# The variable in which steps keep what several checks share.
KEPT = "kept"
_ADDRESS = re.compile(r"0x[0-9a-f]+")


class Writer:
    """One writes the steps. Another, which `is_apart`, writes the code of the conditions."""

    def __init__(
        self, knowledge: Knowledge, form: TestForm, reserved: set[str], is_apart: bool = False
    ) -> None:
        self.knowledge = knowledge
        self.form = form
        self.is_apart = is_apart
        self.drafts: list[Draft] = []
        # The steps with which each check of the test starts.
        self.guards: list[Draft] = []
        self.row = 0
        # The statement that a check needs for each imported name.
        self.imports: dict[str, set[str]] = {}
        # The ids of the tables that hold answers, and of those that a step's own logic reads.
        self.answers: dict[int, object] = {}
        self.read_by_steps: set[int] = set()
        # What is being set up for several tests, if anything; and by id, the lists that they share.
        self.shared_by = ""
        self.shared_values: dict[int, str] = {}
        self._variables: dict[tuple[object, str], str] = {}
        self._definitions: dict[ast.AST, str] = {}
        self._repeats = Counter[str]()
        self._shared_steps = Counter[str]()
        self._taken = {*reserved, *dir(builtins), "actual" if is_apart else KEPT}

    def add(self, code: list[ast.stmt], **details: Any) -> Draft:
        draft = Draft(code, row=self.row, **details)
        assertion = next((n for each in code for n in ast.walk(each) if is_assertion(n)), None)
        if assertion and not draft.exposed:
            draft.exposed = Reason(Why.HOLDS_ANSWER, brief(assertion))
        if self.shared_by and not (draft.keys or draft.is_definition or draft.once):
            self._shared_steps[self.shared_by] += 1
            draft.once = f"{self.shared_by} {self._shared_steps[self.shared_by]}"
        self.drafts.append(draft)
        return draft

    def guard(self, names: set[str], scope: Scope) -> None:
        """The test looks these names up in the solution, and a check does not.

        So code that lacks such a library, or has its own meaning for such a built-in, has to fail.
        """
        for name in sorted(names):
            binding = self.knowledge.binding(name, scope)
            if binding.dotted.startswith("builtins."):
                template = "if names.get(name, meant) is not meant: raise std_NameError(text)"
                text = f"the test needs the built-in `{name}`, and the code has redefined it"
            elif binding.statement and not binding.dotted.startswith(f"{self.knowledge.module}."):
                template = "if names.get(name) is not meant: raise std_NameError(text)"
                text = f"the test needs the code to have `{binding.statement}`"
            else:
                continue
            [guard] = statements(
                template,
                names=expression(f"std_vars(std_sys.modules[{self.knowledge.module!r}])"),
                name=ast.Constant(name),
                meant=load(name),
                text=ast.Constant(text),
            )
            self.guards.append(Draft([self._write(guard, scope, {}, True)]))

    @property
    def variables(self) -> set[str]:
        return set(self._variables.values())

    def imports_for(self, code: list[ast.stmt]) -> set[str]:
        return {line for name in reads(*code) for line in self.imports.get(name, ())}

    def note_answers(self, node: ast.expr, scope: Scope) -> None:
        """Remember the tables that an expression takes answers from."""
        for name in reads(node):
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
        """From now on the name is a variable of the written code. Return that variable."""
        owner = scope.owner(name)
        variable = self.variable(name, owner.key)
        binding = NameBinding(apart=variable) if self.is_apart else NameBinding(code=load(variable))
        owner.names[name] = binding
        return variable

    def statement(self, node: ast.stmt, scope: Scope) -> ast.stmt:
        """The statement for a step. The names that it assigns to become unknown."""
        stored = assigns(node)
        if isinstance(node, (*DEFERRING, ast.AugAssign, ast.Delete)):
            self.hand_over(stored, scope)
        variables = {name: self.variable(name, scope.owner(name).key) for name in sorted(stored)}
        code = self._write(node, scope, variables if isinstance(node, DEFERRING) else {}, False)
        for name in stored:
            self.make_unknown(name, scope)
        return code  # type: ignore[no-any-return]

    def code(self, node: ast.expr, scope: Scope) -> ast.expr:
        code = self._write(node, scope, {}, False)
        for name in assigns(node):
            self.make_unknown(name, scope)
        return code  # type: ignore[no-any-return]

    def hand_over(self, names: set[str], scope: Scope) -> None:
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
        code = self._write_plainly(node, scope, inner, is_deferred)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if self.form is TestForm.PROBE and isinstance(node, _PROBED) and is_read:
            return ast.Call(load(_PROBE_FUNCTION), [ast.Constant(ast.unparse(node)), code], [])
        return code

    def _write_plainly(
        self, node: Any, scope: Scope, inner: dict[str, str], is_deferred: bool
    ) -> Any:
        if isinstance(node, ast.Constant):
            return node
        if isinstance(node, ast.Name) and node.id in inner:
            return ast.Name(inner[node.id], node.ctx)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            return ast.Name(self.variable(node.id, scope.owner(node.id).key), node.ctx)
        node = simplified(node)
        if not self.is_apart:
            self._note_uses(node, scope)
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

    def _note_uses(self, node: ast.AST, scope: Scope) -> None:
        """Mark the variables that the code under test gets, and those that may change."""
        given: list[ast.expr] = []
        dotted = self.knowledge.dotted(node.func, scope) if isinstance(node, ast.Call) else ""
        is_own = self.knowledge.is_own(dotted)
        match node:
            case ast.Call(ast.Attribute(ast.Name(name))) if found := scope.find(name):
                found.is_changed = True
                given = parts_of(node) if is_own or not found.dotted else []
            case ast.Call() if is_own:
                given = parts_of(node)
            case ast.Call(ast.Attribute()) if not dotted:
                given = parts_of(node)
            case ast.Assign([ast.Attribute() | ast.Subscript()], value):
                given = [value]
        for name in (name for each in given for name in reads(each)):
            if found := scope.find(name):
                found.is_input = True

    def _write_parts(
        self, node: Any, scope: Scope, inner: dict[str, str], is_deferred: bool
    ) -> Any:
        changed = {}
        if isinstance(node, FUNCTIONS):
            outer = Scope(scope)
            outer.outer_names = outer_names(node)
            self.hand_over(set(outer.outer_names), outer)
            changed = {name: self.make_unknown(name, outer) for name in sorted(outer.outer_names)}
        names = inner | {name: name for name in local_names(node)} | changed
        is_deferred = is_deferred or isinstance(node, DEFERRING)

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
        is_shared = is_lookup(node)
        names = reads(node)
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) or names & inner.keys():
            return None
        if (is_deferred and not is_shared) or knowledge.dotted(node, scope):
            return None
        certainty = knowledge.certainty(node, scope)
        if certainty is Certainty.UNKNOWN or (certainty is Certainty.LENT and not is_shared):
            return None
        value = knowledge.value(node, scope)
        if id(value) in knowledge.lent and not self.is_apart:
            return load(knowledge.lent[id(value)][1])
        is_outdated = certainty is Certainty.LENT and not self.is_apart
        if is_outdated or self._is_shorter_as_written(node, value, scope):
            return None
        if (code := literal(value)) is None:
            return None
        if is_shared and type(value) is tuple and any(isinstance(e, MUTABLE) for e in value):
            # The test may hold the same lists under other names.
            parts = [ast.Subscript(node, ast.Constant(n), ast.Load()) for n in range(len(value))]
            items = [self._write(each, scope, inner, is_deferred) for each in parts]
            return ast.Tuple(items, ast.Load())
        if reads(code):
            # It names a class, as `Fraction(1, 3)` does. Deferred code is not folded again.
            code = self._write(code, scope, {}, True)
        if is_deferred:
            self.read_by_steps.add(id(value))
        if is_shared and isinstance(value, MUTABLE):
            return self._lend(value, getattr(node, "id", "value"), code)
        return code

    def _is_shorter_as_written(self, node: ast.expr, value: object, scope: Scope) -> bool:
        if not isinstance(value, Sized) or len(value) <= _LONGEST_LITERAL:
            return False
        if not isinstance(node, ast.Name):
            return not any(map(scope.find, reads(node)))
        origin = self.knowledge.binding(node.id, scope).origin
        return bool(origin and _is_same(value, self.knowledge.value(*origin)))

    def _lend(self, value: object, name: str, code: ast.expr) -> ast.expr:
        variable = self.variable(name, id(value))
        if not self.is_apart:
            self.knowledge.lent[id(value)] = value, variable
        once = self.shared_values.get(id(value), "")
        self.add([assignment(variable, code)], optional=True, once=once)
        return load(variable)

    def _name(self, name: str, scope: Scope) -> ast.expr:
        binding = self.knowledge.binding(name, scope)
        if binding.apart and self.is_apart:
            return load(binding.apart)
        if binding.apart and not binding.code:
            raise CannotDivideError(f"`{name}` is computed from a result, and is then an input")
        # The code under test may change it, so the conditions' own copy no longer counts.
        binding.apart = ""
        if name.startswith("self.assert") and not scope.find(name):
            method = name.removeprefix("self.")
            self.imports.setdefault("TestCase", set()).add("from unittest import TestCase")
            return expression(f"TestCase().{method}")
        if (name == "self" or name.startswith(("self.", "super."))) and not scope.find(name):
            raise CannotDivideError(f"it uses `{name}`")
        if binding.code:
            if binding.statement:
                first = min(reads(binding.code))
                self.imports.setdefault(first, set()).add(binding.statement)
            return binding.code
        if function := definition_of(binding):
            tree, home = function
            if tree not in self._definitions:
                self._definitions[tree] = self.variable(tree.name, tree)
                code = self._write(tree, home, {}, True)
                code.name = self._definitions[tree]
                self.add([code], optional=True, is_definition=True)
            return load(self._definitions[tree])
        if not binding.origin or not _is_same(binding.value, self.knowledge.value(*binding.origin)):
            raise CannotDivideError(f"the value of `{name}` cannot be written as source")
        return self._lend(binding.value, name, self.code(*binding.origin))


def _is_same(value: object, again: object) -> bool:
    """Does the expression that made a value still give it? The test may have changed the value."""
    if value is UNKNOWN or again is UNKNOWN:
        return False
    if type(value) in (list, str) and len(value) > _LONGEST_LITERAL:  # type: ignore[arg-type]
        return value == again
    return _ADDRESS.sub("", repr(value)) == _ADDRESS.sub("", repr(again))


def _spread(argument: ast.expr) -> list[ast.expr]:
    is_tuple = isinstance(argument, ast.Starred) and isinstance(argument.value, ast.Tuple)
    return argument.value.elts if is_tuple else [argument]  # type: ignore[attr-defined]
