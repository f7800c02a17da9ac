"""The U-Net studies, on generated data and on files in PDEBench's released layouts."""

import json

import h5py
import numpy as np
import pytest
import torch
from pdebench_files import (
    HISTORY,
    UNet,
    random_unet,
    roll_out,
    save_checkpoint,
    write_diffusion_reaction,
    write_flow,
)

torch.set_num_threads(1)
SUFFIXES = ["Unet-1-step", "Unet-AR", "Unet-PF-20"]


def smoke(study, *settings):
    flags = [word for setting in settings for word in ("--set", setting)]
    return "run", study, "--scale", "smoke", "--out", "out", *flags


def results(folder, kind, **wanted):
    """(settings, datasets by name) of the finished tasks of one kind that have these settings."""
    found = []
    for path in sorted((folder / "out" / "tasks").glob(f"{kind}-{'?' * 20}.h5")):
        with h5py.File(path) as file:
            settings, names = json.loads(file.attrs["settings"]), []
            file.visit(names.append)
            arrays = {n: file[n][()] for n in names if isinstance(file[n], h5py.Dataset)}
        if wanted.items() <= settings.items():
            found.append((settings, arrays))
    return found


def only(folder, kind, **wanted):
    ((_, arrays),) = results(folder, kind, **wanted)
    return arrays


def flow_of(arrays):
    names = [name for name in ("density", "pressure", "Vx", "Vy") if name in arrays]
    return np.stack([arrays[name] for name in names], axis=-1)


def summed_loss(model, data, strategy, graded):
    frames = list(torch.as_tensor(data).double().movedim(-1, 2).unbind(1))
    first = len(frames) - graded if strategy == "pushforward" else HISTORY
    window, loss = frames[:HISTORY], 0
    for k in range(HISTORY, len(frames)):
        predicted = model(torch.cat(window, dim=1))
        if k < first:
            predicted = predicted.detach()
        else:
            loss = loss + torch.nn.functional.mse_loss(predicted, frames[k])
        window = [*window[1:], frames[k] if strategy == "one_step" else predicted]
    return loss


def test_each_strategy_trains_as_in_pytorch(residua, tmp_path):
    # A rate too small to move a weight reveals the initial ones. One batch has no order.
    recipe = "train={epochs=3, batch=8, halve_every=2, weight_decay=0.1, noise=0}"
    rates = 'grid={"train.lr"=[1e-300, 0.003]}'
    residua(*smoke("rank-flow-1d", recipe, rates, "train.precision=float64"))
    training, validation = (
        flow_of(only(tmp_path, "trajectories", split=split)) for split in ("training", "validation")
    )
    for strategy in ("one_step", "autoregressive", "pushforward"):
        runs = results(tmp_path, "unet-run", strategy=strategy)
        runs = [run for run in runs if "fno" not in run[0]]
        (_, start), (_, run) = sorted(runs, key=lambda found: found[0]["train"]["lr"])
        model = UNet(dimensions=1, fields=3, width=2).double()
        for name, weight in model.named_parameters():
            weight.data = torch.as_tensor(start[f"weights/{name}"])
        optimizer = torch.optim.Adam(model.parameters(), lr=0.003, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)
        for epoch in range(3):
            optimizer.zero_grad()
            loss = summed_loss(model.train(), training, strategy, graded=2)
            loss.backward()
            optimizer.step()
            schedule.step()
            checked = summed_loss(model.eval(), validation, strategy, graded=2)
            assert run["loss"][epoch] == pytest.approx(loss.item(), rel=1e-8)
            assert run["validation_losses"][epoch] == pytest.approx(checked.item(), rel=1e-8)
            if epoch != run["validation_losses"].argmin():
                continue
            for name, tensor in model.state_dict().items():
                if not name.endswith("num_batches_tracked"):
                    np.testing.assert_allclose(run[f"weights/{name}"], tensor, atol=1e-8)
            errors = (roll_out(model, validation.astype(float)) - validation[:, 9:])[:, 1:]
            assert run["validation_loss"] == pytest.approx((errors**2).mean(), rel=1e-8)


def two_field_rate(w, dx):
    padded = np.pad(w, [(1, 1), (1, 1), (0, 0)], mode="edge")
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    u, v = w[..., 0], w[..., 1]
    reaction = np.stack([u - u**3 - 5e-3 - v, u - v], axis=-1)
    return [1e-3, 5e-3] * (around - 4 * w) / dx**2 + reaction


def test_generated_two_field_study(residua, tmp_path):
    assert residua.json(*smoke("rank-two-field"))["failed"] == 0
    stored = only(tmp_path, "trajectories", split="evaluation")
    data = np.stack([stored[f"{sample:04}/data"] for sample in range(3)])

    # The data solve the equation, from white noise.
    assert data[:, 0].std() == pytest.approx(1, abs=0.05)
    w, h = data[0, 0].astype(float), 0.05 / 50
    for _ in range(50 * 13):
        w += h * two_field_rate(w + h / 2 * two_field_rate(w, 1 / 64), 1 / 64)
    np.testing.assert_allclose(data[0, -1], w, atol=1e-4)

    # The library has the last given frame and nothing later; the reference has the final one.
    frames = data.swapaxes(2, 3)
    library, reference = only(tmp_path, "library"), only(tmp_path, "ranking-reference")
    assert (library["inputs/initial"] == frames[:, 9]).all()
    assert (reference["fine"] == frames[:, -1]).all()
    assert (reference["coarse"] == frames[:, -1]).all()
    models = [name for name in library if name.startswith("candidates/")]
    assert [name[11:] for name in models] == ["Unet-1-step", "Unet-AR", "Unet-PF-2"]
    assert all(np.abs(library[name][:, 1] - frames[:, 10]).max() > 0.01 for name in models)

    report = residua.report("out")
    assert "data generated by residua" in report and "networks trained by residua" in report


