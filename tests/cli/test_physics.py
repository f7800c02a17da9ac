"""The time-dependent physics of `residua rank`, on libraries written with plain h5py."""

import numpy as np
import pytest
from hdf5_files import attributes_of, read
from libraries import DATA, ONE_STEP, RANK, assert_agrees, result_hash, write_library

HEAT = 5 / 3


def shipped(name):
    return read(DATA / f"{name}.h5"), attributes_of(DATA / f"{name}.h5")


def each_model(datasets, change):
    return {k: change(v) if k.startswith("candidates/") else v for k, v in datasets.items()}


class Flow:
    """The scheme of gas/finite_volumes.cpp on whole arrays. Branches follow the real part, so
    a complex step gives its tangent."""

    def __init__(self, widths, boundary, eta, zeta):
        self.widths, self.eta, self.normal = widths, eta, 4 * eta / 3 + zeta
        self.mode = {"periodic": "wrap", "outflow": "edge"}[boundary]

    @staticmethod
    def conserved(w):
        rho, p, v = w[..., :1], w[..., 1:2], w[..., 2:]
        energy = p / (HEAT - 1) + rho * (v * v).sum(-1, keepdims=True) / 2
        return np.concatenate([rho, energy, rho * v], -1)

    @staticmethod
    def primitive(u):
        rho, v = u[..., :1], u[..., 2:] / u[..., :1]
        p = (HEAT - 1) * (u[..., 1:2] - rho * (v * v).sum(-1, keepdims=True) / 2)
        return np.concatenate([rho, p, v], -1)

    @staticmethod
    def speed(w, axis):
        v = w[..., 2 + axis]
        return np.sign(v.real) * v + np.sqrt(HEAT * w[..., 1] / w[..., 0])

    def euler_flux(self, w, axis):
        flux = w[..., 2 + axis, None] * self.conserved(w)
        flux[..., 1] += w[..., 1] * w[..., 2 + axis]
        flux[..., 2 + axis] += w[..., 1]
        return flux

    def rate(self, u):
        total = 0
        for axis, dx in enumerate(self.widths):
            w = np.moveaxis(self.primitive(u), axis, 0)
            w = np.pad(w, [(2, 2)] + [(0, 0)] * (w.ndim - 1), self.mode)
            a, b, w = w[1:-1] - w[:-2], w[2:] - w[1:-1], w[1:-1]
            slope = np.where(a.real * b.real <= 0, 0, np.where(abs(a.real) < abs(b.real), a, b))
            left, right = (w + slope / 2)[:-1], (w - slope / 2)[1:]
            one, other = self.speed(left, axis), self.speed(right, axis)
            speed = np.where(one.real > other.real, one, other)[..., None]
            jump = self.conserved(right) - self.conserved(left)
            flux = (self.euler_flux(left, axis) + self.euler_flux(right, axis) - speed * jump) / 2
            face, gradient = (w[1:] + w[:-1]) / 2, np.diff(w, axis=0) / dx
            nu = np.where(np.arange(len(self.widths)) == axis, self.normal, self.eta)
            viscous = -face[..., :1] * nu * gradient[..., 2:]
            flux[..., 2:] += viscous
            flux[..., 1] += (viscous * face[..., 2:]).sum(-1)
            total = total - np.moveaxis(np.diff(flux, axis=0), 0, axis) / dx
        return total

    def advance(self, w, interval):
        fastest = sum(
            self.speed(w.real, axis).max() / dx + 2 * self.normal / dx**2
            for axis, dx in enumerate(self.widths)
        )
        steps = int(np.ceil(interval * fastest / 0.3))
        u, h = self.conserved(w), interval / steps
        for _ in range(steps):
            stage = u + h * self.rate(u)
            u = (u + stage + h * self.rate(stage)) / 2
        return self.primitive(u)

    def solve(self, initial, interval, frames):
        w = [initial]
        while len(w) < frames:
            w.append(self.advance(w[-1], interval))
        return np.array(w)

    def energy(self, w, initial, interval):
        later = ((w[1:] - [self.advance(frame, interval) for frame in w[:-1]]) ** 2).sum()
        return np.prod(self.widths) * (((w[0] - initial) ** 2).sum() + interval * later)

    def proxy(self, w, initial, interval):
        q = initial
        for frame in w[:-1]:
            moved = self.advance(frame + 1e-30j * (q - frame), interval)
            q = moved.real + moved.imag / 1e-30
        return q


