residua_library(analysis . PUBLIC residua::io residua::rank)
