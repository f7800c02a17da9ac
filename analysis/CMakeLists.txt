residua_library(analysis . PUBLIC residua::rank residua::study PRIVATE Boost::headers)
residua_ship(figures)
