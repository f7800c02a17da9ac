# The JAX baseline of `./run bench --jax`.
name: residua-jax
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - jax=0.10
  - jaxlib=0.10=cpu*
