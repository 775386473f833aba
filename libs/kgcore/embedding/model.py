"""What an embedding model offers to the embedder."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


class EmbeddingModel(Protocol):
    # Equal for two models only if their vectors can be compared. It is stored and shown, so it holds no secret.
    identity: str

    def vectors(self, texts: Sequence[str]) -> list[Vector]:
        """One vector a text, all of one width; zeros for a text that the model cannot embed. Raises Unavailable."""

    def close(self) -> None: ...
