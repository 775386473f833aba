"""Gets the files of a local model. A model's folder is complete or absent, whatever interrupts the work."""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from kgcore.errors import Unavailable
from kgcore.settings import LocalModelSettings


class HubModel(NamedTuple):
    repository: str
    revision: str | None
    files: tuple[str, ...]
    # This setting names a server that can take the model's place.
    alternative: str = "KGSTREAM_LLM_URL"


def fetch(model: HubModel, settings: LocalModelSettings, into: Path | None = None) -> Path:
    """Returns the folder of the published files: the one that the user names, or `into`, or else the hub's cache."""
    if settings.models_dir is None:
        return _download(model, into)
    folder = settings.models_dir.expanduser() / model.repository
    if missing := [name for name in model.files if not (folder / name).is_file()]:
        message = f"KGSTREAM_MODELS_DIR lacks {', '.join(missing)} of {model.repository}: expected in {folder}."
        raise Unavailable("model_missing", message)
    return folder


def made_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Has one process `fill` a staging folder, which then becomes `folder`."""
    if folder.is_dir():
        return folder
    # The lock makes a fixed name safe, and a fixed name lets this attempt clear what a killed one left.
    staging = Path(f"{folder}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _fill_and_rename(staging, folder, fill)
    except OSError as error:
        message = f"Cannot write the built-in model to {folder.parent} ({error}). Check KGSTREAM_CACHE_DIR."
        raise Unavailable("model_not_written", message) from error
    return folder


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _fill_and_rename(staging: Path, folder: Path, fill: Callable[[Path], object]) -> None:
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        fill(staging)
        for path in filter(Path.is_file, staging.rglob("*")):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _download(model: HubModel, into: Path | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        paths = [hf_hub_download(model.repository, f, revision=model.revision, local_dir=into) for f in model.files]
    except Exception as error:  # The hub, its HTTP client and its transfer library share no base class.
        raise Unavailable(
            "model_download_failed",
            f"Could not download {model.repository} from Hugging Face ({first_line(error)}). Try again, set "
            f"KGSTREAM_MODELS_DIR to a folder that holds the models, or name a model server in {model.alternative}.",
        ) from error
    return Path(paths[0]).parent
