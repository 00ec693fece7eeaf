"""Source code as HTML, with an element for each line, which the stylesheet numbers."""

import builtins
import keyword
import posixpath
import re
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from harness.values.show import spelled_out

if TYPE_CHECKING:
    from pygments.lexer import Lexer

PYTHON, PLAIN_TEXT = "python", "text"
# Pygments and Markdown's code fences know each language by this name.
_LANGUAGES = {
    PYTHON: (".py", ".pyi", ".ipynb"),
    "c": (".c", ".h"),
    "cpp": (".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh"),
    "csharp": (".cs",),
    "go": (".go",),
    "haskell": (".hs",),
    "java": (".java",),
    "javascript": (".js", ".mjs", ".cjs"),
    "kotlin": (".kt",),
    "ruby": (".rb",),
    "rust": (".rs",),
    "typescript": (".ts",),
}
_BY_ENDING = {ending: name for name, endings in _LANGUAGES.items() for ending in endings}
_BUILT_IN_NAMES = [name for name in vars(builtins) if not name.startswith("_")]
_PYTHON_WORDS = {
    **dict.fromkeys([*_BUILT_IN_NAMES, "self", "cls"], "builtin"),
    **dict.fromkeys(keyword.kwlist, "keyword"),
}
# Pygments takes longer over a student's Python than all else in grading it, so Python is cut into
# tokens here. They cover every character, so a wrong cut can change colours, but not the text.
# A string always finds an end, so no text is searched twice.
_PYTHON_TOKEN = re.compile(
    r"""
    [^\w\#'"@.]+
    | \#[^\n]*
    | [rRbBuUfFtT]{0,2} (?:
        \'\'\' (?:\\.|[^\\])*? (?:\'\'\'|\Z) | ' (?:\\.|[^\\\n])*? (?:'|(?=\n)|\Z)
        | \"\"\" (?:\\.|[^\\])*? (?:\"\"\"|\Z) | " (?:\\.|[^\\\n])*? (?:"|(?=\n)|\Z)
    )
    | (?:def|class)[ ]+\w+
    | \.?\d (?:[eE][-+]\d|[\w.])*
    | [@.]?\w+
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_PYTHON_STYLES = re.compile(
    r"""(?P<comment>\#) | (?P<string>\w*['"]) | (?P<number>\.?\d) | (?P<name>@\w)""", re.VERBOSE
)
# Some of the lexers' patterns are quadratic in the length of a line.
_LONGEST_HIGHLIGHTED_LINE = 2000
_STYLES: dict[tuple[str, ...], str] = {
    ("Comment",): "comment",
    ("Comment", "Preproc"): "keyword",
    ("Comment", "PreprocFile"): "string",
    ("Keyword",): "keyword",
    ("Keyword", "Type"): "builtin",
    ("Operator", "Word"): "keyword",
    ("Literal", "String"): "string",
    ("Literal", "Number"): "number",
    ("Name", "Builtin"): "builtin",
    ("Name", "Exception"): "builtin",
    ("Name", "Function"): "name",
    ("Name", "Class"): "name",
    ("Name", "Decorator"): "name",
}


def language_of(file_name: str) -> str:
    _, ending = posixpath.splitext(file_name)
    return _BY_ENDING.get(ending.lower(), PLAIN_TEXT)


@lru_cache(64)
def highlight(source: str, language: str = PYTHON, marked: tuple[int, ...] = ()) -> Markup:
    """`marked` has the indexes of the lines that are to stand out."""
    source = spelled_out(source, keep="\n\t").removesuffix("\n") + "\n"
    lines = _coloured_lines(source, language)
    elements = [f'<span class="line">{line}\n</span>' for line in lines]
    for index in marked:
        elements[index] = f'<mark class="line">{lines[index]}\n</mark>'
    return Markup("".join(elements))


def _coloured_lines(source: str, language: str) -> list[str]:
    lines = source.split("\n")[:-1]
    if language == PLAIN_TEXT or max(map(len, lines)) > _LONGEST_HIGHLIGHTED_LINE:
        return [str(escape(line)) for line in lines]
    if language == PYTHON:
        return "".join(map(_python_token, _PYTHON_TOKEN.findall(source))).split("\n")[:-1]
    return _coloured(source, language)


@lru_cache(8192)
def _python_token(text: str) -> str:
    if text.startswith(("def ", "class ")):
        word, _, name = text.partition(" ")
        return f"{_styled(word, 'keyword')} {_styled(name, 'name')}"
    found = _PYTHON_STYLES.match(text)
    return _styled(text, str(found.lastgroup) if found else _PYTHON_WORDS.get(text, ""))


def _coloured(source: str, language: str) -> list[str]:
    tokens = _lexer(language).get_tokens(source)
    runs = groupby(tokens, key=lambda token: _style(token[0]))
    html = (_styled("".join(text for _, text in run), style) for style, run in runs)
    return "".join(html).split("\n")[:-1]


@cache
def _lexer(language: str) -> "Lexer":
    # Imported here, as most archives hold only Python.
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language, stripnl=False)


def _styled(text: str, style: str) -> str:
    if not style:
        return str(escape(text))
    # An element may not cross a line end, as each line gets an element of its own.
    parts = text.split("\n")
    return "\n".join(
        f'<span class="{style}">{escape(each)}</span>' if each else "" for each in parts
    )


def _style(kind: tuple[str, ...]) -> str:
    return _STYLES.get(kind[:2]) or _STYLES.get(kind[:1], "")
