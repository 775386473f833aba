"""Reads a PowerPoint file. Each slide is a page, with its title first and the speaker's notes last."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from lxml import etree
from pptx import Presentation

from kgcore.reading.archives import pack
from kgcore.reading.content import Content
from kgcore.reading.docx import formula_text
from kgcore.reading.html import Element, join_phrases
from kgcore.reading.markdown import raised
from kgcore.reading.tables import table_text
from kgcore.text.sanitize import one_line

_PLACE = "(*|*/*)[local-name()='xfrm']/*[local-name()='off' or local-name()='ext']/@*"
_TITLES = ("title", "ctrTitle")
_RUNNING = ("sldNum", "dt", "ftr", "hdr")
# Text boxes may overlap by their margins, which make a fifth of an inch.
_OVERLAP = 182_880


class _Shape(NamedTuple):
    """A shape or a group of shapes, with its number in the file, and its extent down the slide and then across it."""

    number: int
    blocks: list[str]
    extents: tuple[tuple[int, int], tuple[int, int]]


def read_pptx(members: dict[str, bytes], max_bytes: int) -> Content:
    pages = []
    for slide in Presentation(pack(members)).slides:
        parts = [slide, slide.notes_slide] if slide.has_notes_slide else [slide]
        is_shown = slide.element.get("show") not in ("0", "false")
        pages.append("".join(f"{block}\n\n" for part in parts if is_shown for block in _slide_blocks(part)))
    return Content("".join(pages), page_starts=tuple(accumulate(map(len, pages), initial=0))[:-1])


def _slide_blocks(slide: Any) -> list[str]:
    """Walks the markup itself, since the library's list of shapes lacks those that hold a formula."""
    etree.strip_elements(slide.element, "{*}Fallback")
    etree.strip_tags(slide.element, "{*}AlternateContent", "{*}Choice")
    titles = [" ".join(_paragraphs(shape)) for shape in slide.element.iter("{*}sp") if _role(shape) in _TITLES]
    placeholders = {shape.element: shape for shape in slide.placeholders}
    return [f"# {title}" for title in titles if title] + _blocks(slide.element.find(".//{*}spTree"), placeholders)


def _blocks(shape: Element, placeholders: dict[Element, Any]) -> list[str]:
    if shape.find("*/{*}cNvPr[@hidden='1']") is not None or _role(shape) in _TITLES + _RUNNING:
        return []
    if parts := list(shape.iterchildren("{*}sp", "{*}graphicFrame", "{*}grpSp")):
        texts = ((at, part, _blocks(part, placeholders)) for at, part in enumerate(parts))
        shown = [_Shape(at, text, _extents(part, placeholders)) for at, part, text in texts if text]
        return [block for part in _in_reading_order(shown) for block in part.blocks]
    return [table] if (table := table_text(_rows(shape.findall(".//{*}tr")))) else _paragraphs(shape)


def _extents(shape: Element, placeholders: dict[Element, Any]) -> tuple[tuple[int, int], tuple[int, int]]:
    """A placeholder that was never moved has its place in the layout, where the library looks it up."""
    if (own := placeholders.get(shape)) is not None:
        top, height, left, width = (length or 0 for length in (own.top, own.height, own.left, own.width))
    else:
        frame = {each.attrname: each for each in shape.xpath(_PLACE)}
        top, height, left, width = (int(frame.get(name, 0)) for name in ("y", "cy", "x", "cx"))
    return (top, top + max(height - _OVERLAP, 0)), (left, left + max(width - _OVERLAP, 0))


def _in_reading_order(shapes: list[_Shape]) -> list[_Shape]:
    """Cuts the shapes into rows or columns, again and again. Those that overlap are read from the top down.

    A grid can be cut either way. The file mostly lists shapes in the order in which they were made, so a cut is better
    if each part was made in one go, as a label is with its value. Otherwise the wider gap decides.
    """
    ranks = {number: at for at, number in enumerate(sorted(shape.number for shape in shapes))}

    def merit(cut: tuple[int, list[list[_Shape]]]) -> tuple[bool, int]:
        made = ([ranks[shape.number] for shape in part] for part in cut[1])
        return all(max(part) - min(part) < len(part) for part in made), cut[0]

    if cuts := [cut for axis in (0, 1) if (cut := _cut(shapes, axis))[0] > 0]:
        return [shape for part in max(cuts, key=merit)[1] for shape in _in_reading_order(part)]
    return sorted(shapes, key=lambda shape: shape.extents)


def _cut(shapes: list[_Shape], axis: int) -> tuple[int, list[list[_Shape]]]:
    """Returns the widest gap along the axis, and the parts between the gaps that are about as wide."""
    ordered = sorted(shapes, key=lambda shape: shape.extents[axis])
    ends = accumulate((shape.extents[axis][1] for shape in ordered), max)
    gaps = [shape.extents[axis][0] - end for shape, end in zip(ordered[1:], ends, strict=False)]
    widest = max(gaps, default=0)
    starts = [0, *(at for at, gap in enumerate(gaps, start=1) if gap > 0.8 * widest), len(ordered)]
    return widest, [ordered[start:end] for start, end in pairwise(starts)]


def _rows(rows: list[Element]) -> Iterator[list[str]]:
    above: list[str] = []
    for row in rows:
        cells = enumerate(row.iterchildren("{*}tc"))
        above = [above[at] if cell.get("vMerge") == "1" else join_phrases(_paragraphs(cell)) for at, cell in cells]
        yield above


def _role(shape: Element) -> str | None:
    return next((str(placeholder.get("type")) for placeholder in shape.iterfind("*/{*}nvPr/{*}ph")), None)


def _paragraphs(shape: Element) -> list[str]:
    return [text for paragraph in shape.iter("{*}p") if (text := one_line("".join(map(_run_text, paragraph))))]


def _run_text(run: Element) -> str:
    if formulas := run.findall(".//{*}oMath"):
        return " ".join(map(formula_text, formulas))
    text = " " if run.tag.endswith("}br") else run.findtext("{*}t", "")
    style: dict[str, str] = next((element.attrib for element in run.iterchildren("{*}rPr")), {})
    if style.get("strike", "noStrike") != "noStrike":
        return ""
    return raised(text) if float(style.get("baseline", "0").rstrip("%")) > 0 else text
