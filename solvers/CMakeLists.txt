residua_library(solvers .
  PUBLIC residua::core MPI::MPI_C PkgConfig::FFTW PkgConfig::PETSC)
# Reference solvers.

# Tangent solvers.
