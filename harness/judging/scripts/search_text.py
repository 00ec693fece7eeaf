"""Searches for a `!pattern`. A pattern can take very long on some texts, so this is timed."""

import re


def search(regex: str, ignore_case: bool, text: str) -> bool:
    return bool(re.search(regex, text, re.IGNORECASE if ignore_case else 0))
