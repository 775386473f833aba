"""Removes the markup, URLs and code that the tagger would take for names."""

import re

_MARKUP = re.compile(
    r"""!\[[^\[\]]{0,200}\]\([^()\s]*\)                 # an image
      | (?<=\])\([^()\s]*\)                             # a link's target
      | \[(?:\d+|citation\ needed)\]
      | </?[a-zA-Z][^<>]{0,300}>
      | \b(?:https?://|www\.)[^\s<>)\]]*[^\s<>)\].,;:]
      | \*{1,3}(?=\S) | (?<=\S)\*{1,3} | (?<!\w)_{1,2}(?=[^\W_]+[ _]) (?=[^_]*_+(?!\w)) | [\[\]]
      | ^title:\ .*                                     # front matter's title, which the context holds too
      | ^\#+\ | ^[-*+>]\ """,
    re.VERBOSE,
)
_CODE = re.compile(
    r"^(?:\w+ ?= ?\S|```|>>> |\$ |@\w+[.(]|(?:async )?def |class \w+[(:]|import [\w.]+$|from [\w.]+ import )"
)
_CODE_MARK = re.compile(r"[={}]|\w\(")
_INLINE_CODE = re.compile(r"`[^`]*`")


def strip_markup(line: str) -> str:
    """Returns the line's plain text, or an empty string for a line of code."""
    text = " ".join(_MARKUP.sub("", line).split())
    outside = _INLINE_CODE.sub("", text)
    marks = len(_CODE_MARK.findall(outside))
    is_code = _CODE.match(text) or (marks and not is_sentence(text) and marks * 6 >= len(outside.split()))
    return "" if is_code else text


def is_sentence(text: str) -> bool:
    return text.rstrip("\"”’')").endswith((".", "!", "?", ":", ";"))
