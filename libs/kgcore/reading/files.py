"""Reads a file's text. The format is decided by the content's signature, or by the name if there is none."""

import re
from functools import partial
from pathlib import PurePath
from pkgutil import resolve_name

from msgspec.structs import replace

from kgcore.errors import Rejected
from kgcore.reading.capped import read_capped
from kgcore.reading.content import FORMULA, Content, unread
from kgcore.reading.decoding import check_size, decode
from kgcore.reading.markdown import read_markdown
from kgcore.text.sanitize import storable

# A reader is named here and imported when it is first needed. These take bytes and the limit on size.
_BY_SIGNATURE = {
    rb"(?:\xef\xbb\xbf)?\s{0,1024}%PDF-\d": "pdf:read_pdf",
    rb"PK\x03\x04|PK\x05\x06": "archives:read_archive",
    rb"\x89PNG|\xff\xd8\xff|II\*\x00|MM\x00\*": "ocr:read_picture",
}
# These take text.
_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv"), "tables:read_csv"),
    **dict.fromkeys((".srt", ".vtt"), "captions:read_captions"),
    ".json": "records:read_json",
    ".xml": "records:read_xml",
}
_BINARY_SUFFIXES = (".pdf", ".docx", ".epub", ".pptx", ".xlsx")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_HTML = re.compile(r"\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s+html|html[\s>])", re.DOTALL | re.I)
_MIME_HEADER = re.compile(rb"(?:From .*+\n)?(?:(?:[\w-]++:|[ \t]).*+\n){1,500}?MIME-Version:", re.IGNORECASE)

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OLD_OFFICE_ADVICE = {
    ".doc": "The file is in Word's old format. Save it as DOCX.",
    ".xls": "The file is in Excel's old format. Save it as XLSX.",
    ".ppt": "The file is in PowerPoint's old format. Save it as PPTX.",
    ".msg": "The file is an Outlook message. Save it as EML or as text.",
}
_UNSUPPORTED = {
    _OLD_OFFICE: "The file is an old or encrypted Office file. Save it as DOCX, XLSX or PPTX, without a password.",
    b"{\\rtf": "The file is RTF. Save it as DOCX or as text.",
    b"\x1f\x8b": "The file is compressed with gzip. Unpack it first.",
}
# Markup up to this size cannot keep a reader busy for long, so it is read without a child process.
_LARGEST_UNCAPPED = 32 * 1024


def is_json_lines(filename: str) -> bool:
    return filename.lower().endswith((".jsonl", ".ndjson"))


def holds_many_documents(filename: str) -> bool:
    return is_json_lines(filename) or filename.lower().endswith(".mbox")


def read_file(data: bytes, filename: str, *, encoding: str | None = None, max_bytes: int) -> Content:
    """Plain text and Markdown come back unchanged."""
    check_size(len(data), max_bytes)
    if not data:
        raise Rejected("empty_file", "The file is empty.")
    suffix = PurePath(filename).suffix.lower()
    if reader := _binary_reader(data, suffix):
        return read_capped(partial(_run, reader, (data, max_bytes), max_bytes), len(data), max_bytes)
    if suffix in (".eml", ".mbox") or _MIME_HEADER.match(data):
        read = partial(_run, "mail:read_mail", (data, encoding, max_bytes), max_bytes)
    else:
        text = decode(data, encoding)
        if suffix in _MARKDOWN_SUFFIXES:
            return read_markdown(text)
        if suffix in _HTML_SUFFIXES or _HTML.match(text):
            read = partial(_run, "boilerplate:read_web_page", (text, max_bytes), max_bytes)
        elif reader := _BY_SUFFIX.get(".vtt" if text.startswith("WEBVTT") else suffix):
            read = partial(_run, reader, (text,), max_bytes)
        else:
            return replace(read_markdown(text), title=None)
    return read() if len(data) <= _LARGEST_UNCAPPED else read_capped(read, len(data), max_bytes)


def _binary_reader(data: bytes, suffix: str) -> str | None:
    """Returns None for what may be text, and refuses the formats that have no reader."""
    start = max(data.find(b"%PDF-", 0, 1024), 0) if suffix == ".pdf" else 0
    for signature, reader in _BY_SIGNATURE.items():
        if re.compile(signature).match(data, start):
            return reader
    for signature, message in _UNSUPPORTED.items():
        if data.startswith(signature):
            advice = _OLD_OFFICE_ADVICE.get(suffix, message) if signature == _OLD_OFFICE else message
            raise Rejected("unsupported_format", advice)
    if suffix in _BINARY_SUFFIXES:
        raise Rejected("damaged_file", f"The file is named {suffix}, but is damaged or in another format.")
    return None


def _run(reader: str, arguments: tuple[object, ...], max_bytes: int) -> Content:
    read = resolve_name(f"kgcore.reading.{reader}")
    try:
        content: Content = read(*arguments)
    except (Rejected, MemoryError):
        raise
    except Exception as error:  # The libraries have no common error for a malformed file.
        raise Rejected("damaged_file", f"The file is damaged or cut short: {storable(str(error))[:200]}") from error
    text = storable(content.text)
    check_size(len(text.encode()), max_bytes, "The file's text")
    notes = content.unread_parts + unread("formula", "formulas", text.count(FORMULA))
    return replace(content, text=text, title=content.title and storable(content.title), unread_parts=notes)
