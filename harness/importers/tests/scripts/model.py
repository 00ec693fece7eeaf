"""What the other modules pass around: names, and the steps that are being written."""

import ast
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

UNKNOWN: Any = object()


class CannotDivideError(Exception):
    """The test has to be tried in a plainer form."""


class LeftOutError(Exception):
    """The test cannot become a check in any form."""


class Form(IntEnum):
    """The ways to write a test, best first."""

    # Uses `message` and `stdout`, and has a check for each row of a table.
    SHORT = 0
    # One check, whose steps look at exceptions and printed text as the test did.
    LITERAL = 1
    # Each assertion stays an `assert`.
    ASSERTS = 2


@dataclass(frozen=True)
class Job:
    """One test file, and what may be known of its surroundings."""

    name: str
    text: str
    # The text of each module beside it that is no part of the solution, by the module's name.
    helpers: dict[str, str]
    data_files: list[str]
    module: str
    # The names that the solution defines, and the modules inside it if it is a package.
    defined: list[str]
    submodules: list[str]
    # Whether the test runs in the solution's namespace, as a benchmark's tests do.
    shares_names: bool
    shares_random: bool


@dataclass(eq=False)
class Draft:
    """A step. `keys` are its expectations, as a fixture names them."""

    code: list[ast.stmt]
    keys: dict[str, Any] = field(default_factory=dict)
    # Drafts of different rows may become different checks. Row 0 is outside any table.
    row: int = 0
    # Why this step holds an answer, if it does.
    exposed: str = ""
    # It has no effect but to bind a name, so it is dropped if nothing uses the name.
    optional: bool = False
    # It defines a function or a class, and each check that uses it can have a copy.
    is_definition: bool = False


@dataclass(eq=False)
class Binding:
    """What a name of the test stands for.

    `code` is how a step refers to it. A name with both a value and code was computed from a list
    or dict that the code under test has had, and may have changed.
    """

    value: Any = UNKNOWN
    code: ast.expr | None = None
    # For an imported name: its full name, and the statement that a check needs to use it.
    dotted: str = ""
    statement: str = ""
    # The expression or definition that it came from, and the names that this could see.
    origin: "tuple[Any, Scope] | None" = None
    # For a caught exception or captured output: the step whose expectations stand for it.
    draft: Draft | None = None
    # The test takes the exception out of it, but the steps' variable is the exception itself.
    is_caught: bool = False


class Scope:
    """The names of a module, or of one call. `self.x` is a name of the outermost scope."""

    def __init__(self, parent: "Scope | None" = None, node: ast.AST | None = None) -> None:
        self.parent, self.node = parent, node
        self.names: dict[str, Binding] = {}
        self.root: Scope = parent.root if parent else self
        # Scopes with one key never live at the same time, so their variables can share names.
        self.key: object = node
        self.outer_names: set[str] = set()

    def find(self, name: str) -> Binding | None:
        return self.names.get(name) or (self.parent.find(name) if self.parent else None)

    def owner(self, name: str) -> "Scope":
        if name.startswith("self."):
            return self.root
        if self.parent and name in self.outer_names:
            scope = self.parent
            while scope.parent and name not in scope.names:
                scope = scope.parent
            return scope
        return self

    def frozen(self, names: set[str]) -> "Scope":
        """A scope in which these names keep the meaning that they have now."""
        copy = Scope(self, self.node)
        copy.names = {name: found for name in names if (found := self.find(name))}
        return copy
