"""Reads a PDF page by page: its text layer, its form fields and typed notes, or else its scan."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2
from pypdfium2 import raw

from kgcore.errors import Rejected
from kgcore.reading import ocr
from kgcore.reading.blocks import has_words
from kgcore.reading.columns import Line, arrange
from kgcore.reading.content import Content, unread
from kgcore.reading.decoding import check_size
from kgcore.reading.grids import arrange_with_tables
from kgcore.reading.markdown import CHECKBOXES
from kgcore.reading.page_layout import Piece, join_pages
from kgcore.reading.pdf_drawing import Drawing, Rule
from kgcore.reading.pdf_text import TextLayer, upright
from kgcore.text.sanitize import one_line, storable

_PLACEHOLDER_TITLE = re.compile(r"untitled|unknown|\(anonymous\)|microsoft word - .*|.*\.\w{3,4}", re.IGNORECASE)

# A smaller picture, in points, is an icon or a rule.
_SMALLEST_PICTURE = 30
# A scan may have this much real text, such as a stamp or a page number.
_LONGEST_STAMP = 100
_FIELD_HEIGHT = 12


def read_pdf(data: bytes, max_bytes: int) -> Content:
    """PDFium has no limit on what it unpacks, so that is left to the cap on memory."""
    pages, size, unread_parts = [], 0, Counter[str]()
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            document.init_forms()
            title = _title(document)
            for page in document:
                with closing(page):
                    pages.append(_read_page(page, unread_parts))
                size += sum(len(line.text) for line in pages[-1])
                check_size(size, max_bytes, "The file's text")
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Rejected("encrypted_file", "The PDF is encrypted. Save a copy without the password.") from None
        raise Rejected("damaged_file", "The PDF is damaged or cut short.") from None
    text, page_starts = join_pages(pages)
    if not has_words(text):
        raise ocr.no_text("PDF")
    notes = unread("picture", "pictures", unread_parts["pictures"])
    notes += unread("object", "hidden text", unread_parts["hidden"])
    notes += unread("object", "struck-out text", unread_parts["struck"])
    return Content(text, title, page_starts, unread_parts=notes)


def _title(document: pypdfium2.PdfDocument) -> str | None:
    with suppress(UnicodeError):
        title = one_line(storable(document.get_metadata_value("Title")))
        if title and not _PLACEHOLDER_TITLE.fullmatch(title):
            return title
    return None


def _read_page(page: pypdfium2.PdfPage, unread_parts: Counter[str]) -> list[Piece]:
    drawing = Drawing(page)
    unread_parts["hidden"] += drawing.remove_hidden_text()
    with closing(page.get_textpage()) as layer:
        strokes = [raw.FS_RECTF(left, top, right, bottom) for left, bottom, right, top in drawing.strokes]
        text = TextLayer(layer, [*drawing.rules, *_strike_marks(page)], strokes)
        lines, length = list(text.lines()), layer.count_chars()
    unread_parts["struck"] += text.struck_words
    if fields := list(_fields(page, text.turns)):
        # The labels of a form are seldom drawn in the order in which they are read.
        lines = sorted(lines + fields, key=lambda line: -line[0].bottom)
    lines += _typed_notes(page, text.turns)
    may_be_scan = length < _LONGEST_STAMP and drawing.is_covered() if lines else raw.FPDFPage_CountObjects(page)
    if may_be_scan and ocr.is_installed():
        image = page.render(scale=ocr.LONGEST_SIDE / max(page.get_size())).to_pil()
        if len(recognized := ocr.recognize(image)) > len(lines):
            return arrange(recognized)
    unread_parts["pictures"] += drawing.count_pictures(_SMALLEST_PICTURE) if lines else 0
    return arrange_with_tables(lines, text.grids)


def _annotations(page: pypdfium2.PdfPage, subtype: int) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        one = raw.FPDFPage_GetAnnot(page, index)
        if raw.FPDFAnnot_GetSubtype(one) == subtype and not raw.FPDFAnnot_GetFlags(one) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            yield one
        raw.FPDFPage_CloseAnnot(one)


def _strike_marks(page: pypdfium2.PdfPage) -> Iterator[Rule]:
    """Yields the lines that were added with a viewer's strike-out tool."""
    box = raw.FS_QUADPOINTSF()
    for mark in _annotations(page, raw.FPDF_ANNOT_STRIKEOUT):
        for at in range(raw.FPDFAnnot_CountAttachmentPoints(mark)):
            raw.FPDFAnnot_GetAttachmentPoints(mark, at, box)
            yield box.x1, box.x2, (box.y1 + box.y3) / 2


def _typed_notes(page: pypdfium2.PdfPage, turns: int) -> Iterator[Line]:
    """Yields the text that was typed onto the page in a viewer, which is how a form without fields is filled."""
    for note in _annotations(page, raw.FPDF_ANNOT_FREETEXT):
        if text := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents"):
            yield _line_at(note, f"[{text}]", turns)


def _fields(page: pypdfium2.PdfPage, turns: int) -> Iterator[Line]:
    """Yields each checkbox and filled field of a form as a line at its place."""
    form = page.formenv
    for field in _annotations(page, raw.FPDF_ANNOT_WIDGET) if form else ():
        if raw.FPDFAnnot_GetFormFieldType(form, field) in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            yield _line_at(field, CHECKBOXES[bool(raw.FPDFAnnot_IsChecked(form, field))], turns)
        elif value := _string(raw.FPDFAnnot_GetFormFieldValue, form, field):
            name = _string(raw.FPDFAnnot_GetFormFieldName, form, field).rpartition(".")[2]
            label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, field) or name
            yield _line_at(field, f"[{label}: {value}]", turns)


def _line_at(annotation: object, text: str, turns: int) -> Line:
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    box = upright(box, turns)
    return [Piece(text, box.left, box.right, max(box.bottom, box.top - 1.5 * _FIELD_HEIGHT), _FIELD_HEIGHT)]


def _string(get: Any, *arguments: object) -> str:
    buffer = (ctypes.c_ushort * (get(*arguments, None, 0) // 2))()
    get(*arguments, buffer, ctypes.sizeof(buffer))
    return one_line(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0"))
