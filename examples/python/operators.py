"""Trains neuraloperator's FNOs briefly on Darcy flow, and ranks them without test labels.

It needs `pip install neuraloperator`. As in many data sets, the medium is stored as a mask, and
nothing tells residua what that stands for.
"""

import numpy as np
import residua
import torch
from neuralop.models import FNO


def data_set(cases: int, n: int = 17) -> tuple[torch.Tensor, torch.Tensor]:
    """Masks, and solutions of -div(a grad u) = 50 with a = 3 or 12. Shapes: [case, 1, x, y]."""
    waves = torch.cos(torch.pi * torch.linspace(0, 1, n)[:, None] * torch.arange(1, 4))
    masks = waves @ torch.randn(cases, 1, 3, 3) @ waves.T > 0
    a = torch.where(masks, 12.0, 3.0)
    inside = torch.eye(n)[:, 1:-1]
    slopes = (n - 1) * inside.diff(dim=0)
    along_x, along_y = torch.kron(slopes, inside), torch.kron(inside, slopes)
    a_x = ((a[..., 1:, :] + a[..., :-1, :]) / 2).reshape(cases, -1, 1)
    a_y = ((a[..., 1:] + a[..., :-1]) / 2).reshape(cases, -1, 1)
    matrices = along_x.T @ (a_x * along_x) + along_y.T @ (a_y * along_y)
    forcing = torch.full((cases, (n - 2) ** 2, 1), 50.0)
    u = torch.cholesky_solve(forcing, torch.linalg.cholesky(matrices))
    return masks.float(), inside @ u.reshape(cases, 1, n - 2, n - 2) @ inside.T


def trained(width: int, steps: int) -> torch.nn.Module:
    fno: torch.nn.Module = FNO((8, 8), 1, 1, hidden_channels=width, n_layers=2)
    optimizer = torch.optim.Adam(fno.parameters(), lr=1e-2)
    for batch in torch.randint(len(masks), (steps, 16)):
        optimizer.zero_grad()
        (fno(masks[batch]) - solutions[batch]).square().mean().backward()
        optimizer.step()
    return fno


torch.manual_seed(0)
masks, solutions = data_set(256)
models = {f"fno_w{w}_s{s}": trained(w, s) for w, s in [(4, 15), (8, 40), (12, 120)]}
calibration = residua.calibrate("darcy", inputs={"diffusion": masks}, truth=solutions)
print(calibration)

unseen, labels = data_set(32)
ranking = residua.rank(
    "darcy", inputs={"diffusion": unseen}, models=models, calibration=calibration
)
print(ranking)

# The labels only judge the ranking.
with torch.no_grad():
    errors = {name: float((fno(unseen) - labels).square().mean()) for name, fno in models.items()}
print("by their true errors:", ", ".join(sorted(errors, key=errors.__getitem__)))
print(f"one more model, at no solve: {np.mean(ranking.score(trained(8, 60))):.2e}")
