# The target `python`: the package, as build/python/residua or in a wheel.
add_custom_target(python ALL)
find_package(Python QUIET COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG QUIET)
find_library(RESIDUA_TORCH_PYTHON torch_python HINTS "${TORCH_INSTALL_PREFIX}/lib")
if(NOT Python_Development.Module_FOUND OR NOT pybind11_FOUND OR NOT RESIDUA_TORCH_PYTHON)
  set(severity WARNING)
  if(SKBUILD)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "The Python package needs Python's headers, pybind11 and PyTorch; see docs/install.md")
  return()
endif()

set(package "${PROJECT_BINARY_DIR}/python/residua")
Python_add_library(_native MODULE WITH_SOABI ../calibration_report.cpp ../findings.cpp
                   ../progress_display.cpp ../train_report.cpp)
residua_sources(_native .)
target_link_libraries(_native PRIVATE residua::jobs residua::analysis pybind11::headers
                                      "${RESIDUA_TORCH_PYTHON}")
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
# From site-packages/residua, the third folder up is an environment's lib/.
set_target_properties(_native PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/../../.."
                                         LIBRARY_OUTPUT_DIRECTORY "${package}")
add_dependencies(python _native)

file(GLOB parts CONFIGURE_DEPENDS residua/*.py residua/*.pyi residua/py.typed)
file(MAKE_DIRECTORY "${package}")
foreach(part IN LISTS parts ITEMS "${PROJECT_SOURCE_DIR}/jobs/problems" "${PROJECT_SOURCE_DIR}/analysis/figures")
  cmake_path(GET part FILENAME name)
  file(CREATE_LINK "${part}" "${package}/${name}" SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION residua)
  install(FILES ${parts} DESTINATION residua)
  install(DIRECTORY ../../jobs/problems ../../analysis/figures DESTINATION residua
          PATTERN __pycache__ EXCLUDE)
  install(TARGETS residua RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endif()
