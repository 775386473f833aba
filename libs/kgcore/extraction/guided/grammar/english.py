"""The English word lists and word forms of the guided strategy, in lower case. They extend the shared lexicon."""

import re
from functools import lru_cache

from kgcore.text import dates, lexicon
from kgcore.text.lexicon import RELATIVES, word_set

DETERMINERS = lexicon.DETERMINERS | word_set("all both such no")
PREPOSITIONS = lexicon.PREPOSITIONS | word_set(
    """along alongside amid beneath beside besides beyond despite except including like off opposite per since than
    throughout toward towards unlike until versus"""
)
LOCATIVE_PREPOSITIONS = word_set("in on at within")
LOCATIVE_VERBS = word_set("located situated based headquartered lies lying found")
# These join the members of a list, which "but" does not.
CONJUNCTIONS = lexicon.CONJUNCTIONS - {"but"} | {"&"}
SUBORDINATORS = word_set(
    "although because but if though unless when whenever where whereas whereby whether while how why what"
)
# A gerund after one of these has the subject of the main verb: "before moving to Oslo, Mira ...".
BEFORE_GERUND = word_set("after before upon while since")
SUBJECT_PRONOUNS = word_set("he she it they i we you")
PRONOUNS = SUBJECT_PRONOUNS | word_set(
    """him them me us himself herself itself themselves there someone something anyone anything everyone everything
    nobody nothing one others"""
)
COPULAS = lexicon.BE_FORMS | word_set("am became become becomes remains remained")
MODALS = word_set("can cannot could may might must shall should will would")
_CONTRACTED = word_set("isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't won't can't wouldn't")
AUXILIARIES = COPULAS | MODALS | _CONTRACTED | lexicon.HAVE_FORMS | word_set("having do does did")
_ADVERBS = word_set(
    """also then later now still once again first already soon just only even ever never not often always sometimes
    however thus therefore too very well best most more less here today together instead meanwhile rather so yet
    afterwards twice earlier perhaps maybe else otherwise please"""
) | {"no longer"}
FORMER = word_set("former formerly onetime") | {"no longer"}
FUNCTION_WORDS = (
    DETERMINERS | PREPOSITIONS | CONJUNCTIONS | RELATIVES | SUBORDINATORS | PRONOUNS | AUXILIARIES | _ADVERBS
)

IRREGULAR_PASTS = word_set(
    """agreed began begun born bought broke brought built came chose chosen drew drawn drove fell felt fled flew fought
    found freed gave given gone got grew grown heard held kept knew known laid lay led left lost made meant met paid ran
    rode rose said sang sat saw seen sent shot shown sold sought spent spoke spoken stood struck sung taken taught
    thought threw told took went won wore written wrote"""
)
# These verbs are seldom nouns, so their present tense can be told from a plural.
VERBS = word_set(
    """accept acquire activate add affect agree allow appear apply ask avoid begin belong bind bring build buy call
    carry cause choose come compare compile comprise configure connect consist contain continue convert create
    decrease define deliver depend describe detect determine develop disable do employ enable encode ensure exist
    expose extend fail find flow follow generate get give go govern handle help hold implement improve include
    increase indicate induce inherit inhibit install invoke involve keep know lead let lie live look love lower
    maintain make manage mean meet need notify obtain occur offer operate own parse pay perform prevent produce
    protect provide publish raise read receive reduce refer regulate relieve rely remove replace represent require
    reside retrieve return run say see seem sell send serve show specify speak store suggest supply support take teach
    tell terminate treat try use want work wrap write"""
)

CALENDAR = dates.ENGLISH_MONTHS.union(dates.WEEKDAYS)
PLACE_NOUNS = word_set(
    """city town village municipality commune parish borough suburb district county province region state territory
    prefecture department island republic kingdom capital port settlement area river creek neighbourhood"""
)
ORGANIZATION_NOUNS = word_set(
    "company corporation firm group network label team club party band project community school"
)
# In English text, "ten" between two names is a number.
NAME_PARTICLES = lexicon.PARTICLES - {"ten", "d"} | {"des", "das"}
# A title alone is not taken for a name, so the titles that are often surnames or plain nouns are left out.
_NOT_ONLY_TITLES = word_set("master squire kaiser graf comte marquis dona widow")
MALE_TITLES = frozenset(lexicon.MALE_TITLES) - _NOT_ONLY_TITLES
FEMALE_TITLES = frozenset(lexicon.FEMALE_TITLES) - _NOT_ONLY_TITLES
# Unlike a job title, an honorific tells two people of one surname apart, and so belongs to the name.
HONORIFICS = MALE_TITLES | FEMALE_TITLES | word_set("dr prof")
OFFICES = word_set(
    """president vice prime minister senator governor mayor general colonel major captain lieutenant admiral sergeant
    professor doctor judge justice chancellor secretary chief chairman director ceo cto cfo representative bishop
    archbishop cardinal pope reverend rev commander marshal officer executive ambassador coach manager speaker
    assistant deputy chair chairwoman chairperson treasurer editor lecturer dean coo vp head counsel spokesperson"""
)
POSTS = word_set("position post office role title rank")
APPOINTING_VERBS = word_set("appointed elected re-elected named promoted hired")
RESIGNING_VERBS = word_set("resigned retired stepped")
# These verbs tie a person to a role, some of them with "as".
LINKING_VERBS = COPULAS.union(
    APPOINTING_VERBS, RESIGNING_VERBS, word_set("serve serves served serving works worked working acted held")
)

_IRREGULAR_STEMS = {"led": "lead", "ran": "run", "children": "child", "wives": "wife", "news": "news"}
_IRREGULAR_GERUND = re.compile(
    "(?:com|ginn|ld|buy|ght|giv|go|lead|leav|los|mak|meet|runn|sell|nd|tak|each|winn|writ)ing$"
)
_ENDING = re.compile(r"(?:(?<=\w\w[^su])s|(?<=\w\w)ed|(?<=\w\w)ings?)$")


@lru_cache(maxsize=1 << 15)
def strip_inflection(word: str) -> str:
    """Removes inflectional endings only. A full stemmer would make "engine" a cue for "engineer"."""
    if word in FUNCTION_WORDS:
        return word
    base = _ENDING.sub("", _IRREGULAR_STEMS.get(word, word))
    base = re.sub(r"(\w)\1$", r"\1", base.removesuffix("e")).replace("y", "i")
    # The "e" keeps "used" from becoming "us", and "noted" from becoming "not".
    return f"{base}e" if base in FUNCTION_WORDS else base


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and not word.endswith(("mily", "mbly", "pply", "poly", "maly")))


def is_past(word: str) -> bool:
    last = word.rpartition("-")[2]
    return last in IRREGULAR_PASTS or (last.endswith("ed") and len(last) > 3 and not last.endswith("eed"))


def as_past(verb: str) -> str:
    """Turns a regular gerund into the past tense, so that "after joining" and "joined" give one type."""
    return verb if _IRREGULAR_GERUND.search(verb) else re.sub("ing$", "ed", re.sub("(?<=[^aeiou])ying$", "ied", verb))


def is_present(word: str) -> bool:
    """Recognizes the third person singular only, since the bare form of a verb is too often a noun."""
    bases = (word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return word.endswith("s") and not VERBS.isdisjoint(bases)
