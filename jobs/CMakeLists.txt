residua_library(jobs .
  PUBLIC residua::dispatch residua::io residua::operators residua::pinn residua::solvers)

residua_ship(problems)
residua_ship(slurm)
residua_ship(studies)
