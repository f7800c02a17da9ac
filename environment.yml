# The pinned toolchain and libraries. `./run` creates this environment on first use.
name: residua
channels: [conda-forge, nodefaults]
dependencies:
  # Build
  - cxx-compiler=2.0.0
  - gxx=15.3
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pkg-config=0.29
  - pybind11=3
  - scikit-build-core=1.1
  - pip
  # Numerics. LibTorch 2.10 is the newest version that also has a CUDA build.
  - libtorch=2.10.0=cpu_mkl*
  - libopenblas=0.3.34=openmp* # Gram matrices and their factors; MKL is slow for them on AMD.
  - petsc=3.26.0=real*
  - openmpi=5.0.11
  - fftw=3.3
  - gmsh=4.15
  - qhull=2020.2
  - symengine=0.14
  # Files and text
  - hdf5=2.2.0=mpi_openmpi*
  - highfive=3.3.0
  - libboost-devel=1.91
  - tomlplusplus=3.3
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - openssl=3
  # Tests and benchmarks
  - gtest=1.17
  - gmock=1.17
  - benchmark=1.9
  - python=3.13
  - pytorch=2.10.0=cpu_mkl*
  - h5py=3.16
  - matplotlib-base=3.11
  - meshio=5.3
  - mpi4py=4.1
  - pytest=9.1
  # Linters
  - clang-tools=22.1
  - clang-22=22.1
  - ruff=0.16
  - mypy=1.20
