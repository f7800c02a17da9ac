# What the program and the Python package need to run: environment.yml without its build tools.
name: residua-runtime
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.10.0=cpu_mkl*
  - libopenblas=0.3.34=openmp*
  - petsc=3.26.0=real*
  - openmpi=5.0.11
  - fftw=3.3
  - gmsh=4.15
  - qhull=2020.2
  - symengine=0.14
  - hdf5=2.2.0=mpi_openmpi*
  - libboost=1.91
  - tomlplusplus=3.3
  - yaml-cpp=0.8
  - openssl=3
  - python=3.13
  - pytorch=2.10.0=cpu_mkl*
  - h5py=3.16
  - matplotlib-base=3.11
  - pip
