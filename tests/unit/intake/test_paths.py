import io
import os
import re
from pathlib import Path

import pytest

from kgcore.errors import Rejected
from kgcore.intake.paths import gather
from kgcore.intake.submissions import Refused


def write(*names, content="Text."):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def gathered(*paths, **options):
    found = gather(paths, max_bytes=100, **options)
    return [(item.id, item.problem.code) if isinstance(item, Refused) else item.id for item in found]


def test_a_files_id_is_its_relative_path_however_it_is_spelled(tmp_path):
    write("a/notes.md", "b/notes.md")
    assert gathered("./a/notes.md", str(tmp_path / "b/notes.md"), "b/../a") == ["a/notes.md", "b/notes.md"]


def test_a_file_outside_the_working_directory_is_named_as_it_was_given_or_first_stored(tmp_path, monkeypatch):
    write("a.md", "work/b.md")
    monkeypatch.chdir("work")
    absolute = str(tmp_path / "a.md")
    assert gathered(absolute, "../a.md") == [absolute]
    assert gathered("../a.md", absolute) == ["../a.md"]
    assert gathered(str(tmp_path), is_stored={"../a.md"}.__contains__) == ["../a.md", "b.md"]
    assert gathered("..", is_stored={absolute}.__contains__) == [absolute, "b.md"]


def test_a_folder_gives_its_documents_in_order_and_says_what_it_skipped(caplog):
    write("z.txt", "A.MD", "sub/b.html", ".env", ".kgstream/c.txt", "~$lock.docx", "photo.png")
    write("set.jsonl", content='{"id": "line", "text": "Text."}')
    Path("sub/loop").symlink_to("..")
    os.mkfifo("pipe.txt")
    assert gathered(".") == ["A.MD", "line", "z.txt", "sub/b.html"]
    assert "Skipped 3" in caplog.text
    assert "photo.png" in caplog.text


def test_a_file_that_is_named_is_read_whatever_its_name():
    write(".notes.log")
    assert gathered(".notes.log", document_id="mine") == ["mine"]


def test_each_unusable_path_is_refused_alone():
    write("big.txt", content="x" * 101)
    write("good.txt", "pictures/photo.png")
    assert gathered("missing.txt", "big.txt", "pictures", "good.txt") == [
        *[("missing.txt", "file_not_found"), ("big.txt", "too_large"), ("pictures", "no_documents"), "good.txt"]
    ]


def test_files_are_read_only_when_asked_for():
    write("a.txt", "b.txt")
    found = gather(["."], max_bytes=100)
    next(found)
    write("b.txt", content="Later.")
    assert next(found).data == b"Later."


@pytest.mark.parametrize(
    ("data", "expected"),
    [(b"Text.", "stdin"), (b'{"id": "a", "text": "Text."}\n', "a"), (b"x" * 101, ("stdin", "too_large"))],
)
def test_standard_input_is_a_document(monkeypatch, data, expected):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert gathered("-") == [expected]


@pytest.mark.parametrize("paths", [["a.txt", "b.txt"], ["."], ["set.jsonl"]])
def test_one_id_cannot_name_several_documents(paths):
    with pytest.raises(Rejected, match="one document"):
        gather(paths, document_id="x", max_bytes=100)


@pytest.mark.parametrize(
    ("include", "more"),
    [
        ([], []),
        (["csv"], ["b.CSV"]),
        ([".csv, *.json"], ["b.CSV", "credentials.json", "data/c.json"]),
        (["data/*.json"], ["data/c.json"]),
    ],
)
def test_a_folder_gives_further_formats_only_when_asked(include, more, caplog):
    Path("in/data").mkdir(parents=True)
    for name in ("a.txt", "b.CSV", "credentials.json", "data/c.json", "z.eml"):
        Path("in", name).write_text("Text.")
    assert [item.id for item in gather(["in"], include=include, max_bytes=99)] == [f"in/{n}" for n in ("a.txt", *more)]
    assert re.search(r"add --include \S*eml", caplog.text)


def test_a_given_date_is_checked_at_once_and_a_line_may_have_its_own():
    Path("a.jsonl").write_text(
        '{"id": 1, "text": "A"}\n{"id": 2, "text": "B", "date": 1999}\n{"id": 3, "text": "C", "date": "03/04/2021"}'
    )
    first, second, third = gather(["a.jsonl"], date="30 June 2015", max_bytes=999)
    assert (first.date, second.date) == ("2015-06-30", "1999")
    assert third.problem.message.startswith('Line 3 of a.jsonl: "date" must be')
    with pytest.raises(Rejected, match="2015-06-30"):
        gather(["a.jsonl"], date="2015-02-30", max_bytes=999)
