"""Works out which libraries a job should find already imported."""

import opcode
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from types import CodeType

from harness.sandbox.python.inside.libraries import ALL_STANDARD, COMMON, GROUPS

_IMPORT_NAME = opcode.opmap["IMPORT_NAME"]
# This also finds an import in a comment or a string, which only costs time.
_IMPORT_LINE = re.compile(
    rb"(?:from[\s\\]++[\w.]++[\s\\]++import|import)\b[ \t]*(?:\([^()]*|(?:.*\\\r?\n)*.*)"
)
_WORD = re.compile(rb"\w+")
# Each library's bit, with the words that an import of it must hold.
_WORDS_OF_BITS = [
    (1 << bit, frozenset(name.encode().split(b".")))
    for bit, names in enumerate(GROUPS)
    for name in names
]
_KNOWN = frozenset(word for _, words in _WORDS_OF_BITS for word in words)


def wanted_by_source(source: bytes) -> int:
    if b"import" not in source:
        return 0
    return _mask(_KNOWN.intersection(_words_of_imports(source)))


def may_import(source: bytes, name: bytes) -> bool:
    is_by_a_call = b"__import__" in source or b"import_module" in source
    return is_by_a_call or (name in source and name in _words_of_imports(source))


def _words_of_imports(source: bytes) -> list[bytes]:
    return _WORD.findall(b" ".join(_IMPORT_LINE.findall(source)))


def wanted_by_code(codes: Iterable[CodeType]) -> int:
    words = {word for code in codes for word in _words_near_imports(code)}
    return _mask(_KNOWN.intersection(words)) if words else 0


def _words_near_imports(code: CodeType) -> Iterator[bytes]:
    # Each instruction takes two bytes, of which the first says what it does.
    if _IMPORT_NAME in code.co_code[::2]:
        yield from ".".join(code.co_names).encode().split(b".")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _words_near_imports(constant)


@cache
def _mask(words: frozenset[bytes]) -> int:
    mask = COMMON
    for bit, needed in _WORDS_OF_BITS:
        if needed <= words:
            mask |= bit
    return mask


def without_shadowed(mask: int, paths: Iterable[str]) -> int:
    """Code that brings its own copy of an installed package gets no installed library ahead.

    The library might have imported the installed copy, and would go on using it.
    """
    if mask <= ALL_STANDARD:
        return mask
    names = {path.partition("/")[0].removesuffix(".py") for path in paths if path.endswith(".py")}
    return mask & ALL_STANDARD if any(map(is_installed, names)) else mask


@cache
def is_installed(name: str) -> bool:
    if not name.isidentifier():
        return False
    try:
        spec = find_spec(name)
    except ValueError:
        return False
    # A bare folder of that name has no origin.
    return spec is not None and bool(spec.origin)
