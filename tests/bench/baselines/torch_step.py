"""torch_step.py PROBLEM DEVICE THREADS FOLDER: Adam steps in PyTorch, by nested autograd."""

import sys

import torch
from posed_step import PosedStep

problem, device, threads, folder = sys.argv[1:]
torch.set_num_threads(int(threads))
torch.set_flush_denormal(True)
posed = PosedStep(torch, folder, problem)
p = {k: torch.tensor(v, device=device, requires_grad=True) for k, v in posed.parameters().items()}
adam = torch.optim.Adam(p.values(), lr=1e-6)
initial = torch.tensor(posed.initial, device=device).T


def set_gradients(t, x):
    t, x = (torch.tensor(axis, device=device, requires_grad=True) for axis in (t, x))
    network = posed.network(p)
    u = network(t, x)
    u_t, u_x = torch.autograd.grad(u.sum(), (t, x), create_graph=True)
    in_x = [u, u_x]
    while len(in_x) <= posed.order:
        in_x += torch.autograd.grad(in_x[-1].sum(), x, create_graph=True)
    loss = posed.loss(u_t, in_x, network(*initial), initial[1], torch.detach)
    adam.zero_grad()
    loss.backward(inputs=list(p.values()))
    return loss.detach()


def step(t, x):
    loss = set_gradients(t, x)
    adam.step()
    loss.item()


set_gradients(*posed.interior.T)
posed.serve({name: tensor.grad.cpu().numpy() for name, tensor in p.items()}, step)
