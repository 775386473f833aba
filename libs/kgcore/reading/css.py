"""Applies the few CSS properties that change what a page says. Nothing is fetched."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from lxml import etree

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_DECORATION = re.compile(r"text-decoration(?:-line)?\s*+:([^;]*)")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all")
_SHOWN_STYLE = re.compile(r"display\s*+:\s*+(?!none)|visibility\s*:\s*visible")
_BOXES_STYLE = re.compile(r"display\s*:\s*(?:inline-)?(?:flex|grid)")
_BLOCK_STYLE = re.compile(r"display\s*:\s*block")
_RAISED_STYLE = re.compile(r"vertical-align\s*:\s*super")
# Word processors write a superscript as an offset. Pages also shift words that way, so it counts only for a number.
_LIFTED_STYLE = re.compile(r"(?:(?<![\w-])top\s*:\s*-|vertical-align\s*:\s*)(?:0?\.[2-9]\d*em|[3-9][.\d]*p[tx]|\d\d%)")
_NAME = re.compile(r"[.#][\w-]+")
_SELECTOR = re.compile(rf"\w*{_NAME.pattern}")
_LONGEST_STYLE = 1000


def apply_styles(root: etree._Element, linked: Callable[[str], str]) -> None:
    """Gives the tag `del` to what a style hides or strikes out, `sup` to what it raises, and `div` to a block."""
    sheets = root.xpath("(//style | //link[@rel='stylesheet'])[not(@media='print')]")
    rules, shown = _simple_rules("".join(sheet.text or linked(sheet.get("href", "")) for sheet in sheets))
    # Some pages hide all their content until a script has run.
    page = {root, *root.iterchildren("body")}
    for landmarks in (root.findall(".//main"), root.findall(".//h1")):
        page.update(landmarks[0].iterancestors() if len(landmarks) == 1 else ())
    for element in root.xpath("//*[@style or @hidden or @class or @id]" if rules else "//*[@style or @hidden]"):
        names = [f"#{element.get('id', '')}", *(f".{name}" for name in element.get("class", "").split())]
        own = _COMMENT.sub("", element.get("style", "").lower())
        style = ";".join([*(rules.get(tag + name, "") for tag in ("", element.tag) for name in names), own])
        is_struck = "line-through" in ["", *_DECORATION.findall(style)][-1]
        may_be_shown = _SHOWN_STYLE.search(own) or not shown.isdisjoint(names)
        is_hidden = element.get("hidden") not in (None, "until-found") or _HIDDEN_STYLE.search(
            own if may_be_shown else style
        )
        if (is_hidden and element not in page) or is_struck:
            if element.tag in ("td", "th") and not is_hidden:
                element[:], element.text = [], None
            else:
                element.tag = "del"
        elif element.tag == "span" and (_RAISED_STYLE.search(style) or _is_lifted_number(element, style)):
            element.tag = "sup"
        elif element.tag == "span" and _BLOCK_STYLE.search(style):
            element.tag = "div"
        elif _BOXES_STYLE.search(style):
            for box in element:
                box.tail = f" {box.tail or ''}"


def _is_lifted_number(element: etree._Element, style: str) -> bool:
    return (element.text or "").isdecimal() and _LIFTED_STYLE.search(style) is not None


@lru_cache(maxsize=2)  # The chapters of a book share their style sheets.
def _simple_rules(sheet: str) -> tuple[dict[str, str], set[str]]:
    """Returns the styles of the rules that name one class or id and always hold, and the names that a rule may show."""
    rules: dict[str, str] = defaultdict(str)
    shown: set[str] = set()
    depth = 0
    for rule in _COMMENT.sub("", sheet).split("}"):
        *selectors, style = rule.split("{")
        depth = max(depth + len(selectors) - 1, 0)
        if selectors and _SHOWN_STYLE.search(style):
            shown.update(_NAME.findall(selectors[-1]))
        for selector in selectors[0].rpartition(";")[2].split(",") if selectors and depth == 0 else ():
            if _SELECTOR.fullmatch(name := selector.strip()):
                rules[name] = f"{rules[name]};{style}"[-_LONGEST_STYLE:]
    return rules, shown
