# How every target of the project is compiled.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # The scan flags break clang-tidy.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# Otherwise an empty RPATH entry makes the loader search the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_program(RESIDUA_CCACHE ccache)
if(RESIDUA_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${RESIDUA_CCACHE}")
endif()

# Compiles TARGET from every .cpp file under FOLDER, but for a subfolder named after EXCEPT, with the
# one precompiled ATen header.
#
# The files of one folder are compiled as one unit, which is several times quicker: most of a small
# file's time goes on the same templates. So their private names must differ. A file with options
# of its own is compiled alone.
function(residua_sources target folder)
  get_filename_component(folder "${folder}" ABSOLUTE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  cmake_parse_arguments(ARG "" EXCEPT "" ${ARGN})
  if(ARG_EXCEPT)
    file(GLOB_RECURSE others "${folder}/${ARG_EXCEPT}/*.cpp")
    list(REMOVE_ITEM sources ${others})
  endif()
  target_sources(${target} PRIVATE ${sources})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(RELATIVE_PATH parent BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${parent}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RESIDUA_UNITY}
                                             UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  # GCC takes an included .cpp file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  residua_flags(${target})
  target_precompile_headers(${target} REUSE_FROM residua_pch)
endfunction()

function(residua_flags target)
  # HDF5 defines these for its users, and a precompiled header serves only where they all agree.
  target_compile_definitions(${target} PRIVATE _FILE_OFFSET_BITS=64 _GNU_SOURCE _LARGEFILE_SOURCE
                                               _POSIX_C_SOURCE=200809L)
  # The libraries also go into shared ones, and the precompiled header needs one set of flags.
  target_compile_options(${target} PRIVATE -fPIC -fno-semantic-interposition)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                                           $<$<BOOL:${RESIDUA_WERROR}>:-Werror>)
endfunction()

# residua_library(NAME FOLDER [PUBLIC targets...] [PRIVATE targets...]) defines residua::NAME.
function(residua_library name folder)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  add_library(residua_${name} STATIC)
  add_library(residua::${name} ALIAS residua_${name})
  residua_sources(residua_${name} "${folder}")
  target_link_libraries(residua_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  if(RESIDUA_INSTALL)
    residua_install_library(${name} "${folder}")
  endif()
endfunction()

# The libraries that need LibTorch alone are exported apart, so that their users need nothing else.
set(residua_torch_libraries core optim methods nets)

function(residua_install_library name folder)
  set(export residuaFullTargets)
  if(name IN_LIST residua_torch_libraries)
    set(export residuaTorchTargets)
  endif()
  set_target_properties(residua_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS residua_${name} EXPORT ${export} ARCHIVE DESTINATION lib
          INCLUDES DESTINATION include/residua)
  get_filename_component(folder "${folder}" ABSOLUTE)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*.hpp")
  foreach(header IN LISTS headers)
    get_filename_component(subfolder "${name}/${header}" DIRECTORY)
    install(FILES "${folder}/${header}" DESTINATION "include/residua/${subfolder}")
  endforeach()
endfunction()

# Ships FOLDER, without its C++, as share/residua/FOLDER: the program looks there, from its own
# folder, both in the build tree and once installed.
function(residua_ship folder)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/residua")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${folder}"
       "${PROJECT_BINARY_DIR}/share/residua/${folder}" SYMBOLIC)
  set(destination share/residua)
  if(SKBUILD)
    set(destination "${SKBUILD_DATA_DIR}/share/residua")
  endif()
  if(RESIDUA_INSTALL OR SKBUILD)
    install(DIRECTORY ${folder} DESTINATION "${destination}" USE_SOURCE_PERMISSIONS
            PATTERN "*.[ch]pp" EXCLUDE PATTERN __pycache__ EXCLUDE)
  endif()
endfunction()
