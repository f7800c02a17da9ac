#include "solvers/common/runtime.hpp"

#include <petscsys.h>

#include <cstdlib>
#include <stdexcept>

namespace residua {
namespace {

bool is_launched() {
  return std::getenv("PMIX_RANK") || std::getenv("PMI_RANK") || std::getenv("SLURM_PROCID");
}

/// A lone process needs no network, and Open MPI takes a second to look for one.
void prepare_lone_process() {
  setenv("OMPI_MCA_pml", "ob1", /*replace=*/0);
  setenv("OMPI_MCA_btl", "self", /*replace=*/0);
  setenv("OMPI_MCA_osc", "sm", /*replace=*/0);
  setenv("HOME", "/", /*replace=*/0);  // Open MPI aborts without it.
}

}  // namespace

Runtime::Runtime(const std::vector<std::string>& petsc_options)
    : words_{"residua", "-no_signal_handler", "-skip_petscrc"} {
  if (!is_launched()) prepare_lone_process();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (provided < MPI_THREAD_MULTIPLE && size_ > 1) {
    throw std::runtime_error(
        "this MPI library lacks MPI_THREAD_MULTIPLE; build with one that has it");
  }
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_size_);
  MPI_Comm_free(&machine);

  words_.insert(words_.end(), petsc_options.begin(), petsc_options.end());
  for (std::string& word : words_) argv_.push_back(word.data());
  argv_.push_back(nullptr);
  int argc = static_cast<int>(words_.size());
  char** argv = argv_.data();
  PETSC_COMM_WORLD = MPI_COMM_SELF;
  if (PetscInitialize(&argc, &argv, nullptr, nullptr) != PETSC_SUCCESS ||
      PetscPushErrorHandler(PetscReturnErrorHandler, nullptr) != PETSC_SUCCESS) {
    throw std::runtime_error("PETSc could not start; check the options given to it");
  }
  PETSC_STDOUT = stderr;  // Its monitors and warnings are no results, and would spoil --json.
}

Runtime::~Runtime() {
  PetscCallAbort(MPI_COMM_WORLD, PetscFinalize());
  MPI_Finalize();
}

}  // namespace residua
