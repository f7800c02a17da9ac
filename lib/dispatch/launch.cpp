#include "dispatch/launch.hpp"

#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>

namespace residua {

bool has_terminal() { return std::ifstream("/dev/tty").is_open(); }

Launch find_launch(bool is_on_terminal) {
  // The innermost launcher first, since mpirun may itself run in a step of SLURM.
  constexpr std::array<std::pair<const char*, const char*>, 3> launchers{
      {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
       {"PMI_SIZE", "PMI_RANK"},
       {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}}};
  const bool is_interactive = is_on_terminal && std::getenv("SLURM_PTY_PORT");
  if (is_interactive && !std::getenv("OMPI_COMM_WORLD_SIZE")) return {};
  for (const auto& [size_variable, rank_variable] : launchers) {
    const std::optional<int> size = integer_variable(size_variable);
    const std::optional<int> rank = integer_variable(rank_variable);
    if (size && rank && *rank < *size) {
      return {.rank = *rank, .size = *size, .size_variable = size_variable};
    }
  }
  return {};
}

std::optional<int> integer_variable(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value ? value : "";
  int number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc() || end != text.end() || number < 0) return std::nullopt;
  return number;
}

}  // namespace residua
