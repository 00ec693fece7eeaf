"""The one Jinja environment. Whatever a template prints stays text, unless it is `Markup`.

Templates live in `templates/`. A page that must be a single file holds
`<style>{% include "base.css" %}</style>`.
"""

from collections.abc import Callable, Iterable, MutableMapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import BytecodeCache, Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from harness.errors import counted
from harness.reports.highlight import highlight
from harness.reports.marks import Piece
from harness.reports.prose import plain, spans
from harness.support.cache import CacheEntry
from harness.values.show import visible

TEMPLATES = Path(__file__).with_name("templates")


def _printable(value: object) -> object:
    if isinstance(value, str) and not (isinstance(value, Markup) or value.isprintable()):
        return visible(value, keep="\n\t")
    return value


def _marked(pieces: Iterable[Piece]) -> Markup:
    """A filter, as a macro's call would cost more than all its work."""
    parts = []
    for text, differs in pieces:
        escaped = escape(_printable(text))
        parts.append(f"<mark>{escaped}</mark>" if differs else escaped)
    return Markup("".join(parts))


class _CompiledTemplates(BytecodeCache):
    """To compile the templates takes longer than to fill them for a class of thirty."""

    def load_bytecode(self, bucket: Bucket) -> None:
        if stored := self._entry(bucket).load():
            bucket.bytecode_from_string(stored)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._entry(bucket).store(bucket.bytecode_to_string())

    def _entry(self, bucket: Bucket) -> CacheEntry:
        return CacheEntry("template", jinja2.__version__, bucket.key)


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own `ChainMap` is slowly copied for each page, and for each import in it."""
        return {**self.globals, **(d or {})}


_JINJA = _Environment(
    loader=FileSystemLoader(TEMPLATES),
    bytecode_cache=_CompiledTemplates(),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_JINJA.filters["counted"] = counted
_JINJA.filters["highlight"] = highlight
_JINJA.filters["marked"] = _marked
_JINJA.filters["spans"] = spans
_JINJA.filters["plain"] = plain


def render(template: str, /, **context: object) -> str:
    """Fill a template, named by its path below `templates/`."""
    return _JINJA.get_template(template).render(context)


@cache
def macro(template: str, name: str) -> Callable[..., Markup]:
    """One macro of a template. It is quicker than `render`, which repeats the imports."""
    found: Callable[..., Markup] = getattr(_JINJA.get_template(template).module, name)
    return found
