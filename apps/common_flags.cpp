#include "apps/common_flags.hpp"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "core/device.hpp"
#include "core/placement.hpp"
#include "dispatch/launch.hpp"
#include "io/file_names.hpp"
#include "io/hdf5_reader.hpp"
#include "io/machine.hpp"
#include "io/toml.hpp"
#include "jobs/shipped.hpp"
#include "nets/device_check.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

at::Device take_share(const CommandLine& line, int local_rank, int local_size, double cores) {
  const int share = threads_for({.affinity = cores,
                                 .local_ranks = local_size,
                                 .granted_to_rank = integer_variable("SLURM_CPUS_PER_TASK"),
                                 .granted_to_node = integer_variable("SLURM_CPUS_ON_NODE"),
                                 .quota = cpu_quota()});
  const int threads = std::getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : share;
  prepare_process(static_cast<int>(line.integer("threads", threads, {.min = 1, .max = 1024})));
  const at::Device device = choose_device(chosen_device(line), local_rank);
  if (device.is_cpu()) {
    if (!line.has("device") && local_rank == 0 && integer_variable("SLURM_GPUS_ON_NODE") > 0) {
      std::cerr << "warning: this job holds a GPU that the program cannot use, so it computes on "
                   "the CPU\n  fix: build it with RESIDUA_CUDA=1, or ask for no GPU\n";
    }
    return device;
  }
  static const StrictGpuArithmetic strict;
  require_sound_device(device);
  return device;
}

}  // namespace

std::string chosen_scale(const CommandLine& line) { return line.choice("scale", "desk", scales); }

std::string chosen_device(const CommandLine& line) {
  return line.choice("device", "auto", {"auto", "cpu", "cuda"});
}

Output chosen_output(const CommandLine& line, std::string kind, std::vector<Path> inputs) {
  return {.path = line.text("out"),
          .kind = std::move(kind),
          .is_forced = line.has("force"),
          .inputs = std::move(inputs)};
}

bool names_a_library(const CommandLine& line) {
  const Path given = line.operand();
  return has_extension(given, {".h5", ".hdf5", ".nc"}) || is_hdf5(given);
}

Value chosen_problem(const CommandLine& line) {
  Value settings = read_settings_file(find_problem(line.operand()), chosen_scale(line));
  settings.merge(line.overrides());
  return settings;
}

at::Device take_hardware(const CommandLine& line, int local_rank, int local_size) {
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / local_size;
  return take_share(line, local_rank, local_size, std::min(omp_get_num_procs(), share));
}

at::Device take_hardware(const CommandLine& line, const Runtime& runtime) {
  return take_share(line, runtime.local_rank(), runtime.local_size(), runtime.core_share());
}

}  // namespace residua
