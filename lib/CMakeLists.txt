residua_library(core core PUBLIC residua_torch)
# Headers are named from lib/, as in "core/error.hpp", or from the root, as in "jobs/shipped.hpp".
target_include_directories(residua_core PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>" "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")

residua_library(optim optim PUBLIC residua::core)
residua_library(methods methods PUBLIC residua::optim PRIVATE ${CMAKE_DL_LIBS})
residua_library(nets nets PUBLIC residua::core)
# The kernels pass AVX vectors between functions of one file, which is no interface.
set_source_files_properties(nets/jet_kernels.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-Wno-psabi")
set_source_files_properties(nets/narrow_kernel.cpp nets/product_kernel.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-Wno-psabi" SKIP_PRECOMPILE_HEADERS ON)
if(RESIDUA_CUDA)
  target_compile_definitions(residua_core PRIVATE RESIDUA_CUDA)
  target_compile_definitions(residua_nets PRIVATE RESIDUA_CUDA)
  # A target apart, since nvcc takes other flags. LibTorch's package file names the architectures.
  add_library(residua_cuda_kernels OBJECT nets/jet_kernels.cu)
  target_include_directories(residua_cuda_kernels PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_options(residua_cuda_kernels PRIVATE --expt-relaxed-constexpr -Wno-deprecated-gpu-targets
                         $<$<BOOL:${RESIDUA_WERROR}>:--Werror=all-warnings>)
  set_target_properties(residua_cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES OFF)
  target_sources(residua_nets PRIVATE $<TARGET_OBJECTS:residua_cuda_kernels>)
  target_link_libraries(residua_core PRIVATE CUDA::cudart)
endif()

if(RESIDUA_TORCH_ONLY)
  return()
endif()

# Gmsh is loaded when a problem first needs it, and so is not linked.
find_path(GMSH_INCLUDE_DIR gmshc.h REQUIRED)
find_library(GMSH_LIBRARY gmsh REQUIRED)
residua_library(geometry geometry PUBLIC residua::core PRIVATE Boost::headers ${CMAKE_DL_LIBS})
target_include_directories(residua_geometry SYSTEM PRIVATE "${GMSH_INCLUDE_DIR}")
file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/gmsh_path.hpp"
     CONTENT "inline constexpr const char* gmsh_path = \"${GMSH_LIBRARY}\";\n")
target_include_directories(residua_geometry SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

residua_library(equation equation PUBLIC residua::geometry
  PRIVATE residua::io Boost::headers Qhull::qhull_r symengine)
# SymEngine's headers announce their own deprecations with #warning.
target_compile_options(residua_equation PRIVATE -Wno-cpp)
residua_library(pinn pinn PUBLIC residua::equation residua::methods residua::nets
  PRIVATE Boost::headers)
residua_library(rank rank PUBLIC residua::core)
residua_library(operators operators PUBLIC residua::rank)
residua_library(dispatch dispatch PUBLIC residua::core MPI::MPI_C PRIVATE Threads::Threads)
residua_library(io io PUBLIC residua::core
  PRIVATE Boost::headers HighFive::HighFive MPI::MPI_C nlohmann_json::nlohmann_json
          OpenSSL::Crypto tomlplusplus::tomlplusplus yaml-cpp::yaml-cpp)
residua_library(study study PUBLIC residua::io)

find_package(Git QUIET)
add_custom_target(residua_revision
  COMMAND "${CMAKE_COMMAND}" "-DGIT=${GIT_EXECUTABLE}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
          "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/version.cpp"
          -P "${PROJECT_SOURCE_DIR}/cmake/Version.cmake"
  BYPRODUCTS version.cpp COMMENT "Reading the version" VERBATIM)
target_sources(residua_io PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/version.cpp"
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
