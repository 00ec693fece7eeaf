"""Problems in the format of HumanEval, written on the spot."""

import json
import textwrap

PROMPT = '''\
import math

STEP = 2


def doubled(x):
    return x * STEP


def f(x):
    """Give back x. That is all."""
'''


def problem(body, task_id="Own/1", solution="    return x\n", top="", **keys):
    """A problem about the identity function, whose `check` has this body."""
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return {
        "task_id": task_id,
        "prompt": PROMPT,
        "entry_point": "f",
        "canonical_solution": solution,
        "test": f"{textwrap.dedent(top)}def check(candidate):\n{body}\n",
    } | keys


def write_lines(path, *objects):
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path
