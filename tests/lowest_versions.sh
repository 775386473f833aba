#!/usr/bin/env bash
# Installs the lowest version of each dependency that pyproject.toml allows, in a new environment, and uses them.
# Arguments go to pytest. It needs the uv that `make install` puts in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

uv=${UV:-.venv/bin/uv}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
python=$folder/venv/bin/python

"$uv" venv --quiet --python .venv/bin/python "$folder/venv"
"$uv" pip install --quiet --python "$python" --resolution lowest-direct --editable '.[ocr,tracing]'
"$uv" pip install --quiet --python "$python" httpx-sse hypothesis psutil pytest pytest-asyncio pytest-timeout

# An empty cache makes the hub's client download the embedding model.
KGSTREAM_CACHE_DIR=$folder/cache "$python" -m pytest -p no:cacheprovider "$@" \
  tests/system/test_dependencies.py tests/unit/stores/test_shared_folder.py \
  tests/unit/reading/test_{files,office,pdf_layout,text_formats}.py
