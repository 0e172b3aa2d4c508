"""Copies between a file's plain layout, (..., columns), and a model's, (blocks, ..., nproma)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """They start on a cache line, as NumPy's own do not, so kernels can write past the cache."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def blocked(array: ArrayLike, nproma: int = 32) -> NDArray[Any]:
    """The last block's padding holds zeros."""
    values = np.asarray(array)
    *rows, columns = values.shape
    blocks = -(-columns // nproma)
    padded = np.zeros((*rows, blocks * nproma), values.dtype.newbyteorder("="))
    padded[..., :columns] = values
    result = aligned_zeros((blocks, *rows, nproma), padded.dtype)
    result[...] = np.moveaxis(padded.reshape(*rows, blocks, nproma), -2, 0)
    return result


def plain(array: ArrayLike, columns: int | None = None) -> NDArray[Any]:
    """Without `columns`, the padding stays. A vector is plain already."""
    values = np.moveaxis(np.atleast_2d(array), 0, -2)
    return values.reshape(*values.shape[:-2], -1)[..., :columns].copy()
