"""Reads a web page without its boilerplate: menus, footers, cookie notices and the like.

Only what the markup declares to be boilerplate, or a bare run of links, is removed. Extractors that score a page for
its main text also drop table cells and short paragraphs, and those hold facts.
"""

import re

from kgcore.reading.content import Content
from kgcore.reading.html import HEADINGS, Element, parse_html, render, short_text, unread_pictures

_BOILERPLATE_ROLES = frozenset({"navigation", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"})
# These are boilerplate outside the main content, but part of the content inside it.
_FRAME_TAGS = frozenset({"header", "aside"})
_FRAME_ROLES = frozenset({"banner", "complementary"})
_PLACE = r"(?:(?:site|page|main|top|bottom|global|primary|print)[-_]?)?"
_BOILERPLATE_NAME = re.compile(
    rf"{_PLACE}(?:footer|navbar|navigation|breadcrumbs?|skip-link|cookie[-_](?:banner|notice|consent|bar))"
    # These are MediaWiki's classes, since its pages are the ones that people save most.
    r"|navbox|catlinks|noprint|hatnote|ambox|sistersitebox|reflist|references|sitesub|mw-(?:editsection|jump\S*)"
)
_LINK_LIST_NAME = re.compile(rf"{_PLACE}(?:nav|menu|sidebar|toc|header|pagination|share|social|related)")
_FEWEST_MENU_LINKS = 3


def read_web_page(markup: str, max_bytes: int) -> Content:
    root, title = parse_html(markup)
    main = [element for element in root.xpath("//main | //*[@role='main']") if short_text(element) != ""]
    content = main[0] if len(main) == 1 else root
    # A wrapper's class may describe the page's layout, so the ancestors of the article are never boilerplate.
    content_ancestors = {root, *root.iterchildren("body")}
    for element in root.iter("h1", "main", "article"):
        while element is not None and element not in content_ancestors:
            content_ancestors.add(element)
            element = element.getparent()
    pending = [(child, content is not root) for child in content]
    while pending:
        element, within = pending.pop()
        if element.tag == "nav" or (
            element not in content_ancestors and _is_boilerplate(element, within_content=within)
        ):
            element.clear(keep_tail=True)
        else:
            pending += ((child, within or element.tag in ("article", "section", "main")) for child in element)
    return Content(render(content, max_bytes), title, unread_parts=unread_pictures(content))


def _is_boilerplate(element: Element, *, within_content: bool) -> bool:
    role = element.get("role")
    if role in _BOILERPLATE_ROLES or (element.tag == "footer" and element.getparent().tag != "blockquote"):
        return True
    if not within_content and (element.tag in _FRAME_TAGS or role in _FRAME_ROLES or _is_bare_menu(element)):
        return True
    names = element.get("class", "").lower().split()
    if element.tag == "sup":
        return "reference" in names
    # The id of a heading, or of the section under it, only repeats the heading's text and is ignored.
    if element.tag in ("div", "ul", "table") and (len(element) == 0 or element[0].tag not in HEADINGS):
        names.append(element.get("id", "").lower())
    if any(map(_BOILERPLATE_NAME.fullmatch, names)):
        return True
    return any(map(_LINK_LIST_NAME.fullmatch, names)) and _link_share(element) > 0.5


def _is_bare_menu(element: Element) -> bool:
    """Tells whether the element holds nothing but links, with no heading or paragraph to introduce them."""
    if element.tag not in ("div", "ul") or len(element) < _FEWEST_MENU_LINKS:
        return False
    before = element.getprevious()
    introduced = before is not None and before.tag in ("p", *HEADINGS)
    nested = element.getparent().tag in ("td", "li", "dd")
    return not (introduced or nested) and all(c.tag in ("a", "li") for c in element) and _link_share(element) > 0.95


def _link_share(element: Element) -> float:
    text = short_text(element)
    if not text:
        return 0
    linked = "".join(element.xpath(".//text()[ancestor::a]"))
    return sum(map(str.isalnum, linked)) / max(sum(map(str.isalnum, text)), 1)
