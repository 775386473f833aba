"""Reads mail: one message, or a mailbox in the mbox format."""

import base64
import codecs
import email.policy
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from email.headerregistry import BaseHeader, HeaderRegistry, UnstructuredHeader
from email.message import MIMEPart
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import Any

from kgcore.errors import Rejected, TooLarge
from kgcore.model.notes import Note
from kgcore.reading.blocks import has_words
from kgcore.reading.content import Content, unread
from kgcore.reading.decoding import decode
from kgcore.reading.html import parse_html, render, unread_pictures
from kgcore.text.sanitize import one_line

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_TRANSFER = "Content-Transfer-Encoding"
# The parser's time is quadratic in a header's length, and far worse for the MIME headers, which have parameters.
_LONGEST_HEADER, _LONGEST_MIME_HEADER = 100_000, 8_000
# A header's encoded words often name a character set that is too narrow, or by a name that Python lacks.
_CHARSET = re.compile(r"(?<==\?)[\w-]++(?=\?)")
_WIDER = {"gb2312": "gb18030", "iso-8859-1": "cp1252", "iso-8859-8-i": "cp1255", "ks_c_5601-1987": "cp949"}
_SEPARATOR = re.compile(rb"(?<![^\r\n])From \S++ (?=[^\r\n]{0,60}\d:\d\d)[^\r\n]*+[\r\n]++(?=[\w-]++:)")
_ESCAPED_FROM = re.compile(rb"^>(>*+From )", re.MULTILINE)
_MESSAGE_ID = re.compile(rb"(?:[^\r\n]++\r?\n)*?Message-ID:\s*+<([!-;=?-~]{1,250})>", re.IGNORECASE)


class _Headers(HeaderRegistry):
    def __init__(self) -> None:
        super().__init__()
        # These are read as they were written, since the parser of addresses drops the names that break its rules.
        self.registry |= dict.fromkeys(map(str.lower, _HEADERS), UnstructuredHeader)

    def __call__(self, name: str, value: Any) -> BaseHeader:
        limit = _LONGEST_MIME_HEADER if name.lower().startswith("content-") else _LONGEST_HEADER
        if len(value) > limit:
            raise TooLarge("too_large", f"The mail's {name} header is over the limit of {limit:,} characters.")
        return super().__call__(name, _CHARSET.sub(lambda word: _WIDER.get(word[0].lower(), word[0]), value))


_POLICY = email.policy.default.clone(header_factory=_Headers())


def split_mailbox(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yields each message with a name that stays the same when other messages come and go."""
    seen: Counter[str] = Counter()
    for message in filter(bytes.strip, _SEPARATOR.split(_as_ascii_compatible(data))):
        header = _MESSAGE_ID.match(message)
        name = header[1].decode() if header else sha256(message.strip()).hexdigest()[:16]
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}", _ESCAPED_FROM.sub(rb"\1", message)


def read_mail(data: bytes, encoding: str | None, max_bytes: int) -> Content:
    """A mailbox that was not split beforehand gives the text of all its messages, and no title or date."""
    data = _as_ascii_compatible(data).lstrip()
    sources = [message for _, message in split_mailbox(data)] if _SEPARATOR.match(data) else [data]
    messages = [_parse(source, encoding) for source in sources]
    pieces = [piece for message in messages for piece in _read_part(message, encoding, max_bytes)]
    text = "\n\n".join(piece for piece in pieces if isinstance(piece, str) and piece)
    notes = tuple(piece for piece in pieces if isinstance(piece, Note))
    if len(messages) > 1:
        return Content(text, unread_parts=notes)
    date, written = None, str(messages[0].get("Date", ""))
    with suppress(ValueError):
        date = parsedate_to_datetime(written).date().isoformat()
    notes += unread("date", written, int(bool(written) and not date))
    return Content(text, one_line(messages[0].get("Subject", "")) or None, date=date, unread_parts=notes)


def _parse(source: bytes, encoding: str | None) -> MIMEPart:
    """Old mail has headers in a code page, which the parser would take for UTF-8."""
    headers, *rest = re.split(rb"(\n\r?\n|\r\r)", source, maxsplit=1)
    headers = headers if headers.isascii() else decode(headers, encoding).encode()
    return email.message_from_bytes(b"".join([headers, *rest]), policy=_POLICY)


def _as_ascii_compatible(data: bytes) -> bytes:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16", "replace").encode() if is_wide else data.removeprefix(codecs.BOM_UTF8)


def _read_part(part: MIMEPart, encoding: str | None, max_bytes: int) -> Iterator[str | Note]:
    yield "\n".join(f"- {name}: {one_line(part[name])}" for name in _HEADERS if part[name])
    kind, transfer = part.get_content_type(), part[_TRANSFER] and part[_TRANSFER].cte
    if transfer:
        # The parser leaves a body undecoded if a space or a comment follows the name.
        part.replace_header(_TRANSFER, transfer)
    if kind == "message/rfc822" and transfer == "base64":
        # The standard forbids this, so the parser takes the base64 for the forwarded mail's text.
        source = base64.b64decode(str(next(part.iter_parts()).get_payload()))
        yield from _read_part(_parse(source, encoding), encoding, max_bytes)
    elif part.is_multipart():
        readings = [list(_read_part(child, encoding, max_bytes)) for child in part.iter_parts()]
        if kind == "multipart/alternative":
            # The last form is the one that people see, and only it shows tables and what is struck out.
            readable = [one for one in readings if any(isinstance(piece, str) and has_words(piece) for piece in one)]
            readings = readable[-1:] or readings
        yield from (piece for reading in readings for piece in reading)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        text = _body(part, encoding).replace("\r\n", "\n")
        if str(part.get_param("delsp")).lower() == "yes":
            text = text.replace(" \n", "")
        if kind == "text/html":
            text = render(root := parse_html(text)[0], max_bytes)
            yield from unread_pictures(root)
        yield text.strip()
    else:
        yield from unread("attachment", part.get_filename() or kind)


def _body(part: MIMEPart, encoding: str | None) -> str:
    data = part.get_payload(decode=True)
    if not isinstance(data, bytes) or any("Base64Length" in type(defect).__name__ for defect in part.defects):
        raise Rejected("damaged_file", "The mail's text is cut short, or is not valid base64.")
    # Mail programs often declare a character set that is too narrow for the text, and Latin-1 accepts any bytes.
    declared = part.get_content_charset()
    for charset in ("utf-8", "cp1252") if declared in ("iso-8859-1", "latin1", "windows-1252") else (declared,):
        with suppress(Rejected):
            return decode(data, encoding or charset)
    return decode(data, encoding)
