#include "solvers/petsc/runtime.hpp"

#include <petscsys.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <format>
#include <map>
#include <stdexcept>
#include <thread>

#include "core/error.hpp"
#include "dispatch/launch.hpp"
#include "dispatch/lockstep.hpp"
#include "solvers/petsc/guest.hpp"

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

/// Ends MPI and throws if this process, alone in its world, is one of several that were launched.
void refuse_copies() {
  const Launch launch = find_launch();
  if (launch.size == 1) return;
  MPI_Finalize();
  if (launch.rank > 0) throw FailureOnRankZero();
  throw InputError(
      {.cause = std::format("{} copies were launched that MPI does not connect, so each would do "
                            "all the work as rank zero",
                            launch.size),
       .remedy = std::format("launch with `srun --mpi=pmix`, or with the `mpirun` of the MPI that "
                             "residua was built with; if the copies are meant to be separate, "
                             "start each through `env -u {}`",
                             launch.size_variable)});
}

/// Collective over the ranks of one machine.
double share_of_cores(MPI_Comm machine, int local_size) {
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  std::vector<int> users(CPU_SETSIZE);
  for (int core = 0; is_known && core < CPU_SETSIZE; ++core)
    users[core] = CPU_ISSET(core, &allowed);
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
  if (!is_known) return static_cast<double>(std::thread::hardware_concurrency()) / local_size;
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) share += 1.0 / users[core];
  }
  return share;
}

const std::vector<std::string> usual_petsc_words = {"residua", "-no_signal_handler",
                                                    "-skip_petscrc"};

/// The words end in a null pointer, and must outlive PETSc.
void start_petsc(std::vector<char*>& words) {
  int argc = static_cast<int>(words.size()) - 1;
  char** argv = words.data();
  PETSC_COMM_WORLD = MPI_COMM_SELF;
  if (PetscInitialize(&argc, &argv, nullptr, nullptr) != PETSC_SUCCESS ||
      PetscPushErrorHandler(PetscReturnErrorHandler, nullptr) != PETSC_SUCCESS) {
    throw std::runtime_error("PETSc could not start; check the options given to it");
  }
  PETSC_STDOUT = stderr;  // Its monitors and warnings are no results, and would spoil --json.
}

bool is_mpi(int (*state)(int*)) {
  int flag = 0;
  state(&flag);
  return flag != 0;
}

std::map<std::string, std::string> environment_now() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = std::min(text.find('='), text.size() - 1);
    variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return variables;
}

/// What MPI adds to the environment would keep the host's children from starting their own.
void start_guest_mpi() {
  const auto before = environment_now();
  if (!is_launched()) prepare_lone_process();
  setenv("OMPI_MCA_opal_signal", "", /*replace=*/0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  for (const auto& [name, value] : environment_now()) {
    if (!before.contains(name)) unsetenv(name.c_str());
  }
}

bool guest_started_mpi = false;
bool guest_started_petsc = false;

}  // namespace

void start_as_guest() {
  if (is_mpi(MPI_Finalized)) throw std::runtime_error("MPI has ended, and PETSc needs it to solve");
  if (!is_mpi(MPI_Initialized)) {
    start_guest_mpi();
    guest_started_mpi = true;
  }
  if (PetscInitializeCalled) return;
  // PETSc may outlive every static object.
  auto& words = *new std::vector<char*>;
  for (const std::string& word : usual_petsc_words) words.push_back(strdup(word.c_str()));
  words.push_back(nullptr);
  start_petsc(words);
  guest_started_petsc = true;
}

void leave_as_guest() {
  if (is_mpi(MPI_Finalized)) return;
  if (std::exchange(guest_started_petsc, false)) PetscCallAbort(MPI_COMM_SELF, PetscFinalize());
  if (std::exchange(guest_started_mpi, false)) MPI_Finalize();
}

Runtime::Runtime(const std::vector<std::string>& petsc_options, Copies copies)
    : words_(usual_petsc_words) {
  if (!is_launched()) prepare_lone_process();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (size_ == 1 && copies == Copies::refused) refuse_copies();
  if (provided < MPI_THREAD_MULTIPLE && size_ > 1) {
    throw std::runtime_error(
        "this MPI library lacks MPI_THREAD_MULTIPLE; build with one that has it");
  }
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_size_);
  core_share_ = share_of_cores(machine, local_size_);
  MPI_Comm_free(&machine);

  words_.insert(words_.end(), petsc_options.begin(), petsc_options.end());
  for (std::string& word : words_) argv_.push_back(word.data());
  argv_.push_back(nullptr);
  start_petsc(argv_);
}

Runtime::~Runtime() {
  PetscCallAbort(MPI_COMM_WORLD, PetscFinalize());
  MPI_Finalize();
}

}  // namespace residua
