"""The default ranking of periodic physics, against solutions by NumPy."""

import numpy as np
import pytest
from hdf5_files import read
from libraries import DATA, RANK, write_library
from solutions import PUBLIC, reference, rel_l2

FLOW = {"physics": "navier_stokes", "length_x": 2.0, "length_y": 1.0, "duration": 0.5}
STREAM_FUNCTION = """fields = ["w", "psi"]
domain = { t = [0, 0.5], x = [0, 2], y = [0, 1], periodic = ["x", "y"] }
parameters = { viscosity = 1, forcing = 0 }
[equations]
vorticity = "w_t + psi_y*w_x - psi_x*w_y - viscosity*(w_xx + w_yy) - forcing"
stream = "psi_xx + psi_yy + w"
"""
VELOCITY = """fields = ["u", "v", "p"]
domain = { t = [0, 0.5], x = [0, 2], y = [0, 1], periodic = ["x", "y"] }
parameters = { viscosity = 1, f = 0, g = 0 }
[equations]
first = "u_t + u*u_x + v*u_y + p_x - viscosity*(u_xx + u_yy) - f"
second = "v_t + u*v_x + v*v_y + p_y - viscosity*(v_xx + v_yy) - g"
mass = "u_x + v_y"
"""


def runge_kutta(v, linear, rest, duration, steps):
    """With an integrating factor."""
    h = duration / steps
    e = np.exp(linear * h / 2)
    for _ in range(steps):
        a = rest(v)
        b = rest(e * (v + h / 2 * a))
        c = rest(e * v + h / 2 * b)
        d = rest(e * (e * v + h * c))
        v = e * e * v + h / 6 * (e * e * a + 2 * e * (b + c) + d)
    return v


def near(random, truth, sizes):
    """Models that err by these shares of the truth, in smooth and in rough ways."""
    spread = truth.std(tuple(range(1, truth.ndim)), keepdims=True)
    for size in sizes:
        gain, shift, offset = random.normal(size=(3, *spread.shape))
        slope = np.roll(truth, 1, 1) - np.roll(truth, -1, 1)
        error = gain * truth + shift * slope + spread * (offset + random.normal(size=truth.shape))
        yield truth + size * error / 2


def ranked(residua, models, inputs, attributes, *flags):
    datasets = {f"inputs/{name}": values for name, values in inputs.items()}
    datasets |= {f"candidates/m{i}": model for i, model in enumerate(models)}
    write_library(residua.folder, datasets, attributes)
    residua(*RANK, *flags)
    return read(residua.folder / "ranking.h5")


def is_in_order(scores, losses):
    """Shape: [case, model, model]."""
    return (scores[:, :, None] < scores[:, None]) == (losses[:, :, None] < losses[:, None])


@pytest.fixture(scope="module")
def flow():
    """Three frames of three cases, solved on 64 x 32 points and kept on 32 x 16."""
    random = np.random.default_rng(0)
    kx = np.pi * np.fft.fftfreq(64, 1 / 64)[:, None]
    ky = 2 * np.pi * np.fft.rfftfreq(32, 1 / 32)
    squares = kx**2 + ky**2
    inverse = 1 / np.where(squares > 0, squares, np.inf)
    w, forcing = np.fft.rfft2(random.normal(size=(2, 3, 64, 32))) * (squares > 0) * (squares < 200)
    w *= 15
    viscosity = np.array([0.01, 0.02, 0.04])

    def at(spectrum):
        return np.fft.irfft2(spectrum)

    def rest(w):
        transport = at(ky * 1j * inverse * w) * at(1j * kx * w)
        return forcing - np.fft.rfft2(transport - at(kx * 1j * inverse * w) * at(1j * ky * w))

    frames = [w]
    for _ in range(2):
        frames.append(runge_kutta(frames[-1], -viscosity[:, None, None] * squares, rest, 0.25, 25))
    w = np.stack(frames, 1)
    psi = inverse * w
    source = 2 * (at(kx**2 * psi) * at(ky**2 * psi) - at(kx * ky * psi) ** 2)
    spectra = {"w": w, "psi": psi, "u": 1j * ky * psi, "v": -1j * kx * psi, "forcing": forcing}
    spectra |= {"f": 1j * ky * inverse * forcing, "g": -1j * kx * inverse * forcing}
    spectra["p"] = -inverse * np.fft.rfft2(source)
    return {name: at(each)[..., ::2, ::2] for name, each in spectra.items()}, viscosity


def flow_models(truth):
    return list(near(np.random.default_rng(1), truth, [0.01, 0.02, 0.03, 0.04]))


@pytest.mark.parametrize(("frames", "flags"), [(1, []), (3, ["--anchor", "medoid"])], ids=str)
def test_navier_stokes_with_a_mean_on_a_rectangle(residua, flow, frames, flags):
    fields, viscosity = flow
    truth = fields["w"] + 0.7
    models = flow_models(truth)
    inputs = {"initial": truth[:, 0], "viscosity": viscosity, "forcing": fields["forcing"]}
    found = ranked(residua, [model[:, -frames:] for model in models], inputs, FLOW, *flags)
    losses = np.stack([np.square(model - truth)[:, -1].mean((1, 2)) for model in models], 1)
    assert rel_l2(found["proxy"], truth[:, -1]) < 1e-3
    assert is_in_order(found["scores"], losses).all()


