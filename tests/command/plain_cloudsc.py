"""One step of the CLOUDSC cloud scheme with no shortcuts: the reference for the fast kernel."""

# "sic" marks an oddity that the published reference output depends on.
from math import exp, sqrt
from types import SimpleNamespace

import numpy as np

L, ICE, R, S, V = SPECIES = range(5)  # cloud liquid, cloud ice, rain, snow, vapour
CONDENSATES = (L, ICE, R, S)
EPS = 1e-14
LAYER_OUTPUTS = ("TENDENCY_LOC_T", "TENDENCY_LOC_Q", "TENDENCY_LOC_A", "PCOVPTOT", "PLUDE")
PRECIPITATION = ("PFPLSL", "PFPLSN", "PFHPSL", "PFHPSN", "PFSQRF", "PFSQSF", "PFCQRNG", "PFCQSNG")
RUNNING_SUMS = ("PFSQLF", "PFSQIF", "PFCQLNG", "PFCQNNG", "PFSQLTUR", "PFSQITUR")


def clip(x, low, high):
    return min(max(x, low), high)


def pos(x):
    return max(x, 0.0)


class Constants:
    """The scalar datasets, less their YRECLDP_ prefix, and the thermodynamics they define."""

    def __init__(self, data):
        for name, array in data.items():
            if array.shape == (1,):
                setattr(self, name.removeprefix("YRECLDP_"), array.item())
        self.dt, self.k0 = self.PTSPHY, self.NCLDTOP - 1  # the file counts layers from 1
        self.heat = (self.RALVDCP, self.RALSDCP, self.RALVDCP, self.RALSDCP)

    def e_water(self, t):
        return self.R2ES * exp(self.R3LES * (t - self.RTT) / (t - self.R4LES))

    def e_ice(self, t):
        return self.R2ES * exp(self.R3IES * (t - self.RTT) / (t - self.R4IES))

    def blend(self, t, water, ice):
        alpha = min(1.0, ((clip(t, self.RTICE, self.RTWAT) - self.RTICE) * self.RTWAT_RTICE_R) ** 2)
        return alpha * water + (1 - alpha) * ice

    def e_mixed(self, t):
        return self.blend(t, self.e_water(t), self.e_ice(t))

    def gamma(self, t):
        water, ice = self.R5ALVCP / (t - self.R4LES) ** 2, self.R5ALSCP / (t - self.R4IES) ** 2
        return self.blend(t, water, ice)

    def saturation(self, e, p):
        """The saturation humidity and its moisture factor."""
        x = min(e / p, 0.5)
        return x / (1 - self.RETV * x), 1 / (1 - self.RETV * x)

    def koop(self, t):
        return min(self.RKOOP1 - self.RKOOP2 * t, self.e_water(t) / self.e_ice(t))

    def meltable(self, excess):
        rate = abs(self.dt * (1 + excess / 2) / self.RTAUMEL)
        return pos(excess * rate / (self.RALSDCP - self.RALVDCP))

    def drop_slope(self, rho, rain):
        return (self.RCL_FAC1 / (rho * rain)) ** self.RCL_FAC2


