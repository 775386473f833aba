"""Estimates the size of a text in tokens, without a tokenizer."""

import math
import re

from kgcore.text.words import UNSPACED_TEXT

_UNSPACED_RUN = re.compile(f"[{UNSPACED_TEXT}]+")
# Deleting these bytes first is ten times as fast as searching through them.
_ASCII = bytes(range(128))


def count_unspaced(text: str) -> int:
    """Counts the characters that belong to scripts with no spaces between words."""
    rest = "" if text.isascii() else text.encode(errors="ignore").translate(None, _ASCII).decode()
    return sum(map(len, _UNSPACED_RUN.findall(rest)))


def estimate_tokens(text: str) -> int:
    """Roughly what a current multilingual tokenizer counts.

    An ASCII character is a quarter of a token, and each further UTF-8 byte adds a little, which makes Cyrillic and
    Greek about 2.5 letters to the token. A character of a script without spaces is nearly a whole one.
    """
    further_bytes = len(text.encode(errors="replace")) - len(text)
    return math.ceil(len(text) / 4 + further_bytes / 6 + count_unspaced(text) / 3)
