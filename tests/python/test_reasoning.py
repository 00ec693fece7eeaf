"""The quick look for a tag misses none that the full search finds."""

import re
from itertools import product

from harness.python.reasoning import ANY_TAG, has_a_tag

PIECES = [
    *("", " ", "\n", "x = 1", "analysis", "We", "assistant", "final", "to=self", "[THINK]"),
    *("<think>", "◁think▷", "Here's my thought process:", "Here is my response:"),
]


def test_the_quick_look_agrees_with_the_search():
    texts = ["".join(pieces) for pieces in product(PIECES, repeat=3)]
    found = [text for text in texts if re.search(ANY_TAG, text)]
    assert [text for text in texts if has_a_tag(text)] == found
    assert "analysisWe" in found
    assert "\nHere's my thought process:Here is my response:" in found
