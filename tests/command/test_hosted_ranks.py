"""Hosts with a communicator, and the partitioner."""

import sys
from pathlib import Path

import numpy as np
import pytest

PRELUDE = """
import numpy as np
from mpi4py import MPI
import taskrun

world = MPI.COMM_WORLD


def own(job, dimension, counts):
    first = job.own(dimension, counts[world.rank])
    assert first == sum(counts[: world.rank])
    return slice(first, first + counts[world.rank])


def refusal(action):
    try:
        action()
    except taskrun.Error as error:
        return str(error)
    raise AssertionError("it was not refused")
"""


@pytest.fixture
def host(taskrun, mpirun, module):
    def run(ranks, body):
        script = taskrun.write("host.py", PRELUDE + body)
        path = str(Path(module.__file__).parents[1])
        result = mpirun.start(ranks, sys.executable, "-m", "mpi4py", script, PYTHONPATH=path)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run


def test_a_mesh_in_the_hosts_own_parts(host):
    body = """
source = np.random.default_rng(1)
whole = {"psi": source.random((544, 5)), "u": 9 * source.random((544, 5)), "v": np.ones((544, 5))}
results = []
for is_divided in (True, False):
    with taskrun.Job("mpdata", devices="cpu", standard_case=True, quiet=True) as job:
        if is_divided:
            job.use_communicator(world)
            mine = own(job, "node", [401, 3, 140])
        arrays = {name: (a[mine] if is_divided else a).copy() for name, a in whole.items()}
        job.set(grid="O8", steps=3)
        for name, array in arrays.items():
            job.bind(name, array)
        for dt in (500, 500, 700):
            job.set(dt=dt)
            job.run()
        assert job.report()["plans"] == 1
        results.append(arrays["psi"])
        if is_divided:
            job.set(dt=[700, 600, 700][world.rank])
            assert "differ" in refusal(job.run)
        job.set(dt=1e7)
        assert "largest stable step" in refusal(job.run)
assert np.array_equal(results[0], results[1][mine])
assert not np.array_equal(results[0], whole["psi"][mine])
"""
    host(3, body)


@pytest.mark.parametrize(("counts", "copies"), [([64, 21], False), ([43, 42], True)])
def test_columns_in_blocks(host, counts, copies):
    body = f"""
with taskrun.Job("physics", devices="cpu", standard_case=True, quiet=True) as job:
    job.use_communicator(world)
    mine = own(job, "column", {counts})
    job.set(steps=2)
    job.allocate(16)
    job.fill()
    job.run()
    found = job.read("PT")
    assert (job.report()["bytes_copied"] > 0) == {copies}
with taskrun.Job("physics", devices="cpu", standard_case=True, quiet=True) as job:
    job.set(steps=2, columns=85)
    job.run()
    assert np.array_equal(found, job.read("PT")[:, mine])
"""
    host(2, body)


def test_the_coupled_step_on_some_of_the_ranks(host):
    body = """
def rain_and_wind(team):
    with taskrun.Job("timestep", devices="cpu", standard_case=True, quiet=True) as job:
        if team:
            job.use_communicator(team)
            job.own("column", [128, 232][team.rank])
            job.own("field", [9, 3][team.rank])
        job.set(grid="O6", levels=12, steps=2)
        job.run()
        return job.read("PQ").T, job.read("u")

team = world.Split(world.rank > 0, -world.rank)
if world.rank > 0:
    for found, expected in zip(rain_and_wind(team), rain_and_wind(None)):
        assert np.array_equal(np.concatenate(team.allgather(found)), expected)
"""
    host(3, body)


def test_a_fault_on_one_rank_reaches_all(host):
    body = """
with taskrun.Job("mpdata", devices="cpu", standard_case=True, quiet=True) as job:
    assert "needs a communicator" in refusal(lambda: job.own("node", 5))
    assert "not the Fortran handle" in refusal(lambda: job.use_communicator(12345))
    job.use_communicator(world)
    assert "did you mean 'node'" in refusal(lambda: job.own("nodes", 5))
    assert "can own points of 'node'" in refusal(lambda: job.own("level", 2))
    assert "at least 1 point" in refusal(lambda: job.own("node", world.rank))
    job.set(grid="O8", steps=1, dt=9)
    job.own("node", 5)
    assert "own 10 points of 'node' together, but it has 544" in refusal(job.run)
    job.own("node", 272)
    job.bind("psi", np.ones((272 + world.rank, 3)))
    assert "this rank owns 272" in refusal(job.run)
    job.bind("psi", np.ones((272, 3)))
    job.run()
"""
    host(2, body)


