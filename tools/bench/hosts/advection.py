"""Times Piacsek-Williams advection in Numba on one core, and prints the median seconds of a step.

    bench-advection NX NY NZ REPEATS

It prints nothing if Numba is not installed.
"""

import importlib
import importlib.util
import statistics
import sys
import timeit

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


# It vectorises only with an inner loop for each output, over lines. The lid's level is left out.
def tendencies(
    u: Array, v: Array, w: Array, su: Array, sv: Array, sw: Array, by_level: Array
) -> None:
    nx, ny, nz = u.shape
    a1, a2, b1, b2 = by_level[0], by_level[1], by_level[2], by_level[3]
    cx, cy = 0.04, 0.05
    for i in range(nx):
        east, west = (i + 1) % nx, (i + nx - 1) % nx
        for j in range(ny):
            north, south = (j + 1) % ny, (j + ny - 1) % ny
            u0, ue, uw, un, us = u[i, j], u[east, j], u[west, j], u[i, north], u[i, south]
            v0, ve, vw, vn, vs = v[i, j], v[east, j], v[west, j], v[i, north], v[i, south]
            w0, we, ww, wn, ws = w[i, j], w[east, j], w[west, j], w[i, north], w[i, south]
            unw, vse = u[west, north], v[east, south]
            to_u, to_v, to_w = su[i, j], sv[i, j], sw[i, j]
            for below in range(nz - 2):
                k, above = below + 1, below + 2
                to_u[k] = (
                    cx * (uw[k] * (uw[k] + u0[k]) - ue[k] * (u0[k] + ue[k]))
                    + cy * (us[k] * (vs[k] + vse[k]) - un[k] * (v0[k] + ve[k]))
                    + a1[k] * u0[below] * (w0[below] + we[below])
                    - a2[k] * u0[above] * (w0[k] + we[k])
                )
            for below in range(nz - 2):
                k, above = below + 1, below + 2
                to_v[k] = (
                    cx * (vw[k] * (uw[k] + unw[k]) - ve[k] * (u0[k] + un[k]))
                    + cy * (vs[k] * (vs[k] + v0[k]) - vn[k] * (v0[k] + vn[k]))
                    + a1[k] * v0[below] * (w0[below] + wn[below])
                    - a2[k] * v0[above] * (w0[k] + wn[k])
                )
            for below in range(nz - 2):
                k, above = below + 1, below + 2
                to_w[k] = (
                    cx * (ww[k] * (uw[k] + uw[above]) - we[k] * (u0[k] + u0[above]))
                    + cy * (ws[k] * (vs[k] + vs[above]) - wn[k] * (v0[k] + v0[above]))
                    + b1[k] * w0[below] * (w0[below] + w0[k])
                    - b2[k] * w0[above] * (w0[k] + w0[above])
                )


def main(nx: int, ny: int, nz: int, repeats: int) -> None:
    if importlib.util.find_spec("numba") is None:
        return
    # Counting references to lines, and arrays that share cache sets, would halve its speed.
    compile_fast = importlib.import_module("numba").njit(
        fastmath=True, error_model="numpy", _nrt=False
    )
    step = compile_fast(tendencies)
    cells, stagger = nx * ny * nz, 72
    rooms = [np.ones(cells + stagger * field) for field in range(6)]
    arrays = [room[-cells:].reshape(nx, ny, nz) for room in rooms]
    by_level = np.ones((4, nz))
    times = timeit.repeat(lambda: step(*arrays, by_level), number=1, repeat=repeats + 1)
    print("seconds", statistics.median(times[1:]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
