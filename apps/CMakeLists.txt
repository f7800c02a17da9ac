add_executable(residua)
residua_sources(residua . EXCEPT python)
target_link_libraries(residua PRIVATE residua::jobs residua::analysis Boost::program_options)
# Installed into an environment on another machine, the program finds that one's libraries.
set_property(TARGET residua APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")

add_subdirectory(python)
