"""Pass 1: builds a group's entities from the tagger's output."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from kgcore.domains.identifiers import identifiers
from kgcore.extraction.guided.aliases import find_aliases
from kgcore.extraction.guided.entity_typing import DEFINITION, TypeClassifier
from kgcore.extraction.guided.grammar.dates_numbers import find_dates, find_quantities
from kgcore.extraction.guided.grammar.tokens import MentionSpan, head_of, without_overlaps
from kgcore.extraction.guided.markup import is_sentence, strip_markup
from kgcore.extraction.guided.name_boundaries import find_names
from kgcore.extraction.guided.relation_templates import verb_cues
from kgcore.extraction.guided.technical_terms import find_code, find_terms
from kgcore.extraction.guided.type_mapping import type_mapping_of
from kgcore.llm.builtin.results import ChosenOption, Tag
from kgcore.model.combine import LONGEST_DESCRIPTION
from kgcore.model.domain import Domain
from kgcore.model.findings import FoundEntity
from kgcore.model.notes import Note, NoteLog
from kgcore.model.text import Group
from kgcore.text.folding import fold
from kgcore.text.lexicon import HEAD_NOUNS

_REFERS_BACK = re.compile(r"(?:In [\w ]+, )?(?:(?i:he|she|its?|his|her|the (?:company|firm))|Born|[A-Z][a-z]+ed)\b")


@dataclass
class _Candidate:
    name: str
    occurrences: list[tuple[int, MentionSpan]] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return Counter(span.label for _, span in self.occurrences).most_common(1)[0][0]


def titles_referred_to(group: Group, lines: Sequence[str]) -> list[str]:
    """Returns the title and the headings above the group, if a sentence opens without naming its subject."""
    titles = (strip_markup(one.line).partition(" (")[0] for one in group.context if one.kind in ("title", "heading"))
    unnamed = any(_REFERS_BACK.match(line) for line in lines)
    # A long title that opens with words of the text is a headline about them: "Kelp Foods Names New Chief".
    openings = {title: " ".join(title.split()[: 2 if title.count(" ") > 3 else None]) for title in titles if title}
    return [title for title, words in openings.items() if unnamed and not any(words in line for line in lines)]


class EntityExtraction:
    """Works in two steps: the caller puts `questions` to the judge, and passes the answers to `entities`.

    `lines` are the group's sentences and then its titles. A title gives an entity only if all of it is one name.
    """

    def __init__(self, domain: Domain, group: Group, lines: Sequence[str], tags: Sequence[Sequence[Tag]]) -> None:
        self._domain, self._mapping, self._group, self._lines = domain, type_mapping_of(domain), group, lines
        self._classifier = TypeClassifier(domain)
        self._candidates = self._gather(self._find_spans(tags))
        self._guesses = [
            self._classifier.classify(one.name, one.label, [(lines[index], span) for index, span in one.occurrences])
            for one in self._candidates
        ]
        self.questions = [guess.question for guess in self._guesses if guess.question]

    def entities(self, choices: Sequence[ChosenOption]) -> tuple[list[FoundEntity], tuple[Note, ...]]:
        found, log, answers = [], NoteLog("pass1"), iter(choices)
        types = [self._classifier.decide(one, next(answers)) if one.question else one.type for one in self._guesses]
        # The judge takes some firms for what they sell. Among other firms, as in "IBM, SAP and Intel", the tagger wins.
        firm = self._mapping.default("ORG")
        for members in self._lists():
            if 2 * sum(types[at] == firm for at in members) > len(members):
                for at in members:
                    types[at] = firm if self._guesses[at].type == firm else types[at]
        for candidate, type_name in zip(self._candidates, types, strict=True):
            if type_name:
                found.append(self._entity(candidate, type_name))
            else:
                log.dropped("entity", "no_type", candidate.name)
        return found, log.notes

    def _lists(self) -> list[list[int]]:
        """Returns the candidates of each run of names that only commas and "and" separate."""
        places = sorted(
            (line, span.start, span.end, at)
            for at, one in enumerate(self._candidates)
            for line, span in one.occurrences
        )
        lists: list[list[int]] = []
        last_line, last_end = -1, 0
        for line, start, end, at in places:
            if line != last_line or self._lines[line][last_end:start] not in (", ", " and ", ", and "):
                lists.append([])
            lists[-1].append(at)
            last_line, last_end = line, end
        return lists

    def _find_spans(self, tags: Sequence[Sequence[Tag]]) -> list[list[MentionSpan]]:
        mapping, spans = self._mapping, list[list[MentionSpan]]()
        for line, line_tags in zip(self._lines, tags, strict=True):
            dates = find_dates(line)
            code = find_code(line) if mapping.wants_terms else []
            names = find_names(line, line_tags, dates)
            quantities = find_quantities(line, mapping.wants_counts) if mapping.default("NUMBER") else []
            plain_code = [span for span in code if re.search("^`|::", line[max(span.start - 1, 0) : span.end])]
            whole_dates = [date for date in dates if date.end - date.start > len("1999-00")]
            if len(spans) >= len(self._group.sentences):
                spans.append([name for name in names if name.end - name.start == len(line)])
                continue
            typed = [MentionSpan(*span, f"={type_name}") for span, type_name in identifiers(self._domain, line)]
            spans.append(without_overlaps([*typed, *plain_code, *whole_dates, *names, *code, *dates, *quantities]))
        if mapping.wants_terms:
            terms = find_terms(self._lines, spans, mapping, verb_cues(self._domain))
            spans = [without_overlaps([*named, *unnamed]) for named, unnamed in zip(spans, terms, strict=True)]
        return [[span for span in row if span.label != "DATE" or mapping.default("DATE")] for row in spans]

    def _gather(self, spans: Sequence[Sequence[MentionSpan]]) -> list[_Candidate]:
        """Groups the spans into one candidate for each name. A stated alias counts as the name that it stands for."""
        stands_for: dict[str, str] = {}
        aliases: dict[str, list[str]] = {}
        for line, row in zip(self._lines, spans, strict=True):
            for name, alias in find_aliases(line, row):
                key, other = _key(line, name), _key(line, alias)
                key = stands_for.get(key, key)
                if key != other and other not in stands_for and other not in aliases:
                    stands_for[other] = key
                    aliases.setdefault(key, []).append(line[alias.start : alias.end])
        candidates: dict[str, _Candidate] = {}
        for index, (line, row) in enumerate(zip(self._lines, spans, strict=True)):
            for span in row:
                own = _key(line, span)
                key = stands_for.get(own, own)
                # After the Kelp Foundation, "the Foundation" is no new entity. Pass 2 reads it as it does a pronoun.
                if key in HEAD_NOUNS and key not in candidates and key in map(head_of, candidates):
                    continue
                candidate = candidates.setdefault(key, _Candidate("", aliases=aliases.get(key, [])))
                candidate.occurrences.append((index, span))
                # A term takes its mid-sentence spelling, without the capital that opens a sentence.
                plainer = span.label == "TERM" and line[span.start : span.end] == candidate.name.lower()
                if own == key and (not candidate.name or (plainer and candidate.name.istitle())):
                    candidate.name = line[span.start : span.end]
        return list(candidates.values())

    def _entity(self, candidate: _Candidate, type_name: str) -> FoundEntity:
        defining = (index for index, span in candidate.occurrences if DEFINITION.match(self._lines[index], span.end))
        sentences = (index for index, _ in candidate.occurrences if is_sentence(self._lines[index]))
        best, size = next(defining, next(sentences, candidate.occurrences[0][0])), len(self._group.sentences)
        description = self._group.sentences[best].line if best < size else ""
        return FoundEntity(
            name=candidate.name,
            type=type_name,
            aliases=tuple(candidate.aliases),
            description=description if len(description) <= LONGEST_DESCRIPTION else "",
            confidence=round(max(span.confidence for _, span in candidate.occurrences), 2),
            sentences=tuple(dict.fromkeys(index for index, _ in candidate.occurrences if index < size)),
        )


def _key(line: str, span: MentionSpan) -> str:
    text = line[span.start : span.end]
    return fold(text).removesuffix("s") if span.label == "TERM" else fold(text)
