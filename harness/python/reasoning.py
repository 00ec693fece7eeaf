"""Separates a reply's answer from its reasoning and from the tokens of a chat template.

What is dropped leaves its line ends behind, so the answer's lines keep their numbers.
"""

import re
import textwrap
from collections.abc import Callable, Iterator

from harness.python import marks
from harness.python.blocks import Block, blocks_in, lines_of
from harness.python.syntax import tree_of

# Most samples have no tag. To compile these takes longer than to read hundreds of samples, so it is
# left to `re`, which does it at their first use.
_OPENS = "|".join(each.opens for each in marks.REASONING)
_CLOSES = "|".join(each.closes for each in marks.REASONING)
_REASONING = f"{marks.BEGINNING}(?:(?P<opens>{_OPENS})|{_CLOSES}|{marks.SPOKEN_REASONING})"
_ALL = "|".join((_REASONING, marks.ANSWER_STARTS, marks.ANSWER_ENDS, marks.TURN_ENDS))
ANY_TAG = f"{marks.BEGINNING}(?:{_ALL})"
_LAST_OPENING = rf"(?:{_OPENS})\Z"
_LAST_STOP = rf"(?:{marks.TURN_ENDS})\s*\Z"

_FIRST_WORDS = re.compile(marks.FIRST_WORDS)
_BEGINNINGS = list(map(re.compile, marks.BEGINNINGS))
_LONGEST_TAG = 64
# Each part of reasoning has the rest of the reply parsed again, so their number is limited.
_MAX_PARTS = 16


def has_a_tag(text: str) -> bool:
    """Most samples have none, and this shows so far sooner than a search for `ANY_TAG` does."""
    may_have_one = _FIRST_WORDS.match(text) or any(each.search(text) for each in _BEGINNINGS)
    return bool(may_have_one and re.search(ANY_TAG, text))


def opening_in(prompt: str) -> str:
    """The tag with which a prompt ends if it starts the model's reasoning, or else ""."""
    prompt = prompt.rstrip()
    found = re.compile(_LAST_OPENING).search(prompt, max(len(prompt) - _LONGEST_TAG, 0))
    return found[0] if found else ""


def count_reasoning_tags(reply: str) -> int:
    return len(re.findall(_REASONING, reply))


def without_reasoning(reply: str, is_program: Callable[[str], bool]) -> str:
    """The reply up to the end of its turn, without what it thought.

    A closing tag may come alone, as some templates put the opening one in the prompt.
    """
    # The last token would keep code that holds a tag from being seen as a program.
    if (last := re.search(_LAST_STOP, reply)) and not is_program(reply):
        reply = reply[: last.start()]
    position = 0
    for _ in range(_MAX_PARTS):
        tag = _first_tag(_REASONING, reply, position)
        if not tag or is_program(reply):
            break
        if not tag["opens"]:
            reply = _without(reply, 0, tag.end())
            position = 0
        elif closing := _first_tag(_closing_for(tag[0]), reply, tag.end()):
            reply = _without(reply, tag.start(), closing.end())
        elif _is_in_a_sentence(tag):
            position = tag.end()
        else:
            reply = reply[: tag.start()]
    else:
        return ""
    stop = _first_tag(marks.TURN_ENDS, reply)
    return reply[: stop.start()] if stop and not is_program(reply) else reply


def answers_in(reply: str) -> list[str]:
    """Where to look for code, in turn: within the last `<answer>` tags, and then around them."""
    starts = list(_tags(marks.ANSWER_STARTS, reply))
    ends = list(_tags(marks.ANSWER_ENDS, reply))
    if not (starts or ends):
        return [reply]
    start = starts[-1].end() if starts else 0
    end = next((tag.start() for tag in ends if tag.start() >= start), len(reply))
    without_starts = re.sub(marks.ANSWER_STARTS, "", reply)
    return [_without(reply[:end], 0, start), re.sub(marks.ANSWER_ENDS, "", without_starts)]


def _closing_for(opening: str) -> str:
    return next(each.closes for each in marks.REASONING if re.fullmatch(each.opens, opening))


def _without(reply: str, start: int, end: int) -> str:
    """Drop a part of the reply. One space after a tag is not an indent."""
    rest = re.sub(r"\A (?=\S)", "", reply[end:])
    return reply[:start] + "\n" * reply.count("\n", start, end) + rest


def _first_tag(pattern: str, reply: str, position: int = 0) -> re.Match[str] | None:
    return next(_tags(pattern, reply, position), None)


def _tags(expression: str, reply: str, position: int = 0) -> Iterator[re.Match[str]]:
    """The tags that count. One in a block of valid code, or in quotes, is only text."""
    pattern = re.compile(expression)
    if not pattern.search(reply, position):
        return
    # Blocks are parsed only as far as tags are asked for, as a reply may have thousands of both.
    blocks = blocks_in(lines_of(reply))
    block_lines = range(0)
    is_code = False
    line = 1
    counted_to = 0
    for tag in pattern.finditer(reply, position):
        line += reply.count("\n", counted_to, tag.start())
        counted_to = tag.start()
        while block_lines.stop <= line and (block := next(blocks, None)):
            block_lines = block.numbers
            is_code = bool(pattern.search(block.code)) and _is_valid_code(block)
        if not (_is_quoted(tag) or (is_code and line in block_lines)):
            yield tag


def _is_valid_code(block: Block) -> bool:
    """A block may hold only the body of a function, which is indented."""
    return block.is_closed and bool(tree_of(block.code) or tree_of(textwrap.dedent(block.code)))


def _around(tag: re.Match[str]) -> tuple[str, str]:
    """The two characters before a tag, and the two after it."""
    start, end = tag.span()
    return tag.string[max(start - 2, 0) : start], tag.string[end : end + 2]


def _is_quoted(tag: re.Match[str]) -> bool:
    before, after = _around(tag)
    for quote in "`\"'":
        # A doubled one is part of a fence or of a docstring's quotes.
        if before.endswith(quote) and after.startswith(quote) and quote * 2 not in (before, after):
            return True
    return False


def _is_in_a_sentence(tag: re.Match[str]) -> bool:
    """As in "this removes <think> tags"."""
    before, after = _around(tag)
    return bool(re.fullmatch("[A-Za-z] ", before) and re.fullmatch(" [a-z]", after))
