import numpy as np
import pytest
import residua
import torch
from conftest import Program
from hdf5_files import read
from libraries import DATA, GIVEN, MODELS

BURGERS = {"length": 1.0, "duration": 0.5, "substeps": 12, "task_points": 96}
INPUTS = {name[7:]: values for name, values in GIVEN.items() if name.startswith("inputs/")}
PREDICTIONS = {name.removeprefix("candidates/"): GIVEN[name] for name in MODELS}


def rank(models=PREDICTIONS, inputs=INPUTS, **options):
    return residua.rank("burgers", inputs=inputs, models=models, **BURGERS | options)


@pytest.fixture(scope="module")
def ranking():
    return rank()


def test_the_command_gives_the_same_bits(ranking, tmp_path):
    Program(tmp_path)("rank", DATA / "burgers.h5", "--out", "ranking.h5")
    ranking.save(tmp_path / "saved.h5")
    stored, saved = read(tmp_path / "ranking.h5"), read(tmp_path / "saved.h5")
    assert saved.keys() == stored.keys()
    for name in ("scores", "winner", "proxy", "decided", "proxy_error", "panel/intervals"):
        assert np.array_equal(saved[name], stored[name]), name
    for same in (residua.rank(DATA / "burgers.h5"), residua.load(tmp_path / "ranking.h5")):
        assert np.array_equal(same.scores, ranking.scores) and repr(same) == repr(ranking)
        assert same.winner.dtype == np.int64 and same.decided.dtype == bool
    assert ranking.plot().axes


def test_more_predictions_are_scored_as_the_ranked_ones_were(ranking):
    for index, name in enumerate(ranking.names):
        assert ranking.score(PREDICTIONS[name]) == pytest.approx(ranking.scores[:, index], 1e-12)
    whole = PREDICTIONS["model_a"]
    assert np.array_equal(ranking.score(torch.tensor(whole[:, -1])), ranking.score(whole))
    assert np.array_equal(
        ranking.score(whole.transpose(2, 1, 0), axes="x,time,case"), ranking.score(whole)
    )
    with pytest.raises(residua.InputError, match="same cases"):
        ranking.score(whole[:2])


class Persistence(torch.nn.Module):
    def __init__(self, frames):
        super().__init__()
        self.dropout, self.frames = torch.nn.Dropout(), frames
        self.register_buffer("one", torch.ones((), dtype=torch.float64))

    def forward(self, x, scale=1):
        return self.dropout(x.mul_(self.one))[:, None].repeat(1, self.frames, 1)


def test_callables_get_the_inputs_that_they_name_and_keep_their_mode():
    frames = PREDICTIONS["model_a"].shape[1]
    still = np.repeat(INPUTS["initial"][:, None], frames, 1)
    module = Persistence(frames)

    def by_name(viscosity, initial):
        assert isinstance(initial, np.ndarray) and len(viscosity) == len(initial) <= 4
        return np.repeat(initial[:, None], frames, 1)

    inputs = {"initial": INPUTS["initial"]} | INPUTS
    found = rank(PREDICTIONS | {"a": still, "b": module, "c": by_name}, inputs, batch=4)
    assert np.array_equal(found.scores[:, 0], found.scores[:, 1]) and module.dropout.training
    assert np.array_equal(found.scores[:, 0], found.scores[:, 2])
    assert found.score(module) == pytest.approx(found.scores[:, 0], rel=1e-12)


def test_faults_are_named():
    broken = PREDICTIONS["model_a"].copy()
    broken[2] = np.nan
    with pytest.warns(residua.ResiduaWarning, match="`broken` holds NaN or infinity in case 2"):
        assert np.isnan(rank(PREDICTIONS | {"broken": broken}).scores[2, 0])
    with pytest.raises(residua.InputError, match="forcing"):
        rank(inputs=INPUTS | {"forcng": INPUTS["initial"]})
    with pytest.raises(residua.InputError, match="durration"):
        rank(durration=1)
    with pytest.raises(residua.InputError, match="`short`"):
        rank(PREDICTIONS | {"short": broken[:3]})


def test_a_problem_in_memory_is_calibrated_and_ranked(tmp_path):
    x = np.linspace(0, 1, 33)
    amplitudes = np.random.default_rng(0).normal(size=(12, 3, 1))
    modes = amplitudes * np.sin(np.pi * np.arange(1, 4)[:, None] * x)
    rates = 0.07 * np.pi**2 * np.arange(1, 4)[:, None] ** 2
    stored = 100 * np.stack([(modes * np.exp(-rates * t)).sum(1) for t in (0, 0.5, 1)], 1)
    problem = {
        "fields": ["u"],
        "domain": {"t": [0, 1], "x": [0, 1]},
        "parameters": {"k": {"guess": 0.1}},
        "equations": {"heat": "u_t - k*u_xx"},
        "boundary": [{"sides": ["x_min", "x_max"], "residual": "u"}],
    }
    inputs = {"initial": stored[:, 0]}
    calibration = residua.calibrate(problem, inputs=inputs, truth=stored, cases=range(4))
    assert calibration.values["inputs.k"] == pytest.approx(0.07, rel=1e-2)
    calibration.save(tmp_path / "calibration.toml")
    decay = np.array([0, 0.5, 1])[:, None]
    models = {"far": stored * 0.8**decay, "near": stored * 1.05**decay}
    first, second = (
        residua.rank(problem, inputs=inputs, models=models, calibration=given)
        for given in (calibration, tmp_path / "calibration.toml")
    )
    assert first.order == ["near", "far"] and first.decided[:, 0, 1].all()
    assert np.array_equal(first.scores, second.scores)


def test_a_discrepancy_counts_even_where_the_proxy_vanishes():
    wall = np.sin(np.linspace(0, np.pi, 17))
    models = {name: size * np.outer(wall, wall)[None] for name, size in {"a": 1, "b": 1.1}.items()}
    inputs = {"diffusion": np.ones((1, 17, 17)), "forcing": 1e-3}
    with pytest.warns(residua.ResiduaWarning):
        ranking = residua.rank("darcy", inputs=inputs, models=models, discrepancy=1.0)
    assert not ranking.decided.any()


def test_calibration_resolves_fronts_that_coarse_grids_miss():
    random, x = np.random.default_rng(0), np.arange(1024) / 1024
    initial = 0.6 * sum(
        random.normal(size=(12, 1))
        * np.sin(2 * np.pi * k * x + random.uniform(0, 6, (12, 1)))
        / k**2
        for k in range(1, 5)
    )
    # Strang's splitting of Allen-Cahn, with both parts exact.
    u, step = initial, 2e-3
    decay, growth = np.exp(-1e-4 * (2 * np.pi * np.arange(513)) ** 2 * step / 2), np.exp(5 * step)
    for _ in range(500):
        u = np.fft.irfft(decay * np.fft.rfft(u))
        u = np.fft.irfft(decay * np.fft.rfft(growth * u / np.sqrt(1 + (growth**2 - 1) * u**2)))
    problem = {
        "fields": ["u"],
        "domain": {"t": [0, 1], "x": [0, 1], "periodic": ["x"]},
        "parameters": {"d": 1e-4, "r": 5},
        "equations": {"pde": "u_t - d*u_xx + r*u^3 - r*u"},
    }
    truth = np.stack([initial, u], 1)[..., ::4]
    assert residua.calibrate(problem, inputs={"initial": truth[:, 0]}, truth=truth).misfit < 1e-4
