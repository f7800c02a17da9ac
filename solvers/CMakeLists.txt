residua_library(solvers .
  PUBLIC residua::equation residua::rank MPI::MPI_C PkgConfig::FFTW PkgConfig::PETSC)
