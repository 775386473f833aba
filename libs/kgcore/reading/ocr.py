"""Reads scans, if the `ocr` extra is installed. Its models come with it, so nothing is fetched."""

import io
from functools import cache
from importlib.util import find_spec
from statistics import mean
from typing import Any

from kgcore.errors import Rejected
from kgcore.reading.capped import allow
from kgcore.reading.columns import Line, arrange
from kgcore.reading.content import Content
from kgcore.reading.decoding import MIB
from kgcore.reading.page_layout import Piece, join_pages

# The library shrinks a picture that has more pixels on a side.
LONGEST_SIDE = 2000

_MEMORY = 4096 * MIB
_SECONDS_PER_PAGE = 120
# Below this mean confidence, a page is in a script that the model does not know, or is too poor to trust.
_LEAST_CONFIDENCE = 0.9
_SHORTEST_PROSE = 25


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def no_text(what: str) -> Rejected:
    advice = "OCR found none that it can read." if is_installed() else "To read scans, pip install 'kgstream[ocr]'."
    return Rejected("no_text_layer", f"The {what} has no text layer. {advice}")


def read_picture(data: bytes, max_bytes: int) -> Content:
    if not is_installed():
        raise no_text("picture")
    from PIL import Image, ImageOps, ImageSequence

    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF")))
    text, page_starts = join_pages([arrange(recognize(ImageOps.exif_transpose(frame))) for frame in frames])
    if not text:
        raise no_text("picture")
    return Content(text, page_starts=page_starts)


def recognize(image: Any) -> list[Line]:
    """Returns the lines in a Pillow image from the top down, or none if they cannot be trusted."""
    allow(_MEMORY, _SECONDS_PER_PAGE)
    darkest, lightest = image.convert("L").getextrema()
    if darkest == lightest:
        return []
    found = _engine()(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    if not found.txts or mean(found.scores) < _LEAST_CONFIDENCE:
        return []
    # A box's height depends on its letters, so the usual height stands for all.
    height = float(mean(float(box[3][1] - box[0][1]) for box in found.boxes)) * 0.7
    pieces = [
        Piece(text.strip(), float(box[:, 0].min()), float(box[:, 0].max()), -float(box[:, 1].mean()), height)
        for text, box in zip(found.txts, found.boxes, strict=True)
        if text.strip()
    ]
    return [[piece] for piece in _with_captions_apart(pieces)]


def _with_captions_apart(lines: Line) -> Line:
    """Moves a caption that stands beside a column out of that column's sentence, to the last full stop above it."""
    beside = [
        at
        for at, (above, line, below) in enumerate(zip(lines, lines[1:], lines[2:], strict=False), start=1)
        if above.overlaps(below) and not (line.overlaps(above) or line.overlaps(below)) and below.text[0].islower()
    ]
    # Several such lines are a second column, and one among short lines is a table's cell.
    if len(beside) != 1 or len(lines[(at := beside[0]) - 1].text) < _SHORTEST_PROSE:
        return lines
    stop = max((above + 1 for above in range(at) if lines[above].text.rstrip("”’\"'")[-1:] in ".!?"), default=0)
    return [*lines[:stop], lines[at], *lines[stop:at], *lines[at + 1 :]]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Every line is kept, so that the mean confidence sees the bad ones. More threads would only multiply the CPU time.
    return RapidOCR(params={"Global.text_score": 0, "EngineConfig.onnxruntime.intra_op_num_threads": 2})
