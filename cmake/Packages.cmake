# The packages that residua needs, for its own build and for find_package(residua). Each of the two
# defines residua_find, which takes the arguments of find_package.

residua_find(Torch) # Its warning about kineto, a profiler, is harmless.
residua_find(OpenMP COMPONENTS CXX) # Without it at::parallel_for runs serially.

if(RESIDUA_TORCH_ONLY)
  return()
endif()

set(CMAKE_POLICY_VERSION_MINIMUM 3.10) # SymEngine's package file asks for an older CMake.
residua_find(Boost CONFIG COMPONENTS program_options)
residua_find(HighFive)
residua_find(MPI COMPONENTS C)
residua_find(nlohmann_json)
residua_find(OpenSSL COMPONENTS Crypto)
residua_find(Qhull CONFIG)
residua_find(SymEngine)
residua_find(Threads)
residua_find(tomlplusplus)
residua_find(yaml-cpp 0.8)
residua_find(PkgConfig)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)
pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc)

# MKL has FFTW's interface too, and in Python it is loaded first. So that the command gives the same
# bits, it comes first here as well.
find_library(RESIDUA_MKL mkl_rt PATHS ${FFTW_LIBRARY_DIRS} NO_DEFAULT_PATH)
if(RESIDUA_MKL)
  set_property(TARGET PkgConfig::FFTW PROPERTY INTERFACE_LINK_LIBRARIES
                                               "${RESIDUA_MKL}" ${FFTW_LINK_LIBRARIES})
endif()

# SymEngine's headers call FLINT and GMP inline, but its target names neither.
set_property(TARGET symengine APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                                              ${SYMENGINE_FLINT_LIBRARIES} ${SYMENGINE_GMP_LIBRARIES})

# Only MPI's C interface is used.
set_property(TARGET MPI::MPI_C APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS
                                               OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
