"""The median-dual mesh, MPDATA and the potential-flow operator, edge by edge in NumPy.

They share nothing with the kernels, which gather node by node.
"""

import functools

import numpy as np

EARTH = 6371229.0


def cells_between(upper, lower, count_a, count_b):
    """Corners as (first node of the ring, place in it), anticlockwise."""
    a = b = 0
    while a < count_a or b < count_b:
        if count_a == count_b:
            yield [(upper, a), (lower, b), (lower, b + 1), (upper, a + 1)]
            a, b = a + 1, b + 1
        elif a == count_a or (
            b < count_b
            and abs(a * count_b - (b + 1) * count_a) <= abs((a + 1) * count_b - b * count_a)
        ):
            yield [(upper, a), (lower, b), (lower, b + 1)]
            b += 1
        else:
            yield [(upper, a), (lower, b), (upper, a + 1)]
            a += 1


class Mesh:
    def __init__(self, n):
        latitudes = np.arcsin(np.polynomial.legendre.leggauss(2 * n)[0][::-1])
        self.lengths = [20 + 4 * min(r, 2 * n - 1 - r) for r in range(2 * n)]
        self.starts = np.concatenate([[0], np.cumsum(self.lengths)])
        self.lat = np.repeat(latitudes, self.lengths)
        self.lon = np.concatenate([2 * np.pi * np.arange(m) / m for m in self.lengths])
        self.cos = np.cos(self.lat)
        self.area = np.zeros(len(self.lat))
        normals = {}

        def add(p, q, normal):
            normals[min(p, q), max(p, q)] = normals.get((min(p, q), max(p, q)), 0) + (
                normal if p < q else -normal
            )

        for r in range(2 * n - 1):
            for cell in cells_between(r, r + 1, *self.lengths[r : r + 2]):
                nodes = [self.starts[ring] + at % self.lengths[ring] for ring, at in cell]
                xy = np.array(
                    [(2 * np.pi * at / self.lengths[ring], latitudes[ring]) for ring, at in cell]
                )
                for p in range(len(cell)):
                    q = (p + 1) % len(cell)
                    d, side = xy.mean(0) - (xy[p] + xy[q]) / 2, xy[q] - xy[p]
                    add(nodes[p], nodes[q], np.array([d[1], -d[0]]))
                    self.area[[nodes[p], nodes[q]]] += abs(side[0] * d[1] - side[1] * d[0]) / 4
        h = np.pi / 2 - latitudes[0]
        poles = {}
        for first, sign in ((0, 1), (len(self.lat) - 20, -1)):
            self.area[first : first + 20] += h * np.pi / 10
            for i in range(20):
                add(first + i, first + (i + 1) % 20, np.array([h, 0]))
            poles |= {(first + i, first + i + 10): (0, sign * np.pi / 10) for i in range(10)}
        edges = sorted(normals.items()) + list(poles.items())
        self.i, self.j = np.array([edge for edge, _ in edges]).T
        self.normal = np.array([normal for _, normal in edges])
        self.is_pole = np.arange(len(edges)) >= len(normals)
        self.unit = np.stack(
            [self.cos * np.cos(self.lon), self.cos * np.sin(self.lon), np.sin(self.lat)], -1
        )

    def outward_sum(self, flux):
        total = np.zeros((len(self.lat), flux.shape[1]))
        np.add.at(total, self.i, flux)
        np.add.at(total, self.j, np.where(self.is_pole[:, None], flux, -flux))
        return total

    def derivative(self, f, axis, radius, poles=True):
        normal = self.normal[:, axis] * (poles | ~self.is_pole)
        flux = normal[:, None] * (f[self.i] + f[self.j]) / 2
        return self.outward_sum(flux) / (radius * self.area[:, None])


@functools.cache
def mesh_of(n):
    return Mesh(n)


def weights_of(levels):
    return np.array([0.5] + [1] * (levels - 2) + [0.5])


def middles(f):
    return (f[:, 1:] + f[:, :-1]) / 2


def vertical_difference(flux):
    return np.diff(flux, axis=1, prepend=0, append=0) / weights_of(flux.shape[1] + 1)


