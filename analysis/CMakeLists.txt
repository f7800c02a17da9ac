residua_library(analysis . PUBLIC residua::io)
target_link_libraries(residua_analysis PUBLIC residua::rank)
