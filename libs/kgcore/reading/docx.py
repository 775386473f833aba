"""Reads a Word file with mammoth, after writing into its markup what mammoth would lose or wrongly keep."""

import re
from collections.abc import Iterator

import mammoth
from lxml import etree

from kgcore.reading.archives import pack, parse_xml
from kgcore.reading.content import FORMULA, Content, unread
from kgcore.reading.html import Element, list_number, parse_html, render
from kgcore.reading.markdown import raised

_TEXT_MEMBER = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_ASIDE_MEMBER = re.compile(r"word/(?:header\d*|footer\d*|comments)\.xml")
# Tabs after a word part columns, unless lower case follows. One after a clause's number or a label does not.
_COLUMN_GAP = re.compile(r"(?<=[^\W\d]{2})(?=(?: |</\w+>)*+\t(?:\s|</?(?:strong|em)>)*+[^<a-zß-ÿ])")
_NUMBER_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
# Text that is lifted by two points or more looks like a superscript. The unit is half a point.
_RAISED_POSITION = re.compile(r"[4-9]|\d\d")
# These parts of a formula can be written on one line.
_LINEAR = {"sup": "^({})", "sub": "_({})", "num": "({})/", "den": "({})"}
_LINEAR |= dict.fromkeys(("oMath", "r", "e", "f", "sSup", "sSub", "sSubSup"), "{}")


def read_docx(members: dict[str, bytes], max_bytes: int) -> Content:
    styles = _Styles(members)
    for name in filter(_TEXT_MEMBER.fullmatch, members):
        members[name] = etree.tostring(_as_shown(parse_xml(members[name]), styles))
    markup = mammoth.convert_to_html(pack(members), convert_image=lambda _: []).value
    root, _ = parse_html(_COLUMN_GAP.sub(";", markup))
    for link in root.xpath("//a[starts-with(@href, '#footnote-ref') or starts-with(@href, '#endnote-ref')]"):
        link.clear(keep_tail=True)
    asides = sum(b"</w:t>" in data for name, data in members.items() if _ASIDE_MEMBER.fullmatch(name))
    return Content(render(root, max_bytes), unread_parts=unread("object", "page headers, footers and comments", asides))


def formula_text(formula: Element) -> str:
    """Writes a simple formula on one line, and any other as a placeholder."""

    def linear(element: Element) -> str:
        name = etree.QName(element).localname
        if name == "t" or name.endswith("Pr") or name.startswith(("bookmark", "proof")):
            return element.text or ""
        return _LINEAR.get(name, FORMULA).format("".join(map(linear, element)))

    text = re.sub(r"(?<=[\^_])\((\w)\)(?!\w)", r"\1", linear(formula))
    return FORMULA if FORMULA in text else text


def _as_shown(root: Element, styles: "_Styles") -> Element:
    _simplify(root)
    for run in list(root.iter("{*}r")):
        if styles.hide(run):
            etree.strip_elements(run, "{*}t", "{*}sym")
        elif _RAISED_POSITION.fullmatch(_value(run, "rPr", "position") or ""):
            for text in run.iterchildren("{*}t"):
                text.text = raised(text.text) if (text.text or "").isdecimal() else text.text
    for formula in list(root.iter("{*}oMath")):
        outer = formula.getparent() if formula.getparent().tag.endswith("}oMathPara") else formula
        outer.addprevious(_run(root, formula_text(formula) + " " * (outer is not formula)))
    for paragraph in list(root.iter("{*}p")):
        if (label := styles.next_label(paragraph)) and paragraph.find(".//{*}t") is not None:
            paragraph.insert(1, _run(root, f"{label} "))
            # List 0 is no list, so the paragraph does not get a bullet as well.
            etree.strip_elements(paragraph[0], "{*}numPr")
            numbering = etree.SubElement(paragraph[0], _name(root, "numPr"))
            for name in ("ilvl", "numId"):
                etree.SubElement(numbering, _name(root, name), {_name(root, "val"): "0"})
    return root


