"""The one Jinja environment. Whatever a template prints stays text, unless it is `Markup`.

Templates live in `templates/`. A page that must be a single file holds
`<style>{% include "base.css" %}</style>`.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from harness.errors import counted
from harness.reports.highlight import highlight
from harness.reports.prose import plain, spans
from harness.values.show import visible

TEMPLATES = Path(__file__).with_name("templates")


def _printable(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return visible(value, keep="\n\t")
    return value


_JINJA = Environment(
    loader=FileSystemLoader(TEMPLATES),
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
_JINJA.filters["spans"] = spans
_JINJA.filters["plain"] = plain


def render(template: str, /, **context: object) -> str:
    """Fill a template, named by its path below `templates/`."""
    return _JINJA.get_template(template).render(context)


@cache
def macro(template: str, name: str) -> Callable[..., Markup]:
    """One macro of a template, for a part that is filled once and shown in many places."""
    found: Callable[..., Markup] = getattr(_JINJA.get_template(template).module, name)
    return found
