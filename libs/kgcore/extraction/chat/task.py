"""One pass over one group. It builds the prompts, parses the answers and accumulates the findings."""

from abc import ABC, abstractmethod

import msgspec
from msgspec.structs import replace

from kgcore.errors import Problem
from kgcore.extraction.chat.accumulator import Accumulator, GroupText
from kgcore.extraction.chat.coverage import missed_names
from kgcore.llm.chat import Completion, Message, Watcher
from kgcore.model.findings import Findings
from kgcore.model.notes import NoteLog
from kgcore.model.run import Manifest


class PromptScope(msgspec.Struct, frozen=True):
    """Says which part of the group one prompt asks about."""

    # These are positions in the group. Sentences keep their numbers when only some are shown.
    sentences: range
    # Whether to remind the model of the format, because its last answer held no record.
    reminder: bool = False
    # The evident names that the answers so far left out, if those are what is asked for.
    missed: tuple[str, ...] = ()


class ParseResult(msgspec.Struct, frozen=True, kw_only=True):
    """Tells the planner how far one answer got."""

    # The reason why the answer does not cover all its sentences, or None if it does.
    problem: Problem | None = None
    # Whether the model finished the answer, but wrote no usable record.
    unparsable: bool = False
    # Whether the model was looping, as opposed to running out of tokens.
    looped: bool = False
    # Whether the answer added something that the text supports.
    progress: bool = False
    # The first sentence that may not be covered, or None if only fewer sentences can help.
    resume: int | None = None
    # Whether the answer cited that sentence.
    reached: bool = False


class Task(ABC):
    """It adds to what is `given`, which has entities only in pass 2."""

    def __init__(self, manifest: Manifest, given: Findings) -> None:
        self.manifest, self.given, self.group = manifest, given, given.group
        self.text, self.found = GroupText(given.group), Accumulator()
        self.log = NoteLog("pass2" if given.entities else "pass1", given.group.index)

    @abstractmethod
    def prompt(self, scope: PromptScope) -> list[Message]: ...

    @abstractmethod
    def watcher(self) -> Watcher: ...

    @abstractmethod
    def parse(self, scope: PromptScope, answer: Completion) -> ParseResult:
        """Raises `Rejected` if asking again cannot help."""

    def missed_names(self) -> tuple[str, ...]:
        return () if self.given.entities else missed_names(self.group, self.found.entities.values(), self.log.notes)

    def findings(self) -> Findings:
        return replace(
            self.given,
            entities=(*self.given.entities, *self.found.entities.values()),
            relations=(*self.given.relations, *self.found.relations.values()),
            notes=self.given.notes + self.log.notes,
        )


def unparsable(code: str, fault: str, answer: str) -> ParseResult:
    """The message must not quote the answer, because events outlive a purge."""
    hint = "The document's report has a sample." if answer.strip() else "It was empty."
    return ParseResult(problem=Problem(code, f"The model's answer {fault}, twice. {hint}"), unparsable=True)
