"""Finds what a PDF's page draws besides its visible text: pictures, lines, and text that nobody can see."""

from ctypes import c_float, c_int, c_uint
from operator import sub
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

# A horizontal line has a left end, a right end and a level.
Rule = tuple[float, float, float]
# These are the left, bottom, right and top edges, in points.
_Box = tuple[float, float, float, float]

_THICKEST_RULE = 2.5
_INVISIBLE = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_UNFILLED = (raw.FPDF_TEXTRENDERMODE_STROKE, *_INVISIBLE)
# Two of the 256 shades look alike if they are closer than this.
_LEAST_CONTRAST = 16
_RENDERED_SIDE = 1200


class _Doubtful(NamedTuple):
    text: Any
    box: _Box
    is_invisible: bool


class Drawing:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page, self._page_box = page, page.get_bbox()
        self.rules: list[Rule] = []
        self._pictures: list[_Box] = []
        self._plain_texts: list[Any] = []
        self._doubtful_texts: list[_Doubtful] = []
        self._add([raw.FPDFPage_GetObject(page.raw, at) for at in range(raw.FPDFPage_CountObjects(page))], None)

    def count_pictures(self, least_side: float) -> int:
        return sum(min(right - left, top - bottom) > least_side for left, bottom, right, top in self._pictures)

    def is_covered(self) -> bool:
        """Tells whether a picture fills the page, as a scan does."""
        return self.count_pictures(0.8 * min(self._page.get_size())) > 0

    def remove_hidden_text(self) -> int:
        """Takes out each white, invisible or off-page text where the page shows nothing, and returns how many.

        White text on a dark fill shows itself, and the invisible text of a scan lies on the letters in the picture.
        """
        # Scans are slow to render, and their text is known by being nearly all invisible.
        if not self._doubtful_texts or (self.is_covered() and len(self._doubtful_texts) > 4 * len(self._plain_texts)):
            return 0
        doubtful, scale = [one.text for one in self._doubtful_texts], _RENDERED_SIDE / max(self._page.get_size())
        _set_active(self._plain_texts, False)
        drawn = self._page.render(scale=scale, grayscale=True)
        _set_active(doubtful, False)
        bare = self._page.render(scale=scale, grayscale=True)
        shown = [one.text for one in self._doubtful_texts if self._shows(one.box, one.is_invisible, drawn, bare)]
        _set_active(self._plain_texts + shown, True)
        return len(doubtful) - len(shown)

    def _add(self, objects: list[Any], to_page: pypdfium2.PdfMatrix | None, opacity: float = 1) -> None:
        edges, colour = [c_float() for _ in range(4)], [c_uint() for _ in range(4)]
        page_left, page_bottom, page_right, page_top = self._page_box
        for one in objects:
            kind = raw.FPDFPageObj_GetType(one)
            raw.FPDFPageObj_GetBounds(one, *edges)
            raw.FPDFPageObj_GetFillColor(one, *colour)
            box = edges[0].value, edges[1].value, edges[2].value, edges[3].value
            left, bottom, right, top = box = to_page.on_rect(*box) if to_page else box
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                mode, alpha = raw.FPDFTextObj_GetTextRenderMode(one), opacity * colour[3].value / 255
                is_faint = alpha * (255 - min(colour[0].value, colour[1].value, colour[2].value)) < 2 * _LEAST_CONTRAST
                is_outside = right < page_left or left > page_right or top < page_bottom or bottom > page_top
                # A space has no height, and must stay between its words.
                if top > bottom and (is_faint or is_outside or mode in _UNFILLED):
                    self._doubtful_texts.append(_Doubtful(one, box, mode in _INVISIBLE or not alpha))
                else:
                    self._plain_texts.append(one)
            elif kind == raw.FPDF_PAGEOBJ_PATH and top - bottom < _THICKEST_RULE < right - left and _is_dark(one):
                self.rules.append((left, right, (bottom + top) / 2))
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self._pictures.append(box)
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                raw.FPDFPageObj_GetMatrix(one, matrix := raw.FS_MATRIX())
                parts = [raw.FPDFFormObj_GetObject(one, at) for at in range(raw.FPDFFormObj_CountObjects(one))]
                placement = pypdfium2.PdfMatrix.from_raw(matrix).multiply(to_page or pypdfium2.PdfMatrix())
                self._add(parts, placement, opacity * colour[3].value / 255)

    def _shows(self, box: _Box, is_invisible: bool, drawn: pypdfium2.PdfBitmap, bare: pypdfium2.PdfBitmap) -> bool:
        """Tells whether the text changes the page, or stands for letters that a picture or outlines show."""
        behind = self._pixels(bare, box)
        if max(map(abs, map(sub, self._pixels(drawn, box), behind)), default=0) >= _LEAST_CONTRAST:
            return True
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        on_picture = any(left < x < right and bottom < y < top for left, bottom, right, top in self._pictures)
        return (on_picture or is_invisible) and max(behind, default=0) - min(behind, default=0) >= _LEAST_CONTRAST

    def _pixels(self, image: pypdfium2.PdfBitmap, box: _Box) -> bytes:
        to_pixel = image.get_posconv(self._page).to_bitmap
        # The margin gives a letter that fills its box, such as an I, something to differ from.
        xs, ys = zip(to_pixel(box[0] - 1, box[1] - 1), to_pixel(box[2] + 1, box[3] + 1), strict=True)
        left, right = max(min(xs), 0), max(min(max(xs), image.width), 0)
        pixels = memoryview(image.buffer).cast("B")
        rows = range(max(min(ys), 0) * image.stride, min(max(ys), image.height) * image.stride, image.stride)
        return b"".join(pixels[row + left : row + right] for row in rows)


def _is_dark(path: Any) -> bool:
    """A white or yellow line decorates a text, and does not strike it out."""
    raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked := c_int())
    red, green, *_ = colour = [c_uint() for _ in range(4)]
    (raw.FPDFPageObj_GetStrokeColor if is_stroked else raw.FPDFPageObj_GetFillColor)(path, *colour)
    return min(red.value, green.value) < 200


def _set_active(objects: list[Any], is_active: bool) -> None:
    """PDFium neither draws nor reads an object that is not active."""
    for one in objects:
        raw.FPDFPageObj_SetIsActive(one, is_active)
