"""Finds the subject of a verb or a relational noun: who "founded", or who is the "daughter"."""

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.model.domain import ORGANIZATION, PERSON, PLACE, TIME
from kgcore.text.lexicon import POSSESSIVES, RELATIVES, word_set

_OPENING_MARKS = word_set(', ( "')
_LEADING_WORDS = english.AUXILIARIES | RELATIVES | _OPENING_MARKS
_POSSESSOR_FAMILIES = (PERSON, ORGANIZATION, PLACE)
_ACTION_ENDINGS = ("ment", "tion", "sis")


def modifies_another(clauses: Clauses, modifier: int, noun: int) -> bool:
    """In "Mira's lawyer's sister", the sister is the lawyer's and not Mira's."""
    return any(clauses.word(at) == "'s" for at in range(modifier + 2, noun))


def subjects_of(clauses: Clauses, word: int, described: bool = False) -> list[int]:
    """Returns the positions of the word's subjects.

    With `described`, it returns only mentions that the word describes ("Kelp is a firm"), not agents or possessors.
    """
    verb, start = clauses.is_verb(word), word
    if not verb:
        start, modifiers = clauses.noun_phrase(word)
        # In "her brother Jon, her mother Ann", the mother is not Jon's.
        if clauses.word(start) in POSSESSIVES and clauses.at(word + 1).family == PERSON:
            return []
        owners = [at for at in modifiers if not clauses.at(at).is_nationality and clauses.at(at).family != TIME]
        if owners and not described:
            # Kelp is the possessor in "Kelp's founder" and "Kelp founder Mira Oss", but not in "a Kelp-based tool".
            # Only a person, organization or place possesses without "'s": in "Tern support", Tern is the object.
            joint = clauses.word(owners[0] + 1)
            owns = joint in ("'s", "'") or (joint != "-" and clauses.at(owners[0]).family in _POSSESSOR_FAMILIES)
            return owners[:1] if owns and not modifies_another(clauses, owners[0], word) else []
    stop, skipped = _skip_back(clauses, start)
    if verb and clauses.word(word) in english.VERBS and skipped in ({","}, {"("}):
        # An imperative has no subject: "To speed it up, use Tern", "for Tern (use Lua)".
        return []
    if verb and stop is not None and clauses.word(stop) in english.BEFORE_GERUND and clauses.word(word).endswith("ing"):
        return clauses.conjuncts(clauses.first_subject if word == clauses.first_verb else clauses.subject_at(word))
    if stop is None:
        # An opening participle takes the sentence's subject: "Founded in 1988, Kelp ...".
        return clauses.conjuncts(clauses.first_subject) if skipped <= _OPENING_MARKS else []
    subject = clauses.conjuncts(clauses.subject_at(word))
    born = any(clauses.word(at) == "born" for at in clauses.before(start))
    if born and not verb and skipped == {","} and clauses.word(word) in ("son", "daughter", "child"):
        # In "Jon was born in Oslo, the son of Ann", the son is Jon and not Oslo.
        return [stop] if clauses.at(stop).family == PERSON else subject
    if clauses.at(stop).is_mention and clauses.at(stop).family != TIME:
        apposed = not verb and "," in skipped and not skipped & english.COPULAS
        # In "a wrapper of Tern which uses Lua", either may be the user.
        if skipped & {"which", "that"} and "," not in skipped and clauses.word(clauses.previous(stop)) == "of":
            return []
        if apposed or skipped & (RELATIVES | {"("}):
            return [] if skipped & RELATIVES and clauses.ends_address(stop) else [stop]
        if skipped & english.AUXILIARIES or stop in subject or ("," in skipped and clauses.word(word).endswith("ing")):
            return subject
        # Mira is not the subject in "The lawyer of Mira lives in Oslo", nor in "Kelp, founded by Mira, owns Tern".
        governed = clauses.word(clauses.previous(clauses.noun_phrase(stop)[0])) in english.PREPOSITIONS
        resumes = subject and skipped == {","} and clauses.word(clauses.next(subject[-1])) == ","
        if governed and skipped <= {","} and (word == clauses.first_verb or resumes):
            return subject
        if verb and clauses.word(word).endswith("ing"):
            # "Tern reads JSON using Lua" says how the subject does it.
            return subject if clauses.word(word) == "using" else [stop]
        # "... by Kelp, released in 1999" may be about either.
        return [stop, *subject] if verb else []
    acts = verb and not described
    if skipped & english.AUXILIARIES:
        return subject if acts or skipped & english.COPULAS else []
    if acts and (clauses.word(stop) in ("and", "but", "to", "others") or "," in skipped):
        return _before_bracket(clauses, word) or subject
    return _before_bracket(clauses, word) or (subject if _describes_subject(clauses, start, word, described) else [])


