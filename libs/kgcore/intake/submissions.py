"""Validates what people submit, as messages, JSON Lines or HTTP bodies, and turns it into submissions."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace
from pydantic import AfterValidator, BeforeValidator, Field

from kgcore.errors import Problem, Rejected, TooLarge
from kgcore.intake.options import OptionsBody
from kgcore.intake.validation import MAX_ID, TOO_DEEP, Clean, Name, at_most, validate
from kgcore.model.run import DEFAULT_WORKSPACE, Submission
from kgcore.reading.decoding import check_size, decode
from kgcore.text.dates import parse_date
from kgcore.text.sanitize import storable

MAX_TITLE = 1000
MAX_CORRELATION = 256
MAX_METADATA_BYTES = 64 * 1024
MAX_JSON_VALUES = 1_000_000

_WORKSPACE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")
_UNFIT_FOR_ID = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Refused(msgspec.Struct, frozen=True):
    """A document that could not be accepted. It keeps the id and the workspace if those were valid."""

    id: str | None
    workspace: str
    problem: Problem
    correlation: str | None = None


def check_workspace(name: object) -> str:
    """Returns the name if it is safe as a subject token and as a file name."""
    if not isinstance(name, str) or not _WORKSPACE.fullmatch(name):
        raise Rejected("bad_workspace", "A workspace's name is 1 to 64 of A-Z, a-z, 0-9, _ and - (not first).")
    return name


def check_id(id: object) -> str:
    if not isinstance(id, str) or not id.strip() or len(id) > MAX_ID or _UNFIT_FOR_ID.search(id):
        raise Rejected("bad_id", f"A document's id is a string of 1 to {MAX_ID} characters, none a control character.")
    return id


def check_correlation(value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_CORRELATION:
        raise Rejected("bad_field", f'"correlation" is a string of up to {MAX_CORRELATION} characters.')
    return storable(value)


def check_date(date: object) -> str | None:
    """Returns the year, month or day in ISO form. An empty string, which exports write for no date, gives None."""
    if date is None or date == "":
        return None
    if value := parse_date(str(date)[:MAX_ID]):
        return value
    raise Rejected("bad_field", '"date" must be a real year, month or day, such as 2015, 2015-06 or 2015-06-30.')


def _check_text(text: str) -> str:
    from kgcore.reading.sentences import has_sentences

    if not has_sentences(text):
        raise Rejected("empty_text", "The document has no words: it is empty, hidden, or whitespace and punctuation.")
    return text


class _DocumentBody(OptionsBody):
    id: Annotated[str, Field(min_length=1, max_length=MAX_ID), BeforeValidator(check_id)] = Field(
        description="Submitting an id again replaces that document."
    )
    workspace: Annotated[str, Field(pattern=f"^{_WORKSPACE.pattern}$"), BeforeValidator(check_workspace)] = (
        DEFAULT_WORKSPACE
    )
    title: Annotated[str, Field(max_length=MAX_TITLE), Clean] | None = None
    date: Annotated[str | None, BeforeValidator(check_date)] = Field(
        default=None, description="When the document was written, such as 2015, 2015-06 or 2015-06-30."
    )
    metadata: Annotated[dict[str, Any], Clean, at_most(MAX_METADATA_BYTES, "metadata")] = Field(default={})
    correlation: Annotated[str, Field(max_length=MAX_CORRELATION), BeforeValidator(check_correlation)] | None = Field(
        default=None, description="Comes back on every event of this request."
    )


class SubmissionBody(_DocumentBody):
    """A document as text."""

    text: Annotated[str, Clean, AfterValidator(_check_text)]


class _FileBody(_DocumentBody):
    data: bytes
    filename: Name | None = None
    encoding: Name | None = None


def parse_json(data: bytes) -> Submission | Refused:
    try:
        return parse_fields(load_object(data))
    except Rejected as error:
        return Refused(None, DEFAULT_WORKSPACE, error.problem)


def parse_fields(fields: Mapping[str, object]) -> Submission | Refused:
    """Validates the fields of `kg.ingest`. A file gives `data` (bytes), `filename` and `encoding` instead of `text`."""
    try:
        body = validate(_FileBody if isinstance(fields.get("data"), bytes) else SubmissionBody, fields)
    except Rejected as error:
        workspace = _if_valid(check_workspace, fields.get("workspace")) or DEFAULT_WORKSPACE
        correlation = _if_valid(check_correlation, fields.get("correlation"))
        return Refused(_if_valid(check_id, fields.get("id")), workspace, error.problem, correlation)
    own = {name: value for name, value in body if name not in OptionsBody.model_fields}
    if isinstance(body, _FileBody):
        own["filename"] = body.filename or body.id
    return Submission(**own, options=body.to_options())


def accepted(item: Submission | Refused) -> Submission:
    """Returns the submission, or raises the reason for its refusal."""
    if isinstance(item, Refused):
        raise Rejected.of(item.problem)
    return item


def expand(submission: Submission) -> Iterator[Submission | Refused]:
    """Yields the documents of a JSON Lines file or a mailbox, or else the submission itself.

    The file's workspace, date, metadata and options apply to each line that does not give its own.
    """
    from kgcore.reading.files import holds_many_documents, is_json_lines

    name = submission.filename or submission.id
    if submission.data is None or not holds_many_documents(name):
        yield submission
    elif is_json_lines(name):
        yield from _json_lines(submission, submission.data)
    else:
        from kgcore.reading.mail import split_mailbox

        for key, message in list(split_mailbox(submission.data)) or [("", b"")]:
            id = f"{submission.id[: MAX_ID - len(key) - 1]}#{key}".removesuffix("#")
            yield replace(submission, id=id, data=message, filename="message.eml")


def _json_lines(submission: Submission, data: bytes) -> Iterator[Submission | Refused]:
    try:
        text = decode(data, submission.encoding)
        if not text or text.isspace():
            raise Rejected("empty_file", "The file is empty.")
    except Rejected as error:
        yield Refused(submission.id, submission.workspace, error.problem, submission.correlation)
        return
    inherited = asdict(submission.options)
    inherited |= {name: getattr(submission, name) for name in ("workspace", "date", "metadata", "correlation")}
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if not line.strip():
            continue
        document = _parse_line(line, inherited, submission)
        if isinstance(document, Refused):
            message = f"Line {number} of {submission.filename or submission.id}: {document.problem.message}"
            document = replace(document, problem=Problem(document.problem.code, message))
        yield document


def with_text(submission: Submission, *, max_bytes: int) -> Submission:
    """Replaces a file's bytes by its text. A text without words is refused, so there is at least one group."""
    from kgcore.reading.files import read_file
    from kgcore.reading.markdown import read_markdown

    if submission.data is None:
        if submission.text is None:
            raise Rejected("no_text", 'The document has no "text".')
        text = storable(submission.text)
        check_size(len(text.encode()), max_bytes, "The text")
        content = replace(read_markdown(text), title=None, page_starts=submission.page_starts)
    else:
        filename = submission.filename or submission.id
        content = read_file(submission.data, filename, encoding=submission.encoding, max_bytes=max_bytes)
    return replace(
        submission,
        text=_check_text(content.text),
        page_starts=content.page_starts,
        title=submission.title or (content.title and content.title[:MAX_TITLE]),
        date=submission.date or content.date,
        unread_parts=submission.unread_parts or content.unread_parts,
        data=None,
    )


