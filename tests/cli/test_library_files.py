"""Libraries and true solutions as people write them."""

import h5py
import numpy as np
import pytest
from hdf5_files import read
from libraries import (
    ATTRIBUTES,
    DATA,
    EXPECTED,
    GIVEN,
    MODELS,
    ONE_STEP,
    RANK,
    assert_agrees,
    write,
)

X, T = np.arange(64) / 64, np.linspace(0, 0.5, 9)


def label(dataset, *labels):
    for dimension, text in zip(dataset.dims, labels, strict=True):
        if text:
            dimension.label = text


def test_storage_changes_no_bit(residua, tmp_path):
    # Every number is one that float16 holds, so that all types store the same.
    plain = {name: values.astype("f2").astype(float) for name, values in GIVEN.items()}
    plain["inputs/viscosity"] = np.full(6, 1 / 64)
    plain[MODELS[1]][:, :, 16:] = 0  # Long runs, which LZF copies rather than stores.
    write(tmp_path, plain)
    residua(*RANK)
    wanted = read(tmp_path / "ranking.h5")["scores"]

    with h5py.File(tmp_path / "library.h5", "w", libver="latest") as file:
        file.attrs.update(ATTRIBUTES, physics=np.array([b"BURGERS  "], "S12"), length=np.float16(1))
        file["inputs/viscosity"] = np.float16(1 / 64)
        file["inputs/forcing"] = plain["inputs/forcing"].astype(">f8")
        label(file.create_dataset("inputs/initial", data=plain["inputs/initial"].T), "X", "Sample")

        def store(model, order=(0, 1, 2), **options):
            values = plain[MODELS[model]].transpose(order)
            dataset = file.create_dataset(MODELS[model] + " é模", data=values, **options)
            dataset.attrs["validation_loss"] = model / 8
            return dataset

        store(0, dtype="<f2", compression="gzip", shuffle=True, fletcher32=True, chunks=(4, 2, 10))
        assert store(1, compression="lzf").id.get_storage_size() < plain[MODELS[1]].nbytes / 3
        store(2, dtype=">f2", compression="lzf", shuffle=True, maxshape=(None, 9, 64))
        label(store(3, (0, 2, 1)), "batch", "x", "t")
        label(store(4, (1, 2, 0), compression="gzip"), "time", "", "case")
        label(store(5), "", "zeit", "x")
        scaled = store(6, (2, 0, 1))
        for axis, name, values in [(0, "x", X + 0.5 / 64), (2, "time", T + 3)]:
            file[f"candidates/{name}"] = values.astype("f4")
            file[f"candidates/{name}"].make_scale()
            scaled.dims[axis].attach_scale(file[f"candidates/{name}"])
        store(7)
        file["t-coordinate"] = np.arange(10) / 16
    printed = residua.json(*RANK, "--baselines")
    found = read(tmp_path / "ranking.h5")
    assert (found["scores"] == wanted).all()
    assert (found["baselines/validation_loss"] == np.arange(8) / 8).all()
    assert printed["candidate_names"][0] == "model_a é模" and "reordered" in printed["notes"][0]


def test_final_frames_alone_amount_to_a_direct_solve(residua, tmp_path):
    write(tmp_path, GIVEN | {name: GIVEN[name][:, -1] for name in MODELS}, substeps=96)
    with h5py.File(tmp_path / "truth.h5", "w") as file:
        file["truth"] = GIVEN[MODELS[2]]  # A trajectory, on the models' grid.
    printed = residua.json(*ONE_STEP, "--truth", "truth.h5")
    assert "direct solve" in printed["notes"][0]
    found = read(tmp_path / "ranking.h5")
    assert_agrees(found["scores"], EXPECTED["true_loss"])
    assert (found["truth/loss"][:, 2] == 0).all()


def add_endpoint(file):
    file["coordinates/x"] = np.linspace(0, 1, 64)


def add_longer_times(file):
    file["t"] = 2 * T


def mislabel(file):
    label(file[MODELS[3]], "", "", "time")


def enlarge(file):
    for name in MODELS:
        del file[name]
        file.create_dataset(name, (6, 2**30, 2**30), "f4", chunks=(1, 1, 64))


def unlink_forcing(file):
    del file["inputs/forcing"]
    file["inputs/forcing"] = h5py.ExternalLink("absent.h5", "forcing")


def empty_viscosity(file):
    del file["inputs/viscosity"]
    file["inputs/viscosity"] = h5py.Empty("f8")


def list_substeps(file):
    file.attrs["substeps"] = [12, 24]


@pytest.mark.parametrize(
    ("spoil", "phrases"),
    [
        (add_endpoint, ["/coordinates/x", "from 0 to 1,", "to 0.984375", "`length`"]),
        (add_longer_times, ["dataset /t", "`duration`"]),
        (mislabel, ["model_d", "[?, ?, time]", "[case, time, x]"]),
        (enlarge, ["[6, 1073741824, 1073741824]", "limit"]),
        (unlink_forcing, ["/inputs/forcing", "is a link"]),
        (empty_viscosity, ["/inputs/viscosity", "holds no value"]),
        (list_substeps, ["`substeps`"]),
    ],
)
def test_refuses_what_contradicts_itself_or_passes_a_limit(residua, tmp_path, spoil, phrases):
    write(tmp_path)
    with h5py.File(tmp_path / "library.h5", "r+") as file:
        spoil(file)
    message = residua.refusal(*RANK)
    assert all(phrase in message for phrase in ["library.h5", *phrases]), message


def test_names_a_truncated_file_and_a_damaged_chunk(residua, tmp_path):
    whole = (DATA / "burgers.h5").read_bytes()
    (tmp_path / "library.h5").write_bytes(whole[:100_000])
    assert f"truncated at byte 100000 of {len(whole)}" in residua.refusal(*RANK)

    write(tmp_path, GIVEN | {MODELS[0]: None})
    with h5py.File(tmp_path / "library.h5", "r+") as file:
        options = {"chunks": (1, 9, 64), "compression": "lzf"}
        model = file.create_dataset(MODELS[0], data=GIVEN[MODELS[0]], **options)
        model.id.write_direct_chunk((4, 0, 0), b"\xff\xff\xff")
    assert "/candidates/model_a: cannot be read" in residua.refusal(*RANK)
    assert [path.name for path in tmp_path.iterdir()] == ["library.h5"]


def test_refuses_a_truth_of_another_shape_or_for_unnamed_cases(residua, tmp_path):
    for values, phrases in [
        (EXPECTED["truth"][:, ::2], ["[6, 48]", "[6, 9, 64]", "[6, 96]"]),
        (EXPECTED["truth"][:2], ["has 2 rows", "/cases"]),
    ]:
        with h5py.File(tmp_path / "truth.h5", "w") as file:
            file["truth"] = values
        message = residua.refusal("rank", DATA / "burgers.h5", *RANK[2:], "--truth", "truth.h5")
        assert all(phrase in message for phrase in phrases), message