def _simplify(root: Element) -> None:
    """Rewrites the markup that mammoth passes over with all its text, or without leaving a gap."""
    etree.strip_elements(root, "{*}rt", "{*}rubyPr")
    etree.strip_tags(root, "{*}fldSimple", "{*}dir", "{*}bdo", "{*}ruby", "{*}rubyBase")
    for gap in root.iter("{*}br", "{*}cr", "{*}ptab"):
        gap.clear()
        gap.tag = _name(root, "br")
    for prompt in root.findall(".//{*}showingPlcHdr"):
        etree.strip_elements(prompt.getparent().getparent(), "{*}t")
    for choice in root.findall(".//{*}ddList"):
        entries, at = choice.findall("{*}listEntry"), int(_value(choice, "result") or _value(choice, "default") or 0)
        for entry in entries[at : at + 1]:
            next(choice.iterancestors("{*}r")).addprevious(_run(root, _value(entry) or ""))
    for skipped in root.findall(".//{*}trPr/{*}gridBefore"):
        for _ in range(int(_value(skipped) or 0)):
            skipped.getparent().addnext(etree.Element(_name(root, "tc")))


def _name(beside: Element, name: str) -> str:
    """Strict and transitional files have different namespaces."""
    return f"{beside.tag.partition('}')[0]}}}{name}"


def _run(root: Element, text: str) -> Element:
    run = etree.Element(_name(root, "r"))
    etree.SubElement(run, _name(root, "t")).text = text
    return run


def _value(element: Element | None, *path: str) -> str | None:
    """Returns the value of the property at the path. A switch that has no value is on."""
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return None if element is None else str(element.get(_name(element, "val"), "1"))


def _by(root: Element, tag: str, key: str) -> dict[str, Element]:
    return {element.get(_name(element, key)): element for element in root.iterchildren(f"{{*}}{tag}")}


class _Styles:
    """Applies the document's styles, and counts the items of its numbered lists."""

    def __init__(self, members: dict[str, bytes]) -> None:
        styles, numbering = (parse_xml(members.get(f"word/{name}.xml", b"<none/>")) for name in ("styles", "numbering"))
        self._styles = _by(styles, "style", "styleId")
        self._lists = _by(numbering, "num", "numId")
        self._schemes = _by(numbering, "abstractNum", "abstractNumId")
        self._counts: dict[str, dict[int, int]] = {}
        self._restarted: set[tuple[str, int]] = set()

    def hide(self, run: Element) -> bool:
        styles = (_value(run, "rPr", "rStyle"), _value(next(run.iterancestors("{*}p"), None), "pPr", "pStyle"))
        switches = (self._inherited(run, styles, "rPr", name) for name in ("vanish", "strike", "dstrike"))
        return any(switch in ("1", "true", "on") for switch in switches)

    def next_label(self, paragraph: Element) -> str | None:
        """Counts the paragraph, and returns its number as Word shows it, such as "4.2" or "(b)"."""
        styles = (_value(paragraph, "pPr", "pStyle"),)
        id = self._inherited(paragraph, styles, "pPr", "numPr", "numId")
        scheme = _value(self._lists.get(id or ""), "abstractNumId")
        if not id or scheme not in self._schemes or _value(paragraph, "pPr", "rPr", "del"):
            return None
        depth = int(self._inherited(paragraph, styles, "pPr", "numPr", "ilvl") or 0)
        overrides = _by(self._lists[id], "lvlOverride", "ilvl")
        levels = _by(self._schemes[scheme], "lvl", "ilvl")
        for override in overrides.values():
            levels |= _by(override, "lvl", "ilvl")
        # Lists of one scheme share their counts, unless one says that it starts anew.
        counts = self._counts[scheme] = {at: n for at, n in self._counts.get(scheme, {}).items() if at <= depth}
        for at in range(depth + 1):
            counts.setdefault(at, int(_value(levels.get(str(at)), "start") or 1) - (at == depth))
        counts[depth] += 1
        if (start := _value(overrides.get(str(depth)), "startOverride")) and (id, depth) not in self._restarted:
            self._restarted.add((id, depth))
            counts[depth] = int(start)
        level = levels.get(str(depth))

        def number(reference: re.Match[str]) -> str:
            at = int(reference[1]) - 1
            style = None if _value(level, "isLgl") else _value(levels.get(str(at)), "numFmt")
            return list_number(counts.get(at, 1), _NUMBER_STYLES.get(style or "", "1"))

        is_numbered = _value(level, "numFmt") not in ("bullet", "none")
        return re.sub(r"%(\d)", number, _value(level, "lvlText") or "") if is_numbered else None

    def _inherited(self, element: Element, styles: tuple[str | None, ...], *path: str) -> str | None:
        sources = (element, *(style for id in styles for style in self._chain(id)))
        return next(filter(None, (_value(source, *path) for source in sources)), None)

    def _chain(self, id: str | None) -> Iterator[Element]:
        seen = set()
        while id in self._styles and id not in seen:
            seen.add(id)
            yield self._styles[id]
            id = _value(self._styles[id], "basedOn")
