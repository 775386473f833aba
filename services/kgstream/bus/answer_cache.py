"""Where the services save model answers. A deployment writes them to one store.

When `kgstream up` runs its own broker, that store is the data folder's, which `kgstream extract` uses too. With any
other broker the replicas may share no disk, so it is a JetStream bucket.
"""

from kgcore.llm.answers import Make, SavedAnswers, Test
from kgcore.llm.sqlite_answers import SqliteAnswers
from kgstream.bus.address import runs_own_broker
from kgstream.bus.bucket_answers import BucketAnswers
from kgstream.bus.connection import Bus


class BusAnswers:
    """Writes to the deployment's store. Reads and purges cover the other too, where earlier runs may have saved."""

    def __init__(self, bus: Bus) -> None:
        self._folder, self._bucket = SqliteAnswers(bus.settings.data_dir), BucketAnswers(bus)
        self._home: SavedAnswers = self._folder if runs_own_broker(bus.settings) else self._bucket

    def _stores(self) -> list[SavedAnswers]:
        if self._home is self._folder:
            return [self._folder, self._bucket]
        # Opening the folder's store would create it, and a replica's disk may be read-only.
        return [self._bucket, self._folder] if self._folder.path.exists() else [self._bucket]

    async def get(self, workspace: str, document: str, key: str) -> bytes | None:
        for store in self._stores():
            if (answer := await store.get(workspace, document, key)) is not None:
                return answer
        return None

    async def put(self, workspace: str, document: str, key: str, answer: bytes, *, replace: bool = True) -> bool:
        return await self._home.put(workspace, document, key, answer, replace=replace)

    async def obtain(self, workspace: str, document: str, key: str, usable: Test, make: Make) -> bytes:
        async def copy_or_make(value: bytes | None) -> bytes:
            for other in self._stores()[1:] if value is None else ():
                if (value := await other.get(workspace, document, key)) is not None and usable(value):
                    return value
            return await make(value)

        return await self._home.obtain(workspace, document, key, usable, copy_or_make)

    async def forget(self, workspace: str, document: str, unwanted: Test) -> None:
        for store in self._stores():
            await store.forget(workspace, document, unwanted)

    def close(self) -> None:
        self._folder.close()
