add_executable(residua)
residua_sources(residua .)
target_link_libraries(residua PRIVATE residua::jobs Boost::program_options)
