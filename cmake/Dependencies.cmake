find_package(Torch REQUIRED) # Its warning about kineto, a profiler, is harmless.
find_package(OpenMP REQUIRED COMPONENTS CXX) # Without it at::parallel_for runs serially.

add_library(residua_torch INTERFACE)
target_link_libraries(residua_torch INTERFACE torch OpenMP::OpenMP_CXX)

# Parsing ATen dominates the build, so it is done once for all targets.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/pch.cpp" CONTENT "")
add_library(residua_pch OBJECT "${PROJECT_BINARY_DIR}/pch.cpp")
target_link_libraries(residua_pch PRIVATE residua_torch)
target_precompile_headers(residua_pch PRIVATE <ATen/ATen.h> <filesystem> <format> <map> <span>)
residua_flags(residua_pch)

if(RESIDUA_TORCH_ONLY)
  return()
endif()

set(CMAKE_POLICY_VERSION_MINIMUM 3.10) # SymEngine's package file asks for an older CMake.
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
find_package(HighFive REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(SymEngine REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)
pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc)

# Only MPI's C interface is used.
set_property(TARGET MPI::MPI_C APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS
                                               OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
