"""Answers questions from passages and facts. An answer must cite the sources given, and no others."""

import asyncio
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from kgcore.llm.chat import Message, Watcher
from kgcore.model.findings import Usage
from kgcore.model.graph import GraphValue
from kgcore.query.conflicts import ValueConflict
from kgcore.query.limits import NOTHING_MATCHES, Limit
from kgcore.query.overview import is_about_everything, overview_sources
from kgcore.query.prompt import INSTRUCTIONS, MARKER, OF_TOPICS, build_prompt, notice, numbered
from kgcore.query.retrieval import checked_question, retrieve
from kgcore.query.sources import Citation, Sources, gather
from kgcore.query.topics import Topics
from kgcore.query.vector_index import VectorIndex
from kgcore.record.workspace import Workspace
from kgcore.text.terms import terms

if TYPE_CHECKING:
    from kgcore.llm.client import ChatClient

PASSAGES_FOR_MODEL, PASSAGES_FOR_READER, SOURCES_FOR_READER = 8, 5, 10

DOES_NOT_KNOW = "The graph does not know."
UNSUPPORTED = f"{DOES_NOT_KNOW} The model's answer was withheld, because it did not rest on the graph's facts."
LOOPED = (
    "The model began to repeat itself, so it was stopped and its answer withheld. Try other words, or another model."
)
TOPICS_ONLY = "These are the largest topics of the documents. With a model endpoint, `ask` writes an answer from them."
PASSAGES_ONLY = (
    "These are the passages that best match the question, not an answer to it. "
    "For written answers, name a model in KGSTREAM_LLM_URL and KGSTREAM_LLM_MODEL."
)
# An answer is looping once its last so many characters have come so many times.
_LOOP_CHARACTERS, _LOOP_REPEATS = 200, 3
_DECLINED = re.compile(r"\W*(UNKNOWN\b|(?i:unknown)[\W\d]*$)")


class Answer(msgspec.Struct, frozen=True):
    """`known` says that `text` answers the question, with [n] marking `citations`.

    With no model to write an answer it is false, and `citations` holds the best-matching passages.
    `disagreements` holds the values on which the documents behind the answer differ.
    """

    text: str
    known: bool
    citations: tuple[Citation, ...] = ()
    usage: Usage = Usage()
    disagreements: tuple[ValueConflict, ...] = ()


async def ask(
    workspace: Workspace, index: VectorIndex, topics: Topics, client: "ChatClient | None", question: str, limit: Limit
) -> Answer:
    """It makes one model call at most."""
    question, count = checked_question(question), PASSAGES_FOR_MODEL if client else PASSAGES_FOR_READER
    # The topics are those of all documents and all times, so they cannot serve a limited question.
    overall = not limit and not workspace.date and is_about_everything(question)
    if themes := await asyncio.to_thread(overview_sources, workspace, topics) if overall else []:
        sources = Sources(facts=themes)
    else:
        found = await asyncio.to_thread(retrieve, workspace, index, question, count, limit)
        if found.message == NOTHING_MATCHES:
            return Answer(f"{DOES_NOT_KNOW} {NOTHING_MATCHES}", False)
        sources = await asyncio.to_thread(gather, workspace, question, found, limited=bool(limit))
    if not sources.passages and not sources.facts:
        return Answer(DOES_NOT_KNOW, False)
    if client is None:
        unseen = (each for each in sources.facts if not _is_in_passages(each, sources))
        shown = numbered([*sources.passages, *unseen][:SOURCES_FOR_READER])
        answer = Answer(TOPICS_ONLY if themes else PASSAGES_ONLY, False, (*shown,))
    else:
        offered, prompt = build_prompt(sources, question, workspace.date)
        instructions = INSTRUCTIONS + OF_TOPICS if themes else INSTRUCTIONS
        completion = await client.complete([Message("system", instructions), Message("user", prompt)], _loop_watcher)
        reply = Answer(LOOPED, False) if completion.usage.loops_aborted else verified(completion.text, offered)
        answer = replace(reply, usage=completion.usage)
    return _with_disagreements(answer, sources, question)


def _loop_watcher() -> Watcher:
    written = ""

    def goes_on(piece: str) -> bool:
        nonlocal written
        written += piece
        # A loop may cite another source each time.
        words = MARKER.sub("", written)
        return words.count(words[-_LOOP_CHARACTERS:]) < _LOOP_REPEATS

    return goes_on


def verified(reply: str, facts: Sequence[Citation]) -> Answer:
    """Renumbers the reply's citations from 1 in order of use, or withholds it if it has none or an unknown one."""
    if _DECLINED.match(reply):
        return Answer(DOES_NOT_KNOW, False)
    offered = {fact.number: fact for fact in facts}
    cited = list(dict.fromkeys(number for marker in MARKER.findall(reply) for number in _numbers(marker)))
    if not cited or not offered.keys() >= set(cited) or not re.search(r"\w", MARKER.sub("", reply)):
        return Answer(UNSUPPORTED, False)
    new = {old: number for number, old in enumerate(cited, 1)}
    text = MARKER.sub(lambda marker: "".join(f"[{new[old]}]" for old in _numbers(marker[1])), reply).strip()
    return Answer(text, True, tuple(replace(offered[old], number=new[old]) for old in cited))


def _numbers(marker: str) -> list[int]:
    """Expands a citation marker such as "1, 3-5"."""
    ranges = [sorted(map(int, re.findall(r"\d+", part))) for part in re.split("[,;，；、]", marker)]
    return [number for ends in ranges for number in range(ends[0], ends[-1] + 1)]


def _is_in_passages(fact: Citation, sources: Sources) -> bool:
    return bool(fact.evidence) and all(any(each.holds(span) for each in sources.passages) for span in fact.evidence)


def _with_disagreements(answer: Answer, sources: Sources, question: str) -> Answer:
    """Whatever the model wrote, it says where documents differ on a key that is asked for or a value that it used."""
    asked, said = {*terms(question)}, {*terms(MARKER.sub(" ", answer.text))}

    def is_used(value: GraphValue) -> bool:
        """A passage says many things, so citing it is not enough: the answer must give the value or its key too."""
        if any(source.value == value.id for source in answer.citations):
            return True
        cited = any(source.holds(span) for source in answer.citations for span in value.evidence)
        return cited and not said.isdisjoint({*terms(value.key), *terms(value.value)} - asked)

    conflicts = tuple(
        each
        for each in sources.disagreements
        if not asked.isdisjoint(terms(each.key)) or (answer.known and any(map(is_used, each.values)))
    )
    return replace(answer, text="\n".join([answer.text, *map(notice, conflicts)]), disagreements=conflicts)