def sure_subjects_of(clauses: Clauses, verb: int) -> list[int]:
    """Returns the verb's subjects only where the grammar leaves no choice, since no type will rule one out."""
    found, subject = subjects_of(clauses, verb), clauses.conjuncts(clauses.subject_at(verb))
    # "Sets designed by Mira" is about the sets, unless they are what the subject is said to be.
    lead, before = clauses.word(clauses.previous(clauses.noun_phrase(verb)[0])), clauses.word(verb - 1)
    after_noun = clauses.is_noun(verb - 1) and not english.is_adverb(before) and verb > clauses.first_verb
    is_adjective = before == "and" and clauses.is_noun(verb - 2) and clauses.is_noun(verb + 1)
    # An unknown word in "s" is a plural, unless the sentence has no other verb.
    word, alone = clauses.word(verb), verb == clauses.first_verb and not any(map(clauses.is_verb, clauses.after(verb)))
    unknown = word.endswith("s") and not (english.is_present(word) or word in english.AUXILIARIES)
    is_noun = clauses.word(verb + 1) in english.VERBS or (unknown and not alone and not clauses.at(verb - 1).anaphor)
    if (after_noun and lead not in english.COPULAS | {","}) or is_adjective or is_noun or before == "to":
        return []
    if found == subject or found == clauses.conjuncts(clauses.first_subject):
        return found
    # In "Tern is an album by Mira, released in 1999" the participle goes on with the definition.
    defines = clauses.word(clauses.first_verb) in english.COPULAS and subject and subject[0] == clauses.first_subject
    if defines and len(found) > 1 and (clauses.word(verb - 1) == "," or clauses.at(found[0]).family == PERSON):
        return subject
    return []


def _skip_back(clauses: Clauses, start: int) -> tuple[int | None, set[str]]:
    """Skips back over words like ", which was later". Returns where it stopped and the non-adverbs skipped."""
    skipped = set()
    for position in clauses.before(start):
        word = clauses.word(position)
        if word in _LEADING_WORDS:
            skipped.add(word)
        elif not english.is_adverb(word):
            return position, skipped
    return None, skipped


def _before_bracket(clauses: Clauses, position: int) -> list[int]:
    """Returns the mention before the enclosing bracket, unless the word is an infinitive ("to install")."""
    if clauses.is_verb(position) and clauses.word(position - 1) == "to":
        return []
    opening = next((at for at in clauses.before(position) if clauses.word(at) == "("), None)
    named = None if opening is None else clauses.previous(opening)
    return [named] if named is not None and clauses.at(named).is_mention else []


def _describes_subject(clauses: Clauses, start: int, head: int, closely: bool) -> bool:
    """Tells whether a phrase is predicated of the subject, as in "is a singer and a member" or "served as head"."""
    lead = clauses.previous(start)
    # "He was the son of Jon and his wife" does not make him the wife.
    if clauses.word(start) in POSSESSIVES and clauses.word(lead) == "and":
        return False
    governed = not closely and not clauses.is_verb(head) and clauses.word(lead) in english.PREPOSITIONS
    purpose = clauses.word(lead) == "for" and clauses.word(head).endswith(_ACTION_ENDINGS)
    if governed and not purpose and clauses.word(lead - 1) != "one":
        return clauses.word(lead) == "as"
    for position in clauses.before(start):
        word = clauses.word(position)
        if word in english.COPULAS:
            return True
        if position == clauses.subject_at(start):
            return clauses.word(clauses.next(position)) == ","
        leads_away = word in english.PREPOSITIONS - english.LOCATIVE_PREPOSITIONS - {"of"}
        if closely and (leads_away or (clauses.is_verb(position) and word not in english.LOCATIVE_VERBS)):
            return False
    return False
