residua_library(solvers .
  PUBLIC residua::core MPI::MPI_C PkgConfig::FFTW PkgConfig::PETSC)
# Reference solvers.
target_link_libraries(residua_solvers PUBLIC residua::equation)

# Tangent solvers.
target_link_libraries(residua_solvers PUBLIC residua::rank)