def test_a_thread_level_that_is_too_low_is_refused(taskrun, mpirun, module):
    body = """
with taskrun.Job("mpdata") as job:
    print(refusal(lambda: job.use_communicator(world)))
"""
    script = taskrun.write(
        "host.py", "import mpi4py\nmpi4py.rc.thread_level = 'funneled'" + PRELUDE + body
    )
    path = str(Path(module.__file__).parents[1])
    printed = mpirun.start(1, sys.executable, script, PYTHONPATH=path).stdout
    assert "MPI_THREAD_FUNNELED" in printed
    assert "MPI_THREAD_MULTIPLE" in printed


def test_a_fortran_host(taskrun, mpirun):
    program = Path(taskrun.binary).with_name("ranks")
    one, three = (mpirun.start(ranks, program) for ranks in (1, 3))
    assert (three.returncode, three.stderr) == (0, "")
    squares, *rest = three.stdout.split()
    assert 100 < float(squares) == pytest.approx(float(one.stdout.split()[0]), rel=1e-11)
    assert "".join(rest) == "1324" + "0111"


def skillings_keys(points, bits=21):
    side = np.ptp(points, axis=0).max()
    cells = np.minimum((points - points.min(0)) * (2**bits / side), 2**bits - 1).astype(np.uint64)
    x = [*cells.T, *[np.zeros(len(cells), np.uint64)] * (3 - points.shape[1])]
    for level in range(bits - 1, 0, -1):
        low = np.uint64(2**level - 1)
        for axis in range(3):
            is_set = x[axis] & np.uint64(2**level) > 0
            swapped = np.where(is_set, np.uint64(0), (x[0] ^ x[axis]) & low)
            x[0] = x[0] ^ np.where(is_set, low, swapped)
            x[axis] = x[axis] ^ swapped
    key = np.zeros(len(cells), np.uint64)
    for level in range(bits - 1, -1, -1):
        for axis in range(3):
            bit = x[axis] >> np.uint64(level) & np.uint64(1)
            key = key << np.uint64(1) | (bit ^ key & np.uint64(1))
    return key


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_partition_cuts_skillings_order_by_weight(module, axes):
    source = np.random.default_rng(axes)
    points = source.normal(size=(30000, axes)) ** 3
    points[::7] = points[0]
    order = np.argsort(skillings_keys(points), kind="stable")
    assert np.array_equal(module.curve_order(points), order)
    shares = np.array([3, 0, 1, 8, 2, 2, 0.0])
    for weights in (source.integers(0, 9, len(points)), ()):
        along = np.asarray(weights)[order] if len(weights) else np.ones(len(points))
        middles = along.cumsum() - along / 2
        expected = np.searchsorted(shares.cumsum()[:5] / 16 * along.sum(), middles, "right")
        assert np.array_equal(module.partition(points, shares, weights)[order], expected)


def test_the_partition_of_odd_clouds(module):
    assert module.partition(np.zeros((0, 3)), 4).size == 0
    assert list(module.partition(np.ones((4, 2)), 4 / 2, None)) == [0, 0, 1, 1]
    for arguments, saying in [
        (([[0, 1], [np.nan, 2]], 2), "point 1 has the coordinate nan"),
        ((np.ones((3, 4)), 2), "1, 2 or 3 coordinates"),
        ((np.ones(3), 2), "shape"),
        ((np.ones((3, 2)), 2.5), "no whole number"),
        ((np.ones((4, 2)), 2, np.ones((2, 2))), "must be a list"),
        ((np.ones((3, 2)), 0), "no share is above 0"),
        ((np.ones((3, 2)), 2, [1, -1, 1]), "weight 1 is -1"),
        ((np.ones((3, 2)), 2, [1, 1]), "3 points, but 2 weights"),
    ]:
        with pytest.raises(module.InputError, match=saying):
            module.partition(*arguments)
