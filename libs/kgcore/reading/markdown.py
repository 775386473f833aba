"""Finds what a reader of Markdown sees. The stored text keeps its markup, and only the model's lines lose it.

A text that is submitted without a file name may be Markdown too, so these rules apply to every text. They are therefore
narrower than a Markdown parser, which would turn 2*3*4 into 234.
"""

import html
import re
from html.entities import html5

from kgcore.reading.content import Content, unread
from kgcore.text.dates import parse_date
from kgcore.text.sanitize import one_line

FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*+(?:\r\n?|\n)\s{0,9}(?=[\w\"#]).{0,10000}?[\r\n]\1[ \t]*+(?![^\r\n])", re.DOTALL
)
_FIELD = re.compile(r"^(title|date)[ \t]*+[:=][ \t]*+(?:[>|][-+]?(?=\s))?(.*+(?:\n[ \t]++(?![-\s]).*+)*+)", re.M | re.I)
_QUOTED = re.compile(r"([\"'])(.*)\1(?: #.*)?")
_OPENING_HEADING = re.compile(r"\s*+# +([^\r\n]+)")

_CODE = r"(?P<code>```(?:(?!```).)*+(?:```)?|`[^`\r\n]++`)"
_WITHIN_PARAGRAPH = r"(?!\n[ \t\r]*+\n|\r\r)."
# Each form stops at the next one of its kind, so that marks which are never closed do not take quadratic time.
_HIDDEN = re.compile(
    rf"""{_CODE} | <!--(?:(?!<!--|-->).)*+-->
      | (?<![~\\])~~(?![\s~])(?:(?!~~){_WITHIN_PARAGRAPH})++(?<!\s)~~(?!~)
      | (?<!\S)(?<!\d\ )%%(?:(?!%%){_WITHIN_PARAGRAPH})++%%(?!\w)
      | <(?=(?:del|s|strike)[\s>]|(?:[^<>"']|"[^<>"]*+"|'[^<>']*+')*?\shidden[\s=>]
          |[^<>]*?(?:display:\s*none|visibility:\s*hidden|line-through))
        (?P<tag>del|strike|s|span|div|p)\b[^<>]*+>(?:(?!</?(?P=tag)\b).)*+</(?P=tag)>""",
    re.DOTALL | re.VERBOSE | re.IGNORECASE,
)
_MAY_HIDE = ("~~", "%%", "<")
_LONGEST_LOOK_BACK = 2000
_MARKUP = re.compile(
    rf"""{_CODE} | \\(?P<escaped>[*_\[\]#$&~<>]) | (?P<entity>&\#?\w{{1,32}};) | (?P<br><br\ ?/?>)
      | ^\[(?P<box>[ xX])\](?=\ ) | (?<=\S)\[\^\w++\](?!:) | <sup>(?P<raised>[^<>]++)</sup>
      | !\[\[[^\[\]|]++\|\d++(?:x\d++)?\]\]
      | (?<![A-Za-z0-9\]])!?\[\[(?![\s"']|[\d,.\ ]++\])(?:[^\[\]|]++\|)?(?P<wiki>[^\[\]|]++)\]\]
      | (?<![A-Za-z0-9\]])!?\[(?P<link>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]\((?:[^\s()]|\([^\s()]*+\))++(?:\ "[^"]*+")?\)
      | (?<![\w*])(?P<stars>\*{{1,3}})(?![\s*.,/)])(?P<stressed>[^*]++)(?<!\s)(?P=stars)(?![\w*])
      | (?<![\w/])(?!__[a-z]++__)(?P<bars>_{{1,3}}|==)(?![\s_=])(?P<marked>[^_=]++)(?<!\s)(?P=bars)(?![\w=/]|\.\w)
      | <(?P<tag>[abiu]|em|strong|span|sub|mark|ins)\b[^<>]*+>(?P<tagged>[^<>]*+)</(?P=tag)>""",
    re.VERBOSE,
)
# A raised number after a word or a year refers to a note. After a unit, a variable or another number it is a power.
_RAISED_NUMBER = re.compile(r"(?<![^\W⁰¹²³⁴-⁹])([^\W\d⁰¹²³⁴-⁹]++|(?:1[5-9]|20)\d\d)([⁰¹²³⁴-⁹]++)")
_BASE = re.compile(r"[a-zµα-ω]{1,2}|[A-ZΑ-Ω]|\w*(?:met(?:er|re)|mile|yard|inch|inche|sec)s?|feet|foot|sin|cos|tan|chi")
_MAY_HAVE_MARKUP = re.compile(r"[\\&<\[*_=~%⁰¹²³⁴-⁹]")
_SUPERSCRIPTS = str.maketrans("0123456789+-−–()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁽⁾")
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NUMERIC = re.compile(r"[\d\s+\-−–(),]*+")
_ENDING = re.compile(r"\s*+(?:st|nd|rd|th|[eè]re?|[eè]?me|e|o|lle|[\[*†‡§®™©°,.].*)\s*+", re.DOTALL)
CHECKBOXES = ("☐", "☒")


def read_markdown(text: str) -> Content:
    """Returns the text unchanged, with the title and the date of its front matter, or its opening heading as title."""
    front = FRONT_MATTER.match(text)
    fields = {}
    for key, value in _FIELD.findall("\n".join(front[0].splitlines()) if front else ""):
        quoted = _QUOTED.fullmatch(value := one_line(value))
        fields[key.lower()] = quoted[2].replace('\\"', '"').replace("''", "'") if quoted else value.partition(" #")[0]
    heading = _OPENING_HEADING.match(text, front.end() if front else 0)
    title = one_line(rendered(fields.get("title") or (heading[1] if heading else "")))
    date = parse_date(written := fields.get("date", ""))
    return Content(
        text, title or None, date=date, unread_parts=unread("date", written, int(bool(written) and not date))
    )


def without_hidden(text: str) -> str:
    """Replaces comments and struck-out or hidden text by spaces, so that every offset stays as it was."""
    if not any(mark in text for mark in _MAY_HIDE):
        return text
    return _HIDDEN.sub(lambda match: match[0] if match["code"] or _leaves_cell(match) else " " * len(match[0]), text)


def _leaves_cell(match: re.Match[str]) -> bool:
    """A mark in one cell of a table hides nothing in another, whatever that one holds."""
    if " |" not in match[0].partition("\n")[0]:
        return False
    before = match.string[max(match.start() - _LONGEST_LOOK_BACK, 0) : match.start()].rpartition("\n")[2]
    return before.startswith("| ")


def rendered(text: str) -> str:
    """Returns the words without their inline markup, and with a note's mark set apart from the word before it."""
    if not _MAY_HAVE_MARKUP.search(text):
        return text
    text = _MARKUP.sub(_shown, without_hidden(text))
    return _RAISED_NUMBER.sub(_power_or_note, text)


def raised(text: str) -> str:
    """Spells a superscript so that it does not run into what it follows. An ending, as in 2nd, is meant to."""
    if _NUMERIC.fullmatch(text):
        return text.translate(_SUPERSCRIPTS)
    return text if _ENDING.fullmatch(text) else f"^{text}"


def _power_or_note(match: re.Match[str]) -> str:
    return match[0] if _BASE.fullmatch(match[1]) else f"{match[1]} [{match[2].translate(_DIGITS)}]"


def _shown(match: re.Match[str]) -> str:
    if entity := match["entity"]:
        return html.unescape(entity) if entity[1:] in html5 or re.fullmatch(r"&#[xX]?\w{1,7};", entity) else entity
    if match["box"]:
        return CHECKBOXES[match["box"] != " "]
    if match["raised"]:
        return raised(match["raised"])
    wiki = re.sub(r"(?<=\S)#(?=\w)", " > ", match["wiki"] or "")
    if inner := wiki or match["link"] or match["stressed"] or match["marked"] or match["tagged"]:
        return _MARKUP.sub(_shown, inner)
    return match["code"] or match["escaped"] or (" " if match["br"] else "")
