"""jax_step.py nested|taylor PROBLEM DEVICE THREADS FOLDER: Adam steps in JAX, each one jitted whole.

Derivatives go forwards, by nested jvp or in Taylor mode. The caller's affinity sets the threads.
"""

import sys

import jax
import jax.numpy as jnp
from jax.experimental.jet import jet
from posed_step import PosedStep

mode, problem, _device, _threads, folder = sys.argv[1:]
posed = PosedStep(jnp, folder, problem)


def nested(f, x, order):
    """f and its derivatives up to an order."""
    if order == 0:
        return [f(x)]
    lower, higher = jax.jvp(lambda x: nested(f, x, order - 1), (x,), (jnp.ones_like(x),))
    return [*lower, higher[-1]]


def taylor(f, x, order):
    u, derivatives = jet(f, (x,), ([jnp.ones_like(x)] + [jnp.zeros_like(x)] * (order - 1),))
    return [u, *derivatives]


def loss(p, t, x):
    network = posed.network(p)
    u_t = nested(lambda t: network(t, x), t, 1)[1]
    in_x = (nested if mode == "nested" else taylor)(lambda x: network(t, x), x, posed.order)
    t0, x0 = jnp.asarray(posed.initial.T)
    return posed.loss(u_t, in_x, network(t0, x0), x0, jax.lax.stop_gradient)


@jax.jit
def adam(state, t, x):
    p, m, v, k = state
    g = jax.grad(loss)(p, t, x)
    m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
    v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)

    def moved(p, m, v):
        return p - 1e-6 * m / (1 - 0.9**k) / (jnp.sqrt(v / (1 - 0.999**k)) + 1e-8)

    return jax.tree.map(moved, p, m, v), m, v, k + 1


def step(t, x):
    global state
    state = jax.block_until_ready(adam(state, t, x))


start = jax.tree.map(jnp.asarray, posed.parameters())
zeros = jax.tree.map(jnp.zeros_like, start)
state = (start, zeros, zeros, jnp.float32(1))
step(*posed.interior.T)
posed.serve(jax.tree.map(lambda m: m / 0.1, state[1]), step)
