find_package(GTest REQUIRED)
add_custom_target(tests)

add_library(test_support OBJECT EXCLUDE_FROM_ALL)
residua_sources(test_support support)
target_link_libraries(test_support PUBLIC residua::core GTest::gmock)

# residua_test(NAME FOLDER LIBRARY...): one program per folder, since loading LibTorch takes a second.
function(residua_test name folder)
  add_executable(test_${name} EXCLUDE_FROM_ALL)
  residua_sources(test_${name} ${folder})
  target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
  add_dependencies(tests test_${name})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

residua_test(core lib/core)
residua_test(optim lib/optim residua::optim)
residua_test(methods lib/methods residua::methods)
residua_test(nets lib/nets residua::nets)

if(RESIDUA_TORCH_ONLY)
  return()
endif()

residua_test(io lib/io residua::io)
residua_test(study_state lib/study residua::study)
residua_test(pinn lib/pinn residua::pinn residua::io)
residua_test(equation lib/equation residua::equation residua::io)
residua_test(reference_solvers solvers/reference residua::solvers residua::io)
residua_test(reference_job jobs/reference residua::jobs)
residua_test(discretization solvers/discretization residua::solvers)
residua_test(integrators solvers/integrators residua::solvers)
residua_test(rank lib/rank residua::rank)
residua_test(operators lib/operators residua::operators)
residua_test(tangent solvers/tangent residua::solvers residua::io)
residua_test(certificate solvers/certificate residua::solvers residua::io Boost::headers)
residua_test(analysis analysis residua::analysis)
residua_test(ranking jobs/ranking residua::jobs)
residua_test(training jobs/training residua::jobs)
residua_test(study jobs/study residua::jobs)
residua_test(submission jobs/slurm residua::jobs)
residua_test(dispatch lib/dispatch residua::dispatch)

add_test(NAME dispatch_on_three_ranks
         COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:test_dispatch>)
set(one_machine OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,sm PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    PRTE_MCA_hwloc_default_binding_policy=none)
set_tests_properties(dispatch dispatch_on_three_ranks
                     PROPERTIES ENVIRONMENT "${one_machine}" TIMEOUT 300)

# The program as a user runs it: one test per file.
find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file IN LISTS cli_tests)
  get_filename_component(name "${file}" NAME_WE)
  string(REPLACE "test_" "cli_" name ${name})
  add_test(NAME ${name} COMMAND Python::Interpreter -B -m pytest "${file}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RESIDUA_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()

# The Python package, in one process, since importing PyTorch takes seconds.
if(TARGET _native)
  add_test(NAME python COMMAND Python::Interpreter -B -m pytest -o pythonpath=tests/cli
                               "${CMAKE_CURRENT_SOURCE_DIR}/python")
  set_tests_properties(python PROPERTIES ENVIRONMENT
    "RESIDUA_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${PROJECT_BINARY_DIR}/python;OMP_NUM_THREADS=1")
endif()

add_test(NAME scripts COMMAND Python::Interpreter -B -m pytest "${CMAKE_CURRENT_SOURCE_DIR}/scripts")

# Gives the linters the example's flags. tests/package builds it as a user does.
add_executable(own_model EXCLUDE_FROM_ALL)
residua_flags(own_model)
target_sources(own_model PRIVATE "${PROJECT_SOURCE_DIR}/examples/own_model/own_model.cpp")
target_link_libraries(own_model PRIVATE residua::methods)

# Prints an optimizer's steps, for cli/test_optimizers.py to check against NumPy.
add_executable(optimizer_steps EXCLUDE_FROM_ALL)
residua_sources(optimizer_steps tools)
target_link_libraries(optimizer_steps PRIVATE residua::optim residua::io)
add_dependencies(tests optimizer_steps)

add_executable(bench_step EXCLUDE_FROM_ALL)
residua_sources(bench_step bench/step)
target_link_libraries(bench_step PRIVATE residua::jobs)
add_dependencies(tests bench_step)

add_executable(bench_ranking EXCLUDE_FROM_ALL)
residua_sources(bench_ranking bench/ranking)
target_link_libraries(bench_ranking PRIVATE residua::jobs)
add_dependencies(tests bench_ranking)

add_executable(bench_dispatch EXCLUDE_FROM_ALL)
residua_sources(bench_dispatch bench/dispatch)
target_link_libraries(bench_dispatch PRIVATE residua::jobs)
add_dependencies(tests bench_dispatch)

add_executable(bench_operators EXCLUDE_FROM_ALL)
residua_sources(bench_operators bench/operators)
target_link_libraries(bench_operators PRIVATE residua::operators)
add_dependencies(tests bench_operators)

