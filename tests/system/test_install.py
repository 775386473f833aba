"""A wheel holds the whole product, and works away from the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.fleet import environment
from tests.support.servers import ROOT


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_both_packages_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {
        path.relative_to(package.parent).as_posix()
        for package in (ROOT / "libs/kgcore", ROOT / "services/kgstream")
        for path in package.rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert packed == sources
    assert packed >= {
        "kgcore/py.typed",
        "kgcore/domains/builtin/generic.jsonld",
        "kgstream/py.typed",
        "kgstream/gateway/explorer/index.html",
    }


def test_the_installed_wheel_extracts_outside_the_checkout(wheel, tmp_path, model):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python, kgstream = home / "bin/python", home / "bin/kgstream"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps", "--no-compile", wheel)
    # Lends this environment's dependencies. Its own .pth files, which lead to the checkout, are not read that way.
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    search_path = json.loads(run(python, "-c", "import json, sys; print(json.dumps(sys.path))"))
    assert not {str(ROOT / "libs"), str(ROOT / "services")} & set(search_path)

    env = environment(model.settings)
    Path("note.txt").write_text("Mira Oss founded Kelp Ltd.")
    run(kgstream, "extract", "note.txt", env=env)

    graph = json.loads(run(kgstream, "export", env=env))
    assert {entity["name"] for entity in graph["entities"]} == {"Mira Oss", "Kelp Ltd"}
    assert [relation["evidence"][0]["text"] for relation in graph["relations"]] == ["Mira Oss founded Kelp Ltd."]
    assert "Kelp Ltd" in run(kgstream, "export", "--format", "html", env=env)
