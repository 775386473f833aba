"""Decodes bytes to text, and checks the limit on a file's size."""

import re
from contextlib import suppress

from kgcore.errors import Rejected, TooLarge
from kgcore.text.sanitize import storable

MIB = 1 << 20
# These set a terminal's colours and cursor, and are common in saved logs.
TERMINAL_CODE = r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)"

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_ACCENTED_WORD = re.compile(rb"[a-z][\x80-\xff]|[\x80-\xff][a-z]")
_DECLARATION = re.compile(rb"(?:charset|encoding)=", re.IGNORECASE)
_WESTERN = "Windows-1252"
# Rarer encodings would win by chance on short texts, so they count only in markup that may declare them.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "ascii"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8-r", "koi8-u"),
    *("iso8859-1", "iso8859-2", "iso8859-5", "iso8859-7", "gb18030", "big5", "cp932", "euc-jp", "iso-2022-jp", "cp949"),
)
# The detector knows prose. It scores a list of names lower than this, and takes Albanian for weak Lithuanian.
_LEAST_CONFIDENCE, _LEAST_BALTIC_CONFIDENCE = 0.08, 0.16
# These are shares of the best guess's confidence.
_ABOUT_AS_GOOD, _FAR_BEHIND = 0.85, 0.5
# A few names are too little for the detector, but no Western word is spelt like Kovaèiæ, Toruñ, Doðan or Micha³.
_UNWESTERN = re.compile(
    r"[a-z]{3}[³¸¯¹¾]|(?<!\d)[ª¯³¸-º][a-z]{2}|[ðþý]|ñ(?![aeiouáéíóú])|ã(?![eiosz]|\b)"
    r"|è[aeiou]|[ìù]\w|aù|iæ\b|(?:[aei]|(?<!ci)o)è\b|ø[áí]",
    re.IGNORECASE,
)
_MOST_UNWESTERN = 0.15
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding."


def decode(data: bytes, encoding: str | None = None) -> str:
    """Returns the text without its byte order mark."""
    # Valid UTF-8 is beyond doubt, unless control characters show UTF-16, an escape code or a binary file.
    if not encoding and not _CONTROL.search(data):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    encoding = encoding or _detect(data)
    try:
        return storable(data.decode(encoding).removeprefix("\ufeff"))
    except UnicodeError as error:
        place = f" at byte {error.start}" if isinstance(error, UnicodeDecodeError) else ""
        raise Rejected("bad_encoding", f"The file is not valid {encoding}{place}. {_ADVICE}") from None
    except (LookupError, ValueError):
        raise Rejected("bad_encoding", f"{encoding!r} is not a known text encoding.") from None


def _detect(data: bytes) -> str:
    """Takes Windows-1252 if no guess is much better, and another encoding if it is far ahead of that."""
    import chardet

    sample, among = re.sub(TERMINAL_CODE.encode(), b"", data).removesuffix(b"\x1a"), None
    if not _DECLARATION.search(data, 0, 4096):
        sample, among = _telling_words(sample), _USUAL
    best, *others = chardet.detect_all(
        sample, ignore_threshold=True, max_bytes=len(data) or 1, include_encodings=among, prefer_superset=True
    )
    encoding, confidence = best["encoding"], best["confidence"]
    if encoding is None:
        raise Rejected("binary_file", "The file looks binary. If it is text, name its encoding with --encoding.")
    if others:
        _check_stray_bytes(data)
    western = data.decode(_WESTERN, "replace")
    close = (one for one in (best, *others) if one["confidence"] >= _FAR_BEHIND * confidence)
    rival = next((one for one in close if data.decode(one["encoding"] or encoding, "replace") == western), None)
    if rival and rival["confidence"] >= _ABOUT_AS_GOOD * confidence:
        # Icelandic, Czech and Slovak prose does have ð, þ or ý.
        is_exempt = rival["language"] in ("is", "cs", "sk") and confidence >= _LEAST_CONFIDENCE
        is_declared = among is None and not others
        if is_exempt or is_declared or not _is_misspelt(western):
            return rival["encoding"] or encoding
    if not rival and confidence >= (_LEAST_BALTIC_CONFIDENCE if encoding == "Windows-1257" else _LEAST_CONFIDENCE):
        return encoding
    raise Rejected("bad_encoding", f"The file's encoding is in doubt, though it may be {encoding}. {_ADVICE}")


def _telling_words(data: bytes) -> bytes:
    """Leaves out long stretches of ASCII, since English would outvote the Polish or Turkish names in it."""
    if _CONTROL.search(data) or not _ACCENTED_WORD.search(data):
        return data
    words = data.split()
    kept = {near for at, word in enumerate(words) if not word.isascii() for near in range(at - 2, at + 3)}
    return b" ".join(word for at, word in enumerate(words) if at in kept)


def _is_misspelt(western: str) -> bool:
    accented = len(re.findall(r"[^\W\x00-\x7f]", western))
    return len(_UNWESTERN.findall(western)) > _MOST_UNWESTERN * accented


def _check_stray_bytes(data: bytes) -> None:
    text = data.decode(errors="replace")
    if 0 < 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        message = f"The file looks like UTF-8 with a stray byte in line {line}. Mend that, or use --encoding."
        raise Rejected("bad_encoding", message)


def check_size(size: int, max_bytes: int, what: str = "The file") -> None:
    if size > max_bytes:
        raise TooLarge("too_large", f"{what} is over the limit of {max_bytes / MIB:g} MiB (KGSTREAM_MAX_FILE_MB).")
