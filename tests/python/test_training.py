import pickle
import tomllib

import numpy as np
import pytest
import residua
import torch
from conftest import ROOT, Program
from hdf5_files import attributes_of, read

DECAY = {
    "fields": ["u"],
    "domain": {"t": [0, 2]},
    "parameters": {"k": 1.5},
    "equations": {"ode": "u_t + k*u"},
    "initial": {"u": 1},
    "exact": {"u": "exp(-k*t)"},
}
HEAT = """fields = ["u"]
domain = { t = [0, 1], x = [0, 1] }
parameters = { k = 0.1 }
equations = { heat = "u_t - k*u_xx" }
initial = { u = "sin(pi*x)" }
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
"""


def heat(t, x):
    return np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x)


@pytest.fixture(scope="module")
def run():
    return residua.train(tomllib.loads(HEAT), steps=60, score=False)


def test_the_command_gives_the_same_bits_whatever_torch_is_set_to(run, tmp_path):
    (tmp_path / "heat.toml").write_text(HEAT)
    printed = Program(tmp_path).json("train", "heat.toml", "--steps", 60, "--out", "run.h5")
    assert run.summary["parameter_hash"] == printed["parameter_hash"]
    assert residua.load(tmp_path / "run.h5").rel_l2 == printed["rel_l2"]
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            again = residua.train(tmp_path / "heat.toml", steps=60, score=False)
    finally:
        torch.set_default_dtype(torch.float32)
    assert again.summary["parameter_hash"] == printed["parameter_hash"]


def test_arrays_of_any_kind_broadcast(run):
    t, x = np.linspace(0, 1, 5)[:, None], np.linspace(0, 1, 7)
    found = run.predict(t=t, x=x, expressions={"flux": "-k*u_x"})
    assert found["u"] == pytest.approx(heat(t, x), abs=1e-4)
    assert found["flux"][:, 0] == pytest.approx(-0.1 * np.pi * heat(t[:, 0], 0.5), abs=1e-3)
    frozen = np.broadcast_to(x, (5, 7))
    for same in (
        x.astype(">f8"),
        x[::-1].copy()[::-1],
        x.tolist(),
        frozen,
        x.astype(np.longdouble),
    ):
        assert np.array_equal(run.predict(t=t, x=same)["u"], found["u"])
    as_tensor = run.predict(t=torch.tensor(t, requires_grad=True), x=x)["u"]
    assert torch.equal(as_tensor, torch.tensor(found["u"]))
    assert run.predict(t=0, x=[])["u"].shape == (0,)
    assert run.integrate("u", t=[0, 1]) == pytest.approx(2 / np.pi * heat(t[[0, -1], 0], 0.5), 1e-3)
    with pytest.warns(residua.ResiduaWarning, match="outside the domain") as caught:
        run.predict(t=2, x=0.5)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda run: run.predict(t=0), "x=..."),
        (lambda run: run.predict(t=[0, 1], x=[0, 0.5, 1]), "do not broadcast"),
        (lambda run: run.predict(t=1j, x=0), "not real numbers"),
        (lambda run: run.predict(t=0, x=0, expressions=["v_x"]), "unknown name"),
        (lambda _: residua.train("burger"), "burgers"),
        (lambda _: residua.train(DECAY | {"equations": {"ode": "u_t + c"}}), "`c`"),
        (lambda _: residua.train(DECAY | {"initial": {"u": print}}), "initial.u"),
        (lambda _: residua.train(DECAY, settings={"train.step": 1}), "steps"),
        (lambda _: residua.load(__file__), "HDF5"),
    ],
)
def test_bad_input_is_a_value_error_with_a_remedy(run, call, words):
    with pytest.raises(ValueError, match="fix:") as caught:
        call(run)
    assert caught.type is residua.InputError and words in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_saved_run_is_the_commands_and_replaces_no_other_file(run, tmp_path):
    run.save(tmp_path / "run.h5")
    Program(tmp_path)("predict", "run.h5", "--grid", 5, "--out", "values.h5")
    values, loaded = read(tmp_path / "values.h5"), residua.load(tmp_path / "run.h5")
    assert np.array_equal(loaded.predict(t=values["t"][:, None], x=values["x"])["u"], values["u"])
    assert loaded.verdict == run.verdict and run.verdict in repr(loaded)
    assert len(loaded.history["step"]) == len(loaded.history["seconds"]) > 1
    (tmp_path / "notes.h5").write_text("mine")
    with pytest.raises(residua.InputError):
        run.save(tmp_path / "notes.h5")
    assert (tmp_path / "notes.h5").read_text() == "mine"
    run.save(tmp_path / "notes.h5", force=True)
    assert attributes_of(tmp_path / "notes.h5")["kind"] == "training"


