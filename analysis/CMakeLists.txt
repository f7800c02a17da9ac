residua_library(analysis . PUBLIC residua::io residua::rank)
residua_ship(figures)
