"""The one Markdown escaper, for CommonMark with GitHub's extensions.

`text`, `code` and `fenced` take users' text as it is. `table` takes what `text` and `code` return.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from harness.reports.account import Account
from harness.reports.prose import spans
from harness.values.show import visible

_MARKUP = re.compile(
    r"""
    [\\`*\[\]<>&~$\#]                   # means something anywhere
    | (?<![^\W_])_ | _(?![^\W_])        # emphasis, except inside a word
    | :(?=//) | (?<=www)\. | @          # would become a link
    | ^[-+=|:]                          # would open a list, a rule or a table
    | !$                                # would turn a link that follows into an image
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_OUTER_SPACE = re.compile(r"^\s|\s$")
_BACKTICKS = re.compile(r"`+")


# A check's name stands in several tables, and in the feedback of every student.
@lru_cache(4096)
def text(content: str) -> str:
    """One line that renders as exactly `content`, anywhere in a document."""
    return _keeping_outer_space(_escaped(visible(content)))


def _keeping_outer_space(line: str) -> str:
    return _OUTER_SPACE.sub(lambda found: f"&#{ord(found[0])};", line)


def _escaped(content: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", content))


def code(content: str) -> str:
    """Inline code. Markdown has no empty code span, so empty content gives ""."""
    content = visible(content)
    if not content:
        return ""
    ticks = _more_backticks(content, 1)
    # A renderer takes one space off each end, unless there is nothing but spaces.
    needs_padding = content.strip(" ") and (content[0] in "` " or content[-1] in "` ")
    padding = " " if needs_padding else ""
    return f"{ticks}{padding}{content}{padding}{ticks}"


def with_code(content: str) -> str:
    """One line, in which backticks enclose code."""
    parts = (code(part) if is_code else _escaped(visible(part)) for part, is_code in spans(content))
    return _keeping_outer_space("".join(parts))


def fenced(content: str, language: str = "") -> str:
    """A code block, with no line end after it."""
    content = visible(content, keep="\n\t").removesuffix("\n")
    fence = _more_backticks(content, 3)
    return f"{fence}{language}\n{content}\n{fence}"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already, with no line end after it."""
    lines = (headers, ["---"] * len(headers), *rows)
    return "\n".join(map(table_row, lines))


def table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join([cell.replace("|", "\\|") for cell in cells]) + " |"


def prose(content: str) -> str:
    """Paragraphs with their line breaks, in which backticks enclose code."""
    paragraphs = (each.split("\n") for each in re.split(r"\n\s*\n", content.strip()) if each)
    return "\n\n".join("\\\n".join(map(with_code, lines)) for lines in paragraphs)


def account_blocks(account: Account, may_fold: bool = False) -> Iterator[str]:
    """A check's transcript, diff and hint. Only a file that is read rendered `may_fold`."""
    account = account.opened()
    yield fenced("\n".join(account.result_lines), "text")
    if account.diff:
        yield f"{account.diff_title}:"
        yield fenced("\n".join(account.diff_lines), "diff")
    if may_fold:
        yield from _folded_parts(account)
    if account.hint:
        yield f"**Hint:** {prose(account.hint)}"


def _folded_parts(account: Account) -> Iterator[str]:
    def folded(summary: str, lines: Iterable[str], language: str = "text") -> list[str]:
        block = fenced("\n".join(lines), language)
        return [f"<details><summary>{summary}</summary>", block, "</details>"]

    if account.given.whole:
        yield from folded("The whole input", (line.text for line in account.given.whole))
    if row := account.whole_row:
        values = [f"Expected: {row.expected}", f"Actual:   {row.actual}"]
        yield from folded("The whole values", values)
    for passage in account.passages:
        if passage.whole:
            yield from folded("The whole text", (line.text for line in passage.whole))
    if account.whole_diff:
        yield from folded("The whole diff", (each.with_sign for each in account.whole_diff), "diff")


def _more_backticks(content: str, least: int) -> str:
    if "`" not in content:
        return "`" * least
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(content))])
