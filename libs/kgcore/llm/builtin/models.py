"""The two models, each loaded when it is first needed and then shared by the whole process."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from kgcore.errors import Unavailable
from kgcore.llm.builtin.installing import JUDGE, TAGGER, Source, folder_of, install
from kgcore.llm.builtin.results import Choice, Reply, Tag
from kgcore.settings import Settings

Model = TypeVar("Model")

NAME = f"{TAGGER.repository}+{JUDGE.repository}"

_loaded: dict[Path, Any] = {}
_loading = threading.Lock()


class BuiltinModels:
    """Every method but `installed` blocks, and raises `Unavailable` if its model cannot be had."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @property
    def installed(self) -> bool:
        return all(folder_of(source, self._settings).is_dir() for source in (TAGGER, JUDGE))

    def install(self) -> None:
        for source in (TAGGER, JUDGE):
            install(source, self._settings)

    def tag(self, lines: Sequence[str]) -> Reply[list[Tag]]:
        from kgcore.llm.builtin.tagger import Tagger

        return self._load(TAGGER, Tagger).tag(lines)

    def weigh(self, prompts: Sequence[str]) -> Reply[float]:
        from kgcore.llm.builtin.judge import Judge

        return self._load(JUDGE, Judge).weigh(prompts)

    def choose(self, prompts: Sequence[str]) -> Reply[Choice]:
        from kgcore.llm.builtin.judge import Judge

        return self._load(JUDGE, Judge).choose(prompts)

    def _load(self, source: Source, load: Callable[[Path], Model]) -> Model:
        folder = folder_of(source, self._settings)
        with _loading:
            if folder not in _loaded:
                install(source, self._settings)
                try:
                    _loaded[folder] = load(folder)
                except Exception as error:  # CTranslate2, tokenizers and numpy share no base class.
                    message = f"Cannot load the built-in model ({error}). Delete {folder} (in KGSTREAM_CACHE_DIR)."
                    raise Unavailable("model_damaged", message) from error
            return cast(Model, _loaded[folder])
