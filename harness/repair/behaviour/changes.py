"""Finds the functions that may behave differently in two versions of a project's code."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from harness.python.names import binds, changes, evaluated_outside, mentions
from harness.python.syntax import Definition, Import, definitions, first_line, tree_of
from harness.repair.nodes import is_inert

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class ChangedFunction:
    """One of the later version. `name` is dotted for a method."""

    path: str
    name: str
    lines: range
    # Those of its lines that the earlier version lacks.
    new_lines: frozenset[int]
    # The earlier version has it too, and takes the same arguments.
    is_in_both: bool
    # If not, it only uses a constant, an import or a function that was changed or removed.
    is_edited: bool

    @property
    def full_name(self) -> str:
        return f"{self.path}:{self.name.partition('@')[0]}"


class LineTable:
    """Numbers the lines of the changed functions, so that a copy can say which of them ran."""

    def __init__(self, functions: Sequence[ChangedFunction]) -> None:
        self._lines = [(each, line) for each in functions for line in each.lines]
        self.new = frozenset(
            number for number, (each, line) in enumerate(self._lines) if line in each.new_lines
        )

    def by_path(self) -> dict[str, list[tuple[int, int]]]:
        """Each line with its number."""
        found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, (function, line) in enumerate(self._lines):
            found[function.path].append((line, number))
        return found

    def functions_of(self, numbers: Collection[int]) -> tuple[str, ...]:
        ran = (each for number, (each, _) in enumerate(self._lines) if number in numbers)
        return tuple(dict.fromkeys(each.full_name for each in ran))


def changed_functions(
    before: Mapping[str, bytes], after: Mapping[str, bytes]
) -> list[ChangedFunction]:
    """Both hold a version's files by their paths. Comments and docstrings do not count."""
    edited: dict[str, _Edit] = {}
    for path in sorted(before.keys() | after.keys()):
        if path.endswith(".py") and before.get(path) != after.get(path):
            edited[path] = _Edit(before.get(path, b""), after.get(path, b""))
    # Another file may import a changed constant. A changed import concerns only its own file.
    constants = {name for edit in edited.values() for name in edit.constants}
    found: list[ChangedFunction] = []
    for path, data in sorted(after.items()):
        if path in edited:
            found += edited[path].functions(path, constants)
        elif path.endswith(".py") and any(name.encode() in data for name in constants):
            found += _Edit(data, data).functions(path, constants)
    return found


def edited_names(functions: Sequence[ChangedFunction]) -> tuple[str, ...]:
    """Each once, although a property's getter and setter have the same."""
    return tuple(dict.fromkeys(each.full_name for each in functions if each.is_edited))


def is_same_code(before: bytes, after: bytes) -> bool:
    old = tree_of(before)
    new = tree_of(after)
    return old is not None and new is not None and ast.dump(old) == ast.dump(new)


class _Edit:
    """Two versions of one file. One that cannot be parsed counts as empty."""

    def __init__(self, before: bytes, after: bytes) -> None:
        self._before = before
        self._after = after
        self._old_tree = tree_of(before) or ast.Module([], [])
        self._new_tree = tree_of(after) or ast.Module([], [])
        self._old = _functions_of(self._old_tree)
        self._new = _functions_of(self._new_tree)
        self.constants: set[str] = set()
        removed = self._old.keys() - self._new.keys()
        self._own_names = {name.rpartition(".")[2] for name in removed}
        # A class that loses a method inherits another, which Python may call without naming it.
        self._classes = {name.rpartition(".")[0] for name in removed}
        if before != after:
            self._own_names |= self._reimported()
            self._compare_statements()

    def _compare_statements(self) -> None:
        old = {(owner, _text(node)): node for owner, node in _statements(self._old_tree)}
        new = {(owner, _text(node)): node for owner, node in _statements(self._new_tree)}
        for owner, text in old.keys() ^ new.keys():
            node = old.get((owner, text)) or new[owner, text]
            if owner:
                self._classes.add(owner)
            elif isinstance(node, ast.stmt) and not isinstance(node, Import):
                self.constants |= binds(node) | changes(node)
        # A table or a pattern may be made of a changed constant.
        for (owner, _), node in new.items():
            if not owner and isinstance(node, ast.Assign) and mentions(node.value) & self.constants:
                self.constants |= binds(node)

    def _reimported(self) -> set[str]:
        """The names that are imported from another place than before."""
        old = _origins(self._old_tree)
        new = _origins(self._new_tree)
        return {name for name in old if old[name] != new.get(name)}

    def functions(self, path: str, constants: set[str]) -> Iterator[ChangedFunction]:
        new_lines = lines_added(self._before, self._after)
        for name, node in self._new.items():
            old = self._old.get(name)
            is_edited = old is None or (self._before != self._after and _text(old) != _text(node))
            owner = name.rpartition(".")[0]
            is_in_changed_class = bool(owner) and owner in self._classes
            if is_edited or is_in_changed_class or mentions(node) & (constants | self._own_names):
                lines = range(first_line(node), (node.end_lineno or node.lineno) + 1)
                is_in_both = old is not None and _takes_the_same(old, node)
                own_lines = frozenset(new_lines.intersection(lines))
                yield ChangedFunction(path, name, lines, own_lines, is_in_both, is_edited)


def lines_added(before: bytes, after: bytes) -> set[int]:
    """The numbers of those that `before` lacks. Where lines were removed, the next one counts."""
    if before == after:
        return set()
    matcher = SequenceMatcher(None, before.splitlines(), after.splitlines())
    lines: set[int] = set()
    for tag, _, _, start, stop in matcher.get_opcodes():
        if tag != "equal":
            lines.update(range(start + 1, max(stop, start + 1) + 1))
    return lines


def _functions_of(tree: ast.Module) -> dict[str, _Function]:
    """A property's setter has the name of its getter, and so stands under a name of its own."""
    found: dict[str, _Function] = {}
    for name, node in definitions(tree):
        if isinstance(node, _Function):
            marks = mentions(*node.decorator_list) & {"setter", "deleter"}
            found["@".join([name, *sorted(marks)])] = node
    return found


def _statements(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    """All but functions, each with the name of the class that it is a part of, or ""."""
    for statement in tree.body:
        if not isinstance(statement, Definition) and not is_inert(statement):
            yield "", statement
    for name, node in definitions(tree):
        if isinstance(node, ast.ClassDef):
            for part in (*evaluated_outside(node), *node.body):
                if not isinstance(part, Definition) and not is_inert(part):
                    yield name, part


def _origins(tree: ast.Module) -> dict[str, tuple[str, str]]:
    origins = {}
    for statement in tree.body:
        if isinstance(statement, Import):
            for alias in statement.names:
                module = getattr(statement, "module", "") or ""
                origins[alias.asname or alias.name] = module, alias.name
    return origins


def _text(node: ast.AST) -> str:
    """The same for code that differs only in its layout, its comments or its own docstring."""
    if isinstance(node, _Function):
        body = [each for each in node.body if not is_inert(each)]
        return type(node).__name__ + "".join(
            map(ast.dump, [*node.decorator_list, node.args, *body])
        )
    return ast.dump(node)


def _takes_the_same(old: _Function, new: _Function) -> bool:
    """Parameters may have been added, if they come last and have defaults."""
    old_names = [each.arg for each in (*old.args.posonlyargs, *old.args.args)]
    new_names = [each.arg for each in (*new.args.posonlyargs, *new.args.args)]
    added = len(new_names) - len(old_names)
    if added == 0:
        return True
    return new_names[: len(old_names)] == old_names and added <= len(new.args.defaults)
