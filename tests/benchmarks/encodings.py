"""How often text in a legacy encoding is read rightly, refused or misread.

python -m tests.benchmarks.encodings /usr/share/locale CORPUS.jsonl.gz...

The folder holds gettext catalogues, which give prose in many languages. Each corpus has English passages under `text`,
whose accented names also make the tables. Texts with an even checksum were used for tuning, so this takes the rest.
"""

import gettext
import gzip
import json
import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from kgcore.errors import Rejected
from kgcore.reading.decoding import decode

LANGUAGES = {
    "cp1252": "af ca da de es et eu fi fr ga gl is it nb nl pt pt_BR sq sv",
    "cp1250": "cs hr hu pl ro sk sl sr@latin",
    "iso8859-2": "cs hu pl sl",
    "cp1254": "tr",
    "cp1257": "et lt lv",
}
OTHER_SCRIPTS = {
    **{"cp1251": "be bg ru sr uk", "koi8-r": "ru", "cp1253": "el", "iso8859-7": "el", "cp1255": "he", "cp1256": "ar"},
    **{"cp874": "th", "gb18030": "zh_CN", "big5": "zh_TW", "cp932": "ja", "euc-jp": "ja", "euc-kr": "ko"},
}
SAMPLES = 20


def is_held_out(text):
    return zlib.crc32(text.encode()) % 2


def fits(text, encoding):
    return text.encode(encoding, "ignore").decode(encoding) == text


def is_telling(text, encoding):
    """Tells whether the text would change if it were taken for Windows-1252, or for ASCII if it is Windows-1252."""
    return text != text.encode(encoding).decode("ascii" if encoding == "cp1252" else "cp1252", "replace")


def messages(folder):
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        with path.open("rb") as file, suppress(ValueError, IndexError):
            catalogue = {} if path.name.startswith("iso_") else gettext.GNUTranslations(file)._catalog
            texts = (" ".join(text.split()) for source, text in catalogue.items() if source and source != text)
            yield from (text for text in texts if len(text) > 25 and not re.search(r"[%_<=\\/]|--", text))


def prose(folder, encoding):
    sentences = [text.rstrip(".") + "." for text in messages(folder) if is_held_out(text) and fits(text, encoding)]
    for kind, count in ("one sentence", 1), ("5 or 40 sentences", 5), ("5 or 40 sentences", 40):
        for start in random.sample(range(len(sentences) - count), SAMPLES) if len(sentences) > 60 else ():
            yield kind, " ".join(sentences[start : start + count])


def english(passages, encoding):
    texts = (" ".join(word for word in passage.split() if fits(word, encoding)) for passage in passages)
    texts = [text for text in texts if is_telling(text, encoding)]
    yield from (("English passage", text) for text in texts[:1000])
    names = {name for text in texts for name in re.findall(r"\b[A-Z]\w+ [^\W\da-z]\w+", text)}
    names = sorted(name for name in names if is_telling(name, encoding))
    for _ in range(50):
        yield "table of 15 names", "Name;Year\n" + "".join(f"{name};1999\n" for name in random.choices(names, k=15))


def everyday(passages):
    """Yields what Excel and Word save in the West: mostly ASCII, with a few accents, curly quotes or currency signs."""
    names = sorted({name for text in passages for name in re.findall(r"\b[A-Z]\w+ [A-Z]\w+", text)})
    plain = [name for name in names if name.isascii()]
    accented = [name for name in names if not name.isascii() and fits(name, "cp1252")]
    for text in random.sample([text for text in passages if re.search("['\"$]", text)], 200):
        rows = random.sample(plain, random.choice([3, 10, 40])) + random.sample(accented, random.randint(1, 3))
        sign = random.choice(["", "", "€", "£"])
        yield "CSV, a few accents", "".join(f"{name},{sign}{random.randint(1, 999)}\r\n" for name in sorted(rows))
        text = re.sub('"(.*?)"', r"“\1”", text.encode("ascii", "ignore").decode())
        yield "curly quotes", text.replace("'", "’").replace("$", sign)


def outcome(text, encoding):
    try:
        return "right" if decode(text.encode(encoding)) == text else "misread"
    except Rejected:
        return "refused"


def main(locales, *corpora):
    random.seed(0)
    passages = {
        json.loads(line)["text"] for path in corpora for line in gzip.decompress(Path(path).read_bytes()).splitlines()
    }
    passages = sorted(text for text in passages if is_held_out(text) and not text.isascii())
    results = defaultdict(Counter)
    for encoding, languages in (LANGUAGES | OTHER_SCRIPTS).items():
        samples = [sample for language in languages.split() for sample in prose(Path(locales, language), encoding)]
        for kind, text in samples + list(english(passages, encoding) if encoding in LANGUAGES else ()):
            if not text.isascii():
                results[encoding if encoding in LANGUAGES else "other scripts", kind][outcome(text, encoding)] += 1
    for kind, text in everyday(passages):
        results["cp1252", kind][outcome(text, "cp1252")] += not text.isascii()
    for (encoding, kind), counts in results.items():
        print(
            f"{encoding:14}{kind:20}{counts['right']:5} right{counts['refused']:5} refused{counts['misread']:4} misread"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
