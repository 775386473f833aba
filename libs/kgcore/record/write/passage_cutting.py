"""Cuts a version of a document into passages, and finds the terms, names and subjects of each."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise

from kgcore.identity.contributions import Extracted
from kgcore.identity.linking import digest, is_local
from kgcore.model.domain import PERSON, TIME
from kgcore.model.record import Mention
from kgcore.model.text import Sentence, Span
from kgcore.reading.context import read_outline
from kgcore.reading.groups import Sizes, pack
from kgcore.reading.sentences import split_sentences
from kgcore.record.passages import Passage, headed, limit_tokens, token
from kgcore.record.rows import encode
from kgcore.record.schema import document_node_id
from kgcore.record.versions import RunEntry
from kgcore.stores.passages import IndexedPassage
from kgcore.text.terms import capitalised_runs, link_key, terms

# The largest is about what the built-in embedder reads. As with groups, an edit leaves distant passages as they were.
_SIZES = Sizes(smallest=400, largest=1100, smallest_tail=150)
_WIDEST_GAP = 500
# A name that starts later in its sentence than this is not what the sentence is about.
_LATEST_SUBJECT = 4
_link_key = lru_cache(maxsize=4096)(link_key)

# The mentions in each sentence, with the names by which they link passages.
_Mentioned = dict[Span, list[tuple[Mention, list[str]]]]


def cut_passages(
    workspace: str,
    entry: RunEntry,
    content: Extracted,
    text: str,
    page_starts: Sequence[int],
    sentences: Sequence[Sentence] = (),
) -> list[IndexedPassage]:
    """A caller that has split the text already may give all its `sentences`."""
    document, title = entry.outcome.document, entry.outcome.title
    node, limits = document_node_id(workspace, document), limit_tokens(workspace, document, entry.metadata)
    sentences = sentences or list(split_sentences(text))
    runs = [run for stretch in _stretches(sentences) for run in pack(text, stretch, _SIZES)]
    around, _ = read_outline(text, sentences, {run[0].span.start for run in runs}, title, None)
    mentioned = _by_sentence(content.mentions, sentences)
    cited = _cited_mentions(content, [run[0].span.start for run in runs])
    indexed: list[IndexedPassage] = []
    repeats = Counter[str]()
    for run, context in zip(runs, around, strict=True):
        start, end = run[0].span.start, run[-1].span.end
        headings = tuple(line.line for line in context if line.kind in ("heading", "table_header"))
        read = headed(title, headings, (sentence.line for sentence in run))
        repeats[read] += 1
        words, names = terms(read), _names(run, mentioned)
        subjects = [title, title.partition(",")[0]] if title else []
        if not indexed or "\n" in text[max(start - 8, 0) : start]:
            subjects += _opening_names(run[0], mentioned)
        passage = Passage(
            id=f"{node}-{digest(read, str(repeats[read]), size=8)}",
            document=document,
            title=title,
            date=entry.date,
            start=start,
            end=end,
            text=text[start:end],
            page=bisect_right(page_starts, start) or None,
            mentions=tuple(sorted(cited[len(indexed)])),
            headings=headings,
            sentences=tuple(Span(each.span.start - start, each.span.end - start) for each in run),
            names=names,
            subjects=tuple(filter(None, dict.fromkeys(map(link_key, subjects)))),
            length=len(words),
        )
        # A title counts as a mention once, or the subject of a long document would seem a common name.
        tokens = [token(workspace, "name", key) for key in dict.fromkeys([*names, *passage.subjects * (not indexed)])]
        tokens += (token(workspace, "subject", key) for key in passage.subjects)
        tokens += (token(workspace, "term", word) for word in words)
        indexed.append(IndexedPassage(passage.id, " ".join(tokens + limits), encode(passage).decode()))
    return indexed


def _stretches(sentences: Sequence[Sentence]) -> Iterator[Sequence[Sentence]]:
    """Parts the sentences where much lies between them that is not shown, such as a comment or an embedded image."""
    gaps = (
        at for at in range(1, len(sentences)) if sentences[at].span.start - sentences[at - 1].span.end > _WIDEST_GAP
    )
    return (sentences[start:end] for start, end in pairwise([0, *gaps, len(sentences)]))


def _by_sentence(mentions: Sequence[Mention], sentences: Sequence[Sentence]) -> _Mentioned:
    starts = [sentence.span.start for sentence in sentences]
    found = defaultdict(list)
    for mention in mentions:
        names = _linking_names(mention)
        for span in mention.spans if sentences and mention.family != TIME else ():
            found[sentences[max(bisect_right(starts, span.start) - 1, 0)].span].append((mention, names))
    return found


def _cited_mentions(content: Extracted, starts: list[int]) -> dict[int, set[int]]:
    """Maps each passage's number to those of the mentions that it names, or gives a value or a relation of."""
    cited = [({claim.source, claim.target}, claim.all_statements, claim.spans) for claim in content.claims]
    cited += [({number}, each.values, each.spans) for number, each in enumerate(content.mentions)]
    found = defaultdict[int, set[int]](set)
    for numbers, statements, spans in cited:
        for span in chain(spans, *(statement.evidence for statement in statements)):
            found[max(bisect_right(starts, span.start) - 1, 0)] |= numbers
    return found


def _names(run: Sequence[Sentence], mentioned: _Mentioned) -> dict[str, tuple[str, list[int]]]:
    names: dict[str, tuple[str, list[int]]] = {}
    for number, sentence in enumerate(run):
        extracted = (name for _, linking in mentioned[sentence.span] for name in linking)
        for name in (*extracted, *capitalised_runs(sentence.line)):
            if len(key := _link_key(name)) > 1 and number not in (numbers := names.setdefault(key, (name, []))[1]):
                numbers.append(number)
    return names


def _linking_names(mention: Mention) -> list[str]:
    """An alias of one word, such as a surname, may be anyone's in another document, unless the text states it."""
    names = mention.name, *mention.stated_aliases, *(alias for alias in mention.aliases if " " in alias)
    return [name for name in names if not is_local(name, mention)]


def _opening_names(sentence: Sentence, mentioned: _Mentioned) -> list[str]:
    """Returns the first name in the sentence, and the short form by which others may know a person."""
    extracted = {name: (one, names) for one, names in mentioned[sentence.span] for name in (one.name, *one.aliases)}
    # Any word has a capital at the start of a sentence.
    runs = (name for name in capitalised_runs(sentence.line) if " " in name or not sentence.line.startswith(name))
    written = [name for name in (*extracted, *runs) if name in sentence.line]
    if not (first := min(written, key=lambda name: (sentence.line.index(name), -len(name)), default=None)):
        return []
    if sentence.line.index(first) > _LATEST_SUBJECT:
        return []
    (mention, linking), words = extracted.get(first, (None, [])), first.split()
    is_full_name = len(words) > 2 and "of" not in words and (mention is None or mention.family == PERSON)
    return [first, *linking, *[f"{words[0]} {words[-1]}"] * is_full_name]
