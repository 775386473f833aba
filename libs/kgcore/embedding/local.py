"""Runs the built-in embedding model, MiniLM, on this computer with ONNX Runtime."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kgcore.embedding.model import Vector
from kgcore.errors import Unavailable
from kgcore.llm.builtin.model_files import HubModel, fetch, made_once
from kgcore.settings import LocalModelSettings

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

NAME = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
WEIGHTS = "onnx/model_quantized.onnx"
MODEL = HubModel(NAME, None, ("tokenizer.json", WEIGHTS), "KGSTREAM_EMBED_URL")
_MOST_TOKENS = 512


class LocalModel:
    identity = f"{NAME} (built in, int8)"

    def __init__(self, settings: LocalModelSettings) -> None:
        self._settings = settings
        self._model: tuple[Tokenizer, InferenceSession] | None = None
        self._loading = threading.Lock()

    def vectors(self, texts: Sequence[str]) -> list[Vector]:
        with self._loading:
            model = self._model = self._model or _load(model_folder(self._settings))
        # The int8 model scales its activations by the whole batch, so the other texts would change a text's vector,
        # and perhaps a merge. One text at a time is still faster than the float model, and needs little memory.
        return [_embed(*model, text) for text in texts]

    def close(self) -> None:
        self._model = None


def model_folder(settings: LocalModelSettings) -> Path:
    try:
        if settings.models_dir:
            return fetch(MODEL, settings)
        return made_once(settings.cache_dir.expanduser() / "embedders" / NAME, partial(fetch, MODEL, settings))
    except Unavailable as error:
        raise Unavailable("embedder_missing", str(error)) from error


def _embed(tokenizer: "Tokenizer", session: "InferenceSession", text: str) -> Vector:
    """Returns the mean of the vectors of the text's tokens."""
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = session.run(None, inputs)[0][0].mean(axis=0, dtype=np.float64)
    return np.asarray(mean / np.linalg.norm(mean), np.float32)


def _load(folder: Path) -> tuple["Tokenizer", "InferenceSession"]:
    import onnxruntime
    from tokenizers import Tokenizer

    # The variable that kgcore sets comes too late if the program imported onnxruntime first.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # On inputs this short, further threads would only spin.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.enable_truncation(_MOST_TOKENS)
        tokenizer.no_padding()
        return tokenizer, onnxruntime.InferenceSession(str(folder / WEIGHTS), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime and tokenizers have no common type for a damaged file.
        raise Unavailable(
            "embedder_damaged",
            f"The embedding model in {folder} cannot be loaded. Delete that folder to download it again, or check "
            "KGSTREAM_MODELS_DIR.",
        ) from error
