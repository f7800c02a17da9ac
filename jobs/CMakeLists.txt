residua_library(jobs .
  PUBLIC residua::dispatch residua::operators residua::pinn residua::solvers residua::study)

residua_ship(problems)
residua_ship(slurm)
residua_ship(studies)
