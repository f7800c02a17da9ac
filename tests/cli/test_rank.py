"""`residua rank` on libraries written with plain h5py."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

DATA = Path(__file__).resolve().parents[1] / "data"
RANK = ("rank", "library.h5", "--out", "ranking.h5")


def read(path):
    """Every dataset of a file, by name."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


GIVEN = read(DATA / "burgers.h5")
EXPECTED = read(DATA / "burgers.expected.h5")
MODELS = [name for name in GIVEN if name.startswith("candidates/")]
ATTRIBUTES = dict(
    physics="burgers", format_version=1, length=1.0, duration=0.5, substeps=12, task_points=96
)


def write(folder, datasets=GIVEN, **attributes):
    """Writes library.h5. None leaves a dataset or an attribute out."""
    with h5py.File(folder / "library.h5", "w") as file:
        file.attrs.update({k: v for k, v in (ATTRIBUTES | attributes).items() if v is not None})
        for name, values in datasets.items():
            if values is not None:
                file[name] = values


def with_entry(name, index, value):
    values = GIVEN[name].copy()
    values[index] = value
    return {name: values}


def assert_agrees(found, expected, tolerance=1e-8):
    assert found.shape == expected.shape
    assert np.all(np.abs(found - expected).max(1) <= tolerance * np.abs(expected).max(1))


@pytest.mark.parametrize("anchor", ["mean", "medoid"])
def test_reproduces_the_expected_file(residua, tmp_path, anchor):
    shutil.copy(DATA / "burgers.h5", tmp_path / "library.h5")
    printed = residua.json(*RANK, "--anchor", anchor)
    found = read(tmp_path / "ranking.h5")
    scores = EXPECTED[f"{anchor}/scores"]
    assert list(found["candidate_names"]) == list(EXPECTED["candidate_names"])
    assert_agrees(found["scores"], scores)
    assert_agrees(found["baselines/raw_residual"], EXPECTED["raw_residual_energy"])
    assert list(found["winner"]) == printed["winner"] == list(scores.argmin(1))
    assert printed["wins"] == list(np.bincount(scores.argmin(1), minlength=8))
    assert printed["mean_scores"] == pytest.approx(scores.mean(0), rel=1e-8)
    if anchor == "mean":
        assert_agrees(found["proxy"], EXPECTED["mean/proxy"])
        assert list(found["winner"]) == list(EXPECTED["mean/winner"])


def test_threads_change_no_number_and_the_table_leads_with_the_best(residua, tmp_path):
    write(tmp_path)
    hashes = set()
    for threads in (1, 2):
        table = residua(*RANK, "--threads", threads).stdout
        with h5py.File(tmp_path / "ranking.h5") as file:
            hashes.add(file.attrs["result_hash"])
    assert len(hashes) == 1
    best = EXPECTED["candidate_names"][EXPECTED["mean/scores"].mean(0).argmin()]
    assert table.splitlines()[1].endswith(best.decode())


def test_reads_float32_fixed_strings_and_any_order_of_creation(residua, tmp_path):
    with h5py.File(tmp_path / "library.h5", "w", track_order=True) as file:
        file.attrs.update(ATTRIBUTES, physics=np.bytes_("Burgers"), substeps=12.0, notes=[1, 2])
        file.create_group("candidates", track_order=True)
        for name in reversed(GIVEN):
            file.create_dataset(name, data=GIVEN[name].astype(">f4"), compression="gzip")
    residua(*RANK)
    assert_agrees(read(tmp_path / "ranking.h5")["scores"], EXPECTED["mean/scores"], 1e-4)


def test_one_model_and_one_case_with_defaults(residua, tmp_path):
    # This decaying wave is too weak to steepen, so it solves the heat equation almost exactly.
    x, t = np.arange(33) / 33, np.linspace(0, 0.5, 5)[:, None]
    exact = 1e-7 * np.exp(-0.02 * (2 * np.pi) ** 2 * t) * np.sin(2 * np.pi * x)
    inputs = {"inputs/initial": exact[:1], "inputs/viscosity": [0.02]}
    write(tmp_path, inputs | {"candidates/modèle": 1.1 * exact[None]}, task_points=None)
    printed = residua.json(*RANK)
    assert (printed["candidate_names"], printed["winner"]) == (["modèle"], [0])
    found = read(tmp_path / "ranking.h5")
    assert_agrees(found["proxy"], exact[-1:], 1e-5)
    assert_agrees(found["scores"], np.array([[np.mean((0.1 * exact[-1]) ** 2)]]), 1e-5)


