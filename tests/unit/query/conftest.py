import pytest

from kgcore.errors import Unavailable
from tests.support.indexed import open_index, open_workspace
from tests.support.servers import unavailable


@pytest.fixture
def workspace(settings):
    with open_workspace(settings) as workspace:
        yield workspace


@pytest.fixture
def index(settings):
    """With the built-in embedder, whose sense of meaning the thresholds rely on."""
    with open_index(settings, embed_url=None) as index:
        try:
            index.embedder.embed(["word"])
        except Unavailable as error:
            unavailable(str(error))
        yield index
