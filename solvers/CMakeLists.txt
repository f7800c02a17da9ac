residua_library(solvers .
  PUBLIC residua::dispatch residua::equation residua::io residua::rank MPI::MPI_C PkgConfig::FFTW PkgConfig::PETSC
  PRIVATE Boost::headers residua::nets)
# Square roots and choices are vectorised only if they need not report errors.
set_source_files_properties(discretization/kernel.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)
# The certificate's proof counts on one rounding per operation.
set_source_files_properties(certificate/interval.cpp certificate/steady_certifier.cpp
                            certificate/steady_proof.cpp
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