def test_observations_in_memory_and_a_warm_start():
    t = np.linspace(0.2, 2, 10)
    unknown = {key: table for key, table in DECAY.items() if key != "exact"}
    unknown["parameters"] = {"k": {"guess": 1}}
    fitted = residua.train(unknown, data={"t": t, "u": np.exp(-1.5 * t)}, steps=60)
    assert fitted.parameters["k"] == pytest.approx(1.5, rel=1e-4)
    first = residua.train(DECAY, steps=40)
    near = {"settings": {"parameters.k": 1.501}, "steps": 1, "progress": False}
    assert (
        residua.train(DECAY, start=first, **near).rel_l2 < residua.train(DECAY, **near).rel_l2 / 10
    )


def test_a_reference_has_values_between_its_points(tmp_path):
    reference = residua.solve(tomllib.loads(HEAT), cache=False)
    assert reference["u"] == pytest.approx(heat(reference["t"][:, None], reference["x"]), abs=1e-5)
    reference.save(tmp_path / "reference.h5")
    loaded = residua.load(tmp_path / "reference.h5")
    assert loaded.predict(t=0.123, x=0.456)["u"] == pytest.approx(heat(0.123, 0.456), abs=1e-5)
    assert "estimated error" in repr(loaded)


def test_plots_are_figures_and_leave_matplotlib_as_it_was(run):
    import matplotlib
    from matplotlib.figure import Figure

    before = dict(matplotlib.rcParams)
    figure = run.plot(["u_x"])
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert any("u_x" in axes.get_title() for axes in figure.axes)
    assert dict(matplotlib.rcParams) == before


PERIODIC = {
    "fields": ["u", "v"],
    "domain": {"t": [0, 3], "x": [0, 2], "periodic": ["x"]},
    "equations": {"first": "u_t + u_x", "second": "v_t + u*v"},
    "initial": {"u": "300 + sin(pi*x)", "v": 1e-3},
    "transform": {"v": "1e-3*exp(t*net)"},
    "train": {"windows": 3},
    "model": {"kind": "piratenet", "width": 8},
}


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (tomllib.loads(HEAT), {"steps": 25}),
        (PERIODIC, {"optimizer": "adam", "steps": 9}),
        (ROOT / "tests/data/jumps/wall.toml", {"steps": 5}),
        (ROOT / "tests/data/jumps/pulse.toml", {"steps": 5}),
    ],
)
def test_the_plain_module_matches_predict_and_its_derivatives(problem, options, tmp_path):
    run = residua.train(problem, score=False, progress=False, **options)
    module = run.to_torch()
    ends = torch.tensor([run.settings["domain"][axis] for axis in module.axes]).double()
    points = torch.rand(40, len(ends), generator=torch.Generator().manual_seed(0)).double()
    points = ends[:, 0].lerp(ends[:, 1], points).requires_grad_()
    field, axis = module.fields[-1], module.axes[-1]
    expected = run.predict(
        {"slope": f"{field}_{axis}"}, **dict(zip(module.axes, points.T, strict=True))
    )
    values = module(points)
    with pytest.raises(RuntimeError, match="multiply up"):
        module(torch.cat([points, points], 1))
    torch.testing.assert_close(
        values.T, torch.stack([expected[name] for name in module.fields]), rtol=1e-11, atol=1e-13
    )
    slopes = torch.autograd.grad(values[:, -1].sum(), points)[0][:, -1]
    torch.testing.assert_close(slopes, expected["slope"], rtol=1e-9, atol=1e-11)
    torch.save(module, tmp_path / "module.pt")
    assert b"residua" not in (tmp_path / "module.pt").read_bytes()
    loaded = torch.load(tmp_path / "module.pt", weights_only=False)
    assert loaded.axes == module.axes and loaded(points.float().view(4, 10, -1)).ndim == 3
    if problem is PERIODIC:
        any_length = ({0: torch.export.Dim("n")},)
        exported = torch.export.export(module, (points[:5].detach(),), dynamic_shapes=any_length)
        torch.testing.assert_close(exported.module()(points), values)