def _parse_line(line: str, inherited: Mapping[str, object], file: Submission) -> Submission | Refused:
    try:
        # Files that were joined end to end keep their byte order marks.
        fields = load_object(line.removeprefix("\ufeff").rstrip("\n"))
    except Rejected as error:
        return Refused(None, file.workspace, error.problem, file.correlation)
    # Data sets often number their rows.
    if type(fields.get("id")) is int:
        fields["id"] = str(fields["id"])
    return parse_fields({**inherited, **{name: value for name, value in fields.items() if value is not None}})


def load_object(data: bytes | str) -> dict[str, object]:
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data), "surrogatepass")
        _check_value_count(text)
        fields = json.loads(text, strict=False)
    except RecursionError:
        raise Rejected("too_deep", TOO_DEEP) from None
    except ValueError as error:
        cause = f"{error.msg} (character {error.pos + 1})" if isinstance(error, json.JSONDecodeError) else error
        raise Rejected("not_json", f"The document is not valid JSON: {cause}.") from None
    if not isinstance(fields, dict):
        raise Rejected("not_an_object", 'The document must be a JSON object with "id" and "text".')
    return fields


def _check_value_count(text: str) -> None:
    """Tiny values take many times their size in memory, so they are counted before they are built."""
    if len(text) > MAX_JSON_VALUES:
        skeleton = _JSON_STRING.sub("", text, count=2 * MAX_JSON_VALUES)
        if sum(map(skeleton.count, ",[{")) > MAX_JSON_VALUES:
            raise TooLarge("too_large", f"The JSON is over the limit of {MAX_JSON_VALUES:,} values.")


def _if_valid(check: Callable[[object], str], value: object) -> str | None:
    try:
        return check(value)
    except Rejected:
        return None