class Layer:
    """A cell's starting state, which the processes leave alone, and what they accumulate."""

    def __init__(self, c, col, k):
        self.k, self.lowest = k, k == len(col.PT) - 1
        self.t = col.PT[k] + c.dt * col.TENDENCY_TMP_T[k]
        self.p, self.dp = col.PAP[k], col.PAPH[k + 1] - col.PAPH[k]
        self.a0 = col.PA[k] + c.dt * col.TENDENCY_TMP_A[k]
        self.q0 = q0 = [col.PCLV[x][k] + c.dt * col.TENDENCY_TMP_CLD[x][k] for x in CONDENSATES]
        clear = q0[L] + q0[ICE] < c.RLMIN or self.a0 < c.RAMIN
        lost = [q0[x] < c.RLMIN or (clear and x in (L, ICE)) for x in CONDENSATES]
        self.removed = [q0[x] if lost[x] else 0.0 for x in CONDENSATES]
        self.q = [q0[x] - self.removed[x] for x in CONDENSATES]
        self.q.append(col.PQ[k] + c.dt * col.TENDENCY_TMP_Q[k] + sum(self.removed))
        self.a = 0.0 if clear else clip(self.a0, 0.0, 1.0)
        self.alpha, self.detrained = c.blend(self.t, 1.0, 0.0), col.PLUDE[k]
        self.q_new = [0.0] * 5  # sic: above the active layers the budgets see all condensate lost

    def activate(self, c, col):
        t, p, q, k = self.t, self.p, self.q, self.k
        self.m, self.rho, self.sigma = c.dt * c.RG / self.dp, p / (c.RD * t), p / col.PAPH[-1]
        self.mass_flux = col.PMFU[k] + col.PMFD[k]
        self.mass_flux_below = 0.0 if self.lowest else col.PMFU[k + 1] + col.PMFD[k + 1]
        self.mu = pos(self.m * self.mass_flux_below)
        self.q_c, self.a_safe = q[L] + q[ICE], max(self.a, EPS)
        self.share = (q[L] / self.q_c, 1 - q[L] / self.q_c) if self.q_c > c.RLMIN else (0.0, 0.0)
        self.s_w, _ = c.saturation(c.e_water(t), p)
        self.s_m, y_m = c.saturation(c.e_mixed(t), p)
        self.s_star, y_star = c.saturation(c.e_water(t) if t >= c.RTT else c.e_ice(t), p)
        gamma_w, gamma_i = c.R5LES / (t - c.R4LES) ** 2, c.R5IES / (t - c.R4IES) ** 2
        self.slope_m = c.blend(t, gamma_w, gamma_i) * y_m * self.s_m
        self.c_star = 1 + c.RALSDCP * gamma_i * y_star * self.s_star  # sic: ice even when warm
        self.e_max = pos((self.s_m - q[V]) / (1 + c.blend(t, c.RALVDCP, c.RALSDCP) * self.slope_m))
        self.new_cloud = L if t > c.RTHOMO else ICE
        self.transfer = [[0.0] * 5 for _ in SPECIES]  # net, indexed [donor][receiver]
        self.imports, self.fall, self.estimate = [0.0] * 5, [0.0] * 4, list(q)
        self.detrained_snow = self.da = self.kappa_i = self.kappa_l = 0.0

    def move(self, w, donor, receiver, tracked=False):
        self.transfer[donor][receiver] += w
        self.transfer[receiver][donor] -= w
        if tracked:
            self.estimate[donor] -= w
            self.estimate[receiver] += w


def supersaturation(c, col, s):
    h, tau = (1.0, 1.0) if s.t >= c.RTT else (s.a + c.koop(s.t) * (1 - s.a), c.dt / c.RKOOPTAU)
    held = h * s.s_star if 1 - s.a < c.RAMIN else s.a * s.s_star + (1 - s.a) * h * s.s_star
    excess = (s.q[V] - held) / s.c_star
    if excess > EPS:
        s.move(excess, V, s.new_cloud, tracked=True)
    if col.PSUPSAT[s.k] > EPS:
        s.imports[s.new_cloud] += col.PSUPSAT[s.k]
        s.estimate[s.new_cloud] += col.PSUPSAT[s.k]
    if excess > EPS or col.PSUPSAT[s.k] > EPS:
        s.da = (1 - s.a) * tau


def detrainment(c, col, s):
    w, s.detrained = s.m * col.PLUDE[s.k], 0.0  # sic: PLUDE turns from a flux to a mass fraction
    if col.LDCUM and w > c.RLMIN and col.PLU[s.k + 1] > EPS:
        s.da += w / col.PLU[s.k + 1]
        s.imports[L] += s.alpha * w
        s.imports[ICE] += (1 - s.alpha) * w
        s.detrained = w
    s.detrained_snow = s.m * col.PSNDE[s.k] if col.LDCUM else 0.0


def subsidence(c, col, s, above):
    mu_in, left = pos(s.m * s.mass_flux), 0.0
    warming = c.RD / c.RCPD * (above.t + s.t) / (2 * col.PAPH[s.k]) * (s.p - above.p)
    for x in (L, ICE):
        arriving = mu_in * above.q_new[x]
        e = min(arriving, above.a_new * warming * s.slope_m, s.e_max)
        s.imports[x] += arriving
        s.move(e, x, V)
        left += arriving - e
    if left >= EPS:
        s.da += mu_in * above.a_new


