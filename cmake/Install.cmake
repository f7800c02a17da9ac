# The program, the CMake package and the archive. Targets.cmake installs libraries and shipped files.

include(CMakePackageConfigHelpers)
set(package_folder lib/cmake/residua)

set_target_properties(residua_torch PROPERTIES EXPORT_NAME torch)
install(TARGETS residua_torch EXPORT residuaTorchTargets)
install(EXPORT residuaTorchTargets NAMESPACE residua:: DESTINATION ${package_folder})

if(NOT RESIDUA_TORCH_ONLY)
  install(TARGETS residua EXPORT residuaFullTargets RUNTIME DESTINATION bin)
  install(EXPORT residuaFullTargets NAMESPACE residua:: DESTINATION ${package_folder})
endif()

configure_package_config_file(cmake/residuaConfig.cmake.in package/residuaConfig.cmake
                              INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/residuaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/Packages.cmake "${PROJECT_BINARY_DIR}/package/residuaConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/residuaConfigVersion.cmake"
        DESTINATION ${package_folder})

install(FILES README.md environment.yml environment-runtime.yml DESTINATION share/doc/residua)
install(DIRECTORY docs examples DESTINATION share/doc/residua PATTERN build EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
      "residua-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "/build[^/]*/" "/results/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
