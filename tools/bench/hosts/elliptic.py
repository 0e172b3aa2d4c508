"""Times PETSc's CG with ILU(0) on the steep case of `gcr`, with its set-up, and prints the seconds.

    bench-elliptic MESH LEVELS

MESH has a row of doubles for each node: area, cosine, hill, and for each of six faces the
neighbour, half the normal, and its northward half where the face is open. Assembly is not timed.
It prints nothing if petsc4py is not installed.
"""

import glob
import importlib
import importlib.util
import sys
import time
from typing import Any

import numpy as np

RADIUS, HEIGHT = 63712.29, 20000.0


def assemble(mesh: Any, levels: int) -> tuple[Any, Any]:
    """With each row times its cell's volume, which makes the matrix nearly symmetric."""
    sparse = importlib.import_module("scipy.sparse")
    (area, cosine, hill), faces = mesh[:, :3].T, mesh[:, 3:].reshape(-1, 6, 4)
    nodes, dz = len(area), HEIGHT / (levels - 1)

    def derivative(part: int) -> Any:
        weights = faces[:, :, part] / (RADIUS * area[:, None])
        places = np.arange(nodes).repeat(6), faces[:, :, 0].ravel().astype(int)
        return sparse.csr_matrix((weights.ravel(), places)) + sparse.diags(weights.sum(1))

    def by_node(matrix: Any) -> Any:
        return sparse.kron(matrix, sparse.eye(levels), "csr")

    def by_level(matrix: Any) -> Any:
        return sparse.kron(sparse.eye(nodes), sparse.csr_matrix(matrix), "csr")

    def times(values: Any, count: int = levels) -> Any:
        return sparse.diags(np.broadcast_to(values, (nodes, count)).ravel())

    gx, gy, dy = map(derivative, (1, 2, 3))
    zeta, c, squeeze = np.arange(levels) * dz, cosine[:, None], 1 - hill[:, None] / HEIGHT
    density = np.exp(-(hill[:, None] + zeta * squeeze) / 8000)
    tilt = 1 - zeta / HEIGHT
    sx, sy = tilt * (gx @ hill)[:, None] / c, tilt * (gy @ hill)[:, None]
    thickness = np.r_[0.5, np.ones(levels - 2), 0.5]
    difference = np.diff(np.eye(levels), axis=0)
    mean = abs(difference) / 2
    w = times(1 / (dz * squeeze), levels - 1) @ by_level(difference)
    w_mean = by_level(mean.T / thickness[:, None]) @ w

    def convergence(u: Any, v: Any, w: Any) -> Any:
        along_slope = by_level(mean) @ (times(density * sx) @ u + times(density * sy) @ v)
        upward = times(c, levels - 1) @ (times(density @ mean.T, levels - 1) @ w - along_slope)
        sideways = by_node(gx) @ (times(density * squeeze) @ u)
        sideways = sideways + by_node(dy) @ (times(density * squeeze * c) @ v)
        vertical = by_level(difference.T / (dz * thickness[:, None])) @ upward
        return times(area[:, None] * thickness) @ (vertical - sideways)

    u = times(1 / c) @ by_node(gx) - times(sx) @ w_mean
    matrix = convergence(u, by_node(gy) - times(sy) @ w_mean, w).tocsr()
    # The hill's far tail would fill the rows with entries that change nothing.
    matrix.data[abs(matrix.data) < 1e-17 * abs(matrix.data).max()] = 0
    matrix.eliminate_zeros()
    matrix.sort_indices()
    ambient = (20 * cosine).repeat(levels)
    return matrix, convergence(ambient, 0 * ambient, np.zeros(nodes * (levels - 1)))


def main(path: str, levels: int) -> None:
    sys.path += glob.glob("/usr/lib/petscdir/*/*-real/lib/python3/dist-packages")  # Debian's
    if importlib.util.find_spec("petsc4py") is None:
        return
    petsc = importlib.import_module("petsc4py.PETSc")
    matrix, rhs = assemble(np.fromfile(path).reshape(-1, 27), levels)
    operator = petsc.Mat().createAIJ(matrix.shape, csr=(matrix.indptr, matrix.indices, matrix.data))
    potential, given = operator.createVecs()
    given.array = rhs
    start = time.perf_counter()
    solver = petsc.KSP().create()
    solver.setOperators(operator)
    solver.setType("cg")
    solver.getPC().setType("ilu")
    solver.setNormType(petsc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=1e-8)
    solver.solve(given, potential)
    if solver.getConvergedReason() > 0:
        print(solver.getIterationNumber(), "iterations, seconds", time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