def saturation_change(c, col, s):
    b, limit = c.RD * s.t / (c.RCPD * s.p), s.dp / c.dt
    omega = clip(col.PVERVEL[s.k] + 0.5 * c.RG * (s.mass_flux + s.mass_flux_below), -limit, limit)
    heating = clip(col.PHRSW[s.k] + col.PHRLW[s.k], -b * limit, b * limit)
    theta, y = max(s.t + c.dt * b * omega + c.dt * heating, 160.0), s.s_m
    for _ in range(2):  # the scheme takes two Newton steps, converged or not
        humidity, factor = c.saturation(c.e_mixed(theta), s.p)
        step = (y - humidity) / (1 + humidity * factor * c.gamma(theta))
        theta, y = theta + c.blend(theta, c.RALVDCP, c.RALSDCP) * step, y - step
    return y - s.s_m


def existing_cloud(c, col, s, ds):
    eroded, evaporated = 0.0, min(s.a * min(ds, s.q_c / s.a_safe), s.e_max) if ds > 0 else 0.0
    if s.q_c > EPS:
        eta = c.RCLDIFF * c.dt * (c.RCLDIFF_CONVI if col.KTYPE > 0 and s.detrained > EPS else 1)
        eroded = min(s.a * eta * pos(s.s_m - s.q[V]), s.e_max, s.q_c)
        s.da -= eroded / (s.q_c / s.a_safe)
    for x in (L, ICE):
        s.move(s.share[x] * (eroded + evaporated), x, V)
    if ds <= -c.RLMIN and s.a > EPS:
        overcast = (s.q[V] - s.s_m) / (1 + s.s_m * c.gamma(s.t) / (1 - c.RETV * s.s_m))
        w = s.a * pos(min(-ds, overcast if s.a > 0.99 else (s.q[V] - s.a * s.s_m) / s.a))
        if w >= c.RLMIN:
            s.move(w, V, s.new_cloud, tracked=True)


def new_cloud(c, s, ds):
    critical = c.RAMID + (1 - c.RAMID) * (pos(s.sigma - 0.8) / 0.2) ** 2
    b, h = max(1 - s.a, EPS), 1.0 if s.t >= c.RTT else c.koop(s.t)
    q_e = pos((s.q[V] - s.a * s.s_star) / b)
    if ds <= -c.RLMIN and s.a < 1 - EPS and critical * h * s.s_star <= q_e < h * s.s_star:
        deficit, forcing = 2 * (h * s.s_star - q_e), -h * ds
        da = min((1 - s.a) * forcing / max(deficit, EPS), 1 - s.a)
        w = 0.5 * forcing * da
        if forcing > deficit / b:
            w = min(w, (1 - s.a) * forcing - h * s.s_star + s.q[V])
        if w >= c.RLMIN:
            s.da += da
            s.move(w, V, s.new_cloud, tracked=True)


def ice_growth(c, col, s, above):
    col.depth = 0.0 if above.a < c.RCLDTOPCF <= s.a else col.depth + s.dp / (s.rho * c.RG)
    if s.t < c.RTT and s.estimate[L] > c.RLMIN:
        p_i = c.e_ice(s.t) * c.RV / c.RD
        p_w = c.koop(s.t) * p_i
        nuclei = 1000 * exp(12.96 * (p_w - p_i) / p_w - 0.639)
        conduction = c.RLSTT * (c.RLSTT / (c.RV * s.t) - 1) / (0.024 * s.t)
        diffusion = c.RV * s.t * s.p / (2.21 * p_i)
        g = 7.8 * (nuclei / s.rho) ** 0.666 * (p_w - p_i) / (8.87 * (conduction + diffusion) * p_i)
        y0 = max(s.q[ICE] / s.a_safe, nuclei * c.RICEINIT / s.rho)
        y1 = (0.666 * g * c.dt + y0**0.666) ** 1.5
        xi = min(nuclei / 15000, 1.0)
        near_top = min(xi + (1 - xi) * (c.RDEPLIQREFRATE + col.depth / c.RDEPLIQREFDEPTH), 1.0)
        s.move(min(pos(s.a * (y1 - y0)), s.estimate[L]) * near_top, L, ICE, tracked=True)