class Transport:
    """MPDATA with the winds u, v at the nodes and w between the levels."""

    def __init__(self, mesh, u, v, w, density, height, dt):
        self.mesh, self.dt, self.dz = mesh, dt, height / (u.shape[1] - 1)
        cos, i, j = mesh.cos[:, None], mesh.i, mesh.j
        self.g, self.volume = density * cos, EARTH**2 * mesh.area[:, None]
        east, north = density * u, density * v * cos
        along = mesh.normal[:, :1] * (east[i] + east[j]) + mesh.normal[:, 1:] * (
            north[i] + north[j]
        )
        self.flow = [EARTH * along / 2 * ~mesh.is_pole[:, None], middles(self.g) * w]

    def on_faces(self, formula, *fields):
        """formula(face values..., values at one end..., at the other...) on both kinds of face."""
        faces = [f for f in fields if isinstance(f, list)]
        nodes = [f for f in fields if not isinstance(f, list)]
        ends = [(self.mesh.i, self.mesh.j), (np.s_[:, :-1], np.s_[:, 1:])]
        return [
            formula(*(f[kind] for f in faces), *(f[end] for f in nodes for end in ends[kind]))
            for kind in (0, 1)
        ]

    def divergence(self, flux):
        return self.mesh.outward_sum(flux[0]) / self.volume + vertical_difference(flux[1]) / self.dz

    def leaving(self, flux):
        sideways = np.zeros_like(self.g)
        np.add.at(sideways, self.mesh.i, np.maximum(flux[0], 0))
        np.add.at(sideways, self.mesh.j, np.maximum(-flux[0], 0))
        z = np.concatenate([-flux[1][:, :1], flux[1], -flux[1][:, -1:]], 1)
        return (
            sideways / self.volume + (np.maximum(z[:, 1:], 0) - np.minimum(z[:, :-1], 0)) / self.dz
        )

    def courant(self):
        return (self.dt * self.leaving(self.flow) / self.g).max()

    def around(self, combine, f):
        result = f.copy()
        combine.at(result, self.mesh.i, f[self.mesh.j])
        combine.at(result, self.mesh.j, f[self.mesh.i])
        return result

    def bound(self, combine, psi):
        padded = np.pad(psi, ((0, 0), (1, 1)), "edge")
        return combine(self.around(combine, psi), combine(padded[:, 2:], padded[:, :-2]))

    def step(self, psi, gauge="infinite", limiter=True, passes=2):
        dt, g = self.dt, self.g

        def upwind(flow, a, b):
            return np.maximum(flow, 0) * a + np.minimum(flow, 0) * b

        star = psi - dt * self.divergence(self.on_faces(upwind, self.flow, psi)) / g
        if passes == 1:
            return star
        s = star if gauge == "infinite" else abs(star)
        d = self.divergence(self.on_faces(lambda f, a, b: f * (a + b) / 2, self.flow, s))

        def infinite(f, si, sj, di, dj, gi, gj):
            return abs(f) * (sj - si) / 2 - dt * f * (di + dj) / (gi + gj) / 2

        def standard(f, si, sj, di, dj, gi, gj, bi, bj):
            return abs(f) * (sj - si) / (si + sj + 1e-15) - dt * f * (di + dj) / (
                (gi + gj) * (bi + bj + 1e-15)
            )

        if gauge == "infinite":
            flux = self.on_faces(infinite, self.flow, s, d, g)
        else:
            mean = (self.around(np.add, s) + (7 - self.around(np.add, np.ones_like(s))) * s) / 7
            flux = self.on_faces(upwind, self.on_faces(standard, self.flow, s, d, g, mean), star)
        if limiter:
            entering, leaving = self.leaving([-f for f in flux]), self.leaving(flux)
            up = np.minimum(1, (self.bound(np.maximum, psi) - star) * g / (entering * dt + 1e-9))
            down = np.minimum(1, (star - self.bound(np.minimum, psi)) * g / (leaving * dt + 1e-9))
            flux = self.on_faces(
                lambda f, ui, uj, di, dj: upwind(f, np.minimum(di, uj), np.minimum(ui, dj)),
                flux,
                up,
                down,
            )
        return star - dt * self.divergence(flux) / g


class PotentialFlow:
    def __init__(self, mesh, levels, hill, radius, density=None, height=20000.0):
        self.mesh, self.radius, self.dz = mesh, radius, height / (levels - 1)
        zeta, hill = np.arange(levels) * self.dz, hill[:, None]
        self.cos, self.jacobian = mesh.cos[:, None], 1 - hill / height
        self.z = hill + zeta * self.jacobian
        self.density = np.exp(-self.z / 8000) if density is None else density
        self.sx = (1 - zeta / height) * mesh.derivative(hill, 0, radius) / self.cos
        self.sy = (1 - zeta / height) * mesh.derivative(hill, 1, radius)
        self.weights = mesh.area[:, None] * weights_of(levels)

    def gradient(self, f):
        w = np.diff(f, axis=1) / (self.dz * self.jacobian)
        mean = middles(np.pad(w, ((0, 0), (1, 1)), "edge"))
        u = self.mesh.derivative(f, 0, self.radius) / self.cos - self.sx * mean
        return u, self.mesh.derivative(f, 1, self.radius) - self.sy * mean, w

    def divergence(self, u, v, w):
        rho, mass = self.density, self.density * self.jacobian
        z = self.cos * (middles(rho) * w - middles(rho * (u * self.sx + v * self.sy)))
        return -(
            self.mesh.derivative(mass * u, 0, self.radius)
            + self.mesh.derivative(mass * self.cos * v, 1, self.radius, poles=False)
            + vertical_difference(z) / self.dz
        )

    def norm(self, f):
        return np.sqrt((self.weights * f * f).sum())
