residua_library(jobs .
  PUBLIC residua::dispatch residua::io residua::operators residua::pinn residua::solvers)

# The program finds its shipped files in ../share/residua, beside its own folder.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/residua")
foreach(folder problems slurm studies)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${folder}"
       "${PROJECT_BINARY_DIR}/share/residua/${folder}" SYMBOLIC)
endforeach()