def sedimentation(c, col, s, above):
    s.w_l, s.w_i = s.estimate[L] / s.a_safe, s.estimate[ICE] / s.a_safe  # before anything falls in
    for x, speed in ((ICE, c.RVICE), (R, c.RVRAIN), (S, c.RVSNOW)):
        s.imports[x] += s.m * col.falling[x]
        s.estimate[x] += s.m * col.falling[x]
        s.fall[x] = s.m * speed * s.rho
    if s.k > c.k0 and s.estimate[ICE] + s.estimate[R] + s.estimate[S] > EPS:
        dry = (1 - col.cover) * (1 - max(s.a, above.a)) / (1 - min(above.a, 1 - 1e-6))
        col.cover = max(c.RCOVPMIN, 1 - dry)
        col.cover_max = max(col.cover_max, col.cover)
        s.cover_clear = pos(col.cover - s.a)
        s.w_r, s.w_s = s.estimate[R] / col.cover, s.estimate[S] / col.cover
    else:
        col.cover = col.cover_max = s.cover_clear = s.w_r = s.w_s = 0.0


def cloud_to_precipitation(c, col, s):
    cold, land = s.t <= c.RTT, col.PLSM > 0.5
    if cold and s.w_i > EPS:
        rate = c.dt * c.RSNOWLIN1 * exp(c.RSNOWLIN2 * (s.t - c.RTT))
        s.kappa_i = rate * (1 - exp(-((s.w_i / c.RLCRITSNOW) ** 2)))
    if s.w_l > (c.RCLCRIT_LAND if land else c.RCLCRIT_SEA):
        droplets = c.RCL_KK_cloud_num_land if land else c.RCL_KK_cloud_num_sea
        auto = 1.5 * s.a * c.dt * c.RCL_KKAau * s.w_l**c.RCL_KKBauq * droplets**c.RCL_KKBaun
        accretion = 2 * s.a * c.dt * c.RCL_KKAac * (s.w_l * s.w_r) ** c.RCL_KKBac
        amounts = min(auto, s.estimate[L]), min(accretion, s.estimate[L])
        s.move(sum(w for w in amounts if w >= EPS), L, S if cold else R)
    if cold and s.w_l > EPS and s.w_s > EPS and col.cover > 0.01:
        rate = 0.3 * col.cover * c.dt * c.RCL_CONST7S * (c.RDENSREF / s.rho) ** 0.4
        s.kappa_l = min(rate * (s.rho * s.w_s * c.RCL_CONST1S) ** c.RCL_CONST8S, 1.0)


def melting_and_freezing(c, col, s, above):
    frozen = s.estimate[ICE] + s.estimate[S]
    if s.t > c.RTT and frozen > EPS:
        wet_bulb = 1329.31 + 0.0074615 * (s.p - 85000) - 40.637 * (s.t - 275)
        most = c.meltable(s.t - c.RTT - pos(s.s_star - s.q[V]) * wet_bulb)
        if most > EPS:
            for x in (ICE, S):
                s.move(min(s.estimate[x], s.estimate[x] / frozen * most), x, R, tracked=True)
    if s.q[R] > EPS and s.t <= c.RTT < above.t:
        col.rain_share = s.q[R] / max(s.q[R] + s.q[S], EPS)
        col.melted = col.rain_share > 0.8
    if s.q[R] > EPS and s.t < c.RTT:
        if col.melted:  # drops without an ice core must nucleate first
            rate = c.RCL_CONST5R / s.rho * (exp(c.RCL_FZRAB * (s.t - c.RTT)) - 1)
            w = c.dt * rate * c.drop_slope(s.rho, s.q[R]) ** c.RCL_CONST6R
        else:
            w = c.meltable(c.RTT - s.t)
        if w > EPS:
            s.move(min(w, s.q[R]), R, S)
    if (w := (c.RTHOMO - s.t) / (c.RALSDCP - c.RALVDCP)) > EPS and s.estimate[L] > EPS:
        s.move(min(w, s.estimate[L]), L, ICE)


