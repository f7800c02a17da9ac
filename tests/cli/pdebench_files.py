"""Files in the layouts that PDEBench released, and its U-Net in PyTorch.

The numbers are smooth made-up fields, not solutions, and differ along every axis.
"""

from collections import OrderedDict

import h5py
import numpy as np
import torch
from torch import nn

HISTORY = 10


def waves(rng, frames, cells, fields):
    """Travelling waves of size at most 1. Shape: [frames, *cells, fields]."""
    axes = np.meshgrid(np.arange(frames) / 100, *(np.arange(n) / n for n in cells), indexing="ij")
    layers = []
    for _ in range(fields):
        phase = sum(rng.integers(1, 4) * axis for axis in axes) + rng.random()
        layers.append(rng.uniform(0.5, 1) * np.sin(2 * np.pi * phase))
    return np.stack(layers, axis=-1).astype(np.float32)


def centres(count, start, length):
    return (start + (np.arange(count) + 0.5) * length / count).astype(np.float32)


def write_diffusion_reaction(path, samples=10, frames=13, nx=32, ny=16, lengths=(2, 2), seed=0):
    """Returns the data as stored: [sample, t, y, x, field]. Frames are 0.05 apart."""
    rng = np.random.default_rng(seed)
    data = np.stack([waves(rng, frames, (ny, nx), 2) for _ in range(samples)])
    grid = {
        "x": centres(nx, -1, lengths[0]),
        "y": centres(ny, -1, lengths[1]),
        "t": 0.05 * np.arange(frames),
    }
    with h5py.File(path, "w") as f:
        for index, sample in enumerate(data):
            f.create_dataset(f"{index:04}/data", data=sample, dtype="float32", compression="lzf")
            for name, points in grid.items():
                f.create_dataset(
                    f"{index:04}/grid/{name}", data=points, dtype="float32", compression="lzf"
                )
    return data


def configure(path, diffusions_u):
    """Gives each group of a diffusion-reaction file the YAML of the run that made it."""
    with h5py.File(path, "r+") as f:
        for name, diffusion in zip(f, diffusions_u, strict=True):
            f[name].attrs["config"] = (
                f"work_dir: ${{hydra:runtime.cwd}}\nplot:\n  k: 7\n"
                f"sim:\n  Du: {diffusion}\n  Dv: 2E-2\n  k: 0.004\n  seed: {int(name)}\n"
            )


def write_tensor(path, tensor, attributes, dt=None, **others):
    """A Burgers file [sample, t, x] on [-1, 1] with frames `dt` apart, or else a Darcy file."""
    with h5py.File(path, "w") as f:
        f.update({name: np.float32(array) for name, array in (others | {"tensor": tensor}).items()})
        f.attrs.update(attributes)
        if dt:
            f["x-coordinate"] = centres(tensor.shape[2], -1, 2)
            f["t-coordinate"] = np.float32(dt * np.arange(tensor.shape[1] + 1))
        else:
            f["x-coordinate"], f["y-coordinate"] = (centres(n, 0, 1) for n in tensor.shape[2:])


def write_flow(path, cells, samples=10, frames=13, dt=0.05, eta=0.01, zeta=0.02, seed=0):
    """`cells` is (nx,) or (nx, ny), on the unit interval or square.

    Returns [sample, t, *cells, field], with the fields density, pressure, Vx and in 2D Vy.
    """
    rng = np.random.default_rng(seed)
    names = ["density", "pressure", "Vx", "Vy"][: 2 + len(cells)]
    data = 0.2 * np.stack([waves(rng, frames, cells, len(names)) for _ in range(samples)])
    data[..., :2] += np.float32([1, 2])
    with h5py.File(path, "w") as f:
        for index, name in enumerate(names):
            f[name] = data[..., index]
        for axis, count in zip("xy", cells, strict=False):
            f[f"{axis}-coordinate"] = centres(count, 0, 1)
        f["t-coordinate"] = (dt * np.arange(frames + 1)).astype(np.float32)  # One too many.
        f.attrs.update(eta=eta, zeta=zeta)
        if len(cells) == 2:
            f.attrs["M"] = 0.1
    return data


class UNet(nn.Module):
    """Maps [batch, HISTORY * fields, *cells] to the next frame, [batch, fields, *cells]."""

    def __init__(self, dimensions, fields, width=32):
        super().__init__()
        conv, norm, up, pool = (
            getattr(nn, f"{kind}{dimensions}d")
            for kind in ("Conv", "BatchNorm", "ConvTranspose", "MaxPool")
        )

        def block(name, inputs, outputs):
            layers = OrderedDict()
            for i, channels in ((1, inputs), (2, outputs)):
                layers[f"{name}conv{i}"] = conv(channels, outputs, 3, padding=1, bias=False)
                layers[f"{name}norm{i}"] = norm(outputs)
                layers[f"{name}tanh{i}"] = nn.Tanh()
            return nn.Sequential(layers)

        self.pool = pool(2)
        widths = [HISTORY * fields, *(width * 2**level for level in range(5))]
        for i in (1, 2, 3, 4):
            self.add_module(f"encoder{i}", block(f"enc{i}", widths[i - 1], widths[i]))
        self.bottleneck = block("bottleneck", widths[4], widths[5])
        for i in (4, 3, 2, 1):
            self.add_module(f"upconv{i}", up(widths[i + 1], widths[i], 2, stride=2))
            self.add_module(f"decoder{i}", block(f"dec{i}", 2 * widths[i], widths[i]))
        self.conv = conv(width, fields, 1)

    def forward(self, x):
        skips = []
        for i in (1, 2, 3, 4):
            skips.append(self.get_submodule(f"encoder{i}")(x))
            x = self.pool(skips[-1])
        x = self.bottleneck(x)
        for i in (4, 3, 2, 1):
            x = torch.cat([self.get_submodule(f"upconv{i}")(x), skips.pop()], dim=1)
            x = self.get_submodule(f"decoder{i}")(x)
        return self.conv(x)


def random_unet(dimensions, fields, width=4, seed=0):
    """In evaluation mode, with batch-norm statistics and weights far from their defaults."""
    torch.manual_seed(seed)
    model = UNet(dimensions, fields, width)
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if "norm" in name and name.endswith(("running_var", "weight")):
                tensor.uniform_(0.5, 1.5)
            elif "norm" in name and name.endswith(("running_mean", "bias")):
                tensor.normal_(0, 0.2)
    return model.eval()


def save_checkpoint(path, model, loss=0.25, epoch=7):
    """The dictionary that PDEBench's training saves, with Adam's state after a step of size 0."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.0)
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimizer.step()
    torch.save(
        {
            "epoch": epoch,
            "model_state_dict": model.state_dict(),
            "optimizer_state_dict": optimizer.state_dict(),
            "loss": loss,
        },
        path,
    )


@torch.no_grad()
def roll_out(model, data):
    """`data` [sample, t, *cells, field] from frame 9 on, with the model's later frames."""
    frames = list(torch.as_tensor(data[:, :HISTORY]).movedim(-1, 2).unbind(1))
    while len(frames) < data.shape[1]:
        frames.append(model(torch.cat(frames[-HISTORY:], dim=1)))
    return torch.stack(frames[HISTORY - 1 :], dim=1).movedim(2, -1).numpy()
