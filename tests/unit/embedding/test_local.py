import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from kgcore.embedding import local
from kgcore.embedding.embedder import open_embedder
from kgcore.errors import Unavailable
from kgstream.settings import Settings
from tests.support.servers import unavailable


@pytest.fixture
def model_folder():
    try:
        return local.model_folder(Settings())
    except Unavailable as error:
        unavailable(str(error))


@pytest.fixture
def hub(monkeypatch, model_folder):
    """The files asked of a hub that serves the real model, and fails at those in `hub.broken`."""

    def download(repository, name, revision, local_dir):
        download.asked.append(name)
        if name in download.broken:
            raise OSError("connection reset")
        Path(local_dir, name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(model_folder / name, Path(local_dir, name))

    download.asked, download.broken = [], set()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return download


def test_like_meanings_are_close_and_a_vector_does_not_depend_on_its_batch(model_folder, capfd):
    texts = ["a physician", "a medical doctor", "a tax on imported steel " * 200, ""]
    vectors = open_embedder(Settings()).embed(texts)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > 0.7 > 0.3 > vectors[0] @ vectors[2]
    assert np.array_equal(open_embedder(Settings()).embed(texts[:1])[0], vectors[0])
    assert capfd.readouterr() == ("", "")


def test_the_model_is_downloaded_once_however_many_start_together(hub, tmp_path):
    settings = Settings(cache_dir=tmp_path / "cache", models_dir=None)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(local.model_folder, [settings] * 4))) == 1
    assert open_embedder(settings).embed(["kelp"]).any()
    assert sorted(hub.asked) == sorted(local.MODEL.files)


def test_a_broken_download_leaves_nothing_and_can_be_repeated(hub, tmp_path):
    embedder = open_embedder(Settings(cache_dir=tmp_path / "cache", models_dir=None))
    hub.broken = {local.WEIGHTS}
    with pytest.raises(Unavailable, match="KGSTREAM_MODELS_DIR"):
        embedder.embed(["kelp"])
    assert not list((tmp_path / "cache").rglob("*.json"))
    hub.broken = set()
    assert embedder.embed(["kelp"]).any()


def test_a_folder_of_models_is_used_instead_of_the_hub(hub, model_folder, tmp_path):
    settings = Settings(models_dir=tmp_path / "models")
    with pytest.raises(Unavailable, match=r"KGSTREAM_MODELS_DIR.*model_quantized\.onnx"):
        open_embedder(settings).embed(["kelp"])
    copy = shutil.copytree(model_folder, tmp_path / "models/Xenova/all-MiniLM-L6-v2")
    assert open_embedder(settings).embed(["kelp"]).any()
    (copy / local.WEIGHTS).write_bytes(b"cut short")
    with pytest.raises(Unavailable, match="cannot be loaded"):
        open_embedder(settings).embed(["kelp"])
    assert not hub.asked
