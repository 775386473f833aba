"""Decodes bytes to text, and checks the limit on a file's size."""

import re
from contextlib import suppress

from kgcore.errors import Rejected, TooLarge
from kgcore.text.sanitize import storable

MIB = 1 << 20
# These set a terminal's colours and cursor, and are common in saved logs.
TERMINAL_CODE = r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)"

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_WESTERN = "Windows-1252"
# These are seldom used, and win by chance on short texts. So do the code pages of DOS, old Macs and mainframes.
_RARE = ("iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "iso8859-16", "cp1258")
# A wrong code page shows as a control character, a symbol within a word, or an accented capital after small letters.
_GARBLED = re.compile(
    r"[\x80-\x9f\ufffd]|[^\W\d][¡-¬¯-³¶¸-º¼-¿‚„†‡‰ˆ˜˛ˇ˘]+[a-zß-ÿ]"
    r"|(?:£[aouóêy]|[¥¯¾][a-zß-ÿ])[a-zß-ÿ]|\b[a-z]{2,}[À-ÖØ-ÞŒŠŸŽ]"
)
# Read as Windows-1252, other code pages put letters where Western spelling does not: Kovaèiæ, Toruñ, Dvoøák, Jânis.
# Other scripts give runs of accented letters and symbols.
_UNWESTERN = re.compile(
    r"""â(?![bcglmnpqt][a-zé]|(?<=iâ)n) | ê(?![lmnpqtvx]|ch|er|s?\b) | ô(?![lmnp][a-zéô]|t|(?<=iô)n) | û(?![lt]|re|r\b)
      | î(?![lmn][a-z]|t|ch) | è(?![b-df-hjl-np-tv-z]{1,2}[aeio]|qu|s?\b) | [aei]è\b | [a-z]ç[b-df-hj-np-tv-z]
      | iæ(?![b-df-z]) | æ[aiou] | [aeioá]ø | ø[áí] | [pt]ø[ei] | ñ(?![aeiouáéíóú]) | ã(?![eios]) | õ(?!e) | [ìù]\w
      | [aeo][ìò] | ò[aá] | [ae]ù | œ(?![dilu]) | [þðý] | [a-z]{3}[³¹¾¸] | (?:[ªº±]|\B[©®])(?-i:[a-z]{2})
      | (?=[¡-ÿ]{0,2}[À-ÖØ-öø-ÿ]) (?:[¡-ÿ]{3} | (?<![a-z])[¡-ÿ]{2}(?![a-z]))""",
    re.VERBOSE | re.IGNORECASE,
)
_ACCENTED = re.compile(r"[^\W\x00-\x7f]")
# The detector knows prose. It scores a list of names lower than this, and may then take Western names for Czech.
_PROSE = 0.08
_CLEAR_LEAD = 1.3
_ENOUGH_LETTERS = 6
# A right reading may have this many faults for each letter outside ASCII.
_FEW_FAULTS, _SOME_ODD_NAMES = 0.01, 0.15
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
    """Refuses a guess that is in doubt, unless the file reads as ordinary Western text."""
    import chardet

    sample = re.sub(TERMINAL_CODE.encode(), b"", data).removesuffix(b"\x1a")
    eras, size = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO, len(data) or 1
    best, *others = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=eras, exclude_encodings=_RARE, max_bytes=size, prefer_superset=True
    )
    encoding, language = best["encoding"], best["language"]
    if encoding is None:
        raise Rejected("binary_file", "The file looks binary. If it is text, name its encoding with --encoding.")
    if data.isascii() or encoding.lower().startswith("utf"):
        return encoding
    _check_stray_bytes(data)
    text, western = data.decode(encoding, "replace"), data.decode(_WESTERN, "replace")
    is_garbled = _fault_rate(_GARBLED, text) > _FEW_FAULTS
    # Without other guesses, the file has declared its encoding.
    if not others and not is_garbled:
        return encoding
    close = (one for one in others if _CLEAR_LEAD * one["confidence"] > best["confidence"])
    rivals = (data.decode(one["encoding"] or encoding, "replace") for one in close if one["language"] != language)
    is_clear = language != "en" and all(one == text or _fault_rate(_GARBLED, one) > _FEW_FAULTS for one in rivals)
    is_prose, has_evidence = best["confidence"] >= _PROSE, len(_ACCENTED.findall(western)) >= _ENOUGH_LETTERS
    odd = _fault_rate(_GARBLED, western) + _fault_rate(_UNWESTERN, western)
    # The detector lacks some Western languages, such as Albanian, so faultless spelling outweighs even a clear guess.
    is_western = (has_evidence and not odd) if is_clear and is_prose else odd <= _SOME_ODD_NAMES
    if others and is_western:
        return _WESTERN
    if is_clear and (is_prose or has_evidence) and (odd or text == western) and not is_garbled:
        return encoding
    place = _GARBLED.search(western) or _UNWESTERN.search(western) or _ACCENTED.search(western)
    shown = western[max(place.start() - 8, 0) : place.end() + 8] if place else western[:20]
    raise Rejected("bad_encoding", f"The file's encoding is in doubt: {_WESTERN} would give {shown!r}. {_ADVICE}")


def _fault_rate(fault: re.Pattern[str], text: str) -> float:
    return len(fault.findall(text)) / max(len(_ACCENTED.findall(text)), 1)


def _check_stray_bytes(data: bytes) -> None:
    text = data.decode(errors="replace")
    if 0 < 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        message = f"The file looks like UTF-8 with a stray byte in line {line}. Mend that, or use --encoding."
        raise Rejected("bad_encoding", message)


def check_size(size: int, max_bytes: int, what: str = "The file") -> None:
    if size > max_bytes:
        raise TooLarge("too_large", f"{what} is over the limit of {max_bytes / MIB:g} MiB (KGSTREAM_MAX_FILE_MB).")