def test_bad_cases_fail_by_name_and_the_others_are_ranked(residua, tmp_path):
    spoilt = (
        with_entry("candidates/model_b", (1, 3, 5), np.nan)
        | with_entry("inputs/viscosity", 2, np.inf)
        | with_entry("candidates/model_e", 4, 1e3 * GIVEN["candidates/model_e"][4])
    )
    write(tmp_path, GIVEN | spoilt)
    message = residua(*RANK, code=1).stderr
    assert "case 1: NaN or infinity in /candidates/model_b" in message
    assert "case 2: NaN or infinity in /inputs/viscosity" in message
    assert "case 4: the tangent solve" in message and "medoid" in message
    found = read(tmp_path / "ranking.h5")
    good, bad = [0, 3, 5], [1, 2, 4]
    assert_agrees(found["scores"][good], EXPECTED["mean/scores"][good])
    assert np.isnan(found["scores"][bad]).all() and (found["winner"][bad] == -1).all()
    assert [i for i, why in enumerate(found["failure"]) if why] == bad

    printed = residua.json(*RANK, "--anchor", "medoid", code=1)
    assert (printed["status"], printed["failed"]) == ("failed", 2)
    assert printed["winner"][4] == EXPECTED["true_winner"][4]


REFUSALS = {
    "transposed": (
        {name: GIVEN[name].swapaxes(1, 2) for name in MODELS},
        {},
        ["/inputs/initial", "[6, 64]", "[6, 64, 9]", "[case, time, x]"],
    ),
    "another grid": (
        {MODELS[2]: GIVEN[MODELS[2]][..., ::2]},
        {},
        ["model_c", "[6, 9, 32]", "[6, 9, 64]"],
    ),
    "no time axis": ({MODELS[0]: GIVEN[MODELS[0]][:, -1]}, {}, ["[6, 64]", "[case, time, x]"]),
    "one viscosity": ({"inputs/viscosity": [0.02]}, {}, ["viscosity", "[1]", "[6]"]),
    "no viscosity": ({"inputs/viscosity": None}, {}, ["/inputs/viscosity", "is missing"]),
    "misspelt": ({"inputs/forcng": GIVEN["inputs/forcing"]}, {}, ["forcng", "`forcing`"]),
    "no models": (dict.fromkeys(MODELS), {}, ["/candidates", "is missing"]),
    "inviscid": (with_entry("inputs/viscosity", 5, 0), {}, ["viscosity, case 5", "positive"]),
    "unstable": ({}, {"substeps": 1}, ["`substeps`", "unstable", "at least"]),
    "no duration": ({}, {"duration": None}, ["`duration`", "is missing"]),
    "coarse task": ({}, {"task_points": 32}, ["`task_points`", "at least 64"]),
    "unknown physics": ({}, {"physics": "navier_stokes"}, ["navier_stokes", "burgers"]),
    "newer": ({}, {"format_version": 2}, ["format_version", "upgrade"]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refuses_a_bad_library_and_writes_nothing(residua, tmp_path, name):
    datasets, attributes, phrases = REFUSALS[name]
    write(tmp_path, GIVEN | datasets, **attributes)
    message = residua.refusal(*RANK)
    assert all(phrase in message for phrase in ["library.h5", *phrases]), message
    assert not (tmp_path / "ranking.h5").exists()


@pytest.mark.parametrize("out", ["./library.h5", "another.h5"])
def test_never_overwrites_a_library(residua, tmp_path, out):
    write(tmp_path)
    shutil.copy(tmp_path / "library.h5", tmp_path / "another.h5")
    assert "replaced" in residua.refusal("rank", "library.h5", "--out", out)
    assert read(tmp_path / out).keys() == GIVEN.keys()