def test_flow_samples_are_a_finer_grids_and_do_not_depend_on_their_task(residua, tmp_path):
    small = ("inputs={training=4, validation=1, evaluation=1}", "train.epochs=1")
    residua(*smoke("rank-flow-1d", *small, "inputs.per_task=3"))
    residua(*smoke("rank-flow-1d", *small, "compressible={cells=64, refinement=1}"))
    parts = results(tmp_path, "trajectories", split="training")
    parts.sort(key=lambda part: (part[0]["compressible"]["cells"], part[0]["first_sample"]))
    first, rest, whole = (flow_of(arrays) for _, arrays in parts)
    assert (np.concatenate([first, rest]) == whole[:, :, ::2]).all()

    # No two samples of any split start alike.
    starts = [flow_of(arrays)[:, 0, 0, 0] for _, arrays in results(tmp_path, "trajectories")]
    assert len(np.unique(np.concatenate(starts))) == 6


def test_generated_periodic_flow_keeps_its_mass(residua, tmp_path):
    residua(*smoke("rank-flow-2d"))
    flow = flow_of(only(tmp_path, "trajectories", split="evaluation"))
    np.testing.assert_allclose(flow[..., 0].mean((2, 3)), 1, atol=1e-4)
    speeds = np.sqrt((flow[..., 2:] ** 2).sum(-1).mean((2, 3)))
    assert speeds[:, 0] == pytest.approx(0.1, rel=1e-3) and (speeds[:, -1] != speeds[:, 0]).all()
    assert np.isfinite(only(tmp_path, "ranking")["scores"]).all()


def test_released_data_and_networks(residua, tmp_path):
    folder = tmp_path / "released"
    folder.mkdir()
    data = write_diffusion_reaction(folder / "2D_diff-react_NA_NA.h5", samples=30)
    models = {name: random_unet(2, 2, width=2, seed=seed) for seed, name in enumerate(SUFFIXES)}
    for name, model in models.items():
        save_checkpoint(folder / f"2D_diff-react_NA_NA_{name}.pt", model)
    files = json.dumps([f"2D_diff-react_NA_NA_{name}.pt" for name in SUFFIXES])
    (folder / "study.toml").write_text(
        f"""
        kind = "ranking"
        physics = "two_field"
        seeds = [0, 1]
        inputs.evaluation = 2
        pdebench = {{ data = "2D_diff-react_NA_NA.h5", models = {files} }}
        """
    )
    tasks = residua.json("run", "released/study.toml", "--out", "out")["computed"]
    library = only(tmp_path, "library")
    for name, model in models.items():
        expected = roll_out(model, data[28:]).swapaxes(2, 3)
        np.testing.assert_allclose(library[f"candidates/{name}"], expected, atol=1e-5)
    assert (only(tmp_path, "ranking-reference")["fine"] == data[28:, -1].swapaxes(1, 2)).all()
    report = residua.report("out")
    assert "2D_diff-react_NA_NA.h5: held-out samples 28 to 29" in report
    assert "NA_Unet-PF-20.pt" in report and "by residua" not in report

    # Results follow the samples that are used, wherever the files are.
    folder = folder.rename(tmp_path / "moved")
    for sample, computed in [("0003", 0), ("0029", tasks)]:
        with h5py.File(folder / "2D_diff-react_NA_NA.h5", "r+") as file:
            file[f"{sample}/data"][5] += 0.01
        assert residua.json("run", "moved/study.toml", "--out", "out")["computed"] == computed


def test_trains_on_released_flow_but_not_on_its_held_out_samples(residua, tmp_path):
    name = "1D_CFD_Shock_Eta1.e-8_Zeta1.e-8_trans_Train.hdf5"
    data = write_flow(tmp_path / name, (256,), samples=20, frames=56, dt=0.001)[:, ::5, ::8]
    residua(*smoke("rank-flow-1d", f"pdebench.data={name}"))
    assert (only(tmp_path, "library")["inputs/initial"] == data[:2, 9]).all()
    assert (only(tmp_path, "ranking-reference")["fine"] == data[:2, -1]).all()
    # The FNO learns from its own rollouts, and starts from the last given frame.
    (fno,) = [run for settings, run in results(tmp_path, "unet-run") if "fno" in settings]
    assert fno["loss"][-1] < fno["loss"][0]
    assert (only(tmp_path, "library")["candidates/FNO"][:, 0] == data[:2, 9]).all()
    ((settings, _),) = results(tmp_path, "unet-run", strategy="one_step")
    for split, expected in [("training", (2, 8)), ("validation", (18, 2))]:
        assert (settings[split]["first_sample"], settings[split]["samples"]) == expected
    report = residua.report("out")
    assert name in report and "networks trained by residua" in report

    message = residua.refusal(*smoke("rank-two-field", f"pdebench.data={name}"))
    assert "compressible, not two_field" in message
    save_checkpoint(tmp_path / "plane.pt", random_unet(2, 2, width=1))
    message = residua.refusal(*smoke("rank-flow-1d", 'pdebench.models=["plane.pt"]'))
    assert "plane.pt" in message and "need a 1D U-Net from 30 channels to 3" in message
