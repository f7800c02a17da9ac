"""jax_step.py nested|taylor PROBLEM DEVICE THREADS FOLDER: Adam steps in JAX, jitted whole.

Derivatives go forwards, by nested jvp or in Taylor mode. The caller's affinity sets the threads.
"""

import sys

import jax
import jax.numpy as jnp
from jax.experimental.jet import jet
from posed_step import PosedStep

mode, problem, _device, _threads, folder = sys.argv[1:]
posed = PosedStep(jnp, folder, problem)


def nested(network, t, x):
    """u_t, and u with its first two derivatives by x. The first derivatives share one primal."""
    one, zero = jnp.ones_like(x), jnp.zeros_like(x)

    def first(x):
        u, tangent = jax.linearize(network, t, x)
        return tangent(zero, one), (u, tangent(one, zero))

    u_x, u_xx, (u, u_t) = jax.jvp(first, (x,), (one,), has_aux=True)
    return u_t, [u, u_x, u_xx]


def taylor(network, t, x):
    """The same, to the equation's order."""
    one, zero = jnp.ones_like(x), jnp.zeros_like(x)
    u, derivatives = jet(lambda x: network(t, x), (x,), ([one] + [zero] * (posed.order - 1),))
    return jax.jvp(lambda t: network(t, x), (t,), (one,))[1], [u, *derivatives]


def loss(p, t, x):
    network = posed.network(p)
    u_t, in_x = (nested if mode == "nested" else taylor)(network, t, x)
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
