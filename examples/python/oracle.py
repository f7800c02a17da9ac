"""ORACLE in an ordinary PyTorch loop, for -u'' = pi^2 sin(pi x) with u = 0 at both ends."""

import residua
import torch
from torch import nn, pi

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))


def derivative(u: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    return torch.autograd.grad(u.sum(), x, create_graph=True)[0]


def constraints(rows: int) -> list[torch.Tensor]:
    """The residuals of the equation at random points, and of the conditions."""
    x = torch.rand(rows - 2, 1, requires_grad=True)
    u_xx = derivative(derivative(model(x), x), x)
    return [u_xx + pi**2 * torch.sin(pi * x), 10 * model(torch.tensor([[0.0], [1.0]]))]


steps = 200
optimizer = residua.torch.Oracle(model.parameters(), constraints, base="soap", lr=1e-2, rows=64)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
corrected = 0
for _ in range(steps):
    loss = torch.stack([r.square().mean() for r in constraints(64)]).sum()
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
    schedule.step()
    corrected += optimizer.corrected

x = torch.linspace(0, 1, 201)[:, None]
error = (model(x) - torch.sin(pi * x)).square().sum() / torch.sin(pi * x).square().sum()
print(f"corrected {corrected} of {steps} steps, rel-L2 {error.sqrt():.2e}")
