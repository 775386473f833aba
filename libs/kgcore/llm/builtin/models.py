"""Loads the tagger and the judge when they are first needed, and shares them across the process."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from kgcore.errors import Unavailable
from kgcore.llm.builtin.installing import JUDGE, TAGGER, folder_of, install
from kgcore.llm.builtin.model_files import HubModel, fetch
from kgcore.llm.builtin.results import ChosenOption, ModelOutput, Tag
from kgcore.settings import LocalModelSettings

Loaded = TypeVar("Loaded")

NAME = f"{TAGGER.repository}+{JUDGE.repository}"

_loaded: dict[Path, Any] = {}
_loading = threading.Lock()


class BuiltinModels:
    """`tag`, `weigh` and `choose` block. Every method raises `Unavailable` if a model cannot be installed or loaded.

    Those three method names are part of the keys of saved answers, so they must not change.
    """

    def __init__(self, settings: LocalModelSettings) -> None:
        self._settings = settings

    @property
    def installed(self) -> bool:
        return all(folder_of(model, self._settings).is_dir() for model in (TAGGER, JUDGE))

    async def install(self) -> None:
        for model in (TAGGER, JUDGE):
            if not folder_of(model, self._settings).is_dir():
                await _in_daemon_thread(partial(fetch, model, self._settings))
                await asyncio.to_thread(install, model, self._settings)

    def tag(self, lines: Sequence[str]) -> ModelOutput[list[Tag]]:
        from kgcore.llm.builtin.tagger import Tagger

        return self._load(TAGGER, Tagger).tag(lines)

    def weigh(self, prompts: Sequence[str]) -> ModelOutput[float]:
        from kgcore.llm.builtin.judge import Judge

        return self._load(JUDGE, Judge).weigh(prompts)

    def choose(self, prompts: Sequence[str]) -> ModelOutput[ChosenOption]:
        from kgcore.llm.builtin.judge import Judge

        return self._load(JUDGE, Judge).choose(prompts)

    def _load(self, model: HubModel, load: Callable[[Path], Loaded]) -> Loaded:
        folder = folder_of(model, self._settings)
        with _loading:
            if folder not in _loaded:
                install(model, self._settings)
                try:
                    _loaded[folder] = load(folder)
                except Exception as error:  # CTranslate2, tokenizers and numpy share no base class.
                    message = f"Cannot load the built-in model ({error}). Delete {folder} (in KGSTREAM_CACHE_DIR)."
                    raise Unavailable("model_damaged", message) from error
            return cast(Loaded, _loaded[folder])


async def _in_daemon_thread(work: Callable[[], object]) -> None:
    """Works like `asyncio.to_thread`, except that Ctrl-C does not wait for a long download to finish."""
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=run, name="builtin-model-download", daemon=True).start()
    await asyncio.wrap_future(done)
