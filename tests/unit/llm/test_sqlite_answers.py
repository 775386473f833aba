import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from kgcore.errors import Unavailable
from kgcore.llm.sqlite_answers import SqliteAnswers

WRITER = """
import asyncio, pathlib, sys
from kgcore.llm.sqlite_answers import SqliteAnswers
answers = SqliteAnswers(pathlib.Path(sys.argv[1]))
for number in range(20):
    asyncio.run(answers.put("w", sys.argv[2], str(number), b"answer"))
"""


@pytest.fixture
def answers(tmp_path):
    with closing(SqliteAnswers(tmp_path / "data")) as store:
        yield store


async def test_answers_outlive_the_connection_and_keep_to_their_document(answers):
    await answers.put("w", "报告/一 '", "key", b"first")
    await answers.put("w", "报告/一 '", "key", b"\0second")
    answers.close()
    assert await answers.get("w", "报告/一 '", "key") == b"\0second"
    assert await answers.get("other", "报告/一 '", "key") is None
    assert await answers.get("w", "other", "key") is None


async def test_forgetting_leaves_no_byte_in_any_file(answers, tmp_path):
    chance, documents = random.Random(0), [f"private-{letter}" for letter in "abcdefgh"]
    for number in range(300):
        document = chance.choice(documents)
        await answers.put("w", document, str(number), document.encode() * chance.randint(1, 90))
    while documents:
        gone = documents.pop()
        await answers.forget("w", gone, lambda _: True)
        stored = b"".join(path.read_bytes() for path in (tmp_path / "data").iterdir())
        assert gone.encode() not in stored
        assert all(kept.encode() in stored for kept in documents)


async def test_processes_may_create_and_write_the_store_together(answers, tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "data"]
    writers = [subprocess.Popen([*command, name]) for name in "abc"]  # noqa: ASYNC220
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert {await answers.get("w", name, str(number)) for name in "abc" for number in range(20)} == {b"answer"}


async def test_a_newer_format_is_refused(answers, tmp_path):
    await answers.put("w", "d", "key", b"answer")
    answers.close()
    with closing(sqlite3.connect(tmp_path / "data/answers.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(Unavailable, match="format 99"):
        await answers.get("w", "d", "key")


async def test_a_damaged_file_names_the_setting(answers, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/answers.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(Unavailable, match="KGSTREAM_DATA_DIR"):
        await answers.get("w", "d", "key")