def evaporation(c, col, s):
    rh = c.RPRECRHMAX
    rh_limit = clip(rh + (1 - rh) * col.cover_max / max(1 - s.a, EPS), rh, 1.0)
    for x, law in ((R, rain_evaporation), (S, snow_sublimation)):  # snow sees the shrunken cover
        if s.cover_clear > EPS and s.estimate[x] > EPS:
            e = min(law(c, col, s, rh_limit), s.estimate[x])
            col.cover = max(c.RCOVPMIN, col.cover - pos((col.cover - s.a) * e / s.estimate[x]))
            s.move(e, x, V, tracked=True)
        if s.estimate[x] < c.RLMIN:
            s.move(s.estimate[x], x, V)


def rain_evaporation(c, col, s, rh_limit):
    t, limit, q_e = s.t, min(rh_limit, 0.8) * s.s_w, clip(s.q[V], 0.0, s.s_w)
    p_w, slope = c.e_water(t) * c.RV / c.RD, c.drop_slope(s.rho, s.estimate[R] / col.cover)
    chi = (t / 273) ** 1.5 * 393 / (t + 120)
    ventilation = c.RCL_CONST2R * sqrt(s.rho * (c.RDENSREF / s.rho) ** 0.4)
    omega = 0.78 / slope**c.RCL_CONST4R + ventilation / (sqrt(chi) * slope**c.RCL_CONST3R)
    resistance = c.RCL_CDENOM1 * p_w - c.RCL_CDENOM2 * t * p_w + c.RCL_CDENOM3 * t**3 * s.p
    beta = 0.5 / s.s_w * t**2 * p_w * c.RCL_CONST1R * chi * omega / resistance
    return s.cover_clear * beta * c.dt * (limit - q_e) / (1 + beta * c.dt) if q_e < limit else 0.0


def snow_sublimation(c, col, s, rh_limit):
    q_e = clip((s.q[V] - s.a * s.s_star) / max(1 - s.a, EPS), 0.0, s.s_star)
    flux = sqrt(s.sigma) * s.estimate[S] / (c.RVRFACTOR * col.cover * s.m)
    beta = c.RG * c.RPECONS * flux**0.5777
    e = s.cover_clear * beta * c.dt * (s.s_star - q_e) / (1 + beta * c.dt * s.c_star)
    return e if q_e < rh_limit * s.s_star else 0.0


def limited_gains(s):
    """Each species' net explicit gain, once sinks that outrun their supply are scaled down."""
    imports = [s.imports[x] + (s.detrained_snow if x == S else 0.0) for x in SPECIES]

    def gain(x):
        return imports[x] + sum(s.transfer[y][x] for y in SPECIES if y != x)

    def supply_ratio(x):
        return max(s.q[x], EPS) / max(-gain(x), s.q[x], EPS)

    for x in sorted(SPECIES, key=supply_ratio):  # stable, so ties keep the species' order
        ratio = supply_ratio(x)  # again, because a supplier may have been cut since the sort
        for y in SPECIES:
            if s.transfer[x][y] > 0:
                s.transfer[x][y] *= ratio
                s.transfer[y][x] = -s.transfer[x][y]
        if imports[x] < 0:
            imports[x] *= ratio**2  # sic
    return [gain(x) for x in SPECIES]


def solve(c, col, s):
    a_new = min((s.a + s.da) / (1 + s.mu), 1.0)
    s.a_new = 0.0 if a_new < c.RAMIN else a_new
    q = s.q_new = [start + gain for start, gain in zip(s.q, limited_gains(s), strict=True)]
    q[L] /= 1 + s.mu + s.kappa_l
    q[ICE] /= 1 + s.mu + s.fall[ICE] + s.kappa_i
    q[R] /= 1 + s.fall[R]
    q[S] = (q[S] + s.kappa_l * q[L] + s.kappa_i * q[ICE]) / (1 + s.fall[S])
    for x in CONDENSATES:
        if q[x] < EPS:
            q[V], q[x] = q[V] + q[x], 0.0
    col.falling = [s.fall[x] * q[x] / s.m for x in CONDENSATES]
    if col.falling[R] + col.falling[S] < EPS:
        col.cover = 0.0


