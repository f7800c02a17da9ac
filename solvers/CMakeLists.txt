residua_library(solvers .
  PUBLIC residua::dispatch residua::equation residua::io residua::rank MPI::MPI_C PkgConfig::FFTW PkgConfig::PETSC
  PRIVATE Boost::headers)
# The certificate's proof counts on one rounding per operation.
set_source_files_properties(certificate/interval.cpp certificate/steady_certifier.cpp
                            certificate/steady_proof.cpp
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
