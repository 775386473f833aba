"""Makes submissions from files, folders and standard input."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import BinaryIO

from kgcore.errors import Problem, Rejected
from kgcore.intake.submissions import Refused, check_date, check_id, check_workspace, expand
from kgcore.model.run import DEFAULT_WORKSPACE, Options, Submission
from kgcore.reading.decoding import MIB, check_size
from kgcore.reading.files import holds_many_documents

STANDARD_INPUT = "-"
STANDARD_INPUT_ID = "stdin"
# A folder gives these unasked. A file that the user names is read whatever its suffix.
DOCUMENT_SUFFIXES = frozenset(
    {".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".adoc", ".org"}
    | {".pdf", ".docx", ".epub", ".html", ".htm", ".xhtml", ".jsonl", ".ndjson"}
)
# These can be read too, but often hold secrets or private mail, so a folder gives them only when asked.
OPTIONAL_SUFFIXES = frozenset(
    {".eml", ".mbox", ".pptx", ".xlsx", ".csv", ".tsv", ".srt", ".vtt", ".json", ".xml", ".log"}
)
# These mark hidden files, Word's lock files, and folders that programs fill.
_IGNORED_PREFIXES = (".", "~$", "__MACOSX", "__pycache__", "node_modules")
_JSON_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*+\{(?=.*"id"\s*:)(?=.*"text"\s*:)')

_DEFAULTS = Options()

log = logging.getLogger(__name__)


def gather(
    paths: Sequence[str],
    *,
    document_id: str | None = None,
    workspace: str = DEFAULT_WORKSPACE,
    options: Options = _DEFAULTS,
    encoding: str | None = None,
    date: str | None = None,
    include: Sequence[str] = (),
    max_bytes: int,
    is_stored: Callable[[str], bool] = lambda id: False,
) -> Iterator[Submission | Refused]:
    """Yields each document once, reading one file at a time. Invalid arguments raise before any file is read.

    `include` names what a folder gives besides the usual documents: suffixes such as `csv`, or patterns like `*.eml`.
    `is_stored` tells whether the workspace has a document, so that a file with two possible ids keeps its first.
    """
    check_workspace(workspace)
    date, patterns = check_date(date), _patterns(include)
    if document_id is not None:
        check_id(document_id)
        if len(paths) != 1 or os.path.isdir(paths[0]) or holds_many_documents(paths[0]):  # noqa: PTH112
            raise Rejected("bad_id", "An id names one document: give one file, not a folder, a mailbox or JSON Lines.")

    def submissions() -> Iterator[Submission | Refused]:
        for path, problem in _files(paths, patterns):
            name, *others = [STANDARD_INPUT_ID] if path == STANDARD_INPUT else file_ids(path)
            if others and not is_stored(name):
                name = next(filter(is_stored, others), name)
            id = document_id or name
            data = problem or _read(path, id, max_bytes)
            if isinstance(data, Problem):
                yield Refused(None if data.code == "bad_id" else id, workspace, data)
                continue
            if path == STANDARD_INPUT:
                name = document_id or (f"{name}.jsonl" if _JSON_DOCUMENT.match(data) else name)
            file = Submission(
                id=id, workspace=workspace, data=data, filename=name, encoding=encoding, date=date, options=options
            )
            yield from expand(file)

    return submissions()


def file_ids(path: str | Path) -> list[str]:
    """Returns the path relative to the working directory, with any bytes that are not UTF-8 escaped.

    A file outside that directory can have its absolute path as its id too. The form in which it was given comes first.
    """
    forms = [Path(os.path.abspath(path))]  # noqa: PTH100 (resolving would follow links)
    # On Windows, a file on another drive has no relative path.
    with suppress(ValueError):
        relative = Path(os.path.relpath(forms[0]))
        forms = [relative] if os.pardir not in relative.parts else [relative, *forms]
    forms.sort(key=lambda form: form.is_absolute() != Path(path).is_absolute())
    return [os.fsencode(form.as_posix()).decode(errors="backslashreplace") for form in forms]


def file_id(path: str | Path) -> str:
    return file_ids(path)[0]


def _patterns(include: Sequence[str]) -> list[str]:
    """A word may be a suffix or a whole name, so it gives a pattern for each."""
    listed = include if isinstance(include, str) else ",".join(include)
    words = [word.strip() for word in listed.lower().split(",") if word.strip("./ ")]
    return [*words, *(f"*.{word.lstrip('.')}" for word in words)]


def _files(paths: Sequence[str], patterns: list[str]) -> Iterator[tuple[str, Problem | None]]:
    seen: set[str] = set()
    for given in paths:
        is_folder = given != STANDARD_INPUT and os.path.isdir(given)  # noqa: PTH112 (never raises)
        for path, problem in _folder(given, patterns) if is_folder else [(given, None)]:
            if seen.isdisjoint(ids := file_ids(path)):
                seen.update(ids)
                yield path, problem


def _folder(root: str, patterns: list[str]) -> Iterator[tuple[str, Problem | None]]:
    """Walks a folder in name order. Links to folders are not followed, since they can loop or lead far outside."""
    errors: list[OSError] = []
    skipped: list[str] = []
    found = False
    for folder, folders, names in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith(_IGNORED_PREFIXES))
        skipped += [file_id(Path(folder, name)) for name in folders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(_IGNORED_PREFIXES)):
            lowered = PurePath(os.path.relpath(path, root).lower())
            is_wanted = lowered.suffix in DOCUMENT_SUFFIXES or any(map(lowered.match, patterns))
            # Opening a pipe would wait for ever.
            if is_wanted and os.path.isfile(path):  # noqa: PTH113 (never raises)
                found = True
                yield str(path), None
            else:
                skipped.append(file_id(path))
    optional = sorted({PurePath(name).suffix.lower() for name in skipped} & OPTIONAL_SUFFIXES)
    advice = f" To read more, add --include {','.join(suffix[1:] for suffix in optional)}." if optional else ""
    if skipped:
        log.warning("Skipped %d in %r, such as %r.%s", len(skipped), file_id(root), skipped[:3], advice)
    for error in errors:
        yield error.filename, _unreadable(error.filename, error)
    if not found and not errors:
        kinds = " ".join(sorted(DOCUMENT_SUFFIXES))
        yield root, Problem("no_documents", f"The folder {file_id(root)} holds no documents ({kinds}).{advice}")


def _read(path: str, id: str, max_bytes: int) -> bytes | Problem:
    try:
        check_id(id)
        if path == STANDARD_INPUT:
            return _read_at_most(sys.stdin.buffer, max_bytes)
        with Path(path).open("rb") as stream:
            check_size(os.fstat(stream.fileno()).st_size, max_bytes)
            return _read_at_most(stream, max_bytes)
    except Rejected as error:
        return Problem("bad_id", f"{id!r}: {error}") if error.problem.code == "bad_id" else error.problem
    except OSError as error:
        return _unreadable(path, error)


def _read_at_most(stream: BinaryIO, max_bytes: int) -> bytes:
    data = bytearray()
    while chunk := stream.read(MIB):
        data += chunk
        check_size(len(data), max_bytes)
    return bytes(data)


def _unreadable(path: str, error: OSError) -> Problem:
    code = "file_not_found" if isinstance(error, FileNotFoundError) else "unreadable_file"
    return Problem(code, f"Cannot read {file_id(path)}: {error.strerror}.")
