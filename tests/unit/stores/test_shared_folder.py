import os
import stat

import pytest

from kgcore.file_lock import try_lock
from kgcore.llm.sqlite_answers import SqliteAnswers


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o022, 0o644), (0o077, 0o600)])
async def test_the_umask_decides_who_may_use_locks_and_databases(tmp_path, umask, mode):
    before, answers = os.umask(umask), SqliteAnswers(tmp_path)
    try:
        await answers.put("default", "note", "key", b"answer")
        with try_lock(tmp_path / "held"):
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    finally:
        os.umask(before)
        answers.close()
    assert {modes[name] for name in ("held", "answers.sqlite", "answers.sqlite-wal", "answers.sqlite-shm")} == {mode}
