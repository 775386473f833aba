"""Finds what a PDF's page draws besides its visible text: pictures, lines, and text that nobody can see."""

from collections import defaultdict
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
# A chart may have thousands of shapes, so a text is compared with this many of its colour at most.
_MOST_FILLS = 100


class _Text(NamedTuple):
    text: Any
    box: _Box
    colour: tuple[int, ...]
    is_doubtful: bool
    is_invisible: bool


class Drawing:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page
        self.rules: list[Rule] = []
        # These are all thin shapes and the sides of outlined rectangles, in any colour.
        self.strokes: list[_Box] = []
        self._pictures: list[_Box] = []
        self._texts: list[_Text] = []
        self._fills: dict[tuple[int, ...], list[_Box]] = defaultdict(list)
        objects = [raw.FPDFPage_GetObject(page.raw, at) for at in range(raw.FPDFPage_CountObjects(page))]
        self._add(objects, None, page.get_bbox())

    def count_pictures(self, least_side: float) -> int:
        return sum(min(right - left, top - bottom) > least_side for left, bottom, right, top in self._pictures)

    def is_covered(self) -> bool:
        """Tells whether a picture fills the page, as a scan does."""
        return self.count_pictures(0.8 * min(self._page.get_size())) > 0

    def remove_hidden_text(self) -> int:
        """Takes out each text that is likely to be hidden and that the page does not show, and returns how many.

        White text on a dark fill shows itself, and the invisible text of a scan lies on the letters in the picture.
        """
        plain, doubtful = list[_Text](), list[_Text]()
        for one in self._texts:
            blends_in = any(_is_within(one.box, fill) for fill in self._fills[one.colour][:_MOST_FILLS])
            # A space has no height, and must stay between its words.
            (doubtful if one.box[3] > one.box[1] and (one.is_doubtful or blends_in) else plain).append(one)
        # Scans are slow to render, and their text is known by being nearly all invisible.
        if not doubtful or (self.is_covered() and len(doubtful) > 4 * len(plain)):
            return 0
        scale = _RENDERED_SIDE / max(self._page.get_size())
        _set_active(plain, False)
        drawn = self._page.render(scale=scale, grayscale=True)
        _set_active(doubtful, False)
        bare = self._page.render(scale=scale, grayscale=True)
        shown = [one for one in doubtful if self._shows(one.box, one.is_invisible, drawn, bare)]
        _set_active(plain + shown, True)
        return len(doubtful) - len(shown)

    def _add(self, objects: list[Any], to_page: pypdfium2.PdfMatrix | None, window: _Box, opacity: float = 1) -> None:
        edges, colour = [c_float() for _ in range(4)], [c_uint() for _ in range(4)]
        for one in objects:
            kind = raw.FPDFPageObj_GetType(one)
            raw.FPDFPageObj_GetBounds(one, *edges)
            raw.FPDFPageObj_GetFillColor(one, *colour)
            box = edges[0].value, edges[1].value, edges[2].value, edges[3].value
            left, bottom, right, top = box = to_page.on_rect(*box) if to_page else box
            rough_colour = colour[0].value // 32, colour[1].value // 32, colour[2].value // 32
            self.strokes += _strokes(one, box) if kind == raw.FPDF_PAGEOBJ_PATH else []
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                mode, alpha = raw.FPDFTextObj_GetTextRenderMode(one), opacity * colour[3].value / 255
                is_faint = alpha * (255 - min(colour[0].value, colour[1].value, colour[2].value)) < 2 * _LEAST_CONTRAST
                is_doubtful = is_faint or mode in _UNFILLED or not _is_within(box, _clipped(window, one, to_page))
                self._texts.append(_Text(one, box, rough_colour, is_doubtful, mode in _INVISIBLE or not alpha))
            elif kind == raw.FPDF_PAGEOBJ_PATH and top - bottom < _THICKEST_RULE < right - left and _is_dark(one):
                self.rules.append((left, right, (bottom + top) / 2))
            elif kind == raw.FPDF_PAGEOBJ_PATH and top - bottom > _THICKEST_RULE and _is_filled(one):
                self._fills[rough_colour].append(box)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self._pictures.append(box)
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                raw.FPDFPageObj_GetMatrix(one, matrix := raw.FS_MATRIX())
                parts = [raw.FPDFFormObj_GetObject(one, at) for at in range(raw.FPDFFormObj_CountObjects(one))]
                placement = pypdfium2.PdfMatrix.from_raw(matrix).multiply(to_page or pypdfium2.PdfMatrix())
                self._add(parts, placement, _clipped(window, one, to_page), opacity * colour[3].value / 255)

    def _shows(self, box: _Box, is_invisible: bool, drawn: pypdfium2.PdfBitmap, bare: pypdfium2.PdfBitmap) -> bool:
        """Tells whether the text changes the page, or stands for letters that a picture or outlines show."""
        behind = self._pixels(bare, box)
        if max(map(abs, map(sub, self._pixels(drawn, box), behind)), default=0) >= _LEAST_CONTRAST:
            return True
        on_picture = any(_is_within(box, picture) for picture in self._pictures)
        return (on_picture or is_invisible) and max(behind, default=0) - min(behind, default=0) >= _LEAST_CONTRAST

    def _pixels(self, image: pypdfium2.PdfBitmap, box: _Box) -> bytes:
        to_pixel = image.get_posconv(self._page).to_bitmap
        # The margin gives a letter that fills its box, such as an I, something to differ from.
        xs, ys = zip(to_pixel(box[0] - 1, box[1] - 1), to_pixel(box[2] + 1, box[3] + 1), strict=True)
        left, right = max(min(xs), 0), max(min(max(xs), image.width), 0)
        pixels = memoryview(image.buffer).cast("B")
        rows = range(max(min(ys), 0) * image.stride, min(max(ys), image.height) * image.stride, image.stride)
        return b"".join(pixels[row + left : row + right] for row in rows)


