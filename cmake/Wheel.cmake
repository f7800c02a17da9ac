# pip need not be run from an activated environment, so the compilers and libraries are taken from
# that of its Python.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(sys.base_prefix, end='')"
                OUTPUT_VARIABLE environment)
list(PREPEND CMAKE_PREFIX_PATH "${environment}")
set(ENV{PATH} "${environment}/bin:$ENV{PATH}")
if(EXISTS "${environment}/bin/g++" AND NOT DEFINED ENV{CXX})
  set(ENV{CC} "${environment}/bin/gcc")
  set(ENV{CXX} "${environment}/bin/g++")
endif()
