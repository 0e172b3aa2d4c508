"""Times PyMPDATA in a periodic box, and prints the median seconds of a step.

    bench-structured THREADS STEPS LIMITED NX NY [NZ]

LIMITED is 1 for the limiter and the infinite gauge. It prints nothing if PyMPDATA is not installed.
"""

import importlib
import importlib.util
import os
import statistics
import sys
import timeit

import numpy as np


def main(threads: int, steps: int, limited: int, *shape: int) -> None:
    if importlib.util.find_spec("PyMPDATA") is None:
        return
    os.environ.update(NUMBA_NUM_THREADS=str(threads), NUMBA_THREADING_LAYER="workqueue")
    peer = importlib.import_module("PyMPDATA")
    edges = (importlib.import_module("PyMPDATA.boundary_conditions").Periodic(),) * len(shape)
    options = peer.Options(n_iters=2, nonoscillatory=bool(limited), infinite_gauge=bool(limited))
    phase = sum((index + 0.5) / size for index, size in zip(np.indices(shape), shape, strict=True))
    courants = tuple(
        np.full(np.add(shape, np.arange(len(shape)) == axis), 0.125 if axis else 0.25)
        for axis in range(len(shape))
    )
    solver = peer.Solver(
        peer.Stepper(options=options, grid=shape, n_threads=threads),
        peer.ScalarField(2 + np.sin(2 * np.pi * phase), options.n_halo, edges),
        peer.VectorField(courants, options.n_halo, edges),
    )
    times = timeit.repeat(lambda: solver.advance(steps), number=1, repeat=4)  # the first compiles
    print("seconds", statistics.median(times[1:]) / steps)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
