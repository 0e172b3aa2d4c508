"""Copies between a file's plain layout, (..., columns), and a model's, (blocks, ..., nproma)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def blocked(array: ArrayLike, nproma: int = 32) -> NDArray[Any]:
    """The last block's padding holds zeros."""
    values = np.asarray(array)
    *rows, columns = values.shape
    blocks = -(-columns // nproma)
    padded = np.zeros((*rows, blocks * nproma), values.dtype.newbyteorder("="))
    padded[..., :columns] = values
    return np.ascontiguousarray(np.moveaxis(padded.reshape(*rows, blocks, nproma), -2, 0))


def plain(array: ArrayLike, columns: int | None = None) -> NDArray[Any]:
    """Without `columns`, the padding stays. A vector is plain already."""
    values = np.moveaxis(np.atleast_2d(array), 0, -2)
    return values.reshape(*values.shape[:-2], -1)[..., :columns].copy()