def _clipped(window: _Box, one: Any, to_page: pypdfium2.PdfMatrix | None) -> _Box:
    """Returns the part of the window that lies within the bounds of the object's clipping paths."""
    clip = raw.FPDFPageObj_GetClipPath(one)
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        points = [(c_float(), c_float()) for _ in range(raw.FPDFClipPath_CountPathSegments(clip, path))]
        for at, point in enumerate(points):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, at), *point)
        xs, ys = [x.value for x, _ in points] or [0], [y.value for _, y in points] or [0]
        box = min(xs), min(ys), max(xs), max(ys)
        left, bottom, right, top = to_page.on_rect(*box) if to_page else box
        window = max(left, window[0]), max(bottom, window[1]), min(right, window[2]), min(top, window[3])
    return window


def _is_within(box: _Box, outer: _Box) -> bool:
    """The box's centre decides."""
    return outer[0] < (box[0] + box[2]) / 2 < outer[2] and outer[1] < (box[1] + box[3]) / 2 < outer[3]


def _strokes(path: Any, box: _Box) -> list[_Box]:
    left, bottom, right, top = box
    if min(right - left, top - bottom) < 2 * _THICKEST_RULE:
        return [box]
    raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked := c_int())
    if not is_stroked or raw.FPDFPath_CountSegments(path) not in (4, 5):
        return []
    return [*((left, y, right, y) for y in (bottom, top)), *((x, bottom, x, top) for x in (left, right))]


def _is_filled(path: Any) -> bool:
    raw.FPDFPath_GetDrawMode(path, fill_mode := c_int(), c_int())
    return bool(fill_mode)


def _is_dark(path: Any) -> bool:
    """A white or yellow line decorates a text, and does not strike it out."""
    raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked := c_int())
    red, green, *_ = colour = [c_uint() for _ in range(4)]
    (raw.FPDFPageObj_GetStrokeColor if is_stroked else raw.FPDFPageObj_GetFillColor)(path, *colour)
    return min(red.value, green.value) < 200


def _set_active(texts: list[_Text], is_active: bool) -> None:
    """PDFium neither draws nor reads an object that is not active."""
    for one in texts:
        raw.FPDFPageObj_SetIsActive(one.text, is_active)
