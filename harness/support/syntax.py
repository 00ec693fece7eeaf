"""Decodes and parses foreign source in the harness's own process. Nothing of it runs."""

import ast
import codecs
import io
import threading
import tokenize
import warnings

# The warning filters belong to the whole process, and so does the parser's depth count in 3.11.
_ONE_AT_A_TIME = threading.Lock()
_ASCII_ONLY = bytes(range(128)).ljust(256)
_QUADRATIC_CODINGS = ("idna", "punycode")


class TooComplexError(RecursionError):
    """Source that Python may well run, but that cannot be parsed here. The text says why."""


def coding_of(code: bytes) -> str:
    """The encoding in which Python would read a file. One that it cannot is a SyntaxError."""
    coding = tokenize.detect_encoding(io.BytesIO(code).readline)[0]
    if codecs.lookup(coding).name in _QUADRATIC_CODINGS:
        raise TooComplexError(f"is written in {coding}")
    return coding


def parse(code: str | bytes) -> ast.Module:
    """The tree, with no warning printed."""
    if isinstance(code, bytes) and b"coding" in code:
        # Python's own reader also takes lone carriage returns, and stray bytes in a comment.
        coding_of(code.replace(b"\r\n", b"\n").replace(b"\r", b"\n").translate(_ASCII_ONLY))
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except ValueError as error:
            raise SyntaxError(str(error)) from None
        except (MemoryError, RecursionError):
            raise TooComplexError("nests too deeply") from None


def tree_of(code: str | bytes) -> ast.Module | None:
    """The tree, or None for source that has none."""
    try:
        return parse(code)
    except (SyntaxError, TooComplexError):
        return None
