#include "apps/common_flags.hpp"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "core/device.hpp"
#include "io/toml.hpp"
#include "jobs/shipped.hpp"

namespace residua {
namespace {

/// The cores that this process may use, or its share of the machine's if that is less.
int default_threads(int local_size) {
  if (std::getenv("OMP_NUM_THREADS")) return omp_get_max_threads();
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / local_size;
  return std::max(1, std::min(omp_get_num_procs(), share));
}

}  // namespace

std::string chosen_scale(const CommandLine& line) { return line.choice("scale", "desk", scales); }

Value chosen_problem(const CommandLine& line) {
  Value settings = read_settings_file(find_problem(line.operand()), chosen_scale(line));
  settings.merge(line.overrides());
  return settings;
}

at::Device take_hardware(const CommandLine& line, int local_rank, int local_size) {
  prepare_process(static_cast<int>(
      line.integer("threads", default_threads(local_size), {.min = 1, .max = 1024})));
  return choose_device(line.choice("device", "auto", {"auto", "cpu", "cuda"}), local_rank);
}

}  // namespace residua
