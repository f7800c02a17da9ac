residua_library(core core PUBLIC residua_torch)
# Headers are named from lib/, as in "core/error.hpp", or from the root, as in "jobs/shipped.hpp".
target_include_directories(residua_core PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>" "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")

residua_library(optim optim PUBLIC residua::core)
residua_library(methods methods PUBLIC residua::optim)
residua_library(nets nets PUBLIC residua::core)
# The kernels pass AVX vectors between functions of one file, which is no interface.
set_source_files_properties(nets/jet_kernels.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-Wno-psabi")

if(RESIDUA_TORCH_ONLY)
  return()
endif()

residua_library(equation equation PUBLIC residua::core PRIVATE symengine)
# SymEngine's headers announce their own deprecations with #warning.
target_compile_options(residua_equation PRIVATE -Wno-cpp)
residua_library(pinn pinn PUBLIC residua::equation residua::methods residua::nets)
residua_library(rank rank PUBLIC residua::core)
residua_library(operators operators PUBLIC residua::rank)
residua_library(dispatch dispatch PUBLIC residua::core MPI::MPI_C PRIVATE Threads::Threads)
residua_library(io io PUBLIC residua::core
  PRIVATE Boost::headers HighFive::HighFive MPI::MPI_C nlohmann_json::nlohmann_json
          tomlplusplus::tomlplusplus)

find_package(Git QUIET)
add_custom_target(residua_revision
  COMMAND "${CMAKE_COMMAND}" "-DGIT=${GIT_EXECUTABLE}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
          "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/version.cpp"
          -P "${PROJECT_SOURCE_DIR}/cmake/Version.cmake"
  BYPRODUCTS version.cpp COMMENT "Reading the version" VERBATIM)
target_sources(residua_io PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/version.cpp"
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
