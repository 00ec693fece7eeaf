import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.grading.model import Form, Task
from harness.grading.samples.completions import source_of
from harness.model.case import Case

PROMPT = 'import math\n\ndef helper(n):\n    return n + 1\n\ndef f(n):\n    """Doc."""\n'
BODY = "    return helper(math.floor(n))\n"
WHOLE = "def f(n):\n" + BODY
DRAFT = "def f(n):\n    return 0\n"
FENCE_IN_STRING = f'def f(n):\n    text = """\n```python\n{DRAFT}```\n"""\n{BODY}'


def program(code, prompt=PROMPT, form=Form.COMPLETION):
    case = Case("c", "A case", (), function="f", prompt=prompt)
    return source_of(case, Task("c", code, form)).code


def fenced(code, language="python"):
    return f"```{language}\n{code}```\n"


def result_of(source):
    namespace = {}
    exec(compile(source, "sample", "exec"), namespace)
    return namespace["f"](1.5)


REPLIES = {
    "continues": BODY,
    "restates": WHOLE,
    "restates with a future import": '"""Mine."""\nfrom __future__ import annotations\n' + WHOLE,
    "draft, final, usage": "Or:\n".join(map(fenced, (DRAFT, WHOLE, "f(0/0)\n"))),
    "no language": "Here:\n" + fenced(WHOLE, ""),
    "tildes": f"Here:\n~~~py\n{WHOLE}~~~",
    "CRLF": ("Here:\n" + fenced(WHOLE) + "Done.").replace("\n", "\r\n"),
    "never closed": f"Here:\n```python\n{WHOLE}",
    "closed on the last line of code": f"```python\n{WHOLE.rstrip()}```",
    "opened after prose": "Here it is: " + fenced(WHOLE),
    "in a list item": "1. This:\n" + "".join(f"   {x}\n" for x in fenced(WHOLE).splitlines()),
    "only a body": "Here:\n" + fenced(BODY) + fenced("2\n", "text"),
    "only the closing fence": BODY + "```\nThat is all.",
    "closing fence, then usage": WHOLE + "```\nUse it so:\n" + fenced("f(0/0)\n"),
    "a fence in the block's own string": "Here:\n" + fenced(FENCE_IN_STRING),
    "a longer fence": f"Here:\n````python\n{FENCE_IN_STRING}````\n",
    "a lambda": "Here:\n" + fenced("f = lambda n: 2\n") + fenced("print(0/0)\n"),
    "a similar name later": fenced(WHOLE) + "Or:\n" + fenced("def f2(n): 0\n"),
    "a helper": fenced("def g(n): return 2\nf(0/0)\n") + fenced("def f(n): return g(n)\n"),
    "a helper's needs": fenced("import absent, operator as o\nclass A:\n    two = o.add(1, 1)\n")
    + fenced("def g(): return 0\n" + DRAFT)
    + fenced("def g(): return A.two\n")
    + fenced("from __future__ import annotations\ndef f(n): return g()\n"),
    "a star import": fenced("from operator import *\n") + fenced("f = lambda n: add(1, 1)\n"),
    "the prompt's helper stays": fenced("def helper(n): return 0\n") + fenced(WHOLE),
    "another language later": fenced(WHOLE) + "In Ruby:\n" + fenced("def f(n)\n  2\nend\n", "ruby"),
    "a signature later": fenced(WHOLE) + "It is:\n" + fenced("def f(n):\n") + fenced("def f(n)\n"),
}  # fmt: skip


@pytest.mark.parametrize("name", REPLIES)
def test_the_code_that_was_meant_is_found(name):
    assert result_of(program(REPLIES[name])) == 2


@pytest.mark.parametrize("ending", ["\n", "", "\n    ", '\n    """Doc."""', "\n    return ("])
def test_restating_after_a_prompt_that_stops_anywhere(ending):
    prompt = PROMPT.partition(':\n    """')[0] + ":" + ending
    assert result_of(program(WHOLE, prompt)) == 2


def test_continuing_in_the_middle_of_a_line():
    assert result_of(program("n * 4 - 4", "def f(n):\n    return ")) == 2


def test_a_prompt_in_prose_is_not_run():
    assert program(DRAFT, "Write f, which gives 0.\n") == DRAFT


@pytest.mark.parametrize("final", ["def f(n):\n    return (", "def f(n):\n", "def f(n):\n  (\n```"])
def test_a_final_block_that_is_cut_short_or_wrong_is_not_replaced_by_the_draft(final):
    with pytest.raises(SyntaxError):
        result_of(program(fenced(WHOLE) + "Better:\n```python\n" + final))


def test_nothing_is_borrowed_that_the_final_block_does_not_need():
    final = "def g(): return 1\ndef f(n):\n    return f(g()) + n\n"
    first = "import os\nfrom os import *\ndef g(): pass\ndef n(): pass\n" + DRAFT + "print(f(1))\n"
    assert program(fenced(first) + fenced(final), form=Form.SOLUTION) == final


def test_a_students_file_is_never_read_as_a_reply():
    assert program(fenced(WHOLE), form=Form.FILE) == fenced(WHOLE)


PIECES = st.lists(st.sampled_from(["```", "```python", "~~~", "\n", DRAFT, " ", "Hi", "'''"]))


@given(PIECES)
def test_valid_code_is_never_altered(pieces):
    code = f'    text = """{"".join(pieces)}"""\n{BODY}'
    assert program(code) == PROMPT + code
    assert program("def f(n):\n" + code, form=Form.SOLUTION) == "def f(n):\n" + code


@given(PIECES)
def test_any_reply_keeps_the_prompts_helpers(pieces):
    assert program("".join(pieces)).startswith(PROMPT)
