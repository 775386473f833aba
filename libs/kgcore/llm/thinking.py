"""Finds the reasoning that a model writes into its answer between tags such as `<think>`. The first may be missing."""

import re

from kgcore.errors import Rejected
from kgcore.llm.chat import Completion
from kgcore.llm.servers import BARE_CLOSING_TAGS, REASONING_TAGS

CLOSING_TAGS = (*REASONING_TAGS.values(), *BARE_CLOSING_TAGS)
_TAGS = (*REASONING_TAGS, *CLOSING_TAGS)
TAG = f"(?:{'|'.join(map(re.escape, _TAGS))})"
CLOSING_TAG = re.compile("|".join(map(re.escape, CLOSING_TAGS)))
LONGEST_TAG = max(map(len, _TAGS))


def tag_pattern(source: str) -> str:
    """If the source text holds a tag, the answer may quote it, so only a tag at the start of a line then counts."""
    return f"^{TAG}" if _has_tag(source) else TAG


def after_reasoning(text: str, source: str) -> str:
    """Returns the text after the last tag, or nothing if the reasoning never ends."""
    if not (_has_tag(text) and (tags := list(re.finditer(tag_pattern(source), text, re.MULTILINE)))):
        return text
    closing = CLOSING_TAG.search(text, tags[-1].start())
    return text[closing.end() :] if closing else ""


def without_reasoning(answer: Completion, source: str) -> str:
    """Returns the answer proper. Raises `Rejected` if reasoning used up all the answer's tokens."""
    text = after_reasoning(answer.text, source)
    if answer.ending == "length" and (answer.reasoned or text != answer.text) and not text.strip():
        raise reasoning_budget_error()
    return text


def reasoning_budget_error() -> Rejected:
    return Rejected(
        "reasoning_budget",
        "The model used its whole token budget on reasoning and gave no answer. "
        "Turn reasoning off with KGSTREAM_LLM_EXTRA_BODY (`kgstream doctor` shows how), or raise "
        "KGSTREAM_LLM_MAX_TOKENS.",
    )


def _has_tag(text: str) -> bool:
    return any(tag in text for tag in _TAGS)
