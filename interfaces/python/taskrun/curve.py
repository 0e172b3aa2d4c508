"""Compact parts of a cloud of points, along a Hilbert curve."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core


def _flat(values: ArrayLike) -> NDArray[np.float64]:
    return np.ascontiguousarray(values, np.float64).ravel()


def _axes(points: ArrayLike) -> tuple[int, int]:
    shape = np.shape(points)
    if len(shape) != 2:
        raise _core.InputError(f"the points have the shape {shape}, but must be (point, axis)")
    return shape[0], shape[1]


def curve_order(points: ArrayLike) -> NDArray[np.int64]:
    """The indices of the points, [point, axis], in the curve's order."""
    count, axes = _axes(points)
    order = np.empty(count, np.int64)
    _core.curve_order(_flat(points), axes, order)
    return order


def _list(name: str, values: ArrayLike) -> NDArray[np.float64]:
    if np.ndim(values) != 1:
        raise _core.InputError(f"the {name} have the shape {np.shape(values)}, but must be a list")
    return _flat(values)


def partition(
    points: ArrayLike, shares: int | ArrayLike, weights: ArrayLike | None = None
) -> NDArray[np.int32]:
    """The part of each point. `shares` has the parts' weights, or counts equal ones."""
    count, axes = _axes(points)
    if np.ndim(shares) == 0:
        number = np.asarray(shares, np.float64).item()
        if not number.is_integer():
            raise _core.InputError(f"{number} is no whole number of parts")
        shares = np.ones(max(int(number), 0))
    loads = _list("weights", () if weights is None else weights)
    parts = np.empty(count, np.int32)
    _core.partition(_flat(points), axes, loads, _list("shares", shares), parts)
    return parts