def flow_library(cells, boundary, eta=0.004, zeta=0.002):
    """Two cases of four frames. The models' errors are mostly shared, and grow from a to c."""
    random = np.random.default_rng(len(cells))
    lengths = (1.0, 0.7)[: len(cells)]
    flow = Flow(np.divide(lengths, cells), boundary, eta, zeta)
    x = np.stack(np.meshgrid(*[(np.arange(n) + 0.5) / n for n in cells], indexing="ij"), -1)

    def waves(*leading):
        phases = random.uniform(0, 7, (*leading, *[1] * len(cells), 2 + len(cells), len(cells)))
        return np.sin(2 * np.pi * x[..., None, :] + phases).mean(-1)

    initial = 0.4 * waves(2) + [1, 1, 0, 0][: 2 + len(cells)]
    truth = np.array([flow.solve(each, 0.05, 4) for each in initial])
    shared = waves(2, 4)
    datasets = {"inputs/initial": initial, "inputs/eta": [eta] * 2, "inputs/zeta": [zeta] * 2}
    for name, size in zip("abc", (0.02, 0.025, 0.03), strict=True):
        datasets[f"candidates/{name}"] = truth + size * (shared + 0.1 * waves(2, 4))
    attributes = dict(physics="compressible", duration=0.15, boundary=boundary)
    attributes |= dict(zip(("length_x", "length_y"), lengths, strict=False))
    return flow, datasets | {"truth": truth}, attributes


@pytest.mark.parametrize(
    "cells, boundary, viscosities", [((40,), "outflow", (0, 0)), ((14, 11), "periodic", ())]
)
def test_flow_agrees_with_numpy_and_is_ranked_truly(
    residua, tmp_path, cells, boundary, viscosities
):
    flow, datasets, attributes = flow_library(cells, boundary, *viscosities)
    write_library(tmp_path, datasets, attributes)
    printed = residua.json(*ONE_STEP, "--truth", "library.h5", "--threads", 2)
    found = read(tmp_path / "ranking.h5")
    models = np.stack([datasets[f"candidates/{name}"] for name in "abc"], 1)
    cases = list(zip(models, datasets["inputs/initial"], strict=True))
    proxy = [flow.proxy(ws.mean(0), initial, 0.05) for ws, initial in cases]
    energies = [[flow.energy(w, initial, 0.05) for w in ws] for ws, initial in cases]
    assert_agrees(found["proxy"], np.array(proxy))
    assert_agrees(found["baselines/raw_residual"], np.array(energies))
    assert_agrees(found["scores"], found["truth/loss"], 0.1)
    assert printed["winner"] == [0, 0] and list(found["correction/alpha"]) == [1, 1]
    assert printed["notes"] == []
    assert "compressible flow" in residua("check", "library.h5", "--truth", "library.h5").stdout


def test_a_negative_density_is_floored_and_reported(residua, tmp_path):
    _, datasets, attributes = flow_library((40,), "periodic")
    for name in "abc":
        datasets[f"candidates/{name}"][0, -1, 9, 0] = -0.2
        datasets[f"candidates/{name}"][1, 1, 9, 0] = -0.2
    write_library(tmp_path, datasets, attributes)
    message = residua(*ONE_STEP).stderr
    found = read(tmp_path / "ranking.h5")
    assert "case 0: 1 of the anchor's densities" in message and "uncorrected" in message
    assert list(found["correction/alpha"]) == [1, 0]
    assert (found["proxy"][..., :2] > 0).all()
    assert np.isfinite(found["baselines/raw_residual"]).all()


def test_final_frames_of_a_flow_are_compared_with_a_direct_solve(residua, tmp_path):
    _, datasets, attributes = flow_library((14, 11), "outflow")
    write_library(tmp_path, each_model(datasets, lambda w: w[:, -1]), attributes)
    assert "direct solve" in residua(*ONE_STEP).stderr
    found = read(tmp_path / "ranking.h5")
    assert_agrees(found["proxy"], datasets["truth"][:, -1], 1e-3)
    assert_agrees(found["baselines/raw_residual"], 0.15 * found["scores"])


