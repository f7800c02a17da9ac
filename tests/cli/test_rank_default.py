"""`residua rank` with no anchor, against solutions that are known otherwise."""

import numpy as np
import pytest
from hdf5_files import read
from libraries import DATA, RANK, result_hash, write_library


def scaled_models(truth, factors):
    return {f"candidates/m{i}": factor * truth for i, factor in enumerate(factors)}


def manufactured(points, cases=4, scale=1.0):
    """Reaction-diffusion with u = A sin(2 pi x) sin(3 pi y) and a = 1 + x, on nodes."""
    x, y = np.meshgrid(*[np.linspace(0, 1, points)] * 2, indexing="ij")
    size = scale * np.linspace(1, 2, cases)[:, None, None]
    u = size * np.sin(2 * np.pi * x) * np.sin(3 * np.pi * y)
    u_x = 2 * np.pi * size * np.cos(2 * np.pi * x) * np.sin(3 * np.pi * y)
    gamma = 20 / scale**2
    inputs = {
        "inputs/diffusion": np.broadcast_to(1 + x, u.shape),
        "inputs/forcing": 13 * np.pi**2 * (1 + x) * u - u_x + u + gamma * u**3,
        "inputs/lambda": 1.0,
        "inputs/gamma": gamma,
    }
    return inputs, u


STEADY = {"physics": "reaction_diffusion"}


def test_a_coarse_grid_and_a_broken_model_do_not_cost_the_exact_one_its_place(residua, tmp_path):
    # The five-point solution on this grid is 2% too large, and so nearest to the second model.
    inputs, u = manufactured(17)
    write_library(tmp_path, inputs | scaled_models(u, [1, 1.02, 0.9, 1e6]), STEADY)
    printed = residua.json(*RANK, "--certify")
    assert printed["winner"] == [0] * 4 and printed["certificate"]["winner"] == [1] * 4
    found = read(tmp_path / "ranking.h5")
    # Data from that very grid would have the other order, so this pair alone is left open.
    assert not found["decided"][:, 0, 1].any() and printed["decided_pairs"] == 4 * 5
    errors = np.sqrt(np.mean((found["proxy"] - u) ** 2, axis=(1, 2)))
    assert np.all(errors < found["proxy_error"]) and np.all(errors < u.std(axis=(1, 2)) / 150)
    text = " ".join(residua(*RANK, "--certify").stdout.split())
    assert text.startswith("Decided: the order of 20 of 24 pairs, and the winner in 0 of 4 cases.")
    assert "For this equation on this grid, the certificate proves" in text
    assert "The raw residual's order: m" in text


def test_attributes_say_which_grid_the_data_match_and_how_well(residua, tmp_path):
    inputs, u = manufactured(17)
    datasets = inputs | scaled_models(u, [1, 1.02, 0.5])
    write_library(tmp_path, datasets, STEADY | {"refinement": 1, "discrepancy": 1e-4})
    assert residua.json(*RANK)["decided_winner"] == [1] * 4
    write_library(tmp_path, datasets, STEADY | {"refinement": 1, "discrepancy": 0.05})
    assert residua.json(*RANK)["decided_pairs"] == 4 * 2
    write_library(tmp_path, datasets, STEADY | {"refinement": 3})
    assert "power of two" in residua.refusal(*RANK)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_ties_follow_the_scale_of_the_data(residua, tmp_path, scale):
    inputs, u = manufactured(33, scale=scale)
    models = scaled_models(u, [1.1, 1.1 + 1e-8, 1.2])
    write_library(tmp_path, inputs | models | {"truth": u}, STEADY)
    printed = residua.json(*RANK, "--truth", "library.h5")
    assert printed["accuracy"]["shared_response"]["non_tie_pairs"] == {"correct": 8, "total": 8}
    assert printed["accuracy"]["decided_pairs"]["wrong"] == 0


def test_a_large_library_has_the_raw_residual_of_a_sample(residua, tmp_path):
    inputs, u = manufactured(9, cases=40)
    write_library(tmp_path, inputs | scaled_models(u, 1 + np.arange(100) / 50), STEADY)
    assert residua.json(*RANK)["raw_residual"]["cases"] == 10
    sampled, digest = read(tmp_path / "ranking.h5"), result_hash(tmp_path / "ranking.h5")
    residua(*RANK, "--threads", 2, ranks=2)
    assert result_hash(tmp_path / "ranking.h5") == digest
    residua(*RANK, "--objectives")
    whole = read(tmp_path / "ranking.h5")
    assert np.isfinite(whole["baselines/raw_residual"]).all()
    assert np.array_equal(
        whole["baselines/raw_residual"][::4], sampled["baselines/raw_residual"][::4]
    )
    assert np.array_equal(whole["scores"], sampled["scores"])
    assert whole["objectives/terminal_l2/scores"] == pytest.approx(whole["scores"], rel=1e-9)


def test_rough_two_fields_are_stepped_accurately_on_their_own_grid(residua, tmp_path):
    frames = [np.random.default_rng(0).normal(size=(2, 16, 16, 2))]

    def rate(w):
        p = np.pad(w, [(0, 0), (1, 1), (1, 1), (0, 0)], "edge")
        around = p[:, 2:, 1:-1] + p[:, :-2, 1:-1] + p[:, 1:-1, 2:] + p[:, 1:-1, :-2]
        u, v = w[..., 0], w[..., 1]
        return [0.016, 0.08] * (around - 4 * w) * 256 + np.stack([u - u**3 - 5e-3 - v, u - v], -1)

    for _ in range(4):
        w = frames[-1]
        for _ in range(200):
            w = w + rate(w + rate(w) / 1600) / 800
        frames.append(w)
    inputs = {"initial": frames[0], "diffusion_u": 0.016, "diffusion_v": 0.08, "k": 5e-3}
    write_library(
        tmp_path,
        {f"inputs/{name}": value for name, value in inputs.items()}
        | scaled_models(np.stack(frames, 1), [1, 1.01, 0.99, 0.7]),
        {"physics": "two_field", "length_x": 1, "length_y": 1, "duration": 1},
    )
    assert residua.json(*RANK)["winner"] == [0, 0]
    found = read(tmp_path / "ranking.h5")
    assert np.abs(found["proxy"] - frames[-1]).max() < 1e-3 and found["decided"][:, 0, 3].all()


def test_the_exact_shock_tube_wins(residua):
    printed = residua.json("rank", DATA / "ranking" / "sod.h5", "--out", "ranking.h5")
    assert printed["candidate_names"][printed["winner"][0]] == "exact"
    assert printed["decided_pairs"] >= 5


def test_a_study_of_a_library_ranks_as_the_command_does(residua, tmp_path):
    inputs, u = manufactured(17)
    write_library(tmp_path, inputs | scaled_models(u, [1, 1.02, 0.9]), STEADY)
    (tmp_path / "study.toml").write_text('kind = "ranking"\nlibraries = ["library.h5"]\n')
    residua("run", "study.toml", "--out", "results")
    assert "Decided: the order of 8 of 12 pairs" in residua.report("results")
