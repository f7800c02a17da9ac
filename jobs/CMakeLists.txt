residua_library(jobs . PUBLIC residua::equation residua::io residua::solvers)
# Training.
target_link_libraries(residua_jobs PUBLIC residua::pinn)

# Ranking.
target_link_libraries(residua_jobs PUBLIC residua::operators)

# Studies.
target_link_libraries(residua_jobs PUBLIC residua::dispatch)

# The program finds its shipped files in ../share/residua, beside its own folder.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/residua")
foreach(folder problems studies)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${folder}"
       "${PROJECT_BINARY_DIR}/share/residua/${folder}" SYMBOLIC)
endforeach()
