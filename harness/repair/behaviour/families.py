"""Lets the search vary and shrink a snippet, by taking its literals for the arguments of a call."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

from harness.model.steps import Call
from harness.python.names import binds
from harness.python.syntax import Definition, parse, tree_of
from harness.repair.behaviour.results import Snippet
from harness.repair.search.arguments import Arguments
from harness.repair.search.constants import Constants
from harness.repair.search.literals import Literals, literals_of
from harness.repair.search.parts import scalars

_ODDS_OF_OTHER_STATEMENTS = 0.15
_ODDS_OF_ANOTHER_WORD = 0.2
_MOST_STATEMENTS = 40
_WORD = re.compile(r"[A-Za-z]\w*")


def _literals(snippet: Snippet) -> Literals:
    return literals_of(snippet.source, in_definitions=True)


def _words_of(source: str, call: Call) -> set[str]:
    """Those in a snippet's texts, and the names of the functions, classes and fields it defines."""
    words: set[str] = set()
    for value in scalars(call.args):
        if type(value) is str:
            words.update(_WORD.findall(value))
        elif type(value) is bytes:
            words.update(_WORD.findall(repr(value).removeprefix("b")))
    for node in ast.walk(parse(source)):
        if isinstance(node, Definition):
            words.add(node.name)
        if isinstance(node, ast.ClassDef):
            words |= binds(*node.body)
    return {word for word in words if not word.startswith("_") and word.isidentifier()}


class Families:
    """Snippets that differ only in their literals are a family, like the calls of one function."""

    def __init__(self, examples: Iterable[Snippet], constants: Constants, random: Random) -> None:
        self._constants = constants
        self._random = random
        # By the name that stands for the function in a `Call`. Its literals do not count.
        self._models: dict[str, Snippet] = {}
        self._names: dict[Snippet, str] = {}
        self._examples: dict[str, list[Call]] = defaultdict(list)
        self._makers: dict[str, Arguments] = {}
        for snippet in examples:
            self._examples[_literals(snippet).outline].append(self.call_of(snippet))

    def call_of(self, snippet: Snippet) -> Call:
        outline, values = _literals(snippet)
        name = self._names.setdefault(replace(snippet, source=outline), str(len(self._names)))
        self._models.setdefault(name, snippet)
        return Call(name, values)

    def snippet_of(self, call: Call) -> Snippet:
        model = self._models[call.function]
        return replace(model, source=_literals(model).filled(call.args))

    def maker(self, call: Call) -> Arguments:
        model = self._models[call.function]
        outline = _literals(model).outline
        if outline not in self._makers:
            examples = self._examples.get(outline) or [self.call_of(model)]
            self._makers[outline] = Arguments(examples, (), self._constants, self._random)
        return self._makers[outline]

    def is_like_the_tests(self, call: Call) -> bool:
        return self.maker(call).is_like((call.args, {}))

    def varied(self, call: Call, large_numbers: bool) -> Call:
        if self._random.random() < _ODDS_OF_OTHER_STATEMENTS:
            call = self._with_other_statements(call)
        if self._random.random() < (_ODDS_OF_ANOTHER_WORD if call.args else 1):
            return self._with_another_word(call)
        args, _ = self.maker(call).varied((call.args, {}), large_numbers)
        return Call(call.function, args)

    def _with_another_word(self, call: Call) -> Call:
        """Change one word wherever it stands, so that what refers to it still does.

        A name in a template is also a keyword of the call, and an input's text is in its message.
        """
        snippet = self.snippet_of(call)
        words = sorted(_words_of(snippet.source, call))
        if not words:
            return call
        old = self._random.choice(words)
        letter = self._random.choice(old + "abz")
        new = self._random.choice((old + letter, old[:-1] + letter, old + old))
        source = re.sub(rf"(?<!\\)\b{old}\b", new, snippet.source)
        return self.call_of(replace(snippet, source=source)) if tree_of(source) else call

    def _with_other_statements(self, call: Call) -> Call:
        """Repeat or drop one of the calls that bring an object into its state."""
        snippet = self.snippet_of(call)
        statements = parse(snippet.source).body
        places = [place for place, each in enumerate(statements[:-1]) if isinstance(each, ast.Expr)]
        if not places or len(statements) > _MOST_STATEMENTS:
            return call
        place = self._random.choice(places)
        times = self._random.choice((0, 2, 2, 3, 6, 12))
        statements[place : place + 1] = [statements[place]] * times
        return self._call_with(snippet, statements)

    def shorter(self, call: Call) -> Iterator[Call]:
        """The snippet without one of its statements. The last one stays."""
        snippet = self.snippet_of(call)
        statements = parse(snippet.source).body
        for place in reversed(range(len(statements) - 1)):
            yield self._call_with(snippet, statements[:place] + statements[place + 1 :])

    def _call_with(self, snippet: Snippet, statements: list[ast.stmt]) -> Call:
        return self.call_of(replace(snippet, source="\n".join(map(ast.unparse, statements))))
