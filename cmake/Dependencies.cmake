macro(residua_find)
  find_package(${ARGV} REQUIRED)
endmacro()
include("${CMAKE_CURRENT_LIST_DIR}/Packages.cmake")

add_library(residua_torch INTERFACE)
target_link_libraries(residua_torch INTERFACE torch OpenMP::OpenMP_CXX)
target_compile_features(residua_torch INTERFACE cxx_std_20)

# Parsing ATen dominates the build, so it is done once for all targets.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/pch.cpp" CONTENT "")
add_library(residua_pch OBJECT "${PROJECT_BINARY_DIR}/pch.cpp")
target_link_libraries(residua_pch PRIVATE residua_torch)
target_precompile_headers(residua_pch PRIVATE <ATen/ATen.h> <filesystem> <format> <map> <span>)
residua_flags(residua_pch)