def test_navier_stokes_has_a_reference_on_its_task_grid(residua, flow):
    fields, viscosity = flow
    inputs = {"initial": fields["w"][:1, 0], "forcing": fields["forcing"][:1]}
    datasets = {f"inputs/{name}": values for name, values in inputs.items()}
    datasets |= {"inputs/viscosity": viscosity[0], "candidates/m": fields["w"][:1]}
    write_library(residua.folder, datasets, FLOW | {"task_points": 32, "substeps": 8})
    assert "lifted to 32 x 32" in residua("check", "library.h5").stdout
    truth = reference(residua, "library.h5", "--set", "reference.refinements=[1, 2]")["truth"]
    assert rel_l2(truth[..., ::2], fields["w"][:1]) < 1e-5


@pytest.mark.parametrize(
    ("problem", "names", "forces", "flags"),
    [
        (STREAM_FUNCTION, ["w", "psi"], ["forcing"], []),
        (VELOCITY, ["u", "v", "p"], ["f", "g"], ["--anchor", "medoid"]),
    ],
    ids=["stream function", "pressure"],
)
def test_a_free_constant_does_not_count(residua, flow, problem, names, forces, flags):
    fields, viscosity = flow
    truth = np.stack([fields[name] for name in names], -1)
    models = flow_models(truth)
    errors = np.stack([(model - truth)[:, -1] for model in models], 1)
    errors[..., -1] -= errors[..., -1].mean((2, 3), keepdims=True)
    models[0][..., -1] += 10 * np.arange(3)[:, None, None]
    inputs = {"initial": truth[:, 0], "viscosity": viscosity} | {f: fields[f] for f in forces}
    attributes = {"physics": "equation", "problem": problem, "substeps": 12}
    found = ranked(residua, models, inputs, attributes, *flags)
    assert rel_l2(found["proxy"], truth[:, -1]) < 2e-3
    assert is_in_order(found["scores"], np.square(errors).mean((2, 3, 4))).all()


def test_a_problem_with_a_stream_function_has_a_reference(residua):
    # A wave that the term psi_x carries, as in a Rossby wave.
    (residua.folder / "wave.toml").write_text("""fields = ["w", "psi"]
domain = { t = [0, 1], x = [0, "2*pi"], y = [0, "2*pi"], periodic = ["x", "y"] }
equations.vorticity = "w_t + psi_y*w_x - psi_x*w_y + 5*psi_x"
equations.stream = "psi_xx + psi_yy + w"
initial.w = "5*sin(2*x + y)"
reference = { grid = [3, 9, 7], modes = 16 }
""")
    found = reference(residua, "wave.toml")
    t, x, y = np.meshgrid(found["t"], found["x"], found["y"], indexing="ij")
    assert rel_l2(found["psi"], np.sin(2 * x + y - 2 * t)) < 1e-7


@pytest.mark.parametrize("name", ["front", "coarse", "outlier"])
def test_the_exact_solution_wins(residua, name):
    library = DATA / "ranking" / f"{name}.h5"
    residua("rank", library, "--out", "ranking.h5")
    models = [key for key in read(library) if key.startswith("candidates/")]
    assert (read(residua.folder / "ranking.h5")["winner"] == models.index("candidates/exact")).all()


def test_decided_pairs_are_right_on_subsampled_solutions(residua):
    # The first hundred initial states are rough on the library's grid, and the others smooth.
    decay = np.repeat([1.5, 3.0], 100)[:, None]
    random = np.random.default_rng(2)
    k = np.arange(129.0)
    amplitudes = 100 * np.where((k > 0) & (k < 80), k, np.inf) ** -decay
    v = np.fft.rfft(random.normal(size=(200, 256))) / 16 * amplitudes
    k *= 2 * np.pi

    def rest(v):
        return -0.5j * k * np.fft.rfft(np.fft.irfft(v) ** 2)

    truth = np.fft.irfft(runge_kutta(v, -0.02 * k**2, rest, 0.25, 150))[:, ::8]
    models = list(near(random, truth, [0.02, 0.025, 0.03, 0.04, 0.05, 0.08]))
    inputs = {"initial": np.fft.irfft(v)[:, ::8], "viscosity": 0.02}
    attributes = {"physics": "burgers", "length": 1.0, "duration": 0.25}
    found = ranked(residua, [model[:, None] for model in models], inputs, attributes)
    losses = np.stack([np.square(model - truth).mean(1) for model in models], 1)
    decided = found["decided"] > 0
    is_wrong = ~is_in_order(found["scores"], losses)
    assert is_wrong[:100].mean() > 0.05 and decided[100:].sum() > 0.85 * 100 * 30
    assert (decided & is_wrong).sum() <= decided.sum() / 200


def test_the_burgers_data_of_neuraloperator(residua):
    folder = PUBLIC.parent / "neuraloperator" / "burgers"
    if not folder.exists():
        pytest.skip(f"the sample data of neuraloperator are not in {folder}")
    models = [np.load(path)[:, 0] for path in sorted(folder.glob("*fno*.npy"))]
    inputs = {"initial": np.load(folder / "inputs.npz")["initial"], "viscosity": 0.01}
    attributes = {"physics": "burgers", "length": 1.0, "duration": 0.96}
    found = ranked(residua, models, inputs, attributes)
    truth = np.load(folder / "truth.npy")
    losses = np.stack([np.square(model - truth)[:, -1].mean(1) for model in models], 1)
    is_wrong, decided = ~is_in_order(found["scores"], losses), found["decided"] > 0
    assert is_wrong.sum() <= 0.01 * 1200
    assert decided.sum() > 0.8 * 1200 and (decided & is_wrong).sum() <= decided.sum() / 200
