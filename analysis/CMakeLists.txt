residua_library(analysis . PUBLIC residua::io residua::rank PRIVATE Boost::headers)
residua_ship(figures)