@pytest.mark.parametrize("name", ["sine_gordon", "two_field"])
def test_final_frames_get_an_accurate_direct_solve(residua, tmp_path, name):
    datasets, attributes = shipped(name)
    write_library(
        tmp_path, each_model(datasets, lambda w: w[:, -1]), attributes | {"substeps": None}
    )
    assert "direct solve" in residua(*ONE_STEP).stderr
    direct = read(tmp_path / "ranking.h5")["proxy"]
    # A model that has diverged is no anchor here, and so changes nothing.
    datasets["candidates/wild"] = 1e20 * datasets["candidates/model_a"]
    write_library(
        tmp_path, each_model(datasets, lambda w: w[:, -1:]), attributes | {"substeps": 4000}
    )
    residua(*ONE_STEP)
    assert_agrees(direct, read(tmp_path / "ranking.h5")["proxy"], 2e-5)
    # The shipped truths carry the error of their own, longer steps.
    assert_agrees(direct, read(DATA / f"{name}.expected.h5")["truth"], 0.05)


@pytest.mark.parametrize("name", ["sine_gordon", "two_field"])
def test_automatic_substeps_are_accurate_and_threads_change_no_bit(residua, tmp_path, name):
    datasets, attributes = shipped(name)
    write_library(tmp_path, datasets, attributes | {"substeps": None})
    hashes = set()
    for threads in (1, 3):
        printed = residua.json(*ONE_STEP, "--threads", threads)
        hashes.add(result_hash(tmp_path / "ranking.h5"))
    assert len(hashes) == 1
    automatic = read(tmp_path / "ranking.h5")["proxy"]
    write_library(tmp_path, datasets, attributes | {"substeps": 1000})
    assert residua.json(*ONE_STEP)["winner"] == printed["winner"]
    assert_agrees(automatic, read(tmp_path / "ranking.h5")["proxy"], 2e-5)


def test_unconverged_gmres_fails_its_case_alone(residua, tmp_path):
    datasets, attributes = shipped("two_field")
    datasets = each_model(datasets, np.ones_like)
    rough = 0.4 * np.random.default_rng(0).normal(size=datasets["candidates/model_a"].shape[1:])
    for name in datasets:
        if name.startswith("candidates/"):
            datasets[name][2] = rough
    datasets |= {"inputs/diffusion_u": 1e-6, "inputs/diffusion_v": 1e-6}
    write_library(tmp_path, datasets, attributes | {"duration": 100.0})
    message = residua(*ONE_STEP, code=1).stderr
    assert "case 2: GMRES" in message and "100 iterations" in message and "10 apart" in message
    assert list(read(tmp_path / "ranking.h5")["winner"]) == [0, 0, -1, 0]


def spoilt(name, index, value):
    def spoil(datasets):
        values = np.array(datasets[name])
        values[index] = value
        return datasets | {name: values}

    return spoil


def two_fields(datasets):
    return each_model(datasets, lambda w: w[..., :2])


REFUSALS = [
    ("sine_gordon", dict, {"substeps": 2}, ["`substeps`, case 0", "unstable", "at least 3"]),
    ("two_field", spoilt("inputs/diffusion_v", 3, 0), {}, ["diffusion_v, case 3", "positive"]),
    ("flow", spoilt("inputs/eta", 1, -1e-3), {}, ["eta, case 1", "positive or zero"]),
    ("flow", spoilt("inputs/initial", (1, 4, 2, 0), 0), {}, ["case 1", "density is 0", "[4, 2]"]),
    ("flow", spoilt("inputs/initial", (0, 4, 2, 1), -1), {}, ["case 0", "pressure is -1"]),
    ("flow", dict, {"substeps": 1}, ["`substeps`, case 0", "unstable", "at least"]),
    ("flow", dict, {"boundary": "wall"}, ["`boundary`", "periodic, outflow"]),
    ("flow", dict, {"length_y": None}, ["length_y"]),
    ("flow", two_fields, {}, ["[4, 6, 5, 2]", "[4, 6, 5, 4]", "(rho, p, Vx, Vy)"]),
]


@pytest.mark.parametrize("name, spoil, changes, phrases", REFUSALS)
def test_refuses_an_ill_posed_library(residua, tmp_path, name, spoil, changes, phrases):
    datasets, attributes = flow_library((6, 5), "periodic")[1:] if name == "flow" else shipped(name)
    write_library(tmp_path, spoil(datasets), attributes | changes)
    message = residua.refusal(*RANK)
    assert all(phrase in message for phrase in ["library.h5", *phrases]), message
    assert not (tmp_path / "ranking.h5").exists()
