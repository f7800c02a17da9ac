add_executable(residua)
residua_sources(residua .)
target_link_libraries(residua PRIVATE residua::jobs residua::analysis Boost::program_options)
