"""The step that bench_step has described in a folder, for any array library `xp`."""

import json
import math
import sys
import time
from pathlib import Path

import numpy as np


class PosedStep:
    def __init__(self, xp, folder, problem):
        self.xp, self.folder, self.problem = xp, Path(folder), problem
        self.about = json.loads((self.folder / "step.json").read_text())
        self.settings = self.about["settings"]
        self.order = 2 if problem == "allen-cahn" else 4
        self.interior = self.read("interior").reshape(-1, 2)
        self.initial = self.read("initial").reshape(-1, 2)
        self.random = np.random.default_rng(0)

    def read(self, name):
        return np.fromfile(self.folder / name, np.float32)

    def parameters(self):
        slots = self.about["slots"]
        ends = np.cumsum([math.prod(slot["shape"]) for slot in slots])
        parts = np.split(self.read("parameters"), ends[:-1])
        return {s["name"]: part.reshape(s["shape"]) for s, part in zip(slots, parts, strict=True)}

    def fresh_points(self):
        """Times in order, and places."""
        low, high = self.interior.min(0), self.interior.max(0)
        t, x = self.random.uniform(low, high, self.interior.shape).astype(np.float32).T
        return np.sort(t), x.copy()

    def network(self, p):
        """u(t, x), for vectors of points."""
        xp, model = self.xp, self.settings["model"]
        matrices = {
            name.removesuffix(".weight"): w * p[g] if (g := name[:-6] + "g") in p else w
            for name, w in p.items()
            if name.endswith(".weight")
        }

        def dense(name, h):
            if hasattr(xp, "addmm"):
                return xp.addmm(p[name + ".bias"], h, matrices[name])
            return h @ matrices[name] + p[name + ".bias"]

        def mlp(h):
            for layer in range(model["depth"]):
                h = xp.tanh(dense(f"layer{layer}", h))
            return h

        def piratenet(h):
            z = h @ p["fourier"]
            h = xp.concatenate([xp.cos(z), xp.sin(z)], 1)
            v = xp.tanh(dense("v", h))
            gap = xp.tanh(dense("u", h)) - v
            for block in (f"block{k}" for k in range(model["depth"])):
                y = v + xp.tanh(dense(block + ".a", h)) * gap
                y = v + xp.tanh(dense(block + ".b", y)) * gap
                h = h + p[block + ".alpha"] * (xp.tanh(dense(block + ".h", y)) - h)
            return h

        def u(t, x):
            t_scale, x_scale = self.about["scales"]
            h = xp.stack([t_scale * t, xp.cos(x_scale * x), xp.sin(x_scale * x)], 1)
            return dense("output", (mlp if model["kind"] == "mlp" else piratenet)(h))[:, 0]

        return u

    def loss(self, u_t, in_x, initial_u, initial_x, constant):
        """`in_x` lists u and its derivatives by x; `constant` stops a gradient."""
        xp, u, x = self.xp, in_x[0], initial_x
        if self.problem == "allen-cahn":
            residual = u_t - 1e-4 * in_x[2] + 5 * (u**3 - u)
            start = x**2 * xp.cos(math.pi * x)
        else:
            residual = u_t + 100 * (u * in_x[1] / 16 + in_x[2] / 16**2 + in_x[4] / 16**4)
            start = xp.cos(x) * (1 + xp.sin(x))
        causal = self.settings["causal"]
        chunks = (residual**2).reshape(causal["chunks"], -1).mean(1)
        before = xp.concatenate([0 * chunks[:1], chunks[:-1]]).cumsum(0)
        factors = constant(xp.exp(-causal["tolerance"] * before))
        w = self.about["weights"]
        return w[0] * (factors * chunks).mean() + w[1] * ((initial_u - start) ** 2).mean()

    def serve(self, gradients, step):
        """Checks the gradients at bench_step's points against its own; then steps on request."""
        ours = self.read("gradient")
        found = np.concatenate([np.ravel(gradients[slot["name"]]) for slot in self.about["slots"]])
        difference = float(np.linalg.norm(found - ours) / np.linalg.norm(ours))
        if not difference < 1e-4:
            raise SystemExit(f"the two programs' gradients differ by {difference:.1e}")
        for _ in sys.stdin:
            start = time.perf_counter()
            step(*self.fresh_points())
            answer = {"seconds": time.perf_counter() - start, "difference": difference}
            print(json.dumps(answer), flush=True)
