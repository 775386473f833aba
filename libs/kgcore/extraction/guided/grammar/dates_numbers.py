"""Finds dates and quantities, for which the tagger has no label."""

import re

from kgcore.extraction.guided.grammar.tokens import MentionSpan
from kgcore.text.dates import ENGLISH_MONTHS

_MONTH = (
    f"(?:{'|'.join(month.capitalize() for month in sorted(ENGLISH_MONTHS))}"
    r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:1\d|20)\d\d"
_ERA = r"(?:BCE?|CE|AD)"
_ORDINAL = (
    r"(?:\d\d?(?:st|nd|rd|th)|[a-z]+teenth|twentieth|twenty-first|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th)"
)
_COUNT = r"""(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen
    |(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-[a-z]+)?|\d+(?:[,.]\d+)*)"""
_CURRENCY = r"(?:US)?[$€£]\ ?"
_UNIT = r"""(?:%|per\ ?cent|(?:square\ )?(?:(?:kilo|centi|milli)?met(?:er|re)s?|km|miles?|feet|ft)|acres?|hectares?
    |ton(?:ne)?s?|[km]?g|m[lm]|cm|[KMGT]i?B|[kMG]W|dollars|euros|pounds|kroner)"""

_DATE = re.compile(
    rf"""(?<![\w$€£#/.])(?:
        {_YEAR}-[01]\d-[0-3]\d | [0-3]?\d[./][0-3]?\d[./]{_YEAR}
      | {_DAY}\ (?:of\ )?{_MONTH}(?:,?\ \d{{3,4}})? | {_MONTH}\ {_DAY}\b(?:\ ?,?\ \d{{3,4}})?
      | {_MONTH},?\ (?:of\ )?{_YEAR}
      | \d{{1,4}}\ {_ERA} | AD\ \d{{1,4}} | {_ORDINAL}[ -]?[Cc]entury(?:\ {_ERA})?
      | {_YEAR}(?:s|\ ?[-–/]\ ?\d\d(?!\d|\ {_MONTH}))?(?!\ ?{_UNIT}(?!\w))
    )(?=T\d\d:|(?!\w|[.,]\d))""",
    re.VERBOSE,
)
_DURATION = re.compile(rf"(?<!\w){_COUNT}[ -](?:year|month|week|day|hour|minute|decade)s?\b", re.VERBOSE)
_QUANTITY = re.compile(
    rf"""(?<![\w.-])(?:{_CURRENCY}{_COUNT}(?i:bn|[kmb]) | (?:{_CURRENCY})?{_COUNT})
    (?i:\ (?:hundred|thousand|(?:m|b|tr)illion))?(?:\ ?{_UNIT})?(?![\w-]|[.,]\d)""",
    re.VERBOSE,
)
_AMOUNT = re.compile(
    rf"""(?:(?:about|around|approximately|over|nearly|some|more\ than)\ )?(?!{_YEAR}\b){_QUANTITY.pattern}
    (?:\ (?:people|employees|staff|workers|copies|units))?""",
    re.VERBOSE,
)
# After these words, four digits are a count or an identifier and not a year.
_NOT_BEFORE_YEAR = re.compile(r"\b(?:port|rfc|iso|pep|no\.?|number|page|room|version|line|population of|=) ?$", re.I)


def find_dates(line: str) -> list[MentionSpan]:
    matches = (match for match in _DATE.finditer(line) if not _NOT_BEFORE_YEAR.search(line[: match.start()][-16:]))
    return [MentionSpan(*match.span(), "DATE") for match in matches]


def leading_quantity(text: str) -> str:
    """Returns the amount that opens the text, with its unit and a word such as "about", or an empty string."""
    return match[0] if (match := _AMOUNT.match(text)) else ""


def find_quantities(line: str, counts: bool) -> list[MentionSpan]:
    """Finds durations, sums of money and measurements, and with `counts` bare numbers too."""
    matches = [*_DURATION.finditer(line), *_QUANTITY.finditer(line)]
    return [
        MentionSpan(*match.span(), "NUMBER")
        for match in matches
        if counts or not re.fullmatch(_COUNT, match[0], re.VERBOSE)
    ]
