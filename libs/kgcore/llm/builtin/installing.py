"""Downloads the tagger and the judge, and converts each of them once."""

from functools import partial
from pathlib import Path

from kgcore.errors import Unavailable
from kgcore.llm.builtin.model_files import HubModel, fetch, first_line, made_once
from kgcore.settings import LocalModelSettings

# This is part of the folder's name, so releases that convert differently never read each other's files.
FORMAT = 1

TAGGER = HubModel(
    "dslim/bert-base-NER",
    "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    ("config.json", "vocab.txt", "model.safetensors"),
)
JUDGE = HubModel(
    "google/flan-t5-base",
    "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    ("config.json", "tokenizer.json", "model.safetensors"),
)


def folder_of(model: HubModel, settings: LocalModelSettings) -> Path:
    """Returns the converted model's folder, which exists only once the model is ready."""
    return settings.cache_dir.expanduser() / f"{model.repository.replace('/', '--')}-format{FORMAT}"


def install(model: HubModel, settings: LocalModelSettings) -> Path:
    return made_once(folder_of(model, settings), partial(_convert, model, settings))


def _convert(model: HubModel, settings: LocalModelSettings, target: Path) -> None:
    from kgcore.llm.builtin.conversion import convert_judge, convert_tagger

    originals = fetch(model, settings)
    try:
        (convert_tagger if model == TAGGER else convert_judge)(originals, target)
    except OSError:
        raise
    except Exception as error:  # safetensors and tokenizers raise bare exceptions.
        raise Unavailable(
            "model_damaged",
            f"Could not convert {model.repository} ({first_line(error)}). The files in {originals} are damaged or "
            "of another model: delete them and try again, or set KGSTREAM_MODELS_DIR to a good copy.",
        ) from error