def write_outputs(c, col, s, out):
    k, phase_change, vapour = s.k, [-n for n in s.removed], sum(s.removed)
    if k >= c.k0:
        for x in CONDENSATES:
            outflow = s.fall[x] + (s.mu if x in (L, ICE) else 0.0)
            transport = s.imports[x] - outflow * s.q_new[x]  # sic: without the detrained snow
            phase_change[x] += s.q_new[x] - s.q[x] - transport
            out.TENDENCY_LOC_CLD[x, k] = (s.q_new[x] - s.q0[x]) / c.dt
        vapour += s.q_new[V] - s.q[V]
        out.TENDENCY_LOC_A[k], out.PCOVPTOT[k] = (s.a_new - s.a0) / c.dt, col.cover
    out.TENDENCY_LOC_T[k] = sum(c.heat[x] * phase_change[x] for x in CONDENSATES) / c.dt
    out.TENDENCY_LOC_Q[k], out.PLUDE[k] = vapour / c.dt, s.detrained
    zeta = -s.dp / (c.RG * c.dt)
    liquid, frozen = col.falling[R], col.falling[S] + col.falling[ICE]
    out.PFPLSL[k + 1], out.PFHPSL[k + 1] = liquid, -c.RLVTT * liquid
    out.PFPLSN[k + 1], out.PFHPSN[k + 1] = frozen, -c.RLSTT * frozen
    change = [s.q_new[x] - s.q0[x] for x in CONDENSATES]
    v_l, v_i = c.dt * col.PVFL[k], c.dt * col.PVFI[k]
    out.PFSQLF[k + 1] = out.PFSQLF[k] + zeta * (change[L] + v_l - s.alpha * s.detrained)
    out.PFSQIF[k + 1] = out.PFSQIF[k] + zeta * (change[ICE] + v_i - (1 - s.alpha) * s.detrained)
    out.PFCQLNG[k + 1] = out.PFCQLNG[k] + zeta * s.removed[L]
    out.PFCQNNG[k + 1] = out.PFCQNNG[k] + zeta * s.removed[ICE]
    out.PFSQLTUR[k + 1] = out.PFSQLTUR[k] + zeta * v_l
    out.PFSQITUR[k + 1] = out.PFSQITUR[k] + zeta * v_i
    # sic: rain and snow continue the liquid and ice sums, not their own
    out.PFSQRF[k + 1] = out.PFSQLF[k] + zeta * change[R]
    out.PFSQSF[k + 1] = out.PFSQIF[k] + zeta * change[S]
    out.PFCQRNG[k + 1] = out.PFCQLNG[k] + zeta * s.removed[R]
    out.PFCQSNG[k + 1] = out.PFCQNNG[k] + zeta * s.removed[S]


def sweep(c, col, out):
    """Walk down a column. `col` holds its inputs and gains the values that pass between layers."""
    col.cover = col.cover_max = col.depth = col.rain_share = 0.0
    col.falling, col.melted, above = [0.0] * 4, True, None
    for k in range(len(col.PT)):
        s = Layer(c, col, k)
        if k >= c.k0:
            s.activate(c, col)
            supersaturation(c, col, s)
            if not s.lowest:
                detrainment(c, col, s)
            if k > c.k0:
                subsidence(c, col, s, above)
            ds = saturation_change(c, col, s)
            existing_cloud(c, col, s, ds)
            new_cloud(c, s, ds)
            ice_growth(c, col, s, above)
            sedimentation(c, col, s, above)
            cloud_to_precipitation(c, col, s)
            melting_and_freezing(c, col, s, above)
            evaporation(c, col, s)
            solve(c, col, s)
        write_outputs(c, col, s, out)
        above = s
    out.PRAINFRAC_TOPRFZ[...] = col.rain_share


def cloudsc(data):
    """Map the input datasets, as NumPy arrays by name, to the 21 output datasets."""
    c, (layers, width) = Constants(data), data["PT"].shape
    result = {name: np.zeros((layers, width)) for name in LAYER_OUTPUTS}
    result |= {name: np.zeros((layers + 1, width)) for name in PRECIPITATION + RUNNING_SUMS}
    result.update(TENDENCY_LOC_CLD=np.zeros((5, layers, width)), PRAINFRAC_TOPRFZ=np.zeros(width))
    fields = {name: array for name, array in data.items() if array.shape[-1] == width}
    for j in range(width):
        col = SimpleNamespace(**{name: array[..., j].tolist() for name, array in fields.items()})
        sweep(c, col, SimpleNamespace(**{name: array[..., j] for name, array in result.items()}))
    return result
