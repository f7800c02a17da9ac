# The direct solves of `./run bench ranking`.
name: residua-scipy
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - scipy=1.16
  - h5py=3.16
