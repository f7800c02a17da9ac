"""Times one Adam step on Allen-Cahn in residua and in PyTorch with nested autograd.

Both train the same tanh MLP in float32 on the same causally weighted objective. Before timing,
the baseline's gradient is checked against residua's, on the same parameters and points.
"""

import argparse
import json
import math
import platform
import statistics
import subprocess
import time
from pathlib import Path

import torch


class Baseline:
    def __init__(self, ours):
        self.settings = ours["settings"]
        self.tensors = {
            name: torch.tensor(entry["values"]).view(entry["shape"]).requires_grad_()
            for name, entry in ours["parameters"].items()
        }
        self.adam = torch.optim.Adam(self.tensors.values(), lr=1e-6)
        self.nodes = torch.linspace(-1, 1, self.settings["reference"]["grid"][1])

    def network(self, t, x):
        h = torch.stack([t, torch.cos(math.pi * x), torch.sin(math.pi * x)], 1)
        for layer in range(self.settings["model"]["depth"]):
            h = torch.tanh(self.dense(f"layer{layer}", h))
        return self.dense("output", h)[:, 0]

    def dense(self, name, h):
        return torch.addmm(self.tensors[name + ".bias"], h, self.tensors[name + ".weight"])

    def loss(self, t, x):
        t, x = t.clone().requires_grad_(), x.clone().requires_grad_()
        u = self.network(t, x)
        u_t, u_x = torch.autograd.grad(u.sum(), (t, x), create_graph=True)
        (u_xx,) = torch.autograd.grad(u_x.sum(), x, create_graph=True)
        residual = u_t - 1e-4 * u_xx + 5 * u**3 - 5 * u
        causal = self.settings["causal"]
        chunks = residual.square().view(causal["chunks"], -1).mean(1)
        factors = torch.exp(-causal["tolerance"] * (chunks.cumsum(0) - chunks)).detach()
        x0 = self.nodes
        misfit = self.network(torch.zeros_like(x0), x0) - x0**2 * torch.cos(math.pi * x0)
        return (factors * chunks).mean() + misfit.square().mean()

    def gradient_error(self, ours):
        t, x = torch.tensor(ours["points"]).view(-1, 2).T
        gradients = torch.autograd.grad(self.loss(t, x), list(self.tensors.values()))
        found = torch.cat([torch.tensor(p["gradient"]) for p in ours["parameters"].values()])
        expected = torch.cat([gradient.flatten() for gradient in gradients])
        return float((found - expected).norm() / expected.norm())

    def timed_step(self):
        start = time.perf_counter()
        n = self.settings["train"]["batch"]
        self.adam.zero_grad()
        loss = self.loss(torch.rand(n).sort().values, 2 * torch.rand(n) - 1)
        loss.backward(inputs=list(self.tensors.values()))
        self.adam.step()
        return 1e3 * (time.perf_counter() - start)


def run_residua(options):
    settings = ["model.kind=mlp", "train.optimizer=adam", "train.method=native"]
    settings += [f"model.width={options.width}", f"train.batch={options.points}"]
    command = ["bench_step", str(options.threads), str(options.steps), *settings]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--points", type=int, default=8192)
    parser.add_argument("--steps", type=int, default=5, help="per round")
    parser.add_argument("--rounds", type=int, default=3, help="the two programs take turns")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    times = {"residua": [], "PyTorch": []}
    worst = 0.0
    for _ in range(options.rounds):
        ours = run_residua(options)
        times["residua"] += ours["milliseconds"]
        baseline = Baseline(ours)
        error = baseline.gradient_error(ours)
        if not error < 1e-4:
            raise SystemExit(f"the two programs' gradients differ by {error:.1e}")
        worst = max(worst, error)
        baseline.timed_step()
        times["PyTorch"] += [baseline.timed_step() for _ in range(options.steps)]

    print(f"Allen-Cahn, MLP 4x{options.width}, {options.points} points, Adam, float32")
    print(f"{processor()}, {options.threads} thread(s), PyTorch {torch.__version__}")
    print(f"gradients agree to {worst:.0e}\n")
    print(f"{'ms per step':<12}{'median':>9}{'fastest':>9}{'slowest':>9}")
    for name, ms in times.items():
        print(f"{name:<12}{statistics.median(ms):9.1f}{min(ms):9.1f}{max(ms):9.1f}")
    ratio = statistics.median(times["PyTorch"]) / statistics.median(times["residua"])
    print(f"\nresidua is {ratio:.2f} times as fast")


if __name__ == "__main__":
    main()
