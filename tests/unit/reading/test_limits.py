"""Input that would exhaust an unguarded reader, each in a process that is killed if it does."""

import struct
import subprocess
import sys
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from kgcore.errors import TooLarge, Transient
from kgcore.reading import capped
from tests.support.files import make_pdf, make_zip, read

MIB = 1 << 20
READER = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from kgcore.errors import Rejected
from kgcore.reading.groups import form_groups
from kgcore.intake.paths import gather
from kgcore.intake.submissions import Refused, with_text

(item,) = gather(sys.argv[1:], max_bytes=20 << 20)
try:
    if isinstance(item, Refused):
        raise Rejected(item.problem.code, item.problem.message)
    groups = form_groups(with_text(item, max_bytes=20 << 20).text)
    print(max(group.span.end - group.span.start for group in groups))
except Rejected as error:
    print(error.problem.code, error)
"""


def read_capped(name, data=None):
    if data is not None:
        Path(name).write_bytes(data)
    result = subprocess.run([sys.executable, "-c", READER, name], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("unit", ["and on ", "x", "李明", '("'])
def test_five_megabytes_without_a_sentence_end_give_bounded_groups(unit):
    data = (unit + "a").encode()
    assert 0 < int(read_capped("endless.txt", data * (5 * MIB // len(data)))) <= 5400


def test_a_huge_file_is_refused_unread():
    with Path("huge.txt").open("wb") as file:
        file.truncate(4096 * MIB)
    assert "limit of 20 MiB (KGSTREAM_MAX_FILE_MB)" in read_capped("huge.txt")


def test_an_archive_that_unpacks_past_the_limit_is_refused_even_if_it_lies():
    with (
        zipfile.ZipFile("bomb.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as member,
    ):
        for _ in range(256):
            member.write(bytes(MIB))
    assert "Unpacked, the file is over the limit of 20 MiB" in read_capped("bomb.docx")
    lying = Path("bomb.docx").read_bytes().replace(struct.pack("<I", 256 * MIB), struct.pack("<I", 1000))
    assert read_capped("lying.docx", lying).startswith("damaged_file")


def test_a_pdf_that_unpacks_past_the_cap_is_refused():
    assert "too_large Reading the file takes over" in read_capped("bomb.pdf", make_pdf(b" " * (250 * MIB)))


def test_nested_xml_entities_are_refused():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    xml = f'<!DOCTYPE d [<!ENTITY e0 "{"laugh" * 200}">{entities}]><d>&e10;</d>'
    assert read_capped("laughs.docx", make_zip({"word/document.xml": xml})).startswith("damaged_file")


@pytest.mark.parametrize(
    ("name", "unit", "count", "expected"),
    [
        ("deep.jsonl", b"[", 500_000, "limit of 32 levels"),
        ("wide.jsonl", b"[[],", 4_000_000, "limit of 1,000,000 values"),
        ("deep.html", b"<div>", 1_000_000, "limit of 2048 levels"),
        ("wide.html", b"<br>", 4_000_000, "limit of 2,000,000 tags"),
    ],
)
def test_too_much_structure_is_refused(name, unit, count, expected):
    assert expected in read_capped(name, unit * count)


def test_a_pdf_that_is_deflated_twice_is_refused_within_the_cap_and_the_next_file_is_read():
    packer = zlib.compressobj(1)
    once = b"".join([*(packer.compress(b" " * MIB) for _ in range(600)), packer.flush()])
    bomb = make_pdf(once).replace(b"[/FlateDecode]", b"[/Fl /Fl]".ljust(14))
    with pytest.raises(TooLarge, match=r"limit of 5\d\d MiB of memory"):
        read(bomb)
    assert read(make_pdf("It rained.")).text == "It rained."


def test_a_reader_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(capped, "_BASE_SECONDS", 1)
    with pytest.raises(TooLarge, match="1 seconds"):
        capped.read_capped(partial(sum, range(10**15)), 0, MIB)


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.html"])
def test_a_small_text_file_needs_no_child_process(name, monkeypatch):
    monkeypatch.delattr(capped, "_take")
    assert "It rained." in read(b"It rained.", name).text


def test_one_long_row_does_not_lengthen_all_the_others():
    assert int(read_capped("ragged.csv", b"a," * 8000 + b"\nb" * 8000)) > 0


def test_text_that_outgrows_its_file_is_refused():
    data = b'{"%s": [%s{}]}' % (b"key" * 1000, b'{"a": 1},' * 2000)
    with pytest.raises(TooLarge, match="The file's text is over the limit"):
        read(data, "a.json")


@pytest.mark.parametrize("unit", ["~~a ", "<!-- a", "<del>a ", "[a](", "[[a ", " %%a", "**a ", "<b a"])
def test_markup_that_is_never_closed_is_read_in_good_time(unit):
    assert int(read_capped("open.md", (unit * 60_000).encode())) > 0


def test_a_reader_that_is_stuck_is_stopped():
    stuck = "import time, kgcore.reading.capped as c; c._CLOCK_FACTOR = 0.1; c.allow(1 << 30, 1); time.sleep(100)"
    with pytest.raises(Transient, match="stopped"):
        capped.read_capped(partial(exec, stuck), 0, MIB)


def test_files_are_read_from_threads_after_a_child_is_killed_and_when_python_prints_at_its_start(monkeypatch):
    Path("sitecustomize.py").write_text("print('Welcome', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    monkeypatch.setattr(capped, "_idle", {})
    texts = [f"It rained on day {day}." for day in range(6)]
    assert read(make_pdf(texts[0])).text == texts[0]
    ((child,),) = capped._idle.values()
    child.kill()
    child.wait()
    with ThreadPoolExecutor(2) as pool:
        assert [content.text for content in pool.map(read, map(make_pdf, texts))] == texts
